//! Recorded work, replayed as one graph.

use std::sync::Arc;

use super::capture::{Recording, not_recordable};
use super::work::Stream;
use crate::context::{Context, HeldIn, Ledger};
use crate::driver::{Driver, RawGraph};
use crate::profile::Label;
use crate::sync::Lock;
use crate::{Result, host};

/// It owns the memory and the modules that its work uses.
pub struct Graph {
    context: Arc<Context>,
    recording: Recording,
    executable: Lock<Arc<Executable>>,
    name: Arc<str>,
    held_in: HeldIn,
}

/// The driver's form of a graph, under the context's limits as they were when it was built.
struct Executable {
    context: Arc<Context>,
    raw: RawGraph,
    limit_changes: u64,
}

impl Graph {
    /// Ends a stream's recording, and makes it a graph.
    pub fn of(capture: &Stream) -> Result<Arc<Self>> {
        let (context, recording) = (capture.context(), capture.end_recording()?);
        Ok(Arc::new(Self {
            context: context.clone(),
            executable: Lock::new(Executable::build(context, &recording)?),
            name: format!("a graph of {} operations", recording.operations().len()).into(),
            recording,
            held_in: HeldIn::default(),
        }))
    }

    pub fn replay(self: &Arc<Self>, stream: &Stream) -> Result<()> {
        if stream.is_capture() {
            return Err(not_recordable("another graph"));
        }
        stream.same_context(&self.context, "graph")?;
        let executable = self.executable()?;
        let launch = |driver: &dyn Driver, context, stream| {
            self.recording.lend_to(&self.context)?;
            driver.graph_launch(context, executable.raw, stream)
        };
        let hold = |ledger: &mut Ledger| {
            ledger.hold(self, &self.held_in);
            ledger.note_launch(&self.name);
        };
        let label = || Label { name: self.name.clone(), source: None };
        stream.profiled(label, || stream.enqueue(&self.recording.device, launch, hold))
    }

    pub fn context(&self) -> &Arc<Context> {
        &self.context
    }

    /// The number of operations recorded.
    pub fn operations(&self) -> usize {
        self.recording.operations().len()
    }

    /// With NVIDIA's driver, a graph built before the stack limit was lowered faults. So any new limit rebuilds it.
    fn executable(&self) -> Result<Arc<Executable>> {
        let built = self.executable.lock().clone();
        if built.limit_changes == self.context.limit_changes() {
            return Ok(built);
        }
        let rebuilt = Executable::build(&self.context, &self.recording)?;
        let _replaced = std::mem::replace(&mut *self.executable.lock(), rebuilt.clone());
        Ok(rebuilt)
    }
}

impl Executable {
    #[allow(unsafe_code)]
    fn build(context: &Arc<Context>, recording: &Recording) -> Result<Arc<Self>> {
        let ops: Vec<_> = recording.operations().collect();
        let limit_changes = context.limit_changes();
        let create = |driver: &dyn Driver, raw| {
            recording.lend_to(context)?;
            recording.device.iter().try_for_each(|allocation| allocation.check())?;
            // SAFETY: each operation met the contract of `submit` as it was recorded. The graph owns the memory that
            // they name, and each replay checks that it is still page-locked.
            unsafe { driver.graph_create(raw, &ops) }
        };
        let raw = host::blocking(|| context.call(create))??;
        Ok(Arc::new(Self { context: context.clone(), raw, limit_changes }))
    }
}

impl Drop for Executable {
    fn drop(&mut self) {
        self.context.link.release(|driver, context| driver.graph_destroy(context, self.raw));
    }
}
