//! Lends a host buffer's memory to other libraries, as a MemoryView or an `IO::Buffer`.
//!
//! Both keep the buffer object alive, and a buffer never gives up its memory. Managed memory ends with its
//! context, whatever refers to it, and so is not lent.

#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::sync::Arc;

use magnus::rb_sys::{AsRawValue, FromRawValue, protect};
use magnus::typed_data::Obj;
use magnus::value::ReprValue;
use magnus::{Module, RClass, Value, method};
use rb_sys::{VALUE, rb_memory_view_entry_t, rb_memory_view_t};
use sgc_cuda::{DType, Error, HostMemory};

use super::buffer::host_buffer;
use super::object::Pointer;
use crate::support::calls;
use crate::support::error::Result;

const IO_BUFFER_EXTERNAL: c_int = 1;
const VIEW_WRITABLE: c_int = 1;

unsafe extern "C" {
    fn rb_io_buffer_new(base: *mut c_void, size: usize, flags: c_int) -> VALUE;
}

fn lendable(object: VALUE) -> Option<(Arc<HostMemory>, DType)> {
    // SAFETY: Ruby passes a live object.
    host_buffer(unsafe { Value::from_raw(object) }).filter(|(memory, _)| memory.managed().is_none())
}

unsafe extern "C" fn get_view(object: VALUE, view: *mut rb_memory_view_t, flags: c_int) -> bool {
    let Some((memory, dtype)) = lendable(object) else { return false };
    // SAFETY: Ruby passes a live object.
    let frozen = unsafe { Value::from_raw(object) }.is_frozen();
    if frozen && flags & VIEW_WRITABLE != 0 {
        return false;
    }
    // SAFETY: Ruby passes a view to fill, and keeps the object alive until it is released.
    unsafe {
        rb_sys::rb_memory_view_init_as_byte_array(view, object, memory.address() as _, memory.len() as _, frozen)
    };
    // SAFETY: it has just been filled.
    let view = unsafe { &mut *view };
    let shape_and_stride =
        Box::into_raw(Box::new([(memory.len() / dtype.size() as u64) as isize, dtype.size() as isize]));
    view.format = dtype.directive().as_ptr();
    view.item_size = dtype.size() as _;
    view.shape = shape_and_stride.cast_const().cast();
    view.strides = view.shape.wrapping_add(1);
    view.private_data = shape_and_stride.cast();
    true
}

unsafe extern "C" fn release_view(_object: VALUE, view: *mut rb_memory_view_t) -> bool {
    // SAFETY: it is a view that `get_view` filled, and its private data is taken once.
    let shape_and_stride = unsafe { std::mem::take(&mut (*view).private_data) }.cast::<[isize; 2]>();
    if !shape_and_stride.is_null() {
        // SAFETY: `get_view` made it from a Box.
        drop(unsafe { Box::from_raw(shape_and_stride) });
    }
    true
}

unsafe extern "C" fn view_available(object: VALUE) -> bool {
    lendable(object).is_some()
}

static VIEWS: rb_memory_view_entry_t = rb_memory_view_entry_t {
    get_func: Some(get_view),
    release_func: Some(release_view),
    available_p_func: Some(view_available),
};

fn io_buffer(this: Obj<Pointer>) -> Result<Value> {
    this.check_frozen()?;
    this.elements()?;
    let refusal = || Error::Type("managed memory ends with its context, so it cannot be lent; use to_binary".into());
    let (memory, _) = lendable(this.as_raw()).ok_or_else(refusal)?;
    // SAFETY: the memory is valid while the buffer lives, and the hidden variable below keeps the buffer alive.
    let raw =
        protect(|| unsafe { rb_io_buffer_new(memory.address() as _, memory.len() as usize, IO_BUFFER_EXTERNAL) })?;
    // SAFETY: both are live objects, and the name is a C string.
    protect(|| unsafe { rb_sys::rb_iv_set(raw, c"__sgc_owner__".as_ptr(), this.as_raw()) })?;
    // SAFETY: it is the object just made.
    let io = unsafe { Value::from_raw(raw) };
    // `transfer` would move the memory to an object without that variable.
    calls::undefine(io, "transfer")?;
    Ok(io)
}

pub fn init(class: RClass) -> std::result::Result<(), magnus::Error> {
    // SAFETY: the entry is static, and the class is a class.
    unsafe { rb_sys::rb_memory_view_register(class.as_raw(), &VIEWS) };
    class.define_private_method("native_io_buffer", method!(io_buffer, 0))
}
