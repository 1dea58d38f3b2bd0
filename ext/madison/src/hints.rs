//! Advice to the processor and the kernel. It changes no result.

#![allow(unsafe_code)]

/// Starts fetching the cache line of `items[place]`, which need not exist.
#[inline(always)]
pub(crate) fn prefetch<T>(items: &[T], place: usize) {
    let _address = items.as_ptr().wrapping_add(place);
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has the instruction, and it does not fault on any address.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_address.cast());
    }
}

/// Filling fresh memory costs a fault for each page, so large pages make it several times faster.
pub(crate) fn prefer_huge_pages<T>(items: &Vec<T>) {
    const HUGE_PAGE: usize = 2 << 20;
    let start = (items.as_ptr() as usize).next_multiple_of(HUGE_PAGE);
    let end = (items.as_ptr() as usize + items.capacity() * size_of::<T>()) / HUGE_PAGE * HUGE_PAGE;
    if start < end {
        // SAFETY: this advice changes no contents, wherever it is given.
        unsafe { libc::madvise(start as *mut _, end - start, libc::MADV_HUGEPAGE) };
    }
}
