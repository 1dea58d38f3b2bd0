//! What the CPU device says about itself: compute capability 8.0, with the shared memory of the largest GPUs.

use crate::settings::CpuSettings;
use crate::{Error, Result, status};

use sgc_ptx::{MAX_SHARED_BYTES, MULTIPROCESSORS};

pub const DRIVER_VERSION: i32 = 13000;
pub const ARCHITECTURE: u32 = 80;
pub const WARP: u32 = 32;
pub const BLOCK_THREADS: u32 = 1024;
pub const BLOCK_DIMS: [u32; 3] = [1024, 1024, 64];
pub const GRID_DIMS: [u32; 3] = [i32::MAX as u32, 65535, 65535];
pub const PITCH: u32 = i32::MAX as u32;
pub const TEXTURE_ALIGNMENT: u32 = 512;
/// What a block may use without opting in, and with.
pub const BLOCK_SHARED: u32 = 48 << 10;
pub const BLOCK_SHARED_OPT_IN: u32 = MAX_SHARED_BYTES as u32;
pub const RESERVED_SHARED: u32 = 1024;
pub const MULTIPROCESSOR_SHARED: u32 = BLOCK_SHARED_OPT_IN + RESERVED_SHARED;
pub const MULTIPROCESSOR_THREADS: u32 = 2048;
pub const MULTIPROCESSOR_BLOCKS: u32 = 32;

/// The value of a `CUdevice_attribute`, if CUDA 13.0 has one of that number.
pub fn device_attribute(device: i32, attribute: u32) -> Option<i32> {
    let value = match attribute {
        1 => BLOCK_THREADS,
        2..=4 => BLOCK_DIMS[attribute as usize - 2],
        5..=7 => GRID_DIMS[attribute as usize - 5],
        8 => BLOCK_SHARED,
        9 => 64 << 10, // constant memory
        10 => WARP,
        11 => PITCH,
        12 | 82 => 64 << 10,  // registers of a block, and of a multiprocessor
        13 | 36 => 1_000_000, // clock rates in kHz
        14 | 30 => TEXTURE_ALIGNMENT,
        16 => MULTIPROCESSORS,
        33 => device as u32 + 1, // PCI bus
        37 => 64,                // memory bus width
        38 => 1 << 20,           // L2 cache
        39 => MULTIPROCESSOR_THREADS,
        40 | 87 => 2, // copy engines; speed of float over double
        51 => 32,     // texture pitch alignment
        75 => ARCHITECTURE / 10,
        76 => ARCHITECTURE % 10,
        81 => MULTIPROCESSOR_SHARED,
        85 => device as u32, // board group
        97 => BLOCK_SHARED_OPT_IN,
        106 => MULTIPROCESSOR_BLOCKS,
        111 => RESERVED_SHARED,

        // Overlapped copies, mapped host memory, concurrent kernels, unified addressing, stream priorities,
        // L1 caches, managed memory, preemption, registered host memory, cooperative launch, memory pools, clusters.
        15 | 19 | 31 | 41 | 78..=80 | 83 | 89..=91 | 95 | 99 | 115 | 120 | 126 => 1,

        // The extents of textures and surfaces.
        21 | 22 | 56 | 70 => 1 << 17,
        23 | 57 => 1 << 16,
        27 | 28 | 42 | 45 | 46 | 49 | 52 | 53 | 55 | 61 | 63 | 64 | 66 | 67 | 73 | 74 | 77 => 1 << 15,
        24..=26 | 58..=60 => 1 << 14,
        47 | 48 => 1 << 13,
        29 | 43 | 62 | 65 => 2048,
        54 | 68 => 2046,
        69 => 1 << 28,
        71 => 65000,
        72 => 2_097_120,

        131 | 134 => return Some(-1), // NUMA nodes
        0 | 148.. => return None,
        _ => 0,
    };
    Some(value as i32)
}

pub fn check_device(settings: &CpuSettings, device: i32) -> Result<()> {
    if (0..settings.devices).contains(&device) {
        return Ok(());
    }
    let message = format!("there is no CPU device {device}; SGC_CPU_DEVICES is {}", settings.devices);
    Err(Error::cuda(status::INVALID_DEVICE, message))
}
