//! Branches, calls, barriers, and what a warp does together.

use super::instruction::rows;
use super::scope::Symbol;
use super::{Decoded, Decoder, Problem, invalid, undefined};
use crate::address;
use crate::code::{Barrier, BarrierKind, Call, Callee, Collective, CollectiveKind, Op, Place, Reduction, Reg, Special};
use crate::math::Int;
use crate::syntax::Operand;
use crate::types::Type::{self, *};
use crate::unsupported::is_of_runtime;

impl<'a> Decoder<'a, '_> {
    fn label_operand(&self, index: usize) -> Decoded<&'a str> {
        match self.operand(index)? {
            Operand::Name { name, part: None, offset: 0 } => Ok(name),
            _ => invalid("expected a label"),
        }
    }

    pub fn jump(&mut self) -> Decoded {
        self.take("uni");
        let (op, operands) = match self.opcode {
            "bra" => (Op::Branch(self.reference(self.label_operand(0)?)), 1),
            "brx" => {
                self.need_any("idx")?;
                let Some(labels) = self.branch_tables.get(self.label_operand(1)?).cloned() else {
                    return invalid("needs a .branchtargets list");
                };
                let targets = labels.into_iter().map(|label| self.reference(label)).collect();
                (Op::BranchIndexed { index: self.source(0, U32)?, targets }, 2)
            }
            "ret" if !self.is_kernel() => (Op::Return(self.index), 0),
            "ret" | "exit" => (Op::Exit, 0),
            _ => (Op::Trap, 0),
        };
        self.emit(op);
        self.arity(operands)
    }

    /// The arguments or results in parentheses, if operand `*index` is such a list.
    fn places(&mut self, index: &mut usize) -> Decoded<Vec<Place>> {
        let list = match self.operands.get(*index) {
            Some(Operand::List(list)) => list.clone(),
            Some(number @ Operand::Number(_)) => vec![number.clone()],
            _ => return Ok(Vec::new()),
        };
        let results = *index == 0;
        *index += 1;
        let mut places = Vec::new();
        for operand in list {
            match operand {
                Operand::Name { name, part: None, .. } => match self.places_of(self.symbol(name)?) {
                    Some(found) => places.extend(found),
                    None => return invalid(format!("`{name}` cannot be passed")),
                },
                Operand::Name { .. } | Operand::Number(_) | Operand::List(_) => {
                    for element in self.elements(operand) {
                        let ty = if matches!(element, Operand::Number(_)) { B64 } else { B8 };
                        let register = if results { self.write(&element, ty) } else { self.read(&element, ty) };
                        places.push(Place::Register(register?));
                    }
                }
                _ => return invalid("arguments and results must be registers or .param variables"),
            }
        }
        Ok(places)
    }

    pub fn call(&mut self) -> Decoded {
        self.take("uni");
        let mut index = 0;
        let results = self.places(&mut index)?;
        let name = self.label_operand(index)?;
        let callee = match self.symbol(name)? {
            Symbol::Function { routine, callable: true } if !self.linker.program.routines[routine].is_kernel => {
                self.routine().callees.push(routine);
                Callee::Direct(routine)
            }
            Symbol::Function { callable: true, .. } => return invalid(format!("`{name}` is a kernel")),
            Symbol::Function { .. } if is_of_runtime(name) => return Err(Problem::Unsupported(Some(name.into()))),
            Symbol::Function { .. } => return undefined(name),
            Symbol::Register { .. } => {
                self.routine().calls_indirectly = true;
                Callee::Indirect(self.source(index, B32)?)
            }
            _ => return invalid(format!("`{name}` is not a function")),
        };
        let arguments = self.places(&mut (index + 1))?;
        let settles =
            ["CAS", "Min", "Max", "Or", "And", "Exch"].iter().any(|end| name.contains(&format!("tomic{end}")));
        self.emit(Op::Call(Box::new(Call { caller: self.index, callee, arguments, results, settles })));
        Ok(())
    }

    pub fn dynamic_stack(&mut self) -> Decoded {
        let ty = self.ty("u32 u64")?;
        let (to, from) = match self.opcode {
            "stacksave" => (self.destination(0, ty)?, Reg::ALLOCATED),
            "stackrestore" => (Reg::ALLOCATED, self.source(0, ty)?),
            _ => {
                let align = if self.operands.len() > 2 { self.literal(2)?.max(1) } else { 8 };
                let (size, mask, arena, start) =
                    (self.source(1, ty)?, Int::of(ty).mask, self.temporary(), self.temporary());
                let address = address::local_address(self.arena());
                self.emit(Op::LocalAddress { to: arena, address });
                let aligned = rows(move |used, _, _| used.wrapping_add(align - 1) & !(align - 1));
                self.emit(Op::Rows { run: aligned, to: start, from: [Reg::ALLOCATED; 3] });
                let sum = || rows(move |a, b, _| a.wrapping_add(b & mask));
                self.emit(Op::Rows { run: sum(), to: Reg::ALLOCATED, from: [start, size, size] });
                let to = self.destination(0, ty)?;
                self.emit(Op::Rows { run: sum(), to, from: [arena, start, start] });
                return Ok(());
            }
        };
        self.emit(Op::Move { to, from });
        Ok(())
    }

    pub fn barrier(&mut self) -> Decoded {
        if self.take("warp") {
            self.need_any("sync")?;
            self.arity(1)?;
            let members = Some(self.source(0, B32)?);
            let sync = Collective { kind: CollectiveKind::Sync, members, from: [Reg::ZERO; 3], to: [Reg::SINK; 2] };
            self.emit(Op::Collective(Box::new(sync)));
            return Ok(());
        }
        self.take("cta");
        let aligned = self.take("aligned") || self.opcode == "bar";
        let kind = match self.need_any("sync arrive red")? {
            "sync" => BarrierKind::Sync,
            "arrive" => BarrierKind::Arrive,
            _ => match self.need_any("popc and or")? {
                "popc" => BarrierKind::Count,
                "and" => BarrierKind::All,
                _ => BarrierKind::Any,
            },
        };
        let (mut to, mut predicate) = (Reg::SINK, Reg::ZERO);
        if !matches!(kind, BarrierKind::Sync | BarrierKind::Arrive) {
            let ty = self.ty(if kind == BarrierKind::Count { "u32" } else { "pred" })?;
            (to, predicate) = (self.destination(0, ty)?, self.source(self.operands.len().max(3) - 1, Pred)?);
            self.operands.remove(0);
            self.operands.pop();
        }
        self.arity(self.operands.len().clamp(1, 2))?;
        let threads = if self.operands.len() == 2 { Some(self.source(1, U32)?) } else { None };
        let id = self.source(0, U32)?;
        let is_one_place = aligned && id == Reg::ZERO && threads.is_none();
        self.emit(Op::Barrier(Box::new(Barrier { id, threads, kind, is_one_place, to, predicate })));
        Ok(())
    }

    pub fn collective(&mut self) -> Decoded {
        use CollectiveKind::*;
        let (kind, result, sources): (_, _, &[Type]) = match self.opcode {
            "shfl" => {
                let kind = match self.need_any("up down bfly idx")? {
                    "up" => ShuffleUp,
                    "down" => ShuffleDown,
                    "bfly" => ShuffleButterfly,
                    _ => ShuffleIndex,
                };
                (kind, self.ty("b32")?, &[B32; 3])
            }
            "vote" => match self.need_any("all any uni ballot")? {
                "all" => (All, self.ty("pred")?, &[Pred]),
                "any" => (Any, self.ty("pred")?, &[Pred]),
                "uni" => (Uniform, self.ty("pred")?, &[Pred]),
                _ => (Ballot, self.ty("b32")?, &[Pred]),
            },
            "match" => {
                let (mode, int) = (self.need_any("any all")?, Int::of(self.ty("b32 b64")?));
                (if mode == "any" { MatchAny(int) } else { MatchAll(int) }, B32, &[B32])
            }
            "redux" if self.modifiers.contains(&"f32") => return Err(Problem::Unsupported(None)),
            "redux" => {
                let Some(reduction) = self.pick(&Reduction::NAMES) else { return invalid("needs an operation") };
                (Reduce(reduction, Int::of(self.ty("u32 s32 b32")?)), B32, &[B32])
            }
            _ => (Elect, B32, &[]),
        };
        let synchronized = self.take("sync");
        self.arity(1 + sources.len() + usize::from(synchronized))?;
        let mut from = [Reg::ZERO; 3];
        for (index, &ty) in sources.iter().enumerate() {
            from[index] = self.source(1 + index, ty)?;
        }
        let members = if synchronized { Some(self.source(1 + sources.len(), B32)?) } else { None };
        let to = self.destination_pair(result)?;
        self.emit(Op::Collective(Box::new(Collective { kind, members, from, to })));
        Ok(())
    }

    pub fn miscellany(&mut self) -> Decoded {
        let op = match self.opcode {
            "activemask" => {
                let ty = self.ty("b32")?;
                Op::Special { to: self.shape(ty, &[])?.0, which: Special::ActiveMask }
            }
            "nanosleep" => {
                let ty = self.ty("u32")?;
                Op::Sleep(self.source(0, ty)?)
            }
            // Memory here is always coherent, so proxies and cache policies make no difference.
            "createpolicy" => {
                self.modifiers.clear();
                Op::Move { to: self.destination(0, B64)?, from: Reg::ZERO }
            }
            _ => {
                let for_grid = !self.take("cta");
                self.modifiers.clear();
                Op::Fence { for_grid }
            }
        };
        self.emit(op);
        Ok(())
    }
}
