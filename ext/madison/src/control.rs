//! The link between a long job and whoever waits for it.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use crate::{Error, Result};

/// Carries progress out of a job, and a request to stop into it.
#[derive(Debug, Default)]
pub struct Control {
    cancelled: AtomicBool,
    done: AtomicUsize,
    expected: AtomicUsize,
    /// The nanoseconds left to a job that is only tried.
    allowance: Option<AtomicUsize>,
}

impl Control {
    /// For trying a job on a thread that cannot wait long. It is cancelled before any step that would take it past
    /// about this many nanoseconds, and can then be run again elsewhere.
    pub fn brief(nanoseconds: usize) -> Self {
        Self { allowance: Some(nanoseconds.into()), ..Self::default() }
    }

    /// Announces a step that should take about this long.
    pub(crate) fn spend(&self, nanoseconds: usize) -> Result<()> {
        let Some(allowance) = &self.allowance else { return self.check() };
        let left = allowance.load(Relaxed).checked_sub(nanoseconds).ok_or(Error::Cancelled)?;
        allowance.store(left, Relaxed);
        Ok(())
    }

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

    /// The rows that a job of several searches has so far set out to finish.
    pub fn expected(&self) -> usize {
        self.expected.load(Relaxed)
    }

    pub(crate) fn expect(&self, more: usize) {
        self.expected.fetch_add(more, Relaxed);
    }

    pub(crate) fn advance(&self, rows: usize) {
        self.done.fetch_add(rows, Relaxed);
    }
}
