//! Real functions without branches or tables, so that a loop over one vectorises.
//!
//! Each is within three units in the last place on the domain that it states, and most are within about one. The
//! kernels leave other arguments to the C library.

mod real;

use std::f64::consts::{FRAC_2_PI, LOG2_E};

pub use self::real::{Bits, Real};

#[inline(always)]
pub fn polynomial<T: Real>(x: T, coefficients: &[T]) -> T {
    let mut sum = coefficients[0];
    for &coefficient in &coefficients[1..] {
        sum = sum.fma(x, coefficient);
    }
    sum
}

/// k + `ROUNDER` and q, such that exp(x) = 2^k (1 + q).
#[inline(always)]
fn split_exponential<T: Real>(x: T) -> (T, T) {
    let shifted = x.fma(T::of(LOG2_E), T::ROUNDER);
    let k = shifted - T::ROUNDER;
    let r = k.fma(-T::LN_2[1], k.fma(-T::LN_2[0], x));
    (shifted, (r * r).fma(polynomial(r, T::EXP), r))
}

/// For any x.
#[inline(always)]
pub fn exp<T: Real>(x: T) -> T {
    let (least, greatest) = T::EXP_RANGE;
    let x = if x < least { least } else { x };
    let (shifted, q) = split_exponential(if x > greatest { greatest } else { x });
    // 2^k may be out of range where the result is not, so it is applied in two halves.
    let half = (shifted - T::ROUNDER).fma(T::of(0.5), T::ROUNDER);
    let rest = shifted - half + T::ROUNDER;
    q.fma(half.two_to_the(), half.two_to_the()) * rest.two_to_the()
}

/// For |x| below 80.
#[inline(always)]
pub fn expm1<T: Real>(x: T) -> T {
    let (shifted, q) = split_exponential(x);
    let scale = shifted.two_to_the();
    scale.fma(q, scale - T::of(1.0)).copysign(x)
}

/// For any x.
#[inline(always)]
pub fn tanh<T: Real>(x: T) -> T {
    let grown = expm1(T::of(2.0) * if x.abs() > T::of(20.0) { T::of(20.0) } else { x.abs() });
    (grown / (grown + T::of(2.0))).copysign(x)
}

/// log(x) + `small`, for positive normal x.
#[inline(always)]
fn log_plus<T: Real>(x: T, small: T) -> T {
    let (mantissa, exponent) = x.split();
    let f = mantissa - T::of(1.0);
    let s = f / (f + T::of(2.0));
    let (square, half_square) = (s * s, T::of(0.5) * f * f);
    let tail = s.fma(square.fma(polynomial(square, T::LOG), half_square), exponent.fma(T::LN_2[1], small));
    exponent.fma(T::LN_2[0], f - (half_square - tail))
}

/// For positive normal x.
#[inline(always)]
pub fn log<T: Real>(x: T) -> T {
    log_plus(x, T::of(0.0))
}

/// For positive normal 1 + x.
#[inline(always)]
pub fn log1p<T: Real>(x: T) -> T {
    let sum = x + T::of(1.0);
    log_plus(sum, (x - (sum - T::of(1.0))) / sum).copysign(x)
}

/// The sine of a non-negative angle, after `quarters` more quarter turns.
#[inline(always)]
fn turned_sine<T: Real>(angle: T, quarters: f64) -> T {
    let shifted = angle.fma(T::of(FRAC_2_PI), T::ROUNDER);
    let k = shifted - T::ROUNDER;
    let r = k.fma(-T::HALF_PI[2], k.fma(-T::HALF_PI[1], k.fma(-T::HALF_PI[0], angle)));
    let (square, quadrant) = (r * r, shifted + T::of(quarters));
    let sine = (r * square).fma(polynomial(square, T::SIN), r);
    let cosine = square.fma(polynomial(square, T::COS), T::of(1.0));
    let value = if quadrant.bit(0) { cosine } else { sine };
    if quadrant.bit(1) { -value } else { value }
}

#[inline(always)]
pub fn is_small_angle<T: Real>(x: T) -> bool {
    x.abs() <= T::GREATEST_ANGLE
}

/// For a small angle.
#[inline(always)]
pub fn sin<T: Real>(x: T) -> T {
    turned_sine(x.abs(), 0.0) * T::of(1.0).copysign(x)
}

/// For a small angle.
#[inline(always)]
pub fn cos<T: Real>(x: T) -> T {
    turned_sine(x.abs(), 1.0)
}

/// For any x.
#[inline(always)]
pub fn atan<T: Real>(x: T) -> T {
    let is_steep = x.abs() > T::of(1.0);
    let slope = if is_steep { T::of(1.0) / x.abs() } else { x.abs() };
    let angle = (slope * slope * slope).fma(polynomial(slope * slope, T::ATAN), slope);
    (if is_steep { T::HALF_PI[0] - (angle - T::HALF_PI[1]) } else { angle }).copysign(x)
}

/// For any x.
#[inline(always)]
pub fn erf<T: Real>(x: T) -> T {
    let size = if x.abs() > T::ERF_END { T::ERF_END } else { x.abs() };
    let near = size.fma(polynomial(size * size, T::ERF_NEAR), size);
    let (shifted, q) = split_exponential(polynomial(size - T::of(1.0), T::ERF_FAR));
    let far = (T::of(1.0) + q).fma(-shifted.two_to_the(), T::of(1.0));
    (if size >= T::of(1.0) { far } else { near }).copysign(x)
}
