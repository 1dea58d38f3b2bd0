//! The driver's symbols.
//!
//! cudarc's own wrappers panic on a missing symbol and read statuses into a closed enum, so
//! each symbol is looked up here: a missing one fails only the call that needs it, and a status is a plain number.

use std::ffi::{CStr, c_char, c_void};
use std::ptr;

use cudarc::driver::sys;
use libloading::Library;

use crate::driver::IpcHandle;
use crate::{Error, Result, status};

/// Any of the driver's opaque handles, which are all pointers.
type Handle = usize;
type Describer = unsafe extern "C" fn(u32, &mut *const c_char) -> u32;

/// `CUlaunchConfig`.
#[repr(C)]
pub struct LaunchConfig {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared: u32,
    pub stream: Handle,
    pub attributes: *const LaunchAttribute,
    pub attribute_count: u32,
}

/// `CUlaunchAttribute`.
#[repr(C, align(8))]
pub struct LaunchAttribute {
    pub id: u64,
    pub value: [u32; 16],
}

/// `CUDA_KERNEL_NODE_PARAMS_v1`.
#[repr(C)]
pub struct KernelNode {
    pub function: Handle,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared: u32,
    pub params: *const *const c_void,
    pub extra: *const *const c_void,
}

/// `CUipcMemHandle`.
#[repr(C)]
pub struct IpcMemory(pub IpcHandle);

macro_rules! symbols {
    ($($name:ident($($arg:ident: $type:ty),*);)*) => {
        #[allow(non_snake_case)]
        pub struct Api {
            $($name: Option<unsafe extern "C" fn($($type),*) -> u32>,)*
            /// `cuGetErrorName` and `cuGetErrorString`.
            describers: [Option<Describer>; 2],
        }

        #[allow(non_snake_case, clippy::too_many_arguments)]
        impl Api {
            /// None if no driver is installed.
            pub fn load() -> Option<Self> {
                let library = library()?;
                Some(Self {$(
                    // SAFETY: the type is the one in cuda.h, and the library is never unloaded.
                    $name: unsafe { library.get(stringify!($name).as_bytes()) }.ok().map(|symbol| *symbol),
                )*
                    describers: ["cuGetErrorName", "cuGetErrorString"].map(|name| {
                        // SAFETY: as above.
                        unsafe { library.get(name.as_bytes()) }.ok().map(|symbol| *symbol)
                    }),
                })
            }

            $(
                #[inline]
                pub unsafe fn $name(&self, $($arg: $type),*) -> Result<()> {
                    let Some(call) = self.$name else { return Err(missing(stringify!($name))) };
                    // SAFETY: the caller meets the contract that cuda.h gives this function.
                    match unsafe { call($($arg),*) } {
                        0 => Ok(()),
                        status => Err(self.failure(stringify!($name), status)),
                    }
                }
            )*
        }
    };
}

