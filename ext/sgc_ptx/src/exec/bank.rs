//! The registers of one frame, as the inner loop uses them.
//!
//! An operand that is not a row of the width that is wanted is first spelt out in a spare row. So vector code always
//! works from memory to memory, which compilers do well.

use super::form::{Cells, Form, Head, NarrowRow, fill, mask_of, narrow_line, uniform};
use crate::code::{Reg, Row};
use crate::typed::{blend, with_vectors};

/// One for each operand, and one for a register that changes its form.
pub const SPARES: usize = 4;

pub struct Bank<'a> {
    pub heads: &'a mut [Head],
    pub rows: &'a mut [Cells],
    pub spares: &'a mut [Cells; SPARES],
    pub constants: &'a [u64],
    /// The lanes that have not exited. The others' values need not be kept.
    pub live: u32,
}

impl Bank<'_> {
    /// A copy for a function that is not inlined, which lets this one stay in the processor's registers.
    #[inline(always)]
    pub fn lend(&mut self) -> Bank<'_> {
        Bank { heads: self.heads, rows: self.rows, spares: self.spares, constants: self.constants, live: self.live }
    }

    #[inline(always)]
    pub fn head(&self, register: Reg) -> Head {
        if register.is_constant() { uniform(self.constants[register.index()]) } else { self.heads[register.index()] }
    }

    /// Readies an operand for [`Self::narrow`], in the spare row of this number if need be.
    #[inline(always)]
    pub fn ready_narrow(&mut self, spare: usize, register: Reg, head: Head) {
        if !head.is_narrow_row() {
            self.spares[spare].spell_narrow(head, self.rows, register.index());
        }
    }

    #[inline(always)]
    pub fn narrow(&self, spare: usize, register: Reg, head: Head) -> &NarrowRow {
        if head.is_narrow_row() { &self.rows[register.index()] } else { &self.spares[spare] }.narrow()
    }

    #[inline(always)]
    pub fn ready_wide(&mut self, spare: usize, register: Reg, head: Head) {
        if !head.is_wide_row() {
            self.spares[spare].spell_wide(head, self.rows, register.index());
        }
    }

    #[inline(always)]
    pub fn wide(&self, spare: usize, register: Reg, head: Head) -> &Row {
        &if head.is_wide_row() { &self.rows[register.index()] } else { &self.spares[spare] }.0
    }

    /// The lanes in which a predicate is true.
    #[inline(always)]
    pub fn truth(&mut self, register: Reg) -> u32 {
        match self.head(register) {
            head if head.is(Form::Truth) => head.base as u32,
            head if head.is_uniform() => (head.base as u32 & 1).wrapping_neg(),
            head => self.lend().truth_of_row(register, head),
        }
    }

    #[inline(never)]
    fn truth_of_row(mut self, register: Reg, head: Head) -> u32 {
        self.ready_wide(SPARES - 1, register, head);
        mask_of(self.wide(SPARES - 1, register, head))
    }

    #[inline(always)]
    pub fn set_narrow(&mut self, register: Reg, mask: u32, values: &NarrowRow) {
        let (at, head) = (register.index(), self.heads[register.index()]);
        if mask == self.live {
            *self.rows[at].narrow_mut() = *values;
        } else if head.is_narrow_row() || head.is(Form::NarrowLine) || head.is(Form::Truth) {
            if !head.is_narrow_row() {
                self.rows[at].spell_narrow(head, &[], 0);
            }
            let row = self.rows[at].narrow_mut();
            *row = blend(mask, values, row);
        } else {
            // The other lanes may belong to another frame, and need all their bits.
            *self.spares[0].narrow_mut() = *values;
            return self.lend().merge_narrow(register, mask);
        }
        self.heads[at] = Head::new(Form::NarrowRow, 0, 0);
    }

    #[inline(never)]
    fn merge_narrow(mut self, register: Reg, mask: u32) {
        let mut values = Row::default();
        fill(&mut values, |lane| self.spares[0].narrow()[lane].into());
        self.set_wide(register, mask, &values);
    }

    #[inline(always)]
    pub fn set_wide(&mut self, register: Reg, mask: u32, values: &Row) {
        let (at, head) = (register.index(), self.heads[register.index()]);
        if mask == self.live {
            self.rows[at].0 = *values;
        } else {
            self.ready_wide(SPARES - 1, register, head);
            self.rows[at].0 = blend(mask, values, self.wide(SPARES - 1, register, head));
        }
        self.heads[at] = Head::new(Form::WideRow, 0, 0);
    }

    #[inline(always)]
    pub fn set_truth(&mut self, register: Reg, mask: u32, truth: u32) {
        let head = &mut self.heads[register.index()];
        let kept = match *head {
            _ if head.is(Form::Truth) => head.base as u32 & !mask,
            _ if mask == self.live || (head.is_uniform() && head.base == 0) => 0,
            _ => return self.lend().merge(register, mask, Head::new(Form::Truth, truth.into(), 0)),
        };
        *head = Head::new(Form::Truth, (kept | truth & mask).into(), 0);
    }

    /// Gives it evenly spaced values, of its own width.
    #[inline(always)]
    pub fn set_line(&mut self, register: Reg, mask: u32, line: Head) {
        let line = if register.is_narrow() { narrow_line(line.base as u32, line.spacing()) } else { line };
        if mask == self.live {
            self.heads[register.index()] = line;
        } else {
            self.lend().merge(register, mask, line);
        }
    }

    /// Writes some lanes from a form that has no row.
    #[inline(never)]
    fn merge(mut self, register: Reg, mask: u32, head: Head) {
        with_vectors(
            #[inline(always)]
            || {
                if head.is(Form::NarrowLine) {
                    self.ready_narrow(1, register, head);
                    self.set_narrow(register, mask, &{ *self.spares[1].narrow() });
                } else {
                    self.ready_wide(1, register, head);
                    self.set_wide(register, mask, &{ self.spares[1].0 });
                }
            },
        );
    }
}
