//! Making arrays, and moving their elements to and from the host.

use magnus::value::ReprValue;
use magnus::{Object, RArray, RModule, RString, Ruby, Symbol, TryConvert, Value, function};
use sgc_array::Array;
use sgc_cuda::{Device, Error, Fit};

use super::convert;
use super::wrapper::{DeviceArray, context_near, live_stream};
use crate::pointer;
use crate::support::error::{Result, expected};
use crate::support::scalar;
use crate::support::{bytes, current};

fn empty(ruby: &Ruby, near: Option<&DeviceArray>, shape: RArray, dtype: Value, managed: bool) -> Result<DeviceArray> {
    let (shape, dtype) = (convert::shape(shape)?, scalar::dtype(dtype)?);
    Ok(DeviceArray(Array::empty(&context_near(ruby, near)?, &shape, dtype, managed)?))
}

/// Without a shape, the elements lie on one axis.
fn upload(
    ruby: &Ruby,
    near: Option<&DeviceArray>,
    packed: RString,
    shape: Option<RArray>,
    dtype: Value,
    managed: bool,
) -> Result<DeviceArray> {
    let (dtype, length) = (scalar::dtype(dtype)?, packed.len());
    let shape = match shape {
        Some(shape) => convert::shape(shape)?,
        None if length.is_multiple_of(dtype.size()) => [(length / dtype.size()) as u64][..].into(),
        None => {
            return Err(Error::Argument(format!("{length} bytes are not a whole number of {dtype} elements")).into());
        }
    };
    let stream = live_stream(ruby, near)?;
    Ok(DeviceArray(bytes::with_string(packed, |bytes| Array::upload(&stream, bytes, &shape, dtype, managed))?))
}

fn pack(ruby: &Ruby, elements: RArray, dtype: Value) -> Result<RString> {
    let mut packed = Vec::new();
    scalar::pack(elements, scalar::dtype(dtype)?, Fit::Cast, &mut packed)?;
    Ok(ruby.str_from_slice(&packed))
}

fn elements(ruby: &Ruby, array: &DeviceArray) -> Result<RArray> {
    bytes::with_string(DeviceArray::to_binary(ruby, array)?, |bytes| scalar::unpack(ruby, array.0.dtype(), bytes))
}

/// Gives nil for anything but a typed host buffer.
fn upload_buffer(ruby: &Ruby, near: Option<&DeviceArray>, value: Value, managed: bool) -> Result<Option<DeviceArray>> {
    let Some((buffer, dtype)) = pointer::host_buffer(value) else { return Ok(None) };
    Ok(Some(DeviceArray(Array::upload_buffer(&context_near(ruby, near)?, &buffer, dtype, managed)?)))
}

fn prefetch(ruby: &Ruby, array: &DeviceArray, to: Value) -> Result<()> {
    let device = match Symbol::from_value(to).map(Symbol::name).transpose()?.as_deref() {
        Some("host") => None,
        Some("device") => Some(array.0.context().device()),
        None if to.is_kind_of(ruby.class_integer()) => Some(Device::get(i32::try_convert(to)?)?),
        _ => return Err(expected("a CUDevice, its number, :device or :host", to)),
    };
    let stream = array.stream(ruby)?;
    Ok(stream.prefetch(&array.0.whole_span(&stream)?, device)?)
}

fn is_capturing(ruby: &Ruby) -> Result<bool> {
    Ok(current::block_stream(ruby)?.is_some_and(|stream| stream.is_capture()))
}

pub fn init(functions: RModule) -> std::result::Result<(), magnus::Error> {
    functions.define_singleton_method("empty", function!(empty, 4))?;
    functions.define_singleton_method("upload", function!(upload, 5))?;
    functions.define_singleton_method("pack", function!(pack, 2))?;
    functions.define_singleton_method("elements", function!(elements, 1))?;
    functions.define_singleton_method("upload_buffer", function!(upload_buffer, 3))?;
    functions.define_singleton_method("prefetch", function!(prefetch, 2))?;
    functions.define_singleton_method("capturing?", function!(is_capturing, 0))
}