symbols! {
    cuInit(flags: u32);
    cuDriverGetVersion(version: &mut i32);

    cuDeviceGetCount(count: &mut i32);
    cuDeviceGetName(name: *mut u8, length: i32, device: i32);
    cuDeviceGetAttribute(value: &mut i32, attribute: u32, device: i32);
    cuDeviceTotalMem_v2(bytes: &mut u64, device: i32);
    cuDeviceCanAccessPeer(can: &mut i32, device: i32, peer: i32);
    cuDevicePrimaryCtxRetain(context: &mut Handle, device: i32);
    cuDevicePrimaryCtxRelease_v2(device: i32);
    cuDevicePrimaryCtxReset_v2(device: i32);
    cuDevicePrimaryCtxSetFlags_v2(device: i32, flags: u32);

    cuCtxCreate_v2(context: &mut Handle, flags: u32, device: i32);
    cuCtxDestroy_v2(context: Handle);
    cuCtxPopCurrent_v2(context: &mut Handle);
    cuCtxGetCurrent(context: &mut Handle);
    cuCtxSetCurrent(context: Handle);
    cuCtxGetDevice(device: &mut i32);
    cuCtxSynchronize();
    cuCtxGetLimit(value: &mut u64, limit: u32);
    cuCtxSetLimit(limit: u32, value: u64);
    cuCtxGetCacheConfig(config: &mut u32);
    cuCtxSetCacheConfig(config: u32);
    cuCtxGetApiVersion(context: Handle, version: &mut u32);
    cuCtxEnablePeerAccess(peer: Handle, flags: u32);
    cuCtxDisablePeerAccess(peer: Handle);
    cuCtxGetStreamPriorityRange(least: &mut i32, greatest: &mut i32);

    cuMemGetInfo_v2(free: &mut u64, total: &mut u64);
    cuMemAlloc_v2(address: &mut u64, bytes: u64);
    cuMemAllocManaged(address: &mut u64, bytes: u64, flags: u32);
    cuMemFree_v2(address: u64);
    cuMemPoolCreate(pool: &mut Handle, properties: *const sys::CUmemPoolProps);
    cuMemPoolDestroy(pool: Handle);
    cuMemPoolSetAttribute(pool: Handle, attribute: u32, value: &u64);
    cuMemPoolGetAttribute(pool: Handle, attribute: u32, value: &mut u64);
    cuMemPoolSetAccess(pool: Handle, access: &sys::CUmemAccessDesc, count: usize);
    cuMemPoolTrimTo(pool: Handle, keep: u64);
    cuMemAllocFromPoolAsync(address: &mut u64, bytes: u64, pool: Handle, stream: Handle);
    cuMemFreeAsync(address: u64, stream: Handle);
    cuMemHostRegister_v2(host: usize, bytes: usize, flags: u32);
    cuMemHostUnregister(host: usize);
    cuMemHostGetDevicePointer_v2(address: &mut u64, host: usize, flags: u32);
    cuIpcGetMemHandle(handle: &mut IpcMemory, address: u64);
    cuIpcOpenMemHandle_v2(address: &mut u64, handle: IpcMemory, flags: u32);
    cuIpcCloseMemHandle(address: u64);

    cuArray3DCreate_v2(array: &mut u64, descriptor: &[u64; 5]);
    cuArrayDestroy(array: u64);
    cuTexObjectCreate(object: &mut u64, resource: &[u64; 18], texture: &[u32; 26], view: usize);
    cuTexObjectDestroy(object: u64);
    cuSurfObjectCreate(object: &mut u64, resource: &[u64; 18]);
    cuSurfObjectDestroy(object: u64);
    cuMemcpy3DAsync_v2(copy: &[u64; 25], stream: Handle);

    cuMemcpyAsync(to: u64, from: u64, bytes: u64, stream: Handle);
    cuMemcpyHtoDAsync_v2(to: u64, from: *const u8, bytes: u64, stream: Handle);
    cuMemcpyDtoHAsync_v2(to: *mut u8, from: u64, bytes: u64, stream: Handle);
    cuMemcpyDtoDAsync_v2(to: u64, from: u64, bytes: u64, stream: Handle);
    cuMemcpy2DAsync_v2(copy: &sys::CUDA_MEMCPY2D, stream: Handle);
    cuMemcpyPeerAsync(to: u64, to_context: Handle, from: u64, from_context: Handle, bytes: u64, stream: Handle);
    cuMemcpy3DPeerAsync(copy: &sys::CUDA_MEMCPY3D_PEER, stream: Handle);
    cuMemsetD8Async(to: u64, value: u8, count: u64, stream: Handle);
    cuMemsetD16Async(to: u64, value: u16, count: u64, stream: Handle);
    cuMemsetD32Async(to: u64, value: u32, count: u64, stream: Handle);
    cuMemPrefetchAsync(address: u64, bytes: u64, device: i32, stream: Handle);

    cuModuleLoadDataEx(module: &mut Handle, image: *const u8, count: u32, options: *const u32, values: *mut usize);
    cuLinkCreate_v2(count: u32, options: *const u32, values: *mut usize, linker: &mut Handle);
    cuLinkAddData_v2(
        linker: Handle, kind: u32, image: *const u8, bytes: usize, name: *const c_char, count: u32, options: usize,
        values: usize
    );
    cuLinkComplete(linker: Handle, cubin: &mut usize, bytes: &mut usize);
    cuLinkDestroy(linker: Handle);
    cuModuleUnload(module: Handle);
    cuModuleGetFunction(function: &mut Handle, module: Handle, name: *const c_char);
    cuModuleGetGlobal_v2(address: &mut u64, bytes: &mut u64, module: Handle, name: *const c_char);
    cuModuleGetTexRef(texref: &mut Handle, module: Handle, name: *const c_char);
    cuTexRefSetAddress_v2(offset: &mut u64, texref: Handle, address: u64, bytes: u64);
    cuTexRefSetAddressMode(texref: Handle, dimension: i32, mode: u32);
    cuTexRefSetFilterMode(texref: Handle, mode: u32);
    cuTexRefSetFlags(texref: Handle, flags: u32);
    cuTexRefSetFormat(texref: Handle, format: u32, channels: u32);

    cuFuncGetAttribute(value: &mut i32, attribute: u32, function: Handle);
    cuFuncSetAttribute(function: Handle, attribute: u32, value: i32);
    cuFuncSetCacheConfig(function: Handle, config: i32);
    cuFuncGetParamInfo(function: Handle, index: usize, offset: &mut usize, size: &mut usize);
    cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks: &mut i32, function: Handle, block: u32, shared: u64);
    cuLaunchKernel(
        function: Handle, gx: u32, gy: u32, gz: u32, bx: u32, by: u32, bz: u32, shared: u32, stream: Handle,
        params: *const *const c_void, extra: *const *const c_void
    );
    cuLaunchKernelEx(config: &LaunchConfig, function: Handle, params: *const *const c_void, extra: *const *const c_void);
    cuLaunchCooperativeKernel(
        function: Handle, gx: u32, gy: u32, gz: u32, bx: u32, by: u32, bz: u32, shared: u32, stream: Handle,
        params: *const *const c_void
    );

    cuStreamCreateWithPriority(stream: &mut Handle, flags: u32, priority: i32);
    cuStreamDestroy_v2(stream: Handle);
    cuStreamSynchronize(stream: Handle);
    cuStreamWaitEvent(stream: Handle, event: Handle, flags: u32);
    cuStreamQuery(stream: Handle);
    cuStreamBeginCapture_v2(stream: Handle, mode: u32);
    cuStreamEndCapture(stream: Handle, graph: &mut Handle);
    cuStreamUpdateCaptureDependencies(stream: Handle, nodes: *const Handle, count: usize, flags: u32);
    cuStreamGetCaptureInfo_v2(
        stream: Handle, status: &mut u32, id: &mut u64, graph: &mut Handle, nodes: &mut *const Handle, count: &mut usize
    );
    cuEventCreate(event: &mut Handle, flags: u32);
    cuEventDestroy_v2(event: Handle);
    cuEventRecord(event: Handle, stream: Handle);
    cuEventQuery(event: Handle);
    cuEventSynchronize(event: Handle);
    cuEventElapsedTime(milliseconds: &mut f32, start: Handle, stop: Handle);

    cuGraphInstantiateWithFlags(executable: &mut Handle, graph: Handle, flags: u64);
    cuGraphDestroy(graph: Handle);
    cuGraphExecDestroy(executable: Handle);
    cuGraphExecKernelNodeSetParams(executable: Handle, node: Handle, kernel: &KernelNode);
    cuGraphExecUpdate(executable: Handle, graph: Handle, culprit: &mut Handle, result: &mut u32);
    cuGraphLaunch(executable: Handle, stream: Handle);
}

