//! Floating-point operations with PTX's modifiers, and with the NaNs that a GPU gives.

use half::{bf16, f16};

use super::{Exact, Format, Rounding};
use crate::Type;

const DOUBLE_QUIET: u64 = 1 << 51;
const DOUBLE_NAN: u64 = 0xfff8 << 48;

/// A single's bits. Every NaN that a GPU computes in single precision is the same.
#[inline]
pub fn single(value: f32) -> u64 {
    (if value.is_nan() { 0x7fff_ffff } else { value.to_bits() }).into()
}

/// A format, with the modifiers of the instruction that works in it.
#[derive(Clone, Copy, Debug)]
pub struct Float {
    pub format: Format,
    pub rounding: Rounding,
    /// `.ftz`: subnormal operands and results become zero.
    pub flush: bool,
    /// `.sat`: results are clamped to [0, 1].
    pub saturate: bool,
    /// `.relu`: negative results become zero.
    pub relu: bool,
    /// `.satfinite`: infinite results become the largest finite number.
    pub finite: bool,
}

impl Float {
    pub fn of(ty: Type) -> Float {
        let format = Format::of(ty);
        Float { format, rounding: Rounding::Nearest, flush: false, saturate: false, relu: false, finite: false }
    }

    /// Whether the host's own arithmetic gives the same numbers.
    pub fn is_plain(self) -> bool {
        self.rounding == Rounding::Nearest && !(self.flush || self.saturate || self.relu || self.finite)
    }

    pub fn is_nan(self, bits: u64) -> bool {
        bits & (self.format.sign() - 1) > self.format.infinity()
    }

    /// An operand's own bits, flushed if need be.
    pub fn operand(self, bits: u64) -> u64 {
        let sign = self.format.sign();
        if self.flush && bits & self.format.infinity() == 0 { bits & sign } else { bits & (sign | (sign - 1)) }
    }

    pub fn value(self, bits: u64) -> f64 {
        let bits = self.operand(bits);
        match self.format {
            Format::DOUBLE => f64::from_bits(bits),
            Format::HALF => f16::from_bits(bits as u16).to_f64_const(),
            Format::BRAIN => bf16::from_bits(bits as u16).to_f32().into(),
            _ => f32::from_bits(bits as u32).into(),
        }
    }

    /// The result that is not a number. Doubles pass on the first NaN among `operands`.
    pub fn nan(self, operands: &[u64]) -> u64 {
        match self.format {
            _ if self.saturate => 0,
            Format::DOUBLE => {
                operands.iter().find(|&&bits| self.is_nan(bits)).map_or(DOUBLE_NAN, |nan| nan | DOUBLE_QUIET)
            }
            format => format.sign() - 1,
        }
    }

    /// Applies the modifiers to a result that is a number.
    fn finish(self, bits: u64) -> u64 {
        let (bits, sign) = (self.operand(bits), self.format.sign());
        match bits & sign {
            1.. if self.saturate || self.relu => 0,
            _ if self.saturate => bits.min(self.format.one()),
            negative if self.finite => negative | (bits & !sign).min(self.format.infinity() - 1),
            _ => bits,
        }
    }

    pub fn round(self, exact: Exact) -> u64 {
        // What is flushed is what would be tiny if exponents had no limit, even if it rounds up to a normal number.
        let underflows = self.flush
            && exact.magnitude() < self.format.min_exponent()
            && self.format.round(exact.doubled(), self.rounding) & !self.format.sign() < 2 << self.format.fraction_bits;
        let bits = self.format.round(exact, self.rounding);
        self.finish(if underflows { bits & self.format.sign() } else { bits })
    }

    /// Rounds a result of `operands` that is already exact, or need not be.
    pub fn encode(self, value: f64, operands: &[u64]) -> u64 {
        let nearest = (value as f32).abs();
        if self.format == Format::of(Type::F32) && self.rounding == Rounding::Nearest && nearest > f32::MIN_POSITIVE {
            self.finish((value as f32).to_bits().into())
        } else if value.is_nan() {
            self.nan(operands)
        } else if value.is_infinite() {
            self.finish(self.format.infinity() | if value < 0.0 { self.format.sign() } else { 0 })
        } else {
            self.round(Exact::of(value))
        }
    }

    pub fn add(self, a: u64, b: u64) -> u64 {
        let (x, y) = (self.value(a), self.value(b));
        if !(x.is_finite() && y.is_finite()) {
            return self.encode(x + y, &[b, a]);
        }
        self.round(Exact::of(x).plus(Exact::of(y), self.rounding))
    }

    pub fn sub(self, a: u64, b: u64) -> u64 {
        self.add(a, if self.is_nan(b) { b } else { b ^ self.format.sign() })
    }

    pub fn mul(self, a: u64, b: u64) -> u64 {
        let (x, y) = (self.value(a), self.value(b));
        if !(x.is_finite() && y.is_finite()) {
            return self.encode(x * y, &[b, a]);
        }
        self.round(Exact::of(x).times(Exact::of(y)))
    }

    pub fn fma(self, a: u64, b: u64, c: u64) -> u64 {
        let (x, y, z) = (self.value(a), self.value(b), self.value(c));
        if !(x.is_finite() && y.is_finite() && z.is_finite()) {
            return self.encode(x.mul_add(y, z), &[b, c, a]);
        }
        self.round(Exact::of(x).times(Exact::of(y)).plus(Exact::of(z), self.rounding))
    }

    pub fn div(self, a: u64, b: u64) -> u64 {
        let (x, y) = (self.value(a), self.value(b));
        if !(x.is_finite() && y.is_finite()) || y == 0.0 {
            return self.encode(x / y, &[a, b]);
        }
        self.round(Exact::of(x).over(Exact::of(y)))
    }

    pub fn sqrt(self, a: u64) -> u64 {
        let x = self.value(a);
        if x.is_finite() && x > 0.0 { self.round(Exact::of(x).sqrt()) } else { self.encode(x.sqrt(), &[a]) }
    }

    /// The smaller or the larger, with -0 below +0. One NaN is ignored, unless `keep_nan`.
    pub fn extreme(self, a: u64, b: u64, larger: bool, keep_nan: bool) -> u64 {
        match (self.is_nan(a), self.is_nan(b)) {
            (false, false) => {
                self.operand(if self.value(a).total_cmp(&self.value(b)).is_gt() == larger { a } else { b })
            }
            (false, true) if !keep_nan => self.operand(a),
            (true, false) if !keep_nan => self.operand(b),
            _ => self.nan(&[b, a]),
        }
    }
}
