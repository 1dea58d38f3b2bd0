//! Locks that survive `fork`.
//!
//! A child inherits every lock in the state it had, but only the forking thread. So `fork` first waits
//! until no thread holds a [`Lock`], and keeps new takers out until it is done.

use std::cell::Cell;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::SeqCst};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

static HOLDERS: AtomicUsize = AtomicUsize::new(0);
static FORKING: AtomicUsize = AtomicUsize::new(0);
static FORKS: AtomicU32 = AtomicU32::new(0);

struct Thread {
    /// Locks held.
    depth: Cell<usize>,
    serialized: Cell<bool>,
}

thread_local!(static THREAD: Thread = const { Thread { depth: Cell::new(0), serialized: Cell::new(false) } });

/// A mutex for short sections. Never hold one across a wait, a call into [`crate::host`], or Ruby code.
#[derive(Debug, Default)]
pub struct Lock<T>(Mutex<T>);

pub struct Guard<'a, T> {
    inner: MutexGuard<'a, T>,
    _section: Section,
}

impl<T> Lock<T> {
    pub const fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    #[inline]
    pub fn lock(&self) -> Guard<'_, T> {
        let section = Section::enter();
        Guard { inner: self.0.lock().unwrap_or_else(PoisonError::into_inner), _section: section }
    }

    pub fn get_mut(&mut self) -> &mut T {
        self.0.get_mut().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.inner
    }
}

impl<T> DerefMut for Guard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.inner
    }
}

/// Whether this thread holds a [`Lock`].
pub fn holds_lock() -> bool {
    THREAD.with(|thread| thread.depth.get() > 0)
}

/// How many forks lie between the process that loaded the library and this one.
#[inline]
pub fn fork_generation() -> u32 {
    FORKS.load(SeqCst)
}

/// Says whether this thread holds the host's global lock whenever it runs our code, until further notice.
///
/// The host forks under that lock, so such a thread need not hold `fork` off, which makes its locking cheaper.
pub fn set_serialized(serialized: bool) {
    debug_assert!(!holds_lock());
    THREAD.with(|thread| thread.serialized.set(serialized));
}

/// Holds `fork` off while it lives.
struct Section;

impl Section {
    #[inline]
    fn enter() -> Self {
        if THREAD.with(|thread| thread.depth.replace(thread.depth.get() + 1) == 0 && !thread.serialized.get()) {
            HOLDERS.fetch_add(1, SeqCst);
            while FORKING.load(SeqCst) > 0 {
                HOLDERS.fetch_sub(1, SeqCst);
                while FORKING.load(SeqCst) > 0 {
                    std::thread::yield_now();
                }
                HOLDERS.fetch_add(1, SeqCst);
            }
        }
        Self
    }
}

impl Drop for Section {
    #[inline]
    fn drop(&mut self) {
        if THREAD.with(|thread| thread.depth.replace(thread.depth.get() - 1) == 1 && !thread.serialized.get()) {
            HOLDERS.fetch_sub(1, SeqCst);
        }
    }
}

/// This thread's share of `HOLDERS`.
fn own_holds() -> usize {
    THREAD.with(|thread| usize::from(thread.depth.get() > 0 && !thread.serialized.get()))
}

/// Registers the handlers that make `fork` safe. Later calls do nothing.
#[allow(unsafe_code)]
pub fn watch_forks() {
    extern "C" fn before() {
        FORKING.fetch_add(1, SeqCst);
        while HOLDERS.load(SeqCst) > own_holds() {
            std::thread::yield_now();
        }
    }
    extern "C" fn in_parent() {
        FORKING.fetch_sub(1, SeqCst);
    }
    extern "C" fn in_child() {
        FORKS.fetch_add(1, SeqCst);
        HOLDERS.store(own_holds(), SeqCst);
        FORKING.store(0, SeqCst);
    }

    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        // SAFETY: the handlers only touch atomics, and Ruby never unloads an extension.
        unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
    });
}

/// A resource that can be let go by hand, while users in other threads finish with it.
pub struct Slot<T>(Lock<Option<std::sync::Arc<T>>>);

impl<T> Slot<T> {
    pub fn new(value: std::sync::Arc<T>) -> Self {
        Self(Lock::new(Some(value)))
    }

    pub fn get(&self) -> Option<std::sync::Arc<T>> {
        self.0.lock().clone()
    }

    pub fn take(&self) -> Option<std::sync::Arc<T>> {
        self.0.lock().take()
    }
}
