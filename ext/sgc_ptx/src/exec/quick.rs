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
use crate::typed::{lanes_where, with_vectors};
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
        match (access.bytes, access.address.space) {
            (4, Space::Shared) => with_vectors(
                #[inline(always)]
                || self.shared_lanes::<u32>(access, mask),
            ),
            (8, Space::Shared) => self.shared_lanes::<u64>(access, mask),
            (4, Space::Local) => Ok(self.local_lanes::<u32>(access, mask).is_some()),
            (8, Space::Local) => Ok(self.local_lanes::<u64>(access, mask).is_some()),
            (1, Space::Global | Space::Generic) => self.quick_global::<u8>(access, mask),
            (4, Space::Global | Space::Generic) => self.quick_global::<u32>(access, mask),
            (8, Space::Global | Space::Generic) => self.quick_global::<u64>(access, mask),
            _ => Ok(false),
        }
    }

    #[inline(always)]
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
        with_vectors(
            #[inline(always)]
            || self.global_lanes::<T>(access, mask),
        )
    }

    #[inline(always)]
    fn global_lanes<T: Value>(&mut self, access: &Access, mask: u32) -> Stepped<bool> {
        let (row, register) = (self.group.frame.first_row, access.registers[0]);
        let (mut bank, loads) = (self.warp.registers.bank(row), matches!(access.action, Action::Load(_)));
        if let Some(run) = bank.find_run::<T>(access, mask, self.windows, &mut self.memory).filter(|run| !run.is_one) {
            match access.action {
                _ if !(run.window.is_watched && self.grid.launch.check_races) => {}
                Action::Store => {
                    let values = T::of(&mut bank, register);
                    self.note_store(access, run.window, run.offset, &bytemuck::bytes_of(&values)[..run.length], 0)?;
                }
                _ => self.note_load(access, run.window.start + run.offset as u64, run.length, 0)?,
            }
            self.warp.spin.wrote |= !loads;
            self.warp.registers.bank(row).move_run::<T>(access, mask, run, &mut self.memory);
            return Ok(true);
        }
        self.global_runs::<T>(access, mask)
    }

    #[inline(always)]
    fn global_runs<T: Value>(&mut self, access: &Access, mask: u32) -> Stepped<bool> {
        let (row, register, size) = (self.group.frame.first_row, access.registers[0], size_of::<T>());
        let (mut bank, loads) = (self.warp.registers.bank(row), matches!(access.action, Action::Load(_)));
        let head = bank.head(access.address.base);
        bank.ready_wide(1, access.address.base, head);
        let bases = bank.wide(1, access.address.base, head);
        let address = bases[first(mask)].wrapping_add(access.address.offset);
        let (window, is_ahead) = (self.windows.near(address), self.memory.is_ahead());
        let (shift, is_noted) =
            (access.address.offset.wrapping_sub(window.open_start), window.is_watched && self.block.races.is_some());
        if !window.is_open_at(address) || !(loads || window.is_watched) {
            return Ok(false);
        }
        let (allocation, skipped) = (self.memory.get().slot(window.slot), (window.open_start - window.start) as usize);
        let is_all_written = allocation.written.reaches(skipped + window.open_size);
        if let Storage::Owned(bytes) = &allocation.storage
            && loads
            && is_all_written
            && !is_noted
            && !(window.is_watched && is_ahead)
        {
            let values =
                gather::<T>(&bytes[skipped..][..window.open_size], mask, |lane| bases[lane].wrapping_add(shift));
            return Ok(values.inspect(|values| T::give(values, &mut bank, register, mask)).is_some());
        }

        // The lanes fall into runs of neighbours, each of which starts where one does not follow the last.
        let offsets = each(|lane| (bases[lane].wrapping_add(shift) as usize).wrapping_add(skipped));
        let follows =
            lanes_where(|lane| offsets[lane] == offsets[lane.saturating_sub(1)].wrapping_add(size)) & mask << 1 & mask;
        let run_of = |lane: usize| (offsets[lane], size * (1 + (follows >> lane >> 1).trailing_ones() as usize));
        for (offset, length) in lanes(mask & !follows).map(run_of) {
            let fits = offset.wrapping_sub(skipped).checked_add(length).is_some_and(|end| end <= window.open_size);
            if !fits
                || !offset.is_multiple_of(size)
                || (loads && !self.memory.written(window, offset..offset + length).0)
            {
                return Ok(false);
            }
        }
        let mut values = if loads { [T::default(); LANES] } else { T::of(&mut bank, register) };
        let mut latest = [usize::MAX; 2];
        for lane in lanes(mask & !follows) {
            let (offset, length) = run_of(lane);
            let part = &mut bytemuck::bytes_of_mut(&mut values)[lane * size..][..length];
            if loads {
                // Two readers of a value stand for all.
                if is_noted && (latest != [offset; 2] || length > size) {
                    self.note_load(access, window.start + offset as u64, length, lane)?;
                }
                latest = [offset, latest[0]];
                self.memory.read_some(window, offset, part);
            } else {
                if is_noted {
                    self.note_store(access, window, offset, part, lane)?;
                }
                self.memory.write_some(window, offset, part);
            }
        }
        if loads {
            T::give(&values, &mut self.warp.registers.bank(row), register, mask);
        }
        self.warp.spin.wrote |= !loads;
        Ok(true)
    }

    fn local_lanes<T: Value>(&mut self, access: &Access, mask: u32) -> Option<()> {
        let (row, register, size) = (self.group.frame.first_row, access.registers[0], size_of::<T>());
        let object = self.find(Space::Local, self.address_in(&access.address, first(mask)))?;
        let (offset, width) = self.displacement(&access.address);
        let (bases, warp) = (self.row(access.address.base), &mut *self.warp);
        let mut places = [0; LANES];
        for lane in lanes(mask) {
            let inner = ((bases[lane] & access.address.base_mask).wrapping_add(offset) & width)
                .wrapping_sub(object.start) as usize;
            (inner.is_multiple_of(size) && inner.checked_add(size)? <= object.size).then_some(())?;
            places[lane] = lane * warp.stack_bytes + object.position + inner;
        }
        if let Action::Store = access.action {
            let values = T::of(&mut warp.registers.bank(row), register);
            for lane in lanes(mask) {
                warp.stacks[places[lane]..][..size].copy_from_slice(bytemuck::bytes_of(&values[lane]));
                warp.stack_marks.make_sure(places[lane]..places[lane] + size);
            }
            return Some(());
        }
        let mut values = [T::default(); LANES];
        for lane in lanes(mask) {
            (warp.stack_marks.bytes()[places[lane]] == SURE).then_some(())?;
            values[lane] = bytemuck::pod_read_unaligned(&warp.stacks[places[lane]..][..size]);
        }
        T::give(&values, &mut warp.registers.bank(row), register, mask);
        Some(())
    }
}
