//! The Rust type that stores each dtype, and the conversions among them.

use std::convert::identity;
use std::ops::{Add, Mul};

/// A stored element, for which any bits are valid.
///
/// Integers wrap. A float is truncated towards zero and saturates, and NaN becomes 0.
pub trait Element: Copy + Default + Send + Sync + 'static {
    /// What sums and products are kept in: `f64`, or an `i64` that wraps.
    type Wide: Arithmetic;

    fn cast<R: Element>(self) -> R;
    fn from_i64(value: i64) -> Self;
    fn from_u64(value: u64) -> Self;
    fn from_f32(value: f32) -> Self;
    fn from_f64(value: f64) -> Self;
}

/// An element that the processor computes with.
pub trait Arithmetic: Element + PartialOrd {
    /// An integer whose order is that of the elements, NaN apart.
    type Rank: Arithmetic + Ord;
    /// The values that lose to all others in a search for the greatest, and for the least.
    const WORST: (Self, Self);
    /// Whether the order of additions or multiplications makes no difference.
    const EXACT: bool;

    fn plus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;
    fn rank(self) -> Self::Rank;
    /// The least and the greatest rank give NaN, if there is such a thing.
    fn from_rank(rank: Self::Rank) -> Self;
}

/// Evaluates `$body` with `$T` standing for the stored type of a dtype.
macro_rules! with_element {
    ($dtype:expr, $T:ident => $body:expr) => {
        $crate::backend::host::element::with_type!($dtype, $T => $body;
            Bool: $crate::backend::host::element::Flag, Float16: $crate::backend::host::element::Half,
            BFloat16: $crate::backend::host::element::Brain,
            Int8: i8, Int16: i16, Int32: i32, Int64: i64, UInt8: u8, UInt16: u16, UInt32: u32, UInt64: u64,
            Float32: f32, Float64: f64; _: unreachable!("a back end is given complex numbers by their parts"))
    };
}

/// The same for a list of dtypes, which ends in `_: value` unless it has them all.
macro_rules! with_type {
    ($dtype:expr, $T:ident => $body:expr; $($name:ident: $type:ty),* $(; _: $otherwise:expr)?) => {
        match $dtype {
            $(sgc_cuda::DType::$name => {
                type $T = $type;
                $body
            })*
            $(_ => $otherwise,)?
        }
    };
}

/// Evaluates `$body` with `$T` standing for the unsigned integer of a size in bytes.
macro_rules! with_bits {
    ($size:expr, $T:ident => $body:expr) => {
        $crate::backend::host::element::with_bits!($size, $T => $body; 1: u8, 2: u16, 4: u32, 8: u64)
    };
    ($size:expr, $T:ident => $body:expr; $($bytes:literal: $type:ty),*) => {
        match $size {
            $($bytes => {
                type $T = $type;
                $body
            })*
            size => unreachable!("no dtype has {size} bytes"),
        }
    };
}

pub(super) use {with_bits, with_element, with_type};

macro_rules! primitive {
    ($type:ty, $from:ident, $wide:ty) => {
        impl Element for $type {
            type Wide = $wide;

            #[inline(always)]
            fn cast<R: Element>(self) -> R {
                R::$from(self.into())
            }

            primitive!(@from from_i64 i64, from_u64 u64, from_f32 f32, from_f64 f64);
        }
    };
    (@from $($name:ident $source:ty),*) => {$(
        #[inline(always)]
        fn $name(value: $source) -> Self {
            value as Self
        }
    )*};
}

macro_rules! arithmetic {
    ($type:ty, $rank:ty, $worst:expr, $exact:expr, $plus:expr, $times:expr, $to_rank:expr, $from_rank:expr) => {
        impl Arithmetic for $type {
            type Rank = $rank;
            const WORST: (Self, Self) = $worst;
            const EXACT: bool = $exact;

            #[inline(always)]
            fn plus(self, other: Self) -> Self {
                $plus(self, other)
            }

            #[inline(always)]
            fn times(self, other: Self) -> Self {
                $times(self, other)
            }

            #[inline(always)]
            fn rank(self) -> $rank {
                $to_rank(self)
            }

            #[inline(always)]
            fn from_rank(rank: $rank) -> Self {
                $from_rank(rank)
            }
        }
    };
}

macro_rules! integers {
    ($($type:ty: $from:ident),*) => {$(
        primitive!($type, $from, i64);
        arithmetic!(
            $type, Self, (Self::MIN, Self::MAX), true, Self::wrapping_add, Self::wrapping_mul, identity, identity
        );
    )*};
}

macro_rules! floats {
    ($($type:ty: $from:ident, $rank:ty),*) => {$(
        primitive!($type, $from, f64);
        arithmetic!(
            $type, $rank, (Self::NAN, Self::NAN), false, Add::add, Mul::mul,
            |x: Self| x.to_bits() as $rank ^ if x.is_sign_negative() { <$rank>::MAX } else { 0 },
            |rank: $rank| Self::from_bits((rank ^ if rank < 0 { <$rank>::MAX } else { 0 }) as _)
        );
    )*};
}

