//! Scans, sorts, searches, and the operations that index arrays direct.

use magnus::{Object, RArray, RModule, Ruby, Value, function};
use sgc_array::{Array, Reduction};

use super::convert::{self, Held, named};
use super::wrapper::{DeviceArray, Made, stream_in};
use crate::support::error::Result;
use crate::support::scalar;

fn scan(ruby: &Ruby, array: &DeviceArray, product: bool, axis: Option<usize>) -> Made {
    Ok(DeviceArray(array.0.scan(&array.stream(ruby)?, product, axis)?))
}

fn sort(ruby: &Ruby, array: &DeviceArray, indices: bool, descending: bool) -> Made {
    Ok(DeviceArray(array.0.sort(&array.stream(ruby)?, indices, descending)?))
}

fn first_sorted(ruby: &Ruby, array: &DeviceArray, count: Value, descending: bool) -> Result<Option<RArray>> {
    let first = array.0.first_sorted(&array.stream(ruby)?, scalar::size(count, "k")?, descending)?;
    Ok(first.map(|both| ruby.ary_from_iter(both.map(DeviceArray))))
}

fn search(ruby: &Ruby, table: &DeviceArray, values: &DeviceArray, after: bool) -> Made {
    Ok(DeviceArray(table.0.search(&table.stream(ruby)?, &values.0, after)?))
}

fn take(ruby: &Ruby, array: &DeviceArray, positions: &DeviceArray) -> Made {
    Ok(DeviceArray(array.0.take(&array.stream(ruby)?, &positions.0)?))
}

fn true_positions(ruby: &Ruby, array: &DeviceArray) -> Made {
    Ok(DeviceArray(array.0.true_positions(&array.stream(ruby)?)?))
}

fn at(ruby: &Ruby, array: &DeviceArray, lists: RArray) -> Made {
    let lists: Vec<Array> = convert::each(lists, convert::owned)?;
    Ok(DeviceArray(array.0.at_coordinates(&array.stream(ruby)?, &Vec::from_iter(&lists))?))
}

fn take_along(ruby: &Ruby, array: &DeviceArray, indices: &DeviceArray, axis: usize) -> Made {
    Ok(DeviceArray(array.0.take_along(&array.stream(ruby)?, &indices.0, axis)?))
}

fn put_along(ruby: &Ruby, this: Value, indices: &DeviceArray, axis: usize, values: Value) -> Result<()> {
    let (array, held) = (convert::owned(this)?, Held::new(&values, this)?);
    array.put_along(&stream_in(ruby, array.context())?, &indices.0, axis, held.operand())?;
    std::hint::black_box(values);
    Ok(())
}

fn accumulate(ruby: &Ruby, this: Value, name: Value, indices: &DeviceArray, axis: usize, values: Value) -> Result<()> {
    let (array, held, reduction) =
        (convert::owned(this)?, Held::new(&values, this)?, named(name, Reduction::from_name)?);
    array.accumulate(&stream_in(ruby, array.context())?, reduction, &indices.0, axis, held.operand())?;
    std::hint::black_box(values);
    Ok(())
}

pub fn init(functions: RModule) -> std::result::Result<(), magnus::Error> {
    functions.define_singleton_method("scan", function!(scan, 3))?;
    functions.define_singleton_method("sort", function!(sort, 3))?;
    functions.define_singleton_method("first_sorted", function!(first_sorted, 3))?;
    functions.define_singleton_method("search", function!(search, 3))?;
    functions.define_singleton_method("take", function!(take, 2))?;
    functions.define_singleton_method("true_positions", function!(true_positions, 1))?;
    functions.define_singleton_method("at", function!(at, 2))?;
    functions.define_singleton_method("take_along", function!(take_along, 3))?;
    functions.define_singleton_method("put_along", function!(put_along, 4))?;
    functions.define_singleton_method("accumulate", function!(accumulate, 5))
}
