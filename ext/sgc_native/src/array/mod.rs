//! `SGC::CU::DeviceArray`, and `SGC::Native::Arrays`, the functions that its Ruby half is built on.

mod compute;
mod convert;
mod transfer;

use std::sync::Arc;

use magnus::typed_data::Obj;
use magnus::value::ReprValue;
use magnus::{Class, Module, RArray, RString, Ruby, Symbol, TypedData, Value, method};
use sgc_array::Array;
use sgc_cuda::{Allocation, Context, DType, Stream};

use crate::pointer::Pointer;
use crate::support::error::Result;
use crate::support::{bytes, classes, current};

#[magnus::wrap(class = "SGC::CU::DeviceArray", free_immediately, size)]
struct DeviceArray(Array);

/// The contiguous memory of an array, ready for a kernel or a copy to read and write.
pub struct ArrayMemory {
    pub allocation: Arc<Allocation>,
    pub offset: u64,
    pub bytes: u64,
    pub dtype: DType,
}

#[inline(always)]
pub fn is_array(value: Value) -> bool {
    convert::array(&value).is_some()
}

/// An array's address and dtype, if a kernel on the context's default stream may write it with no more ado.
#[inline(always)]
pub fn settled(value: Value, context: &Arc<Context>) -> Option<(u64, DType)> {
    let array = convert::array(&value)?;
    Some((array.settled_address(context)?, array.dtype()))
}

/// `None` for a value that is not an array.
#[inline(always)]
pub fn memory_of(value: Value) -> Result<Option<ArrayMemory>> {
    let Some(array) = convert::array(&value) else { return Ok(None) };
    let captured = current::capture(&Ruby::get_with(value))?.is_some();
    let allocation = array.writable_memory(captured)?;
    Ok(Some(ArrayMemory { allocation, offset: array.byte_offset(), bytes: array.byte_size(), dtype: array.dtype() }))
}

fn stream_in(ruby: &Ruby, context: &Arc<Context>) -> Result<Stream> {
    Ok(current::capture(ruby)?.unwrap_or_else(|| Stream::default_of(context)))
}

/// The context for a new array: that of the one it is `near`, or else the thread's.
fn context_near(ruby: &Ruby, near: Option<&DeviceArray>) -> Result<Arc<Context>> {
    near.map_or_else(|| current::context(ruby), |near| Ok(near.0.context().clone()))
}

impl DeviceArray {
    fn stream(&self, ruby: &Ruby) -> Result<Stream> {
        stream_in(ruby, self.0.context())
    }

    fn shape(ruby: &Ruby, this: &Self) -> RArray {
        ruby.ary_from_iter(this.0.shape().iter().copied())
    }

    fn dtype(ruby: &Ruby, this: &Self) -> Symbol {
        ruby.to_symbol(this.0.dtype().name())
    }

    fn ptr(ruby: &Ruby, this: &Self) -> Result<Value> {
        Pointer::device_ptr(ruby, this.0.lend()?, this.0.byte_offset())
    }

    fn evaluate(this: Obj<Self>) -> Result<Value> {
        this.0.evaluate()?;
        Ok(this.as_value())
    }

    fn to_binary(ruby: &Ruby, this: &Self) -> Result<RString> {
        let stream = this.stream(ruby)?;
        let span = this.0.readable_span(&stream)?;
        bytes::new_string(span.len(), |bytes| Ok(stream.read(&span, bytes)?))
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
    class.define_method("evaluate", method!(DeviceArray::evaluate, 0))?;
    class.define_method("to_binary", method!(DeviceArray::to_binary, 0))?;

    let functions = classes::native(ruby)?.define_module("Arrays")?;
    transfer::init(functions)?;
    compute::init(functions)
}
