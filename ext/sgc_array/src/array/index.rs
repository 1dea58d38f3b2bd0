//! Indices as users give them, and the checks of those that are plain numbers.

use std::fmt;

use sgc_cuda::{Error, Result};

use super::handle::Array;
use crate::layout::Pick;

/// One argument of `[]`. A negative position counts from the end.
#[derive(Clone)]
pub enum Index {
    At(i128),
    /// A whole axis.
    All,
    /// As many whole axes as are not named.
    Rest,
    /// A new axis of length 1.
    New,
    Interval(Interval),
    List(Vec<i64>),
    /// Positions, or a mask.
    Array(Box<Array>),
}

/// A range, whose missing ends are those of the axis.
#[derive(Clone, Copy)]
pub struct Interval {
    pub first: Option<i128>,
    pub last: Option<i128>,
    pub excludes_last: bool,
    pub step: i128,
}

/// What an index counts through, for messages.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub shape: &'a [u64],
    /// `None` for all the elements in row-major order.
    pub axis: Option<usize>,
}

impl Place<'_> {
    pub fn length(&self) -> u64 {
        self.axis.map_or_else(|| self.shape.iter().product(), |axis| self.shape[axis])
    }

    #[inline]
    pub fn position(&self, index: i128) -> Result<u64> {
        let length = i128::from(self.length());
        if !(-length..length).contains(&index) {
            return Err(Error::Index(format!("index {index} is outside {self}")));
        }
        Ok(if index < 0 { index + length } else { index } as u64)
    }

    pub fn whole(&self) -> Pick {
        Pick::Run { start: 0, count: self.length(), step: 1 }
    }

    pub fn run(&self, interval: &Interval) -> Result<Pick> {
        let (length, step) = (i128::from(self.length()), interval.step);
        let counted = |index: i128| if index < 0 { index + length } else { index };
        let (from, to) = if step > 0 { (0, length) } else { (length - 1, -1) };
        let beyond = if interval.excludes_last { 0 } else { step.signum() };
        let start = interval.first.map_or(from, counted);
        let stop = interval.last.map_or(to, |last| counted(last).saturating_add(beyond));
        if step == 0 || [start, stop].iter().any(|end| !(from.min(to)..=from.max(to)).contains(end)) {
            return Err(Error::Index(format!("{interval} is outside {self}")));
        }
        let distance = ((stop - start) * step.signum()).max(0) as u64;
        let count = distance.div_ceil(step.unsigned_abs().try_into().unwrap_or(u64::MAX));
        Ok(Pick::Run { start: start.max(0) as u64, count, step: if count > 1 { step as i64 } else { 1 } })
    }
}

impl fmt::Display for Place<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.axis {
            Some(axis) => write!(f, "axis {axis} of the shape {:?}", self.shape),
            None => write!(f, "an array of {} elements", self.length()),
        }
    }
}

impl fmt::Display for Interval {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [first, last] = [self.first, self.last].map(|end| end.map(|end| end.to_string()).unwrap_or_default());
        let dots = if self.excludes_last { "..." } else { ".." };
        if self.step == 1 {
            write!(f, "{first}{dots}{last}")
        } else {
            write!(f, "({first}{dots}{last}).step({})", self.step)
        }
    }
}
