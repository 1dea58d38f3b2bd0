//! Loads, stores and atomics, each checked against the allocation or variable that it points into.

use std::sync::Arc;

use super::object::Object;
use super::races::{Conflict, Detector};
use super::step::{Core, first};
use super::{Stepped, stop};
use crate::code::{Access, Action, Address, LANES, Reg, Row, each, lanes};
use crate::math::{Int, from_bytes};
use crate::memory::Storage;
use crate::types::Space;
use crate::{FaultKind, HostMemory, Loss, LostBytes, address};

/// The registers of the running frame.
struct Registers<'a> {
    rows: &'a mut [Row],
    constants: &'a [Row],
}

impl Registers<'_> {
    fn row(&self, register: Reg) -> &Row {
        if register.is_constant() { &self.constants[register.index()] } else { &self.rows[register.index()] }
    }
}

/// Where each lane's access starts in some bytes. Elements that are not used may lie outside them.
type Offsets = [usize; LANES];

fn load<const N: usize>(bytes: &[u8], offsets: &Offsets, skip: usize, mask: u32, int: Int, row: &mut Row) {
    let value = |offset: usize| from_bytes(&bytes[offset.wrapping_add(skip)..][..N]);
    if mask == u32::MAX && int.sign == 0 {
        row.iter_mut().zip(offsets).for_each(|(out, &offset)| *out = value(offset));
    } else {
        lanes(mask).for_each(|lane| row[lane] = int.extend(value(offsets[lane])));
    }
}

fn store<const N: usize>(bytes: &mut [u8], offsets: &Offsets, skip: usize, mask: u32, row: &Row) {
    lanes(mask).for_each(|lane| bytes[offsets[lane] + skip..][..N].copy_from_slice(&row[lane].to_le_bytes()[..N]));
}

/// Carries out an access that is known to be in bounds. True if it wrote something new, or may have.
fn perform(
    access: &Access,
    registers: &mut Registers,
    bytes: &mut [u8],
    offsets: &Offsets,
    mask: u32,
    global: bool,
) -> bool {
    let size = access.bytes;
    let elements = access.used.clone().map(|element| (element * size, access.registers[element]));
    match &access.action {
        &Action::Load(int) => {
            let load = [load::<1>, load::<2>, load::<4>, load::<8>][size.trailing_zeros() as usize];
            elements.for_each(|(skip, to)| load(bytes, offsets, skip, mask, int, &mut registers.rows[to.index()]));
            false
        }
        Action::Store => {
            let store = [store::<1>, store::<2>, store::<4>, store::<8>][size.trailing_zeros() as usize];
            elements.for_each(|(skip, from)| store(bytes, offsets, skip, mask, registers.row(from)));
            true
        }
        Action::Atomic { update, operands } => lanes(mask).fold(false, |changed, lane| {
            let place = &mut bytes[offsets[lane]..][..size];
            let (old, [b, c]) =
                (from_bytes(place), [registers.row(operands[0])[lane], registers.row(operands[1])[lane]]);
            place.copy_from_slice(&update([old, b, c, global.into()]).to_le_bytes()[..size]);
            registers.rows[access.registers[0].index()][lane] = old;
            changed | (from_bytes(place) != old)
        }),
    }
}

/// As [`perform`], a lane at a time, in memory that the host may be using too.
fn perform_on_host(
    access: &Access,
    registers: &mut Registers,
    host: &dyn HostMemory,
    offsets: &Offsets,
    mask: u32,
) -> bool {
    let (mut staged, (skip, length), mut wrote) = ([0; 32], access.span(), false);
    for lane in lanes(mask) {
        let offset = offsets[lane].wrapping_add(skip);
        host.read(offset, &mut staged[skip..skip + length]);
        if perform(access, registers, &mut staged, &[0; LANES], 1 << lane, true) {
            host.write(offset, &staged[skip..skip + length]);
            wrote = true;
        }
    }
    wrote
}

/// A store restores the lost bytes that it writes. Any other access gives the first lane that reads one, and its loss.
#[cold]
fn meet_lost(lost: &LostBytes, access: &Access, offsets: &Offsets, mask: u32) -> Option<(usize, Arc<Loss>)> {
    let (skip, length) = access.span();
    let bytes = |lane: usize| offsets[lane].wrapping_add(skip)..offsets[lane].wrapping_add(skip) + length;
    if let Action::Store = access.action {
        lanes(mask).for_each(|lane| lost.restore(bytes(lane)));
        return None;
    }
    lanes(mask).find_map(|lane| Some((lane, lost.find(bytes(lane))?)))
}

impl Access {
    /// The bytes that matter, from the address.
    fn span(&self) -> (usize, usize) {
        (self.used.start * self.bytes, self.used.len() * self.bytes)
    }

    fn alignment(&self) -> usize {
        self.bytes * self.registers.len()
    }
}

/// Checks a plain access to shared memory for races. A store is carried out too, as each lane's may change what the
/// next overwrites.
fn check_races(
    races: &mut Detector,
    at: (usize, usize),
    access: &Access,
    registers: &Registers,
    bytes: &mut [u8],
    offsets: &Offsets,
    mask: u32,
) -> Result<(), Conflict> {
    let (warp, pc) = at;
    for (element, &register) in access.registers.iter().enumerate().filter(|(_, register)| **register != Reg::SINK) {
        let offsets = each(|lane| offsets[lane].wrapping_add(element * access.bytes) as u32);
        if let Action::Load(_) = access.action {
            races.read(warp, pc, mask, offsets, access.bytes)?;
        } else {
            let write = [Detector::write::<1>, Detector::write::<2>, Detector::write::<4>, Detector::write::<8>];
            write[access.bytes.ilog2() as usize](races, (warp, pc), mask, &offsets, registers.row(register), bytes)?;
        }
    }
    Ok(())
}

