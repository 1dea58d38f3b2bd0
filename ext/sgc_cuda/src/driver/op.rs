//! The work that a stream runs, in the driver's terms.

use std::ops::Range;
use std::sync::Arc;

use super::host_work::HostOp;
use super::texels::TexelShape;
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
    /// The blocks of a cluster along each axis, if the launch names that.
    pub cluster: Option<[u8; 3]>,
}

impl Geometry {
    pub fn new(grid: [u32; 3], block: [u32; 3]) -> Self {
        Self { grid, block, shared: 0, cooperative: false, cluster: None }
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
        /// For the CPU device's checks, the arrays among them that are parts of their allocations.
        views: &'a [Range<u64>],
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
    /// Copies packed device memory into a CUDA array if it `fills`, and otherwise out of one.
    Texels {
        texels: u64,
        shape: TexelShape,
        linear: u64,
        fills: bool,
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

impl Op<'_> {
    /// Bytes that differ if a graph's arguments have changed the operation.
    pub fn operands(&self) -> Vec<u8> {
        match self {
            Self::Launch { params, .. } => params.to_vec(),
            other => format!("{other:?}").into_bytes(),
        }
    }
}

/// The operations of a graph. None is a prefetch.
pub struct GraphPlan<'a> {
    /// Each with the earlier ones that it follows.
    pub steps: Vec<(Op<'a>, &'a [usize])>,
    /// Those whose addresses and parameters may differ from one replay to the next.
    pub varying: &'a [usize],
}

impl GraphPlan<'_> {
    pub fn is_chain(&self) -> bool {
        self.steps.iter().enumerate().skip(1).all(|(index, (_, after))| *after == [index - 1])
    }
}
