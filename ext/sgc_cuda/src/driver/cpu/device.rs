//! The driver's calls, each under the one lock of the CPU devices' state.

use std::sync::Arc;

use sgc_ptx::{LostBytes, Use};

use super::errors::{copy_fault, invalid, lost_error, no_sharing};
use super::event::{Event, Mark};
use super::function::Function;
use super::lane::Lane;
use super::memory::check_range;
use super::module::{self, Module, look_up};
use super::state::{Retired, State};
use super::task::{STEP_BYTES, Task, UPLOAD};
use super::{attributes, context, native, output, texture};
use crate::driver::host_work::{HostOp, HostWork, Region};
use crate::driver::interface::Driver;
use crate::driver::op::{GraphPlan, Op};
use crate::driver::texels::{TexelShape, TexelView};
use crate::driver::types::*;
use crate::host::{self, Caller};
use crate::settings::{Checks, CpuSettings};
use crate::sync::Lock;
use crate::{Error, Result, status};

const PRIORITIES: (i32, i32) = (0, -5);

pub struct Cpu {
    settings: CpuSettings,
    /// Held by the thread that is next in line for `state`, so that one that polls cannot keep the others out.
    turnstile: Lock<()>,
    state: Lock<State>,
}

/// A copy of host memory.
///
/// # Safety
/// The range must be readable.
unsafe fn copy_of(range: HostRange) -> Result<Vec<u8>> {
    let mut data = Vec::new();
    let refused = |_| Error::cuda(status::OUT_OF_MEMORY, "out of memory: the host has no room to queue the copy");
    data.try_reserve_exact(range.len).map_err(refused)?;
    // SAFETY: the caller vouches for the range, and the copy fills the room just reserved.
    unsafe {
        std::ptr::copy_nonoverlapping(range.address as *const u8, data.as_mut_ptr(), range.len);
        data.set_len(range.len);
    }
    Ok(data)
}

/// The offset and length of each step of a copy.
fn steps(len: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..len).step_by(STEP_BYTES as usize).map(move |at| (at, (len - at).min(STEP_BYTES as usize)))
}

impl Cpu {
    pub fn new(settings: CpuSettings) -> Self {
        Self { settings, turnstile: Lock::new(()), state: Lock::new(State::new(settings)) }
    }

    fn check_device(&self, device: i32) -> Result<()> {
        attributes::check_device(&self.settings, device)
    }

    /// As [`Self::with`], for work that belongs to the caller.
    fn with_caller<T>(&self, work: impl FnOnce(&mut State, Caller) -> T) -> T {
        let caller = host::caller();
        self.with(|state| work(state, caller))
    }

    pub(super) fn with<T>(&self, work: impl FnOnce(&mut State) -> T) -> T {
        let turn = self.turnstile.lock();
        let mut state = self.state.lock();
        drop(turn);
        let outcome = work(&mut state);
        let printed = std::mem::take(&mut state.output);
        drop(state);
        output::print(&printed);
        outcome
    }
}

impl Driver for Cpu {
    fn is_gpu(&self) -> bool {
        false
    }

    fn version(&self) -> Result<i32> {
        Ok(attributes::DRIVER_VERSION)
    }

    fn device_count(&self) -> Result<i32> {
        Ok(self.settings.devices)
    }

    fn device_name(&self, device: i32) -> Result<String> {
        self.check_device(device).map(|()| "SGC CPU device".into())
    }

    fn device_attribute(&self, device: i32, attribute: u32) -> Result<i32> {
        self.check_device(device)?;
        attributes::device_attribute(device, attribute)
            .ok_or_else(|| invalid(format!("{attribute} is not a device attribute")))
    }

    fn device_memory(&self, device: i32) -> Result<u64> {
        self.check_device(device).map(|()| self.settings.memory)
    }

    fn device_can_access_peer(&self, device: i32, peer: i32) -> Result<bool> {
        self.check_device(device).and(self.check_device(peer)).map(|()| device != peer)
    }

    fn device_set_flags(&self, device: i32, flags: u32) -> Result<()> {
        self.check_device(device).and(context::check_flags(flags))
    }

