//! Finds accesses to shared memory that nothing orders.
//!
//! Time moves on at each synchronisation. Every cell of shared memory remembers its last write and two reads, and
//! each thread knows up to what time it is ordered after each other. Where exactness would be costly, more is taken
//! to be ordered than is: a race may be missed, but a correct kernel is never flagged.

use crate::code::{LANES, lanes};

/// An access, as its time, step and thread. Zero is older than every barrier.
#[derive(Clone, Copy, Default)]
struct Record(u64);

impl Record {
    fn new(time: u32, pc: usize, thread: usize) -> Record {
        Record(u64::from(time) << 32 | (pc << 10 | thread) as u64)
    }

    fn time(self) -> u32 {
        (self.0 >> 32) as u32
    }

    fn pc(self) -> usize {
        self.0 as u32 as usize >> 10
    }

    fn thread(self) -> usize {
        self.0 as usize & 0x3ff
    }
}

#[derive(Clone, Copy, Default)]
struct Cell {
    write: Record,
    reads: [Record; 2],
}

pub struct Conflict {
    pub offset: usize,
    pub thread: usize,
    pub other_thread: usize,
    pub other_pc: usize,
    pub other_wrote: bool,
}

/// For each warp or lane, the time before which its accesses are known to have happened.
type Clock = [u32; LANES];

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

struct Order {
    now: u32,
    last_barrier: u32,
    warps: Vec<WarpClocks>,
    /// What has been handed on through fences, locks and flags.
    released: Clock,
    lockstep: bool,
}

impl Order {
    #[inline]
    fn is_before(&self, record: Record, thread: usize) -> bool {
        record.time() < self.last_barrier || record.thread() == thread || self.is_known(record, thread)
    }

    fn is_known(&self, record: Record, thread: usize) -> bool {
        let (clocks, other) = (&self.warps[thread / LANES], record.thread());
        let known_to_lane =
            || clocks.lanes.get(thread % LANES).is_some_and(|clock| record.time() < clock[other % LANES]);
        record.time() < clocks.warps[other / LANES]
            || (other / LANES == thread / LANES && (self.lockstep || known_to_lane()))
    }
}

pub struct Detector {
    cells: Vec<Cell>,
    /// The base-2 logarithm of the bytes in a cell.
    shift: u32,
    order: Order,
}

impl Detector {
    /// `granule` is the size of the kernel's narrowest access.
    pub fn new(bytes: usize, granule: usize, warps: usize, lockstep: bool) -> Detector {
        let order = Order {
            now: 1,
            last_barrier: 1,
            warps: vec![WarpClocks::default(); warps],
            released: [0; LANES],
            lockstep,
        };
        Detector { cells: vec![Cell::default(); bytes.div_ceil(granule)], shift: granule.ilog2(), order }
    }

    fn tick(&mut self) -> u32 {
        if self.order.now == u32::MAX {
            *self = Detector::new(
                self.cells.len() << self.shift,
                1 << self.shift,
                self.order.warps.len(),
                self.order.lockstep,
            );
        }
        self.order.now += 1;
        self.order.now
    }

    /// Orders everything in the block so far before everything to come.
    pub fn barrier(&mut self) {
        self.order.last_barrier = self.tick();
    }

    /// Orders what the `arrived` warps did before what the `waiting` ones will do.
    pub fn partial_barrier(&mut self, arrived: u32, waiting: u32) {
        let (now, mut known) = (self.tick(), [0; LANES]);
        for warp in lanes(arrived) {
            join(&mut known, &self.order.warps[warp].warps);
            known[warp] = now;
        }
        lanes(waiting).for_each(|warp| join(&mut self.order.warps[warp].warps, &known));
    }

    pub fn warp_barrier(&mut self, warp: usize, members: u32, live: u32) {
        let now = self.tick();
        let clocks = &mut self.order.warps[warp];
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

    /// Hands on what a warp has done, to whichever later acquires.
    pub fn release(&mut self, warp: usize) {
        let now = self.tick();
        join(&mut self.order.released, &self.order.warps[warp].warps);
        self.order.released[warp] = now;
    }

    /// An atomic or volatile access, which may be the taking or the giving up of a lock or flag.
    pub fn synchronize(&mut self, warp: usize, acquires: bool, releases: bool) {
        if acquires {
            join(&mut self.order.warps[warp].warps, &self.order.released);
        }
        if releases {
            self.release(warp);
        }
    }

    /// Each lane of `mask` reads `length` bytes, from `skip` past its offset.
    pub fn read(
        &mut self,
        warp: usize,
        mask: u32,
        pc: usize,
        offsets: &[usize; LANES],
        skip: usize,
        length: usize,
    ) -> Result<(), Conflict> {
        let order = &self.order;
        for cell in 0..length >> self.shift {
            for lane in lanes(mask) {
                let (thread, index) = (warp * LANES + lane, (offsets[lane].wrapping_add(skip) >> self.shift) + cell);
                let cell = &mut self.cells[index];
                if !order.is_before(cell.write, thread) {
                    return Err(conflict(index << self.shift, thread, cell.write, true));
                }
                // Of two readers, one is sure to differ from any later writer.
                let keep_first = cell.reads[0].time() >= order.last_barrier && cell.reads[0].thread() != thread;
                cell.reads[usize::from(keep_first)] = Record::new(order.now, pc, thread);
            }
        }
        Ok(())
    }

    pub fn write(
        &mut self,
        thread: usize,
        pc: usize,
        offset: usize,
        before: &[u8],
        after: &[u8],
    ) -> Result<(), Conflict> {
        let parts = before.chunks(1 << self.shift).zip(after.chunks(1 << self.shift));
        for (index, (before, after)) in (offset >> self.shift..).zip(parts) {
            let cell = &mut self.cells[index];
            let ordered = self.order.is_before(cell.write, thread);
            if before.iter().eq(after) {
                // Each of the threads that write one value may go on to read it.
                cell.write = if ordered { cell.write } else { Record::default() };
                continue;
            }
            if !ordered {
                return Err(conflict(index << self.shift, thread, cell.write, true));
            }
            if let Some(&read) = cell.reads.iter().find(|&&read| !self.order.is_before(read, thread)) {
                return Err(conflict(index << self.shift, thread, read, false));
            }
            *cell = Cell { write: Record::new(self.order.now, pc, thread), ..Cell::default() };
        }
        Ok(())
    }
}

fn conflict(offset: usize, thread: usize, other: Record, other_wrote: bool) -> Conflict {
    Conflict { offset, thread, other_thread: other.thread(), other_pc: other.pc(), other_wrote }
}
