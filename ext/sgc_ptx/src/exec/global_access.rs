//! Accesses to global memory, once they are known to be in bounds. Neighbouring lanes are served together.

use std::ops::Range;

use super::access::Offsets;
use super::footprint::{Touch, Use};
use super::global::{Global, Window};
use super::journal::Update;
use super::marks::SURE;
use super::step::Core;
use super::stop::{Stepped, wait_for_turn};
use crate::FaultKind;
use crate::code::{Access, Action, Effect, LANES, Reg, each, lanes};
use crate::lines::{LINE, bytes_at, lines_of};
use crate::math::from_bytes;

/// The widest access, for each lane.
type Staged = [u8; 32 * LANES];

pub const CLEAR_IT: &str = "fill it first, or make it with DeviceArray.zeros";

/// Divides lanes into those whose accesses follow each other, and gives the lanes and the bytes of each such run.
fn runs(access: &Access, offsets: &Offsets, mut mask: u32) -> impl Iterator<Item = (Range<usize>, Range<usize>)> {
    let ((skip, length), size) = (access.span(), access.alignment());
    std::iter::from_fn(move || {
        let start = lanes(mask).next()?;
        let follows =
            |lane: usize| length == size && mask >> lane & 1 == 1 && offsets[lane] == offsets[lane - 1] + size;
        let end = (start + 1..LANES).find(|&lane| !follows(lane)).unwrap_or(LANES);
        mask &= u32::MAX.unbounded_shl(end as u32);
        let offset = offsets[start].wrapping_add(skip);
        Some((start..end, offset..offset + (end - start) * length))
    })
}

impl Core<'_, '_> {
    pub fn access_global(&mut self, access: &Access, window: Window, offsets: &Offsets, mask: u32) -> Stepped {
        self.memory.admit(window, !matches!(access.action, Action::Load(_)), access.strong)?;
        if window.has_views {
            self.check_views(access, window, offsets, mask)?;
        }
        if let Some(lost) =
            self.memory.get().slot(window.slot).lost().filter(|_| !matches!(access.action, Action::Store))
        {
            let (skip, length) = access.span();
            let bytes = |lane: usize| offsets[lane].wrapping_add(skip)..offsets[lane].wrapping_add(skip) + length;
            if let Some((lane, loss)) = lanes(mask).find_map(|lane| Some((lane, lost.find(bytes(lane))?))) {
                return self.read_lost(lane, loss);
            }
        }
        match access.action {
            Action::Load(_) => self.load_global(access, window, offsets, mask),
            Action::Store => self.store_global(access, window, offsets, mask),
            Action::Atomic { .. } => self.update_global(access, window, offsets, mask),
        }
    }

    fn check_views(&mut self, access: &Access, window: Window, offsets: &Offsets, mask: u32) -> Stepped {
        let (grid, (skip, length)) = (self.grid, access.span());
        let address = |lane: usize| window.start + offsets[lane].wrapping_add(skip) as u64;
        let is_inside =
            |at: u64| grid.launch.views.iter().any(|view| view.start <= at && at + length as u64 <= view.end);
        let Some(lane) = lanes(mask).find(|&lane| !is_inside(address(lane))) else { return Ok(()) };
        self.report(FaultKind::OutsideView, self.blamed(), lane, |core| {
            core.outside_view(access, window, address(lane))
        })
    }

    fn load_global(&mut self, access: &Access, window: Window, offsets: &Offsets, mask: u32) -> Stepped {
        let Action::Load(int) = access.action else { return Ok(()) };
        let (mut staged, size, (skip, _)): (Staged, _, _) = ([0; _], access.alignment(), access.span());
        let (is_noted, mut all_written) = (window.is_watched && self.block.races.is_some(), true);
        let mut latest = [usize::MAX; 2];
        for (run, bytes) in runs(access, offsets, mask) {
            self.memory.read(window, bytes.start, &mut staged[run.start * size + skip..][..bytes.len()]);
            all_written &= self.memory.written(window, bytes.clone()).0;
            // Two readers of a value stand for all.
            if is_noted && (latest != [bytes.start; 2] || run.len() > 1) {
                self.note_load(access, window.start + bytes.start as u64, bytes.len(), run.start)?;
            }
            latest = [bytes.start, latest[0]];
        }
        for element in access.used.clone().filter(|&element| access.registers[element] != Reg::SINK) {
            let (to, skip) = (access.registers[element], element * access.bytes);
            self.set(
                to,
                mask,
                &each(|lane| int.extend(from_bytes(&staged[(lane * size + skip).min(staged.len() - access.bytes)..]))),
            );
            if !all_written {
                let offsets = each(|lane| offsets[lane].wrapping_add(skip));
                self.mark_unwritten(to, window, &offsets, access.bytes, mask);
            }
        }
        Ok(())
    }

    #[cold]
    fn mark_unwritten(&mut self, to: Reg, window: Window, offsets: &Offsets, size: usize, mask: u32) {
        let mut marks = [SURE; LANES];
        for lane in lanes(mask) {
            if !self.memory.written(window, offsets[lane]..offsets[lane] + size).1 {
                let address = window.start + offsets[lane] as u64;
                marks[lane] = self.unwritten(|core| core.memory.get().describe(address), CLEAR_IT);
            }
        }
        self.set_marks(to, mask, &marks);
    }

