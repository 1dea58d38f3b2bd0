//! `CUStream`, and the stream that a call names.

use std::sync::Arc;

use magnus::typed_data::Obj;
use magnus::value::ReprValue;
use magnus::{Fixnum, Module, Object, Ruby, TryConvert, TypedData, Value, function, method};
use sgc_cuda::{Context, Stream};

use crate::context::RbContext;
use crate::support::error::{Result, expected};
use crate::support::handle::{Handle, define_handle};
use crate::support::{calls, classes, current, scalar};

#[derive(Default)]
#[magnus::wrap(class = "SGC::CU::CUStream", free_immediately)]
pub struct RbStream(Handle<Stream>);

/// The stream that a value stands for, if it is a `CUStream` or wraps one.
pub fn named(ruby: &Ruby, value: Value) -> Result<Option<Stream>> {
    if value.is_nil() || Fixnum::from_value(value).is_some() {
        return Ok(None);
    }
    let stream = if value.is_kind_of(RbStream::class(ruby)) { Some(value) } else { calls::wrapped_stream(value)? };
    stream.map(|stream| Obj::<RbStream>::try_convert(stream)?.get()).transpose()
}

/// Fails for a `stream:` that is not a stream, nil or 0.
#[inline]
pub fn checked(ruby: &Ruby, value: Value) -> Result<Option<Stream>> {
    if value.is_nil() || Fixnum::from_value(value).is_some_and(|number| number.to_i64() == 0) {
        return Ok(None);
    }
    named(ruby, value)?.ok_or_else(|| expected("a CUStream or nil for stream", value)).map(Some)
}

/// The stream for the `stream:` of a new method.
#[inline]
pub fn chosen(ruby: &Ruby, value: Value, context: &Arc<Context>) -> Result<Stream> {
    checked(ruby, value)?.map_or_else(|| current::stream(ruby, context), Ok)
}

/// The stream for an argument of the original API, where anything else stands for the default one.
pub fn original(ruby: &Ruby, value: Value, context: &Arc<Context>) -> Result<Stream> {
    named(ruby, value)?.map_or_else(|| current::stream(ruby, context), Ok)
}

impl RbStream {
    pub fn of(stream: Stream) -> Self {
        Self(Handle::of(stream))
    }

    pub fn get(&self) -> Result<Stream> {
        self.0.get("this CUStream is new or destroyed; use CUStream.create")
    }

    fn create(ruby: &Ruby, this: &Self, flags: Value, priority: i32) -> Result<()> {
        let flags = scalar::number(flags, "flags")?;
        this.0.replace(Some(Stream::create(&current::context(ruby)?, flags, priority)?));
        Ok(())
    }

    fn destroy(&self) -> Result<()> {
        let stream = self.get()?;
        self.0.replace(None);
        Ok(stream.release()?)
    }

    fn synchronize(&self) -> Result<()> {
        Ok(self.get()?.synchronize()?)
    }

    fn query(&self) -> Result<bool> {
        Ok(self.get()?.query()?)
    }

    fn is_same(&self, other: &Self) -> bool {
        self.0.peek().is_some_and(|stream| Some(stream) == other.0.peek())
    }
}

/// The stream of the innermost block, or else the current context's default one.
fn current_stream(ruby: &Ruby) -> Result<RbStream> {
    Ok(RbStream::of(current::stream(ruby, &current::context(ruby)?)?))
}

/// Makes a stream, or none, the running fiber's current one, and gives the one before.
fn swap_current(ruby: &Ruby, stream: Option<&RbStream>) -> Result<Option<RbStream>> {
    let stream = stream.map(RbStream::get).transpose()?;
    Ok(current::swap_stream(ruby, stream)?.map(RbStream::of))
}

pub fn init(ruby: &Ruby) -> std::result::Result<(), magnus::Error> {
    let native = classes::native(ruby)?;
    native.define_singleton_method("current_stream", function!(current_stream, 0))?;
    native.define_singleton_method("swap_stream", function!(swap_current, 1))?;
    let capturing = function!(|ruby: &Ruby| current::capture(ruby).map(|stream| stream.is_some()), 0);
    native.define_singleton_method("capturing?", capturing)?;

    let class = define_handle!(ruby, "CUStream", RbStream);
    class.define_private_method("native_create", method!(RbStream::create, 2))?;
    class.define_private_method("native_destroy", method!(RbStream::destroy, 0))?;
    class.define_private_method("native_synchronize", method!(RbStream::synchronize, 0))?;
    class.define_private_method("native_query", method!(RbStream::query, 0))?;
    class.define_private_method("recording?", method!(|this: &RbStream| this.get().map(|s| s.is_capture()), 0))?;
    class.define_private_method("same_as?", method!(RbStream::is_same, 1))?;
    let context = method!(|this: &RbStream| this.get().map(|s| RbContext::of(s.context().clone())), 0);
    class.define_private_method("native_context", context)?;
    class.define_private_method("native_handle", method!(|this: &RbStream| this.0.peek().map_or(0, |s| s.raw().0), 0))
}
