//! The [`Driver`] of a real GPU.

mod api;
mod graph;
mod load;
mod pool;
mod submit;
mod texels;

use std::collections::hash_map::Entry;
use std::ffi::CString;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, RwLock};

use foldhash::HashMap;

use self::api::{Api, IpcMemory, cu, out};
use self::graph::Graph;
use self::load::text;
use self::pool::Pool;
use super::interface::Driver;
use super::op::{GraphPlan, Op};
use super::texels::{TexelShape, TexelView};
use super::types::*;
use crate::{Error, Result, status};

const ATTACH_GLOBAL: u32 = 1;
const REGISTER_PORTABLE_AND_MAPPED: u32 = 1 | 2;
const LAZY_PEER_ACCESS: u32 = 1;

type Graphs = HashMap<(RawContext, RawGraph), Arc<Mutex<Graph>>>;

static GRAPHS_MADE: AtomicUsize = AtomicUsize::new(0);

/// A forked child never calls the driver, so the locks here need not survive `fork`.
pub struct Nvidia {
    api: Api,
    pools: Mutex<HashMap<RawContext, Pool>>,
    graphs: Mutex<Graphs>,
    /// Written while a graph is captured, and read by the calls that would break a capture.
    capture: RwLock<()>,
    /// Whether a module that may call `printf` has been loaded.
    prints: AtomicBool,
}

impl Nvidia {
    /// Fails with [`status::NO_DEVICE`] if there is no driver or no visible GPU.
    pub fn new() -> Result<Self> {
        let absent = |what: &str| Error::cuda(status::NO_DEVICE, what);
        let api = Api::load().ok_or_else(|| absent("no NVIDIA driver (libcuda.so.1) was found"))?;
        cu!(api, cuInit(0)).map_err(|error| match error.status() {
            Some(status::NO_DEVICE) => absent("the NVIDIA driver sees no GPU"),
            Some(status::STUB_LIBRARY) => absent("only the toolkit's stub of the NVIDIA driver was found"),
            _ => error.reworded(|cause| {
                format!("the NVIDIA driver did not start: {cause}. Check `nvidia-smi`, or set SGC_DEVICE=cpu")
            }),
        })?;
        let (pools, graphs, capture, prints) = Default::default();
        Ok(Self { api, pools, graphs, capture, prints })
    }

    /// Makes the context current. Every call does so, since Ruby reuses native threads.
    #[inline(always)]
    fn bind(&self, context: RawContext) -> Result<&Api> {
        if out(|current| cu!(self.api, cuCtxGetCurrent(current)))? != context.0 {
            cu!(self.api, cuCtxSetCurrent(context.0))?;
        }
        Ok(&self.api)
    }

    fn with_pool<T>(&self, context: RawContext, work: impl FnOnce(&mut Pool, &Api) -> Result<T>) -> Result<T> {
        let api = self.bind(context)?;
        match self.pools.lock().unwrap_or_else(PoisonError::into_inner).entry(context) {
            Entry::Occupied(pool) => work(pool.into_mut(), api),
            Entry::Vacant(place) => work(place.insert(Pool::new(api)?), api),
        }
    }

    fn graphs(&self) -> MutexGuard<'_, Graphs> {
        self.graphs.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Reads a query's answer. A query does not flush what kernels printed, but a wait does, even for finished work.
    fn ready(&self, answer: Result<()>, wait: impl FnOnce() -> Result<()>) -> Result<bool> {
        match answer {
            Err(error) if error.status() == Some(status::NOT_READY) => Ok(false),
            Ok(()) if self.prints.load(Relaxed) => wait().map(|()| true),
            other => other.map(|()| true),
        }
    }
}

fn c_string(symbol: &str) -> Result<CString> {
    CString::new(symbol).map_err(|_| Error::cuda(status::INVALID_VALUE, "a name cannot hold a NUL byte"))
}

impl Driver for Nvidia {
    fn is_gpu(&self) -> bool {
        true
    }

    fn version(&self) -> Result<i32> {
        out(|version| cu!(self.api, cuDriverGetVersion(version)))
    }

    fn device_count(&self) -> Result<i32> {
        out(|count| cu!(self.api, cuDeviceGetCount(count)))
    }

