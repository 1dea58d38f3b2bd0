//! Keeps `fork` from copying NVRTC in the middle of its work, which would leave its locks held in the child for ever.
//!
//! Unlike a [`crate::sync::Lock`], a pass is held for long and by many threads at once, so waiting sleeps.

use std::sync::Once;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

static INSIDE: AtomicUsize = AtomicUsize::new(0);
static FORKING: AtomicUsize = AtomicUsize::new(0);

/// Runs `work`, which must take no `Lock`, while no fork happens.
pub fn pass<T>(work: impl FnOnce() -> T) -> T {
    struct Inside;

    impl Drop for Inside {
        fn drop(&mut self) {
            INSIDE.fetch_sub(1, SeqCst);
        }
    }

    loop {
        wait_for_zero(&FORKING);
        INSIDE.fetch_add(1, SeqCst);
        let _inside = Inside;
        if FORKING.load(SeqCst) == 0 {
            return work();
        }
    }
}

fn wait_for_zero(count: &AtomicUsize) {
    while count.load(SeqCst) > 0 {
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// Registers the handlers of `fork`. Call it before the first [`pass`], while the host's threads cannot fork.
#[allow(unsafe_code)]
pub fn install() {
    extern "C" fn before() {
        FORKING.fetch_add(1, SeqCst);
        wait_for_zero(&INSIDE);
    }
    extern "C" fn in_parent() {
        FORKING.fetch_sub(1, SeqCst);
    }
    extern "C" fn in_child() {
        INSIDE.store(0, SeqCst);
        FORKING.store(0, SeqCst);
    }

    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        // SAFETY: the handlers only touch atomics and sleep, and Ruby never unloads an extension.
        unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
    });
}
