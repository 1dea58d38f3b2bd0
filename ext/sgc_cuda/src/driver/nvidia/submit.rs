//! Turns an [`Op`] into the driver call that queues it.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ptr;

use cudarc::driver::sys;
use smallvec::SmallVec;

use super::api::{Api, LaunchAttribute, LaunchConfig, cu};
use super::texels;
use crate::driver::{Geometry, Op, Place};
use crate::{Error, Result, status};

const HOST_DEVICE: i32 = -1;
const COOPERATIVE: u64 = 2;
const CLUSTER_DIMENSION: u64 = 4;

type Pointers = *const *const c_void;

/// # Safety
/// As for [`crate::driver::Driver::submit`], with the context bound.
#[inline(always)]
pub unsafe fn submit(api: &Api, stream: usize, op: &Op<'_>) -> Result<()> {
    match *op {
        Op::Launch { function, geometry, params, one_by_one: false, .. }
            if !geometry.cooperative && geometry.cluster.is_none() =>
        {
            // SAFETY: there are no offsets.
            unsafe { launch(api, stream, function.0, geometry, params, &[]) }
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
            launch(api, stream, function.0, geometry, params, offsets)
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
        Op::Texels { texels, shape, linear, fills } => texels::copy(api, stream, texels, &shape, linear, fills),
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

/// Calls `launch` with the two ways of giving the driver parameters, of which one is null: the address of each, if
/// there are `offsets`, or else the whole block, whose length it checks.
#[inline(always)]
pub fn with_params<T>(params: &[u8], offsets: &[u32], launch: impl FnOnce(Pointers, Pointers) -> T) -> T {
    if !offsets.is_empty() {
        let each: SmallVec<[*const c_void; 16]> =
            offsets.iter().map(|&offset| params.as_ptr().wrapping_add(offset as usize).cast()).collect();
        return launch(each.as_ptr(), ptr::null());
    }
    let size = params.len();
    // CU_LAUNCH_PARAM_BUFFER_POINTER, CU_LAUNCH_PARAM_BUFFER_SIZE and CU_LAUNCH_PARAM_END.
    let block: [*const c_void; 5] = [
        ptr::without_provenance(1),
        params.as_ptr().cast(),
        ptr::without_provenance(2),
        (&raw const size).cast(),
        ptr::null(),
    ];
    launch(ptr::null(), if size == 0 { ptr::null() } else { block.as_ptr() })
}

/// # Safety
/// If there are `offsets`, there is one for each of the kernel's parameters, and `params` holds them all.
#[inline(always)]
unsafe fn launch(
    api: &Api,
    stream: usize,
    function: usize,
    geometry: Geometry,
    params: &[u8],
    offsets: &[u32],
) -> Result<()> {
    let Geometry { grid: grid @ [gx, gy, gz], block: block @ [bx, by, bz], shared, cooperative, cluster } = geometry;
    if cooperative && offsets.is_empty() && !params.is_empty() {
        let message = "a cooperative launch needs the kernel's signature; load it from source or PTX";
        return Err(Error::cuda(status::NOT_SUPPORTED, message));
    }
    let config = LaunchConfig { grid, block, shared, stream, attributes: ptr::null(), attribute_count: 0 };
    // SAFETY: the driver reads the configuration and each parameter, all of which lie inside `params`, before it returns.
    with_params(params, offsets, |each, extra| unsafe {
        match cluster {
            Some(cluster) => {
                let mut attributes = [CLUSTER_DIMENSION, COOPERATIVE].map(|id| LaunchAttribute { id, value: [0; 16] });
                attributes[0].value[..3].copy_from_slice(&cluster.map(u32::from));
                attributes[1].value[0] = 1;
                let attribute_count = 1 + u32::from(cooperative);
                api.cuLaunchKernelEx(
                    &LaunchConfig { attributes: attributes.as_ptr(), attribute_count, ..config },
                    function,
                    each,
                    extra,
                )
            }
            None if cooperative => {
                api.cuLaunchCooperativeKernel(function, gx, gy, gz, bx, by, bz, shared, stream, each)
            }
            None if api.launches_by_config() => api.cuLaunchKernelEx(&config, function, each, extra),
            None => api.cuLaunchKernel(function, gx, gy, gz, bx, by, bz, shared, stream, each, extra),
        }
    })
}
