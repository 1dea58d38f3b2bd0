//! Everything on the CPU devices, and the running of queued work.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use sgc_ptx::{Launch, Memory, Program, Use, Workers};

use super::attributes::check_device;
use super::context::Context;
use super::errors::{Failure, invalid};
use super::event::Event;
use super::function::Function;
use super::hazards::{Hazards, plain_usage};
use super::lane::Lane;
use super::memory::{Block, Ledger, check_range};
use super::module::Module;
use super::queues::{Queued, Queues, Ticket};
use super::table::Table;
use super::task::{Fill, Recipe, Task, Transfer};
use super::texture::Objects;
use super::warnings::Warnings;
use crate::driver::{Op, Place, RawContext, RawModule, RawStream};
use crate::host::Caller;
use crate::pool::Pool;
use crate::settings::CpuSettings;
use crate::{Error, Result, status};

/// How long a query works for.
const SLICE: Duration = Duration::from_micros(1500);
/// How many steps a submission takes at once. They are counted, not timed, so that runs repeat.
const SUBMIT_STEPS: usize = 4;

/// What a GPU's driver would let go only after waiting for the device.
pub enum Retired {
    Block(Block),
    Program(Arc<Program>),
}

pub struct State {
    settings: CpuSettings,
    /// One address space serves all devices.
    pub memory: Memory,
    pub ledger: Ledger,
    contexts: BTreeMap<RawContext, Context>,
    contexts_made: usize,
    pub modules: Table<Module>,
    pub functions: Table<Function>,
    pub texrefs: Table<(RawModule, u64)>,
    /// Whether each stream is ordered with the default one.
    pub streams: Table<bool>,
    pub events: Table<Event>,
    pub graphs: Table<Vec<Option<Recipe>>>,
    pub textures: Objects,
    pub queues: Queues,
    pub hazards: Hazards,
    pub warnings: Warnings,
    workers: Pool,
    /// Each with the last task that may use it.
    retired: VecDeque<(Ticket, Retired)>,
    /// What kernels have printed.
    pub output: Vec<u8>,
}

fn destroyed() -> Error {
    Error::cuda(status::INVALID_CONTEXT, "the context has been destroyed")
}

fn address(place: Place) -> u64 {
    match place {
        Place::Device(address) => address,
        Place::Host(address) => address as u64,
    }
}