    fn context_create(&self, device: i32, flags: Option<u32>) -> Result<RawContext> {
        self.device_set_flags(device, flags.unwrap_or(0))?;
        Ok(self.with(|state| state.create_context(device)))
    }

    fn context_destroy(&self, context: RawContext, _primary_of: Option<i32>) -> Result<()> {
        self.with_caller(|state, caller| state.destroy_context(context, caller))
    }

    fn context_get(&self, context: RawContext, setting: ContextSetting) -> Result<u64> {
        self.with(|state| state.context(context)?.get(setting))
    }

    fn context_set(&self, context: RawContext, setting: ContextSetting, value: u64) -> Result<()> {
        self.with(|state| state.context(context)?.set(setting, value))
    }

    fn context_peer_access(&self, context: RawContext, peer: RawContext, enable: bool) -> Result<()> {
        self.with(|state| state.connect(context, peer, enable))
    }

    fn context_synchronize(&self, context: RawContext) -> Result<()> {
        self.with_caller(|state, caller| {
            state.hazards.host_follows_context(context, state.queues.earliest().is_none());
            state.report_fault(context, |owner| caller.answers_for(owner))
        })
    }

    fn context_report_fault(&self, context: RawContext, living_threads: &[u64]) -> Result<()> {
        self.with_caller(|state, caller| {
            state.report_fault(context, |owner| caller.answers_for(owner) || !living_threads.contains(&owner.thread))
        })
    }

    fn context_abandon(&self, context: RawContext, waiter: Option<Caller>) {
        self.with(|state| state.abandon(context, waiter));
    }

    fn memory_info(&self, context: RawContext) -> Result<(u64, u64)> {
        self.with(|state| {
            let device = state.context(context)?.device;
            Ok((state.ledger.free_bytes(device), self.settings.memory))
        })
    }

    fn memory_allocate(&self, context: RawContext, bytes: u64, kind: MemoryKind) -> Result<Addresses> {
        self.with(|state| {
            let device = state.context(context)?.device;
            state.ledger.allocate(&mut state.memory, (context, device), bytes, kind)
        })
    }

    fn memory_free(&self, context: RawContext, address: u64, _bytes: u64, kind: MemoryKind) -> Result<()> {
        self.with(|state| {
            if matches!(kind, MemoryKind::Texture | MemoryKind::Surface) {
                return state.textures.remove(address);
            }
            let block = state.ledger.retire(address)?;
            match kind {
                MemoryKind::Pooled => state.enqueue(Lane::default_of(context), Task::Free(block)),
                _ => state.retire(Retired::Block(block)),
            }
            Ok(())
        })
    }

    fn memory_trim(&self, _context: RawContext) -> Result<()> {
        self.with(|state| state.memory.trim());
        Ok(())
    }

    fn memory_export(&self, _context: RawContext, _bytes: u64) -> Result<(u64, IpcHandle)> {
        Err(no_sharing())
    }

    fn memory_import(&self, _context: RawContext, _handle: &IpcHandle) -> Result<u64> {
        Err(no_sharing())
    }

    fn texels_create(&self, context: RawContext, shape: &TexelShape) -> Result<u64> {
        self.memory_allocate(context, shape.bytes(), MemoryKind::Texels).map(|addresses| addresses.device)
    }

    fn texels_view(&self, context: RawContext, memory: u64, shape: &TexelShape, view: TexelView) -> Result<u64> {
        let texture = texture::object(memory, shape, view)?;
        Ok(self.with(|state| state.textures.insert(context, texture)))
    }

    unsafe fn host_register(&self, context: RawContext, host: usize, bytes: usize) -> Result<u64> {
        // SAFETY: the caller promises the same, and destroying the context releases it in the ledger.
        self.with(|state| unsafe { state.ledger.register(&mut state.memory, context, host, bytes) })
    }

    fn host_unregister(&self, _context: RawContext, host: usize) -> Result<()> {
        self.with(|state| state.ledger.unregister(&mut state.memory, host))
    }

    fn host_lost_bytes(&self, host: usize) -> Option<Arc<LostBytes>> {
        self.with(|state| state.memory.lost_bytes(host as u64))
    }

