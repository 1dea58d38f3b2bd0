//! Carries what ended a wait through the core's frames, which see only [`sgc_cuda::Error::Interrupted`].

use std::cell::RefCell;
use std::mem::ManuallyDrop;

use magnus::value::BoxValue;
use magnus::{Error, Value};

/// An exception, `throw` or kill, with its value kept from the GC.
type Interrupt = (Error, Option<BoxValue<Value>>);

thread_local! {
    // Never dropped with the thread, which by then may not call Ruby.
    static LATEST: RefCell<Option<ManuallyDrop<Interrupt>>> = const { RefCell::new(None) };
}

/// What lies behind the latest [`sgc_cuda::Error::Interrupted`].
pub fn take() -> Option<Error> {
    LATEST.take().map(|interrupt| ManuallyDrop::into_inner(interrupt).0)
}

/// Gives whether the call went through, and otherwise keeps its error.
pub fn went_through<T>(result: Result<T, Error>) -> bool {
    let Err(error) = result else { return true };
    take();
    let kept = error.value().map(BoxValue::new);
    LATEST.set(Some(ManuallyDrop::new((error, kept))));
    false
}
