//! The engine for CUDA devices.

mod card;
mod dense;
mod layout;
mod pairs;
mod queue;
mod run;
mod scores;
mod sparse;
mod top_k;

pub use self::card::Card;
pub(crate) use self::run::{Kept, Pace, Run};
use crate::task::Task;
use crate::{Neighbors, Result};

/// Whether the kernels can do the task.
pub(crate) fn takes(task: &Task<'_>) -> bool {
    task.corpus.dimensions().is_none() || task.k.is_none_or(|k| k <= dense::MAX_K)
}

impl Run<'_> {
    /// Answers the next band of the queries up to `end`.
    pub fn extend(&self, found: &mut Neighbors, end: usize) -> Result<()> {
        let left = found.rows().end..end;
        match self.task.k {
            Some(k) => self.top_k(found, left, k),
            None => self.pairs(found, left),
        }
    }
}
