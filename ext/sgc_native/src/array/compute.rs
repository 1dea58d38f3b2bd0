//! Views and operations.

use magnus::value::ReprValue;
use magnus::{Object, RArray, RModule, Ruby, Symbol, TryConvert, Value, function};
use sgc_array::program::Custom;
use sgc_array::{Array, Distribution, Draw, Operand, Operation, Reduction};
use sgc_cuda::{DType, Error, Stream};
use smallvec::SmallVec;

use super::convert::{self, Held, named};
use super::wrapper::{DeviceArray, Made, element, stream_in, stream_near};
use crate::support::error::Result;
use crate::support::scalar;

/// Makes an array from operands, in the context of the first that is an array.
fn from_operands(
    ruby: &Ruby,
    values: &[Value],
    make: impl FnOnce(&Stream, &[Operand]) -> sgc_cuda::Result<Array>,
) -> Made {
    let first = values.iter().find_map(|value| Some((*value, convert::array(value)?)));
    let (near, array) = first.ok_or_else(|| Error::Type("at least one operand must be a DeviceArray".into()))?;
    let stream = stream_in(ruby, array.context())?;
    let mut held = SmallVec::<[Held; 3]>::new();
    for value in values {
        held.push(Held::new(value, near)?);
    }
    Ok(DeviceArray(make(&stream, &held.iter().map(Held::operand).collect::<SmallVec<[_; 3]>>())?))
}

fn apply(ruby: &Ruby, arguments: &[Value]) -> Made {
    let (name, values) = arguments.split_first().ok_or_else(|| Error::Argument("name an operation".into()))?;
    let operation = named(*name, Operation::from_name)?;
    from_operands(ruby, values, |stream, operands| Array::apply(stream, operation, operands))
}

/// Takes the code, the names, the dtype or nil, and then the operands.
fn custom(ruby: &Ruby, arguments: &[Value]) -> Made {
    let [code, names, dtype, values @ ..] = arguments else {
        return Err(Error::Argument("give the code, the names and the dtype".into()).into());
    };
    let (code, names) = (String::try_convert(*code)?, Vec::try_convert(*names)?);
    let dtype = (!dtype.is_nil()).then(|| scalar::dtype(*dtype)).transpose()?;
    from_operands(ruby, values, |stream, operands| Array::custom(stream, Custom { code, names }, operands, dtype))
}

/// The name of each element-wise operation, with its number of operands.
fn operations(ruby: &Ruby) -> RArray {
    ruby.ary_from_iter(Operation::ALL.iter().map(|operation| (ruby.to_symbol(operation.name()), operation.arity())))
}

fn dtypes(ruby: &Ruby) -> RArray {
    ruby.ary_from_iter(DType::ALL.map(|dtype| (ruby.to_symbol(dtype.name()), dtype.is_float())))
}

fn promote(ruby: &Ruby, a: Value, b: Value) -> Result<Symbol> {
    Ok(ruby.to_symbol(sgc_array::promote(scalar::dtype(a)?, scalar::dtype(b)?).name()))
}

fn cast(ruby: &Ruby, array: &DeviceArray, dtype: Value) -> Made {
    Ok(DeviceArray(array.0.cast(&array.stream(ruby)?, scalar::dtype(dtype)?)?))
}

fn complex(ruby: &Ruby, real: Value, imaginary: Value) -> Made {
    from_operands(ruby, &[real, imaginary], |stream, parts| Array::complex(stream, [parts[0], parts[1]]))
}

fn part(ruby: &Ruby, array: &DeviceArray, imaginary: bool) -> Made {
    Ok(DeviceArray(array.0.part(&array.stream(ruby)?, imaginary)?))
}

fn broadcast(ruby: &Ruby, array: &DeviceArray, shape: RArray) -> Made {
    Ok(DeviceArray(array.0.broadcast(&array.stream(ruby)?, &convert::shape(shape)?)?))
}

fn diagonal(array: &DeviceArray) -> Made {
    Ok(DeviceArray(array.0.diagonal()?))
}

fn permute(array: &DeviceArray, axes: RArray) -> Made {
    Ok(DeviceArray(array.0.permute(&convert::axes(axes)?)?))
}

