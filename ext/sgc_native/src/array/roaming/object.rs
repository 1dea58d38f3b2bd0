//! The Ruby object around a roaming array.

use std::cell::{Cell, RefCell};
use std::sync::{Arc, OnceLock};

use magnus::value::{Opaque, ReprValue};
use magnus::{RClass, Ruby, Value};
use sgc_array::Element;
use sgc_cuda::{DType, Error};
use sgc_roaming::{Places, Roaming};

use crate::array::wrapper;
use crate::support::error::{Raise, Result};
use crate::support::{current, interrupt};

/// The class of the arrays of each dtype.
static CLASSES: [OnceLock<Opaque<RClass>>; DType::ALL.len()] = [const { OnceLock::new() }; DType::ALL.len()];

#[derive(Default)]
#[magnus::wrap(class = "SGC::Native::Roaming", free_immediately, size)]
pub struct Object {
    /// It is borrowed only while no Ruby code can run.
    pub array: RefCell<Option<Arc<Roaming>>>,
    pub is_inplace: Cell<bool>,
    pub is_view: Cell<bool>,
}

impl Object {
    #[inline]
    pub fn array(&self) -> Result<Arc<Roaming>> {
        let none = || Error::Type("this array holds no numbers: it is an RObject, or was never initialized".into());
        Ok(self.array.borrow().clone().ok_or_else(none)?)
    }

    fn of(array: Roaming, is_view: bool) -> Self {
        Self { array: RefCell::new(Some(Arc::new(array))), is_inplace: Cell::new(false), is_view: Cell::new(is_view) }
    }
}

pub fn register(ruby: &Ruby, dtype: DType, class: RClass) {
    ruby.gc_register_mark_object(class);
    CLASSES[dtype as usize].get_or_init(|| class.into());
}

/// An object of the class for its dtype.
#[inline]
pub fn wrap(ruby: &Ruby, array: Roaming) -> Result<Value> {
    let dtype = array.dtype();
    let class = CLASSES[dtype as usize].get().ok_or_else(|| Error::Type(format!("Numo has no class for {dtype}")))?;
    Ok(ruby.obj_wrap_as(Object::of(array, false), ruby.get_inner(*class)).as_value())
}

/// A view has the class of its array, and is frozen if that is.
#[inline]
pub fn wrap_view(ruby: &Ruby, view: Roaming, of: Value) -> Value {
    let view = ruby.obj_wrap_as(Object::of(view, true), of.class()).as_value();
    if of.is_frozen() {
        view.freeze();
    }
    view
}

/// A bool is 0 or 1.
#[inline]
pub fn element(ruby: &Ruby, mut found: Element) -> Value {
    if found.dtype == DType::Bool {
        found = Element { dtype: DType::UInt8, bytes: [u8::from(found.bytes[0] != 0); 16] };
    }
    wrapper::element(ruby, found)
}

#[inline]
pub fn with_places<T>(ruby: &Ruby, work: impl FnOnce(&Places) -> sgc_cuda::Result<T>) -> Result<T> {
    let current = || {
        current::context(ruby).map_err(|error| match error {
            Raise::Core(error) => error,
            Raise::Ruby(error) => {
                interrupt::went_through::<()>(Err(error));
                Error::Interrupted
            }
        })
    };
    Ok(work(&Places { block: current::block_stream(ruby)?, current: &current })?)
}
