//! Fourier transforms and decompositions.

use magnus::value::ReprValue;
use magnus::{Object, RArray, RModule, Ruby, Value, function};
use sgc_array::{Batch, Direction, Routine, Vectors};

use super::convert::{self, named};
use super::wrapper::{DeviceArray, Made};
use crate::support::error::Result;

fn transform(ruby: &Ruby, array: &DeviceArray, direction: Value, first: usize, lengths: RArray) -> Made {
    let direction = named(direction, |name| match name {
        "forward" => Some(Direction::Forward),
        "inverse" => Some(Direction::Inverse),
        "from_real" => Some(Direction::FromReal),
        "to_real" => Some(Direction::ToReal),
        _ => None,
    })?;
    Ok(DeviceArray(array.0.transform(&array.stream(ruby)?, direction, first, &convert::shape(lengths)?)?))
}

/// `vectors` is nil, `:thin` or `:full`. It gives the parts of a [`Batch`] in their order, or nil.
fn decompose(
    ruby: &Ruby,
    array: &DeviceArray,
    routine: Value,
    vectors: Value,
    sides: Option<&DeviceArray>,
) -> Result<Option<RArray>> {
    let thin_or_full = |name: &str| Some(if name == "full" { Vectors::Full } else { Vectors::Thin });
    let vectors = if vectors.is_nil() { Vectors::None } else { named(vectors, thin_or_full)? };
    let sides = sides.map(|sides| &sides.0);
    let routine = named(routine, |name| match name {
        "solve" => Some(Routine::Solve { sides: *sides?.shape().iter().rev().nth(1)? as usize }),
        "determinant" => Some(Routine::Determinant),
        "lu" => Some(Routine::Lu),
        "cholesky" => Some(Routine::Cholesky),
        "qr" => Some(Routine::Qr(vectors)),
        "svd" => Some(Routine::Svd(vectors)),
        "quick_svd" => Some(Routine::QuickSvd(vectors)),
        "eigh" => Some(Routine::Eigh(vectors)),
        "eig" => Some(Routine::Eig(vectors)),
        _ => None,
    })?;
    let parts = array.0.decompose(&array.stream(ruby)?, routine, sides)?;
    Ok(parts.map(|Batch { matrices, left, right, values, failures }| {
        ruby.ary_from_iter([matrices, left, right, values, failures].map(DeviceArray))
    }))
}

fn solve_small(ruby: &Ruby, matrix: &DeviceArray, sides: Option<&DeviceArray>) -> Result<Option<DeviceArray>> {
    Ok(matrix.0.solve_small(&matrix.stream(ruby)?, sides.map(|sides| &sides.0))?.map(DeviceArray))
}

fn small_determinant(ruby: &Ruby, matrix: &DeviceArray) -> Result<Option<f64>> {
    Ok(matrix.0.small_determinant(&matrix.stream(ruby)?)?)
}

pub fn init(functions: RModule) -> std::result::Result<(), magnus::Error> {
    functions.define_singleton_method("transform", function!(transform, 4))?;
    functions.define_singleton_method("solve_small", function!(solve_small, 2))?;
    functions.define_singleton_method("small_determinant", function!(small_determinant, 1))?;
    functions.define_singleton_method("decompose", function!(decompose, 4))
}
