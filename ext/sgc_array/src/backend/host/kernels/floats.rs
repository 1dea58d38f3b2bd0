//! What the table's forms for floats need beyond `math`.

use super::lanes::{Call, Kernel, formula, scalar, vector};
use crate::backend::host::element::Arithmetic;
use crate::backend::host::math::{self, Bits};

/// The C library's functions that Rust's lacks, or has in a form that loses digits.
pub mod c {
    // SAFETY: these are their signatures, and they take any argument.
    unsafe extern "C" {
        pub safe fn erf(x: f64) -> f64;
        pub safe fn erfc(x: f64) -> f64;
        pub safe fn asinh(x: f64) -> f64;
        pub safe fn acosh(x: f64) -> f64;
        pub safe fn atanh(x: f64) -> f64;
    }
}

/// A square is by far the commonest power, and its exponent is one number for the whole tile.
pub fn power<T: Arithmetic>() -> Kernel {
    |call: &Call| {
        let [_, exponent, _] = call.operands;
        // SAFETY: the kernel's caller promises at least one exponent.
        let is_square = exponent.mask == 0 && unsafe { exponent.get::<T>(0) } == T::from_i64(2);
        let kernel = if is_square { vector!(|x: T| x.times(x)) } else { any_power(size_of::<T>()) };
        // SAFETY: the kernel's caller makes the promise.
        unsafe { kernel(call) }
    }
}

fn any_power(size: usize) -> Kernel {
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

/// In float64, a plain formula for a function of float32 has digits to spare.
#[inline(always)]
pub fn wide(x: f32) -> f64 {
    x.into()
}
