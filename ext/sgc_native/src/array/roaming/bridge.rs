//! Between roaming arrays and the DeviceArrays that Ruby computes with.

use std::sync::Arc;

use magnus::typed_data::Obj;
use magnus::value::ReprValue;
use magnus::{Module, Object as _, RArray, RClass, RString, Ruby, TypedData, Value, function, method};
use sgc_array::Array;
use sgc_cuda::Error;
use sgc_roaming::Roaming;

use super::object::{self, Object, with_places, wrap, wrap_view};
use crate::array::convert;
use crate::array::wrapper::{DeviceArray, Made};
use crate::support::error::Result;
use crate::support::{bytes, scalar};

fn register(ruby: &Ruby, dtype: Value, class: RClass) -> Result<()> {
    if !class.is_inherited(Object::class(ruby)) {
        return Err(Error::Type("that is no class of arrays".into()).into());
    }
    object::register(ruby, scalar::dtype(dtype)?, class);
    Ok(())
}

fn adopt(ruby: &Ruby, array: &DeviceArray) -> Result<Value> {
    wrap(ruby, with_places(ruby, |places| Roaming::adopt(places, array.0.clone()))?)
}

fn constant(ruby: &Ruby, shape: RArray, dtype: Value, number: Value) -> Result<Value> {
    wrap(ruby, Roaming::constant(&convert::shape(shape)?, scalar::dtype(dtype)?, convert::number(number)?)?)
}

/// Packed elements start on the host, however many they are.
fn unpack(ruby: &Ruby, packed: RString, shape: RArray, dtype: Value) -> Result<Value> {
    let (shape, dtype) = (convert::shape(shape)?, scalar::dtype(dtype)?);
    let array = with_places(ruby, |places| {
        let host = places.host()?;
        Roaming::adopt(places, bytes::with_string(packed, |bytes| Array::upload(&host, bytes, &shape, dtype, false))?)
    })?;
    wrap(ruby, array)
}

/// A DeviceArray of 0, 1, 2, ..., in the place for work of its size.
fn positions(ruby: &Ruby, shape: RArray) -> Made {
    let shape = convert::shape(shape)?;
    let size = sgc_array::checked_size(&shape)?;
    with_places(ruby, |places| Array::positions(&places.for_work(size)?, &shape)).map(DeviceArray)
}

/// Takes on the elements and the layout of another array.
fn assume(this: Obj<Object>, other: &Object) -> Result<Obj<Object>> {
    let old = this.array.replace(Some(other.array()?));
    drop(old);
    Ok(this)
}

/// The elements as a DeviceArray that must only be read, in the place for work on them all.
fn operand(ruby: &Ruby, this: &Object) -> Made {
    let array = this.array()?;
    with_places(ruby, |places| array.read_in(places, &places.for_work(array.size())?)).map(DeviceArray)
}

/// The same for several arrays, in the place for work that reads them and writes so many elements.
fn operands(ruby: &Ruby, size: Value, arrays: RArray) -> Result<RArray> {
    let array = |value| <&Object as magnus::TryConvert>::try_convert(value)?.array();
    let arrays: Vec<Arc<Roaming>> = convert::each(arrays, array)?;
    let size = arrays.iter().map(|array| array.size()).fold(scalar::size(size, "the size")?, u64::max);
    let operands = with_places(ruby, |places| {
        let stream = places.for_work(size)?;
        arrays.iter().map(|array| array.read_in(places, &stream)).collect::<sgc_cuda::Result<Vec<_>>>()
    })?;
    Ok(ruby.ary_from_iter(operands.into_iter().map(DeviceArray)))
}

/// The same, wherever they are.
fn contents(ruby: &Ruby, this: &Object) -> Made {
    let array = this.array()?;
    with_places(ruby, |places| array.read_anywhere(places)).map(DeviceArray)
}

/// A copy in the context of the array that it is `near`, or else in the current one.
fn on_device(ruby: &Ruby, this: &Object, near: Option<&DeviceArray>) -> Made {
    let array = this.array()?;
    let copy = with_places(ruby, |places| {
        let stream = near.map_or_else(|| places.device(), |near| Ok(places.within(near.0.context())))?;
        array.read_in(places, &stream)?.cast(&stream, array.dtype())
    });
    copy.map(DeviceArray)
}

fn copy(ruby: &Ruby, this: &Object) -> Result<Value> {
    let array = this.array()?;
    wrap(ruby, with_places(ruby, |places| array.copy(places))?)
}

fn outline(ruby: &Ruby, this: &Object) -> Made {
    let array = this.array()?;
    with_places(ruby, |places| array.outline(places)).map(DeviceArray)
}

fn view(ruby: &Ruby, this: Obj<Object>, outline: &DeviceArray, view: &DeviceArray) -> Result<Value> {
    Ok(wrap_view(ruby, this.array()?.view(&outline.0, &view.0)?, this.as_value()))
}

fn shape(ruby: &Ruby, this: &Object) -> Result<RArray> {
    Ok(ruby.ary_from_iter(this.array()?.shape().iter().copied()))
}

pub fn init(class: RClass) -> std::result::Result<(), magnus::Error> {
    let functions = crate::support::classes::native(&Ruby::get_with(class))?.define_module("Roam")?;
    functions.define_singleton_method("register", function!(register, 2))?;
    functions.define_singleton_method("adopt", function!(adopt, 1))?;
    functions.define_singleton_method("constant", function!(constant, 3))?;
    functions.define_singleton_method("unpack", function!(unpack, 3))?;
    functions.define_singleton_method("positions", function!(positions, 1))?;
    functions.define_singleton_method("operand", function!(operand, 1))?;
    functions.define_singleton_method("operands", function!(operands, 2))?;
    functions.define_singleton_method("contents", function!(contents, 1))?;
    functions.define_singleton_method("on_device", function!(on_device, 2))?;
    functions.define_singleton_method("copy", function!(copy, 1))?;
    functions.define_singleton_method("outline", function!(outline, 1))?;
    functions.define_singleton_method("view", function!(view, 3))?;
    functions.define_singleton_method("assume", function!(assume, 2))?;
    functions.define_singleton_method("free", function!(|this: &Object| this.array().map(|array| array.free()), 1))?;
    functions.define_singleton_method("view?", function!(|this: &Object| this.is_view.get(), 1))?;
    functions.define_singleton_method("mark", function!(|this: &Object, on: bool| this.is_inplace.set(on), 2))?;

    class.define_method("shape", method!(shape, 0))?;
    class.define_method("size", method!(|this: &Object| this.array().map(|array| array.size()), 0))?;
    class.define_method("ndim", method!(|this: &Object| this.array().map(|array| array.shape().len()), 0))?;
    class.define_method("contiguous?", method!(|this: &Object| this.array().map(|array| array.is_contiguous()), 0))?;
    class.define_method("inplace?", method!(|this: &Object| this.is_inplace.get(), 0))
}
