//! The operations that kernels spend their time in, on values of their own width.
//!
//! Each is written once, for a lane. The loops over a warp are inlined into the executor, which is compiled for each
//! set of vector instructions that the host may have.

use crate::code::LANES;
use crate::math::{Float, single};
use crate::types::Type;

macro_rules! operations {
    ($(#[$about:meta])* $name:ident, $bits:ty, |$a:ident, $b:ident, $c:ident| { $($kind:ident => $result:expr,)* }) => {
        $(#[$about])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name {
            $($kind,)*
        }

        impl $name {
            #[inline(always)]
            pub fn one(self, $a: $bits, $b: $bits, $c: $bits) -> $bits {
                match self {
                    $(Self::$kind => $result,)*
                }
            }

            #[inline(always)]
            pub fn all(self, a: &[$bits; LANES], b: &[$bits; LANES], c: &[$bits; LANES]) -> [$bits; LANES] {
                let mut results = [0; LANES];
                match self {
                    $(Self::$kind => for lane in 0..LANES {
                        let ($a, $b, $c) = (a[lane], b[lane], c[lane]);
                        let _ = ($b, $c);
                        results[lane] = $result;
                    })*
                }
                results
            }

            /// The first result and the spacing of the rest, if evenly spaced operands give such.
            #[inline(always)]
            pub fn line(self, [a, b, c]: [$bits; 3], spacings: [i32; 3]) -> Option<($bits, i32)> {
                let [x, y, z] = [spacings[0] as $bits, spacings[1] as $bits, spacings[2] as $bits];
                let (first, spacing) = match self {
                    Self::Add => (a.wrapping_add(b), x.wrapping_add(y)),
                    _ if x | y | z == 0 => (self.one(a, b, c), 0),
                    Self::Subtract => (a.wrapping_sub(b), x.wrapping_sub(y)),
                    Self::MultiplyAdd if y == 0 => (Self::MultiplyAdd.one(a, b, c), Self::MultiplyAdd.one(x, b, z)),
                    Self::MultiplyAdd if x == 0 => (Self::MultiplyAdd.one(a, b, c), Self::MultiplyAdd.one(a, y, z)),
                    Self::ShiftLeft if y == 0 => (Self::ShiftLeft.one(a, b, c), Self::ShiftLeft.one(x, b, c)),
                    _ => return None,
                };
                (spacing as i32 as $bits == spacing).then_some((first, spacing as i32))
            }
        }
    };
}

#[inline(always)]
fn float(bits: u32) -> f32 {
    f32::from_bits(bits)
}

#[inline(always)]
fn double(bits: u64) -> f64 {
    f64::from_bits(bits)
}

/// As [`Float::extreme`]: a NaN is ignored, and -0 is below +0.
#[inline(always)]
fn extreme(a: u32, b: u32, larger: bool) -> u32 {
    let key = |bits: u32| (bits ^ (bits as i32 >> 31) as u32 >> 1) as i32;
    let takes_first = float(b).is_nan() | (!float(a).is_nan() & ((key(a) > key(b)) == larger));
    single(float(if takes_first { a } else { b })) as u32
}

operations! {
    /// Operations on at most 32 bits.
    Narrow, u32, |a, b, c| {
        Add => a.wrapping_add(b),
        Subtract => a.wrapping_sub(b),
        MultiplyAdd => a.wrapping_mul(b).wrapping_add(c),
        HighUnsigned => ((u64::from(a).wrapping_mul(b.into()) >> 32) as u32).wrapping_add(c),
        HighSigned => ((i64::from(a as i32).wrapping_mul((b as i32).into()) >> 32) as u32).wrapping_add(c),
        And => a & b,
        Or => a | b,
        Xor => a ^ b,
        ShiftLeft => a.unbounded_shl(b),
        ShiftUnsigned => a.unbounded_shr(b),
        ShiftSigned => (a as i32).wrapping_shr(b.min(31)) as u32,
        MinUnsigned => a.min(b),
        MaxUnsigned => a.max(b),
        MinSigned => (a as i32).min(b as i32) as u32,
        MaxSigned => (a as i32).max(b as i32) as u32,
        FloatAdd => single(float(a) + float(b)) as u32,
        FloatSubtract => single(float(a) - float(b)) as u32,
        FloatMultiply => single(float(a) * float(b)) as u32,
        FloatDivide => single(float(a) / float(b)) as u32,
        FloatFused => single(float(a).mul_add(float(b), float(c))) as u32,
        FloatRoot => single(float(a).sqrt()) as u32,
        FloatNegate => single(-float(a)) as u32,
        FloatAbsolute => single(float(a).abs()) as u32,
        FloatMin => extreme(a, b, false),
        FloatMax => extreme(a, b, true),
        FromSigned => (a as i32 as f32).to_bits(),
        FromUnsigned => (a as f32).to_bits(),
        ToSigned => float(a) as i32 as u32,
    }
}

operations! {
    /// Operations on 64 bits. The host's NaNs are not a GPU's; see [`Wide::not_a_number`].
    Wide, u64, |a, b, c| {
        Add => a.wrapping_add(b),
        Subtract => a.wrapping_sub(b),
        MultiplyAdd => a.wrapping_mul(b).wrapping_add(c),
        And => a & b,
        Or => a | b,
        Xor => a ^ b,
        ShiftLeft => a.unbounded_shl(b as u32),
        ShiftUnsigned => a.unbounded_shr(b as u32),
        ShiftSigned => (a as i64).wrapping_shr((b as u32).min(63)) as u64,
        FloatAdd => (double(a) + double(b)).to_bits(),
        FloatSubtract => (double(a) - double(b)).to_bits(),
        FloatMultiply => (double(a) * double(b)).to_bits(),
        FloatDivide => (double(a) / double(b)).to_bits(),
        FloatFused => double(a).mul_add(double(b), double(c)).to_bits(),
    }
}

impl Wide {
    #[inline(always)]
    pub fn gives_doubles(self) -> bool {
        self as u8 >= Self::FloatAdd as u8
    }

    /// A GPU's result, for operands that give a NaN.
    #[cold]
    pub fn not_a_number(self, a: u64, b: u64, c: u64) -> u64 {
        let float = Float::of(Type::F64);
        match self {
            Self::FloatAdd => float.add(a, b),
            Self::FloatSubtract => float.sub(a, b),
            Self::FloatMultiply => float.mul(a, b),
            Self::FloatDivide => float.div(a, b),
            _ => float.fma(a, b, c),
        }
    }
}

/// The comparisons that the others follow from, by swapping the operands or negating the outcome.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Test {
    Equal,
    LessUnsigned,
    LessSigned,
    FloatEqual,
    FloatLess,
    FloatAtMost,
}

