//! The extension's allocator: the system's, behind a list of small free blocks for each thread.
//!
//! Ruby's collector frees thousands of arrays at a time, and each is a few small blocks. That overflows malloc's own
//! cache, after which malloc takes a sixth of the time of an array operation. The lists have no lock, so `fork` is safe.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ptr::null_mut;

/// Small sizes are rounded up to a multiple of this, which is also their alignment.
const GRAIN: usize = 16;
const LISTS: usize = 32;
const MOST_IN_LIST: u16 = 8192;

struct Recycler;

#[global_allocator]
static ALLOCATOR: Recycler = Recycler;

/// A free block starts with the address of the next.
struct List {
    first: Cell<*mut u8>,
    length: Cell<u16>,
}

struct Lists([List; LISTS]);

thread_local! {
    static FREE: Lists = const { Lists([const { List { first: Cell::new(null_mut()), length: Cell::new(0) } }; LISTS]) };
}

/// The number of the list for a layout, if it is small.
#[inline(always)]
fn list_for(layout: Layout) -> Option<usize> {
    Some(layout.size().wrapping_sub(1) / GRAIN).filter(|&list| list < LISTS && layout.align() <= GRAIN)
}

/// The layout in which the system knows the blocks of a list.
#[inline(always)]
fn layout_of(list: usize) -> Layout {
    // SAFETY: the alignment is a power of two, and the size is small.
    unsafe { Layout::from_size_align_unchecked((list + 1) * GRAIN, GRAIN) }
}

impl List {
    #[inline(always)]
    fn pop(&self) -> Option<*mut u8> {
        let block = Some(self.first.get()).filter(|block| !block.is_null())?;
        // SAFETY: `push` wrote an address at the start of this block, which nothing else has used since.
        self.first.set(unsafe { block.cast::<*mut u8>().read() });
        self.length.set(self.length.get() - 1);
        Some(block)
    }

    /// Gives whether there was room.
    ///
    /// # Safety
    /// The block must have this list's layout, and be given up by its owner.
    #[inline(always)]
    unsafe fn push(&self, block: *mut u8) -> bool {
        if self.length.get() == MOST_IN_LIST {
            return false;
        }
        // SAFETY: the block is ours, and has the size and the alignment for an address.
        unsafe { block.cast::<*mut u8>().write(self.first.replace(block)) };
        self.length.set(self.length.get() + 1);
        true
    }
}

impl Drop for Lists {
    fn drop(&mut self) {
        for (number, list) in self.0.iter().enumerate() {
            while let Some(block) = list.pop() {
                // SAFETY: the system gave every block of the list in this layout.
                unsafe { System.dealloc(block, layout_of(number)) };
            }
        }
    }
}

// SAFETY: every block comes from the system, in a layout at least as large and as aligned as the one asked for, and goes
// back in that same layout. A block is in one list at most. Nothing here allocates through this allocator, or unwinds.
unsafe impl GlobalAlloc for Recycler {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let list = list_for(layout);
        let recycled = list.and_then(|list| FREE.try_with(|free| free.0[list].pop()).ok().flatten());
        // SAFETY: neither layout is empty.
        recycled.unwrap_or_else(|| unsafe { System.alloc(list.map_or(layout, layout_of)) })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        let list = list_for(layout);
        // SAFETY: the caller gives up the block, which was allocated in the list's layout.
        if !list.is_some_and(|list| FREE.try_with(|free| unsafe { free.0[list].push(block) }) == Ok(true)) {
            // SAFETY: this is the layout in which `alloc` asked for it.
            unsafe { System.dealloc(block, list.map_or(layout, layout_of)) };
        }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as in `alloc`.
        unsafe { System.alloc_zeroed(list_for(layout).map_or(layout, layout_of)) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller promises that the new size makes a layout with the old alignment.
        let wanted = unsafe { Layout::from_size_align_unchecked(size, layout.align()) };
        if list_for(layout).is_none() && list_for(wanted).is_none() {
            // SAFETY: the system has the block in this very layout.
            return unsafe { System.realloc(block, layout, size) };
        }
        // SAFETY: `wanted` is not empty, and the two blocks are apart and each hold the lesser size.
        unsafe {
            let moved = self.alloc(wanted);
            if !moved.is_null() {
                block.copy_to_nonoverlapping(moved, size.min(layout.size()));
                self.dealloc(block, layout);
            }
            moved
        }
    }
}
