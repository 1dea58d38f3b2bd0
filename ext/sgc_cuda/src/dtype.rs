//! The element types of buffers, arrays and scalar kernel arguments.

use std::ffi::CStr;
use std::fmt;

use bytemuck::pod_read_unaligned;
use half::{bf16, f16};

type TwoSingles = [f32; 2];
type TwoDoubles = [f64; 2];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Bool,
    Signed,
    Unsigned,
    /// With the number of bits in its exponent.
    Float(u32),
    Complex,
}

/// The value of an element, in the widest type of its class.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Widened {
    Bool(bool),
    Signed(i64),
    Unsigned(u64),
    Float(f64),
    Complex([f64; 2]),
}

macro_rules! widened {
    (Bool, $element:expr) => {
        Widened::Bool($element != 0)
    };
    (Complex, $element:expr) => {
        Widened::Complex($element.map(f64::from))
    };
    ($class:ident, $element:expr) => {
        Widened::$class($element.into())
    };
}

macro_rules! dtypes {
    ($($variant:ident $name:literal $rust:ident $cuda:literal $directive:literal
        $class:ident $(($exponent:literal, $round:expr))?;)*) => {
        /// Within a class the wider is the greater, any float is greater than any integer, and complex types come last.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum DType { $($variant,)* }

        impl DType {
            pub const ALL: [Self; [$($name),*].len()] = [$(Self::$variant),*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// Bytes in one element, which is also its alignment.
            #[inline]
            pub fn size(self) -> usize {
                match self { $(Self::$variant => size_of::<$rust>(),)* }
            }

            /// The type of an element in memory, as kernels/array/types.cuh calls it.
            pub fn stored_name(self) -> &'static str {
                match self { $(Self::$variant => $cuda,)* }
            }

            /// How a MemoryView describes an element, in the letters of `Array#pack`.
            pub fn directive(self) -> &'static CStr {
                match self { $(Self::$variant => $directive,)* }
            }

            /// The element with which `bytes` starts.
            #[inline(always)]
            pub fn read(self, bytes: &[u8]) -> Widened {
                match self {
                    $(Self::$variant => widened!($class, pod_read_unaligned::<$rust>(&bytes[..size_of::<$rust>()])),)*
                }
            }

            /// The bits of a float type's nearest element to `value`.
            pub(crate) fn nearest(self, value: f64) -> Option<u64> {
                $($(if self == Self::$variant {
                    let round: fn(f64) -> $rust = $round;
                    return Some(round(value).to_bits().into());
                })?)*
                None
            }

            #[inline]
            fn class(self) -> Class {
                match self { $(Self::$variant => Class::$class $(($exponent))?,)* }
            }
        }
    };
}

// docs/extending-arrays.md explains the columns.
dtypes! {
    Bool "bool" u8 "flag" c"C" Bool;
    Int8 "int8" i8 "i8" c"c" Signed;
    Int16 "int16" i16 "i16" c"s" Signed;
    Int32 "int32" i32 "i32" c"l" Signed;
    Int64 "int64" i64 "i64" c"q" Signed;
    UInt8 "uint8" u8 "u8" c"C" Unsigned;
    UInt16 "uint16" u16 "u16" c"S" Unsigned;
    UInt32 "uint32" u32 "u32" c"L" Unsigned;
    UInt64 "uint64" u64 "u64" c"Q" Unsigned;
    Float16 "float16" f16 "f16" c"S" Float(5, f16::from_f64_const);
    BFloat16 "bfloat16" bf16 "bf16" c"S" Float(8, nearest_bfloat16);
    Float32 "float32" f32 "f32" c"f" Float(8, |value| value as f32);
    Float64 "float64" f64 "f64" c"d" Float(11, |value| value);
    Complex64 "complex64" TwoSingles "c64" c"f2" Complex;
    Complex128 "complex128" TwoDoubles "c128" c"d2" Complex;
}

/// Rounds once: the float32 on the way is rounded to odd, and so keeps a trace of the bits that it has no room for.
fn nearest_bfloat16(value: f64) -> bf16 {
    let single = value as f32;
    let is_exact = f64::from(single) == value || !single.is_finite();
    let truncated = single.to_bits() - u32::from(f64::from(single).abs() > value.abs());
    bf16::from_f32(if is_exact { single } else { f32::from_bits(truncated | 1) })
}

impl DType {
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|dtype| dtype.name() == name)
    }

    #[inline]
    pub fn is_float(self) -> bool {
        matches!(self.class(), Class::Float(_))
    }

    #[inline]
    pub fn is_complex(self) -> bool {
        self.class() == Class::Complex
    }

    /// The dtype of each half of a complex element. Any other dtype is its own.
    #[inline]
    pub fn part(self) -> Self {
        match self {
            Self::Complex64 => Self::Float32,
            Self::Complex128 => Self::Float64,
            real => real,
        }
    }

    /// The narrowest complex dtype for a float's values, and the widest for an integer's.
    pub fn as_complex(self) -> Self {
        if self.part().computed_as() == Self::Float32 { Self::Complex64 } else { Self::Complex128 }
    }

    #[inline]
    pub fn is_integer(self) -> bool {
        matches!(self.class(), Class::Signed | Class::Unsigned)
    }

    #[inline]
    pub fn is_signed_integer(self) -> bool {
        self.class() == Class::Signed
    }

    /// The dtype in which arithmetic on it is done, each result being rounded back.
    #[inline]
    pub fn computed_as(self) -> Self {
        if self.is_float() { self.max(Self::Float32) } else { self }
    }

    /// The bits of a float type's infinity.
    pub fn infinity(self) -> Option<u64> {
        let Class::Float(exponent) = self.class() else { return None };
        Some(((1 << exponent) - 1) << (8 * self.size() as u32 - 1 - exponent))
    }

    /// The least and greatest value of an integer type.
    pub fn integer_range(self) -> Option<(i128, i128)> {
        let bits = 8 * self.size();
        match self.class() {
            Class::Signed => Some((-(1 << (bits - 1)), (1 << (bits - 1)) - 1)),
            Class::Unsigned => Some((0, (1 << bits) - 1)),
            Class::Bool | Class::Float(_) | Class::Complex => None,
        }
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
