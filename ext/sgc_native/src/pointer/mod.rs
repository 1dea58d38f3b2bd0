//! The one native type behind `CUDevicePtr`, `MemoryPointer`, addresses and host buffers.
//!
//! A pointer remembers the memory that it came from. That keeps the memory alive, and lets every use be checked.

mod buffer;
mod export;
mod location;
mod object;

use magnus::{Class, Module, Ruby};

pub use self::buffer::host_buffer;
pub use self::location::{Location, Side};
pub use self::object::Pointer;
use crate::support::classes;

pub fn init(ruby: &Ruby) -> std::result::Result<(), magnus::Error> {
    let class = classes::native(ruby)?.define_class("Pointer", ruby.class_object())?;
    class.define_alloc_func::<Pointer>();
    classes::cu(ruby)?.define_class("CUDevicePtr", class)?;

    object::init(class)?;
    buffer::init(class)?;
    export::init(class)
}
