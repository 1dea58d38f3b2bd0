//! Exact results, and their rounding to any binary format in any direction. The host rounds only to nearest.

use std::cmp::Ordering;

use crate::Type;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    Nearest,
    NearestAway,
    Zero,
    Down,
    Up,
}

impl Rounding {
    pub fn to_integer(self, value: f64) -> f64 {
        match self {
            Rounding::Nearest => value.round_ties_even(),
            Rounding::NearestAway => value.round(),
            Rounding::Zero => value.trunc(),
            Rounding::Down => value.floor(),
            Rounding::Up => value.ceil(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    exponent_bits: u32,
    pub fraction_bits: u32,
}

impl Format {
    pub const HALF: Format = Format { exponent_bits: 5, fraction_bits: 10 };
    pub const BRAIN: Format = Format { exponent_bits: 8, fraction_bits: 7 };
    pub const TENSOR: Format = Format { exponent_bits: 8, fraction_bits: 10 };
    pub const SINGLE: Format = Format { exponent_bits: 8, fraction_bits: 23 };
    pub const DOUBLE: Format = Format { exponent_bits: 11, fraction_bits: 52 };

    pub const fn new(exponent_bits: u32, fraction_bits: u32) -> Format {
        Format { exponent_bits, fraction_bits }
    }

    pub fn of(ty: Type) -> Format {
        match ty.element() {
            Type::F16 => Format::HALF,
            Type::Bf16 => Format::BRAIN,
            Type::F64 => Format::DOUBLE,
            _ => Format::SINGLE,
        }
    }

    pub fn sign(self) -> u64 {
        1 << (self.exponent_bits + self.fraction_bits)
    }

    pub fn infinity(self) -> u64 {
        self.sign() - (1 << self.fraction_bits)
    }

    pub fn one(self) -> u64 {
        (self.bias() as u64) << self.fraction_bits
    }

    fn bias(self) -> i32 {
        (1 << (self.exponent_bits - 1)) - 1
    }

    /// The exponent of the smallest normal number.
    pub fn min_exponent(self) -> i32 {
        1 - self.bias()
    }

    pub fn round(self, exact: Exact, rounding: Rounding) -> u64 {
        let sign = if exact.negative { self.sign() } else { 0 };
        if exact.mantissa == 0 {
            return sign;
        }
        let exact = exact.normalized();
        let exponent = exact.magnitude().max(self.min_exponent());
        let dropped = (exponent - self.fraction_bits as i32 - exact.exponent).min(127) as u32;
        let (kept, rest) = ((exact.mantissa >> dropped) as u64, exact.mantissa & ((1 << dropped) - 1));
        let outward = rounding == if exact.negative { Rounding::Down } else { Rounding::Up };
        let nearest = matches!(rounding, Rounding::Nearest | Rounding::NearestAway);
        let up = match rest.cmp(&(1 << (dropped - 1))) {
            Ordering::Greater if nearest => true,
            Ordering::Equal if nearest => rounding == Rounding::NearestAway || kept & 1 == 1,
            _ => outward && rest != 0,
        };
        // The hidden bit, and any carry out of the fraction, add themselves to the exponent.
        let biased = (exponent.min(self.bias() + 1) - self.min_exponent()) as u64;
        let bits = (biased << self.fraction_bits) + kept + u64::from(up);
        sign | bits.min(self.infinity() - u64::from(!nearest && !outward))
    }
}

/// ±mantissa × 2^exponent. Where bits were lost, the lowest is set, far below any that rounding keeps.
#[derive(Clone, Copy, Debug)]
pub struct Exact {
    negative: bool,
    mantissa: u128,
    exponent: i32,
}

impl Exact {
    const TOP_BIT: i32 = 125;

    pub fn integer(value: i128) -> Exact {
        Exact { negative: value < 0, mantissa: value.unsigned_abs(), exponent: 0 }
    }

    /// A finite number, with 53 bits of mantissa unless it is zero.
    pub fn of(value: f64) -> Exact {
        let (field, fraction) = ((value.to_bits() >> 52) as i32 & 0x7ff, value.to_bits() & ((1 << 52) - 1));
        let mantissa = fraction | (u64::from(field != 0) << 52);
        let shift = mantissa.leading_zeros() - 11;
        let exponent = field.max(1) - 1075 - shift as i32;
        Exact { negative: value.is_sign_negative(), mantissa: u128::from(mantissa) << shift, exponent }
    }

    /// The exponent of the highest set bit.
    pub fn magnitude(self) -> i32 {
        self.exponent + 127 - self.mantissa.leading_zeros() as i32
    }

    pub fn doubled(self) -> Exact {
        Exact { exponent: self.exponent + 1, ..self }
    }

    fn normalized(self) -> Exact {
        let exponent = self.magnitude() - Self::TOP_BIT;
        let shift = self.exponent - exponent;
        let mantissa = if shift >= 0 { self.mantissa << shift } else { shift_sticky(self.mantissa, -shift) };
        Exact { mantissa, exponent, ..self }
    }

    pub fn times(self, other: Exact) -> Exact {
        let (mantissa, exponent) = (self.mantissa * other.mantissa, self.exponent + other.exponent);
        Exact { negative: self.negative != other.negative, mantissa, exponent }
    }

    /// The rounding decides only the sign of a zero.
    pub fn plus(self, other: Exact, rounding: Rounding) -> Exact {
        let (a, b) = (self.normalized(), other.normalized());
        let order = |x: Exact| (x.mantissa != 0, x.exponent, x.mantissa);
        let (large, small) = if order(a) >= order(b) { (a, b) } else { (b, a) };
        let aligned = shift_sticky(small.mantissa, (large.exponent - small.exponent).max(0));
        if large.negative == small.negative {
            return Exact { mantissa: large.mantissa + aligned, ..large };
        }
        let mantissa = large.mantissa - aligned;
        Exact { mantissa, negative: if mantissa == 0 { rounding == Rounding::Down } else { large.negative }, ..large }
    }

    /// `other` must not be zero.
    pub fn over(self, other: Exact) -> Exact {
        let dividend = self.mantissa << 64;
        let mantissa = (dividend / other.mantissa) | u128::from(!dividend.is_multiple_of(other.mantissa));
        Exact { negative: self.negative != other.negative, mantissa, exponent: self.exponent - other.exponent - 64 }
    }

    pub fn sqrt(self) -> Exact {
        let shift = 70 + (self.exponent & 1);
        let square = self.mantissa << shift;
        let root = square.isqrt();
        Exact { mantissa: root | u128::from(root * root != square), exponent: (self.exponent - shift) / 2, ..self }
    }
}

fn shift_sticky(mantissa: u128, shift: i32) -> u128 {
    let shift = shift.min(127);
    (mantissa >> shift) | u128::from(mantissa & ((1 << shift) - 1) != 0)
}
