//! What code is compiled for.

use crate::libraries::Hardware;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    /// A cubin for this compute capability, or PTX if NVRTC is too old to know it.
    Gpu { major: i32, minor: i32 },
    /// PTX for `compute_80`, with line numbers.
    Cpu,
}

impl Target {
    /// The card, with the driver that is in use.
    pub fn hardware(self) -> Option<Hardware> {
        let Self::Gpu { major, minor } = self else { return None };
        let driver = crate::driver::chosen().ok().filter(|driver| driver.is_gpu());
        Some(Hardware { driver: driver.and_then(|driver| driver.version().ok()), capability: (major, minor) })
    }
}
