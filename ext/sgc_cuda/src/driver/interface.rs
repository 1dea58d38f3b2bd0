//! The narrow seam between the checked core and a device: NVIDIA's driver, or the CPU device.
//!
//! Ownership, bounds and argument checks sit above this trait, which is private to the crate for that reason. The core
//! promises that every handle it passes is alive and belongs to the context passed with it, and that a context is
//! destroyed only when no other call is using it. Device addresses carry no such promise, since users may make them up.
//!
//! No method waits for queued work unless it says so. The core waits by polling the queries, so that a wait can
//! be interrupted; the CPU device runs its queued work a slice at a time inside them.

use std::sync::Arc;

use sgc_ptx::LostBytes;

use super::host_work::{HostOp, HostWork, Region};
use super::op::{GraphPlan, Op};
use super::texels::{TexelShape, TexelView};
use super::types::*;
use crate::Result;
use crate::host::Caller;

/// Numbers (flags, attributes, limits) and statuses are those of CUDA's driver API.
pub trait Driver: Send + Sync {
    fn is_gpu(&self) -> bool;
    fn version(&self) -> Result<i32>;

    fn device_count(&self) -> Result<i32>;
    fn device_name(&self, device: i32) -> Result<String>;
    fn device_attribute(&self, device: i32, attribute: u32) -> Result<i32>;
    fn device_memory(&self, device: i32) -> Result<u64>;
    fn device_can_access_peer(&self, device: i32, peer: i32) -> Result<bool>;
    /// Sets the flags of the device's primary context, active or not.
    fn device_set_flags(&self, device: i32, flags: u32) -> Result<()>;

    /// Makes a context with these flags or, without any, retains the device's primary context.
    fn context_create(&self, device: i32, flags: Option<u32>) -> Result<RawContext>;
    /// Destroys a context, or resets and releases the primary one of the device given, with all that is in it.
    /// Afterwards the device touches no host memory on its behalf. May wait.
    fn context_destroy(&self, context: RawContext, primary_of: Option<i32>) -> Result<()>;
    /// Makes the context current on this native thread, for another library's sake.
    fn context_bind(&self, _context: RawContext) -> Result<()> {
        Ok(())
    }
    fn context_get(&self, context: RawContext, setting: ContextSetting) -> Result<u64>;
    fn context_set(&self, context: RawContext, setting: ContextSetting, value: u64) -> Result<()>;
    fn context_peer_access(&self, context: RawContext, peer: RawContext, enable: bool) -> Result<()>;
    /// Called when every stream is known to be idle: flushes `printf` and reports a fault not yet reported.
    fn context_synchronize(&self, context: RawContext) -> Result<()>;
    /// For a device that keeps each fault for whoever caused it: reports the caller's, or one whose thread has ended.
    fn context_report_fault(&self, _context: RawContext, _living_threads: &[u64]) -> Result<()> {
        Ok(())
    }
    /// Says that a wait was broken off. A device that can stop kernels drops those that `waiter` answers for, or all
    /// of them, and marks what they would have written as lost.
    fn context_abandon(&self, _context: RawContext, _waiter: Option<Caller>) {}

    /// Free and total bytes. What the pool holds idle counts as free.
    fn memory_info(&self, context: RawContext) -> Result<(u64, u64)>;
    /// Memory aligned to 256 bytes or more; 0 bytes is an invalid value.
    fn memory_allocate(&self, context: RawContext, bytes: u64, kind: MemoryKind) -> Result<Addresses>;
    fn memory_free(&self, context: RawContext, address: u64, bytes: u64, kind: MemoryKind) -> Result<()>;
    /// Gives the pool's idle memory back to the device. Called when the context is idle.
    fn memory_trim(&self, context: RawContext) -> Result<()>;

    /// Memory of the kind [`MemoryKind::Exported`].
    fn memory_export(&self, context: RawContext, bytes: u64) -> Result<(u64, IpcHandle)>;
    fn memory_import(&self, context: RawContext, handle: &IpcHandle) -> Result<u64>;

    /// Makes a CUDA array, whose shape is within the device's limits.
    fn texels_create(&self, context: RawContext, shape: &TexelShape) -> Result<u64>;
    /// Makes an object over a CUDA array of this shape, or over as much linear memory.
    fn texels_view(&self, context: RawContext, memory: u64, shape: &TexelShape, view: TexelView) -> Result<u64>;

    /// Page-locks host memory for every context, and gives the address at which kernels reach it.
    ///
    /// # Safety
    /// The range starts a page, shares none with another, and must stay valid until it is unregistered or `context` is destroyed.
    unsafe fn host_register(&self, context: RawContext, host: usize, bytes: usize) -> Result<u64>;
    /// May wait for the device.
    fn host_unregister(&self, context: RawContext, host: usize) -> Result<()>;
    /// Where a device that drops kernels marks the lost bytes of the registered or managed memory that starts here.
    fn host_lost_bytes(&self, _host: usize) -> Option<Arc<LostBytes>> {
        None
    }

