//! The loops that a program's steps run, each over one tile, and the choice of one for an operation and a dtype.

mod floats;
mod forms;
mod integers;
pub mod lanes;
pub mod moves;
pub mod totals;

use sgc_cuda::DType;

use self::lanes::{Kernel, vector};
use self::totals::{Extreme, Folds, Product, Sum};
use super::element::{Element, with_bits, with_element, with_type};
use crate::program::{NOWHERE, Operation, Reduction};

/// The dtype in which an operation is done on operands of `dtype`. Its result is then rounded back.
pub fn computed_as(operation: Operation, dtype: DType) -> DType {
    if operation == Operation::Select { dtype } else { dtype.computed_as() }
}

/// For operands of a dtype that [`computed_as`] gives. A bool must be 0 or 1.
pub fn operation(operation: Operation, dtype: DType) -> Kernel {
    let kernel = match (operation, dtype) {
        (Operation::Not, DType::Bool) => Some(vector!(|x: u8| x ^ 1)),
        (_, DType::Bool) => forms::kernel(operation, DType::UInt8),
        _ => forms::kernel(operation, dtype),
    };
    kernel.unwrap_or_else(|| unreachable!("the host has no {} of {dtype}", operation.name()))
}

pub fn cast(from: DType, to: DType) -> Kernel {
    fn kernel<T: Element, R: Element>() -> Kernel {
        vector!(|x: T| x.cast::<R>())
    }
    match from.is_float() || !to.is_integer() {
        true => with_element!(from, T => with_element!(to, R => kernel::<T, R>())),
        false => with_element!(from, T => with_bits!(to.size(), R => kernel::<T, R>())),
    }
}

/// Turns an index, a length and a stride into an offset.
pub fn locate() -> Kernel {
    vector!(|index: i64, length: i64, stride: i64| {
        let place = index.wrapping_add(length & index >> 63);
        if (place as u64) < length as u64 { place.wrapping_mul(stride) } else { NOWHERE }
    })
}

pub fn add_offsets() -> Kernel {
    vector!(|x: i64, y: i64| if (x == NOWHERE) | (y == NOWHERE) { NOWHERE } else { x.wrapping_add(y) })
}

/// The dtype, no narrower than 32 bits, that a reduction reads in place of `dtype`.
pub fn reduced_as(dtype: DType) -> DType {
    match dtype {
        _ if dtype.is_float() => dtype.computed_as(),
        DType::UInt32 => DType::Int64,
        _ if dtype.size() < 4 => DType::Int32,
        _ => dtype,
    }
}

/// The kernels for values of a dtype that [`reduced_as`] gives, and the dtype of their totals.
pub fn reduction(reduction: Reduction, dtype: DType) -> (Folds, DType) {
    let wide = match dtype {
        DType::Int32 => DType::Int64,
        DType::Float32 => DType::Float64,
        _ => dtype,
    };
    with_type!(dtype, T => match reduction {
        Reduction::Sum => (totals::totals::<T, <T as Element>::Wide, Sum>(), wide),
        Reduction::Product => (totals::totals::<T, <T as Element>::Wide, Product>(), wide),
        Reduction::Min => (totals::totals::<T, T, Extreme<false>>(), dtype),
        Reduction::Max => (totals::totals::<T, T, Extreme<true>>(), dtype),
        Reduction::ArgMin => (totals::places::<T, false>(), dtype),
        Reduction::ArgMax => (totals::places::<T, true>(), dtype),
    }; Int32: i32, Int64: i64, UInt64: u64, Float32: f32, Float64: f64; _: unreachable!("{dtype} is widened first"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_has_a_host_form_for_every_dtype_that_an_operation_takes() {
        for &operation in Operation::ALL {
            for dtype in DType::ALL.into_iter().filter(|&dtype| operation.takes(dtype) && dtype != DType::Bool) {
                let kernel = forms::kernel(operation, computed_as(operation, dtype));
                assert!(kernel.is_some(), "{} has no form for {dtype}", operation.name());
            }
        }
    }
}
