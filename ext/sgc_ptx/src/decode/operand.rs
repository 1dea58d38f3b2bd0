//! From operands to registers and addresses.

use smallvec::SmallVec;

use super::scope::Symbol;
use super::{Decoded, Decoder, invalid, undefined};
use crate::address::{self, LOCAL_WINDOW, PARAM_WINDOW, SHARED_WINDOW};
use crate::code::{Address, Guard, Op, Reg};
use crate::math::Int;
use crate::syntax::{Number, Operand};
use crate::types::{Space, Type};

/// What turns an address in a state space into a generic one.
pub fn window(space: Space) -> u64 {
    match space {
        Space::Shared => SHARED_WINDOW,
        Space::Local => LOCAL_WINDOW,
        Space::Param => PARAM_WINDOW,
        _ => 0,
    }
}

impl<'a> Decoder<'a, '_> {
    pub fn arity(&self, count: usize) -> Decoded {
        match self.operands.len() {
            given if given == count => Ok(()),
            given => invalid(format!("takes {count} operands, not {given}")),
        }
    }

    pub fn operand(&self, index: usize) -> Decoded<Operand<'a>> {
        self.operands.get(index).cloned().map_or_else(|| invalid("has too few operands"), Ok)
    }

    pub fn source(&mut self, index: usize, ty: Type) -> Decoded<Reg> {
        self.read(&self.operand(index)?, ty)
    }

    pub fn destination(&mut self, index: usize, ty: Type) -> Decoded<Reg> {
        self.write(&self.operand(index)?, ty)
    }

    /// The `d` or `d|p` that is the first operand.
    pub fn destination_pair(&mut self, ty: Type) -> Decoded<[Reg; 2]> {
        match self.operand(0)? {
            Operand::Pair(pair) => Ok([self.write(&pair[0], ty)?, self.write(&pair[1], Type::Pred)?]),
            single => Ok([self.write(&single, ty)?, Reg::SINK]),
        }
    }

    pub fn literal(&self, index: usize) -> Decoded<u64> {
        match self.operand(index)? {
            Operand::Number(Number::Int(value)) => Ok(value),
            _ => invalid(format!("operand {} must be an integer literal", index + 1)),
        }
    }

    pub fn symbol(&self, name: &str) -> Decoded<Symbol> {
        match self.scopes.find(name).or_else(|| self.linker.symbols.get(name).copied()) {
            Some(Symbol::Undefined) => undefined(name),
            Some(symbol) => Ok(symbol),
            None => invalid(format!("`{name:.80}` is not declared")),
        }
    }

    pub fn row_of(&mut self, key: (usize, u32, usize), ty: Type) -> Reg {
        self.rows.get(&key).copied().unwrap_or_else(|| {
            let row = self.new_row().holding(ty);
            self.rows.insert(key, row);
            row
        })
    }

    fn register(&mut self, name: &str, part: Option<&str>, wanted: Type) -> Decoded<Reg> {
        let Symbol::Register { declaration, index, ty, vector } = self.symbol(name)? else {
            return invalid(format!("`{name}` is not a register"));
        };
        let element = match part {
            None if vector == 1 => Some(0),
            Some(part) if vector > 1 && part.len() == 1 => "xyzw".find(part).or("rgba".find(part)),
            _ => None,
        };
        let Some(element) = element.filter(|&element| element < vector) else {
            return invalid(format!("`{name}` has no such element"));
        };
        if (ty == Type::Pred) != (wanted == Type::Pred) || ty.bits() < wanted.bits() {
            return invalid(format!("`{name}` is a .{} where a .{} is needed", ty.name(), wanted.name()));
        }
        Ok(self.row_of((declaration, index, element), ty))
    }

    pub fn write(&mut self, operand: &Operand, ty: Type) -> Decoded<Reg> {
        match *operand {
            Operand::Name { name: "_", .. } => Ok(Reg::SINK),
            Operand::Name { name, part, offset: 0 } => {
                self.register(name, part, ty).inspect(|&row| self.written.push(row))
            }
            _ => invalid("the destination must be a register"),
        }
    }

    pub fn read(&mut self, operand: &Operand, ty: Type) -> Decoded<Reg> {
        match *operand {
            Operand::Number(number) => Ok(self.linker.constant(number.bits(ty))),
            Operand::Negated(ref inner) if ty == Type::Pred => {
                let from = [self.read(inner, ty)?; 4];
                Ok(self.intermediate(from, Box::new(|[p, ..]| !p)))
            }
            Operand::Name { name, part, offset } => match self.symbol(name) {
                Ok(Symbol::Register { .. }) => {
                    let row = self.register(name, part, ty)?;
                    self.reads[row.index()].all += 1;
                    Ok(self.displaced(row, offset))
                }
                Ok(_) => self.address_value(operand, false),
                Err(undeclared) => self.special(name, part)?.ok_or(undeclared),
            },
            Operand::Element(..) => self.address_value(operand, false),
            _ => invalid("expected a register or a number"),
        }
    }

    pub fn displaced(&mut self, base: Reg, offset: u64) -> Reg {
        if offset == 0 {
            return base;
        }
        self.row_of_values([base; 3], super::instruction::rows(move |a, _, _| a.wrapping_add(offset)))
    }

    pub fn guard(&mut self, operand: &Operand) -> Decoded<Guard> {
        match operand {
            Operand::Negated(inner) => Ok(Guard { negated: true, ..self.guard(inner)? }),
            Operand::Name { name, offset: 0, .. } if matches!(self.symbol(name)?, Symbol::Register { .. }) => {
                Ok(Guard { predicate: self.read(operand, Type::Pred)?, negated: false })
            }
            _ => invalid("a guard must be a predicate register"),
        }
    }

    /// The elements of a list in braces or of a vector register; anything else is its own only element.
    pub fn elements(&self, operand: Operand<'a>) -> SmallVec<[Operand<'a>; 4]> {
        match operand {
            Operand::List(elements) => elements.into(),
            Operand::Name { name, part: None, offset } => match self.scopes.find(name) {
                Some(Symbol::Register { vector: count @ 2.., .. }) => ["x", "y", "z", "w"]
                    .into_iter()
                    .take(count)
                    .map(|part| Operand::Name { name, part: Some(part), offset })
                    .collect(),
                _ => [operand].into_iter().collect(),
            },
            _ => [operand].into_iter().collect(),
        }
    }

    /// A register that holds the address of a variable or function, in its own space or as a generic address.
    pub fn address_value(&mut self, operand: &Operand, generic: bool) -> Decoded<Reg> {
        let address = self.resolve(operand, if generic { Space::Generic } else { Space::Reg })?;
        let mut value = self.linker.constant(address.offset);
        if address.in_frame {
            value = self.temporary();
            self.emit(Op::LocalAddress { to: value, address: address.offset });
        }
        if address.base == Reg::ZERO {
            return Ok(value);
        }
        let (from, mask) = ([address.base, value, value, value], address.base_mask);
        Ok(self.intermediate(from, Box::new(move |[base, offset, ..]| (base & mask).wrapping_add(offset))))
    }

    /// The operand in brackets of an instruction that accesses `space`.
    pub fn address(&mut self, index: usize, space: Space) -> Decoded<Address> {
        match self.operand(index)? {
            Operand::Address(inside) if inside.len() == 1 => self.resolve(&inside[0], space),
            element @ Operand::Element(..) => self.resolve(&element, space),
            _ => invalid(format!("operand {} must be an address in brackets", index + 1)),
        }
    }

    /// `Space::Reg` asks for a symbol's address in whichever space it has.
    fn resolve(&mut self, operand: &Operand, space: Space) -> Decoded<Address> {
        // Outside a kernel, parameters are kept in the frame.
        let space = if space == Space::Param && !self.is_kernel() { Space::Local } else { space };
        let absolute = |offset| Address { space, base: Reg::ZERO, base_mask: 0, offset, in_frame: false };
        match *operand {
            Operand::Number(Number::Int(offset)) => Ok(absolute(offset)),
            Operand::Name { name, part, offset } => match self.symbol(name)? {
                Symbol::Register { ty, .. } => {
                    let base = self.read(&Operand::Name { name, part, offset: 0 }, Type::B16)?;
                    Ok(Address { base, base_mask: Int::of(ty).mask, ..absolute(offset) })
                }
                symbol => Ok(self.locate_symbol(name, symbol, absolute(offset))?.0),
            },
            Operand::Element(name, ref index) => {
                let (start, stride) = self.locate_symbol(name, self.symbol(name)?, absolute(0))?;
                let from = [self.read(index, Type::U32)?; 4];
                let scale = move |[index, ..]: [u64; 4]| (index as i32 as u64).wrapping_mul(stride as u64);
                Ok(Address { base: self.intermediate(from, Box::new(scale)), base_mask: u64::MAX, ..start })
            }
            _ => invalid("expected an address"),
        }
    }

    /// Adds a symbol's address to `at`, and gives the size of its elements.
    fn locate_symbol(&mut self, name: &str, symbol: Symbol, mut at: Address) -> Decoded<(Address, usize)> {
        let (home, address, stride) = match symbol {
            Symbol::Global { global, stride, .. } if at.space == Space::Generic => (Space::Global, global, stride),
            Symbol::Global { space, address, stride, .. } => (space, address, stride),
            Symbol::Shared { variable, address, stride } => {
                self.routine().shared.extend(variable);
                (Space::Shared, address, stride)
            }
            Symbol::Local { variable, stride } => {
                at.in_frame = true;
                at.space = if at.space == Space::Param { Space::Local } else { at.space };
                (Space::Local, address::local_address(variable), stride)
            }
            Symbol::KernelParam { offset, stride } => (Space::Param, offset as u64, stride),
            Symbol::Function { routine, .. } => (Space::Global, self.linker.take_address(routine), 0),
            Symbol::Texture(handle) => (Space::Texture, handle, 0),
            Symbol::Register { .. } | Symbol::Undefined => return invalid(format!("`{name}` has no address")),
        };
        let address = match at.space {
            Space::Generic => address + window(home),
            space if space == home || space == Space::Reg => address,
            _ => return invalid(format!("`{name}` is in another state space")),
        };
        Ok((Address { offset: at.offset.wrapping_add(address), ..at }, stride))
    }
}
