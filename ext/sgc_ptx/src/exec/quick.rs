//! The short ways through other plain accesses, in which each lane loads or stores one value of the same object.
//!
//! Where anything is amiss they give up before they have changed a thing, and the long way says what.

use bytemuck::Pod;

use super::marks::SURE;
use super::races::Read;
use super::runs::Value;
use super::step::{Core, first};
use super::stop::Stepped;
use crate::allocation::Storage;
use crate::code::{Access, Action, LANES, each, lanes};
use crate::types::Space;

/// The value at each lane's offset, unless one is misaligned or out of bounds.
#[inline(always)]
fn gather<T: Pod + Default>(bytes: &[u8], mask: u32, offset: impl Fn(usize) -> u64) -> Option<[T; LANES]> {
    let values: &[T] = bytemuck::try_cast_slice(&bytes[..bytes.len() / size_of::<T>() * size_of::<T>()]).ok()?;
    let mut gathered = [T::default(); LANES];
    // A misaligned offset turns into a huge index.
    let value = |lane: usize| values.get(offset(lane).rotate_right(size_of::<T>().ilog2()) as usize).copied();
    if mask == u32::MAX {
        for (lane, place) in gathered.iter_mut().enumerate() {
            *place = value(lane)?;
        }
    } else {
        for lane in lanes(mask) {
            gathered[lane] = value(lane)?;
        }
    }
    Some(gathered)
}

impl Core<'_, '_> {
    /// False if the access must take the long way.
    #[inline(never)]
    pub fn quick_access(&mut self, access: &Access, mask: u32) -> Stepped<bool> {
        match (access.bytes, access.address.space == Space::Shared) {
            (4, true) => self.shared_lanes::<u32>(access, mask),
            (8, true) => self.shared_lanes::<u64>(access, mask),
            (1, false) => self.quick_global::<u8>(access, mask),
            (4, false) => self.quick_global::<u32>(access, mask),
            (8, false) => self.quick_global::<u64>(access, mask),
            _ => Ok(false),
        }
    }

    fn shared_lanes<T: Value>(&mut self, access: &Access, mask: u32) -> Stepped<bool> {
        let (row, register, size) = (self.group.frame.first_row, access.registers[0], size_of::<T>());
        let bases = u32::of(&mut self.warp.registers.bank(row), access.address.base);
        let (position, length, shift) = self.grid.shared_variable(access, bases[first(mask)]);
        if !self.block.in_flight.is_empty() {
            return Ok(false);
        }
        let (block, inner) = (&mut *self.block, |lane: usize| u64::from(bases[lane].wrapping_add(shift)));
        let Some(olds) = gather::<T>(&block.shared[position..][..length], mask, inner) else { return Ok(false) };
        let offsets = || each(|lane| bases[lane].wrapping_add(shift).wrapping_add(position as u32));
        let are_sure = block.marks.are_all_sure()
            || gather::<u8>(&block.marks.bytes()[position..], mask, inner) == Some([SURE; LANES]);
        let own = block.races.as_ref().map(|races| races.order.record(self.warp.index, self.group.pc, false));
        if let Action::Load(_) = access.action {
            if let Some(first_lane) = own.filter(|_| are_sure) {
                self.note_shared_read(access, register, Read { first_lane, mask, offsets: offsets(), length: size })?;
            }
            if are_sure {
                T::give(&olds, &mut self.warp.registers.bank(row), register, mask);
            }
            return Ok(are_sure);
        }
        let (values, offsets) = (T::of(&mut self.warp.registers.bank(row), register), offsets());
        if let (Some(races), Some(own)) = (&mut block.races, own) {
            let values = each(|lane| values[lane].into());
            let outcome = match size {
                4 => races.write::<4>(own, mask, &offsets, &values, &mut block.shared),
                _ => races.write::<8>(own, mask, &offsets, &values, &mut block.shared),
            };
            if let Err(conflict) = outcome {
                return self.report_race("write", &conflict);
            }
        } else {
            for lane in lanes(mask) {
                block.shared[offsets[lane] as usize..][..size].copy_from_slice(bytemuck::bytes_of(&values[lane]));
            }
        }
        if !block.marks.are_all_sure() {
            lanes(mask).for_each(|lane| block.marks.make_sure(offsets[lane] as usize..offsets[lane] as usize + size));
        }
        self.warp.spin.wrote = true;
        Ok(true)
    }

    fn quick_global<T: Value>(&mut self, access: &Access, mask: u32) -> Stepped<bool> {
        let row = self.group.frame.first_row;
        let Some(run) = self.warp.registers.bank(row).find_run::<T>(access, mask, self.windows, &mut self.memory)
        else {
            return Ok(self.global_lanes::<T>(access, mask).is_some());
        };
        match access.action {
            _ if !(run.window.is_watched && self.grid.launch.check_races) => {}
            _ if run.is_one => return Ok(false),
            Action::Store => {
                let values = T::of(&mut self.warp.registers.bank(row), access.registers[0]);
                self.note_store(access, run.window, run.offset, &bytemuck::bytes_of(&values)[..run.length], 0)?;
            }
            _ => self.note_load(access, run.window.start + run.offset as u64, run.length, 0)?,
        }
        self.warp.spin.wrote |= matches!(access.action, Action::Store);
        self.warp.registers.bank(row).move_run::<T>(access, mask, run, &mut self.memory);
        Ok(true)
    }

    /// A load from anywhere in an allocation that the launch only reads.
    fn global_lanes<T: Value>(&mut self, access: &Access, mask: u32) -> Option<()> {
        let Action::Load(_) = access.action else { return None };
        let mut bank = self.warp.registers.bank(self.group.frame.first_row);
        let head = bank.head(access.address.base);
        bank.ready_wide(0, access.address.base, head);
        let bases = bank.wide(0, access.address.base, head);
        let window = self.windows.at(bases[first(mask)].wrapping_add(access.address.offset))?;
        let allocation = self.memory.get().slot(window.slot);
        let Storage::Owned(bytes) = &allocation.storage else { return None };
        let skipped = window.open_start.wrapping_sub(window.start) as usize;
        let needs_notes = window.is_watched && (self.block.races.is_some() || self.memory.is_ahead());
        if needs_notes || !allocation.written.reaches(skipped + window.open_size) {
            return None;
        }
        let shift = access.address.offset.wrapping_sub(window.open_start);
        let values = gather::<T>(&bytes[skipped..][..window.open_size], mask, |lane| bases[lane].wrapping_add(shift))?;
        T::give(&values, &mut bank, access.registers[0], mask);
        Some(())
    }
}
