//! Makes kernels of the host's forms in the table of operations. Those may use any name that is imported here.

#![allow(unused_comparisons, clippy::absurd_extreme_comparisons, reason = "unsigned types share the forms")]

use std::f64::consts::{LN_2, LN_10, LOG2_E, LOG10_E, PI};

use sgc_cuda::DType;

use super::floats::{self, c, wide};
use super::lanes::{Kernel, formula, scalar, vector};
use super::{integers, moves};
use crate::backend::host::element::{Element, with_bits, with_type};
use crate::backend::host::math::{self, Bits, is_small_angle};
use crate::program::{Operation, each_operation};

macro_rules! define {
    ($($variant:ident $name:literal $typing:ident $arity:literal $cost:ident {
        cuda: $cuda:literal,
        $(bits: $bits:expr,)?
        $(integer: $integer:expr,)?
        $(float: $float:expr,)?
        $(single: $single:expr,)?
        $(double: $double:expr,)?
        $(other: $other:expr,)?
    })*) => {
        /// `None` if the table has no form for this dtype.
        pub fn kernel(operation: Operation, dtype: DType) -> Option<Kernel> {
            match operation {
                $(Operation::$variant => {
                    $(if dtype.is_integer() {
                        return Some(with_bits!(dtype.size(), T => $bits));
                    })?
                    $(with_type!(dtype, T => return Some($integer);
                        Int8: i8, Int16: i16, Int32: i32, Int64: i64,
                        UInt8: u8, UInt16: u16, UInt32: u32, UInt64: u64; _: ());)?
                    $(with_type!(dtype, T => return Some($float); Float32: f32, Float64: f64; _: ());)?
                    $(if dtype == DType::Float32 {
                        return Some($single);
                    })?
                    $(if dtype == DType::Float64 {
                        return Some($double);
                    })?
                    $(if let Some(kernel) = $other(dtype) {
                        return Some(kernel);
                    })?
                })*
            }
            None
        }
    };
}

each_operation!(define);
