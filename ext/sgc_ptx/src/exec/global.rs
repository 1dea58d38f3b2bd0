//! A block's way to global memory: straight to it in its turn, or through a journal if it runs ahead.

use std::collections::BTreeSet;
use std::ops::Range;

use super::journal::Journal;
use super::stop::{Stepped, wait_for_turn};
use crate::Memory;
use crate::allocation::Storage;
use crate::lines::lines_of;
use crate::memory::DEVICE_ADDRESSES;

pub enum Global<'a> {
    InTurn(&'a mut Memory),
    Ahead(&'a Memory, &'a mut Journal),
}

/// What a launch needs to know of an allocation.
#[derive(Clone, Copy, Default)]
pub struct Window {
    pub slot: usize,
    pub start: u64,
    /// The part that can be used with no more ado: all of it, one view, or none.
    pub open_start: u64,
    pub open_size: usize,
    /// Whether the launch may write it, or its uses are to be noted for another reason.
    pub is_watched: bool,
    pub has_views: bool,
}

impl Window {
    #[inline(always)]
    pub fn is_open_at(&self, address: u64) -> bool {
        address.wrapping_sub(self.open_start) < self.open_size as u64
    }
}

/// The windows that were last used, by bits of their addresses. They last until anything is freed.
#[derive(Default)]
pub struct Windows([Window; 32]);

impl Windows {
    /// The window that is open at an address, if it is at hand.
    #[inline(always)]
    pub fn at(&self, address: u64) -> Option<Window> {
        Some(self.near(address)).filter(|window| window.is_open_at(address))
    }

    /// The one that is kept where that would be.
    #[inline(always)]
    pub fn near(&self, address: u64) -> Window {
        self.0[(address >> 29) as usize % 32]
    }

    /// That of the last allocation that starts at or before an address.
    #[inline(never)]
    pub fn open(
        &mut self,
        address: u64,
        memory: &Memory,
        views: &[Range<u64>],
        writable: Option<&BTreeSet<u64>>,
    ) -> Option<Window> {
        let (slot, allocation) = memory.preceding(address)?;
        let whole = allocation.start..allocation.start + allocation.size as u64;
        let mut views = views.iter().filter(|view| whole.contains(&view.start));
        let has_views = views.clone().next().is_some() && !views.clone().any(|view| *view == whole);
        let open = match has_views {
            _ if allocation.lost().is_some() || !matches!(allocation.storage, Storage::Owned(_)) => 0..0,
            true => views.find(|view| view.contains(&address)).map_or(0..0, |view| view.start..view.end.min(whole.end)),
            false => whole,
        };
        let is_watched = writable.is_none_or(|writable| writable.contains(&allocation.start));
        let (open_start, open_size) = (open.start, (open.end - open.start) as usize);
        let window = Window { slot, start: allocation.start, open_start, open_size, is_watched, has_views };
        self.0[(address >> 29) as usize % 32] = window;
        Some(window)
    }
}

impl Global<'_> {
    #[inline(always)]
    pub fn reborrow(&mut self) -> Global<'_> {
        match self {
            Global::InTurn(memory) => Global::InTurn(memory),
            Global::Ahead(memory, journal) => Global::Ahead(memory, journal),
        }
    }

    /// The allocations. For a block that runs ahead, their bytes lack its own writes.
    #[inline(always)]
    pub fn get(&self) -> &Memory {
        match self {
            Global::InTurn(memory) => memory,
            Global::Ahead(memory, _) => memory,
        }
    }

    #[inline(always)]
    pub fn is_ahead(&self) -> bool {
        matches!(self, Global::Ahead(..))
    }

    /// For what no journal can hold.
    pub fn in_turn(&mut self) -> Stepped<&mut Memory> {
        match self {
            Global::InTurn(memory) => Ok(memory),
            Global::Ahead(..) => wait_for_turn(),
        }
    }

    /// Checks that a journal can stand for an access. Host memory has a second address, and the host may be polled.
    pub fn admit(&self, window: Window, writes: bool, strong: bool) -> Stepped {
        let Global::Ahead(memory, _) = self else { return Ok(()) };
        let allocation = memory.slot(window.slot);
        let is_polled = strong && matches!(allocation.storage, Storage::Host(_));
        let is_alias = !DEVICE_ADDRESSES.contains(&window.start);
        if is_polled || is_alias || allocation.lost().is_some() || (writes && !window.is_watched) {
            return wait_for_turn();
        }
        Ok(())
    }

    #[inline(always)]
    pub fn read(&mut self, window: Window, offset: usize, into: &mut [u8]) {
        match self {
            Global::Ahead(memory, journal) if window.is_watched => {
                journal.of(window.slot).read(memory.slot(window.slot), offset, into);
            }
            _ => self.get().slot(window.slot).read(offset, into),
        }
    }

    /// The same, where the length is not known beforehand.
    #[inline(never)]
    pub fn read_some(&mut self, window: Window, offset: usize, into: &mut [u8]) {
        self.read(window, offset, into);
    }

    #[inline(always)]
    pub fn write(&mut self, window: Window, offset: usize, from: &[u8]) {
        match self {
            Global::InTurn(memory) => memory.slot_mut(window.slot).write(offset, from),
            Global::Ahead(_, journal) => journal.of(window.slot).write(offset, from),
        }
    }

    #[inline(never)]
    pub fn write_some(&mut self, window: Window, offset: usize, from: &[u8]) {
        self.write(window, offset, from);
    }

    /// Whether all the bytes of a range have been written, and whether any has.
    #[inline(always)]
    pub fn written(&mut self, window: Window, range: Range<usize>) -> (bool, bool) {
        if self.get().slot(window.slot).written.reaches(range.end) {
            return (true, true);
        }
        self.written_by_lines(window, range)
    }

    #[inline(never)]
    fn written_by_lines(&mut self, window: Window, range: Range<usize>) -> (bool, bool) {
        lines_of(range).fold((true, false), |(all, any), (line, bytes)| {
            let mut written = self.get().slot(window.slot).written.in_line(line);
            if let (Global::Ahead(_, journal), true) = (&mut *self, window.is_watched && bytes & !written != 0) {
                written |= journal.of(window.slot).written_in(line);
            }
            (all && bytes & !written == 0, any || bytes & written != 0)
        })
    }
}
