//! Turns an [`Op`] into the driver call that queues it, and a list of them into a graph.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ptr;

use cudarc::driver::sys;
use smallvec::SmallVec;

use super::api::{Api, LaunchConfig, cu, out};
use crate::driver::{Geometry, NON_BLOCKING, Op, Place};
use crate::{Error, Result, status};

const HOST_DEVICE: i32 = -1;
const CAPTURE_RELAXED: u32 = 2;

/// # Safety
/// As for [`crate::driver::Driver::submit`], with the context bound.
#[inline(always)]
pub unsafe fn submit(api: &Api, stream: usize, op: &Op<'_>) -> Result<()> {
    match *op {
        Op::Launch { function, geometry, params, one_by_one: false, .. } if !geometry.cooperative => {
            launch_block(api, stream, function.0, geometry, params)
        }
        // SAFETY: the caller meets the same contract.
        _ => unsafe { submit_rare(api, stream, op) },
    }
}

/// # Safety
/// As for [`submit`].
unsafe fn submit_rare(api: &Api, stream: usize, op: &Op<'_>) -> Result<()> {
    match *op {
        // SAFETY: the caller vouches for the length of `params`.
        Op::Launch { function, geometry, params, offsets, .. } => unsafe {
            launch_one_by_one(api, stream, function.0, geometry, params, offsets)
        },
        // The plain calls fail between the pools of two devices.
        Op::Copy { to: Place::Device(to), from: Place::Device(from), bytes, peers: Some(peers) } => {
            cu!(api, cuMemcpyPeerAsync(to, peers.to.0, from, peers.from.0, bytes, stream))
        }
        Op::Copy2D {
            to: Place::Device(to),
            to_pitch,
            from: Place::Device(from),
            from_pitch,
            width,
            height,
            peers: Some(peers),
        } => {
            let mut copy = MaybeUninit::<sys::CUDA_MEMCPY3D_PEER>::zeroed();
            let fields = copy.as_mut_ptr();
            // SAFETY: these two are the only fields for which zero is no valid value, and each is written whole.
            let mut copy = unsafe {
                (&raw mut (*fields).srcMemoryType).write(sys::CUmemorytype::CU_MEMORYTYPE_DEVICE);
                (&raw mut (*fields).dstMemoryType).write(sys::CUmemorytype::CU_MEMORYTYPE_DEVICE);
                copy.assume_init()
            };
            let height = height as usize;
            (copy.srcDevice, copy.srcContext, copy.srcPitch) = (from, peers.from.0 as _, from_pitch as usize);
            (copy.dstDevice, copy.dstContext, copy.dstPitch) = (to, peers.to.0 as _, to_pitch as usize);
            (copy.srcHeight, copy.dstHeight) = (height, height);
            (copy.WidthInBytes, copy.Height, copy.Depth) = (width as usize, height, 1);
            cu!(api, cuMemcpy3DPeerAsync(&copy, stream))
        }
        // SAFETY: the caller vouches for the host ranges.
        Op::Copy { to, from, bytes, .. } => unsafe {
            match (to, from) {
                (Place::Device(to), Place::Device(from)) => api.cuMemcpyDtoDAsync_v2(to, from, bytes, stream),
                (Place::Device(to), Place::Host(from)) => api.cuMemcpyHtoDAsync_v2(to, from as _, bytes, stream),
                (Place::Host(to), Place::Device(from)) => api.cuMemcpyDtoHAsync_v2(to as _, from, bytes, stream),
                (Place::Host(to), Place::Host(from)) => api.cuMemcpyAsync(to as u64, from as u64, bytes, stream),
            }
        },
        Op::Copy2D { to, to_pitch, from, from_pitch, width, height, .. } => {
            let ((to_type, to_host, to_device), (from_type, from_host, from_device)) = (side(to), side(from));
            let copy = sys::CUDA_MEMCPY2D {
                srcXInBytes: 0,
                srcY: 0,
                srcMemoryType: from_type,
                srcHost: from_host,
                srcDevice: from_device,
                srcArray: ptr::null_mut(),
                srcPitch: from_pitch as usize,
                dstXInBytes: 0,
                dstY: 0,
                dstMemoryType: to_type,
                dstHost: to_host,
                dstDevice: to_device,
                dstArray: ptr::null_mut(),
                dstPitch: to_pitch as usize,
                WidthInBytes: width as usize,
                Height: height as usize,
            };
            // SAFETY: the caller vouches for the host ranges.
            unsafe { api.cuMemcpy2DAsync_v2(&copy, stream) }
        }
        Op::Memset { to, value, size: 1, count } => cu!(api, cuMemsetD8Async(to, value as u8, count, stream)),
        Op::Memset { to, value, size: 2, count } => cu!(api, cuMemsetD16Async(to, value as u16, count, stream)),
        Op::Memset { to, value, count, .. } => cu!(api, cuMemsetD32Async(to, value, count, stream)),
        Op::Host(_) => Err(crate::Error::cuda(crate::status::NOT_SUPPORTED, "a GPU cannot run host work")),
        Op::Prefetch { address, bytes, device } => {
            cu!(api, cuMemPrefetchAsync(address, bytes, device.unwrap_or(HOST_DEVICE), stream))
        }
    }
}

