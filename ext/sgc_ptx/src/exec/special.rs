//! The values that a thread is given: parameters, special registers, and the addresses of its local variables.

use super::MULTIPROCESSORS;
use super::form::{Head, narrow_line, uniform};
use super::step::{Core, first};
use super::stop::{Stepped, stop};
use crate::code::{Op, Special};
use crate::math::{Int, from_bytes};
use crate::{FaultKind, address};

impl Core<'_, '_> {
    /// Those that the inner loop does not know.
    pub fn given(&mut self, op: &Op, mask: u32) -> Stepped<Head> {
        match *op {
            Op::Special { which, .. } => self.special(which),
            Op::Param { offset, ty, .. } => match self.grid.launch.params.get(offset..offset + ty.bytes()) {
                Some(bytes) => Ok(uniform(Int::of(ty).extend(from_bytes(bytes)))),
                None => stop(FaultKind::OutOfBounds, first(mask), "out-of-bounds read past the kernel's parameters"),
            },
            Op::LocalAddress { address, .. } => {
                Ok(uniform(address.wrapping_add(address::frame_address(self.group.frame.stack))))
            }
            _ => Ok(Head::default()),
        }
    }

    fn special(&mut self, which: Special) -> Stepped<Head> {
        let launch = &self.grid.launch;
        Ok(uniform(match which {
            Special::Thread(_) | Special::BlockSize(_) | Special::Block(_) => 0,
            Special::Lane => return Ok(narrow_line(0, 1)),
            Special::GridSize(axis) => launch.grid[axis].into(),
            Special::ClusterSize(axis) => launch.cluster_shape()[axis].into(),
            Special::ClusterBlocks => launch.cluster_blocks() as u64,
            Special::ClusterRank => self.block.rank as u64,
            Special::HasClusters => launch.cluster.is_some().into(),
            Special::Warp => self.warp.index as u64,
            Special::Multiprocessor => self.block.number % u64::from(MULTIPROCESSORS),
            Special::ActiveMask => self.group.mask.into(),
            Special::Clock => {
                self.memory.in_turn()?;
                self.work() + self.tally.slept
            }
            Special::Instructions => {
                self.memory.in_turn()?;
                self.tally.thread_instructions
            }
            Special::DynamicShared => launch.dynamic_shared as u64,
            Special::TotalShared => (self.plan.static_shared + launch.dynamic_shared) as u64,
            Special::Workspace => {
                self.block.missed_workspace = self.grid.workspace.is_none();
                self.grid.workspace.unwrap_or(0)
            }
        }))
    }
}