macro_rules! tests {
    ($one:ident, $all:ident, $bits:ty, $signed:ty, $float:ty) => {
        #[inline(always)]
        pub fn $one(self, a: $bits, b: $bits) -> bool {
            match self {
                Self::Equal => a == b,
                Self::LessUnsigned => a < b,
                Self::LessSigned => (a as $signed) < b as $signed,
                Self::FloatEqual => <$float>::from_bits(a) == <$float>::from_bits(b),
                Self::FloatLess => <$float>::from_bits(a) < <$float>::from_bits(b),
                Self::FloatAtMost => <$float>::from_bits(a) <= <$float>::from_bits(b),
            }
        }

        /// The lanes in which it holds.
        #[inline(always)]
        pub fn $all(self, a: &[$bits; LANES], b: &[$bits; LANES]) -> u32 {
            match self {
                Self::Equal => lanes_where(|lane| Self::Equal.$one(a[lane], b[lane])),
                Self::LessUnsigned => lanes_where(|lane| Self::LessUnsigned.$one(a[lane], b[lane])),
                Self::LessSigned => lanes_where(|lane| Self::LessSigned.$one(a[lane], b[lane])),
                Self::FloatEqual => lanes_where(|lane| Self::FloatEqual.$one(a[lane], b[lane])),
                Self::FloatLess => lanes_where(|lane| Self::FloatLess.$one(a[lane], b[lane])),
                Self::FloatAtMost => lanes_where(|lane| Self::FloatAtMost.$one(a[lane], b[lane])),
            }
        }
    };
}

impl Test {
    tests!(narrow, all_narrow, u32, i32, f32);
    tests!(wide, all_wide, u64, i64, f64);
}

/// The bit of each lane, as a table, which vector instructions can use.
pub const BITS: [u32; LANES] = {
    let (mut bits, mut lane) = ([0; LANES], 0);
    while lane < LANES {
        bits[lane] = 1 << lane;
        lane += 1;
    }
    bits
};

#[inline(always)]
pub fn lanes_where(holds: impl Fn(usize) -> bool) -> u32 {
    let mut mask = 0;
    // If the compiler knew the first bit, it would take that lane apart, and misalign all the others.
    for (lane, bit) in std::hint::black_box(&BITS).iter().enumerate() {
        mask |= bit & u32::from(holds(lane)).wrapping_neg();
    }
    mask
}

/// `chosen` in the lanes of `mask`, and `other` in the rest.
#[inline(always)]
pub fn blend<T: Copy + Default>(mask: u32, chosen: &[T; LANES], other: &[T; LANES]) -> [T; LANES] {
    // Otherwise every loop that might blend would prepare its mask beforehand, which costs more than most steps.
    let (mask, mut results) = (std::hint::black_box(mask), [T::default(); LANES]);
    for lane in 0..LANES {
        results[lane] = std::hint::select_unpredictable(mask & BITS[lane] != 0, chosen[lane], other[lane]);
    }
    results
}

/// Runs a closure that is marked `#[inline(always)]`, compiled for the host's vector instructions.
#[inline(always)]
pub fn with_vectors<T>(work: impl FnOnce() -> T) -> T {
    pulp::Arch::new().dispatch(work)
}
