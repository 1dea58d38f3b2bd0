//! What is sorted, and in which order.

use sgc_cuda::DType;

use crate::backend::host::element::Element;

pub const INPUT: usize = 0;
pub const OUTPUT: usize = 1;
pub const SCRATCH: usize = 2;

/// Maps an element's bits to an integer that sorts as it does. All NaNs are equal, and so are the two zeros.
#[derive(Clone, Copy)]
pub struct Order {
    sign: u64,
    /// The bits of infinity, for a float.
    infinite: Option<u64>,
}

impl Order {
    pub fn of(dtype: DType) -> Self {
        let infinite = dtype.infinity();
        Self { sign: u64::from(dtype.is_float() || dtype.is_signed_integer()) << (8 * dtype.size() - 1), infinite }
    }

    #[inline(always)]
    pub fn key(self, bits: impl Element) -> u64 {
        let bits = bits.cast::<u64>();
        let Some(infinite) = self.infinite else { return bits ^ self.sign };
        let (size, negative) = (bits & !self.sign, u64::from(bits & self.sign != 0));
        let key = self.sign.wrapping_add((size ^ negative.wrapping_neg()).wrapping_add(negative));
        if size > infinite { self.sign + infinite + 1 } else { key }
    }

    /// Whether it is neither NaN nor a negative zero, and so can be told from its key.
    #[inline(always)]
    pub fn is_plain(self, bits: impl Element) -> bool {
        let bits = bits.cast::<u64>();
        self.infinite.is_none_or(|infinite| (bits != self.sign) & (bits & !self.sign <= infinite))
    }

    /// The bits of the plain element with this key.
    #[inline(always)]
    pub fn bits(self, key: u64) -> u64 {
        if self.infinite.is_some() && key < self.sign { self.sign | (self.sign - key) } else { key ^ self.sign }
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
