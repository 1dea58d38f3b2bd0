//! The inside of a Ruby handle, which may be empty: not made yet, or destroyed.

use std::cell::RefCell;

use magnus::{Class, Module, RClass, Ruby, TypedData};
use sgc_cuda::{Error, status};

use super::classes;
use super::error::Result;

/// Every access clones or swaps the value, so no borrow lasts while Ruby code or another thread runs.
pub struct Handle<T>(RefCell<Option<T>>);

impl<T> Default for Handle<T> {
    fn default() -> Self {
        Self(RefCell::new(None))
    }
}

impl<T: Clone> Handle<T> {
    pub fn of(value: T) -> Self {
        Self(RefCell::new(Some(value)))
    }

    pub fn peek(&self) -> Option<T> {
        self.0.borrow().clone()
    }

    pub fn replace(&self, value: Option<T>) -> Option<T> {
        self.0.replace(value)
    }

    /// `empty` says what the handle is and how to get one that works.
    #[inline]
    pub fn get(&self, empty: &str) -> Result<T> {
        self.peek().ok_or_else(|| Error::cuda(status::INVALID_HANDLE, empty).into())
    }
}

/// Defines a class under `SGC::CU` whose `new` gives an empty handle, and whose `dup` refers to the same thing.
macro_rules! define_handle {
    ($ruby:expr, $name:literal, $type:ty) => {{
        let class = $crate::support::handle::define::<$type>($ruby, $name)?;
        fn copy(this: &$type, other: &$type) {
            this.0.replace(other.0.peek());
        }
        class.define_private_method("initialize_copy", magnus::method!(copy, 1))?;
        class.define_private_method("empty_handle?", magnus::method!(|this: &$type| this.0.peek().is_none(), 0))?;
        class
    }};
}

pub(crate) use define_handle;

pub fn define<T: TypedData + Default>(ruby: &Ruby, name: &str) -> std::result::Result<RClass, magnus::Error> {
    let class = classes::cu(ruby)?.define_class(name, ruby.class_object())?;
    class.define_alloc_func::<T>();
    Ok(class)
}
