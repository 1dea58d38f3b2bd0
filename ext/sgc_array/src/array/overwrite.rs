//! Changing a storage's elements, while every node that read them keeps its value.
//!
//! Most such nodes belong to temporaries that only wait for the garbage collector, but nothing tells which. So the
//! cheapest way is taken that is right for all of them: write the new elements somewhere else, or copy the few that
//! are read, or collect garbage if that costs less than a copy, or at last copy everything.

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use sgc_cuda::{Allocation, Result, Span, host};

use super::storage::{State, Storage};
use crate::graph::{Node, Work};
use crate::layout::Layout;
use crate::schedule::{Scheduler, Target, Turn};

/// What a launch costs, as a number of elements copied.
const LAUNCH: u64 = 4096;
/// How long the latest collection of young objects took.
static COLLECTION_NANOSECONDS: AtomicU64 = AtomicU64::new(300_000);

/// A number for this thread, or `u64::MAX` if tasks take turns on it.
#[inline]
fn launcher() -> u64 {
    thread_local!(static PLACE: u8 = const { 0 });
    if host::is_task() { u64::MAX } else { PLACE.with(|place| std::ptr::from_ref(place) as u64) }
}

/// What stands in the way of a write.
enum Readers {
    None,
    /// Nodes that read so little that they can have copies of their own.
    Few(Vec<Arc<Node>>),
    Many,
}

impl State {
    /// The readers of `span`, if the caller holds the node once.
    fn readers(&mut self, node: &Arc<Node>, span: &RangeInclusive<u64>) -> Readers {
        if Arc::strong_count(node) > 2 + node.slices() {
            return Readers::Many;
        }
        let mut readers = Vec::new();
        self.slices.retain(|slice| {
            let overlaps = slice.span.start() <= span.end() && span.start() <= slice.span.end();
            let pending = || slice.node.upgrade().filter(|reader| !reader.is_ready());
            !overlaps || pending().map(|reader| readers.push(reader)).is_some()
        });
        match readers.iter().fold(0u64, |cost, reader| cost.saturating_add(reader.size + LAUNCH)) {
            0 => Readers::None,
            cost if cost < node.size / 2 => Readers::Few(readers),
            _ => Readers::Many,
        }
    }

    fn has(&self, node: &Arc<Node>) -> Result<bool> {
        Ok(Arc::ptr_eq(self.node()?, node))
    }

    /// Whether the elements may move to other memory. Another thread could be about to launch a kernel on this one.
    fn is_movable(&self) -> bool {
        self.launcher == 0 || (self.launcher == launcher() && self.launcher != u64::MAX)
    }
}

impl Storage {
    /// The memory, for a kernel or a copy that may write to any of it. With `expose`, it may do so at any later time.
    pub fn lend(&self, scheduler: Scheduler, expose: bool) -> Result<Arc<Allocation>> {
        if let Some(memory) = self.try_lend(expose, false)? {
            return Ok(memory);
        }
        let _turn = Turn::take()?;
        loop {
            self.make_writable(scheduler, &(0..=u64::MAX))?;
            if let Some(memory) = self.try_lend(expose, true)? {
                return Ok(memory);
            }
        }
    }

    /// As [`Self::lend`], if the elements are ready, and nothing reads them or may be about to move them.
    #[inline]
    pub fn try_lend(&self, expose: bool, has_turn: bool) -> Result<Option<Arc<Allocation>>> {
        self.context.check()?;
        let mut state = self.lock();
        let node = state.node()?;
        let is_unread = self.is_exposed() || (Arc::strong_count(node) == 1 && (has_turn || Turn::is_free()));
        let Some(memory) = node.memory().filter(|_| is_unread) else { return Ok(None) };
        let launcher = launcher();
        state.launcher = if state.launcher == 0 || state.launcher == launcher { launcher } else { u64::MAX };
        state.greatest = None;
        if expose {
            self.exposed.store(true, Relaxed);
        }
        Ok(Some(memory))
    }

    /// Writes `value` to the elements of `layout`, as moved by `indices`. It is read `at_once` or may be put off.
    pub fn overwrite(&self, scheduler: Scheduler, layout: &Layout, value: &Arc<Node>, write: Write) -> Result<()> {
        let Write { indices, span, at_once, .. } = write;
        if !self.is_exposed() && indices.is_empty() && self.should_move(layout, &span)? {
            return self.move_on(scheduler, layout, value, at_once);
        }
        let memory = self.make_writable(scheduler, &span)?;
        let written = scheduler.write(value, &Target { memory: &memory, layout, indices });
        self.lock().greatest = None;
        written
    }

