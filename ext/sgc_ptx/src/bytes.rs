//! The host memory behind allocations, and what is kept of it for reuse.
//!
//! Fresh pages cost more to fault in than most work on them does. So freed bytes may back a later allocation, although
//! that has an address of its own.

use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};

use memmap2::MmapMut;

/// Smaller blocks are left to the system's allocator.
const LEAST_KEPT: usize = 4 << 10;
const MOST_KEPT_IN_ALL: usize = 512 << 20;
const HUGE_PAGE: usize = 2 << 20;
const CACHE_LINE: usize = 64;

/// They are aligned for any element, and to a cache line unless they are few.
pub(crate) struct Bytes {
    room: Room,
    start: usize,
    len: usize,
}

enum Room {
    Heap(Box<[u128]>),
    Pages(MmapMut),
}

/// The room for a length: a little more, so that lengths which are close can use each other's.
fn class(len: usize) -> Option<usize> {
    len.checked_next_multiple_of(if len < LEAST_KEPT { size_of::<u128>() } else { 1 << (len.ilog2() - 3) })
}

impl Bytes {
    /// They cost nothing until they are touched.
    pub fn zeroed(len: usize) -> Option<Self> {
        let size = class(len)?;
        if size >= HUGE_PAGE {
            let pages = MmapMut::map_anon(size).ok()?;
            #[cfg(target_os = "linux")]
            let _ = pages.advise(memmap2::Advice::HugePage);
            return Some(Self { room: Room::Pages(pages), start: 0, len });
        }
        let slack = if len < LEAST_KEPT { 0 } else { CACHE_LINE };
        let words = bytemuck::try_zeroed_slice_box::<u128>((size + slack) / size_of::<u128>()).ok()?;
        let start = if slack == 0 { 0 } else { words.as_ptr().addr().wrapping_neg() % CACHE_LINE };
        Some(Self { room: Room::Heap(words), start, len })
    }
}

impl Deref for Bytes {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        match &self.room {
            Room::Heap(words) => &bytemuck::cast_slice(words)[self.start..][..self.len],
            Room::Pages(pages) => &pages[..self.len],
        }
    }
}

impl DerefMut for Bytes {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [u8] {
        match &mut self.room {
            Room::Heap(words) => &mut bytemuck::cast_slice_mut(words)[self.start..][..self.len],
            Room::Pages(pages) => &mut pages[..self.len],
        }
    }
}

/// Freed bytes, by their class.
#[derive(Default)]
pub(crate) struct Spares {
    kept: BTreeMap<usize, Vec<Bytes>>,
    total: usize,
}

impl Spares {
    /// The latest to be freed, which is the likeliest to be in a cache.
    #[inline]
    pub fn take(&mut self, len: usize) -> Option<Bytes> {
        let size = class(len).filter(|_| len >= LEAST_KEPT)?;
        let bytes = self.kept.get_mut(&size)?.pop()?;
        self.total -= size;
        Some(Bytes { len, ..bytes })
    }

    /// Where there is no room for them, the other classes go first.
    #[inline]
    pub fn keep(&mut self, bytes: Bytes) {
        let Some(size) = class(bytes.len).filter(|_| (LEAST_KEPT..=MOST_KEPT_IN_ALL).contains(&bytes.len)) else {
            return;
        };
        if self.total + size > MOST_KEPT_IN_ALL {
            self.kept.retain(|&class, _| class == size);
            self.total = size * self.kept.get(&size).map_or(0, Vec::len);
        }
        if self.total + size <= MOST_KEPT_IN_ALL {
            self.total += size;
            self.kept.entry(size).or_default().push(bytes);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bytes_are_aligned_and_serve_again_at_a_like_length() {
        let mut spares = Spares::default();
        for len in [5000, 100_000, 3_000_000] {
            let mut bytes = Bytes::zeroed(len).unwrap();
            assert_eq!((bytes.len(), bytes.as_ptr().addr() % CACHE_LINE), (len, 0));
            bytes.fill(7);
            spares.keep(bytes);
            assert!(spares.take(2 * len).is_none());
            let again = spares.take(len + 1).unwrap();
            assert_eq!((again.len(), again[0]), (len + 1, 7));
            assert!(spares.take(len).is_none());
        }
    }

    #[test]
    fn only_so_much_is_kept() {
        let mut spares = Spares::default();
        [100, 200, 200, 200, 600]
            .into_iter()
            .for_each(|mebibytes| spares.keep(Bytes::zeroed(mebibytes << 20).unwrap()));
        let found = [100, 200, 200, 200, 600].map(|mebibytes| spares.take(mebibytes << 20).is_some());
        assert_eq!((found, spares.total), ([false, true, true, false, false], 0));
    }
}