impl Core<'_> {
    pub fn access(&mut self, access: &Access, mask: u32) -> Stepped {
        let (offset, width) = self.displacement(&access.address);
        let (bases, base_mask) = (self.row(access.address.base), access.address.base_mask);
        let addresses = each(|lane| (bases[lane] & base_mask).wrapping_add(offset) & width);
        let (space, (skip, length)) = (access.address.space, access.span());
        if access.strong {
            self.warp.spin.poll(addresses[first(mask)]);
        }
        let mut remaining = mask;
        while remaining != 0 {
            let lane = first(remaining);
            let object = self.find(space, addresses[lane].wrapping_add(skip as u64));
            let fitting = object.map_or(0, |object| fitting(access, object, &addresses, remaining));
            let Some(object) = object.filter(|_| fitting >> lane & 1 == 1) else {
                return self.refuse(
                    access.verb(),
                    space,
                    addresses[lane],
                    skip..skip + length,
                    access.alignment(),
                    lane,
                );
            };
            let position = if object.space == Space::Global { 0 } else { object.position as u64 };
            let shift = position.wrapping_sub(object.start);
            self.apply(access, object, &each(|lane| addresses[lane].wrapping_add(shift) as usize), fitting)?;
            remaining &= !fitting;
        }
        Ok(())
    }

    /// What is added to each lane's base, and the bits of the sum that count.
    #[inline]
    pub fn displacement(&self, address: &Address) -> (u64, u64) {
        let frame = if address.in_frame { address::frame_address(self.group.frame.stack) } else { 0 };
        let offset = address.offset.wrapping_add(frame);
        let narrow =
            address.space == Space::Shared || (address.base_mask == u32::MAX.into() && offset as i64 >> 32 <= 0);
        (offset, if narrow { u32::MAX.into() } else { u64::MAX })
    }

    pub fn address_in(&self, address: &Address, lane: usize) -> u64 {
        let (offset, width) = self.displacement(address);
        (self.row(address.base)[lane] & address.base_mask).wrapping_add(offset) & width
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

    fn apply(&mut self, access: &Access, object: Object, offsets: &Offsets, mask: u32) -> Stepped {
        if object.space == Space::Shared {
            self.check_landed(access, object, offsets, mask)?;
        }
        let reads = matches!(access.action, Action::Load(_));
        let (pc, warp) = (self.group.pc, &mut *self.warp);
        let registers =
            &mut Registers { rows: &mut warp.rows[self.group.frame.first_row..], constants: &self.program.constants };
        match object.space {
            Space::Shared if object.peer.is_some() => {
                let bytes = &mut self.peers[object.peer.unwrap_or(0)].shared;
                warp.spin.wrote |= perform(access, registers, bytes, offsets, mask, false);
            }
            Space::Shared => {
                let bytes = &mut self.block.shared[..];
                if let Some(races) = self.block.races.as_mut().filter(|_| !access.strong && !access.speculative)
                    && let Err(conflict) = check_races(races, (warp.index, pc), access, registers, bytes, offsets, mask)
                {
                    return self.report_race(access.verb(), object, conflict);
                }
                warp.spin.wrote |= perform(access, registers, bytes, offsets, mask, false);
            }
            Space::Local if matches!(access.action, Action::Atomic { .. }) => {
                return stop(FaultKind::IllegalInstruction, first(mask), "atomic update of a local variable");
            }
            Space::Local => {
                let offsets = &each(|lane| offsets[lane].wrapping_add(lane * warp.stack_bytes));
                perform(access, registers, &mut warp.stacks, offsets, mask, false);
            }
            Space::Param if reads => {
                perform(access, registers, &mut self.grid.launch.params, offsets, mask, false);
            }
            Space::Param => {
                return stop(FaultKind::IllegalInstruction, first(mask), "write to the kernel's parameters");
            }
            _ => {
                let Some((_, allocation)) = self.memory.preceding(object.position as u64) else { return Ok(()) };
                if let Some((lane, loss)) = allocation.lost().and_then(|lost| meet_lost(lost, access, offsets, mask)) {
                    return self.read_lost(lane, loss);
                }
                warp.spin.wrote |= match &mut allocation.storage {
                    Storage::Owned(bytes) => perform(access, registers, bytes, offsets, mask, true),
                    Storage::Host(host) => perform_on_host(access, registers, &**host, offsets, mask),
                };
            }
        }
        if let Some(races) = self.block.races.as_mut().filter(|_| access.strong) {
            races.synchronize(warp.index, !matches!(access.action, Action::Store), access.releases);
        }
        Ok(())
    }
}

/// The lanes of `mask` whose access is aligned and within the object.
#[inline]
fn fitting(access: &Access, object: Object, addresses: &Row, mask: u32) -> u32 {
    let (skip, length) = access.span();
    let Some(last) = object.size.checked_sub(length) else { return 0 };
    let (origin, low_bits) = (object.start.wrapping_sub(skip as u64), access.alignment() as u64 - 1);
    let flaws = |address: u64| {
        let offset = address.wrapping_sub(origin);
        (offset | (last as u64).wrapping_sub(offset)) >> 63 | address & low_bits
    };
    if addresses.iter().fold(0, |any, &address| any | flaws(address)) == 0 {
        return mask;
    }
    lanes(mask).filter(|&lane| flaws(addresses[lane]) == 0).fold(0, |fitting, lane| fitting | 1 << lane)
}
