//! A warp's registers. Each is kept in the cheapest form that holds its 32 values.
//!
//! Most addresses and counters are the same in every lane, or evenly spaced, and are then two numbers. Predicates are
//! a mask. Only the rest are rows, of their own width. Whatever its form, a register reads as values of 64 bits.

use std::sync::Arc;

use super::marks::{Mark, SURE};
use crate::code::{LANES, Reg, Row, each};
use crate::typed::{BITS, blend, lanes_where};

pub type NarrowRow = [u32; LANES];

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Form {
    /// `base + lane * spacing`, in 32 bits.
    #[default]
    NarrowLine,
    WideLine,
    /// A bit of `base` for each lane.
    Truth,
    NarrowRow,
    WideRow,
}

#[derive(Clone, Copy, Default)]
pub struct Head {
    pub base: u64,
    pub spacing: i32,
    pub form: Form,
}

impl Head {
    #[inline(always)]
    pub fn is_line(self) -> bool {
        matches!(self.form, Form::NarrowLine | Form::WideLine)
    }

    #[inline(always)]
    pub fn is_uniform(self) -> bool {
        self.is_line() && self.spacing == 0
    }

    /// The first of a line's values when their low 32 bits are extended, unless they wrap round.
    #[inline(always)]
    pub fn extended(self, signed: bool) -> Option<u64> {
        let first = if signed { i64::from(self.base as i32) } else { i64::from(self.base as u32) };
        let last = first.wrapping_add(i64::from(self.spacing).wrapping_mul(LANES as i64 - 1));
        let fits = if signed { i32::try_from(last).is_ok() } else { u32::try_from(last).is_ok() };
        (fits && self.is_line()).then_some(first as u64)
    }

    /// The first value, if all 64 bits of the values are evenly spaced.
    #[inline(always)]
    pub fn wide_line(self) -> Option<u64> {
        if self.form == Form::WideLine { Some(self.base) } else { self.extended(false) }
    }
}

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Cells(Row);

impl Cells {
    #[inline(always)]
    fn narrow(&self) -> &NarrowRow {
        &bytemuck::cast_ref::<Row, [NarrowRow; 2]>(&self.0)[0]
    }

    #[inline(always)]
    fn narrow_mut(&mut self) -> &mut NarrowRow {
        &mut bytemuck::cast_mut::<Row, [NarrowRow; 2]>(&mut self.0)[0]
    }
}

/// Each method takes the first row of the frame that it means.
#[derive(Default)]
pub struct Registers {
    /// The lanes that have not exited. The others' values need not be kept.
    pub live: u32,
    heads: Vec<Head>,
    rows: Vec<Cells>,
    constants: Arc<[u64]>,
    /// Empty until some value is in doubt.
    marks: Vec<[Mark; LANES]>,
}

impl Registers {
    pub const BYTES_EACH: usize = size_of::<Head>() + size_of::<Cells>();

    pub fn new(constants: Arc<[u64]>) -> Registers {
        Registers { constants, ..Registers::default() }
    }

    pub fn reset(&mut self, live: u32) {
        self.live = live;
        self.heads.clear();
        self.marks.clear();
    }

    /// Makes room for this many, which start as zero. False if the host has none.
    pub fn reserve(&mut self, count: usize) -> bool {
        if count > self.rows.len() {
            if self.rows.try_reserve(count - self.rows.len()).is_err() {
                return false;
            }
            self.rows.resize(count, Cells([0; LANES]));
        }
        self.heads.resize(count.max(self.heads.len()), Head::default());
        true
    }

    #[inline(always)]
    pub fn head(&self, first: usize, register: Reg) -> Head {
        if register.is_constant() {
            Head { base: self.constants[register.index()], spacing: 0, form: Form::WideLine }
        } else {
            self.heads[first.wrapping_add(register.index())]
        }
    }

    /// The low 32 bits of the register that has this head.
    #[inline(always)]
    pub fn narrow(&self, first: usize, register: Reg, head: Head) -> NarrowRow {
        let at = first.wrapping_add(register.index());
        if head.form == Form::NarrowRow {
            *self.rows[at].narrow()
        } else if head.is_uniform() {
            [head.base as u32; LANES]
        } else if head.is_line() {
            each(|lane| (head.base as u32).wrapping_add((lane as u32).wrapping_mul(head.spacing as u32)))
        } else if head.form == Form::Truth {
            each(|lane| u32::from(head.base as u32 & BITS[lane] != 0))
        } else {
            let row = &self.rows[at].0;
            each(|lane| row[lane] as u32)
        }
    }

    #[inline(always)]
    pub fn wide(&self, first: usize, register: Reg, head: Head) -> Row {
        if head.form == Form::WideRow {
            self.rows[first.wrapping_add(register.index())].0
        } else if head.is_uniform() {
            [head.base; LANES]
        } else if head.form == Form::WideLine {
            each(|lane| head.base.wrapping_add((lane as u64).wrapping_mul(head.spacing as u64)))
        } else {
            let row = self.narrow(first, register, head);
            each(|lane| row[lane].into())
        }
    }