    unsafe fn module_load(&self, context: RawContext, loading: &Loading) -> Result<(RawModule, String)> {
        let parsed = module::parse(loading)?;
        self.with(|state| {
            let module = Module::load(&parsed, loading.options.unwrap_or_default(), &mut state.memory)?;
            let log = loading.options.map(|_| module.summary()).unwrap_or_default();
            Ok((RawModule(state.modules.insert(context, module)), log))
        })
    }

    fn module_unload(&self, _context: RawContext, module: RawModule) -> Result<()> {
        self.with(|state| {
            let module = state.modules.remove(module.0)?;
            module.functions.values().for_each(|&function| _ = state.functions.remove(function));
            module.texrefs.values().for_each(|&texref| _ = state.texrefs.remove(texref));
            state.retire(Retired::Program(module.program));
            Ok(())
        })
    }

    fn module_function(&self, context: RawContext, module: RawModule, symbol: &str) -> Result<RawFunction> {
        self.with(|state| {
            let Module { program, functions, max_registers, .. } = state.modules.get_mut(module.0)?;
            let index = look_up("kernel", symbol, program.kernel_index(symbol))?;
            let function = Function::new(module, program.clone(), index, *max_registers)?;
            Ok(RawFunction(*functions.entry(index).or_insert_with(|| state.functions.insert(context, function))))
        })
    }

    fn module_global(&self, _context: RawContext, module: RawModule, symbol: &str) -> Result<(u64, u64)> {
        let found = self.with(|state| state.modules.get(module.0).map(|module| module.program.global(symbol)))?;
        look_up("global variable", symbol, found).map(|(address, size)| (address, size as u64))
    }

    fn module_texref(&self, context: RawContext, module: RawModule, symbol: &str) -> Result<RawTexRef> {
        self.with(|state| {
            let Module { program, texrefs, .. } = state.modules.get_mut(module.0)?;
            let handle = look_up("texture reference", symbol, program.texture(symbol))?;
            Ok(RawTexRef(*texrefs.entry(handle).or_insert_with(|| state.texrefs.insert(context, (module, handle)))))
        })
    }

    fn texref_set(&self, _context: RawContext, texref: RawTexRef, texture: &Texture) -> Result<u64> {
        self.with(|state| {
            let &(module, handle) = state.texrefs.get(texref.0)?;
            state.modules.get_mut(module.0)?.bind_texture(handle, texture)
        })
    }

    fn function_get(&self, _context: RawContext, function: RawFunction, attribute: u32) -> Result<i32> {
        self.with(|state| state.functions.get(function.0)?.get(attribute))
    }

    fn function_set(&self, _: RawContext, function: RawFunction, setting: FunctionSetting, value: i32) -> Result<()> {
        self.with(|state| state.functions.get_mut(function.0)?.set(setting, value))
    }

    fn function_params(
        &self,
        _context: RawContext,
        function: RawFunction,
        _count: Option<usize>,
    ) -> Result<Option<Vec<(u32, u32)>>> {
        self.with(|state| Ok(Some(state.functions.get(function.0)?.params())))
    }

    fn function_occupancy(&self, _context: RawContext, function: RawFunction, block: u32, shared: u32) -> Result<u32> {
        self.with(|state| state.functions.get(function.0)?.occupancy(block, shared))
    }

    fn stream_priorities(&self, _context: RawContext) -> Result<(i32, i32)> {
        Ok(PRIORITIES)
    }

    fn stream_create(&self, context: RawContext, flags: u32, _priority: i32) -> Result<RawStream> {
        match flags {
            0 | NON_BLOCKING => Ok(RawStream(self.with(|state| {
                if self.settings.check_races {
                    state.hazards.activate();
                }
                state.streams.insert(context, flags == 0)
            }))),
            _ => Err(invalid(format!("{flags:#x} is not a set of stream flags"))),
        }
    }

    fn stream_destroy(&self, _context: RawContext, stream: RawStream) -> Result<()> {
        self.with(|state| state.streams.remove(stream.0).map(drop))
    }

