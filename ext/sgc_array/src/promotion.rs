//! Which dtype mixed operands share. docs/arrays.md has the rules as a table.

use half::f16;
use sgc_cuda::DType::{self, *};
use sgc_cuda::{Error, Result};

/// A number of the host language, which has no dtype of its own.
#[derive(Clone, Copy, Debug)]
pub enum Number {
    Bool(bool),
    Integer(i128),
    /// An integer beyond i128, rounded.
    Huge(f64),
    Float(f64),
}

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

impl Number {
    /// The dtype that this number shares with arrays of `dtype`.
    pub(crate) fn joined(self, dtype: DType) -> DType {
        match self {
            Self::Float(_) if !dtype.is_float() => Float64,
            Self::Integer(_) | Self::Huge(_) if dtype == Bool => {
                [Int32, Int64].into_iter().find(|&dtype| self.fits(dtype)).unwrap_or(UInt64)
            }
            _ => dtype,
        }
    }

    pub(crate) fn fits(self, dtype: DType) -> bool {
        let Some((low, high)) = dtype.integer_range() else { return true };
        self.truncated().is_some_and(|value| (low..=high).contains(&value))
    }

    fn truncated(self) -> Option<i128> {
        match self {
            Self::Bool(value) => Some(value.into()),
            Self::Integer(value) => Some(value),
            Self::Huge(value) | Self::Float(value) => value.is_finite().then_some(value as i128),
        }
    }

    pub(crate) fn real(self) -> f64 {
        match self {
            Self::Bool(value) => u8::from(value).into(),
            Self::Integer(value) => value as f64,
            Self::Huge(value) | Self::Float(value) => value,
        }
    }

    /// The bits of this number as an element. A float is truncated to make an integer.
    pub(crate) fn bits(self, dtype: DType) -> Result<u64> {
        match (dtype, self.truncated()) {
            (Bool, _) => Ok((self.real() != 0.0).into()),
            (Float16, _) => Ok(f16::from_f64_const(self.real()).to_bits().into()),
            (Float32, _) => Ok((self.real() as f32).to_bits().into()),
            (Float64, _) => Ok(self.real().to_bits()),
            (_, Some(value)) if self.fits(dtype) => Ok(value as u64 & (u64::MAX >> (64 - 8 * dtype.size()))),
            _ => {
                let text =
                    if let Self::Integer(value) = self { value.to_string() } else { format!("{:?}", self.real()) };
                Err(Error::Range(format!("{text} does not fit in {dtype}; cast the array to a wider dtype first")))
            }
        }
    }
}