    fn store_global(&mut self, access: &Access, window: Window, offsets: &Offsets, mask: u32) -> Stepped {
        let (mut staged, size) = ([0; size_of::<Staged>() + 8], access.alignment());
        for (element, &from) in access.registers.iter().enumerate() {
            self.demand(from, mask, "is stored")?;
            let values = self.row(from);
            for lane in lanes(mask) {
                staged[lane * size + element * access.bytes..][..access.bytes]
                    .copy_from_slice(&values[lane].to_le_bytes()[..access.bytes]);
            }
        }
        for (run, bytes) in runs(access, offsets, mask) {
            let values = &staged[run.start * size..run.end * size];
            if window.is_watched && self.block.races.is_some() {
                self.note_store(access, window, bytes.start, values, run.start)?;
            }
            self.memory.write(window, bytes.start, values);
        }
        self.warp.spin.wrote = true;
        Ok(())
    }

    fn update_global(&mut self, access: &Access, window: Window, offsets: &Offsets, mask: u32) -> Stepped {
        let Action::Atomic { update, operands, effect } = &access.action else { return Ok(()) };
        self.demand(operands[0], mask, "goes into an atomic")?;
        let (b, c, mut olds) = (self.row(operands[0]), self.row(operands[1]), [0; LANES]);
        let (size, is_read) = (access.bytes, access.gives_value());
        let mut latest = [usize::MAX; 2];
        for lane in lanes(mask) {
            let (offset, address) = (offsets[lane], window.start + offsets[lane] as u64);
            if !self.memory.written(window, offset..offset + size).1 {
                if self.memory.is_ahead() {
                    return wait_for_turn();
                }
                let mark = self.unwritten(|core| core.memory.get().describe(address), CLEAR_IT);
                match effect {
                    Effect::Replaces => self.set_marks(access.registers[0], 1 << lane, &[mark; LANES]),
                    _ => self.report_use(mark, lane, "goes into an atomic")?,
                }
            }
            if window.is_watched && latest != [offset; 2] {
                self.note(Use::Update, address..address + size as u64, (lane, size), |_| u128::MAX)?;
            }
            latest = [offset, latest[0]];
            if let (Global::Ahead(_, journal), false) = (&mut self.memory, is_read) {
                journal.of(window.slot).updates.push(Update {
                    pc: self.group.pc,
                    offset,
                    operands: [b[lane], c[lane]],
                });
                continue;
            }
            let old = &mut [0; 8][..size];
            self.memory.read(window, offset, old);
            olds[lane] = from_bytes(old);
            let new = &update([olds[lane], b[lane], c[lane], 1]).to_le_bytes()[..size];
            self.memory.write(window, offset, new);
            self.warp.spin.wrote |= new != old;
        }
        self.warp.spin.wrote |= !is_read;
        self.set(access.registers[0], mask, &olds);
        Ok(())
    }

    /// Notes a run of reads, the first of which is by `lane`.
    #[inline(never)]
    pub fn note_load(&mut self, access: &Access, address: u64, length: usize, lane: usize) -> Stepped {
        let kind = if access.strong || access.peeks { Use::Poll } else { Use::Read };
        self.note(kind, address..address + length as u64, (lane, access.alignment()), |_| u128::MAX)
    }

    /// Notes a run of writes that are about to be made.
    #[inline(never)]
    pub fn note_store(&mut self, access: &Access, window: Window, offset: usize, new: &[u8], lane: usize) -> Stepped {
        let (address, size) = (window.start + offset as u64, access.alignment());
        let (run, by) = (address..address + new.len() as u64, (lane, size));
        if access.strong {
            return self.note(Use::Signal, run, by, |_| u128::MAX);
        }
        let mut staged = Vec::new();
        let (mut few, length) = ([0; 128], new.len());
        let old = if length <= few.len() {
            &mut few[..length]
        } else {
            staged.resize(length, 0);
            &mut staged[..]
        };
        self.memory.read(window, offset, old);
        // For each line of the run, the bytes of the values that stay as they are.
        let mut same = [0_u128; size_of::<Staged>() / LINE + 1];
        let same_words = |(old, new): (&[[u8; 4]], &[[u8; 4]])| {
            old.iter().zip(new).fold(false, |any, (old, new)| any | (old == new))
        };
        if size >= 4 && !same_words((old.as_chunks().0, new.as_chunks().0)) {
            return self.note(Use::Write, run, by, |_| u128::MAX);
        }
        for index in (0..new.len() / size).filter(|index| old[index * size..][..size] == new[index * size..][..size]) {
            let byte = address as usize % LINE + index * size;
            same[byte / LINE] |= bytes_at(byte % LINE, size);
        }
        self.note(Use::Write, run.clone(), by, |line| !same[line])?;
        self.note(Use::Rewrite, run, by, |line| same[line])
    }

    /// Notes a use of a run by a lane and those after it, each of whose values has a size. `only` gives the bytes that
    /// count, in each line from the run's first.
    #[inline]
    pub fn note(
        &mut self,
        kind: Use,
        run: Range<u64>,
        (lane, size): (usize, usize),
        only: impl Fn(usize) -> u128,
    ) -> Stepped {
        for (index, (line, bytes)) in lines_of(run.start as usize..run.end as usize).enumerate() {
            let (pc, block) = (self.blamed(), &mut *self.block);
            let (Some(races), bytes @ 1..) = (&block.races, bytes & only(index)) else { continue };
            let touch = Touch {
                bytes,
                first: races.order.record(self.warp.index, pc, false).plus(lane),
                origin: (run.start as usize / size * size).wrapping_sub(line * LINE) as i16,
                shift: size.ilog2() as u8,
                kind,
                after_acquiring: races.order.has_acquired,
                is_new: true,
            };
            if let Some(race) = block.footprint.add(line as u64, touch, &races.order, block.id) {
                let lane = race.later.record.thread() % LANES;
                self.report(FaultKind::GlobalRace, self.blamed(), lane, |core| {
                    core.reporter().describe_race(&race, core.memory.get())
                })?;
            }
        }
        Ok(())
    }
}