    /// Gives the module, and what the driver's compiler said. May wait.
    ///
    /// # Safety
    /// The images must come from [`crate::image`] or from a compiler, since the sizes inside them are trusted.
    unsafe fn module_load(&self, context: RawContext, loading: &Loading) -> Result<(RawModule, String)>;
    /// May wait for the device.
    fn module_unload(&self, context: RawContext, module: RawModule) -> Result<()>;
    fn module_function(&self, context: RawContext, module: RawModule, symbol: &str) -> Result<RawFunction>;
    /// The address and size of a `__device__` or `__constant__` variable.
    fn module_global(&self, context: RawContext, module: RawModule, symbol: &str) -> Result<(u64, u64)>;
    fn module_texref(&self, context: RawContext, module: RawModule, symbol: &str) -> Result<RawTexRef>;
    /// Applies the state, and gives the offset that aligning the address added.
    fn texref_set(&self, context: RawContext, texref: RawTexRef, texture: &Texture) -> Result<u64>;

    fn function_get(&self, context: RawContext, function: RawFunction, attribute: u32) -> Result<i32>;
    fn function_set(
        &self,
        context: RawContext,
        function: RawFunction,
        setting: FunctionSetting,
        value: i32,
    ) -> Result<()>;
    /// The offset and size of each parameter, if the driver can tell. `count` is their number, where that is known.
    fn function_params(
        &self,
        context: RawContext,
        function: RawFunction,
        count: Option<usize>,
    ) -> Result<Option<Vec<(u32, u32)>>>;
    /// How many such blocks one multiprocessor holds at once.
    fn function_occupancy(&self, context: RawContext, function: RawFunction, block: u32, shared: u32) -> Result<u32>;

    /// The least and the greatest priority; the greatest is the lower number.
    fn stream_priorities(&self, context: RawContext) -> Result<(i32, i32)>;
    fn stream_create(&self, context: RawContext, flags: u32, priority: i32) -> Result<RawStream>;
    /// Work already queued still runs.
    fn stream_destroy(&self, context: RawContext, stream: RawStream) -> Result<()>;
    /// Whether the stream is idle; for the default stream, whether every stream ordered with it is too.
    fn stream_query(&self, context: RawContext, stream: RawStream) -> Result<bool>;
    /// The event may belong to another context.
    fn stream_wait_event(&self, context: RawContext, stream: RawStream, event: RawEvent) -> Result<()>;

    fn event_create(&self, context: RawContext, flags: u32) -> Result<RawEvent>;
    /// Waits already queued on the event still hold.
    fn event_destroy(&self, context: RawContext, event: RawEvent) -> Result<()>;
    fn event_record(&self, context: RawContext, event: RawEvent, stream: RawStream) -> Result<()>;
    fn event_query(&self, context: RawContext, event: RawEvent) -> Result<bool>;
    fn event_elapsed_ms(&self, context: RawContext, start: RawEvent, stop: RawEvent) -> Result<f32>;

    /// Queues work.
    ///
    /// # Safety
    /// Each [`Place::Host`] range must be registered, and stay so until the work ends.
    /// A launch's `params` must be as long as the kernel's block of parameters, wherever that is known.
    unsafe fn submit(&self, context: RawContext, stream: RawStream, op: &Op<'_>) -> Result<()>;
    /// Queues a copy of host memory, and returns once that has been read. May wait for the stream if it is over 64 KiB.
    ///
    /// # Safety
    /// The host range must be readable until the call returns.
    unsafe fn upload(&self, context: RawContext, stream: RawStream, to: u64, from: HostRange) -> Result<()>;
    /// Copies to host memory in the stream's order, and waits for that. The core calls it on an idle stream.
    ///
    /// # Safety
    /// The host range must be writable until the call returns.
    unsafe fn download(&self, context: RawContext, stream: RawStream, to: HostRange, from: u64) -> Result<()>;

    /// Shows `touch` the whole of an allocation that is plain host memory, in no stream's order. It does nothing for any
    /// other, or if some of the bytes are lost.
    fn memory_touch(&self, _address: u64, _touch: &mut dyn FnMut(&mut [u8])) {}

    /// As the process ends, queues a warning of each block from a kernel's `malloc` that is still live. Gives
    /// whether there are any and the checks are strict.
    fn note_leaks(&self) -> bool {
        false
    }

    /// Does all of the work at once if the stream is idle, and gives whether it has.
    ///
    /// # Safety
    /// The regions must be those that the work was made for.
    unsafe fn host_work_try(&self, _: RawContext, _: RawStream, _: &dyn HostWork, _: &[Region]) -> Result<bool> {
        Ok(false)
    }
    /// Does a slice of what the stream can do without running a kernel. Gives true if there is no more of that.
    fn host_work_advance(&self, _context: RawContext, _stream: RawStream) -> Result<bool> {
        Ok(true)
    }
    /// Marks what the work writes as lost, in the stream's order.
    fn host_work_lose(&self, _context: RawContext, _stream: RawStream, _op: &Arc<HostOp>) -> Result<()> {
        Ok(())
    }

    /// # Safety
    /// As for [`Self::submit`], for as long as the graph can run.
    unsafe fn graph_create(&self, context: RawContext, plan: &GraphPlan) -> Result<RawGraph>;
    /// Replays already queued still run.
    fn graph_destroy(&self, context: RawContext, graph: RawGraph) -> Result<()>;
    /// Replays it, with the varying operations of `plan` if it has any.
    ///
    /// # Safety
    /// As for [`Self::submit`]. The plan must be the graph's own, but for the operands of those operations.
    unsafe fn graph_launch(
        &self,
        context: RawContext,
        graph: RawGraph,
        stream: RawStream,
        plan: Option<&GraphPlan>,
    ) -> Result<()>;
}
