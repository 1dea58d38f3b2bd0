//! The narrow seam between the checked core and a device: NVIDIA's driver, or the CPU device.
//!
//! Ownership, bounds and argument checks sit above this trait. The core promises that every handle it passes
//! is alive and belongs to the context passed with it, and that a context is destroyed only when no other call is
//! using it. Device addresses carry no such promise, since users may make them up.
//!
//! No method waits for queued work unless it says so. The core waits by polling the queries, so that a wait can
//! be interrupted; the CPU device runs its queued work a slice at a time inside them.

#![allow(unsafe_code)]

pub mod cpu;
pub mod faulty;
pub mod nvidia;
mod op;

pub use op::{Geometry, Op, Place};

use crate::Result;

macro_rules! handles {
    ($($name:ident),*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(pub usize);
    )*};
}

handles!(RawContext, RawStream, RawEvent, RawModule, RawFunction, RawTexRef, RawGraph);

impl RawStream {
    /// The legacy default stream: it is ordered with every stream that was made without [`NON_BLOCKING`].
    pub const DEFAULT: Self = Self(0);
}

/// The stream flag that lifts the ordering with the default stream.
pub const NON_BLOCKING: u32 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryKind {
    /// `cuMemAlloc`. Freeing it may wait for the device.
    Plain,
    /// Allocated and freed in the order of the default stream, without waiting.
    Pooled,
    /// Shared with the host. Freeing it may wait for the device.
    Managed,
}

/// Memory that both sides can reach, under each side's address.
#[derive(Clone, Copy, Debug)]
pub struct Addresses {
    pub device: u64,
    /// Null unless the memory is managed.
    pub host: usize,
}

/// A number that a context holds.
#[derive(Clone, Copy, Debug)]
pub enum ContextSetting {
    /// A `CUlimit`.
    Limit(u32),
    CacheConfig,
    /// Read only.
    ApiVersion,
}

/// A number that a kernel holds.
#[derive(Clone, Copy, Debug)]
pub enum FunctionSetting {
    /// A `CUfunction_attribute`.
    Attribute(u32),
    /// Write only.
    CacheConfig,
}

/// The whole state of a texture reference.
#[derive(Clone, Copy, Debug, Default)]
pub struct Texture {
    /// The address and length of the linear memory bound to it.
    pub memory: Option<(u64, u64)>,
    pub address_modes: [u32; 3],
    pub filter_mode: u32,
    pub flags: u32,
    /// A `CUarray_format` and a number of channels, if set.
    pub format: Option<(u32, u32)>,
}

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
    /// Says that the user broke off a wait. A driver that can stop the kernels now running does so.
    fn context_abandon(&self, context: RawContext);

    /// Free and total bytes. What the pool holds idle counts as free.
    fn memory_info(&self, context: RawContext) -> Result<(u64, u64)>;
    /// Memory aligned to 256 bytes or more; 0 bytes is an invalid value.
    fn memory_allocate(&self, context: RawContext, bytes: u64, kind: MemoryKind) -> Result<Addresses>;
    fn memory_free(&self, context: RawContext, address: u64, bytes: u64, kind: MemoryKind) -> Result<()>;
    /// Gives the pool's idle memory back to the device. Called when the context is idle.
    fn memory_trim(&self, context: RawContext) -> Result<()>;

    /// Page-locks host memory for every context, and gives the address at which kernels reach it.
    ///
    /// # Safety
    /// The range starts a page, shares none with another, and must stay valid until it is unregistered or `context` is destroyed.
    unsafe fn host_register(&self, context: RawContext, host: usize, bytes: usize) -> Result<u64>;
    /// May wait for the device.
    fn host_unregister(&self, context: RawContext, host: usize) -> Result<()>;

    /// Loads PTX (ending in a NUL), a cubin or one fat binary, whose framing the core has checked. May wait.
    fn module_load(&self, context: RawContext, image: &[u8]) -> Result<RawModule>;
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
    /// Queues a copy of `data`, and returns once it has been read. May wait for the stream if it is over 64 KiB.
    fn upload(&self, context: RawContext, stream: RawStream, to: u64, data: &[u8]) -> Result<()>;
    /// Copies to `data` in the stream's order, and waits for that. The core calls it on an idle stream.
    fn download(&self, context: RawContext, stream: RawStream, data: &mut [u8], from: u64) -> Result<()>;

    /// Makes a graph that runs the operations in order. None is a prefetch.
    ///
    /// # Safety
    /// As for [`Self::submit`], for as long as the graph can run.
    unsafe fn graph_create(&self, context: RawContext, ops: &[Op<'_>]) -> Result<RawGraph>;
    /// Replays already queued still run.
    fn graph_destroy(&self, context: RawContext, graph: RawGraph) -> Result<()>;
    fn graph_launch(&self, context: RawContext, graph: RawGraph, stream: RawStream) -> Result<()>;
}
