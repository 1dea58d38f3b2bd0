//! What an array and its views share: the node that they now stand for.
//!
//! Memory that can change without passing through here is *exposed*, and what reads it is evaluated at once.

use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use sgc_cuda::sync::{Guard, Lock, Slot};
use sgc_cuda::{Allocation, Context, DType, Error, Result, status};

use crate::graph::{Node, Work};
use crate::layout::Layout;
use crate::schedule::{Scheduler, Turn};

pub struct Storage {
    pub context: Arc<Context>,
    pub dtype: DType,
    pub managed: bool,
    pub exposed: AtomicBool,
    /// Whether [`super::Array::into_own`] has given it out.
    pub taken: AtomicBool,
    state: Lock<State>,
    /// The last answer of `settled_address`, or 0 if the state has been locked since.
    settled: AtomicU64,
}

pub struct State {
    /// `None` once it is freed. No other storage has this node.
    node: Option<Arc<Node>>,
    /// The nodes that read a part of `node`, which a write elsewhere need not disturb.
    pub slices: Vec<Slice>,
    /// The thread that has given the memory to kernels: 0 for none, and `u64::MAX` for several.
    pub launcher: u64,
    /// What pointers to this storage hold, so that they raise once it is freed.
    pub lent: Option<Arc<Slot<Allocation>>>,
    /// What is known of the elements since they last changed.
    pub greatest: Option<Box<Greatest>>,
}

pub struct Slice {
    pub node: Weak<Node>,
    /// The first and the last element that it may read.
    pub span: RangeInclusive<u64>,
}

/// The greatest of some indices, which spares their next use a wait.
#[derive(Clone, PartialEq)]
pub struct Greatest {
    pub layout: Layout,
    /// Whether a negative index counted as the length that it needs, less one.
    pub wrapped: bool,
    /// `None` while it is being found.
    pub index: Option<u64>,
}

fn freed() -> Error {
    Error::cuda(status::INVALID_HANDLE, "this DeviceArray, or an array that shares its memory, has been freed")
}

impl State {
    #[inline]
    pub fn node(&self) -> Result<&Arc<Node>> {
        self.node.as_ref().ok_or_else(freed)
    }

    /// Moves on to another node, and gives the old one.
    pub fn replace(&mut self, node: Option<Arc<Node>>) -> Option<Arc<Node>> {
        node.iter().for_each(|node| node.set_owned(true));
        self.slices.clear();
        self.greatest = None;
        std::mem::replace(&mut self.node, node).inspect(|old| old.set_owned(false))
    }
}

impl Storage {
    #[inline]
    pub fn new(context: &Arc<Context>, node: Arc<Node>, managed: bool, exposed: bool) -> Arc<Self> {
        node.set_owned(true);
        let (context, dtype, exposed) = (context.clone(), node.dtype, AtomicBool::new(exposed || managed));
        let state = State { node: Some(node), slices: Vec::new(), launcher: 0, lent: None, greatest: None };
        let (taken, settled) = Default::default();
        Arc::new(Self { context, dtype, managed, exposed, taken, state: Lock::new(state), settled })
    }

    #[inline]
    pub fn lock(&self) -> Guard<'_, State> {
        let state = self.state.lock();
        self.settled.store(0, Relaxed);
        state
    }

    /// The address of the memory, if that is settled, and nothing reads it or may be about to move it.
    #[inline(always)]
    pub fn settled_address(&self) -> Option<u64> {
        Some(self.settled.load(Relaxed)).filter(|&address| address != 0).or_else(|| self.settle())
    }

    fn settle(&self) -> Option<u64> {
        let mut state = self.lock();
        let is_unread = |node: &&Arc<Node>| Arc::strong_count(node) == 1 && Turn::is_free() && !self.is_exposed();
        let address = state.node.as_ref().filter(is_unread)?.settled_address()?;
        state.greatest = None;
        self.settled.store(address, Relaxed);
        Some(address)
    }

    #[inline]
    pub fn is_exposed(&self) -> bool {
        self.exposed.load(Relaxed)
    }

    #[inline]
    pub fn node(&self) -> Result<Arc<Node>> {
        self.context.check()?;
        self.lock().node().cloned()
    }

    /// The node, for one more use.
    ///
    /// One that an earlier program computed without keeping is evaluated now. Were it fused again, a loop that tests
    /// its result at each turn would compute an ever longer chain.
    #[inline]
    pub fn reuse(&self, scheduler: Scheduler) -> Result<Arc<Node>> {
        let node = self.node()?;
        if node.has_been_read() && !matches!(node.work, Work::Given | Work::Position) {
            node.note_reuse();
            let is_alias = || matches!(&node.work, Work::View(layout) if node.depth() == 1 && layout.is_contiguous());
            if !node.is_ready() && !is_alias() {
                scheduler.evaluate_if_room(&node)?;
            }
        }
        Ok(node)
    }

    /// Lets `make` build a [`Node::slice`] of the node, which reads no element outside `span`.
    pub fn slice(
        &self,
        scheduler: Scheduler,
        span: RangeInclusive<u64>,
        make: impl FnOnce(Arc<Node>) -> Arc<Node>,
    ) -> Result<Arc<Node>> {
        self.reuse(scheduler)?;
        let mut state = self.lock();
        let slice = make(state.node()?.clone());
        if state.slices.len() == state.slices.capacity() {
            state.slices.retain(|slice| slice.node.strong_count() > 0);
            let room = state.slices.len();
            state.slices.reserve(room);
        }
        state.slices.push(Slice { node: Arc::downgrade(&slice), span });
        Ok(slice)
    }

    pub fn free(&self) {
        let mut state = self.lock();
        let (node, lent) = (state.replace(None), state.lent.take());
        drop(state);
        drop((node, lent.map(|slot| slot.take())));
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        self.state.get_mut().node.iter().for_each(|node| node.set_owned(false));
    }
}
