//! Finds accesses to shared memory that nothing orders.
//!
//! Every cell of shared memory remembers its last plain write, its last strong one, and two reads.

use super::order::{Order, Record};
use crate::code::{LANES, Reg, Row, each, lanes};
use crate::math::from_bytes;

pub const HALF: usize = LANES / 2;
const MAX_DEFERRED: usize = 4096;

#[derive(Clone, Copy, Default)]
struct Cell {
    write: Record,
    update: Record,
    reads: [Record; 2],
}

/// One instruction's reads.
#[derive(Clone)]
pub struct Read {
    pub first_lane: Record,
    pub mask: u32,
    pub offsets: [u32; LANES],
    pub length: usize,
}

/// The same, where the offsets are evenly spaced in each half of the warp.
pub struct RunsRead {
    pub first_lane: Record,
    pub mask: u32,
    pub starts: [u32; 2],
    pub spacing: u16,
    pub length: u16,
}

/// Reads that the compiler may have taken out of a condition, and the row and register that they went to.
pub struct Hoisted {
    pub to: (usize, Reg),
    pub read: Read,
}

pub struct Conflict {
    pub offset: usize,
    pub own: Record,
    pub other: Record,
    pub other_wrote: bool,
}

pub struct Detector {
    cells: Vec<Cell>,
    /// The base-2 logarithm of the bytes in a cell.
    shift: u32,
    pub order: Order,
    /// Whether anything has been written since the last barrier.
    written: bool,
    /// The reads until then. Most are followed by the next barrier before any write, and need never be noted.
    deferred: Vec<Read>,
    deferred_runs: Vec<RunsRead>,
}

impl Order {
    #[inline]
    fn allows(&self, earlier: Record, later: Record) -> bool {
        self.is_before(earlier, later.thread()) || (earlier.is_strong() && later.is_strong())
    }
}

impl Detector {
    /// `granule` is the size of the kernel's narrowest access.
    pub fn new(bytes: usize, granule: usize, order: Order) -> Detector {
        let cells = vec![Cell::default(); bytes.div_ceil(granule)];
        Detector {
            cells,
            shift: granule.ilog2(),
            order,
            written: false,
            deferred: Vec::new(),
            deferred_runs: Vec::new(),
        }
    }

    /// Orders everything in the block so far before everything to come.
    pub fn barrier(&mut self) {
        self.order.barrier();
        self.written = false;
        self.deferred.clear();
        self.deferred_runs.clear();
    }

    #[inline]
    pub fn read(&mut self, read: Read) -> Result<(), Conflict> {
        if self.written {
            return self.note(&read);
        }
        self.deferred.push(read);
        if self.deferred.len() == MAX_DEFERRED { self.catch_up() } else { Ok(()) }
    }

    /// Whether a read can be put off with no check.
    #[inline(always)]
    pub fn can_defer(&self) -> bool {
        !self.written && self.deferred_runs.len() < MAX_DEFERRED
    }

    #[inline(always)]
    pub fn defer(&mut self, read: RunsRead) {
        self.deferred_runs.push(read);
    }

    fn catch_up(&mut self) -> Result<(), Conflict> {
        let mut deferred = std::mem::take(&mut self.deferred);
        deferred.extend(self.deferred_runs.drain(..).map(|RunsRead { first_lane, mask, starts, spacing, length }| {
            let offsets = each(|lane| starts[lane / HALF] + (lane % HALF) as u32 * u32::from(spacing));
            Read { first_lane, mask, offsets, length: length.into() }
        }));
        let noted = deferred.iter().try_for_each(|read| self.note(read));
        deferred.clear();
        self.deferred = deferred;
        noted
    }

