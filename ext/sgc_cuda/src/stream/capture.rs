//! The recording of a graph's operations.
//!
//! They are recorded here and handed to the driver whole. So a capture is private to its stream: nothing that another
//! thread or the garbage collector does can break it.

use std::sync::Arc;

use crate::code::Code;
use crate::context::Context;
use crate::driver::{Geometry, HostOp, Op, RawFunction};
use crate::function::Function;
use crate::memory::{Allocation, HostMemory};
use crate::sync::Lock;
use crate::{Error, Result, status};

/// What an operation needs kept alive until it ends.
#[derive(Clone, Copy, Default)]
pub struct Uses<'a> {
    pub device: &'a [Arc<Allocation>],
    pub host: &'a [Arc<HostMemory>],
    pub function: Option<&'a Function>,
}

/// None once the recording has ended.
pub struct Capture(Lock<Option<Recording>>);

/// Operations, with all that they use.
#[derive(Default)]
pub struct Recording {
    steps: Vec<Step>,
    pub device: Vec<Arc<Allocation>>,
    host: Vec<Arc<HostMemory>>,
    code: Vec<Arc<Code>>,
}

enum Step {
    Launch { function: RawFunction, geometry: Geometry, params: Vec<u8>, offsets: Vec<u32>, one_by_one: bool },
    Host(Arc<HostOp>),
    Other(Op<'static>),
}

pub fn not_recordable(what: &str) -> Error {
    let message = format!("{what} cannot be part of a graph; do it before or after the capture");
    Error::cuda(status::STREAM_CAPTURE_UNSUPPORTED, message)
}

pub fn ended() -> Error {
    Error::cuda(status::INVALID_HANDLE, "the capture has ended, and its stream with it")
}

impl Capture {
    pub fn new() -> Self {
        Self(Lock::new(Some(Recording::default())))
    }

    pub fn record(&self, op: &Op<'_>, uses: Uses<'_>) -> Result<()> {
        let step = match *op {
            Op::Launch { function, geometry, params, offsets, one_by_one } => {
                Step::Launch { function, geometry, params: params.to_vec(), offsets: offsets.to_vec(), one_by_one }
            }
            // The driver cannot capture its peer calls.
            Op::Copy { to, from, bytes, .. } => Step::Other(Op::Copy { to, from, bytes, peers: None }),
            Op::Copy2D { to, to_pitch, from, from_pitch, width, height, .. } => {
                Step::Other(Op::Copy2D { to, to_pitch, from, from_pitch, width, height, peers: None })
            }
            Op::Memset { to, value, size, count } => Step::Other(Op::Memset { to, value, size, count }),
            Op::Host(op) => Step::Host(op.clone()),
            Op::Prefetch { .. } => return Err(not_recordable("a prefetch")),
        };
        uses.device.iter().try_for_each(|allocation| allocation.check())?;
        let mut open = self.0.lock();
        let recording = open.as_mut().ok_or_else(ended)?;
        recording.steps.push(step);
        recording.device.extend_from_slice(uses.device);
        recording.host.extend_from_slice(uses.host);
        recording.code.extend(uses.function.map(|function| function.code.clone()));
        Ok(())
    }

    pub fn end(&self) -> Result<Recording> {
        fn keep_one_of_each<T>(items: &mut Vec<Arc<T>>) {
            items.sort_unstable_by_key(Arc::as_ptr);
            items.dedup_by_key(|item| Arc::as_ptr(item));
        }

        let mut recording = self.0.lock().take().ok_or_else(ended)?;
        keep_one_of_each(&mut recording.device);
        keep_one_of_each(&mut recording.host);
        keep_one_of_each(&mut recording.code);
        Ok(recording)
    }
}

impl Recording {
    pub fn operations(&self) -> impl ExactSizeIterator<Item = Op<'_>> {
        self.steps.iter().map(|step| match *step {
            Step::Launch { function, geometry, ref params, ref offsets, one_by_one } => {
                Op::Launch { function, geometry, params, offsets, one_by_one }
            }
            Step::Host(ref op) => Op::Host(op),
            Step::Other(op) => op,
        })
    }

    /// Fails if page-locked memory has lost its lock with its context.
    pub fn lend_to(&self, context: &Arc<Context>) -> Result<()> {
        self.host.iter().try_for_each(|memory| memory.lend_to(context))
    }
}