    /// Whether a write to `layout` would be better made to other memory, to which the rest is then copied.
    pub fn should_move(&self, layout: &Layout, span: &RangeInclusive<u64>) -> Result<bool> {
        let node = self.node()?;
        let mut state = self.lock();
        if self.is_exposed() || !state.is_movable() || layout.size() <= node.size / 2 {
            return Ok(false);
        }
        Ok((layout.size() == node.size && !node.is_ready()) || matches!(state.readers(&node, span), Readers::Many))
    }

    fn move_on(&self, scheduler: Scheduler, layout: &Layout, value: &Arc<Node>, at_once: bool) -> Result<()> {
        let old = self.node()?;
        let is_whole = layout.size() == old.size;
        let new = if is_whole && layout.is_contiguous() && !at_once && !matches!(value.work, Work::Scalar(_)) {
            value.clone().copy_as(&layout.shape)
        } else {
            if !is_whole {
                scheduler.evaluate(&old)?;
            }
            let memory = Allocation::pooled(&self.context, old.bytes())?;
            scheduler.write(value, &Target { memory: &memory, layout, indices: &[] })?;
            for rest in layout.complement(old.size) {
                scheduler.copy_part(&old, &rest, &memory)?;
            }
            Node::ready(memory, self.dtype, old.shape.clone())
        };
        drop(old);
        let mut state = self.lock();
        state.node()?;
        let old = state.replace(Some(new.clone()));
        drop((state, old));
        if new.is_ready() { Ok(()) } else { scheduler.defer(&new) }
    }

    /// The memory, once no pending node reads `span` of it. The caller holds the [`Turn`].
    fn make_writable(&self, scheduler: Scheduler, span: &RangeInclusive<u64>) -> Result<Arc<Allocation>> {
        let (mut collected, mut ran_out) = (false, false);
        loop {
            let node = self.node()?;
            node.note_reuse();
            let memory = scheduler.evaluate(&node)?;
            let mut state = self.lock();
            if !state.has(&node)? {
                continue;
            }
            let readers = if self.is_exposed() { Readers::None } else { state.readers(&node, span) };
            drop(state);
            let outcome = match readers {
                Readers::None => return Ok(memory),
                Readers::Few(readers) => readers.iter().try_for_each(|reader| scheduler.evaluate(reader).map(drop)),
                Readers::Many if !std::mem::replace(&mut collected, true) => self.collect_if_cheaper(memory.len()),
                Readers::Many => self.part_from(scheduler, &node, memory),
            };
            match outcome {
                // Running short of memory collects garbage, which may have been all that needed the copy.
                Err(error) if error.is_out_of_memory() && !std::mem::replace(&mut ran_out, true) => {}
                outcome => outcome?,
            }
        }
    }

    fn collect_if_cheaper(&self, bytes: u64) -> Result<()> {
        let bytes_a_nanosecond = if self.context.is_gpu() { 400 } else { 3 };
        if bytes / bytes_a_nanosecond > COLLECTION_NANOSECONDS.load(Relaxed) {
            let start = Instant::now();
            host::collect_garbage(false)?;
            COLLECTION_NANOSECONDS.store(start.elapsed().as_nanos() as u64, Relaxed);
        } else {
            // One slow collection must not rule out all later ones.
            let estimate = COLLECTION_NANOSECONDS.load(Relaxed);
            COLLECTION_NANOSECONDS.store(estimate - (bytes / bytes_a_nanosecond).min(estimate) / 16, Relaxed);
        }
        Ok(())
    }

    /// Leaves `node` to its readers, and goes on with a new one of the same elements.
    fn part_from(&self, scheduler: Scheduler, node: &Arc<Node>, memory: Arc<Allocation>) -> Result<()> {
        let copy = Allocation::pooled(&self.context, memory.len())?;
        scheduler.stream.claim(&memory, false)?;
        scheduler.stream.claim(&copy, true)?;
        scheduler.stream.copy(&Span::whole(&copy), &Span::whole(&memory))?;
        let mut state = self.lock();
        if state.has(node)? {
            let own = if state.is_movable() {
                copy
            } else {
                Scheduler::take_memory(node, copy);
                memory
            };
            state.replace(Some(Node::ready(own, self.dtype, node.shape.clone())));
        }
        Ok(())
    }
}

/// The rest of what [`Storage::overwrite`] needs.
pub struct Write<'a> {
    pub indices: &'a [(Arc<Node>, (u64, i64))],
    /// The first and the last element that may be written.
    pub span: RangeInclusive<u64>,
    pub at_once: bool,
    /// Held from before the value was read, if that reads the elements that it replaces.
    pub _turn: &'a Turn,
}
