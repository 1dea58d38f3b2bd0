//! Which dtype mixed operands share. docs/array-reference.md has the rules as a table.

use sgc_cuda::DType::{self, *};
use sgc_cuda::{Error, Fit, Number, Result};

pub fn promote(a: DType, b: DType) -> DType {
    if a.is_complex() || b.is_complex() {
        return promote(a.part(), b.part()).as_complex();
    }
    if (a.min(b), a.max(b)) == (Float16, BFloat16) {
        return Float32;
    }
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
        Number::Complex(_) => dtype.as_complex(),
        Number::Float(_) if !dtype.part().is_float() => Float64,
        Number::Integer(_) | Number::Huge(_) if dtype == Bool => {
            [Int32, Int64].into_iter().find(|&dtype| number.fits(dtype)).unwrap_or(UInt64)
        }
        _ => dtype,
    }
}

/// Refuses a cast that would drop imaginary parts.
pub fn check_cast(from: DType, to: DType) -> Result<()> {
    if from.is_complex() && !to.is_complex() && to != Bool { Err(lost_imaginary_parts(to)) } else { Ok(()) }
}

pub fn lost_imaginary_parts(dtype: DType) -> Error {
    Error::Type(format!("complex numbers do not fit in {dtype}; take `real`, `imag` or `abs`, or use a complex dtype"))
}

/// The bits of a number as an element of an array.
pub fn element_bits(number: Number, dtype: DType) -> Result<u64> {
    let advise = |cause: &str| format!("{cause}; cast the array to a wider dtype first");
    number.encode(dtype, Fit::Cast).map_err(|error| error.reworded(advise))
}
