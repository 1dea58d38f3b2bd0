//! Asynchronous copies.

use smallvec::smallvec;

use super::instruction::rows;
use super::scope::Symbol;
use super::{Decoded, Decoder, Problem, invalid};
use crate::code::{Action, Copying, Effect, Op, Reg};
use crate::math::mbarrier::Change;
use crate::syntax::Operand;
use crate::types::Space;
use crate::types::Type::*;

impl Decoder<'_, '_> {
    pub fn emit_copying(&mut self, copying: Copying) {
        self.emit(Op::Copying(Box::new(copying)));
    }

    pub fn copy(&mut self) -> Decoded {
        if self.take("reduce") {
            return Err(Problem::Unsupported(None));
        }
        self.need_any("async")?;
        if self.take("bulk") {
            return self.bulk_copy();
        }
        match self.need_any("ca cg commit_group wait_group wait_all mbarrier")? {
            "commit_group" => self.emit_copying(Copying::Commit),
            "wait_group" => self.emit_copying(Copying::Wait(self.literal(0)?)),
            "wait_all" => [Copying::Commit, Copying::Wait(0)].into_iter().for_each(|step| self.emit_copying(step)),
            "mbarrier" => return self.arrive_after_copies(),
            _ => return self.small_copy(),
        }
        Ok(())
    }

    fn small_copy(&mut self) -> Decoded {
        if (self.space(), self.space()) != (Some(Space::Shared), Some(Space::Global)) {
            return invalid("copies from .global to .shared");
        }
        self.drop_hints();
        let (to, from, bytes) = (self.address(0, Space::Shared)?, self.address(1, Space::Global)?, self.literal(2)?);
        if !matches!(bytes, 4 | 8 | 16) {
            return invalid("copies 4, 8 or 16 bytes");
        }
        let is_predicate = |operand: &Operand| match operand {
            Operand::Name { name, .. } => matches!(self.symbol(name), Ok(Symbol::Register { ty: Pred, .. })),
            _ => matches!(operand, Operand::Negated(_)),
        };
        let given = match self.operands.get(3).map(is_predicate) {
            None => self.linker.constant(bytes),
            Some(false) => self.source(3, U32)?,
            Some(true) => {
                let ignored = self.source(3, Pred)?;
                self.row_of_values([ignored; 3], rows(move |ignored, _, _| (!ignored & 1) * bytes))
            }
        };
        self.note_shared_access(4);
        self.emit_copying(Copying::Start { to, from, bytes: bytes as usize, given });
        Ok(())
    }

    fn arrive_after_copies(&mut self) -> Decoded {
        self.need_any("arrive")?;
        self.ty("b64")?;
        let space = self.space().unwrap_or(Space::Generic);
        let barrier = self.address(0, space)?;
        if !self.take("noinc") {
            let update = Box::new(|[word, ..]: [u64; 4]| Change { pending: 1, ..Change::default() }.apply(word));
            let action = Action::Atomic { update, operands: [Reg::ZERO; 2], effect: Effect::Accumulates };
            self.emit_access(action, barrier, B64, smallvec![Reg::SINK], true, false);
        }
        self.emit_copying(Copying::Arrive(barrier));
        Ok(())
    }

    fn bulk_copy(&mut self) -> Decoded {
        // Copies to global memory happen at once, and a prefetch is a hint.
        if self.take_any("commit_group wait_group prefetch").is_some() {
            self.modifiers.clear();
            return Ok(());
        }
        let spaces = (self.space(), self.space());
        self.drop_hints();
        let completion = self.take_any("mbarrier::complete_tx::bytes bulk_group");
        let (barrier, to, from) = match (spaces, completion, &self.modifiers[..]) {
            ((Some(to @ Space::Global), Some(from @ Space::Shared)), Some("bulk_group"), []) => (None, to, from),
            ((Some(to @ Space::Shared), Some(from)), Some(_), []) => (Some(self.address(3, to)?), to, from),
            _ => return Err(Problem::Unsupported(None)),
        };
        let (to, from, bytes) = (self.address(0, to)?, self.address(1, from)?, self.source(2, U32)?);
        self.note_shared_access(4);
        self.emit_copying(Copying::Bulk { to, from, bytes, barrier });
        Ok(())
    }
}
