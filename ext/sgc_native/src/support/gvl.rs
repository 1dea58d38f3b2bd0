//! Ruby as the core's host: its global lock, its interrupts, and its threads and fibers.

#![allow(unsafe_code)]

use std::any::Any;
use std::cell::Cell;
use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::ptr;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use magnus::Ruby;
use magnus::value::ReprValue;
use sgc_cuda::fork;
use sgc_cuda::host::{Caller, Host};

use super::interrupt::went_through;
use super::{calls, fibers};

/// Threads that Ruby did not start count as the tasks of this one, which never ends. No object has it for an id.
const OUTSIDE_RUBY: u64 = 0;

static OUTSIDERS: AtomicU64 = AtomicU64::new(0);

thread_local! {
    /// While the thread runs without the GVL, whose call that is.
    static RELEASED_BY: Cell<Option<Caller>> = const { Cell::new(None) };
    static OUTSIDER: Caller = Caller { thread: OUTSIDE_RUBY, task: Some(OUTSIDERS.fetch_add(1, Relaxed)) };
}

/// Ruby, if this thread holds its lock.
fn holding() -> Option<Ruby> {
    // SAFETY: it may be called from any thread.
    let ruby_thread = RELEASED_BY.get().is_none() && unsafe { rb_sys::ruby_native_thread_p() } != 0;
    // SAFETY: Ruby calls into our code only with the lock, and only `blocking` lets go of it.
    ruby_thread.then(|| unsafe { Ruby::get_unchecked() })
}

struct Job<'a> {
    work: &'a mut (dyn FnMut() + Send),
    caller: Caller,
    outcome: Option<Result<(), Box<dyn Any + Send>>>,
}

unsafe extern "C" fn run(job: *mut c_void) -> *mut c_void {
    // SAFETY: `blocking` passes its own job, and waits for this call.
    let job = unsafe { &mut *job.cast::<Job<'_>>() };
    RELEASED_BY.set(Some(job.caller));
    fork::set_serialized(false);
    job.outcome = Some(catch_unwind(AssertUnwindSafe(&mut job.work)));
    fork::set_serialized(true);
    RELEASED_BY.set(None);
    ptr::null_mut()
}

pub struct RubyHost;

impl Host for RubyHost {
    fn is_exclusive(&self) -> bool {
        holding().is_some()
    }

    fn blocking(&self, work: &mut (dyn FnMut() + Send)) -> bool {
        let Some(ruby) = holding() else {
            work();
            return true;
        };
        let mut job = Job { work, caller: self.caller(), outcome: None };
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

    fn is_task(&self) -> bool {
        holding().is_some_and(|ruby| fibers::scheduler(&ruby).is_some())
    }

    fn sleep_task(&self, duration: Duration) -> bool {
        let Some(ruby) = holding() else { return true };
        fibers::scheduler(&ruby).is_none_or(|scheduler| went_through(calls::sleep_fiber(&ruby, scheduler, duration)))
    }

    fn collect_garbage(&self, full: bool) -> bool {
        holding().is_none_or(|ruby| went_through(calls::collect_garbage(&ruby, full)))
    }

    fn warn(&self, message: &str) -> bool {
        holding().is_none_or(|ruby| went_through(calls::warn(&ruby, message)))
    }

    fn caller(&self) -> Caller {
        let Some(ruby) = holding() else { return RELEASED_BY.get().unwrap_or_else(|| OUTSIDER.with(|own| *own)) };
        let thread = fibers::id_of(ruby.thread_current().as_value()).unwrap_or(OUTSIDE_RUBY);
        let task = fibers::scheduler(&ruby).and_then(|_| fibers::id_of(ruby.fiber_current().as_value()).ok());
        Caller { thread, task }
    }

    fn living_threads(&self) -> Option<Vec<u64>> {
        let Some(ruby) = holding() else { return Some(vec![OUTSIDE_RUBY]) };
        let mut living = vec![OUTSIDE_RUBY];
        let listed = calls::threads(&ruby).and_then(|threads| {
            threads.into_iter().try_for_each(|thread| fibers::id_of(thread).map(|id| living.push(id)))
        });
        went_through(listed).then_some(living)
    }
}
