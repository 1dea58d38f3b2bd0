//! Finds accesses to shared memory that nothing orders.
//!
//! Time moves on at each synchronisation. Every cell of shared memory remembers its last write and two reads, and
//! each thread knows up to what time it is ordered after each other. Where exactness would be costly, more is taken
//! to be ordered than is: a race may be missed, but a correct kernel is never flagged.

use crate::code::{LANES, Row, lanes};
use crate::math::from_bytes;

const MAX_DEFERRED: usize = 4096;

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

/// One instruction's reads.
struct Read {
    first_lane: Record,
    mask: u32,
    offsets: [u32; LANES],
    length: usize,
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
    /// Whether anything has been written since the last barrier.
    written: bool,
    /// The reads until then. Most are followed by the next barrier before any write, and need never be noted.
    deferred: Vec<Read>,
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
        Detector {
            cells: vec![Cell::default(); bytes.div_ceil(granule)],
            shift: granule.ilog2(),
            order,
            written: false,
            deferred: Vec::new(),
        }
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
        self.written = false;
        self.deferred.clear();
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

    /// Each lane of `mask` reads `length` bytes at its offset.
    #[inline]
    pub fn read(
        &mut self,
        warp: usize,
        pc: usize,
        mask: u32,
        offsets: [u32; LANES],
        length: usize,
    ) -> Result<(), Conflict> {
        let read = Read { first_lane: Record::new(self.order.now, pc, warp * LANES), mask, offsets, length };
        if self.written {
            return self.note(&read);
        }
        self.deferred.push(read);
        if self.deferred.len() == MAX_DEFERRED { self.catch_up() } else { Ok(()) }
    }

    fn catch_up(&mut self) -> Result<(), Conflict> {
        let mut deferred = std::mem::take(&mut self.deferred);
        let noted = deferred.drain(..).try_for_each(|read| self.note(&read));
        self.deferred = deferred;
        noted
    }

    fn note(&mut self, read: &Read) -> Result<(), Conflict> {
        let order = &self.order;
        for part in 0..read.length >> self.shift {
            for lane in lanes(read.mask) {
                let (record, index) =
                    (Record(read.first_lane.0 + lane as u64), (read.offsets[lane] >> self.shift) as usize + part);
                let cell = &mut self.cells[index];
                if !order.is_before(cell.write, record.thread()) {
                    return Err(conflict(index << self.shift, record.thread(), cell.write, true));
                }
                // Of two readers, one is sure to differ from any later writer.
                if cell.reads[0].time() < order.last_barrier || cell.reads[0].thread() == record.thread() {
                    cell.reads[0] = record;
                } else {
                    cell.reads[1] = record;
                }
            }
        }
        Ok(())
    }

    /// Each lane of `mask` writes `N` bytes of its value into `shared`.
    pub fn write<const N: usize>(
        &mut self,
        (warp, pc): (usize, usize),
        mask: u32,
        offsets: &[u32; LANES],
        values: &Row,
        shared: &mut [u8],
    ) -> Result<(), Conflict> {
        self.catch_up()?;
        self.written = true;
        let cell_bits = 8 << self.shift;
        for lane in lanes(mask) {
            let (offset, record) = (offsets[lane] as usize, Record::new(self.order.now, pc, warp * LANES + lane));
            let place = &mut shared[offset..][..N];
            let changes = from_bytes(place) ^ values[lane];
            place.copy_from_slice(&values[lane].to_le_bytes()[..N]);
            for part in 0..N >> self.shift {
                let changed = changes >> (part * cell_bits) << (64 - cell_bits) != 0;
                self.overwrite((offset >> self.shift) + part, record, changed)?;
            }
        }
        Ok(())
    }

    /// Checks that a thread may start an asynchronous copy, which can land at any time from now.
    pub fn claim(&mut self, thread: usize, offset: usize, length: usize) -> Result<(), Conflict> {
        self.catch_up()?;
        for index in offset >> self.shift..(offset + length) >> self.shift {
            let Cell { write, reads: [first, second] } = self.cells[index];
            let accesses = [(write, true), (first, false), (second, false)];
            if let Some((other, wrote)) = accesses.into_iter().find(|&(other, _)| !self.order.is_before(other, thread))
            {
                return Err(conflict(index << self.shift, thread, other, wrote));
            }
        }
        Ok(())
    }

    /// Notes the end of such a copy. Whatever could race with it has been reported, at its start or since.
    pub fn land(&mut self, thread: usize, pc: usize, offset: usize, old: &[u8], new: &[u8]) {
        let _ = self.catch_up();
        self.written = true;
        let (record, cell) = (Record::new(self.order.now, pc, thread), 1 << self.shift);
        for (part, (old, new)) in old.chunks(cell).zip(new.chunks(cell)).enumerate() {
            let _ = self.overwrite((offset >> self.shift) + part, record, old != new);
        }
    }

    #[inline]
    fn overwrite(&mut self, index: usize, write: Record, changed: bool) -> Result<(), Conflict> {
        let (cell, thread) = (&mut self.cells[index], write.thread());
        match (changed, self.order.is_before(cell.write, thread)) {
            (false, true) => {}
            // Each of the threads that write one value may go on to read it.
            (false, false) => cell.write = Record::default(),
            (true, false) => return Err(conflict(index << self.shift, thread, cell.write, true)),
            (true, true) => match cell.reads.iter().find(|&&read| !self.order.is_before(read, thread)) {
                Some(&read) => return Err(conflict(index << self.shift, thread, read, false)),
                None => *cell = Cell { write, ..Cell::default() },
            },
        }
        Ok(())
    }
}

fn conflict(offset: usize, thread: usize, other: Record, other_wrote: bool) -> Conflict {
    Conflict { offset, thread, other_thread: other.thread(), other_pc: other.pc(), other_wrote }
}
