//! What the math functions need of a float type, with the polynomials for each.
//!
//! Each polynomial is a weighted least-squares fit at Chebyshev nodes, highest power first, whose own error is below
//! a fifth of the last bit.

use std::ops::{Add, Div, Mul, Neg, Sub};

pub trait Real:
    Copy
    + PartialOrd
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
    + Bits
    + 'static
{
    /// Adding this rounds a small number to an integer, which is then in the low bits.
    const ROUNDER: Self;
    /// Beyond these, `exp` is 0 and infinite.
    const EXP_RANGE: (Self, Self);
    /// Up to this, three parts of π/2 reduce an angle well enough.
    const GREATEST_ANGLE: Self;
    /// From here on, `erf` rounds to 1.
    const ERF_END: Self;
    /// Parts that add up to the constant.
    const LN_2: [Self; 2];
    const HALF_PI: [Self; 3];

    /// (exp(r) - 1 - r) / r², for |r| up to ln(2) / 2.
    const EXP: &[Self];
    /// (2 atanh(s) / s - 2) / s² in s², for |s| up to 3 - 2√2.
    const LOG: &[Self];
    /// (sin(r) / r - 1) / r² in r², for |r| up to π/4.
    const SIN: &[Self];
    /// (cos(r) - 1) / r² in r², likewise.
    const COS: &[Self];
    /// (atan(x) / x - 1) / x² in x², for |x| up to 1.
    const ATAN: &[Self];
    /// erf(x) / x - 1 in x², for |x| up to 1.
    const ERF_NEAR: &[Self];
    /// log(erfc(1 + t)), up to the end.
    const ERF_FAR: &[Self];
}

impl Real for f32 {
    const ROUNDER: Self = (3 << 22) as Self;
    const EXP_RANGE: (Self, Self) = (-105.0, 89.0);
    const GREATEST_ANGLE: Self = 1e5;
    const ERF_END: Self = 4.0;
    const LN_2: [Self; 2] = [std::f32::consts::LN_2, -1.9046542e-9];
    const HALF_PI: [Self; 3] = [std::f32::consts::FRAC_PI_2, -4.371139e-8, -1.7151245e-15];

    const EXP: &[Self] = &[1.9958454e-4, 1.393371e-3, 8.333192e-3, 4.1666478e-2, 1.6666667e-1, 5e-1];
    const LOG: &[Self] = &[2.987083e-1, 3.9977583e-1, 6.6666776e-1];
    const SIN: &[Self] = &[-1.9508562e-4, 8.33211e-3, -1.6666654e-1];
    const COS: &[Self] = &[2.4430881e-5, -1.3887302e-3, 4.1666646e-2, -5e-1];
    const ATAN: &[Self] = &[
        -1.7704167e-3,
        1.0808225e-2,
        -3.0974017e-2,
        5.7746187e-2,
        -8.390611e-2,
        1.0947579e-1,
        -1.4263308e-1,
        1.9998454e-1,
        -3.3333296e-1,
    ];
    const ERF_NEAR: &[Self] =
        &[7.919902e-5, -8.030654e-4, 5.190726e-3, -2.6855124e-2, 1.1283618e-1, -3.761263e-1, 1.2837917e-1];
    const ERF_FAR: &[Self] =
        &[1.7669967e-4, -1.7888192e-3, 9.83396e-3, -4.1461717e-2, -8.4313035e-1, -2.6389654, -1.8496056];
}

impl Real for f64 {
    const ROUNDER: Self = (3u64 << 51) as Self;
    const EXP_RANGE: (Self, Self) = (-746.0, 710.0);
    const GREATEST_ANGLE: Self = 1e9;
    const ERF_END: Self = 6.0;
    const LN_2: [Self; 2] = [std::f64::consts::LN_2, 2.3190468138462996e-17];
    const HALF_PI: [Self; 3] = [std::f64::consts::FRAC_PI_2, 6.123233995736766e-17, -1.4973849048591698e-33];