fn side(place: Place) -> (sys::CUmemorytype, *mut c_void, u64) {
    match place {
        Place::Device(address) => (sys::CUmemorytype::CU_MEMORYTYPE_DEVICE, ptr::null_mut(), address),
        Place::Host(address) => (sys::CUmemorytype::CU_MEMORYTYPE_HOST, address as _, 0),
    }
}

/// Hands the driver the whole block of parameters, whose length it checks.
#[inline(always)]
fn launch_block(api: &Api, stream: usize, function: usize, geometry: Geometry, params: &[u8]) -> Result<()> {
    let Geometry { grid: grid @ [gx, gy, gz], block: [bx, by, bz], shared, .. } = geometry;
    let size = params.len();
    // CU_LAUNCH_PARAM_BUFFER_POINTER, CU_LAUNCH_PARAM_BUFFER_SIZE and CU_LAUNCH_PARAM_END.
    let block: [*const c_void; 5] = [
        ptr::without_provenance(1),
        params.as_ptr().cast(),
        ptr::without_provenance(2),
        (&raw const size).cast(),
        ptr::null(),
    ];
    let extra = if size == 0 { ptr::null() } else { block.as_ptr() };
    if api.launches_by_config() {
        let config =
            LaunchConfig { grid, block: geometry.block, shared, stream, attributes: ptr::null(), attribute_count: 0 };
        // SAFETY: the driver reads the configuration, and `size` bytes of `params`, before it returns.
        return unsafe { api.cuLaunchKernelEx(&config, function, ptr::null(), extra) };
    }
    // SAFETY: as above.
    unsafe { api.cuLaunchKernel(function, gx, gy, gz, bx, by, bz, shared, stream, ptr::null(), extra) }
}

/// Hands the driver the address of each parameter. A cooperative launch takes nothing else.
///
/// # Safety
/// If there are `offsets`, there is one for each of the kernel's parameters, and `params` holds them all.
unsafe fn launch_one_by_one(
    api: &Api,
    stream: usize,
    function: usize,
    geometry: Geometry,
    params: &[u8],
    offsets: &[u32],
) -> Result<()> {
    if offsets.is_empty() && !params.is_empty() {
        let message = "a cooperative launch needs the kernel's signature; load it from source or PTX";
        return Err(Error::cuda(status::NOT_SUPPORTED, message));
    }
    let Geometry { grid: [gx, gy, gz], block: [bx, by, bz], shared, cooperative } = geometry;
    let pointers: SmallVec<[*const c_void; 16]> =
        offsets.iter().map(|&offset| params.as_ptr().wrapping_add(offset as usize).cast()).collect();
    let each = if offsets.is_empty() { ptr::null() } else { pointers.as_ptr() };
    // SAFETY: the driver copies each parameter, all of which lie inside `params`, before it returns.
    unsafe {
        if cooperative {
            api.cuLaunchCooperativeKernel(function, gx, gy, gz, bx, by, bz, shared, stream, each)
        } else {
            api.cuLaunchKernel(function, gx, gy, gz, bx, by, bz, shared, stream, each, ptr::null())
        }
    }
}

/// Captures the operations on a stream of its own, and gives the executable graph.
///
/// # Safety
/// As for [`crate::driver::Driver::graph_create`], with the context bound.
pub unsafe fn instantiate(api: &Api, ops: &[Op<'_>]) -> Result<usize> {
    let stream = out(|stream| cu!(api, cuStreamCreateWithPriority(stream, NON_BLOCKING, 0)))?;
    let captured = cu!(api, cuStreamBeginCapture_v2(stream, CAPTURE_RELAXED)).map(|()| {
        // SAFETY: the caller vouches for the operations.
        let queued = ops.iter().try_for_each(|op| unsafe { submit(api, stream, op) });
        (queued, out(|graph| cu!(api, cuStreamEndCapture(stream, graph))))
    });
    let _ = cu!(api, cuStreamDestroy_v2(stream));
    let graph = match captured? {
        (Ok(()), graph) => graph?,
        (Err(error), graph) => {
            let _ = graph.and_then(|graph| cu!(api, cuGraphDestroy(graph)));
            return Err(error);
        }
    };
    let executable = out(|executable| cu!(api, cuGraphInstantiateWithFlags(executable, graph, 0)));
    let _ = cu!(api, cuGraphDestroy(graph));
    executable
}