integers!(i8: from_i64, i16: from_i64, i32: from_i64, i64: from_i64);
integers!(u8: from_i64, u16: from_i64, u32: from_i64, u64: from_u64);
floats!(f32: from_f32, i32, f64: from_f64, i64);

/// A bool. Any byte but zero is true.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub struct Flag(pub u8);

impl Element for Flag {
    type Wide = i64;

    #[inline(always)]
    fn cast<R: Element>(self) -> R {
        R::from_i64((self.0 != 0).into())
    }

    #[inline(always)]
    fn from_i64(value: i64) -> Self {
        Self((value != 0).into())
    }

    #[inline(always)]
    fn from_u64(value: u64) -> Self {
        Self((value != 0).into())
    }

    #[inline(always)]
    fn from_f32(value: f32) -> Self {
        Self((value != 0.0).into())
    }

    #[inline(always)]
    fn from_f64(value: f64) -> Self {
        Self((value != 0.0).into())
    }
}

/// A float16, with conversions that vectorise and that round once.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub struct Half(pub u16);

impl Half {
    /// The difference of the exponents' biases, in its place in a float32.
    const REBIAS: u32 = (127 - 15) << 23;
    /// The last bit of 0.5 as a float32 is worth the least float16, so adding it lines subnormal numbers up.
    const ALIGNER: f32 = 0.5;
}

impl Element for Half {
    type Wide = f64;

    #[inline(always)]
    fn cast<R: Element>(self) -> R {
        let (sign, size) = (u32::from(self.0 & 0x8000) << 16, u32::from(self.0 & 0x7fff));
        let subnormal = (f32::from_bits(Self::ALIGNER.to_bits() | size) - Self::ALIGNER).to_bits();
        let normal = (size << 13) + if size < 0x7c00 { Self::REBIAS } else { 2 * Self::REBIAS };
        R::from_f32(f32::from_bits(sign | if size < 0x400 { subnormal } else { normal }))
    }

    #[inline(always)]
    fn from_i64(value: i64) -> Self {
        Self::from_f32(value as f32)
    }

    #[inline(always)]
    fn from_u64(value: u64) -> Self {
        Self::from_f32(value as f32)
    }

    #[inline(always)]
    fn from_f32(value: f32) -> Self {
        let (sign, size) = (value.to_bits() >> 16 & 0x8000, value.abs().to_bits());
        let subnormal = (value.abs() + Self::ALIGNER).to_bits() & 0x7ff;
        let normal = (size.wrapping_sub(Self::REBIAS).wrapping_add(0xfff + (size >> 13 & 1)) >> 13).min(0x7c00);
        let finite = if size < Self::REBIAS + (1 << 23) { subnormal } else { normal };
        Self((if value.is_nan() { 0x7fff } else { sign | finite }) as u16)
    }

    #[inline(always)]
    fn from_f64(value: f64) -> Self {
        Self::from_f32(rounded_to_odd(value))
    }
}

/// Keeps a trace of the bits that a float32 has no room for, so that only the next rounding counts.
#[inline(always)]
fn rounded_to_odd(value: f64) -> f32 {
    let single = value as f32;
    let truncated = single.to_bits() - u32::from(f64::from(single).abs() > value.abs());
    if f64::from(single) == value || !single.is_finite() { single } else { f32::from_bits(truncated | 1) }
}

/// A bfloat16, which is the upper half of a float32.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub struct Brain(pub u16);

impl Element for Brain {
    type Wide = f64;

    #[inline(always)]
    fn cast<R: Element>(self) -> R {
        R::from_f32(f32::from_bits(u32::from(self.0) << 16))
    }

    #[inline(always)]
    fn from_i64(value: i64) -> Self {
        Self::from_f32(value as f32)
    }

    #[inline(always)]
    fn from_u64(value: u64) -> Self {
        Self::from_f32(value as f32)
    }

    #[inline(always)]
    fn from_f32(value: f32) -> Self {
        let bits = value.to_bits();
        Self(if value.is_nan() { 0x7fff } else { (bits.wrapping_add(0x7fff + (bits >> 16 & 1)) >> 16) as u16 })
    }

    #[inline(always)]
    fn from_f64(value: f64) -> Self {
        Self::from_f32(rounded_to_odd(value))
    }
}

#[cfg(test)]
mod tests {
    use half::f16;

    use super::*;

    #[test]
    fn every_float16_converts_exactly_and_every_tie_goes_to_even() {
        for bits in 0..=u16::MAX {
            let (ours, theirs) = (Half(bits).cast::<f64>(), f16::from_bits(bits).to_f64());
            assert!(ours.to_bits() == theirs.to_bits() || ours.is_nan() && theirs.is_nan());
            if ours.is_finite() {
                let next = f16::from_bits(bits + 1).to_f64().clamp(-65536.0, 65536.0);
                let tie = ours.midpoint(next);
                let rounded = [ours, tie * (1.0 - 1e-15), tie, tie * (1.0 + 1e-15)].map(|x| Half::from_f64(x).0);
                assert_eq!(rounded, [bits, bits, bits.next_multiple_of(2), bits + 1]);
            }
        }
        assert_eq!([1e300, f64::NEG_INFINITY, f64::NAN].map(|x| Half::from_f64(x).0), [0x7c00, 0xfc00, 0x7fff]);
    }
}
