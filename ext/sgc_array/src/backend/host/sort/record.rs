//! What is sorted, and in which order.

use crate::backend::host::element::Element;
pub use crate::backend::interface::Order;

pub const INPUT: usize = 0;
pub const OUTPUT: usize = 1;
pub const SCRATCH: usize = 2;

impl Order {
    /// An integer that sorts as the element does.
    #[inline(always)]
    pub(super) fn key(self, bits: impl Element) -> u64 {
        let bits = bits.cast::<u64>();
        let Some(infinity) = self.infinity else { return bits ^ self.sign ^ self.flip };
        let (size, negative) = (bits & !self.sign, u64::from(bits & self.sign != 0));
        let key = self.sign.wrapping_add((size ^ negative.wrapping_neg()).wrapping_add(negative));
        if size > infinity { self.sign + infinity + 1 } else { key ^ self.flip }
    }

    /// Whether it is neither NaN nor a negative zero, and so can be told from its key.
    #[inline(always)]
    pub(super) fn is_plain(self, bits: impl Element) -> bool {
        let bits = bits.cast::<u64>();
        self.infinity.is_none_or(|infinity| (bits != self.sign) & (bits & !self.sign <= infinity))
    }

    /// The bits of the plain element with this key.
    #[inline(always)]
    pub(super) fn bits(self, key: u64) -> u64 {
        let key = key ^ self.flip;
        if self.infinity.is_some() && key < self.sign { self.sign | (self.sign - key) } else { key ^ self.sign }
    }
}

/// What travels with an element: its place in the row, or nothing.
pub trait Place: Copy + Default + Send + Sync + 'static {
    fn new(place: usize) -> Self;
}

impl Place for () {
    fn new(_: usize) {}
}

impl Place for u32 {
    fn new(place: usize) -> Self {
        place as Self
    }
}

impl Place for u64 {
    fn new(place: usize) -> Self {
        place as Self
    }
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Record<K, P> {
    pub bits: K,
    pub place: P,
}

impl<K, P> Record<K, P> {
    pub const HAS_PLACE: bool = size_of::<P>() > 0;

    /// Writes the place to the output, or the element if there is no place.
    ///
    /// # Safety
    /// The output must have an element `at`.
    #[inline(always)]
    pub unsafe fn put(self, output: *mut u8, at: usize) {
        // SAFETY: the caller promises it.
        unsafe {
            match Self::HAS_PLACE {
                true => output.cast::<P>().add(at).write(self.place),
                false => output.cast::<K>().add(at).write(self.bits),
            }
        }
    }
}
