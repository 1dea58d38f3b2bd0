//! Arithmetic on the bits of one value, as a GPU does it.

mod float;
pub mod mbarrier;
mod minifloat;
mod rounding;
mod tensor;

pub use float::{Float, single};
pub use minifloat::Minifloat;
pub use rounding::{Exact, Format, Rounding};
pub use tensor::{Element, Matrix, multiply};

use crate::Type;

/// An integer type, as the masks that widen a register's bits to its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Int {
    pub mask: u64,
    /// The sign bit, or zero if it is unsigned.
    pub sign: u64,
}

impl Int {
    pub fn new(bits: u32, signed: bool) -> Int {
        let bits = bits.clamp(1, 64);
        Int { mask: u64::MAX >> (64 - bits), sign: u64::from(signed) << (bits - 1) }
    }

    pub fn of(ty: Type) -> Int {
        Int::new(ty.bits(), ty.is_signed())
    }

    /// Extends with zeros or the sign, to 64 bits.
    #[inline]
    pub fn extend(self, bits: u64) -> u64 {
        ((bits & self.mask) ^ self.sign).wrapping_sub(self.sign)
    }

    #[inline]
    pub fn value(self, bits: u64) -> i128 {
        self.key(bits) as i128 - self.sign as i128
    }

    /// An unsigned number that is ordered as the value is.
    #[inline]
    pub fn key(self, bits: u64) -> u64 {
        (bits & self.mask) ^ self.sign
    }

    pub fn saturate(self, value: i128) -> i128 {
        value.clamp(-(self.sign as i128), (self.mask - self.sign) as i128)
    }
}

/// A value of up to eight bytes.
#[inline]
pub fn from_bytes(bytes: &[u8]) -> u64 {
    let mut all = [0; 8];
    let length = bytes.len().min(8);
    all[..length].copy_from_slice(&bytes[..length]);
    u64::from_le_bytes(all)
}
