//! The asynchronous copies into a block's shared memory that have not been waited for.

use std::ops::Range;

use smallvec::SmallVec;

use crate::code::LANES;

/// Copies are made of whole words.
const WORD: usize = 4;

pub struct Parcel {
    pub thread: usize,
    pub pc: usize,
    /// Its place in the block's shared memory.
    pub offset: usize,
    pub data: SmallVec<[u8; 16]>,
}

/// What a barrier in shared memory is told once copies have landed.
pub enum Signal {
    /// That a thread has arrived, with the copies that it had started before this many.
    Arrival {
        thread: usize,
        started: u64,
    },
    Bulk(Parcel),
}

/// One thread's copies. Each has its number, and that of its group.
#[derive(Default)]
struct Queue {
    parcels: Vec<(u64, u64, Parcel)>,
    started: u64,
    committed: u64,
}

#[derive(Default)]
pub struct InFlight {
    queues: Vec<Queue>,
    /// Each with the place of its barrier.
    signals: Vec<(usize, Signal)>,
    /// For each word of shared memory, the thread and the step that are copying to it.
    targets: Vec<Option<(u16, u32)>>,
    count: usize,
}

impl InFlight {
    pub fn clear(&mut self) {
        self.queues.clear();
        self.signals.clear();
        self.targets.clear();
        self.count = 0;
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// How many copies and signals there are.
    pub fn entries(&self) -> usize {
        self.count + self.signals.len()
    }

    /// The thread and the step of a copy to any of these bytes.
    pub fn bound_for(&self, bytes: Range<usize>) -> Option<(usize, usize)> {
        let found = (bytes.start / WORD..bytes.end.div_ceil(WORD)).find_map(|word| *self.targets.get(word)?);
        found.map(|(thread, pc)| (thread.into(), pc as usize))
    }

    fn queue(&mut self, thread: usize) -> &mut Queue {
        if self.queues.len() <= thread {
            self.queues.resize_with((thread + 1).next_multiple_of(LANES), Queue::default);
        }
        &mut self.queues[thread]
    }

    fn mark(&mut self, parcel: &Parcel, is_flying: bool) {
        let words = parcel.offset / WORD..(parcel.offset + parcel.data.len()) / WORD;
        if self.targets.len() < words.end {
            self.targets.resize(words.end, None);
        }
        self.targets[words].fill(is_flying.then_some((parcel.thread as u16, parcel.pc as u32)));
        self.count = if is_flying { self.count + 1 } else { self.count - 1 };
    }

    pub fn start(&mut self, parcel: Parcel) {
        self.mark(&parcel, true);
        let queue = self.queue(parcel.thread);
        queue.parcels.push((queue.started, queue.committed, parcel));
        queue.started += 1;
    }

    pub fn start_bulk(&mut self, parcel: Parcel, barrier: usize) {
        self.mark(&parcel, true);
        self.signals.push((barrier, Signal::Bulk(parcel)));
    }

    pub fn commit(&mut self, thread: usize) {
        self.queue(thread).committed += 1;
    }

    pub fn arrive_later(&mut self, thread: usize, barrier: usize) {
        let started = self.queue(thread).started;
        self.signals.push((barrier, Signal::Arrival { thread, started }));
    }

    /// Takes a thread's committed copies, but for those of its `spared` latest groups.
    pub fn take_groups(&mut self, thread: usize, spared: u64) -> Vec<Parcel> {
        let due = self.queue(thread).committed.saturating_sub(spared);
        self.take(thread, |_, group| group < due)
    }

    pub fn take_first(&mut self, thread: usize, count: u64) -> Vec<Parcel> {
        self.take(thread, |number, _| number < count)
    }

    fn take(&mut self, thread: usize, is_due: impl Fn(u64, u64) -> bool) -> Vec<Parcel> {
        let parcels = &mut self.queue(thread).parcels;
        let count = parcels.partition_point(|&(number, group, _)| is_due(number, group));
        let taken: Vec<_> = parcels.drain(..count).map(|(.., parcel)| parcel).collect();
        taken.iter().for_each(|parcel| self.mark(parcel, false));
        taken
    }

    pub fn take_signals(&mut self, barrier: usize) -> Vec<Signal> {
        let taken: Vec<_> = self.signals.extract_if(.., |(at, _)| *at == barrier).map(|(_, signal)| signal).collect();
        for signal in &taken {
            if let Signal::Bulk(parcel) = signal {
                self.mark(parcel, false);
            }
        }
        taken
    }
}