    /// A blocking stream is not idle until the default stream is, since a download would have to wait for that too.
    fn stream_query(&self, context: RawContext, stream: RawStream) -> Result<bool> {
        // Asking the host for the caller takes longer than a small array operation.
        if self.with(|state| state.is_at_rest(context, stream))? {
            return Ok(true);
        }
        self.with_caller(|state, caller| {
            let lane = state.lane(context, stream)?;
            let outcome = state.query(context, caller, |queues| queues.is_idle(lane));
            if state.queues.is_idle(lane) {
                state.hazards.host_follows_lane(lane, state.queues.earliest().is_none());
            }
            outcome
        })
    }

    fn stream_wait_event(&self, context: RawContext, stream: RawStream, event: RawEvent) -> Result<()> {
        self.with(|state| {
            if let Some(mark) = state.events.get(event.0)?.mark.clone() {
                let lane = state.lane(context, stream)?;
                state.hazards.follow(lane, &state.events.get(event.0)?.follows);
                state.enqueue(lane, Task::Wait(mark));
            }
            Ok(())
        })
    }

    fn event_create(&self, context: RawContext, flags: u32) -> Result<RawEvent> {
        let event = Event::new(flags)?;
        Ok(RawEvent(self.with(|state| state.events.insert(context, event))))
    }

    fn event_destroy(&self, _context: RawContext, event: RawEvent) -> Result<()> {
        self.with(|state| state.events.remove(event.0).map(drop))
    }

    fn event_record(&self, context: RawContext, event: RawEvent, stream: RawStream) -> Result<()> {
        self.with(|state| {
            let (lane, mark) = (state.lane(context, stream)?, Mark::default());
            let event = state.events.get_mut(event.0)?;
            (event.mark, event.follows) = (Some(mark.clone()), state.hazards.ahead_of(lane));
            state.hazards.follow(lane, &event.follows);
            state.enqueue(lane, Task::Record(mark));
            Ok(())
        })
    }

    fn event_query(&self, context: RawContext, event: RawEvent) -> Result<bool> {
        self.with_caller(|state, caller| {
            let Event { mark, follows, .. } = state.events.get(event.0)?;
            let (mark, follows) = (mark.clone(), follows.clone());
            let is_reached = || mark.as_ref().is_none_or(|mark| mark.get().is_some());
            let outcome = state.query(context, caller, |_| is_reached());
            if is_reached() {
                state.hazards.host_follows(&follows, state.queues.earliest().is_none());
            }
            outcome
        })
    }

    fn event_elapsed_ms(&self, _context: RawContext, start: RawEvent, stop: RawEvent) -> Result<f32> {
        self.with(|state| state.events.get(stop.0)?.ms_since(state.events.get(start.0)?))
    }

    unsafe fn submit(&self, context: RawContext, stream: RawStream, op: &Op<'_>) -> Result<()> {
        self.with_caller(|state, caller| {
            let task = state.prepare(op)?.map(|recipe| state.start(recipe, caller)).transpose()?;
            state.submit(state.lane(context, stream)?, caller, task)
        })
    }

    unsafe fn upload(&self, context: RawContext, stream: RawStream, to: u64, from: HostRange) -> Result<()> {
        let (lane, idle, has_streams) = self.with(|state| {
            check_range(&state.memory, to, from.len as u64)?;
            state.lane(context, stream).map(|lane| (lane, state.queues.is_idle(lane), state.hazards.is_active()))
        })?;
        if !idle && from.len > 0 {
            // SAFETY: the caller keeps the range readable.
            let task = Task::Upload { to, data: unsafe { copy_of(from) }?, done: 0 };
            return self.with_caller(|state, caller| state.submit(lane, caller, [task]));
        }
        if has_streams {
            self.with_caller(|state, caller| state.note_copy(lane, caller, UPLOAD, (Use::Write, to, from.len as u64)))?;
        }
        steps(from.len).try_for_each(|(at, len)| {
            // SAFETY: it is a part of the range that the caller keeps readable.
            let part = unsafe { copy_of(HostRange { address: from.address + at, len }) }?;
            self.with(|state| state.memory.write(to + at as u64, &part)).map_err(copy_fault)
        })
    }

