//! The accesses that the innermost loop takes: those to a run of values, or to one, with one check of bounds for the
//! warp. None can fail. Where anything is amiss they give up before they have changed a thing.

use bytemuck::Pod;

use super::bank::Bank;
use super::common::Common;
use super::context::Grid;
use super::form::{Form, Head, NarrowRow, uniform};
use super::global::{Global, Window, Windows};
use super::races::{HALF, RunsRead};
use crate::allocation::Storage;
use crate::code::{Access, Action, LANES, Reg, each};
use crate::typed::lanes_where;

const LANES_OF_HALF: [u32; HALF] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15];

/// An element of memory, and its way to and from a register.
pub trait Value: Pod + Default + Into<u64> {
    fn of(bank: &mut Bank, from: Reg) -> [Self; LANES];
    fn give(values: &[Self; LANES], bank: &mut Bank, to: Reg, mask: u32);
}

impl Value for u8 {
    #[inline(always)]
    fn of(bank: &mut Bank, from: Reg) -> [u8; LANES] {
        let row = u32::of(bank, from);
        each(|lane| row[lane] as u8)
    }

    #[inline(always)]
    fn give(values: &[u8; LANES], bank: &mut Bank, to: Reg, mask: u32) {
        bank.set_narrow(to, mask, &each(|lane| values[lane].into()));
    }
}

impl Value for u32 {
    #[inline(always)]
    fn of(bank: &mut Bank, from: Reg) -> NarrowRow {
        let head = bank.head(from);
        bank.ready_narrow(0, from, head);
        *bank.narrow(0, from, head)
    }

    #[inline(always)]
    fn give(values: &NarrowRow, bank: &mut Bank, to: Reg, mask: u32) {
        bank.set_narrow(to, mask, values);
    }
}

impl Value for u64 {
    #[inline(always)]
    fn of(bank: &mut Bank, from: Reg) -> [u64; LANES] {
        let head = bank.head(from);
        bank.ready_wide(0, from, head);
        *bank.wide(0, from, head)
    }

    #[inline(always)]
    fn give(values: &[u64; LANES], bank: &mut Bank, to: Reg, mask: u32) {
        bank.set_wide(to, mask, values);
    }
}

