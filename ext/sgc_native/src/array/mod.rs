//! `SGC::CU::DeviceArray`, and `SGC::Native::Arrays`, the functions that its Ruby half is built on.

mod compute;
mod convert;
mod files;
mod numerics;
mod operators;
mod places;
mod roaming;
mod sharing;
mod transfer;
mod wrapper;

use std::sync::Arc;

use magnus::{Class, Module, RArray, Ruby, Symbol, TypedData, Value, method};
use sgc_cuda::{Allocation, Context, DType, Stream};

pub use self::wrapper::{DeviceArray, stream_in};
use crate::pointer::Pointer;
use crate::support::error::Result;
use crate::support::{classes, current};

/// The contiguous memory of an array, ready for a kernel or a copy to read and write.
pub struct ArrayMemory {
    pub allocation: Arc<Allocation>,
    pub offset: u64,
    pub bytes: u64,
    pub dtype: DType,
}

#[inline(always)]
pub fn is_array(value: Value) -> bool {
    convert::array(&value).is_some() || roaming::is_roaming(value)
}

/// An array's address and dtype, if a kernel on the context's default stream may write it with no more ado.
#[inline(always)]
pub fn settled(value: Value, context: &Arc<Context>) -> Option<(u64, DType)> {
    // The CPU device is told of views, which the short way has no room for.
    let array = convert::array(&value).filter(|array| context.is_gpu() || array.is_whole())?;
    Some((array.settled_address(context)?, array.dtype()))
}

/// The array that a kernel works on for a value. A Numo array is moved to the device.
#[inline(always)]
pub fn for_kernel(value: Value) -> Result<Option<sgc_array::Array>> {
    convert::array(&value).map_or_else(|| roaming::lent(value), |array| Ok(Some(array.clone())))
}

/// `None` for a value that is not an array.
#[inline(always)]
pub fn memory_of(value: Value) -> Result<Option<ArrayMemory>> {
    match convert::array(&value) {
        Some(array) => writable(&Ruby::get_with(value), array),
        None => roaming::lent(value)?.map_or(Ok(None), |array| writable(&Ruby::get_with(value), &array)),
    }
}

#[inline(always)]
fn writable(ruby: &Ruby, array: &sgc_array::Array) -> Result<Option<ArrayMemory>> {
    let stream = current::block_stream(ruby)?;
    let allocation = array.writable_memory(stream.as_ref().is_some_and(Stream::is_capture), stream.as_ref())?;
    Ok(Some(ArrayMemory { allocation, offset: array.byte_offset(), bytes: array.byte_size(), dtype: array.dtype() }))
}

impl DeviceArray {
    fn shape(ruby: &Ruby, this: &Self) -> RArray {
        ruby.ary_from_iter(this.0.shape().iter().copied())
    }

    fn dtype(ruby: &Ruby, this: &Self) -> Symbol {
        ruby.to_symbol(this.0.dtype().name())
    }

    fn ptr(ruby: &Ruby, this: &Self) -> Result<Value> {
        Pointer::device_ptr(ruby, this.0.lend()?, this.0.byte_offset())
    }
}

pub fn init(ruby: &Ruby) -> std::result::Result<(), magnus::Error> {
    let class = classes::cu(ruby)?.define_class("DeviceArray", ruby.class_object())?;
    class.undef_default_alloc_func();
    DeviceArray::class(ruby);
    class.define_method("shape", method!(DeviceArray::shape, 0))?;
    class.define_method("dtype", method!(DeviceArray::dtype, 0))?;
    class.define_method("size", method!(|this: &DeviceArray| this.0.size(), 0))?;
    class.define_method("bytesize", method!(|this: &DeviceArray| this.0.byte_size(), 0))?;
    class.define_method("contiguous?", method!(|this: &DeviceArray| this.0.is_contiguous(), 0))?;
    class.define_method("managed?", method!(|this: &DeviceArray| this.0.is_managed(), 0))?;
    class.define_method("freed?", method!(|this: &DeviceArray| this.0.is_freed(), 0))?;
    class.define_method("free", method!(|this: &DeviceArray| this.0.free(), 0))?;
    class.define_method("ptr", method!(DeviceArray::ptr, 0))?;
    class.define_method("ndim", method!(|this: &DeviceArray| this.0.shape().len(), 0))?;
    class.define_method("to_binary", method!(DeviceArray::to_binary, 0))?;
    operators::init(class)?;

    let functions = classes::native(ruby)?.define_module("Arrays")?;
    transfer::init(functions)?;
    sharing::init(functions)?;
    files::init(functions)?;
    numerics::init(functions)?;
    places::init(functions)?;
    roaming::init(ruby)?;
    compute::init(functions)
}
