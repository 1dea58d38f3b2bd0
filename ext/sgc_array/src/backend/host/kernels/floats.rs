//! The element-wise operations on float32 and float64.

use std::f64::consts::{LN_2, LN_10, LOG2_E, LOG10_E, PI};

use sgc_cuda::DType;

use super::lanes::{Call, Kernel, mostly, scalar, vector};
use crate::backend::host::element::{Element, with_type};
use crate::backend::host::math::{self, Bits, is_small_angle};
use crate::program::Operation::{self, *};

/// The C library's functions that Rust's lacks, or has in a form that loses digits.
mod c {
    // SAFETY: these are their signatures, and they take any argument.
    unsafe extern "C" {
        pub safe fn erf(x: f64) -> f64;
        pub safe fn erfc(x: f64) -> f64;
        pub safe fn asinh(x: f64) -> f64;
        pub safe fn acosh(x: f64) -> f64;
        pub safe fn atanh(x: f64) -> f64;
    }
}

pub fn kernel(operation: Operation, dtype: DType) -> Option<Kernel> {
    of_either(operation, dtype).or_else(|| if dtype == DType::Float32 { single(operation) } else { double(operation) })
}

/// Makes a kernel of a formula that serves where a condition holds, and a function of float64 for the other elements.
macro_rules! formula {
    (|$x:ident: $T:ty| $quick:expr, if $applies:expr, else $general:expr) => {
        formula!(@ $T, (), |$x, _y| $quick, $applies, |x, ()| $general(f64::from(x)) as $T)
    };
    (|$x:ident: $T:ty, $y:ident| $quick:expr, if $applies:expr, else $general:expr) => {
        formula!(@ $T, $T, |$x, $y| $quick, $applies, |x, y| $general(f64::from(x), f64::from(y)) as $T)
    };
    (@ $X:ty, $Y:ty, |$x:ident, $y:ident| $quick:expr, $applies:expr, $general:expr) => {
        (|call| {
            let quick = std::convert::identity(#[inline(always)] |$x: $X, $y: $Y| $quick as $X);
            #[allow(unused_variables)]
            let applies = std::convert::identity(#[inline(always)] |$x: $X, $y: $Y| $applies);
            // SAFETY: the kernel's caller makes the promise.
            unsafe { mostly(call, applies, quick, $general) }
        }) as Kernel
    };
}

fn of_either(operation: Operation, dtype: DType) -> Option<Kernel> {
    with_type!(dtype, T => Some(match operation {
        Add => vector!(|x: T, y: T| x + y),
        Sub => vector!(|x: T, y: T| x - y),
        Mul => vector!(|x: T, y: T| x * y),
        Div => vector!(|x: T, y: T| x / y),
        Modulo => scalar!(|x: T, y: T| {
            let rest = x % y;
            if rest == 0.0 { rest.copysign(y) } else if (rest < 0.0) != (y < 0.0) { rest + y } else { rest }
        }),
        // A square is by far the commonest power, and its exponent is one number for the whole tile.
        Pow => |call: &Call| {
            let [_, exponent, _] = call.operands;
            // SAFETY: the kernel's caller promises at least one exponent.
            let is_square = exponent.mask == 0 && unsafe { exponent.get::<T>(0) } == 2.0;
            let kernel = if is_square { vector!(|x: T| x * x) } else { power(size_of::<T>()) };
            // SAFETY: the kernel's caller makes the promise.
            unsafe { kernel(call) }
        },
        Neg => vector!(|x: T| -x),
        Abs => vector!(|x: T| x.abs()),
        Sign => vector!(|x: T| if x > 0.0 { 1.0 } else if x < 0.0 { -1.0 } else { x + 0.0 }),
        Square => vector!(|x: T| x * x),
        Floor => vector!(|x: T| x.floor()),
        Ceil => vector!(|x: T| x.ceil()),
        Round => vector!(|x: T| x.round()),
        Rint => vector!(|x: T| x.round_ties_even()),
        Trunc => vector!(|x: T| x.trunc()),
        Eq => vector!(|x: T, y: T| x == y),
        Ne => vector!(|x: T, y: T| x != y),
        Lt => vector!(|x: T, y: T| x < y),
        Le => vector!(|x: T, y: T| x <= y),
        Gt => vector!(|x: T, y: T| x > y),
        Ge => vector!(|x: T, y: T| x >= y),
        IsNan => vector!(|x: T| x.is_nan()),
        IsInf => vector!(|x: T| x.abs() == T::INFINITY),
        IsFinite => vector!(|x: T| x.abs() < T::INFINITY),
        Minimum => vector!(|x: T, y: T| if (y < x) | x.is_nan() { y } else { x }),
        Maximum => vector!(|x: T, y: T| if (y > x) | x.is_nan() { y } else { x }),
        Clip => vector!(|x: T, y: T, z: T| if x < y { y } else if x > z { z } else { x }),
        Reciprocal => vector!(|x: T| 1.0 / x),
        Sqrt => vector!(|x: T| x.sqrt()),
        CopySign => vector!(|x: T, y: T| x.copysign(y)),
        Exp => formula!(|x: T| math::exp(x), if true, else f64::exp),
        Expm1 => formula!(|x: T| math::expm1(x), if x.abs() < 80.0, else f64::exp_m1),
        Log => formula!(|x: T| math::log(x), if x.is_positive_normal(), else f64::ln),
        Log1p => formula!(|x: T| math::log1p(x), if (x + 1.0).is_positive_normal(), else f64::ln_1p),
        Sin => formula!(|x: T| math::sin(x), if is_small_angle(x), else f64::sin),
        Cos => formula!(|x: T| math::cos(x), if is_small_angle(x), else f64::cos),
        Atan => formula!(|x: T| math::atan(x), if true, else f64::atan),
        Tanh => formula!(|x: T| math::tanh(x), if true, else f64::tanh),
        Erf => formula!(|x: T| math::erf(x), if true, else c::erf),
        Erfc => scalar!(|x: T| c::erfc(x.cast()).cast::<T>()),
        _ => return None,
    }); Float32: f32, Float64: f64; _: None)
}

fn power(size: usize) -> Kernel {
    if size == size_of::<f64>() {
        return scalar!(|x: f64, y: f64| if y == 2.0 { x * x } else { x.powf(y) });
    }
    formula!(
        |x: f32, y| {
            let size = math::exp(math::log(wide(x.abs())) * wide(y)) as f32;
            let is_odd = (y * 0.5).trunc() != y * 0.5;
            if y == 2.0 { x * x } else if is_odd { size.copysign(x) } else { size }
        },
        if x.abs().is_positive_normal() & (y.abs() < f32::INFINITY) & ((x > 0.0) | (y.trunc() == y)),
        else f64::powf
    )
}

#[inline(always)]
fn wide(x: f32) -> f64 {
    x.into()
}

/// In float64, a plain formula has digits to spare.
fn single(operation: Operation) -> Option<Kernel> {
    Some(match operation {
        Cbrt => formula!(
            |x: f32| math::exp(math::log(wide(x.abs())) * (1.0 / 3.0)).copysign(wide(x)),
            if x.abs().is_positive_normal(), else f64::cbrt
        ),
        Exp2 => formula!(|x: f32| math::exp(wide(x) * LN_2), if true, else f64::exp2),
        Exp10 => formula!(|x: f32| math::exp(wide(x) * LN_10), if true, else |x| f64::powf(10.0, x)),
        Log2 => formula!(|x: f32| math::log(wide(x)) * LOG2_E, if x.is_positive_normal(), else f64::log2),
        Log10 => formula!(|x: f32| math::log(wide(x)) * LOG10_E, if x.is_positive_normal(), else f64::log10),
        Tan => formula!(|x: f32| math::sin(wide(x)) / math::cos(wide(x)), if is_small_angle(x), else f64::tan),
        Asin => formula!(|x: f32| math::atan(wide(x) / (1.0 - wide(x) * wide(x)).sqrt()), if true, else f64::asin),
        Acos => formula!(
            |x: f32| 2.0 * math::atan(((1.0 - wide(x)) / (1.0 + wide(x))).sqrt()),
            if true, else f64::acos
        ),
        Sinh => formula!(
            |x: f32| {
                let grown = math::expm1(wide(x.abs()));
                (0.5 * (grown + grown / (grown + 1.0))).copysign(wide(x))
            },
            if x.abs() < 80.0, else f64::sinh
        ),
        Cosh => formula!(
            |x: f32| {
                let grown = math::exp(wide(x.abs()));
                0.5 * (grown + 1.0 / grown)
            },
            if true, else f64::cosh
        ),
        Asinh => formula!(
            |x: f32| {
                let square = wide(x) * wide(x);
                math::log1p(wide(x.abs()) + square / (1.0 + (1.0 + square).sqrt())).copysign(wide(x))
            },
            if x.abs() < f32::INFINITY, else c::asinh
        ),
        Acosh => formula!(
            |x: f32| math::log(wide(x) + (wide(x) * wide(x) - 1.0).sqrt()),
            if (1.0..f32::INFINITY).contains(&x), else c::acosh
        ),
        Atanh => formula!(
            |x: f32| 0.5 * math::log1p(2.0 * wide(x) / (1.0 - wide(x))),
            if x.abs() < 1.0, else c::atanh
        ),
        Atan2 => formula!(
            |y: f32, x| {
                let angle = math::atan(wide(y) / wide(x));
                if x < 0.0 { angle + PI.copysign(wide(y)) } else { angle }
            },
            if x.abs().is_positive_normal(), else f64::atan2
        ),
        Hypot => formula!(
            |x: f32, y| (wide(x) * wide(x) + wide(y) * wide(y)).sqrt(),
            if !(x.is_nan() | y.is_nan()), else f64::hypot
        ),
        _ => return None,
    })
}

fn double(operation: Operation) -> Option<Kernel> {
    Some(match operation {
        Cbrt => scalar!(|x: f64| x.cbrt()),
        Exp2 => scalar!(|x: f64| x.exp2()),
        Exp10 => scalar!(|x: f64| 10f64.powf(x)),
        Log2 => scalar!(|x: f64| x.log2()),
        Log10 => scalar!(|x: f64| x.log10()),
        Tan => scalar!(|x: f64| x.tan()),
        Asin => scalar!(|x: f64| x.asin()),
        Acos => scalar!(|x: f64| x.acos()),
        Sinh => scalar!(|x: f64| x.sinh()),
        Cosh => scalar!(|x: f64| x.cosh()),
        Asinh => scalar!(|x: f64| c::asinh(x)),
        Acosh => scalar!(|x: f64| c::acosh(x)),
        Atanh => scalar!(|x: f64| c::atanh(x)),
        Atan2 => scalar!(|y: f64, x: f64| y.atan2(x)),
        Hypot => scalar!(|x: f64, y: f64| x.hypot(y)),
        _ => return None,
    })
}
