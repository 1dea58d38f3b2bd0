//! The two floats of eight bits.

use super::{Exact, Format, Rounding};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Minifloat {
    /// It has no infinity, and one NaN of each sign.
    E4M3,
    E5M2,
}

impl Minifloat {
    /// E4M3 has the bits of a number 256 times smaller, in a format with one more bit of exponent.
    const WIDER_E4M3: Format = Format::new(5, 3);
    const NAN: u64 = 0x7f;

    pub fn value(self, bits: u64) -> f64 {
        let (sign, digits) = ((bits as u16 & 0x80) << 8, bits as u16 & 0x7f);
        match self {
            Self::E5M2 => half::f16::from_bits(sign | digits << 8).to_f64_const(),
            Self::E4M3 if u64::from(digits) == Self::NAN => f64::NAN,
            Self::E4M3 => half::f16::from_bits(sign | digits << 7).to_f64_const() * 256.0,
        }
    }

    /// The nearest finite number.
    pub fn encode(self, value: f64) -> u64 {
        if value.is_nan() {
            return Self::NAN;
        }
        let (format, size) = match self {
            Self::E4M3 => (Self::WIDER_E4M3, value.abs().min(448.0) / 256.0),
            Self::E5M2 => (Format::new(5, 2), value.abs().min(57344.0)),
        };
        u64::from(value.is_sign_negative()) << 7 | format.round(Exact::of(size), Rounding::Nearest)
    }
}
