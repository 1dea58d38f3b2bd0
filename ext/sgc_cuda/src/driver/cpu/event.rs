//! Events, and the times at which streams reach them.

use std::sync::{Arc, OnceLock};
use std::time::Instant;

use super::errors::invalid;
use super::hazards::Clock;
use crate::{Error, Result, status};

const DISABLE_TIMING: u32 = 2;

/// A point in a stream, which is given the time when the stream reaches it.
pub type Mark = Arc<OnceLock<Instant>>;

pub struct Event {
    timed: bool,
    /// Its latest recording.
    pub mark: Option<Mark>,
    /// What that follows.
    pub follows: Clock,
}

impl Event {
    pub fn new(flags: u32) -> Result<Self> {
        match flags {
            // An event that processes share (4) cannot be timed.
            0..=3 | 6 | 7 => Ok(Self { timed: flags & DISABLE_TIMING == 0, mark: None, follows: Clock::new() }),
            _ => Err(invalid(format!("{flags:#x} is not a set of event flags"))),
        }
    }

    fn time(&self) -> Result<Option<Instant>> {
        match &self.mark {
            Some(mark) if self.timed => Ok(mark.get().copied()),
            Some(_) => Err(Error::cuda(status::INVALID_HANDLE, "the event was made with timing disabled")),
            None => Err(Error::cuda(status::INVALID_HANDLE, "the event has not been recorded")),
        }
    }

    pub fn ms_since(&self, start: &Self) -> Result<f32> {
        let (Some(start), Some(stop)) = (start.time()?, self.time()?) else {
            return Err(Error::cuda(status::NOT_READY, "the event has not been reached; synchronize it first"));
        };
        Ok((stop.duration_since(start).as_secs_f32() - start.duration_since(stop).as_secs_f32()) * 1000.0)
    }
}
