//! What the warps of a block share.

use super::doubt::Doubts;
use super::footprint::Footprint;
use super::in_flight::{InFlight, Parcel, Signal};
use super::marks::{Marks, SURE};
use super::races::Detector;
use crate::code::LANES;
use crate::math::from_bytes;
use crate::math::mbarrier::Change;

pub const BARRIERS: usize = 16;

#[derive(Clone, Copy, Default)]
pub struct BarrierState {
    /// The threads that it waits for, if not all.
    pub threads: Option<u32>,
    /// The warps that have arrived.
    pub arrived: u32,
    /// For `bar.red`: the threads that have arrived, and those whose predicate was true.
    pub voters: u32,
    pub votes: u32,
    /// The first thread to come by `__syncthreads()`, and its step.
    pub first: Option<(usize, usize)>,
}

#[derive(Default)]
pub struct Common {
    pub number: u64,
    pub id: [u32; 3],
    /// Its place in its cluster.
    pub rank: usize,
    pub has_exited: bool,
    pub shared: Vec<u8>,
    pub marks: Marks,
    pub doubts: Doubts,
    pub barriers: [BarrierState; BARRIERS],
    /// Whether it has asked for the grid's barrier, in a launch that has none.
    pub missed_workspace: bool,
    pub footprint: Footprint,
    pub races: Option<Detector>,
    pub in_flight: InFlight,
}

impl Common {
    /// To other threads, a copy is a write that its own thread makes now.
    pub fn land(&mut self, Parcel { thread, pc, offset, data }: Parcel) {
        let place = &mut self.shared[offset..][..data.len()];
        if let Some(races) = &mut self.races {
            races.land(thread, pc, offset, place, &data);
        }
        place.copy_from_slice(&data);
        self.marks.set(offset..offset + data.len(), SURE);
    }

    /// Lands the copies that report to the barrier at this offset.
    pub fn land_for(&mut self, barrier: usize) {
        for signal in self.in_flight.take_signals(barrier) {
            let change = match signal {
                Signal::Arrival { thread, started } => {
                    self.in_flight.take_first(thread, started).into_iter().for_each(|parcel| self.land(parcel));
                    self.races.iter_mut().for_each(|races| races.order.release(thread / LANES));
                    Change { pending: -1, ..Change::default() }
                }
                Signal::Bulk(Parcel { offset, data, .. }) => {
                    self.shared[offset..][..data.len()].copy_from_slice(&data);
                    self.marks.set(offset..offset + data.len(), SURE);
                    Change { bytes: -(data.len() as i64), ..Change::default() }
                }
            };
            let word = &mut self.shared[barrier..][..8];
            word.copy_from_slice(&change.apply(from_bytes(word)).to_le_bytes());
        }
    }
}
