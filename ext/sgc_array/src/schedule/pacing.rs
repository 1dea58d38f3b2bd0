//! Evaluating work that nobody has asked for yet, so that pending work stays small.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};

use sgc_cuda::Result;
use sgc_cuda::sync::Lock;

use super::evaluate::Scheduler;
use super::thrift;
use crate::graph::Node;

/// The longest chain of pending nodes.
const MAX_DEPTH: u32 = 48;
/// Where a longer one is cut. The nodes above the cut show which values the loop carries on to its next turn.
const CUT_DEPTHS: std::ops::RangeInclusive<u32> = 18..=36;
/// How many small results may wait, each holding large inputs, before the oldest is evaluated. Fewer may if
/// those inputs could be half of the device.
const MAX_SMALL: usize = 16;
/// Inputs smaller than this are not worth a launch to be rid of.
const LARGE_BYTES: u64 = 1 << 16;
/// Nor these even when the device is full.
const NEGLIGIBLE_BYTES: u64 = 1 << 13;

static SMALL: Lock<VecDeque<Small>> = Lock::new(VecDeque::new());

struct Small {
    node: Weak<Node>,
    context: u64,
    holds: u64,
}

impl Scheduler<'_> {
    /// Leaves a node, which an array now holds, for later.
    #[inline]
    pub fn defer(&self, node: &Arc<Node>) -> Result<()> {
        if node.holds >= NEGLIGIBLE_BYTES {
            sgc_cuda::memory::set_relief(Scheduler::relieve);
            thrift::remember(self.stream.context(), node);
        }
        if node.depth() > MAX_DEPTH {
            self.shorten(node)?;
        }
        if node.holds >= LARGE_BYTES && node.is_small() { self.queue_small(node) } else { Ok(()) }
    }

    /// Cuts a long chain at the same place in a loop's body each time, so that the pieces are the same program.
    ///
    /// That place is the node with the least signature, which depends only on the operations around it. A node that
    /// the next one broadcasts is the first choice, as it would run on its own anyway. One that is larger than its
    /// inputs is the last.
    fn shorten(&self, root: &Arc<Node>) -> Result<()> {
        while root.measure_depth() > MAX_DEPTH {
            let (mut above, mut best) = (root.clone(), None);
            while let Some(node) = above.deepest_operand().filter(|node| node.depth() >= *CUT_DEPTHS.start()) {
                let rank = (node.bytes() > node.holds, node.size >= above.size, node.signature[2]);
                if CUT_DEPTHS.contains(&node.depth()) && best.as_ref().is_none_or(|(best, _)| rank < *best) {
                    best = Some((rank, node.clone()));
                }
                above = node;
            }
            self.make_ready(best.as_ref().map_or(root, |(_, cut)| cut))?;
        }
        Ok(())
    }

    /// A result that no other work has taken up in all this time was made for its own sake.
    fn queue_small(&self, node: &Arc<Node>) -> Result<()> {
        let context = self.stream.context();
        let mut small = SMALL.lock();
        small.push_back(Small { node: Arc::downgrade(node), context: context.id(), holds: node.holds });
        loop {
            let holds: u64 = small.iter().map(|waiting| waiting.holds).sum();
            let is_full = small.len() > MAX_SMALL || (small.len() > 1 && holds > context.total_memory() / 2);
            let Some(oldest) = is_full.then(|| small.pop_front()).flatten() else { return Ok(()) };
            drop(small);
            let is_unused = |node: &Arc<Node>| node.is_owned() && !node.is_computed() && node.waiting() == 0;
            if let Some(node) = oldest.node.upgrade().filter(|node| oldest.context == context.id() && is_unused(node)) {
                self.evaluate_if_room(&node)?;
            }
            small = SMALL.lock();
        }
    }
}
