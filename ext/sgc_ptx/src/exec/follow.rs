//! Follows values that are in doubt through the registers, and reports those that come to matter.

use super::doubt::Doubt;
use super::marks::{Mark, SURE};
use super::step::Core;
use super::stop::{Stepped, Stop};
use crate::FaultKind;
use crate::code::{Action, Fragment, LANES, Op, Reg, Spread, Step, each, lanes};

impl Core<'_, '_> {
    pub fn marks(&self, register: Reg) -> [Mark; LANES] {
        self.warp.registers.marks(self.group.frame.first_row, register)
    }

    pub fn set_marks(&mut self, register: Reg, mask: u32, marks: &[Mark; LANES]) {
        self.warp.registers.set_marks(self.group.frame.first_row, register, mask, marks);
    }

    /// Ends a strict launch, and otherwise notes a warning unless the step at `pc` has had one of this kind.
    ///
    /// A strict launch goes on after storing an unwritten value, and fails at its end: the cause may be a race, which
    /// shows only when the write comes.
    #[cold]
    pub fn report(&mut self, kind: FaultKind, pc: usize, lane: usize, detail: impl FnOnce(&Self) -> String) -> Stepped {
        let stores = matches!(&self.program.steps[self.group.pc].op, Op::Access(access) if matches!(access.action, Action::Store));
        if !kind.may_be_harmless() || (self.grid.launch.strict && !(stores && kind == FaultKind::Unwritten)) {
            return Err(Box::new(Stop { kind, lane, detail: detail(self) }));
        }
        if !self.tally.warnings.contains_key(&(kind, pc)) {
            let stop = Stop { kind, lane, detail: detail(self) };
            self.tally.warnings.insert((kind, pc), self.reporter().stopped(self.block.id, self.warp, self.group, stop));
        }
        Ok(())
    }

    /// The mark for what this step reads from a place that nothing has written.
    #[cold]
    pub fn unwritten(&mut self, place: impl FnOnce(&Self) -> String, cure: &'static str) -> Mark {
        let (pc, mut doubts) = (self.blamed(), std::mem::take(&mut self.block.doubts));
        let mark = doubts.mark(pc, || {
            let cause = format!(
                "read of unwritten memory: nothing has written what is read {} ({})",
                place(self),
                self.reporter().site(pc)
            );
            Doubt { kind: FaultKind::Unwritten, pc, cause, cure }
        });
        self.block.doubts = doubts;
        mark
    }

    /// Reports a lane's use of a value with this mark.
    #[cold]
    pub fn report_use(&mut self, mark: Mark, lane: usize, how: &str) -> Stepped {
        let Some(&Doubt { kind, pc, .. }) = self.block.doubts.get(mark) else { return Ok(()) };
        self.report(kind, pc, lane, |core| {
            let doubt = core.block.doubts.get(mark);
            doubt.map(|doubt| format!("{}, and the value {how} here; {}", doubt.cause, doubt.cure)).unwrap_or_default()
        })
    }

    /// Reports the first lane in which a register is in doubt.
    pub fn demand(&mut self, register: Reg, mask: u32, how: &str) -> Stepped {
        if !self.warp.registers.has_marks() {
            return Ok(());
        }
        let marks = self.marks(register);
        if marks == [SURE; LANES] {
            return Ok(());
        }
        lanes(mask).find(|&lane| marks[lane] != SURE).map_or(Ok(()), |lane| self.report_use(marks[lane], lane, how))
    }

    /// Before a step. Accesses, calls and collectives mark their own results.
    pub fn follow(&mut self, step: &Step, mask: u32) -> Stepped {
        if let Some(guard) = step.guard {
            self.demand(guard.predicate, self.group.mask, "decides a branch")?;
        }
        if let Some((to, from)) = step.op.computation() {
            let marks = self.spread(step, from);
            self.set_marks(to, mask, &marks);
            return Ok(());
        }
        let (mut results, mut mark): (&[Reg], _) = (&[], SURE);
        match &step.op {
            Op::Access(access) => {
                self.demand(access.address.base, mask, "makes an address")?;
                results = if matches!(access.action, Action::Atomic { .. }) { &access.registers } else { &[] };
            }
            Op::BranchIndexed { index, .. } => self.demand(*index, mask, "decides a branch")?,
            Op::Texture(fetch) => results = &fetch.to,
            Op::Barrier(barrier) => results = std::slice::from_ref(&barrier.to),
            Op::Surface(access) if access.stores => {
                access.registers.iter().try_for_each(|&register| self.demand(register, mask, "is stored"))?;
            }
            Op::Surface(access) => results = &access.registers,
            Op::Product(product) => {
                // Rows and columns of padding spoil only results that are not used.
                let least = |fragment: &Fragment| fragment.registers.iter().flat_map(|&part| self.marks(part)).min();
                mark =
                    [&product.left, &product.right, &product.sum].into_iter().filter_map(least).fold(SURE, Mark::max);
                results = &product.result.registers;
            }
            _ => {}
        }
        results.iter().for_each(|&to| self.set_marks(to, mask, &[mark; LANES]));
        Ok(())
    }

    fn spread(&self, step: &Step, from: &[Reg]) -> [Mark; LANES] {
        let join = |all: [Mark; LANES], marks: [Mark; LANES]| each(|lane| all[lane].max(marks[lane]));
        let any = from.iter().map(|&register| self.marks(register)).fold([SURE; LANES], join);
        if any == [SURE; LANES] {
            return any;
        }
        let variables = from.iter().filter(|register| !register.is_constant());
        match (&step.op, step.spread) {
            (&Op::Select { from: [a, b, choice], .. }, _) => {
                let (truth, a, b) = (self.truth(choice), self.marks(a), self.marks(b));
                join(each(|lane| if truth >> lane & 1 == 1 { a[lane] } else { b[lane] }), self.marks(choice))
            }
            (_, Spread::Always) => any,
            (_, Spread::Difference) => {
                let (a, b) = (self.marks(from[0]), self.marks(from[1]));
                each(|lane| if a[lane].min(b[lane]) == SURE { any[lane] } else { SURE })
            }
            (_, Spread::Parts) => {
                variables.map(|&part| self.marks(part)).fold(any, |all, marks| each(|lane| all[lane].min(marks[lane])))
            }
            (_, spread) => from[..2].iter().fold(any, |all, &register| {
                let (values, marks) = (self.row(register), self.marks(register));
                each(|lane| {
                    if marks[lane] == SURE && (values[lane] == 0) == (spread == Spread::And) { SURE } else { all[lane] }
                })
            }),
        }
    }
}
