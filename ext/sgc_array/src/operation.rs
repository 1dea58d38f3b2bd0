//! The element-wise operations. Each is the function `op_<name>` of kernels/array/operations.cuh.

/// How an operation types its operands and its result.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Typing {
    /// The common type, with bool counting as int32.
    Arithmetic,
    /// The common type, with float64 for one that is not a float.
    Real,
    /// The common type, whatever it is.
    Ordering,
    /// The common type, and a bool result.
    Test,
    /// The common type, which must not be a float.
    Bitwise,
    /// As `Arithmetic`, without floats.
    Shift,
    /// A condition, and then two choices of the common type.
    Choice,
}

use Typing::*;

macro_rules! operations {
    ($($typing:ident $arity:literal: $($name:ident)*;)*) => {
        #[allow(non_camel_case_types)]
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub enum Operation { $($($name,)*)* }

        impl Operation {
            pub fn from_name(name: &str) -> Option<Self> {
                $($(if name == Self::$name.name() { return Some(Self::$name); })*)*
                None
            }

            #[inline]
            pub fn name(self) -> &'static str {
                match self { $($(Self::$name => stringify!($name),)*)* }
            }

            pub(crate) fn signature(self) -> (Typing, usize) {
                match self { $($(Self::$name)|* => ($typing, $arity),)* }
            }
        }
    };
}

operations! {
    Arithmetic 2: add sub mul div modulo pow;
    Test 2: eq ne lt le gt ge;
    Arithmetic 1: neg abs sign square floor ceil round rint trunc;
    Choice 3: select;
    Ordering 2: minimum maximum;
    Ordering 3: clip;
    Bitwise 2: and or xor;
    Bitwise 1: not;
    Shift 2: shl shr;
    Test 1: isnan isinf isfinite;
    Real 1: sqrt cbrt exp exp2 exp10 expm1 log log2 log10 log1p sin cos tan asin acos atan
            sinh cosh tanh asinh acosh atanh erf erfc reciprocal;
    Real 2: atan2 hypot copysign;
}

impl Operation {
    pub(crate) fn number(self) -> u8 {
        self as u8
    }
}
