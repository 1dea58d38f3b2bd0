//! The work that a stream runs, in the driver's terms.

use std::sync::Arc;

use super::host_work::HostOp;
use super::types::{RawContext, RawFunction};

/// One side of a copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// Device or managed memory of any context.
    Device(u64),
    /// The host address of memory given to [`super::Driver::host_register`].
    Host(usize),
}

/// The contexts of the two sides of a copy of device memory, where either is not the stream's own.
#[derive(Clone, Copy, Debug)]
pub struct Peers {
    pub to: RawContext,
    pub from: RawContext,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Geometry {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    /// Bytes of dynamic shared memory for each block.
    pub shared: u32,
    pub cooperative: bool,
}

impl Geometry {
    pub fn new(grid: [u32; 3], block: [u32; 3]) -> Self {
        Self { grid, block, shared: 0, cooperative: false }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Op<'a> {
    /// `params` is the whole block of parameters, and `offsets` says where each begins.
    /// `offsets` is empty if the layout is unknown.
    Launch {
        function: RawFunction,
        geometry: Geometry,
        params: &'a [u8],
        offsets: &'a [u32],
        /// Whether the machine code may want them elsewhere than at `offsets`, so that the driver must place each.
        one_by_one: bool,
    },
    Copy {
        to: Place,
        from: Place,
        bytes: u64,
        peers: Option<Peers>,
    },
    Copy2D {
        to: Place,
        to_pitch: u64,
        from: Place,
        from_pitch: u64,
        width: u64,
        height: u64,
        peers: Option<Peers>,
    },
    /// Sets `count` elements of `size` bytes (1, 2 or 4) to the low bytes of `value`.
    Memset {
        to: u64,
        value: u32,
        size: u8,
        count: u64,
    },
    /// For the CPU device alone.
    Host(&'a Arc<HostOp>),
    /// Moves managed memory to a device, or to the host.
    Prefetch {
        address: u64,
        bytes: u64,
        device: Option<i32>,
    },
}
