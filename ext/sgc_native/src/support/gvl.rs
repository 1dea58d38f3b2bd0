//! Releasing Ruby's global lock, and carrying an interrupt's exception through Rust frames.

#![allow(unsafe_code)]

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::ptr;

use magnus::value::{BoxValue, ReprValue};
use magnus::{Error, Ruby, Value, kwargs};
use sgc_cuda::host::Host;
use sgc_cuda::sync;

/// What ended a wait, with its exception kept from the GC.
type Interrupt = (Error, Option<BoxValue<Value>>);

thread_local! {
    static RELEASED: Cell<bool> = const { Cell::new(false) };
    // Never dropped with the thread, which by then may not call Ruby.
    static INTERRUPT: RefCell<Option<ManuallyDrop<Interrupt>>> = const { RefCell::new(None) };
}

/// The exception, `throw` or kill behind the latest [`sgc_cuda::Error::Interrupted`].
pub fn take_interrupt() -> Option<Error> {
    INTERRUPT.take().map(|interrupt| ManuallyDrop::into_inner(interrupt).0)
}

/// Gives whether the call went through, and otherwise keeps its error.
fn went_through<T>(result: Result<T, Error>) -> bool {
    let Err(error) = result else { return true };
    take_interrupt();
    let kept = error.value().map(BoxValue::new);
    INTERRUPT.set(Some(ManuallyDrop::new((error, kept))));
    false
}

/// Ruby, if this thread holds its lock.
fn holding() -> Option<Ruby> {
    // SAFETY: it may be called from any thread.
    let ruby_thread = !RELEASED.get() && unsafe { rb_sys::ruby_native_thread_p() } != 0;
    // SAFETY: a Ruby thread runs our code with the lock, except inside `blocking`.
    ruby_thread.then(|| unsafe { Ruby::get_unchecked() })
}

struct Job<'a> {
    work: &'a mut (dyn FnMut() + Send),
    outcome: Option<Result<(), Box<dyn Any + Send>>>,
}

unsafe extern "C" fn run(job: *mut c_void) -> *mut c_void {
    // SAFETY: `blocking` passes its own job, and waits for this call.
    let job = unsafe { &mut *job.cast::<Job<'_>>() };
    RELEASED.set(true);
    sync::set_serialized(false);
    job.outcome = Some(catch_unwind(AssertUnwindSafe(&mut job.work)));
    sync::set_serialized(true);
    RELEASED.set(false);
    ptr::null_mut()
}

pub struct RubyHost;

impl Host for RubyHost {
    fn blocking(&self, work: &mut (dyn FnMut() + Send)) -> bool {
        let Some(ruby) = holding() else {
            work();
            return true;
        };
        let mut job = Job { work, outcome: None };
        while went_through(ruby.thread_check_ints()) {
            // SAFETY: the job is `Send`, so it holds no Ruby value. This variant never raises: with an interrupt
            // pending, it returns without running the job.
            unsafe { rb_sys::rb_thread_call_without_gvl2(Some(run), (&raw mut job).cast(), None, ptr::null_mut()) };
            if let Some(outcome) = job.outcome.take() {
                outcome.unwrap_or_else(|panic| resume_unwind(panic));
                return true;
            }
        }
        false
    }

    fn collect_garbage(&self, full: bool) -> bool {
        holding().is_none_or(|ruby| {
            went_through(ruby.module_gc().funcall::<_, _, Value>("start", (kwargs!(&ruby, "full_mark" => full),)))
        })
    }
}