    /// The lanes in which a predicate is true.
    #[inline(always)]
    pub fn truth(&self, first: usize, register: Reg) -> u32 {
        match self.head(first, register) {
            Head { form: Form::Truth, base, .. } => base as u32,
            head if head.is_uniform() => (head.base as u32 & 1).wrapping_neg(),
            _ => mask_of(&self.row(first, register)),
        }
    }

    /// For the steps that are not worth inlining.
    #[inline(never)]
    pub fn row(&self, first: usize, register: Reg) -> Row {
        self.wide(first, register, self.head(first, register))
    }

    pub fn lane(&self, first: usize, register: Reg, lane: usize) -> u64 {
        let head = self.head(first, register);
        let on_line = head.base.wrapping_add((lane as u64).wrapping_mul(head.spacing as u64));
        match head.form {
            Form::NarrowLine => (on_line as u32).into(),
            Form::WideLine => on_line,
            Form::Truth => head.base >> lane & 1,
            Form::NarrowRow => self.rows[first + register.index()].narrow()[lane].into(),
            Form::WideRow => self.rows[first + register.index()].0[lane],
        }
    }

    #[inline(always)]
    pub fn set_narrow(&mut self, first: usize, register: Reg, mask: u32, values: &NarrowRow) {
        let at = first.wrapping_add(register.index());
        if mask == self.live {
            self.heads[at].form = Form::NarrowRow;
            *self.rows[at].narrow_mut() = *values;
        } else if self.heads[at].form == Form::NarrowRow || self.make_narrow(first, register) {
            let row = self.rows[at].narrow_mut();
            *row = blend(mask, values, row);
        } else {
            self.set_wide(first, register, mask, &each(|lane| values[lane].into()));
        }
    }

    #[inline(always)]
    pub fn set_wide(&mut self, first: usize, register: Reg, mask: u32, values: &Row) {
        let at = first.wrapping_add(register.index());
        if mask == self.live {
            self.rows[at].0 = *values;
        } else {
            if self.heads[at].form != Form::WideRow {
                self.rows[at].0 = self.row(first, register);
            }
            let row = &mut self.rows[at].0;
            *row = blend(mask, values, row);
        }
        self.heads[at].form = Form::WideRow;
    }

    /// Turns it into a narrow row, unless that would lose bits: its other lanes may belong to another frame.
    #[inline(never)]
    fn make_narrow(&mut self, first: usize, register: Reg) -> bool {
        let (at, head) = (first + register.index(), self.head(first, register));
        let fits = matches!(head.form, Form::NarrowLine | Form::Truth);
        if fits {
            *self.rows[at].narrow_mut() = self.narrow(first, register, head);
            self.heads[at].form = Form::NarrowRow;
        }
        fits
    }

    #[inline(always)]
    pub fn set_truth(&mut self, first: usize, register: Reg, mask: u32, truth: u32) {
        let head = &mut self.heads[first.wrapping_add(register.index())];
        let kept = match head.form {
            Form::Truth => head.base as u32 & !mask,
            _ if mask == self.live || (head.is_uniform() && head.base == 0) => 0,
            _ => {
                return self.set_other(
                    first,
                    register,
                    mask,
                    Head { base: truth.into(), spacing: 0, form: Form::Truth },
                );
            }
        };
        *head = Head { base: (kept | truth & mask).into(), spacing: 0, form: Form::Truth };
    }

    /// Gives it evenly spaced values, of its own width.
    #[inline(always)]
    pub fn set_line(&mut self, first: usize, register: Reg, mask: u32, line: Head) {
        let narrow = Head { base: (line.base as u32).into(), spacing: line.spacing, form: Form::NarrowLine };
        let line = if register.is_narrow() || line.form == Form::NarrowLine { narrow } else { line };
        if mask == self.live {
            self.heads[first.wrapping_add(register.index())] = line;
        } else if line.form == Form::NarrowLine {
            self.set_narrow(first, register, mask, &self.narrow(first, register, line));
        } else {
            self.set_wide(first, register, mask, &self.wide(first, register, line));
        }
    }

    #[inline(never)]
    fn set_other(&mut self, first: usize, register: Reg, mask: u32, head: Head) {
        self.set_wide(first, register, mask, &self.wide(first, register, head));
    }

    /// Writes the lanes of `mask`, in the register's own width.
    #[inline(never)]
    pub fn set(&mut self, first: usize, register: Reg, mask: u32, values: &Row) {
        if register.is_predicate() {
            self.set_truth(first, register, mask, mask_of(values));
        } else if register.is_narrow() {
            self.set_narrow(first, register, mask, &each(|lane| values[lane] as u32));
        } else {
            self.set_wide(first, register, mask, values);
        }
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
        if at >= self.marks.len() {
            if register.is_constant() || register == Reg::SINK || *marks == [SURE; LANES] {
                return;
            }
            self.marks.resize(self.heads.len(), [SURE; LANES]);
        }
        self.marks[at] = if mask == self.live { *marks } else { blend(mask, marks, &self.marks[at]) };
    }
}

/// The same value in every lane.
#[inline(always)]
pub fn uniform(value: u64) -> Head {
    Head { base: value, spacing: 0, form: Form::WideLine }
}

/// The lanes in which a predicate is true.
#[inline]
pub fn mask_of(predicate: &Row) -> u32 {
    lanes_where(|lane| predicate[lane] & 1 == 1)
}