    fn device_name(&self, device: i32) -> Result<String> {
        let mut name = [0; 256];
        // SAFETY: the driver writes at most 255 bytes.
        unsafe { self.api.cuDeviceGetName(name.as_mut_ptr(), 255, device) }?;
        Ok(text(&name))
    }

    fn device_attribute(&self, device: i32, attribute: u32) -> Result<i32> {
        out(|value| cu!(self.api, cuDeviceGetAttribute(value, attribute, device)))
    }

    fn device_memory(&self, device: i32) -> Result<u64> {
        out(|bytes| cu!(self.api, cuDeviceTotalMem_v2(bytes, device)))
    }

    fn device_can_access_peer(&self, device: i32, peer: i32) -> Result<bool> {
        out(|can| cu!(self.api, cuDeviceCanAccessPeer(can, device, peer))).map(|can| can == 1)
    }

    fn device_set_flags(&self, device: i32, flags: u32) -> Result<()> {
        // Host memory is always mappable, and the driver refuses the flag that once asked for it.
        const MAP_HOST: u32 = 8;
        cu!(self.api, cuDevicePrimaryCtxSetFlags_v2(device, flags & !MAP_HOST))
    }

    fn context_create(&self, device: i32, flags: Option<u32>) -> Result<RawContext> {
        let Some(flags) = flags else {
            return out(|context| cu!(self.api, cuDevicePrimaryCtxRetain(context, device))).map(RawContext);
        };
        out(|context| cu!(self.api, cuCtxCreate_v2(context, flags, device)))?;
        out(|context| cu!(self.api, cuCtxPopCurrent_v2(context))).map(RawContext)
    }

    fn context_destroy(&self, context: RawContext, primary_of: Option<i32>) -> Result<()> {
        let pool = self.pools.lock().unwrap_or_else(PoisonError::into_inner).remove(&context);
        if let (Some(pool), Ok(api)) = (pool, self.bind(context)) {
            pool.destroy(api);
        }
        self.graphs().retain(|&(owner, _), _| owner != context);
        let _ = self.bind(RawContext(0));
        match primary_of {
            Some(device) => {
                cu!(self.api, cuDevicePrimaryCtxReset_v2(device))?;
                cu!(self.api, cuDevicePrimaryCtxRelease_v2(device))
            }
            None => cu!(self.api, cuCtxDestroy_v2(context.0)),
        }
    }

    fn context_bind(&self, context: RawContext) -> Result<()> {
        self.bind(context).map(drop)
    }

    fn context_get(&self, context: RawContext, setting: ContextSetting) -> Result<u64> {
        let api = self.bind(context)?;
        match setting {
            ContextSetting::Limit(limit) => out(|value| cu!(api, cuCtxGetLimit(value, limit))),
            ContextSetting::CacheConfig => out(|value| cu!(api, cuCtxGetCacheConfig(value))).map(u64::from),
            ContextSetting::ApiVersion => out(|value| cu!(api, cuCtxGetApiVersion(context.0, value))).map(u64::from),
        }
    }

    fn context_set(&self, context: RawContext, setting: ContextSetting, value: u64) -> Result<()> {
        let api = self.bind(context)?;
        match (setting, u32::try_from(value)) {
            (ContextSetting::Limit(limit), _) => cu!(api, cuCtxSetLimit(limit, value)),
            (ContextSetting::CacheConfig, Ok(config)) => cu!(api, cuCtxSetCacheConfig(config)),
            _ => Err(Error::cuda(status::INVALID_VALUE, format!("{setting:?} cannot be set to {value}"))),
        }
    }

    fn context_peer_access(&self, context: RawContext, peer: RawContext, enable: bool) -> Result<()> {
        let api = self.bind(context)?;
        if !enable {
            return cu!(api, cuCtxDisablePeerAccess(peer.0));
        }
        cu!(api, cuCtxEnablePeerAccess(peer.0, 0))?;
        let device = out(|device| cu!(api, cuCtxGetDevice(device)))?;
        self.with_pool(peer, |pool, api| pool.share(api, device))
    }

    fn context_synchronize(&self, context: RawContext) -> Result<()> {
        let _no_capture = self.capture.read();
        let api = self.bind(context)?;
        cu!(api, cuCtxSynchronize())
    }

    fn memory_info(&self, context: RawContext) -> Result<(u64, u64)> {
        self.with_pool(context, |pool, api| {
            let (free, total): (u64, u64) = out(|(free, total)| cu!(api, cuMemGetInfo_v2(free, total)))?;
            Ok(((free + pool.spare(api)?).min(total), total))
        })
    }

