//! Powers and divisions of integers, for the table's forms.

use sgc_cuda::DType;

use super::lanes::{Kernel, scalar, vector};
use crate::backend::host::element::with_type;

pub fn power(mut base: u64, mut exponent: u64) -> u64 {
    let mut power = 1u64;
    while exponent != 0 {
        power = power.wrapping_mul(if exponent & 1 == 0 { 1 } else { base });
        (base, exponent) = (base.wrapping_mul(base), exponent >> 1);
    }
    power
}

/// They round down, and are 0 for a divisor of 0.
pub fn quotients(dtype: DType) -> Option<Kernel> {
    Some(match dtype {
        DType::UInt64 => scalar!(|x: u64, y: u64| x.checked_div(y).unwrap_or(0)),
        DType::Int64 => scalar!(|x: i64, y: i64| if y == 0 { 0 } else { wide_quotient(x, y) }),
        _ => with_type!(dtype, T => vector!(|x: T, y: T| if y == 0 { 0 } else { quotient(x, y) as T });
            Int8: i8, Int16: i16, Int32: i32, UInt8: u8, UInt16: u16, UInt32: u32; _: return None),
    })
}

/// They have the divisor's sign, and are 0 for a divisor of 0.
pub fn remainders(dtype: DType) -> Option<Kernel> {
    Some(match dtype {
        DType::UInt64 => scalar!(|x: u64, y: u64| x.checked_rem(y).unwrap_or(0)),
        DType::Int64 => {
            scalar!(|x: i64, y: i64| if y == 0 { 0 } else { x.wrapping_sub(wide_quotient(x, y).wrapping_mul(y)) })
        }
        _ => with_type!(dtype, T => vector!(|x: T, y: T| {
            if y == 0 { 0 } else { x.wrapping_sub((quotient(x, y) as T).wrapping_mul(y)) }
        }); Int8: i8, Int16: i16, Int32: i32, UInt8: u8, UInt16: u16, UInt32: u32; _: return None),
    })
}

/// In the low 32 bits. Division of such narrow numbers in float64 rounds down exactly, and has vector instructions.
#[inline(always)]
fn quotient<T: Into<f64>>(x: T, y: T) -> u64 {
    ((x.into() / y.into()).floor() + (3u64 << 51) as f64).to_bits()
}

#[inline(always)]
fn wide_quotient(x: i64, y: i64) -> i64 {
    x.wrapping_div(y) - i64::from(x.wrapping_rem(y) != 0 && (x < 0) != (y < 0))
}
