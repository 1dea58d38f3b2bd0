//! The short way through the commonest accesses: each lane loads or stores one value of the same object.
//!
//! Evenly spaced addresses need one check of bounds for the warp, and neighbouring ones one copy. Where anything is
//! amiss it gives up before it has changed a thing, and the long way says what.

use bytemuck::Pod;

use super::marks::SURE;
use super::races::Read;
use super::registers::{NarrowRow, Registers, uniform};
use super::step::{Core, first};
use super::stop::Stepped;
use crate::address;
use crate::allocation::Storage;
use crate::code::{Access, Action, LANES, Reg, each, lanes};
use crate::typed::blend;
use crate::types::Space;

/// An element of memory, and its way to and from a register.
trait Value: Pod + Default + Into<u64> {
    fn of(registers: &Registers, first: usize, from: Reg) -> [Self; LANES];
    fn give(values: &[Self; LANES], registers: &mut Registers, first: usize, to: Reg, mask: u32);
}

impl Value for u8 {
    #[inline(always)]
    fn of(registers: &Registers, first: usize, from: Reg) -> [u8; LANES] {
        let row = u32::of(registers, first, from);
        each(|lane| row[lane] as u8)
    }

    #[inline(always)]
    fn give(values: &[u8; LANES], registers: &mut Registers, first: usize, to: Reg, mask: u32) {
        registers.set_narrow(first, to, mask, &each(|lane| values[lane].into()));
    }
}

impl Value for u32 {
    #[inline(always)]
    fn of(registers: &Registers, first: usize, from: Reg) -> NarrowRow {
        registers.narrow(first, from, registers.head(first, from))
    }

    #[inline(always)]
    fn give(values: &NarrowRow, registers: &mut Registers, first: usize, to: Reg, mask: u32) {
        registers.set_narrow(first, to, mask, values);
    }
}

impl Value for u64 {
    #[inline(always)]
    fn of(registers: &Registers, first: usize, from: Reg) -> [u64; LANES] {
        registers.wide(first, from, registers.head(first, from))
    }

    #[inline(always)]
    fn give(values: &[u64; LANES], registers: &mut Registers, first: usize, to: Reg, mask: u32) {
        registers.set_wide(first, to, mask, values);
    }
}

/// The lanes of a mask, if they are the first few.
#[inline(always)]
fn leading(mask: u32) -> Option<usize> {
    (mask & mask.wrapping_add(1) == 0).then(|| mask.trailing_ones() as usize)
}

/// The value at each offset, all of which are aligned and within the bytes.
#[inline(always)]
fn gather<T: Pod + Default>(bytes: &[u8], offsets: &NarrowRow) -> Option<[T; LANES]> {
    let values: &[T] = bytemuck::try_cast_slice(&bytes[..bytes.len() / size_of::<T>() * size_of::<T>()]).ok()?;
    // With this bound, the loop has no branch.
    let last = u32::try_from(values.len().checked_sub(1)?).ok()?;
    let mut gathered = [T::default(); LANES];
    for lane in 0..LANES {
        gathered[lane] = values[((offsets[lane] / size_of::<T>() as u32).min(last) as usize).min(values.len() - 1)];
    }
    Some(gathered)
}

/// Whether each offset is aligned for a `T`, and leaves room for one in `size` bytes.
#[inline(always)]
fn all_fit<T>(offsets: &NarrowRow, size: usize) -> bool {
    let (mut any, mut most) = (0, 0);
    for &offset in offsets {
        (any, most) = (any | offset, most.max(offset));
    }
    (any as usize).is_multiple_of(size_of::<T>()) && (most as usize).wrapping_add(size_of::<T>()) <= size
}

impl Core<'_, '_> {
    /// False if the access must take the long way.
    #[inline(always)]
    pub fn quick_access(&mut self, access: &Access, mask: u32) -> Stepped<bool> {
        match (access.bytes, access.address.space == Space::Shared) {
            (4, true) => self.quick_shared::<u32>(access, mask),
            (4, false) => self.quick_global::<u32>(access, mask),
            (8, true) => self.quick_shared::<u64>(access, mask),
            (8, false) => self.quick_global::<u64>(access, mask),
            (1, false) => self.quick_global::<u8>(access, mask),
            _ => Ok(false),
        }
    }

