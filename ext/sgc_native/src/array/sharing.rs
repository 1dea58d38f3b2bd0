//! Arrays in memory that several processes share.

use magnus::{Object, RModule, Ruby, Value, function};
use sgc_array::Array;
use sgc_cuda::memory::ipc;

use super::wrapper::DeviceArray;
use crate::support::error::Result;
use crate::support::{current, scalar};

/// A new array of one axis, with the size and the dtype of another.
fn shared_like(like: &DeviceArray) -> Result<DeviceArray> {
    Ok(DeviceArray(Array::over(ipc::allocate(like.0.context(), like.0.byte_size())?, like.0.dtype())))
}

/// The name of an array's memory, and the offset of its first element.
fn shared_place(array: &DeviceArray) -> Result<(String, u64)> {
    let name = ipc::name_of(&*array.0.writable_memory(false, None)?)?;
    Ok((name, array.0.byte_offset() / array.0.dtype().size() as u64))
}

/// All the memory of that name, as one axis.
fn open_shared(ruby: &Ruby, name: String, dtype: Value) -> Result<DeviceArray> {
    let dtype = scalar::dtype(dtype)?;
    Ok(DeviceArray(Array::over(ipc::open(&current::context(ruby)?, &name)?, dtype)))
}

pub fn init(functions: RModule) -> std::result::Result<(), magnus::Error> {
    functions.define_singleton_method("shared_like", function!(shared_like, 1))?;
    functions.define_singleton_method("shared_place", function!(shared_place, 1))?;
    functions.define_singleton_method("open_shared", function!(open_shared, 2))
}
