//! Recording work, and replaying it as one graph.
//!
//! Operations are recorded here and handed to the driver whole. So a capture is private to its stream: nothing
//! that another thread or the garbage collector does can break it.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use super::{HeldIn, Kind, Stream, Uses};
use crate::driver::{Driver, Geometry, Op, RawFunction, RawGraph};
use crate::sync::Lock;
use crate::{Allocation, Context, Error, HostMemory, Module, Result, host, status};

/// None once the recording has ended.
pub struct Capture(Lock<Option<Recording>>);

#[derive(Default)]
struct Recording {
    steps: Vec<Step>,
    owned: Owned,
}

#[derive(Default)]
struct Owned {
    device: Vec<Arc<Allocation>>,
    host: Vec<Arc<HostMemory>>,
    modules: Vec<Arc<Module>>,
}

enum Step {
    Launch { function: RawFunction, geometry: Geometry, params: Vec<u8>, offsets: Vec<u32> },
    Other(Op<'static>),
}

/// Recorded work. It owns the memory and the modules that the work uses.
pub struct Graph {
    context: Arc<Context>,
    steps: Vec<Step>,
    executable: Lock<Arc<Executable>>,
    name: Arc<str>,
    owned: Owned,
    held_in: HeldIn,
}

/// The driver's form of a graph, under the context's limits as they were when it was built.
struct Executable {
    context: Arc<Context>,
    raw: RawGraph,
    limit_changes: u64,
}

pub(super) fn not_recordable(what: &str) -> Error {
    let message = format!("{what} cannot be part of a graph; do it before or after the capture");
    Error::cuda(status::STREAM_CAPTURE_UNSUPPORTED, message)
}

fn ended() -> Error {
    Error::cuda(status::INVALID_HANDLE, "the capture has ended, and its stream with it")
}

impl Capture {
    pub(super) fn record(&self, op: &Op<'_>, uses: Uses<'_>) -> Result<()> {
        let step = match *op {
            Op::Launch { function, geometry, params, offsets } => {
                Step::Launch { function, geometry, params: params.to_vec(), offsets: offsets.to_vec() }
            }
            Op::Copy { to, from, bytes } => Step::Other(Op::Copy { to, from, bytes }),
            Op::Copy2D { to, to_pitch, from, from_pitch, width, height } => {
                Step::Other(Op::Copy2D { to, to_pitch, from, from_pitch, width, height })
            }
            Op::Memset { to, value, size, count } => Step::Other(Op::Memset { to, value, size, count }),
            Op::Prefetch { .. } => return Err(not_recordable("a prefetch")),
        };
        uses.device.iter().try_for_each(|allocation| allocation.check())?;
        let mut open = self.0.lock();
        let Recording { steps, owned } = open.as_mut().ok_or_else(ended)?;
        steps.push(step);
        owned.device.extend_from_slice(uses.device);
        owned.host.extend_from_slice(uses.host);
        owned.modules.extend(uses.function.map(|function| function.module.clone()));
        Ok(())
    }
}

impl Owned {
    fn deduplicated(mut self) -> Self {
        fn unique<T>(items: &mut Vec<Arc<T>>) {
            items.sort_unstable_by_key(Arc::as_ptr);
            items.dedup_by_key(|item| Arc::as_ptr(item));
        }
        unique(&mut self.device);
        unique(&mut self.host);
        unique(&mut self.modules);
        self
    }

    /// Fails if page-locked memory has lost its lock with its context.
    fn lend_to(&self, context: &Arc<Context>) -> Result<()> {
        self.host.iter().try_for_each(|memory| memory.lend_to(context))
    }
}

impl Stream {
    /// A stream that records its work instead of running it.
    pub fn capture(context: &Arc<Context>) -> Result<Self> {
        context.check()?;
        let capture = Capture(Lock::new(Some(Recording::default())));
        Ok(Self { context: context.clone(), kind: Kind::Capture(Arc::new(capture)) })
    }

    fn end_recording(&self) -> Result<Recording> {
        let Kind::Capture(capture) = &self.kind else { return Err(ended()) };
        let recording = capture.0.lock().take();
        recording.ok_or_else(ended)
    }

    /// Ends the recording, and drops it.
    pub fn discard_capture(&self) {
        drop(self.end_recording());
    }

    /// Ends the recording, and makes it a graph.
    pub fn finish_capture(&self) -> Result<Arc<Graph>> {
        let Recording { steps, owned } = self.end_recording()?;
        let owned = owned.deduplicated();
        Ok(Arc::new(Graph {
            context: self.context.clone(),
            executable: Lock::new(Executable::build(&self.context, &steps, &owned)?),
            name: format!("a graph of {} operations", steps.len()).into(),
            steps,
            owned,
            held_in: HeldIn::default(),
        }))
    }

    pub fn replay(&self, graph: &Arc<Graph>) -> Result<()> {
        if self.is_capture() {
            return Err(not_recordable("another graph"));
        }
        self.same_context(&graph.context, "graph")?;
        let executable = graph.executable()?;
        let launch = |driver: &dyn Driver, context, stream| {
            graph.owned.lend_to(&self.context)?;
            driver.graph_launch(context, executable.raw, stream)
        };
        self.enqueue(&graph.owned.device, launch, |ledger| {
            ledger.hold(graph, &graph.held_in);
            ledger.note_launch(&graph.name);
        })
    }
}

impl Graph {
    pub fn context(&self) -> &Arc<Context> {
        &self.context
    }

    /// The number of operations recorded.
    pub fn operations(&self) -> usize {
        self.steps.len()
    }

    /// With NVIDIA's driver, a graph built before the stack limit was lowered faults. So any new limit rebuilds it.
    fn executable(&self) -> Result<Arc<Executable>> {
        let built = self.executable.lock().clone();
        if built.limit_changes == self.context.limit_changes.load(SeqCst) {
            return Ok(built);
        }
        let rebuilt = Executable::build(&self.context, &self.steps, &self.owned)?;
        let _replaced = std::mem::replace(&mut *self.executable.lock(), rebuilt.clone());
        Ok(rebuilt)
    }
}

impl Executable {
    #[allow(unsafe_code)]
    fn build(context: &Arc<Context>, steps: &[Step], owned: &Owned) -> Result<Arc<Self>> {
        let ops: Vec<Op<'_>> = steps
            .iter()
            .map(|step| match step {
                Step::Launch { function, geometry, params, offsets } => {
                    Op::Launch { function: *function, geometry: *geometry, params, offsets }
                }
                Step::Other(op) => *op,
            })
            .collect();
        let limit_changes = context.limit_changes.load(SeqCst);
        let create = |driver: &dyn Driver, raw| {
            owned.lend_to(context)?;
            owned.device.iter().try_for_each(|allocation| allocation.check())?;
            // SAFETY: each operation was checked as it was recorded, and the graph owns the memory that they name.
            unsafe { driver.graph_create(raw, &ops) }
        };
        let raw = host::blocking(|| context.call(create))??;
        Ok(Arc::new(Self { context: context.clone(), raw, limit_changes }))
    }
}

impl Drop for Executable {
    fn drop(&mut self) {
        if let Ok(driver) = self.context.enter() {
            let _ = driver.graph_destroy(self.context.raw(), self.raw);
        }
    }
}