    fn note(&mut self, read: &Read) -> Result<(), Conflict> {
        let order = &self.order;
        for part in 0..read.length >> self.shift {
            for lane in lanes(read.mask) {
                let (own, index) = (read.first_lane.plus(lane), (read.offsets[lane] >> self.shift) as usize + part);
                let cell = &mut self.cells[index];
                for other in [cell.write, cell.update] {
                    if !order.allows(other, own) {
                        return Err(Conflict { offset: index << self.shift, own, other, other_wrote: true });
                    }
                }
                // Of two readers, one is sure to differ from any later writer.
                let is_free = order.is_past(cell.reads[0]) || cell.reads[0].thread() == own.thread();
                cell.reads[usize::from(!is_free)] = own;
            }
        }
        Ok(())
    }

    /// Each lane of `mask` writes `N` bytes of its value into `shared`.
    pub fn write<const N: usize>(
        &mut self,
        first_lane: Record,
        mask: u32,
        offsets: &[u32; LANES],
        values: &Row,
        shared: &mut [u8],
    ) -> Result<(), Conflict> {
        self.begin_writing()?;
        let cell_bits = 8 << self.shift;
        for lane in lanes(mask) {
            let offset = offsets[lane] as usize;
            let place = &mut shared[offset..][..N];
            let changes = from_bytes(place) ^ values[lane];
            place.copy_from_slice(&values[lane].to_le_bytes()[..N]);
            for part in 0..N >> self.shift {
                let changed = changes >> (part * cell_bits) << (64 - cell_bits) != 0;
                self.overwrite((offset >> self.shift) + part, first_lane.plus(lane), changed)?;
            }
        }
        Ok(())
    }

    /// One thread's atomic.
    pub fn update(&mut self, own: Record, offset: usize, length: usize, changed: bool) -> Result<(), Conflict> {
        self.begin_writing()?;
        for index in offset >> self.shift..(offset + length) >> self.shift {
            let other = self.cells[index].write;
            if !self.order.allows(other, own) {
                return Err(Conflict { offset, own, other, other_wrote: true });
            }
            self.overwrite(index, own, changed)?;
        }
        Ok(())
    }

    #[inline]
    fn begin_writing(&mut self) -> Result<(), Conflict> {
        if std::mem::replace(&mut self.written, true) { Ok(()) } else { self.catch_up() }
    }

    /// Checks that a thread may start an asynchronous copy, which can land at any time from now.
    pub fn claim(&mut self, own: Record, offset: usize, length: usize) -> Result<(), Conflict> {
        self.catch_up()?;
        (offset >> self.shift..(offset + length) >> self.shift).try_for_each(|index| self.check_write(index, own))
    }

    /// Notes the end of such a copy. Whatever could race with it has been reported, at its start or since.
    pub fn land(&mut self, thread: usize, pc: usize, offset: usize, old: &[u8], new: &[u8]) {
        let _ = self.begin_writing();
        let (record, cell) = (self.order.record(thread / LANES, pc, false).plus(thread % LANES), 1 << self.shift);
        for (part, (old, new)) in old.chunks(cell).zip(new.chunks(cell)).enumerate() {
            let _ = self.overwrite((offset >> self.shift) + part, record, old != new);
        }
    }

    #[inline(always)]
    fn check_write(&self, index: usize, own: Record) -> Result<(), Conflict> {
        let Cell { write, update, reads: [first, second] } = self.cells[index];
        if self.order.is_past(write.max(update).max(first).max(second)) {
            return Ok(());
        }
        for (other, other_wrote) in [(write, true), (update, true), (first, false), (second, false)] {
            if !self.order.allows(other, own) {
                return Err(Conflict { offset: index << self.shift, own, other, other_wrote });
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn overwrite(&mut self, index: usize, own: Record, changed: bool) -> Result<(), Conflict> {
        if changed {
            self.check_write(index, own)?;
        }
        let cell = &mut self.cells[index];
        match (changed, own.is_strong()) {
            (true, true) => cell.update = own,
            (true, false) => *cell = Cell { write: own, ..Cell::default() },
            // Each of the threads that write one value may go on to read it.
            (false, _) if !self.order.is_before(cell.write, own.thread()) => cell.write = Record::default(),
            (false, _) => {}
        }
        Ok(())
    }
}