    fn memory_allocate(&self, context: RawContext, bytes: u64, kind: MemoryKind) -> Result<Addresses> {
        let api = self.bind(context)?;
        let device = match kind {
            MemoryKind::Plain => out(|address| cu!(api, cuMemAlloc_v2(address, bytes))),
            MemoryKind::Pooled => self.with_pool(context, |pool, api| pool.allocate(api, bytes)),
            MemoryKind::Managed => out(|address| cu!(api, cuMemAllocManaged(address, bytes, ATTACH_GLOBAL))),
            _ => Err(Error::cuda(status::INVALID_VALUE, format!("{kind:?} memory has a call of its own"))),
        }?;
        Ok(Addresses { device, host: if kind == MemoryKind::Managed { device as usize } else { 0 } })
    }

    fn memory_free(&self, context: RawContext, address: u64, bytes: u64, kind: MemoryKind) -> Result<()> {
        if kind == MemoryKind::Pooled {
            return self.with_pool(context, |pool, api| pool.free(api, address, bytes));
        }
        let api = self.bind(context)?;
        match kind {
            MemoryKind::Imported => cu!(api, cuIpcCloseMemHandle(address)),
            MemoryKind::Texels => cu!(api, cuArrayDestroy(address)),
            MemoryKind::Texture => cu!(api, cuTexObjectDestroy(address)),
            MemoryKind::Surface => cu!(api, cuSurfObjectDestroy(address)),
            _ => cu!(api, cuMemFree_v2(address)),
        }
    }

    fn memory_export(&self, context: RawContext, bytes: u64) -> Result<(u64, IpcHandle)> {
        // Smaller allocations share a block, all of which the other process would get.
        const BLOCK: u64 = 2 << 20;
        let (api, mut handle) = (self.bind(context)?, IpcMemory([0; _]));
        let address = out(|address| cu!(api, cuMemAlloc_v2(address, bytes.next_multiple_of(BLOCK))))?;
        cu!(api, cuIpcGetMemHandle(&mut handle, address)).inspect_err(|_| _ = cu!(api, cuMemFree_v2(address)))?;
        Ok((address, handle.0))
    }

    fn memory_import(&self, context: RawContext, handle: &IpcHandle) -> Result<u64> {
        let api = self.bind(context)?;
        out(|address| cu!(api, cuIpcOpenMemHandle_v2(address, IpcMemory(*handle), LAZY_PEER_ACCESS)))
    }

    fn texels_create(&self, context: RawContext, shape: &TexelShape) -> Result<u64> {
        texels::create(self.bind(context)?, shape)
    }

    fn texels_view(&self, context: RawContext, memory: u64, shape: &TexelShape, view: TexelView) -> Result<u64> {
        texels::view(self.bind(context)?, memory, shape, view)
    }

    fn memory_trim(&self, context: RawContext) -> Result<()> {
        self.with_pool(context, |pool, api| pool.trim(api))
    }

    unsafe fn host_register(&self, context: RawContext, host: usize, bytes: usize) -> Result<u64> {
        let api = self.bind(context)?;
        // SAFETY: the caller keeps the range valid while it is registered.
        unsafe { api.cuMemHostRegister_v2(host, bytes, REGISTER_PORTABLE_AND_MAPPED) }?;
        out(|address| cu!(api, cuMemHostGetDevicePointer_v2(address, host, 0))).inspect_err(|_| {
            let _ = cu!(api, cuMemHostUnregister(host));
        })
    }

    fn host_unregister(&self, context: RawContext, host: usize) -> Result<()> {
        let api = self.bind(context)?;
        cu!(api, cuMemHostUnregister(host))
    }

    unsafe fn module_load(&self, context: RawContext, loading: &Loading) -> Result<(RawModule, String)> {
        self.prints.fetch_or(loading.images.iter().any(|(_, image)| crate::image::may_print(image)), Relaxed);
        // SAFETY: the caller meets the same contract.
        unsafe { load::load(self.bind(context)?, loading) }
    }

    fn module_unload(&self, context: RawContext, module: RawModule) -> Result<()> {
        let api = self.bind(context)?;
        cu!(api, cuModuleUnload(module.0))
    }