impl Bank<'_> {
    /// The first value of each half of the warp, and the spacing within both, if there is one. Blocks that are 16 wide
    /// have such addresses.
    #[inline(always)]
    fn halves(&mut self, register: Reg) -> Option<([u64; 2], i32)> {
        let mut head = self.head(register);
        if head.is_line() {
            return Some(([head.base, head.along(HALF)], head.spacing()));
        }
        let (wide, narrow) = (&self.rows[register.index()].0, self.rows[register.index()].narrow());
        if head.is(Form::NarrowRow) {
            let spacing = narrow[1].wrapping_sub(narrow[0]);
            let follows = lanes_where(|lane| {
                narrow[lane] == narrow[lane / HALF * HALF].wrapping_add(spacing.wrapping_mul((lane % HALF) as u32))
            });
            head = Head::new(
                if follows == u32::MAX { Form::NarrowHalves } else { Form::NarrowScattered },
                0,
                spacing as i32,
            );
            self.heads[register.index()] = head;
        } else if head.is(Form::WideRow) {
            let (spacing, mut flaws) = (wide[1].wrapping_sub(wide[0]) as i32, 0);
            for half in wide.as_chunks::<HALF>().0 {
                for (value, lane) in half.iter().zip(std::hint::black_box(&LANES_OF_HALF)) {
                    flaws |= value.wrapping_sub(half[0]) ^ (u64::from(*lane) * u64::from(spacing as u32));
                }
            }
            head = Head::new(if flaws == 0 { Form::WideHalves } else { Form::WideScattered }, 0, spacing);
            self.heads[register.index()] = head;
        }
        if head.is(Form::WideHalves) {
            return Some(([wide[0], wide[HALF]], head.spacing()));
        }
        if head.is(Form::NarrowHalves) { Some(([narrow[0].into(), narrow[HALF].into()], head.spacing())) } else { None }
    }

    /// Each half of the warp uses one value of shared memory, or a run of them. `at` is the warp and the step.
    #[inline(always)]
    pub fn shared_runs<T: Value>(
        &mut self,
        access: &Access,
        mask: u32,
        grid: &Grid,
        block: &mut Common,
        at: (usize, usize),
    ) -> bool {
        let (register, size) = (access.registers[0], size_of::<T>());
        let Some((bases, spacing)) = self.halves(access.address.base) else { return false };
        let bases = [bases[0] as u32, bases[1] as u32];
        let (position, length, shift) = grid.shared_variable(access, bases[0]);
        let (low, high) = (bases[0].wrapping_add(shift) as usize, bases[1].wrapping_add(shift) as usize);
        let reach = if spacing == 0 { size } else { size * HALF };
        let fits =
            spacing & !(size as i32) == 0 && (low | high).is_multiple_of(size) && low.max(high) + reach <= length;
        if !fits || !block.in_flight.is_empty() {
            return false;
        }
        let starts = [low + position, high + position];
        if let Action::Store = access.action {
            if mask != u32::MAX || spacing == 0 || block.races.is_some() {
                return false;
            }
            let values = T::of(self, register);
            for (start, half) in starts.into_iter().zip(values.as_chunks::<HALF>().0) {
                block.shared[start..][..size * HALF].copy_from_slice(bytemuck::cast_slice(half));
                block.marks.make_sure(start..start + size * HALF);
            }
            return true;
        }
        if !block.marks.are_all_sure() && !starts.iter().all(|&start| block.marks.are_sure(start..start + reach)) {
            return false;
        }
        if let Some(races) = &mut block.races {
            if access.speculative || !races.can_defer() {
                return false;
            }
            let (first_lane, starts) = (races.order.record(at.0, at.1, false), [starts[0] as u32, starts[1] as u32]);
            races.defer(RunsRead { first_lane, mask, starts, spacing: spacing as u16, length: size as u16 });
        }
        self.load_halves::<T>(register, mask, &block.shared, starts, spacing);
        true
    }

    #[inline(always)]
    fn load_halves<T: Value>(&mut self, register: Reg, mask: u32, bytes: &[u8], starts: [usize; 2], spacing: i32) {
        let size = size_of::<T>();
        let mut values = [T::default(); LANES];
        if spacing == 0 {
            let [low, high] = [&bytes[starts[0]..][..size], &bytes[starts[1]..][..size]];
            values[..HALF].fill(bytemuck::pod_read_unaligned(low));
            values[HALF..].fill(bytemuck::pod_read_unaligned(high));
        } else {
            let (low, high) = bytemuck::bytes_of_mut(&mut values).split_at_mut(size * HALF);
            low.copy_from_slice(&bytes[starts[0]..][..size * HALF]);
            high.copy_from_slice(&bytes[starts[1]..][..size * HALF]);
        }
        T::give(&values, self, register, mask);
    }

    /// The same load from an allocation that the launch only reads.
    #[inline(always)]
    fn global_halves<T: Value>(&mut self, access: &Access, mask: u32, windows: &Windows, memory: &Global) -> bool {
        let (Action::Load(_), size) = (&access.action, size_of::<T>()) else { return false };
        let Some((bases, spacing)) = self.halves(access.address.base) else { return false };
        let (low, high) = (bases[0].wrapping_add(access.address.offset), bases[1].wrapping_add(access.address.offset));
        let (window, last) = (windows.near(low), if spacing == 0 { size } else { size * HALF } as u64 - 1);
        let is_open = |start: u64| window.is_open_at(start) && window.is_open_at(start.wrapping_add(last));
        let is_aligned = spacing & !(size as i32) == 0 && (low | high).is_multiple_of(size as u64);
        if window.is_watched || !(is_aligned && is_open(low) && is_open(high)) {
            return false;
        }
        let (allocation, starts) =
            (memory.get().slot(window.slot), [(low - window.start) as usize, (high - window.start) as usize]);
        match &allocation.storage {
            Storage::Owned(bytes) if allocation.written.reaches(starts[0].max(starts[1]) + last as usize + 1) => {
                self.load_halves::<T>(access.registers[0], mask, bytes, starts, spacing);
                true
            }
            _ => false,
        }
    }

    /// Where the first lanes of the warp use a run of global memory, or all load one value.
    #[inline(always)]
    pub fn find_run<T>(&self, access: &Access, mask: u32, windows: &Windows, memory: &mut Global) -> Option<Run> {
        let (head, size) = (self.head(access.address.base), size_of::<T>());
        let (stores, is_one) = (matches!(access.action, Action::Store), head.spacing() == 0);
        let suits = if is_one { !stores } else { head.spacing() == size as i32 && mask & mask.wrapping_add(1) == 0 };
        let address = head.base.wrapping_add(access.address.offset);
        let window = windows.near(address);
        let (offset, length) = (
            address.wrapping_sub(window.start) as usize,
            if is_one { size } else { mask.count_ones() as usize * size },
        );
        let room = window.open_size.wrapping_sub(address.wrapping_sub(window.open_start) as usize);
        let fits = head.is(Form::WideLine)
            && suits
            && window.is_open_at(address)
            && length <= room
            && offset.is_multiple_of(size);
        let is_ready =
            fits && if stores { window.is_watched } else { memory.written(window, offset..offset + length).0 };
        is_ready.then_some(Run { window, offset, length, is_one })
    }

    #[inline(always)]
    pub fn move_run<T: Value>(&mut self, access: &Access, mask: u32, run: Run, memory: &mut Global) {
        let (register, Run { window, offset, length, is_one }) = (access.registers[0], run);
        if let Action::Store = access.action {
            let values = T::of(self, register);
            match mask {
                u32::MAX => memory.write(window, offset, bytemuck::bytes_of(&values)),
                _ => memory.write_some(window, offset, &bytemuck::bytes_of(&values)[..length]),
            }
        } else if length == size_of::<T>() * LANES {
            let mut values = [T::default(); LANES];
            memory.read(window, offset, bytemuck::bytes_of_mut(&mut values));
            T::give(&values, self, register, mask);
        } else {
            let mut values = [T::default(); LANES];
            memory.read_some(window, offset, &mut bytemuck::bytes_of_mut(&mut values)[..length]);
            if is_one {
                self.set_line(register, mask, uniform(values[0].into()))
            } else {
                T::give(&values, self, register, mask)
            }
        }
    }

    /// A run that need not be checked for races, or else two halves.
    #[inline(always)]
    pub fn global_run<T: Value>(
        &mut self,
        access: &Access,
        mask: u32,
        grid: &Grid,
        windows: &Windows,
        memory: &mut Global,
    ) -> bool {
        match self.find_run::<T>(access, mask, windows, memory) {
            Some(run) if !(run.window.is_watched && grid.launch.check_races) => {
                self.move_run::<T>(access, mask, run, memory)
            }
            _ => return self.global_halves::<T>(access, mask, windows, memory),
        }
        true
    }
}

#[derive(Clone, Copy)]
pub struct Run {
    pub window: Window,
    pub offset: usize,
    pub length: usize,
    pub is_one: bool,
}
