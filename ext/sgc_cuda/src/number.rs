//! The one encoder of the host language's numbers as elements of a dtype.

use crate::{DType, Error, Result, Widened};

/// A number of the host language, which has no dtype of its own.
#[derive(Clone, Copy, Debug)]
pub enum Number {
    Bool(bool),
    Integer(i128),
    /// An integer beyond i128, rounded.
    Huge(f64),
    Float(f64),
    Complex([f64; 2]),
}

/// What becomes of a number that a dtype cannot hold as it is. A float is always rounded to a narrower float.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fit {
    /// It is refused. Kernel arguments and struct fields take numbers so.
    Exact,
    /// A float loses its fraction. Host buffers take numbers so.
    Truncate,
    /// As `Truncate`, and an integer loses its high bits.
    Wrap,
    /// As `Truncate`; besides, a bool is 0 or 1, and an integer too large for a float type is infinite.
    /// Arrays take numbers so.
    Cast,
}

impl From<Widened> for Number {
    fn from(element: Widened) -> Self {
        match element {
            Widened::Bool(value) => Self::Bool(value),
            Widened::Signed(value) => Self::Integer(value.into()),
            Widened::Unsigned(value) => Self::Integer(value.into()),
            Widened::Float(value) => Self::Float(value),
            Widened::Complex(parts) => Self::Complex(parts),
        }
    }
}

impl Number {
    /// The bytes of an element of any dtype, at the start of these.
    #[inline(always)]
    pub fn bytes(self, dtype: DType, fit: Fit) -> Result<[u8; 16]> {
        if !dtype.is_complex() {
            return Ok(u128::from(self.encode(dtype, fit)?).to_le_bytes());
        }
        let [real, imaginary] = self.parts().map(|part| part.encode(dtype.part(), fit).map(u128::from));
        Ok((real? | imaginary? << (4 * dtype.size())).to_le_bytes())
    }

    /// The real and the imaginary part.
    pub fn parts(self) -> [Self; 2] {
        if let Self::Complex(parts) = self { parts.map(Self::Float) } else { [self, Self::Float(0.0)] }
    }

    /// The bits of an element that is not complex, little-endian in the low bytes.
    #[inline(always)]
    pub fn encode(self, dtype: DType, fit: Fit) -> Result<u64> {
        match (self, dtype) {
            (Self::Float(value), DType::Float32) => Ok((value as f32).to_bits().into()),
            (Self::Float(value), DType::Float64) => Ok(value.to_bits()),
            (Self::Integer(value), DType::Int32) if i32::try_from(value).is_ok() => Ok((value as u32).into()),
            (Self::Integer(value), DType::Int64) if i64::try_from(value).is_ok() => Ok(value as u64),
            (Self::Integer(value), DType::Float32) if i64::try_from(value).is_ok() => {
                Ok((value as i64 as f32).to_bits().into())
            }
            _ => self.encode_any(dtype, fit),
        }
    }

    fn encode_any(self, dtype: DType, fit: Fit) -> Result<u64> {
        match self {
            _ if dtype.is_complex() => Err(Error::Type(format!("{dtype} cannot be used here"))),
            Self::Complex(_) => Err(Error::Type(format!("expected a real number for {dtype}"))),
            Self::Bool(_) if dtype != DType::Bool && fit != Fit::Cast => {
                Err(Error::Type(format!("expected a number for {dtype}")))
            }
            Self::Float(_) if fit == Fit::Exact && !dtype.is_float() => {
                let wanted = if dtype == DType::Bool { "true or false" } else { "an Integer" };
                Err(Error::Type(format!("expected {wanted} for {dtype}")))
            }
            _ if dtype.is_float() => self.encode_float(dtype, fit),
            _ if dtype == DType::Bool && fit == Fit::Exact && !matches!(self.truncated(), Some(0 | 1)) => {
                Err(self.too_large(dtype))
            }
            _ if dtype == DType::Bool => Ok((self.real() != 0.0).into()),
            _ => match self.truncated() {
                Some(value) if fit == Fit::Wrap || self.fits(dtype) => {
                    Ok(value as u64 & (u64::MAX >> (64 - 8 * dtype.size())))
                }
                _ => Err(self.too_large(dtype)),
            },
        }
    }

    fn encode_float(self, dtype: DType, fit: Fit) -> Result<u64> {
        let bits = match (self, dtype) {
            // By way of f64, a large integer would be rounded twice.
            (Self::Integer(value), DType::Float32) => (value as f32).to_bits().into(),
            _ => dtype.nearest(self.real()).expect("the dtype is a float"),
        };
        let infinite = matches!(dtype.read(&bits.to_le_bytes()), Widened::Float(value) if value.is_infinite());
        let overflowed = infinite && !matches!(self, Self::Float(_));
        if overflowed && fit != Fit::Cast { Err(self.too_large(dtype)) } else { Ok(bits) }
    }

    /// Whether its whole part lies in the range of an integer dtype. Any other dtype takes every number.
    pub fn fits(self, dtype: DType) -> bool {
        let Some((least, most)) = dtype.integer_range() else { return true };
        self.truncated().is_some_and(|value| (least..=most).contains(&value))
    }

    /// The nearest float.
    pub fn real(self) -> f64 {
        match self {
            Self::Bool(value) => u8::from(value).into(),
            Self::Integer(value) => value as f64,
            Self::Huge(value) | Self::Float(value) | Self::Complex([value, _]) => value,
        }
    }

    fn truncated(self) -> Option<i128> {
        match self {
            Self::Bool(value) => Some(value.into()),
            Self::Integer(value) => Some(value),
            Self::Huge(_) | Self::Complex(_) => None,
            Self::Float(value) => value.is_finite().then_some(value as i128),
        }
    }

    #[cold]
    fn too_large(self, dtype: DType) -> Error {
        let text = match self {
            Self::Integer(value) => value.to_string(),
            Self::Huge(_) => "an Integer of more than 127 bits".into(),
            _ => format!("{:?}", self.real()),
        };
        let range = dtype.integer_range().map(|(least, most)| format!(", which holds {least} to {most}"));
        Error::Range(format!("{text} does not fit in {dtype}{}", range.unwrap_or_default()))
    }
}