    #[inline(always)]
    fn quick_shared<T: Value>(&mut self, access: &Access, mask: u32) -> Stepped<bool> {
        let (row, register, size) = (self.group.frame.first_row, access.registers[0], size_of::<T>());
        let head = self.warp.registers.head(row, access.address.base);
        let bases = self.warp.registers.narrow(row, access.address.base, head);
        let first_base = bases[first(mask)];
        let slot = address::slot_of(first_base.wrapping_add(access.address.offset as u32).into());
        let Some((position, length)) = self.shared_slot(slot) else { return Ok(false) };
        let shift = (access.address.offset as u32).wrapping_sub(address::slot_address(slot) as u32);
        let bases = if mask == u32::MAX { bases } else { blend(mask, &bases, &[first_base; LANES]) };
        let offsets = each(|lane| bases[lane].wrapping_add(shift));
        if !all_fit::<T>(&offsets, length) || !self.block.in_flight.is_empty() {
            return Ok(false);
        }
        let offsets = each(|lane| offsets[lane].wrapping_add(position as u32));
        let is_whole_run = head.is_line() && head.spacing == size as i32 && mask == u32::MAX;
        let run = offsets[0] as usize..(offsets[0] as usize).wrapping_add(size * LANES);
        let block = &mut *self.block;
        if let Action::Store = access.action {
            let values = T::of(&self.warp.registers, row, register);
            if let Some(races) = &mut block.races {
                let (own, values) =
                    (races.order.record(self.warp.index, self.group.pc, false), each(|lane| values[lane].into()));
                let outcome = match size {
                    4 => races.write::<4>(own, mask, &offsets, &values, &mut block.shared),
                    _ => races.write::<8>(own, mask, &offsets, &values, &mut block.shared),
                };
                if let Err(conflict) = outcome {
                    return self.report_race("write", &conflict);
                }
            } else if is_whole_run {
                block.shared[run.clone()].copy_from_slice(bytemuck::bytes_of(&values));
            } else {
                for lane in lanes(mask) {
                    block.shared[offsets[lane] as usize..][..size].copy_from_slice(bytemuck::bytes_of(&values[lane]));
                }
            }
            if block.marks.are_all_sure() {
            } else if is_whole_run {
                block.marks.set(run, SURE);
            } else {
                lanes(mask)
                    .for_each(|lane| block.marks.set(offsets[lane] as usize..offsets[lane] as usize + size, SURE));
            }
            self.warp.spin.wrote = true;
            return Ok(true);
        }
        if !block.marks.are_all_sure() && gather::<u8>(block.marks.bytes(), &offsets) != Some([SURE; LANES]) {
            return Ok(false);
        }
        let values = match is_whole_run {
            true => Some(bytemuck::pod_read_unaligned(&block.shared[run])),
            false => gather::<T>(&block.shared, &offsets),
        };
        let Some(values) = values else { return Ok(false) };
        if let Some(races) = &block.races {
            let first_lane = races.order.record(self.warp.index, self.group.pc, false);
            self.note_shared_read(access, register, Read { first_lane, mask, offsets, length: size })?;
        }
        if head.is_uniform() {
            self.warp.registers.set_line(row, register, mask, uniform(values[0].into()));
        } else {
            T::give(&values, &mut self.warp.registers, row, register, mask);
        }
        Ok(true)
    }

    #[inline(always)]
    fn quick_global<T: Value>(&mut self, access: &Access, mask: u32) -> Stepped<bool> {
        let (row, register, size) = (self.group.frame.first_row, access.registers[0], size_of::<T>());
        let head = self.warp.registers.head(row, access.address.base);
        let stores = matches!(access.action, Action::Store);
        let count =
            if head.spacing == 0 && !stores { Some(1) } else { leading(mask).filter(|_| head.spacing == size as i32) };
        let (Some(base), Some(count)) = (head.wide_line(), count) else {
            return Ok(!stores && self.quick_gather::<T>(access, mask).is_some());
        };
        let address = base.wrapping_add(access.address.offset);
        let Some(window) = self.windows.at(address) else { return Ok(false) };
        let (offset, length) = (address.wrapping_sub(window.start) as usize, count.wrapping_mul(size));
        let room = window.open_size.wrapping_sub(address.wrapping_sub(window.open_start) as usize);
        let is_noted = window.is_watched && self.block.races.is_some();
        if length > room
            || !offset.is_multiple_of(size)
            || (stores && !window.is_watched)
            || (is_noted && head.spacing == 0)
        {
            return Ok(false);
        }
        if stores {
            let values = T::of(&self.warp.registers, row, register);
            if is_noted {
                self.note_store(access, window, offset, &bytemuck::bytes_of(&values)[..length], 0)?;
            }
            match count {
                LANES => self.memory.write(window, offset, bytemuck::bytes_of(&values)),
                _ => self.memory.write(window, offset, &bytemuck::bytes_of(&values)[..length]),
            }
            self.warp.spin.wrote = true;
            return Ok(true);
        }
        if !self.memory.written(window, offset..offset.wrapping_add(length)).0 {
            return Ok(false);
        }
        if is_noted {
            self.note_load(access, address, length, 0)?;
        }
        let mut values = [T::default(); LANES];
        match count {
            LANES => self.memory.read(window, offset, bytemuck::bytes_of_mut(&mut values)),
            _ => self.memory.read(window, offset, &mut bytemuck::bytes_of_mut(&mut values)[..length]),
        }
        if head.spacing == 0 {
            self.warp.registers.set_line(row, register, mask, uniform(values[0].into()));
        } else {
            T::give(&values, &mut self.warp.registers, row, register, mask);
        }
        Ok(true)
    }

    /// A load from anywhere in an allocation that the launch only reads.
    #[inline(always)]
    fn quick_gather<T: Value>(&mut self, access: &Access, mask: u32) -> Option<()> {
        let row = self.group.frame.first_row;
        let bases = u64::of(&self.warp.registers, row, access.address.base);
        let first_base = bases[first(mask)];
        let window = self.windows.at(first_base.wrapping_add(access.address.offset))?;
        let allocation = self.memory.get().slot(window.slot);
        let Storage::Owned(bytes) = &allocation.storage else { return None };
        let skipped = window.open_start.wrapping_sub(window.start) as usize;
        let needs_notes = window.is_watched && (self.block.races.is_some() || self.memory.is_ahead());
        if needs_notes || !allocation.written.reaches(skipped + window.open_size) {
            return None;
        }
        let bases = if mask == u32::MAX { bases } else { blend(mask, &bases, &[first_base; LANES]) };
        let shift = access.address.offset.wrapping_sub(window.open_start);
        let offsets = each(|lane| bases[lane].wrapping_add(shift).min(u32::MAX.into()) as u32);
        if !all_fit::<T>(&offsets, window.open_size.min(u32::MAX as usize)) {
            return None;
        }
        let values = gather::<T>(&bytes[skipped..], &offsets)?;
        T::give(&values, &mut self.warp.registers, row, access.registers[0], mask);
        Some(())
    }
}
