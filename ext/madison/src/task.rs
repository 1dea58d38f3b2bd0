//! What an engine is asked to do.

use crate::copies::Thinning;
use crate::hit::Hit;
use crate::rows::Row;
use crate::scoring::Scoring;
use crate::{Control, Rows};

/// The corpus rows that query `i` leaves out. `Exclusion` in kernels/madison/score.cuh.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Exclusion {
    None = 0,
    Itself = 1,
    UpToItself = 2,
}

#[derive(Clone, Copy)]
pub(crate) struct Task<'a> {
    pub corpus: &'a Rows,
    pub thinning: &'a Thinning,
    /// In the corpus's columns.
    pub queries: &'a Rows,
    /// The number of the first of `queries`.
    pub first: usize,
    pub scoring: Scoring<'a>,
    /// The best `k` hits of each query, best first; or else all of them, in row order.
    pub k: Option<usize>,
    /// What a hit must exceed.
    pub floor: Hit,
    pub exclusion: Exclusion,
    /// Bytes of device memory, and of results in flight. Left out, the engine chooses.
    pub memory: Option<usize>,
    pub control: &'a Control,
}

impl Task<'_> {
    pub fn query(&self, number: usize) -> &Row {
        &self.queries.rows[number - self.first]
    }

    #[inline]
    pub fn excludes(&self, query: usize, row: usize) -> bool {
        match self.exclusion {
            Exclusion::None => false,
            Exclusion::Itself => row == query,
            Exclusion::UpToItself => row <= query,
        }
    }
}
