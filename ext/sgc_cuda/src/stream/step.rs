//! A recorded operation, which owns what an [`Op`] borrows.

use std::sync::Arc;

use crate::driver::{Geometry, HostOp, Op, Place, RawFunction, Region};
use crate::memory::Allocation;

#[derive(Clone)]
pub enum Step {
    Launch { function: RawFunction, geometry: Geometry, params: Vec<u8>, offsets: Vec<u32>, one_by_one: bool },
    Host(Arc<HostOp>),
    Other(Op<'static>),
}

/// Where the memory that an operation was recorded with has gone.
pub struct Move<'a> {
    pub from: u64,
    pub len: u64,
    pub to: &'a Allocation,
    pub offset: u64,
}

impl Move<'_> {
    pub fn of(&self, address: u64) -> u64 {
        self.to.address() + self.offset + (address - self.from)
    }
}

impl Step {
    /// None for a prefetch, which no graph can hold.
    pub fn of(op: &Op<'_>) -> Option<Self> {
        Some(match *op {
            Op::Launch { function, geometry, params, offsets, one_by_one, .. } => {
                Self::Launch { function, geometry, params: params.to_vec(), offsets: offsets.to_vec(), one_by_one }
            }
            // The driver cannot capture its peer calls.
            Op::Copy { to, from, bytes, .. } => Self::Other(Op::Copy { to, from, bytes, peers: None }),
            Op::Copy2D { to, to_pitch, from, from_pitch, width, height, .. } => {
                Self::Other(Op::Copy2D { to, to_pitch, from, from_pitch, width, height, peers: None })
            }
            Op::Memset { to, value, size, count } => Self::Other(Op::Memset { to, value, size, count }),
            Op::Texels { texels, shape, linear, fills } => Self::Other(Op::Texels { texels, shape, linear, fills }),
            Op::Host(op) => Self::Host(op.clone()),
            Op::Prefetch { .. } => return None,
        })
    }

    pub fn op(&self) -> Op<'_> {
        match *self {
            Self::Launch { function, geometry, ref params, ref offsets, one_by_one } => {
                Op::Launch { function, geometry, params, offsets, one_by_one, views: &[] }
            }
            Self::Host(ref op) => Op::Host(op),
            Self::Other(op) => op,
        }
    }

    /// Moves the addresses of any operation but a launch, whose parameters do not say which of them are addresses.
    pub fn relocate(&mut self, moves: &[Move]) {
        let holding = |address: u64| moves.iter().find(|moved| address.wrapping_sub(moved.from) < moved.len);
        let shift = |address: &mut u64| *address = holding(*address).map_or(*address, |moved| moved.of(*address));
        match self {
            Self::Other(Op::Copy { to, from, .. } | Op::Copy2D { to, from, .. }) => {
                for place in [to, from] {
                    if let Place::Device(address) = place {
                        shift(address);
                    }
                }
            }
            Self::Other(Op::Memset { to: address, .. } | Op::Texels { linear: address, .. }) => shift(address),
            Self::Host(op) => {
                let relocated = |region: &Region| match holding(region.device) {
                    Some(&Move { to, offset, .. }) => Region {
                        device: to.address(),
                        host: to.host_address(),
                        origin: offset as usize,
                        bytes: region.bytes.start + offset as usize..region.bytes.end + offset as usize,
                        usage: region.usage,
                    },
                    None => region.clone(),
                };
                *op = Arc::new(HostOp { work: op.work.clone(), regions: op.regions.iter().map(relocated).collect() });
            }
            _ => {}
        }
    }
}