impl State {
    pub fn new(settings: CpuSettings) -> Self {
        let threads = settings.threads.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from));
        Self {
            settings,
            memory: Memory::new(),
            ledger: Ledger::new(settings.devices, settings.memory),
            contexts: BTreeMap::new(),
            contexts_made: 0,
            modules: Table::new("module"),
            functions: Table::new("function"),
            texrefs: Table::new("texture reference"),
            streams: Table::new("stream"),
            events: Table::new("event"),
            graphs: Table::new("graph"),
            textures: Objects::default(),
            queues: Queues::default(),
            hazards: Hazards::default(),
            warnings: Warnings::new(settings.checks),
            workers: Pool::new("sgc-kernel", threads),
            retired: VecDeque::new(),
            output: Vec::new(),
        }
    }

    pub fn create_context(&mut self, device: i32) -> RawContext {
        self.contexts_made += 1;
        self.contexts.insert(RawContext(self.contexts_made), Context::new(device));
        RawContext(self.contexts_made)
    }

    pub fn context(&mut self, context: RawContext) -> Result<&mut Context> {
        self.contexts.get_mut(&context).ok_or_else(destroyed)
    }

    pub fn destroy_context(&mut self, context: RawContext, caller: Caller) -> Result<()> {
        self.contexts.remove(&context).ok_or_else(destroyed)?;
        self.contexts.values_mut().for_each(|other| _ = other.peers.remove(&context));
        // Its frees still happen, and its events are still reached, since other contexts may wait for them.
        for mut task in self.queues.remove(context).into_iter().map(Task::without_kernel).filter(Task::is_instant) {
            _ = task.step(&mut self.memory, &mut self.output, None);
        }
        self.modules.remove_owned(context, |module| module.program.unload(&mut self.memory));
        self.functions.remove_owned(context, |_| ());
        self.texrefs.remove_owned(context, |_| ());
        self.streams.remove_owned(context, |_| ());
        self.events.remove_owned(context, |_| ());
        self.graphs.remove_owned(context, |_| ());
        self.textures.remove_owned(context);
        self.settle();
        self.hazards.host_follows_context(context, self.queues.earliest().is_none());
        self.ledger.release_context(&mut self.memory, context)?;
        self.warnings.of_heap(&mut self.memory, Some(context), self.warnings.is_strict(caller.thread))
    }

    pub fn connect(&mut self, context: RawContext, peer: RawContext, enable: bool) -> Result<()> {
        let peer_device = self.context(peer)?.device;
        let own = self.context(context)?;
        let (status, problem) = match enable {
            true if own.device == peer_device => (status::PEER_ACCESS_UNSUPPORTED, "a peer must be on another device"),
            true if !own.peers.insert(peer) => (status::PEER_ACCESS_ALREADY_ENABLED, "peer access is already enabled"),
            false if !own.peers.remove(&peer) => (status::PEER_ACCESS_NOT_ENABLED, "peer access is not enabled"),
            _ => return Ok(()),
        };
        Err(Error::cuda(status, problem))
    }

    pub fn lane(&self, context: RawContext, stream: RawStream) -> Result<Lane> {
        Ok(Lane { context, stream, blocking: stream == RawStream::DEFAULT || *self.streams.get(stream.0)? })
    }

    /// Checks an operation. A prefetch leaves nothing to do.
    pub fn prepare(&self, op: &Op<'_>) -> Result<Option<Recipe>> {
        let memory = &self.memory;
        Ok(Some(match *op {
            Op::Launch { function, geometry, params, views, .. } => {
                let function = self.functions.get(function.0)?;
                let module = self.modules.get(function.module.0)?;
                function.check_launch(&geometry)?;
                let launch = Launch {
                    grid: geometry.grid,
                    block: geometry.block,
                    cluster: geometry.cluster.map(|shape| shape.map(u32::from)).or(function.kernel().required_cluster),
                    dynamic_shared: geometry.shared as usize,
                    params: params.to_vec(),
                    check_races: self.settings.check_races,
                    cooperative: geometry.cooperative,
                    textures: self.textures.with(&module.textures),
                    views: views.to_vec(),
                    ..Launch::default()
                };
                Recipe::Kernel(module.program.clone(), function.index, launch)
            }
            Op::Copy { to, from, bytes, .. } => {
                Recipe::Copy(Transfer::linear(memory, address(to), address(from), bytes)?)
            }
            Op::Copy2D { to, to_pitch, from, from_pitch, width, height, .. } => {
                let (to, from) = ((address(to), to_pitch), (address(from), from_pitch));
                Recipe::Copy(Transfer::pitched(memory, to, from, width, height)?)
            }
            Op::Memset { to, value, size, count } => Recipe::Fill(Fill::new(memory, to, value, size, count)?),
            Op::Texels { texels, shape, linear, fills } => {
                let (to, from) = if fills { (texels, linear) } else { (linear, texels) };
                Recipe::Copy(Transfer::linear(memory, to, from, shape.bytes())?)
            }
            Op::Host(op) => Recipe::Host(op.clone()),
            Op::Prefetch { address, bytes, device } => {
                device.map(|device| check_device(&self.settings, device)).transpose()?;
                check_range(memory, address, bytes)?;
                let managed = self.ledger.is_managed(memory, address);
                return if managed { Ok(None) } else { Err(invalid("only managed memory can be prefetched")) };
            }
        }))
    }

    pub fn start(&self, recipe: Recipe, owner: Caller) -> Result<Task> {
        let is_strict = matches!(recipe, Recipe::Kernel(..)) && self.warnings.is_strict(owner.thread);
        recipe.start(is_strict, self.hazards.is_active())
    }

    /// Checks a copy that the host makes at once against the work of other streams.
    pub fn note_copy(&mut self, lane: Lane, caller: Caller, name: &str, bytes: (Use, u64, u64)) -> Result<()> {
        let Some(stamp) = self.hazards.stamp(lane) else { return Ok(()) };
        let hazard = self.hazards.finish(*stamp, name.into(), plain_usage([bytes].into_iter()), &self.memory);
        self.hazards.host_follows_lane(lane, self.queues.earliest().is_none());
        self.warnings.of_streams(hazard, self.warnings.is_strict(caller.thread))
    }

    /// Queues a task that takes no time and cannot fail, and so needs no owner.
    pub fn enqueue(&mut self, lane: Lane, task: Task) {
        self.queues.push(lane, Caller::default(), task, None);
        self.settle();
    }

    /// Queues tasks, and makes a start on them if nothing is ahead of them. Otherwise it does no work, since the caller
    /// holds up the host's other threads. If it gives an error, none of the tasks is still queued.
    pub fn submit(&mut self, lane: Lane, owner: Caller, tasks: impl IntoIterator<Item = Task>) -> Result<()> {
        let (before, idle) = (self.queues.latest(), self.queues.is_idle(lane));
        tasks.into_iter().for_each(|task| self.queues.push(lane, owner, task, self.hazards.stamp(lane)));
        if !idle {
            return Ok(());
        }
        for _ in 0..SUBMIT_STEPS {
            if self.queues.ready(lane).is_some_and(Task::is_slow) {
                break;
            }
            self.step(lane, false);
        }
        if self.queues.is_idle(lane) && self.context(lane.context)?.faults.any_after(before) {
            return self.report_fault(lane.context, |faulty| faulty == owner);
        }
        Ok(())
    }

    /// Whether a query of this stream has nothing to do, and nothing to tell anyone.
    pub fn is_at_rest(&mut self, context: RawContext, stream: RawStream) -> Result<bool> {
        let (lane, is_idle) = (self.lane(context, stream)?, self.queues.earliest().is_none());
        if is_idle {
            self.hazards.host_follows_lane(lane, true);
        }
        Ok(is_idle && self.retired.is_empty() && self.context(context)?.faults.is_empty())
    }

    /// Works for a slice unless `done` holds sooner, and gives whether it does, or else a fault of the caller's.
    pub fn query(&mut self, context: RawContext, caller: Caller, done: impl Fn(&Queues) -> bool) -> Result<bool> {
        self.report_fault(context, |owner| caller.answers_for(owner))?;
        let done = self.work_until(done);
        self.report_fault(context, |owner| caller.answers_for(owner)).map(|()| done)
    }

    /// Takes a step of what a lane can do without running a kernel, which may never end. Gives true if there is no
    /// more of that, or else a fault of the caller's.
    pub fn advance(&mut self, lane: Lane, caller: Caller) -> Result<bool> {
        let can_go_on = |queues: &Queues| queues.ready(lane).is_some_and(|task| !matches!(task, Task::Kernel(..)));
        if can_go_on(&self.queues) {
            self.step(lane, false);
            self.settle();
        }
        self.report_fault(lane.context, |owner| owner == caller).map(|()| !can_go_on(&self.queues))
    }

    /// Gives the oldest fault of an owner that `is_due`, once.
    pub fn report_fault(&mut self, context: RawContext, is_due: impl Fn(Caller) -> bool) -> Result<()> {
        let queued = self.queues.earliest().map(|first| (first, self.queues.latest()));
        self.context(context)?.faults.report(is_due, queued)
    }

    /// Drops the context's kernels that `waiter` answers for, or all of them.
    pub fn abandon(&mut self, context: RawContext, waiter: Option<Caller>) {
        self.queues.drop_kernels(context, |owner| waiter.is_none_or(|waiter| waiter.answers_for(owner)));
        self.settle();
    }

    /// Lets it go when all the work queued so far has ended.
    pub fn retire(&mut self, retired: Retired) {
        self.retired.push_back((self.queues.latest(), retired));
        self.settle();
    }

    fn work_until(&mut self, done: impl Fn(&Queues) -> bool) -> bool {
        let start = Instant::now();
        while !done(&self.queues) {
            if start.elapsed() > SLICE {
                return false;
            }
            let Some(lane) = self.queues.next_turn() else { return false };
            self.step(lane, self.queues.is_alone());
            self.settle();
        }
        true
    }

    /// Steps are of one size while streams take turns, so that the order of their work is the same on every machine.
    fn step(&mut self, lane: Lane, is_alone: bool) {
        let Some(Queued { ticket, owner, task, stamp }) = self.queues.front(lane) else { return };
        let Some(context) = self.contexts.get_mut(&lane.context) else { return self.queues.pop(lane) };
        self.memory.heap.serve(lane.context.0 as u64, context.heap_limit());
        let stepped = task.step(&mut self.memory, &mut self.output, is_alone.then_some(&self.workers as &dyn Workers));
        if let Ok(false) = stepped {
            return;
        }
        if let Task::Kernel(execution, _) = task {
            self.warnings.of_kernel(execution);
        }
        let outcome = stepped.and_then(|_| {
            let Some((stamp, (name, usage))) = stamp.take().and_then(|stamp| Some((stamp, task.usage()?))) else {
                return Ok(());
            };
            let hazard = self.hazards.finish(*stamp, name, usage, &self.memory);
            Ok(self.warnings.of_streams(hazard, self.warnings.is_strict(owner.thread))?)
        });
        if let Err(Failure { error, loss }) = outcome {
            let until_reported = context.faults.note(*owner, *ticket, error);
            loss.or(until_reported).inspect(|loss| task.lose_targets(&mut self.memory, loss));
        }
        self.queues.pop(lane);
    }

    /// Does all that is due and takes no time: events, waits and frees.
    fn settle(&mut self) {
        while let Some(lane) = self.queues.instant() {
            self.step(lane, false);
        }
        while let Some((last_user, retired)) = self.retired.front() {
            if self.queues.earliest().is_some_and(|earliest| earliest <= *last_user) {
                return;
            }
            match retired {
                Retired::Block(block) => block.release(&mut self.memory),
                Retired::Program(program) => program.unload(&mut self.memory),
            }
            self.retired.pop_front();
        }
    }
}