    fn module_function(&self, context: RawContext, module: RawModule, symbol: &str) -> Result<RawFunction> {
        let (api, name) = (self.bind(context)?, c_string(symbol)?);
        // SAFETY: the name is a C string that outlives the call.
        out(|function| unsafe { api.cuModuleGetFunction(function, module.0, name.as_ptr()) }).map(RawFunction)
    }

    fn module_global(&self, context: RawContext, module: RawModule, symbol: &str) -> Result<(u64, u64)> {
        let (api, name) = (self.bind(context)?, c_string(symbol)?);
        // SAFETY: the name is a C string that outlives the call.
        out(|(address, bytes)| unsafe { api.cuModuleGetGlobal_v2(address, bytes, module.0, name.as_ptr()) })
    }

    fn module_texref(&self, context: RawContext, module: RawModule, symbol: &str) -> Result<RawTexRef> {
        let (api, name) = (self.bind(context)?, c_string(symbol)?);
        // SAFETY: the name is a C string that outlives the call.
        out(|texref| unsafe { api.cuModuleGetTexRef(texref, module.0, name.as_ptr()) }).map(RawTexRef)
    }

    fn texref_set(&self, context: RawContext, RawTexRef(texref): RawTexRef, texture: &Texture) -> Result<u64> {
        let api = self.bind(context)?;
        for (dimension, mode) in (0..).zip(texture.address_modes) {
            cu!(api, cuTexRefSetAddressMode(texref, dimension, mode))?;
        }
        cu!(api, cuTexRefSetFilterMode(texref, texture.filter_mode))?;
        cu!(api, cuTexRefSetFlags(texref, texture.flags))?;
        if let Some((format, channels)) = texture.format {
            cu!(api, cuTexRefSetFormat(texref, format, channels))?;
        }
        let Some((address, bytes)) = texture.memory else { return Ok(0) };
        out(|offset| cu!(api, cuTexRefSetAddress_v2(offset, texref, address, bytes)))
    }

    fn function_get(&self, context: RawContext, function: RawFunction, attribute: u32) -> Result<i32> {
        let api = self.bind(context)?;
        out(|value| cu!(api, cuFuncGetAttribute(value, attribute, function.0)))
    }

    fn function_set(
        &self,
        context: RawContext,
        function: RawFunction,
        setting: FunctionSetting,
        value: i32,
    ) -> Result<()> {
        let api = self.bind(context)?;
        match setting {
            FunctionSetting::Attribute(attribute) => cu!(api, cuFuncSetAttribute(function.0, attribute, value)),
            FunctionSetting::CacheConfig => cu!(api, cuFuncSetCacheConfig(function.0, value)),
        }
    }

    fn function_params(
        &self,
        context: RawContext,
        function: RawFunction,
        count: Option<usize>,
    ) -> Result<Option<Vec<(u32, u32)>>> {
        let api = self.bind(context)?;
        let mut params = Vec::new();
        // The only way to learn the count is to ask for one too many, which compute-sanitizer reports as an error.
        while count != Some(params.len()) {
            match out(|(offset, size)| cu!(api, cuFuncGetParamInfo(function.0, params.len(), offset, size))) {
                Ok((offset, size)) => params.push((offset as u32, size as u32)),
                Err(error) if error.status() == Some(status::INVALID_VALUE) => break,
                Err(error) if error.status() == Some(status::NOT_SUPPORTED) => return Ok(None),
                Err(error) => return Err(error),
            }
        }
        Ok(Some(params))
    }

