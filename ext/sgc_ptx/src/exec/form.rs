//! The forms in which a register keeps its 32 values.
//!
//! Most addresses and counters are the same in every lane, or evenly spaced, and are then two numbers. Predicates are
//! a mask. Only the rest are rows, of their own width. Whatever its form, a register reads as values of 64 bits.

use crate::code::{LANES, Row};
use crate::typed::lanes_where;

pub type NarrowRow = [u32; LANES];

#[derive(Clone, Copy)]
pub enum Form {
    /// `base + lane * spacing`, in 32 bits.
    NarrowLine,
    WideLine,
    /// A bit of `base` for each lane.
    Truth,
    /// A row, and one that has served as addresses and is known to be a line in each half of the warp, or not to be.
    WideRow,
    WideHalves,
    WideScattered,
    NarrowRow,
    NarrowHalves,
    NarrowScattered,
}

/// It has just two fields, so that the compiler keeps it in registers and never copies it through memory.
#[derive(Clone, Copy, Default)]
pub struct Head {
    pub base: u64,
    /// The spacing, above the form.
    shape: u64,
}

impl Head {
    #[inline(always)]
    pub fn new(form: Form, base: u64, spacing: i32) -> Head {
        Head { base, shape: u64::from(spacing as u32) << 32 | form as u64 }
    }

    #[inline(always)]
    pub fn spacing(self) -> i32 {
        (self.shape >> 32) as i32
    }

    #[inline(always)]
    pub fn is(self, form: Form) -> bool {
        self.shape as u32 == form as u32
    }

    #[inline(always)]
    pub fn is_line(self) -> bool {
        self.shape as u32 <= Form::WideLine as u32
    }

    #[inline(always)]
    pub fn is_wide_row(self) -> bool {
        (Form::WideRow as u32..Form::NarrowRow as u32).contains(&(self.shape as u32))
    }

    #[inline(always)]
    pub fn is_narrow_row(self) -> bool {
        self.shape as u32 >= Form::NarrowRow as u32
    }

    #[inline(always)]
    pub fn is_uniform(self) -> bool {
        self.shape <= Form::WideLine as u64
    }

    /// A line's value in a lane, before it is cut to its width.
    #[inline(always)]
    pub fn along(self, lane: usize) -> u64 {
        self.base.wrapping_add((lane as u64).wrapping_mul(self.spacing() as u64))
    }

    /// The first of a line's values when their low 32 bits are extended, unless they wrap round.
    #[inline(always)]
    pub fn extended(self, signed: bool) -> Option<u64> {
        let first = if signed { i64::from(self.base as i32) } else { i64::from(self.base as u32) };
        let last = first.wrapping_add(i64::from(self.spacing()).wrapping_mul(LANES as i64 - 1));
        let fits = if signed { i32::try_from(last).is_ok() } else { u32::try_from(last).is_ok() };
        (fits & self.is_line()).then_some(first as u64)
    }

    /// The first value, if all 64 bits of the values are evenly spaced.
    #[inline(always)]
    pub fn wide_line(self) -> Option<u64> {
        if self.is(Form::WideLine) { Some(self.base) } else { self.extended(false) }
    }
}

/// The same value in every lane.
#[inline(always)]
pub fn uniform(value: u64) -> Head {
    Head::new(Form::WideLine, value, 0)
}

#[inline(always)]
pub fn narrow_line(base: u32, spacing: i32) -> Head {
    Head::new(Form::NarrowLine, base.into(), spacing)
}

/// The room for a row of either width.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub struct Cells(pub Row);

impl Cells {
    #[inline(always)]
    pub fn narrow(&self) -> &NarrowRow {
        &bytemuck::cast_ref::<Row, [NarrowRow; 2]>(&self.0)[0]
    }

    #[inline(always)]
    pub fn narrow_mut(&mut self) -> &mut NarrowRow {
        &mut bytemuck::cast_mut::<Row, [NarrowRow; 2]>(&mut self.0)[0]
    }

    /// Takes the low 32 bits of the values of a register that is no narrow row.
    #[inline(always)]
    pub fn spell_narrow(&mut self, head: Head, rows: &[Cells], at: usize) {
        let (base, into) = (head.base as u32, self.narrow_mut());
        if head.is_uniform() {
            into.fill(base);
        } else if head.is_line() {
            fill(into, |lane| base.wrapping_add((lane as u32).wrapping_mul(head.spacing() as u32)));
        } else if head.is(Form::Truth) {
            fill(into, |lane| base >> lane & 1);
        } else {
            let row = &rows[at].0;
            fill(into, |lane| row[lane] as u32);
        }
    }

    /// Takes the values of a register that is no wide row.
    #[inline(always)]
    pub fn spell_wide(&mut self, head: Head, rows: &[Cells], at: usize) {
        if head.is_uniform() {
            self.0.fill(head.base);
        } else if head.is_line() {
            let width = if head.is(Form::WideLine) { u64::MAX } else { u32::MAX.into() };
            fill(&mut self.0, |lane| head.along(lane) & width);
        } else if head.is(Form::Truth) {
            fill(&mut self.0, |lane| head.base >> lane & 1);
        } else {
            let row = rows[at].narrow();
            fill(&mut self.0, |lane| row[lane].into());
        }
    }
}

#[inline(always)]
pub fn fill<T>(row: &mut [T; LANES], value: impl Fn(usize) -> T) {
    for (lane, place) in row.iter_mut().enumerate() {
        *place = value(lane);
    }
}

/// The lanes in which a predicate is true.
#[inline]
pub fn mask_of(predicate: &Row) -> u32 {
    lanes_where(|lane| predicate[lane] & 1 == 1)
}
