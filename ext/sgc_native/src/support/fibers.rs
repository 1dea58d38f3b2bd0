//! Which Ruby thread and fiber is running. Nothing here runs Ruby code.

#![allow(unsafe_code)]

use std::mem::MaybeUninit;

use magnus::rb_sys::{AsRawValue, FromRawValue, protect};
use magnus::value::ReprValue;
use magnus::{Error, Ruby, TryConvert, Value};

/// The fiber scheduler, if the running fiber is one that it schedules.
pub fn scheduler(_: &Ruby) -> Option<Value> {
    // SAFETY: the thread holds the GVL, and the call only reads the thread's state.
    Some(unsafe { Value::from_raw(rb_sys::rb_fiber_scheduler_current()) }).filter(|scheduler| !scheduler.is_nil())
}

/// The object's id, which no other will ever have.
pub fn id_of(object: Value) -> Result<u64, Error> {
    // SAFETY: it is a live object, and the call gives an Integer.
    u64::try_convert(unsafe { Value::from_raw(protect(|| rb_sys::rb_obj_id(object.as_raw()))?) })
}

/// Whether the running fiber is the one that its thread began with.
///
/// Ruby does not tell, but that fiber alone runs on the native thread's own stack.
pub fn is_first(ruby: &Ruby) -> bool {
    if scheduler(ruby).is_some() {
        return false;
    }
    let mut attributes = MaybeUninit::uninit();
    // SAFETY: it fills the attributes of this thread, or fails.
    if unsafe { libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) } != 0 {
        return false;
    }
    let (mut lowest, mut size) = (std::ptr::null_mut(), 0);
    // SAFETY: the attributes were filled above, and are not used again.
    unsafe {
        libc::pthread_attr_getstack(attributes.as_ptr(), &mut lowest, &mut size);
        libc::pthread_attr_destroy(attributes.as_mut_ptr());
    }
    (lowest as usize..lowest as usize + size).contains(&(&raw const size as usize))
}
