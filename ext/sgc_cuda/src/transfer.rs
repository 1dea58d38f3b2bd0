//! The policy of a program's copies and fills: how much they move, which stream runs them, and whether they wait.

use std::sync::Arc;

use crate::context::Context;
use crate::memory::{Rectangle, Span, host_copy};
use crate::stream::Stream;
use crate::{Error, Result};

/// What is known of the size of one end of a copy.
#[derive(Clone, Copy)]
pub struct Extent {
    /// The bytes that it holds, or that lie behind it, from where the copy starts.
    pub len: Option<u64>,
    /// A pointer is a position more than a container.
    pub is_position: bool,
}

/// The length of a copy that states none: all of the source or, from a position, as much as the target takes.
pub fn natural_length(to: Extent, from: Extent) -> Result<u64> {
    let len = match (from.len, to.len) {
        (Some(source), Some(target)) if from.is_position && !to.is_position => Some(source.min(target)),
        (source, target) => source.or(target),
    };
    len.ok_or_else(|| Error::Argument("neither side has a known size; give bytes:".into()))
}

pub enum Transfer<'a> {
    Copy { to: &'a Span, from: &'a Span },
    Rows { to: &'a Span, from: &'a Span, shape: Rectangle },
    Fill { to: &'a Span, value: u32, size: u8 },
}

/// How a call asked to be run.
pub struct Schedule {
    /// The stream that it names.
    pub named: Option<Stream>,
    /// The stream of the block that it is in.
    pub enclosing: Option<Stream>,
    /// Whether it may return before the work has ended.
    pub queued: bool,
}

impl Schedule {
    /// `current` gives the caller's context, and is called only for device memory that has none of its own.
    pub fn run<E: From<Error>>(
        &self,
        transfer: &Transfer<'_>,
        current: impl FnOnce() -> Result<Arc<Context>, E>,
    ) -> Result<(), E> {
        let spans = transfer.spans();
        let stream = match self.stream_for(&spans) {
            Some(stream) => stream,
            None if spans.iter().all(|span| span.is_host() || span.is_empty()) => return Ok(transfer.run_on_host()?),
            None => Stream::within(self.enclosing.as_ref(), &current()?),
        };
        transfer.run_on(&stream)?;
        // Work that stays on the device is ordered with whatever could see its result.
        let visible = spans.iter().any(|span| span.is_host() || span.is_managed());
        if visible && !self.queued && !stream.is_capture() {
            stream.synchronize()?;
        }
        Ok(())
    }

    /// Does now the waiting that a copy from `source` to pageable memory would begin with.
    pub fn await_source(&self, source: &Span) -> Result<()> {
        let stream = self.stream_for(&[source]).filter(|stream| !stream.is_capture());
        stream.map_or(Ok(()), |stream| stream.await_turn(source.allocations()))
    }

    fn stream_for(&self, spans: &[&Span]) -> Option<Stream> {
        let owner = spans.iter().find_map(|span| span.context());
        let context = owner.or_else(|| spans.iter().find_map(|span| span.locked_by()));
        self.named.clone().or_else(|| context.map(|context| Stream::within(self.enclosing.as_ref(), context)))
    }
}

impl Transfer<'_> {
    /// The target, and then the source.
    fn spans(&self) -> [&Span; 2] {
        match *self {
            Self::Copy { to, from } | Self::Rows { to, from, .. } => [to, from],
            Self::Fill { to, .. } => [to, to],
        }
    }

    fn run_on(&self, stream: &Stream) -> Result<()> {
        match *self {
            Self::Copy { to, from } => stream.copy(to, from),
            Self::Rows { to, from, shape } => stream.copy_2d(to, from, shape),
            Self::Fill { to, value, size } => stream.memset(to, value, size),
        }
    }

    fn run_on_host(&self) -> Result<()> {
        match *self {
            Self::Copy { to, from } => host_copy::copy(to, from),
            Self::Rows { to, from, shape } => host_copy::copy_rows(to, from, shape),
            Self::Fill { to, value, size } => host_copy::fill(to, value, size),
        }
    }
}
