//! Recorded work, replayed as one graph.

use std::borrow::Cow;
use std::sync::Arc;

use super::args::Variable;
use super::capture::{Recording, not_recordable};
use super::inputs::Given;
use super::step::Step;
use super::work::Stream;
use crate::context::{Context, HeldIn, Ledger};
use crate::driver::{Driver, GraphPlan, RawGraph};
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

/// The recording, with `bound` in place of its varying steps.
fn plan<'a>(recording: &'a Recording, bound: &'a [Step]) -> GraphPlan<'a> {
    let mut steps: Vec<_> =
        recording.steps.iter().map(Step::op).zip(recording.after.iter().map(Vec::as_slice)).collect();
    recording.inputs.varying.iter().zip(bound).for_each(|(&number, step)| steps[number].0 = step.op());
    GraphPlan { steps, varying: &recording.inputs.varying }
}

impl Graph {
    /// Ends a stream's recording, and makes it a graph.
    pub fn of(capture: &Stream) -> Result<Arc<Self>> {
        let (context, mut recording) = (capture.context(), capture.end_recording()?);
        let executable = Executable::build(context, &recording, &plan(&recording, &[]))?;
        recording.device.retain(|memory| !recording.inputs.is_stand_in(memory));
        Ok(Arc::new(Self {
            context: context.clone(),
            executable: Lock::new(executable),
            name: format!("a graph of {} operations", recording.steps.len()).into(),
            recording,
            held_in: HeldIn::default(),
        }))
    }

    /// The parameters that each replay is given a value for.
    pub fn variables(&self) -> impl Iterator<Item = &Variable> {
        self.recording.inputs.variables.iter().map(|(_, variable)| variable)
    }

    #[allow(unsafe_code)]
    pub fn replay(self: &Arc<Self>, stream: &Stream, given: &Given) -> Result<()> {
        if stream.is_capture() {
            return Err(not_recordable("another graph"));
        }
        stream.same_context(&self.context, "graph")?;
        let recording = &self.recording;
        let bound = recording.inputs.bind(&self.context, &recording.steps, &recording.device, given)?;
        let varied = (!bound.is_empty()).then(|| plan(recording, &bound));
        let executable = self.executable(&bound)?;

        let (mut device, host) = (Cow::from(&recording.device), || given.values.iter().flat_map(|value| &value.host));
        for memory in given.arrays.iter().map(|(memory, _)| memory).chain(given.values.iter().flat_map(|it| &it.device))
        {
            stream.same_context(memory.context(), "argument")?;
            device.to_mut().push(memory.clone());
        }
        let launch = |driver: &dyn Driver, context, stream| {
            recording.lend_to(&self.context)?;
            host().try_for_each(|memory| memory.lend_to(&self.context))?;
            // SAFETY: `bind` has changed only addresses, within memory that it checked, and whole parameters. The
            // ledger holds what they name.
            unsafe { driver.graph_launch(context, executable.raw, stream, varied.as_ref()) }
        };
        let hold = |ledger: &mut Ledger| {
            ledger.hold(self, &self.held_in);
            host().for_each(|memory| ledger.hold(memory, &memory.held_in));
            ledger.note_launch(&self.name);
        };
        let label = || Label { name: self.name.clone(), source: None };
        stream.profiled(label, || stream.enqueue(&device, launch, hold))
    }

    pub fn context(&self) -> &Arc<Context> {
        &self.context
    }

    /// The number of operations recorded.
    pub fn operations(&self) -> usize {
        self.recording.steps.len()
    }

    /// With NVIDIA's driver, a graph built before the stack limit was lowered faults. So any new limit rebuilds it.
    fn executable(&self, bound: &[Step]) -> Result<Arc<Executable>> {
        let built = self.executable.lock().clone();
        if built.limit_changes == self.context.limit_changes() {
            return Ok(built);
        }
        let rebuilt = Executable::build(&self.context, &self.recording, &plan(&self.recording, bound))?;
        let _replaced = std::mem::replace(&mut *self.executable.lock(), rebuilt.clone());
        Ok(rebuilt)
    }
}

impl Executable {
    #[allow(unsafe_code)]
    fn build(context: &Arc<Context>, recording: &Recording, plan: &GraphPlan) -> Result<Arc<Self>> {
        let limit_changes = context.limit_changes();
        let create = |driver: &dyn Driver, raw| {
            recording.lend_to(context)?;
            recording.device.iter().try_for_each(|allocation| allocation.check())?;
            // SAFETY: each operation met the contract of `submit` as it was recorded. The graph owns the memory that
            // they name, and each replay checks that it is still page-locked.
            unsafe { driver.graph_create(raw, plan) }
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
