//! A score and a row, packed so that comparing the integers ranks them.

use bytemuck::{Pod, Zeroable};

const ROW_BITS: u32 = 30;
const ROW_MASK: u64 = (1 << ROW_BITS) - 1;
/// What is cut from a double to leave its exponent and a single's 24 significant bits.
const CUT_BITS: u32 = 29;

pub(crate) const MAX_ROWS: usize = 1 << ROW_BITS;

/// The greater hit has the higher score, or the same score and the lower row. `Hit` in kernels/madison/score.cuh.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(transparent)]
pub(crate) struct Hit(pub u64);

impl Hit {
    /// Below every hit.
    pub const NONE: Self = Self(0);

    /// Rounds a positive score to nearest, ties to even.
    pub fn new(score: f64, row: usize) -> Self {
        let bits = score.to_bits();
        let rounded = (bits + (1 << (CUT_BITS - 1)) - 1 + ((bits >> CUT_BITS) & 1)) >> CUT_BITS;
        Self((rounded << ROW_BITS) | (ROW_MASK - row as u64))
    }

    /// The value that a hit must exceed to be positive and to score at least `score`.
    pub fn floor(score: f64) -> Self {
        Self(((score.to_bits() >> CUT_BITS).max(1) << ROW_BITS) - 1)
    }

    pub fn row(self) -> usize {
        (ROW_MASK - (self.0 & ROW_MASK)) as usize
    }

    pub fn score(self) -> f64 {
        f64::from_bits((self.0 >> ROW_BITS) << CUT_BITS)
    }
}