    unsafe fn download(&self, context: RawContext, stream: RawStream, to: HostRange, from: u64) -> Result<()> {
        if self.with(|state| check_range(&state.memory, from, to.len as u64).map(|()| state.hazards.is_active()))? {
            self.with_caller(|state, caller| {
                state.note_copy(
                    state.lane(context, stream)?,
                    caller,
                    "a copy to the host",
                    (Use::Read, from, to.len as u64),
                )
            })?;
        }
        let mut buffer = vec![0; to.len.min(STEP_BYTES as usize)];
        steps(to.len).try_for_each(|(at, len)| {
            self.with(|state| match state.memory.loss_in(from + at as u64, len) {
                Some(loss) => Err(lost_error(&loss)),
                None => state.memory.read(from + at as u64, &mut buffer[..len]).map_err(copy_fault),
            })?;
            // SAFETY: it is a part of the range that the caller keeps writable.
            unsafe { std::ptr::copy_nonoverlapping(buffer.as_ptr(), (to.address + at) as *mut u8, len) };
            Ok(())
        })
    }

    fn memory_touch(&self, address: u64, touch: &mut dyn FnMut(&mut [u8])) {
        let mut state = self.state.try_lock().unwrap_or_else(|| {
            let _turn = self.turnstile.lock();
            self.state.lock()
        });
        if let Some((Some(bytes), None)) = state.memory.lend(address) {
            touch(bytes);
        }
    }

    fn note_leaks(&self) -> bool {
        self.with(|state| {
            let any = state.memory.heap.live(None).iter().any(|(_, block)| block.origin.is_some());
            _ = state.warnings.of_heap(&mut state.memory, None, false);
            any && self.settings.checks == Checks::Strict
        })
    }

    unsafe fn host_work_try(
        &self,
        context: RawContext,
        stream: RawStream,
        work: &dyn HostWork,
        regions: &[Region],
    ) -> Result<bool> {
        self.with(|state| {
            let (idle, mut progress) = (state.queues.is_idle(state.lane(context, stream)?), 0);
            // SAFETY: the caller vouches for the regions.
            let mut step = || unsafe { native::step(work, regions, &mut progress, &mut state.memory) };
            while idle && !step().map_err(|failure| failure.error)? {}
            Ok(idle)
        })
    }

    fn host_work_advance(&self, context: RawContext, stream: RawStream) -> Result<bool> {
        self.with_caller(|state, caller| state.advance(state.lane(context, stream)?, caller))
    }

    fn host_work_lose(&self, context: RawContext, stream: RawStream, op: &Arc<HostOp>) -> Result<()> {
        self.with(|state| state.lane(context, stream).map(|lane| state.enqueue(lane, Task::DroppedHost(op.clone()))))
    }

    /// Branches run one after another, in the order in which they were recorded.
    unsafe fn graph_create(&self, context: RawContext, plan: &GraphPlan) -> Result<RawGraph> {
        self.with(|state| {
            let recipes: Vec<_> = plan.steps.iter().map(|(op, _)| state.prepare(op)).collect::<Result<_>>()?;
            recipes.iter().flatten().try_for_each(|recipe| recipe.clone().start(false, false).map(drop))?;
            Ok(RawGraph(state.graphs.insert(context, recipes)))
        })
    }

    fn graph_destroy(&self, _context: RawContext, graph: RawGraph) -> Result<()> {
        self.with(|state| state.graphs.remove(graph.0).map(drop))
    }

    unsafe fn graph_launch(
        &self,
        context: RawContext,
        graph: RawGraph,
        stream: RawStream,
        plan: Option<&GraphPlan>,
    ) -> Result<()> {
        self.with_caller(|state, caller| {
            let mut recipes = state.graphs.get(graph.0)?.clone();
            if let Some(plan) = plan {
                for &step in plan.varying {
                    recipes[step] = state.prepare(&plan.steps[step].0)?;
                }
            }
            let tasks: Vec<_> =
                recipes.into_iter().flatten().map(|recipe| state.start(recipe, caller)).collect::<Result<_>>()?;
            state.submit(state.lane(context, stream)?, caller, tasks)
        })
    }
}
