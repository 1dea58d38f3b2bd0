//! A stream, as the ordering of work sees it.

use crate::driver::{RawContext, RawStream};

/// It has all that ordering needs to know, so that the work of a stream can outlive it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Lane {
    pub context: RawContext,
    pub stream: RawStream,
    /// Whether it is ordered with the default stream.
    pub blocking: bool,
}

impl Lane {
    pub fn default_of(context: RawContext) -> Self {
        Self { context, stream: RawStream::DEFAULT, blocking: true }
    }
}
