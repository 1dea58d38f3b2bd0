//! The element-wise operations on integers.

use sgc_cuda::DType;

use super::lanes::{Kernel, scalar, vector};
use crate::backend::host::element::{with_bits, with_type};
use crate::program::Operation::{self, *};

pub fn kernel(operation: Operation, dtype: DType) -> Option<Kernel> {
    of_bits(operation, dtype.size()).or_else(|| of_values(operation, dtype)).or_else(|| dividing(operation, dtype))
}

/// Those for which the sign makes no difference.
fn of_bits(operation: Operation, size: usize) -> Option<Kernel> {
    with_bits!(size, T => Some(match operation {
        Add => vector!(|x: T, y: T| x.wrapping_add(y)),
        Sub => vector!(|x: T, y: T| x.wrapping_sub(y)),
        Mul => vector!(|x: T, y: T| x.wrapping_mul(y)),
        Neg => vector!(|x: T| x.wrapping_neg()),
        Square => vector!(|x: T| x.wrapping_mul(x)),
        Floor | Ceil | Round | Rint | Trunc => vector!(|x: T| x),
        Eq => vector!(|x: T, y: T| x == y),
        Ne => vector!(|x: T, y: T| x != y),
        IsNan | IsInf => vector!(|_x: ()| false),
        IsFinite => vector!(|_x: ()| true),
        And => vector!(|x: T, y: T| x & y),
        Or => vector!(|x: T, y: T| x | y),
        Xor => vector!(|x: T, y: T| x ^ y),
        Not => vector!(|x: T| !x),
        Shl => vector!(|x: T, y: T| if y < T::BITS as T { x.wrapping_shl(y as u32) } else { 0 }),
        _ => return None,
    }))
}

#[allow(unused_comparisons, clippy::absurd_extreme_comparisons, reason = "unsigned types share the code")]
fn of_values(operation: Operation, dtype: DType) -> Option<Kernel> {
    with_type!(dtype, T => Some(match operation {
        Abs => vector!(|x: T| if x < 0 { x.wrapping_neg() } else { x }),
        Sign => vector!(|x: T| T::from(x > 0).wrapping_sub(T::from(x < 0))),
        Lt => vector!(|x: T, y: T| x < y),
        Le => vector!(|x: T, y: T| x <= y),
        Gt => vector!(|x: T, y: T| x > y),
        Ge => vector!(|x: T, y: T| x >= y),
        Minimum => vector!(|x: T, y: T| if y < x { y } else { x }),
        Maximum => vector!(|x: T, y: T| if y > x { y } else { x }),
        Clip => vector!(|x: T, y: T, z: T| if x < y { y } else if x > z { z } else { x }),
        Shr => vector!(|x: T, y: T| {
            if (y >= 0) & (y < T::BITS as T) { x.wrapping_shr(y as u32) } else { T::from(x < 0).wrapping_neg() }
        }),
        Pow => scalar!(|x: T, y: T| {
            let is_unit = x == 1 || (x < 0 && x == !0);
            if y >= 0 || is_unit { power(x as u64, y as u64) as T } else { 0 }
        }),
        _ => return None,
    }); Int8: i8, Int16: i16, Int32: i32, Int64: i64, UInt8: u8, UInt16: u16, UInt32: u32, UInt64: u64; _: None)
}

fn power(mut base: u64, mut exponent: u64) -> u64 {
    let mut power = 1u64;
    while exponent != 0 {
        power = power.wrapping_mul(if exponent & 1 == 0 { 1 } else { base });
        (base, exponent) = (base.wrapping_mul(base), exponent >> 1);
    }
    power
}

/// Quotients round down, and a remainder has the divisor's sign. Both are 0 for a divisor of 0.
fn dividing(operation: Operation, dtype: DType) -> Option<Kernel> {
    Some(match (operation, dtype) {
        (Div, DType::UInt64) => scalar!(|x: u64, y: u64| x.checked_div(y).unwrap_or(0)),
        (Modulo, DType::UInt64) => scalar!(|x: u64, y: u64| x.checked_rem(y).unwrap_or(0)),
        (Div, DType::Int64) => scalar!(|x: i64, y: i64| if y == 0 { 0 } else { wide_quotient(x, y) }),
        (Modulo, DType::Int64) => {
            scalar!(|x: i64, y: i64| if y == 0 { 0 } else { x.wrapping_sub(wide_quotient(x, y).wrapping_mul(y)) })
        }
        _ => with_type!(dtype, T => match operation {
            Div => vector!(|x: T, y: T| if y == 0 { 0 } else { quotient(x, y) as T }),
            Modulo => vector!(|x: T, y: T| {
                if y == 0 { 0 } else { x.wrapping_sub((quotient(x, y) as T).wrapping_mul(y)) }
            }),
            _ => return None,
        }; Int8: i8, Int16: i16, Int32: i32, UInt8: u8, UInt16: u16, UInt32: u32; _: return None),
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
