//! Native code that the CPU device runs on its memory, in a stream's order.

use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

/// Work that can be done a slice at a time, and any number of times over.
pub trait HostWork: Send + Sync {
    /// What messages call it.
    fn name(&self) -> &str;

    /// Whether it ends so soon that the host's other threads need not run meanwhile.
    fn is_brief(&self) -> bool;

    /// Does a few milliseconds of the work, and gives true at its end. `progress` is its own, and starts at 0.
    /// It runs under a lock, so it must not call the host or a device, or leave a thread of its own at work.
    ///
    /// # Safety
    /// `memory` must have the start of each operand's allocation, or null where it has none. The device keeps kernels
    /// and copies away from them during the call.
    unsafe fn advance(&self, memory: &[*mut u8], progress: &mut usize) -> bool;
}

/// What work does with a range of bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Usage {
    Reads,
    WritesSome,
    WritesAll,
}

#[derive(Clone, Debug)]
pub struct Region {
    /// The start of the allocation, or 0 if there is none.
    pub device: u64,
    /// The host's address for it, if it is managed.
    pub host: usize,
    /// The offset in it that the work takes for its start.
    pub origin: usize,
    pub bytes: Range<usize>,
    pub usage: Usage,
}

pub struct HostOp {
    pub work: Arc<dyn HostWork>,
    pub regions: SmallVec<[Region; 4]>,
}

impl std::fmt::Debug for HostOp {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.work.name())
    }
}