fn reshape(array: &DeviceArray, shape: RArray) -> Made {
    Ok(DeviceArray(array.0.reshape(&convert::shape(shape)?)?))
}

fn positions(ruby: &Ruby, near: Option<&DeviceArray>, shape: RArray) -> Made {
    Ok(DeviceArray(Array::positions(&stream_near(ruby, near)?, &convert::shape(shape)?)?))
}

fn random(
    ruby: &Ruby,
    near: Option<&DeviceArray>,
    shape: RArray,
    dtype: Value,
    (normal, first, second): (bool, Value, Value),
    (seed, number, is_fresh): (u64, u64, bool),
) -> Made {
    let distribution = match (convert::number(first)?, convert::number(second)?) {
        (mean, deviation) if normal => Distribution::Normal { mean, deviation },
        (low, high) => Distribution::Uniform { low, high },
    };
    let (shape, dtype) = (convert::shape(shape)?, scalar::dtype(dtype)?);
    let stream = stream_near(ruby, near)?;
    Ok(DeviceArray(Array::random(&stream, &shape, dtype, distribution, Draw { seed, number, is_fresh })?))
}

fn reduce(ruby: &Ruby, array: &DeviceArray, name: Value, axes: RArray, keep_dims: bool) -> Made {
    let reduction = named(name, Reduction::from_name)?;
    Ok(DeviceArray(array.0.reduce(&array.stream(ruby)?, reduction, &convert::axes(axes)?, keep_dims)?))
}

fn reduce_whole(ruby: &Ruby, array: &DeviceArray, name: Value) -> Result<Value> {
    Ok(element(ruby, array.0.reduce_whole(&array.stream(ruby)?, named(name, Reduction::from_name)?)?))
}

fn wide_sum(ruby: &Ruby, array: &DeviceArray, axes: RArray, keep_dims: bool) -> Made {
    Ok(DeviceArray(array.0.wide_sum(&array.stream(ruby)?, &convert::axes(axes)?, keep_dims)?))
}

fn mean(ruby: &Ruby, array: &DeviceArray, axes: RArray, keep_dims: bool) -> Made {
    Ok(DeviceArray(array.0.mean(&array.stream(ruby)?, &convert::axes(axes)?, keep_dims)?))
}

fn bincount(ruby: &Ruby, array: &DeviceArray, bins: Value, weights: Option<&DeviceArray>) -> Made {
    let bins = scalar::size(bins, "the number of bins")?;
    Ok(DeviceArray(array.0.bincount(&array.stream(ruby)?, bins, weights.map(|weights| &weights.0))?))
}

pub fn init(functions: RModule) -> std::result::Result<(), magnus::Error> {
    functions.define_singleton_method("apply", function!(apply, -1))?;
    functions.define_singleton_method("custom", function!(custom, -1))?;
    functions.define_singleton_method("promote", function!(promote, 2))?;
    functions.define_singleton_method("cast", function!(cast, 2))?;
    functions.define_singleton_method("permute", function!(permute, 2))?;
    functions.define_singleton_method("reshape", function!(reshape, 2))?;
    functions.define_singleton_method("positions", function!(positions, 2))?;
    functions.define_singleton_method("random", function!(random, 5))?;
    functions.define_singleton_method("reduce", function!(reduce, 4))?;
    functions.define_singleton_method("reduce_whole", function!(reduce_whole, 2))?;
    functions.define_singleton_method("complex", function!(complex, 2))?;
    functions.define_singleton_method("part", function!(part, 2))?;
    functions.define_singleton_method("broadcast", function!(broadcast, 2))?;
    functions.define_singleton_method("diagonal", function!(diagonal, 1))?;
    functions.define_singleton_method("bincount", function!(bincount, 3))?;
    functions.define_singleton_method("wide_sum", function!(wide_sum, 3))?;
    functions.define_singleton_method("mean", function!(mean, 3))?;
    functions.define_singleton_method("operations", function!(operations, 0))?;
    functions.define_singleton_method("dtypes", function!(dtypes, 0))
}