    const EXP: &[Self] = &[
        2.0919526883209687e-9,
        2.510921428216453e-8,
        2.755725914106419e-7,
        2.7557243702649166e-6,
        2.4801587340668924e-5,
        1.9841269886631242e-4,
        1.3888888888877432e-3,
        8.333333333321428e-3,
        4.166666666666668e-2,
        1.6666666666666677e-1,
        5e-1,
    ];
    const LOG: &[Self] = &[
        1.4797711076316572e-1,
        1.5313864671160687e-1,
        1.8183572112183605e-1,
        2.222219840933695e-1,
        2.857142874418559e-1,
        3.9999999999405156e-1,
        6.666666666666736e-1,
    ];
    const SIN: &[Self] = &[
        1.5893389759682302e-10,
        -2.5050700243724358e-8,
        2.755731332799228e-6,
        -1.984126982877408e-4,
        8.333333333321136e-3,
        -1.6666666666666627e-1,
    ];
    const COS: &[Self] = &[
        -1.1357101814847948e-11,
        2.087567448842649e-9,
        -2.7557313995896176e-7,
        2.4801587288254125e-5,
        -1.3888888888872158e-3,
        4.166666666666659e-2,
        -5e-1,
    ];
    const ATAN: &[Self] = &[
        1.3106194468563715e-5,
        -1.509669088532969e-4,
        8.2577409857579e-4,
        -2.8690958167492484e-3,
        7.165514589975707e-3,
        -1.3856385748353765e-2,
        2.193745271999353e-2,
        -2.9864802868332926e-2,
        3.6616927426597876e-2,
        -4.2179326019381215e-2,
        4.7218377827638054e-2,
        -5.253372740204917e-2,
        5.880494215121533e-2,
        -6.666398235336478e-2,
        7.692279100140803e-2,
        -9.090906936789253e-2,
        1.1111111003070195e-1,
        -1.4285714282430603e-1,
        1.9999999999948692e-1,
        -3.333333333333305e-1,
    ];
    const ERF_NEAR: &[Self] = &[
        -7.783072047256754e-10,
        1.3712628814674872e-8,
        -1.6206608356867929e-7,
        1.6447154868122808e-6,
        -1.4924712509522804e-5,
        1.205529346521502e-4,
        -8.54832591965114e-4,
        5.223977605729029e-3,
        -2.6866170643026575e-2,
        1.1283791670943219e-1,
        -3.761263890318347e-1,
        1.2837916709551256e-1,
    ];
    const ERF_FAR: &[Self] = &[
        1.04734172125836e-12,
        -2.9015722184821985e-11,
        3.7046146327855096e-10,
        -2.8788019227907187e-9,
        1.4977746320680482e-8,
        -5.224989461273121e-8,
        9.80453735355186e-8,
        1.4200175830739585e-7,
        -2.058619048549794e-6,
        9.607755628773553e-6,
        -2.7158262973798465e-5,
        2.627741051863451e-5,
        2.3732266496094296e-4,
        -1.977902618657484e-3,
        1.0033825383799166e-2,
        -4.156109804289497e-2,
        -8.431072563586063e-1,
        -2.6389675142347904,
        -1.8496055099332482,
    ];
}

/// The operations that are one instruction, or that work on a float's bits.
pub trait Bits: Sized {
    fn of(value: f64) -> Self;
    fn fma(self, factor: Self, addend: Self) -> Self;
    fn abs(self) -> Self;
    fn copysign(self, sign: Self) -> Self;
    /// Whether it is positive, finite and not subnormal.
    fn is_positive_normal(&self) -> bool;
    /// Whether the bit of this number is set, counting from the lowest.
    fn bit(self, number: u32) -> bool;
    /// 2^n, given n + `ROUNDER`.
    fn two_to_the(self) -> Self;
    /// m in [√½, √2) and e, such that a positive normal number is m × 2^e.
    fn split(self) -> (Self, Self);
}

macro_rules! bits {
    ($($float:ident $integer:ident),*) => {$(
        impl Bits for $float {
            #[inline(always)]
            fn of(value: f64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn fma(self, factor: Self, addend: Self) -> Self {
                self.mul_add(factor, addend)
            }

            #[inline(always)]
            fn abs(self) -> Self {
                $float::abs(self)
            }

            #[inline(always)]
            fn copysign(self, sign: Self) -> Self {
                $float::copysign(self, sign)
            }

            #[inline(always)]
            fn is_positive_normal(&self) -> bool {
                (*self >= Self::MIN_POSITIVE) & (*self <= Self::MAX)
            }

            #[inline(always)]
            fn bit(self, number: u32) -> bool {
                self.to_bits() >> number & 1 != 0
            }

            #[inline(always)]
            fn two_to_the(self) -> Self {
                Self::from_bits((self.to_bits() << (Self::MANTISSA_DIGITS - 1)).wrapping_add(Self::to_bits(1.0)))
            }

            #[inline(always)]
            fn split(self) -> (Self, Self) {
                let shift = Self::MANTISSA_DIGITS - 1;
                let least = std::$float::consts::FRAC_1_SQRT_2;
                let exponent = self.to_bits().wrapping_sub(least.to_bits()) as $integer >> shift;
                let mantissa = Self::from_bits(self.to_bits().wrapping_add_signed(-exponent << shift));
                let rounder = Self::of((3u64 << (shift - 1)) as f64);
                (mantissa, Self::from_bits(rounder.to_bits().wrapping_add_signed(exponent)) - rounder)
            }
        }
    )*};
}

bits!(f32 i32, f64 i64);
