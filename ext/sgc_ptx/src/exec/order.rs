//! What is known to have happened before what, among the threads of a block.
//!
//! Time moves on at each synchronisation, and each thread knows up to what time it is ordered after each other. Where
//! exactness would be costly, more is taken to be ordered than is: a race may be missed, but a correct kernel is never
//! flagged.

use crate::code::{LANES, lanes};

/// An access, as its time, whether it is strong, its step and its thread. Zero is older than every barrier.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Record(u64);

impl Record {
    #[inline]
    pub fn time(self) -> u32 {
        (self.0 >> 33) as u32
    }

    #[inline]
    pub fn is_strong(self) -> bool {
        self.0 >> 32 & 1 == 1
    }

    pub fn pc(self) -> usize {
        self.0 as u32 as usize >> 10
    }

    #[inline]
    pub fn thread(self) -> usize {
        self.0 as usize & 0x3ff
    }

    /// The same access by a later lane.
    #[inline]
    pub fn plus(self, lanes: usize) -> Record {
        Record(self.0 + lanes as u64)
    }
}

/// For each warp or lane, the time before which its accesses are known to have happened.
pub type Clock = [u32; LANES];

/// Time stops here, and all that follows counts as ordered.
const END_OF_TIME: u32 = u32::MAX >> 1;

fn join(clock: &mut Clock, other: &Clock) {
    clock.iter_mut().zip(other).for_each(|(time, other)| *time = (*time).max(*other));
}

#[derive(Clone, Default)]
struct WarpClocks {
    /// What all its lanes know of each warp, itself included.
    warps: Clock,
    /// What each lane knows of the others. Empty until some of them synchronise without the rest.
    lanes: Vec<Clock>,
}

/// What a block has handed on to other blocks.
#[derive(Clone, Copy, Default)]
pub struct Published {
    /// Its writes, by a fence or a release.
    writes: Clock,
    /// Its reads before this time, by any strong write after them.
    reads: u32,
}

impl Published {
    pub fn covers(&self, record: Record, is_read: bool) -> bool {
        record.time() < self.writes[record.thread() / LANES] || (is_read && record.time() < self.reads)
    }

    pub fn has_writes(&self) -> bool {
        self.writes != [0; LANES]
    }
}

pub struct Order {
    now: u32,
    last_barrier: u32,
    warps: Vec<WarpClocks>,
    /// What has been handed on through fences, locks and flags.
    released: Clock,
    lockstep: bool,
    pub published: Option<Published>,
    /// Whether the block has read anything by which another might have handed on its work.
    pub has_acquired: bool,
}

impl Order {
    pub fn new(warps: usize, lockstep: bool) -> Order {
        let warps = vec![WarpClocks::default(); warps];
        Order { now: 1, last_barrier: 1, warps, released: [0; LANES], lockstep, published: None, has_acquired: false }
    }

    pub fn is_old(&self) -> bool {
        self.now > END_OF_TIME / 2
    }

    /// An access now, by the first lane of a warp.
    #[inline]
    pub fn record(&self, warp: usize, pc: usize, strong: bool) -> Record {
        Record(u64::from(self.now) << 33 | u64::from(strong) << 32 | ((pc << 10) | (warp * LANES)) as u64)
    }

    /// Whether nothing has synchronised since.
    pub fn is_current(&self, record: Record) -> bool {
        record.time() == self.now
    }

    #[inline]
    pub fn is_past(&self, record: Record) -> bool {
        record.time() < self.last_barrier
    }

    #[inline]
    pub fn is_before(&self, record: Record, thread: usize) -> bool {
        self.is_past(record) || record.thread() == thread || self.is_known(record, thread)
    }

    fn is_known(&self, record: Record, thread: usize) -> bool {
        let (clocks, other) = (&self.warps[thread / LANES], record.thread());
        let known_to_lane =
            || clocks.lanes.get(thread % LANES).is_some_and(|clock| record.time() < clock[other % LANES]);
        record.time() < clocks.warps[other / LANES]
            || (other / LANES == thread / LANES && (self.lockstep || known_to_lane()))
    }

    fn tick(&mut self) -> u32 {
        if self.now == END_OF_TIME {
            self.last_barrier = u32::MAX;
            return u32::MAX;
        }
        self.now += 1;
        self.now
    }

    /// Orders everything in the block so far before everything to come.
    pub fn barrier(&mut self) {
        self.last_barrier = self.tick();
    }

    /// Orders what the `arrived` warps did before what the `waiting` ones will do.
    pub fn partial_barrier(&mut self, arrived: u32, waiting: u32) {
        let (now, mut known) = (self.tick(), [0; LANES]);
        for warp in lanes(arrived) {
            join(&mut known, &self.warps[warp].warps);
            known[warp] = now;
        }
        lanes(waiting).for_each(|warp| join(&mut self.warps[warp].warps, &known));
    }

    pub fn warp_barrier(&mut self, warp: usize, members: u32, live: u32) {
        let now = self.tick();
        let clocks = &mut self.warps[warp];
        if members == live {
            clocks.warps[warp] = now;
            return;
        }
        clocks.lanes.resize(LANES, [0; LANES]);
        let mut known = [0; LANES];
        for lane in lanes(members) {
            join(&mut known, &clocks.lanes[lane]);
            known[lane] = now;
        }
        lanes(members).for_each(|lane| clocks.lanes[lane] = known);
    }

    /// Hands on what a warp has done, to whichever of the block later acquires.
    pub fn release(&mut self, warp: usize) {
        let now = self.tick();
        join(&mut self.released, &self.warps[warp].warps);
        self.released[warp] = now;
    }

    /// The same, to other blocks too.
    pub fn publish(&mut self, warp: usize) {
        self.release(warp);
        let writes = &mut self.published.get_or_insert_default().writes;
        join(writes, &self.released);
        join(writes, &[self.last_barrier; LANES]);
    }

    /// A strong write to global memory, which may tell other blocks that this one has read what it needs.
    pub fn signal(&mut self) {
        self.published.get_or_insert_default().reads = self.tick();
    }

    /// A strong read, which may be the taking of a lock or the seeing of a flag.
    pub fn acquire(&mut self, warp: usize, from_grid: bool) {
        join(&mut self.warps[warp].warps, &self.released);
        self.has_acquired |= from_grid;
    }
}
