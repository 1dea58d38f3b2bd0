//! Evaluating work that nobody has asked for yet, so that pending work stays small.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};

use foldhash::HashSet;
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
    /// is larger than its inputs is the last choice.
    fn shorten(&self, root: &Arc<Node>) -> Result<()> {
        while measure(root, &mut HashSet::default()) > MAX_DEPTH {
            let deepest = |node: &Arc<Node>| node.operands().into_iter().max_by_key(|operand| operand.depth());
            let chain = std::iter::successors(Some(root.clone()), deepest);
            let cut = chain
                .filter(|node| CUT_DEPTHS.contains(&node.depth()))
                .min_by_key(|node| (node.bytes() > node.holds, node.signature[2]));
            self.evaluate(cut.as_ref().unwrap_or(root))?;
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

/// Brings depths up to date, as nodes below may have been evaluated since they were found.
fn measure(node: &Arc<Node>, seen: &mut HashSet<*const Node>) -> u32 {
    if node.depth() > 1 && seen.insert(Arc::as_ptr(node)) {
        node.settle_depth(1 + node.operands().iter().map(|operand| measure(operand, seen)).max().unwrap_or(0));
    }
    node.depth()
}
