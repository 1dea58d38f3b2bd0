//! Which dtype mixed operands share. docs/arrays.md has the rules as a table.

use sgc_cuda::DType::{self, *};
use sgc_cuda::{Fit, Number, Result};

pub fn promote(a: DType, b: DType) -> DType {
    if a == Bool || b == Bool || a.is_float() || b.is_float() || a.is_signed_integer() == b.is_signed_integer() {
        return a.max(b);
    }
    let (signed, unsigned) = (a.min(b), a.max(b));
    signed.max(match unsigned {
        // Numo's one exception to choosing a type that holds both.
        UInt32 if signed == Int32 => Int32,
        UInt8 => Int16,
        UInt16 => Int32,
        _ => Int64,
    })
}

/// The dtype of positions among `count` elements.
pub fn index_dtype(count: u64) -> DType {
    if count <= i32::MAX as u64 { Int32 } else { Int64 }
}

/// The dtype that a number shares with arrays of `dtype`.
pub fn joined(number: Number, dtype: DType) -> DType {
    match number {
        Number::Float(_) if !dtype.is_float() => Float64,
        Number::Integer(_) | Number::Huge(_) if dtype == Bool => {
            [Int32, Int64].into_iter().find(|&dtype| number.fits(dtype)).unwrap_or(UInt64)
        }
        _ => dtype,
    }
}

/// The bits of a number as an element of an array.
pub fn element_bits(number: Number, dtype: DType) -> Result<u64> {
    let advise = |cause: &str| format!("{cause}; cast the array to a wider dtype first");
    number.encode(dtype, Fit::Cast).map_err(|error| error.reworded(advise))
}
