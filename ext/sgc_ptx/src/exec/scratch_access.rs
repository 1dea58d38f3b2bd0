//! Accesses to shared memory, local memory and parameters, once they are known to be in bounds.

use super::access::Offsets;
use super::marks::{Mark, Marks, NEVER, SURE};
use super::object::Object;
use super::races::{Detector, Hoisted, Read};
use super::step::{Core, first};
use super::stop::{Stepped, stop};
use crate::FaultKind;
use crate::code::{Access, Action, Effect, LANES, Reg, Row, each, lanes};
use crate::math::from_bytes;
use crate::typed::lanes_where;
use crate::types::Space;

fn load<const N: usize>(bytes: &[u8], offsets: &Offsets, mask: u32) -> Row {
    let mut values = [0; LANES];
    lanes(mask).for_each(|lane| values[lane] = from_bytes(&bytes[offsets[lane]..][..N]));
    values
}

fn store<const N: usize>(bytes: &mut [u8], offsets: &Offsets, mask: u32, values: &Row) {
    lanes(mask).for_each(|lane| bytes[offsets[lane]..][..N].copy_from_slice(&values[lane].to_le_bytes()[..N]));
}

fn mark<const N: usize>(marks: &mut Marks, offsets: &Offsets, mask: u32, new: &[Mark; LANES]) {
    for lane in lanes(mask) {
        if marks.bytes()[offsets[lane]..][..N] != [new[lane]; N] {
            marks.set(offsets[lane]..offsets[lane] + N, new[lane]);
        }
    }
}

impl Core<'_, '_> {
    pub fn access_scratch(&mut self, access: &Access, object: Object, offsets: &Offsets, mask: u32) -> Stepped {
        let stride = if object.space == Space::Local { self.warp.stack_bytes } else { 0 };
        match (object.space, &access.action) {
            (Space::Shared, _) => self.check_landed(access, object, offsets, mask)?,
            (Space::Local, Action::Atomic { .. }) => {
                return stop(FaultKind::IllegalInstruction, first(mask), "atomic update of a local variable");
            }
            (Space::Local, _) | (_, Action::Load(_)) => {}
            _ => return stop(FaultKind::IllegalInstruction, first(mask), "write to the kernel's parameters"),
        }
        for element in access.used.clone() {
            let offsets = &each(|lane| offsets[lane].wrapping_add(element * access.bytes + lane * stride));
            let register = access.registers[element];
            match access.action {
                Action::Load(_) => self.load_scratch(access, register, object, offsets, mask)?,
                Action::Store => self.store_scratch(access, register, object, offsets, mask)?,
                Action::Atomic { .. } => self.update_shared(access, object, offsets, mask)?,
            }
        }
        Ok(())
    }

    /// Faults if an asynchronous copy is bound for any of the bytes.
    fn check_landed(&mut self, access: &Access, object: Object, offsets: &Offsets, mask: u32) -> Stepped {
        let (owner, (skip, length)) = (self.owner_of(object), access.span());
        if owner.in_flight.is_empty() || owner.races.is_none() || access.speculative {
            return Ok(());
        }
        let mut starts = lanes(mask).map(|lane| (lane, offsets[lane].wrapping_add(skip)));
        match starts.find_map(|(lane, start)| Some((lane, start, owner.in_flight.bound_for(start..start + length)?))) {
            Some((lane, offset, copy)) => self.report_in_flight(access.verb(), object, lane, offset, copy),
            None => Ok(()),
        }
    }

    /// Races are looked for only in the block's own shared memory.
    fn detector_of(&mut self, object: Object) -> Option<&mut Detector> {
        self.block.races.as_mut().filter(|_| object.space == Space::Shared && object.peer.is_none())
    }

    fn load_scratch(&mut self, access: &Access, to: Reg, object: Object, offsets: &Offsets, mask: u32) -> Stepped {
        let (Action::Load(int), true) = (&access.action, to != Reg::SINK) else { return Ok(()) };
        let (warp, pc) = (self.warp.index, self.blamed());
        if let Some(races) = self.detector_of(object) {
            let first_lane = races.order.record(warp, pc, access.strong || access.peeks);
            let offsets = each(|lane| offsets[lane] as u32);
            self.note_shared_read(access, to, Read { first_lane, mask, offsets, length: access.bytes })?;
        }
        let load = [load::<1>, load::<2>, load::<4>, load::<8>][access.bytes.ilog2() as usize];
        let values = load(self.scratch(object).0, offsets, mask);
        self.set(to, mask, &if int.sign == 0 { values } else { each(|lane| int.extend(values[lane])) });
        self.mark_loaded(access, to, object, offsets, mask);
        Ok(())
    }