/// cudarc tries `libcuda.so` first, which on a toolkit's library path is a stub that would hide the real driver.
fn library() -> Option<&'static Library> {
    // SAFETY: loading NVIDIA's library runs only its initialisers.
    match unsafe { Library::new("libcuda.so.1") } {
        Ok(driver) => Some(Box::leak(Box::new(driver))),
        // SAFETY: as above; `culib` follows a successful probe.
        Err(_) => unsafe { sys::is_culib_present().then(|| sys::culib()) },
    }
}

impl Api {
    /// Whether it has `cuLaunchKernelEx`, which is the quicker by about one part in a hundred.
    #[inline]
    pub fn launches_by_config(&self) -> bool {
        self.cuLaunchKernelEx.is_some()
    }

    #[cold]
    fn failure(&self, call: &str, status: u32) -> Error {
        if status == status::NOT_READY {
            // The answer to most polls, which therefore allocates nothing.
            return Error::cuda(status, String::new());
        }
        let describe = |lookup: Option<Describer>| {
            let mut text = ptr::null();
            // SAFETY: both lookups write null or the address of a static C string.
            unsafe { lookup?(status, &mut text) };
            // SAFETY: as above.
            (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned())
        };
        let name = describe(self.describers[0]).unwrap_or_else(|| "unknown status".into());
        let text = describe(self.describers[1]).unwrap_or_else(|| "no description".into());
        Error::cuda(status, format!("{} failed: {text} ({name}, {status})", call.trim_end_matches("_v2")))
    }
}

#[cold]
fn missing(symbol: &str) -> Error {
    Error::cuda(status::NOT_SUPPORTED, format!("this NVIDIA driver has no {symbol}; update it to use this feature"))
}

/// Calls `fill` with a place for its result, and gives that result.
pub fn out<T: Default>(fill: impl FnOnce(&mut T) -> Result<()>) -> Result<T> {
    let mut value = T::default();
    fill(&mut value).map(|()| value)
}

/// Calls a function of the driver.
///
/// For calls whose soundness rests only on the promise that [`crate::driver::Driver`] rests on: each handle is alive and of
/// the bound context. Their results go through references, and the driver checks device addresses itself.
/// Calls that take a host address have an `unsafe` block of their own.
macro_rules! cu {
    ($api:expr, $name:ident($($arg:expr),*)) => {
        // SAFETY: see the macro's documentation.
        unsafe { $api.$name($($arg),*) }
    };
}

pub(super) use cu;