    fn function_occupancy(&self, context: RawContext, function: RawFunction, block: u32, shared: u32) -> Result<u32> {
        let api = self.bind(context)?;
        out(|blocks| cu!(api, cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks, function.0, block, shared.into())))
            .map(i32::unsigned_abs)
    }

    fn stream_priorities(&self, context: RawContext) -> Result<(i32, i32)> {
        let api = self.bind(context)?;
        out(|(least, greatest)| cu!(api, cuCtxGetStreamPriorityRange(least, greatest)))
    }

    fn stream_create(&self, context: RawContext, flags: u32, priority: i32) -> Result<RawStream> {
        let api = self.bind(context)?;
        out(|stream| cu!(api, cuStreamCreateWithPriority(stream, flags, priority))).map(RawStream)
    }

    fn stream_destroy(&self, context: RawContext, stream: RawStream) -> Result<()> {
        let api = self.bind(context)?;
        cu!(api, cuStreamDestroy_v2(stream.0))
    }

    fn stream_query(&self, context: RawContext, stream: RawStream) -> Result<bool> {
        let api = self.bind(context)?;
        self.ready(cu!(api, cuStreamQuery(stream.0)), || cu!(api, cuStreamSynchronize(stream.0)))
    }

    fn stream_wait_event(&self, context: RawContext, stream: RawStream, event: RawEvent) -> Result<()> {
        let api = self.bind(context)?;
        cu!(api, cuStreamWaitEvent(stream.0, event.0, 0))
    }

    fn event_create(&self, context: RawContext, flags: u32) -> Result<RawEvent> {
        let api = self.bind(context)?;
        out(|event| cu!(api, cuEventCreate(event, flags))).map(RawEvent)
    }

    fn event_destroy(&self, context: RawContext, event: RawEvent) -> Result<()> {
        let api = self.bind(context)?;
        cu!(api, cuEventDestroy_v2(event.0))
    }

    fn event_record(&self, context: RawContext, event: RawEvent, stream: RawStream) -> Result<()> {
        let api = self.bind(context)?;
        cu!(api, cuEventRecord(event.0, stream.0))
    }

    fn event_query(&self, context: RawContext, event: RawEvent) -> Result<bool> {
        let api = self.bind(context)?;
        self.ready(cu!(api, cuEventQuery(event.0)), || cu!(api, cuEventSynchronize(event.0)))
    }

    fn event_elapsed_ms(&self, context: RawContext, start: RawEvent, stop: RawEvent) -> Result<f32> {
        let api = self.bind(context)?;
        out(|milliseconds| cu!(api, cuEventElapsedTime(milliseconds, start.0, stop.0)))
    }

    unsafe fn submit(&self, context: RawContext, stream: RawStream, op: &Op<'_>) -> Result<()> {
        // SAFETY: the caller meets the same contract.
        unsafe { submit::submit(self.bind(context)?, stream.0, op) }
    }

    unsafe fn upload(&self, context: RawContext, stream: RawStream, to: u64, from: HostRange) -> Result<()> {
        let api = self.bind(context)?;
        // SAFETY: the caller keeps the range readable, and the driver has read pageable memory when the call returns.
        unsafe { api.cuMemcpyHtoDAsync_v2(to, from.address as _, from.len as u64, stream.0) }
    }

    unsafe fn download(&self, context: RawContext, stream: RawStream, to: HostRange, from: u64) -> Result<()> {
        let api = self.bind(context)?;
        // SAFETY: the caller keeps the range writable until this returns, which is after the copy has ended.
        unsafe { api.cuMemcpyDtoHAsync_v2(to.address as _, from, to.len as u64, stream.0) }?;
        cu!(api, cuStreamSynchronize(stream.0))
    }

    unsafe fn graph_create(&self, context: RawContext, plan: &GraphPlan) -> Result<RawGraph> {
        let _alone = self.capture.write();
        // SAFETY: the caller meets the same contract.
        let graph = unsafe { Graph::build(self.bind(context)?, plan) }?;
        let raw = RawGraph(GRAPHS_MADE.fetch_add(1, Relaxed));
        self.graphs().insert((context, raw), Arc::new(Mutex::new(graph)));
        Ok(raw)
    }

    fn graph_destroy(&self, context: RawContext, graph: RawGraph) -> Result<()> {
        let Some(graph) = self.graphs().remove(&(context, graph)) else { return Ok(()) };
        graph.lock().unwrap_or_else(PoisonError::into_inner).destroy(self.bind(context)?)
    }

    unsafe fn graph_launch(
        &self,
        context: RawContext,
        graph: RawGraph,
        stream: RawStream,
        plan: Option<&GraphPlan>,
    ) -> Result<()> {
        let (api, graph) = (self.bind(context)?, self.graphs().get(&(context, graph)).cloned());
        let graph = graph.ok_or_else(|| Error::cuda(status::INVALID_HANDLE, "the graph no longer exists"))?;
        let mut graph = graph.lock().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: the caller meets the same contract.
        plan.map_or(Ok(()), |plan| unsafe { graph.update(api, plan, || self.capture.write()) })?;
        graph.launch(api, stream.0)
    }
}