    /// Gives a register the marks of what it has read.
    fn mark_loaded(&mut self, access: &Access, to: Reg, object: Object, offsets: &Offsets, mask: u32) {
        let Some(marks) = self.scratch(object).1.filter(|marks| !marks.are_all_sure()) else { return };
        let mut found = [SURE; LANES];
        for lane in lanes(mask).filter(|&lane| marks.bytes()[offsets[lane]] != SURE) {
            // Another block's doubts mean nothing here.
            let most = if object.peer.is_some() { NEVER } else { Mark::MAX };
            found[lane] = marks.of(offsets[lane]..offsets[lane] + access.bytes).min(most);
        }
        if found == [SURE; LANES] {
            return;
        }
        if let Some(lane) = lanes(lanes_where(|lane| found[lane] == NEVER)).next() {
            let mark = self.unwritten_scratch(object, offsets[lane], lane);
            found = found.map(|found| if found == NEVER { mark } else { found });
        }
        self.set_marks(to, mask, &found);
    }

    pub fn unwritten_scratch(&mut self, object: Object, offset: usize, lane: usize) -> Mark {
        let (start, cure) = match object.space {
            Space::Local => (lane * self.warp.stack_bytes, "give the variable a value first"),
            _ => (0, "shared memory does not start as zeros, so write it first, and then call __syncthreads()"),
        };
        self.unwritten(|_| format!("at offset {} of {}", offset - start - object.position, object.title()), cure)
    }

    fn store_scratch(&mut self, access: &Access, from: Reg, object: Object, offsets: &Offsets, mask: u32) -> Stepped {
        let (values, kind) = (self.row(from), access.bytes.ilog2() as usize);
        let new = if object.peer.is_some() { [SURE; LANES] } else { self.marks(from) };
        let (pc, block) = (self.blamed(), &mut *self.block);
        if let Some(races) = block.races.as_mut().filter(|_| object.space == Space::Shared && object.peer.is_none()) {
            let own = races.order.record(self.warp.index, pc, access.strong);
            let write = [Detector::write::<1>, Detector::write::<2>, Detector::write::<4>, Detector::write::<8>][kind];
            if let Err(conflict) =
                write(races, own, mask, &each(|lane| offsets[lane] as u32), &values, &mut block.shared)
            {
                return self.report_race("write", &conflict);
            }
        }
        self.warp.spin.wrote |= object.space != Space::Local;
        let (bytes, marks) = self.scratch_mut(object);
        [store::<1>, store::<2>, store::<4>, store::<8>][kind](bytes, offsets, mask, &values);
        if !marks.are_all_sure() || new != [SURE; LANES] {
            [mark::<1>, mark::<2>, mark::<4>, mark::<8>][kind](marks, offsets, mask, &new);
        }
        Ok(())
    }

    /// What is added to an unwritten value stays unwritten.
    fn update_shared(&mut self, access: &Access, object: Object, offsets: &Offsets, mask: u32) -> Stepped {
        let Action::Atomic { update, operands, effect } = &access.action else { return Ok(()) };
        let (b, c, mut olds) = (self.row(operands[0]), self.row(operands[1]), [0; LANES]);
        let (warp, pc, size) = (self.warp.index, self.blamed(), access.bytes);
        self.demand(operands[0], mask, "goes into an atomic")?;
        self.mark_loaded(access, access.registers[0], object, offsets, mask);
        for lane in lanes(mask) {
            let (range, (bytes, marks)) = (offsets[lane]..offsets[lane] + size, self.scratch_mut(object));
            let place = &mut bytes[range.clone()];
            olds[lane] = from_bytes(place);
            place.copy_from_slice(&update([olds[lane], b[lane], c[lane], 0]).to_le_bytes()[..size]);
            let changed = from_bytes(place) != olds[lane];
            if *effect == Effect::Replaces {
                marks.set(range, SURE);
            }
            self.warp.spin.wrote |= changed;
            if let Some(races) = self.detector_of(object)
                && let Err(conflict) =
                    races.update(races.order.record(warp, pc, true).plus(lane), offsets[lane], size, changed)
            {
                return self.report_race(access.verb(), &conflict);
            }
        }
        self.set(access.registers[0], mask, &olds);
        Ok(())
    }

    /// A read that the compiler may have taken out of a condition counts only once its value is chosen.
    #[inline(always)]
    pub fn note_shared_read(&mut self, access: &Access, to: Reg, read: Read) -> Stepped {
        let Some(races) = &mut self.block.races else { return Ok(()) };
        if access.speculative {
            let to = (self.group.frame.first_row, to);
            self.warp.hoisted.retain(|old| old.to != to && races.order.is_current(old.read.first_lane));
            self.warp.hoisted.push(Hoisted { to, read });
            return Ok(());
        }
        races.read(read).or_else(|conflict| self.report_race("read", &conflict))
    }

    /// A selection has taken a register's value in these lanes.
    #[inline(never)]
    pub fn note_choice(&mut self, register: Reg, mask: u32) -> Stepped {
        let (Some(races), to) = (&mut self.block.races, (self.group.frame.first_row, register)) else { return Ok(()) };
        self.warp.hoisted.retain(|old| races.order.is_current(old.read.first_lane));
        let Some(Hoisted { read, .. }) = self.warp.hoisted.iter().find(|hoisted| hoisted.to == to) else {
            return Ok(());
        };
        races
            .read(Read { mask: mask & read.mask, ..read.clone() })
            .or_else(|conflict| self.report_race("read", &conflict))
    }
}
