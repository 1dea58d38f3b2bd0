//! Which streams have used an allocation, so that array work on one stream can be ordered with any work on another.
//!
//! Two kernels on two streams are not ordered, as in CUDA, and neither are two reads by array work. The default stream
//! is ordered with all others anyway, and is not listed.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use crate::Result;
use crate::context::Queue;
use crate::sync::Lock;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Usage {
    ArrayRead,
    ArrayWrite,
    /// A kernel, a copy or a graph, which may do either.
    Other,
}

#[derive(Default)]
pub struct Users {
    uses: Lock<Vec<Use>>,
    /// The address of the queue that made the latest use, if that was [`Usage::Other`].
    latest: AtomicUsize,
}

struct Use {
    queue: Weak<Queue>,
    usage: Usage,
    /// The queues that already wait for it.
    followers: Vec<Weak<Queue>>,
}

impl Users {
    /// Makes `queue` wait for the earlier uses that this one must follow, and notes this one.
    #[inline]
    pub fn enter(&self, queue: &Arc<Queue>, usage: Usage) -> Result<()> {
        let is_repeat = usage == Usage::Other && self.latest.load(Relaxed) == Arc::as_ptr(queue) as usize;
        if is_repeat { Ok(()) } else { self.enter_anew(queue, usage) }
    }

    #[inline(never)]
    fn enter_anew(&self, queue: &Arc<Queue>, usage: Usage) -> Result<()> {
        let is_ours = |other: &Weak<Queue>| other.as_ptr() == Arc::as_ptr(queue);
        let leads = |earlier: &Use| {
            let conflicts = earlier.usage != usage || usage == Usage::ArrayWrite;
            conflicts && !is_ours(&earlier.queue) && !earlier.followers.iter().any(is_ours)
        };
        let leaders: Vec<_> = self.uses.lock().iter().filter(|u| leads(u)).filter_map(|u| u.queue.upgrade()).collect();
        leaders.iter().filter(|leader| leader.is_pending()).try_for_each(|leader| queue.follow(leader))?;

        let mut uses = self.uses.lock();
        // Whatever follows a write follows all that came before it.
        let is_replaced =
            |earlier: &Use| usage == Usage::ArrayWrite || (earlier.usage == usage && is_ours(&earlier.queue));
        uses.retain(|earlier| earlier.queue.strong_count() > 0 && !is_replaced(earlier));
        for earlier in uses.iter_mut().filter(|earlier| leads(earlier)) {
            earlier.followers.retain(|follower| follower.strong_count() > 0);
            earlier.followers.push(Arc::downgrade(queue));
        }
        uses.push(Use { queue: Arc::downgrade(queue), usage, followers: Vec::new() });
        self.latest.store(if usage == Usage::Other { Arc::as_ptr(queue) as usize } else { 0 }, Relaxed);
        Ok(())
    }
}
