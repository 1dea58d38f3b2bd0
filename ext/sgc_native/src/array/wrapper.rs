//! The Ruby object around an array, and where its work goes.

use std::sync::Arc;

use magnus::{RString, Ruby, Value};
use sgc_array::{Array, Element};
use sgc_cuda::{Context, Stream};

use crate::support::error::Result;
use crate::support::{bytes, current, scalar};

#[magnus::wrap(class = "SGC::CU::DeviceArray", free_immediately, size)]
pub struct DeviceArray(pub Array);

pub type Made = Result<DeviceArray>;

/// The stream of the current block, or else the default one.
#[inline]
pub fn stream_in(ruby: &Ruby, context: &Arc<Context>) -> Result<Stream> {
    current::stream(ruby, context).map(Stream::for_arrays)
}

/// The stream for a new array: in the context of the one it is `near`, or else in the thread's.
pub fn stream_near(ruby: &Ruby, near: Option<&DeviceArray>) -> Result<Stream> {
    near.map_or_else(|| stream_in(ruby, &current::context(ruby)?), |near| near.stream(ruby))
}

/// The context for a new array: that of the one it is `near`, or else the thread's.
pub fn context_near(ruby: &Ruby, near: Option<&DeviceArray>) -> Result<Arc<Context>> {
    near.map_or_else(|| current::context(ruby), |near| Ok(near.0.context().clone()))
}

/// Data from Ruby is uploaded now, even while a graph is being recorded.
pub fn live_stream(ruby: &Ruby, near: Option<&DeviceArray>) -> Result<Stream> {
    let enclosing = current::block_stream(ruby)?.filter(|stream| !stream.is_capture());
    Ok(Stream::within(enclosing.as_ref(), &context_near(ruby, near)?).for_arrays())
}

pub fn element(ruby: &Ruby, Element { dtype, bytes }: Element) -> Value {
    scalar::decode(ruby, dtype, &bytes)
}

impl DeviceArray {
    pub fn stream(&self, ruby: &Ruby) -> Result<Stream> {
        stream_in(ruby, self.0.context())
    }

    pub fn to_binary(ruby: &Ruby, this: &Self) -> Result<RString> {
        let stream = this.stream(ruby)?;
        // An array that cannot be evaluated should say so, before a String is made for it.
        let elements = this.0.elements(&stream)?;
        bytes::new_string(this.0.byte_size(), |bytes| Ok(elements.read(&stream, bytes)?))
    }
}
