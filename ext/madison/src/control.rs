//! The link between a long job and whoever waits for it.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use crate::{Error, Result};

/// Carries progress out of a job, and a request to stop into it.
#[derive(Debug, Default)]
pub struct Control {
    cancelled: AtomicBool,
    done: AtomicUsize,
}

impl Control {
    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    /// Fails once the job has been cancelled. Jobs call it every few milliseconds at most.
    pub fn check(&self) -> Result<()> {
        if self.cancelled.load(Relaxed) { Err(Error::Cancelled) } else { Ok(()) }
    }

    /// Query rows finished so far.
    pub fn done(&self) -> usize {
        self.done.load(Relaxed)
    }

    pub(crate) fn advance(&self, rows: usize) {
        self.done.fetch_add(rows, Relaxed);
    }
}
