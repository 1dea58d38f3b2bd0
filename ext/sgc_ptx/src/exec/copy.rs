//! Asynchronous copies. Each reads its source as it starts, and lands only when it is waited for.

use smallvec::smallvec;

use super::in_flight::Parcel;
use super::object::Object;
use super::step::Core;
use super::stop::{Stepped, stop};
use crate::FaultKind;
use crate::address::SHARED_WINDOW;
use crate::code::{Address, Copying, LANES, lanes};
use crate::types::Space;

/// More than a correct kernel has: no two copies of a word or more that are in flight should overlap.
const MOST_IN_FLIGHT: usize = 1 << 18;
const BULK_ALIGN: usize = 16;
const COPY: &str = "asynchronous copy";

impl<'a> Core<'a, '_> {
    pub fn copying(&mut self, copying: &Copying, mask: u32) -> Stepped {
        if matches!(copying, Copying::Await(_)) && self.block.in_flight.entries() == 0 {
            return Ok(());
        }
        for lane in lanes(mask) {
            let thread = self.warp.index * LANES + lane;
            match *copying {
                Copying::Start { to, from, bytes, given } => {
                    self.start_copy(lane, to, from, bytes, self.lane(given, lane) as u32 as usize)?;
                }
                Copying::Bulk { to, from, bytes, barrier } => {
                    self.start_bulk(lane, to, from, self.lane(bytes, lane) as u32 as usize, barrier)?;
                }
                Copying::Commit => self.block.in_flight.commit(thread),
                Copying::Wait(spared) => {
                    for parcel in self.block.in_flight.take_groups(thread, spared) {
                        self.block.land(parcel);
                    }
                }
                Copying::Arrive(barrier) => {
                    let (_, offset) = self.in_shared(lane, barrier, 8, 8, "arrival at a barrier")?;
                    self.block.in_flight.arrive_later(thread, offset);
                }
                Copying::Await(barrier) => {
                    let (_, offset) = self.in_shared(lane, barrier, 8, 8, "wait at a barrier")?;
                    self.block.land_for(offset);
                }
            }
            if self.block.in_flight.entries() > MOST_IN_FLIGHT {
                let detail =
                    format!("more than {MOST_IN_FLIGHT} asynchronous copies are in flight; is a wait missing?");
                return stop(FaultKind::Race, lane, detail);
            }
        }
        Ok(())
    }

    /// The object that holds all the bytes at a lane's address, and that address.
    fn checked(
        &mut self,
        lane: usize,
        address: Address,
        len: usize,
        align: usize,
        verb: &str,
    ) -> Stepped<(Object<'a>, u64)> {
        let at = self.address_in(&address, lane);
        match self.find(address.space, at).filter(|object| object.holds(at, len) && at.is_multiple_of(align as u64)) {
            Some(object) => Ok((object, at)),
            None => self.refuse(verb, address.space, at, 0..len, align, lane),
        }
    }

    /// The same for shared memory, with the place among its block's bytes.
    fn in_shared(
        &mut self,
        lane: usize,
        address: Address,
        len: usize,
        align: usize,
        verb: &str,
    ) -> Stepped<(Object<'a>, usize)> {
        let (object, at) = self.checked(lane, address, len, align, verb)?;
        if object.space != Space::Shared {
            return stop(FaultKind::IllegalInstruction, lane, format!("{verb} outside shared memory"));
        }
        Ok((object, object.position + (at - object.start) as usize))
    }

    fn read_source(&mut self, lane: usize, from: Address, align: usize, into: &mut [u8]) -> Stepped {
        let (_, at) = self.checked(lane, from, into.len(), align, COPY)?;
        self.read_bytes(lane, if from.space == Space::Shared { at + SHARED_WINDOW } else { at }, into)
    }

    /// What is not `given` is filled with zeros.
    fn start_copy(&mut self, lane: usize, to: Address, from: Address, bytes: usize, given: usize) -> Stepped {
        if given > bytes {
            return stop(FaultKind::IllegalInstruction, lane, format!("{COPY} of {given} bytes into {bytes}"));
        }
        let (object, offset) = self.in_shared(lane, to, bytes, bytes, COPY)?;
        if object.peer.is_some() {
            return stop(
                FaultKind::IllegalInstruction,
                lane,
                "only a bulk copy can go to another block's shared memory",
            );
        }
        let (thread, pc) = (self.warp.index * LANES + lane, self.group.pc);
        let mut parcel = Parcel { thread, pc, offset, data: smallvec![0; bytes] };
        if given > 0 {
            self.read_source(lane, from, bytes, &mut parcel.data[..given])?;
        }
        if let Some(races) = &mut self.block.races
            && self.block.shared[offset..][..bytes] != *parcel.data
            && let Err(conflict) = races.claim(races.order.record(self.warp.index, pc, false).plus(lane), offset, bytes)
        {
            return self.report_race(COPY, &conflict);
        }
        self.block.in_flight.start(parcel);
        self.warp.spin.wrote = true;
        Ok(())
    }

    fn start_bulk(
        &mut self,
        lane: usize,
        to: Address,
        from: Address,
        bytes: usize,
        barrier: Option<Address>,
    ) -> Stepped {
        if !bytes.is_multiple_of(BULK_ALIGN) {
            return stop(FaultKind::Misaligned, lane, format!("a bulk copy takes a multiple of 16 bytes, not {bytes}"));
        }
        let (object, at) = self.checked(lane, to, bytes, BULK_ALIGN, COPY)?;
        let mut data = smallvec![0; bytes];
        self.read_source(lane, from, BULK_ALIGN, &mut data)?;
        self.spend(bytes / 128);
        self.warp.spin.wrote = true;
        let Some(barrier) = barrier else {
            return self.write_bytes(lane, at, &data);
        };
        let (home, barrier) = self.in_shared(lane, barrier, 8, 8, "arrival at a barrier")?;
        if home.peer != object.peer {
            return stop(
                FaultKind::IllegalInstruction,
                lane,
                "a bulk copy's barrier must be in the block that it goes to",
            );
        }
        let (thread, offset) = (self.warp.index * LANES + lane, object.position + (at - object.start) as usize);
        let parcel = Parcel { thread, pc: self.group.pc, offset, data };
        self.owner_of(object).in_flight.start_bulk(parcel, barrier);
        Ok(())
    }
}
