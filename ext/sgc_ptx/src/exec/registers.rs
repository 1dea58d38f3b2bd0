//! A warp's registers, for all its frames, and the marks of those whose values are in doubt.

use std::sync::Arc;

use super::bank::{Bank, SPARES};
use super::form::{Cells, Form, Head, mask_of, uniform};
use super::marks::{Mark, SURE};
use crate::code::{LANES, Reg, Row, each};
use crate::typed::{blend, with_vectors};

/// Each method takes the first row of the frame that it means.
#[derive(Default)]
pub struct Registers {
    /// The lanes that have not exited.
    pub live: u32,
    heads: Vec<Head>,
    rows: Vec<Cells>,
    spares: Box<[Cells; SPARES]>,
    constants: Arc<[u64]>,
    /// Empty until some value is in doubt.
    marks: Vec<[Mark; LANES]>,
}

impl Registers {
    pub const BYTES_EACH: usize = size_of::<Head>() + size_of::<Cells>();

    pub fn new(constants: Arc<[u64]>) -> Registers {
        Registers { constants, ..Registers::default() }
    }

    #[inline]
    pub fn reset(&mut self, live: u32) {
        self.live = live;
        self.heads.clear();
        self.marks.clear();
    }

    /// Makes room for this many, which start as zero. False if the host has none.
    #[inline]
    pub fn reserve(&mut self, count: usize) -> bool {
        if count > self.rows.len() {
            if self.rows.try_reserve(count - self.rows.len()).is_err() {
                return false;
            }
            self.rows.resize(count, Cells::default());
        }
        if count > self.heads.len() {
            self.heads.resize(count, Head::default());
        }
        true
    }

    #[inline(always)]
    pub fn bank(&mut self, first: usize) -> Bank<'_> {
        let Registers { live, heads, rows, spares, constants, .. } = self;
        Bank { heads: &mut heads[first..], rows: &mut rows[first..], spares, constants, live: *live }
    }

    #[inline(always)]
    fn head(&self, first: usize, register: Reg) -> Head {
        if register.is_constant() {
            uniform(self.constants[register.index()])
        } else {
            self.heads[first + register.index()]
        }
    }

    #[inline(never)]
    pub fn row(&self, first: usize, register: Reg) -> Row {
        let (head, at, mut spelt) = (self.head(first, register), first + register.index(), Cells::default());
        if head.is_wide_row() {
            return self.rows[at].0;
        }
        spelt.spell_wide(head, &self.rows, at);
        spelt.0
    }

    #[inline]
    pub fn lane(&self, first: usize, register: Reg, lane: usize) -> u64 {
        let head = self.head(first, register);
        match head {
            _ if head.is(Form::NarrowLine) => (head.along(lane) as u32).into(),
            _ if head.is(Form::WideLine) => head.along(lane),
            _ if head.is(Form::Truth) => head.base >> lane & 1,
            _ if head.is_wide_row() => self.rows[first + register.index()].0[lane],
            _ => self.rows[first + register.index()].narrow()[lane].into(),
        }
    }

    /// The lanes in which a predicate is true.
    #[inline(always)]
    pub fn truth(&self, first: usize, register: Reg) -> u32 {
        match self.head(first, register) {
            head if head.is(Form::Truth) => head.base as u32,
            head if head.is_uniform() => (head.base as u32 & 1).wrapping_neg(),
            _ => mask_of(&self.row(first, register)),
        }
    }

    /// Writes the lanes of `mask`, in the register's own width.
    #[inline(never)]
    pub fn set(&mut self, first: usize, register: Reg, mask: u32, values: &Row) {
        let mut bank = self.bank(first);
        with_vectors(
            #[inline(always)]
            || match register {
                _ if register.is_predicate() => bank.set_truth(register, mask, mask_of(values)),
                _ if register.is_narrow() => bank.set_narrow(register, mask, &each(|lane| values[lane] as u32)),
                _ => bank.set_wide(register, mask, values),
            },
        );
    }

    pub fn set_line(&mut self, first: usize, register: Reg, mask: u32, line: Head) {
        self.bank(first).set_line(register, mask, line);
    }

    /// Whether all of some registers are uniform.
    pub fn are_uniform(&self, first: usize, registers: &[Reg]) -> bool {
        registers.iter().all(|&register| self.head(first, register).is_uniform())
    }

    /// Whether any value has been in doubt since the warp started.
    #[inline(always)]
    pub fn has_marks(&self) -> bool {
        !self.marks.is_empty()
    }

    pub fn marks(&self, first: usize, register: Reg) -> [Mark; LANES] {
        let marks = self.marks.get(first + register.index()).filter(|_| !register.is_constant());
        marks.copied().unwrap_or([SURE; LANES])
    }

    pub fn set_marks(&mut self, first: usize, register: Reg, mask: u32, marks: &[Mark; LANES]) {
        let at = first + register.index();
        if register.is_constant() || register == Reg::SINK || (at >= self.marks.len() && *marks == [SURE; LANES]) {
            return;
        }
        if at >= self.marks.len() {
            self.marks.resize(self.heads.len(), [SURE; LANES]);
        }
        self.marks[at] = if mask == self.live { *marks } else { blend(mask, marks, &self.marks[at]) };
    }
}
