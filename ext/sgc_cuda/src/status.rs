//! The driver's status codes that this crate raises or acts on, numbered as in CUDA 12 and 13.

pub const INVALID_VALUE: u32 = 1;
pub const OUT_OF_MEMORY: u32 = 2;
pub const NOT_INITIALIZED: u32 = 3;
pub const STUB_LIBRARY: u32 = 34;
pub const NO_DEVICE: u32 = 100;
pub const INVALID_DEVICE: u32 = 101;
pub const INVALID_IMAGE: u32 = 200;
pub const INVALID_CONTEXT: u32 = 201;
pub const NO_BINARY_FOR_GPU: u32 = 209;
pub const UNSUPPORTED_LIMIT: u32 = 215;
pub const PEER_ACCESS_UNSUPPORTED: u32 = 217;
pub const INVALID_PTX: u32 = 218;
pub const SHARED_OBJECT_INIT_FAILED: u32 = 303;
pub const OPERATING_SYSTEM: u32 = 304;
pub const INVALID_HANDLE: u32 = 400;
pub const NOT_FOUND: u32 = 500;
pub const NOT_READY: u32 = 600;
pub const ILLEGAL_ADDRESS: u32 = 700;
pub const LAUNCH_OUT_OF_RESOURCES: u32 = 701;
pub const LAUNCH_TIMEOUT: u32 = 702;
pub const PEER_ACCESS_ALREADY_ENABLED: u32 = 704;
pub const PEER_ACCESS_NOT_ENABLED: u32 = 705;
pub const ASSERT: u32 = 710;
pub const MISALIGNED_ADDRESS: u32 = 716;
pub const LAUNCH_FAILED: u32 = 719;
pub const COOPERATIVE_LAUNCH_TOO_LARGE: u32 = 720;
pub const NOT_PERMITTED: u32 = 800;
pub const NOT_SUPPORTED: u32 = 801;
pub const STREAM_CAPTURE_UNSUPPORTED: u32 = 900;
pub const UNKNOWN: u32 = 999;

/// Whether the status reports something that a running kernel did.
pub fn is_kernel_fault(status: u32) -> bool {
    matches!(status, ILLEGAL_ADDRESS | LAUNCH_TIMEOUT | ASSERT | 714..=LAUNCH_FAILED)
}
