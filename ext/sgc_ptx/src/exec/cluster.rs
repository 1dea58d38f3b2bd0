//! A cluster: blocks that are resident together, take turns, and meet at a barrier of their own.
//!
//! In a launch without clusters, each has one block.

use super::block::{Block, BlockTurn};
use super::context::Context;
use crate::Fault;

#[derive(Default)]
pub struct Cluster {
    blocks: Vec<Block>,
    current: usize,
    /// In this round of turns: whether any block did more than wait, and whether any could run at all.
    progressed: bool,
    ran: bool,
}

impl Cluster {
    /// Makes this the launch's cluster `number`, keeping the buffers of the cluster that it was.
    pub fn start(&mut self, context: &mut Context, number: u64, has_room: bool) -> Result<(), Box<Fault>> {
        self.blocks.resize_with(context.grid.launch.cluster_blocks(), Block::default);
        (self.current, self.progressed, self.ran) = (0, false, false);
        self.blocks.iter_mut().enumerate().try_for_each(|(rank, block)| block.start(context, number, rank, has_room))
    }

    /// Gives the warps of the current block a turn. The result is never `Blocked`.
    pub fn turn(&mut self, context: &mut Context) -> Result<BlockTurn, Box<Fault>> {
        let is_alone = self.blocks.len() == 1;
        let (before, rest) = self.blocks.split_at_mut(self.current);
        let (block, after) = rest.split_at_mut(1);
        let mut peers: Vec<_> = before.iter_mut().chain(after).map(|peer| &mut peer.common).collect();
        let turn = if block[0].common.has_exited { None } else { Some(block[0].turn(context, &mut peers)?) };
        match turn {
            Some(turn @ (BlockTurn::Running | BlockTurn::Finished)) if is_alone => return Ok(turn),
            Some(BlockTurn::Running) => return Ok(BlockTurn::Running),
            Some(BlockTurn::Waiting) => self.ran = true,
            Some(BlockTurn::Finished) => self.progressed = true,
            Some(BlockTurn::Blocked) | None => {}
        }
        self.progressed |= self.try_to_open();
        self.current = (self.current + 1) % self.blocks.len();
        if self.current != 0 {
            return Ok(BlockTurn::Running);
        }
        let Some(unfinished) = self.blocks.iter().find(|block| !block.common.has_exited) else {
            return Ok(BlockTurn::Finished);
        };
        match (std::mem::take(&mut self.progressed), std::mem::take(&mut self.ran)) {
            (true, _) => Ok(BlockTurn::Running),
            (false, true) => Ok(BlockTurn::Waiting),
            (false, false) => Err(unfinished.deadlock(context)),
        }
    }

    /// Opens the cluster's barrier if every thread has arrived or exited.
    fn try_to_open(&mut self) -> bool {
        let warps = || self.blocks.iter().flat_map(|block| &block.warps);
        let is_due =
            warps().all(|warp| warp.live() & !warp.at_cluster == 0) && warps().any(|warp| warp.at_cluster != 0);
        if is_due {
            self.blocks.iter_mut().flat_map(|block| &mut block.warps).for_each(|warp| warp.pass_cluster_barrier());
        }
        is_due
    }
}
