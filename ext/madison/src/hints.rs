//! Advice to the processor. It changes no result.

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
