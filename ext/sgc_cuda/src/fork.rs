//! All that guards `fork`.
//!
//! A child inherits every lock in the state it had, but only the forking thread. So `fork` first waits until no other
//! thread is in a [`Section`], and keeps new ones out until it is done. It also stands in for pages that a child
//! must not inherit; see [`Withheld`].

#![allow(unsafe_code)]

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::c_void;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::SeqCst};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};
use std::time::Duration;

use memmap2::{Advice, MmapRaw};

static FORKS: AtomicU32 = AtomicU32::new(0);
/// Threads in a short section, such as a held lock.
static SHORT: Room = Room::new();
/// Threads in a long one, such as a compile. They are waited for first, so they may still take locks.
static LONG: Room = Room::new();
/// By address. It is locked only inside a [`Section`] or by the handlers, so no child inherits it locked.
static WITHHELD: Mutex<BTreeMap<usize, Pages>> = Mutex::new(BTreeMap::new());

struct Thread {
    /// How many short sections it is in.
    depth: Cell<usize>,
    serialized: Cell<bool>,
}

thread_local!(static THREAD: Thread = const { Thread { depth: Cell::new(0), serialized: Cell::new(false) } });

/// How many forks lie between the process that loaded the library and this one.
#[inline]
pub fn generation() -> u32 {
    FORKS.load(SeqCst)
}

/// Says whether this thread holds the host's global lock whenever it runs our code, until further notice.
///
/// The host forks under that lock, so such a thread need not hold `fork` off, which makes its locking cheaper.
pub fn set_serialized(serialized: bool) {
    debug_assert!(!in_section());
    THREAD.with(|thread| thread.serialized.set(serialized));
}

/// Whether this thread is in a short section.
pub fn in_section() -> bool {
    THREAD.with(|thread| thread.depth.get() > 0)
}

/// Holds `fork` off for a short while. Sections may nest.
pub struct Section {
    /// Kept, since finding a thread's own variables takes a call in a shared library.
    thread: *const Thread,
}

impl Section {
    #[inline]
    pub fn enter() -> Self {
        THREAD.with(|thread| {
            if thread.depth.replace(thread.depth.get() + 1) == 0 && !thread.serialized.get() {
                SHORT.enter();
            }
            Self { thread }
        })
    }
}

impl Drop for Section {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: a raw pointer keeps the section on its own thread, whose `Thread` has no destructor, and so lasts as
        // long as the thread does.
        let thread = unsafe { &*self.thread };
        if thread.depth.replace(thread.depth.get() - 1) == 1 && !thread.serialized.get() {
            SHORT.leave();
        }
    }
}

/// Holds `fork` off during long work in a library whose own locks would not survive it. These must not nest.
pub struct LongSection(PhantomData<*const ()>);

impl LongSection {
    pub fn enter() -> Self {
        debug_assert!(!in_section());
        LONG.enter();
        Self(PhantomData)
    }
}

impl Drop for LongSection {
    fn drop(&mut self) {
        LONG.leave();
    }
}

/// Counts the threads inside, and can be closed to more.
struct Room {
    inside: AtomicUsize,
    closers: AtomicUsize,
}

impl Room {
    const fn new() -> Self {
        Self { inside: AtomicUsize::new(0), closers: AtomicUsize::new(0) }
    }

    fn enter(&self) {
        self.inside.fetch_add(1, SeqCst);
        while self.closers.load(SeqCst) > 0 {
            self.leave();
            wait_for_zero(&self.closers);
            self.inside.fetch_add(1, SeqCst);
        }
    }

    fn leave(&self) {
        self.inside.fetch_sub(1, SeqCst);
    }

    fn close(&self) {
        self.closers.fetch_add(1, SeqCst);
        wait_for_zero(&self.inside);
    }

    fn open(&self) {
        self.closers.fetch_sub(1, SeqCst);
    }

    /// For a child, which has none of the threads that were counted.
    fn reset(&self) {
        self.inside.store(0, SeqCst);
        self.closers.store(0, SeqCst);
    }
}

fn wait_for_zero(count: &AtomicUsize) {
    while count.load(SeqCst) > 0 {
        std::thread::sleep(Duration::from_micros(50));
    }
}

/// Pages that `fork` does not share with a child, which gets a copy of them in the same place.
///
/// Under WSL2, gVisor and Linux before 5.9, the parent's first write to a page that it shares with a child moves it to
/// a new page, while a GPU that has locked the old one goes on using that.
pub struct Withheld(MmapRaw);

struct Pages {
    len: usize,
    /// Whether a child could read them. If not, it gets zeros, which cost nothing.
    wanted: bool,
    /// The copy for the child of the fork now under way.
    copy: Option<usize>,
}

fn withheld() -> MutexGuard<'static, BTreeMap<usize, Pages>> {
    WITHHELD.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Withheld {
    /// `map` is private and anonymous.
    pub fn new(map: MmapRaw) -> Self {
        let _section = Section::enter();
        // From the start, for the sake of forks that run no handlers.
        let _ = map.advise(Advice::DontFork);
        withheld().insert(map.as_ptr() as usize, Pages { len: map.len(), wanted: true, copy: None });
        Self(map)
    }

    pub fn address(&self) -> usize {
        self.0.as_ptr() as usize
    }

    pub fn bytes(&self) -> usize {
        self.0.len()
    }

    /// Says that no child will read them.
    pub fn spare_the_copy(&self) {
        let _section = Section::enter();
        withheld().entry(self.address()).and_modify(|pages| pages.wanted = false);
    }
}

impl Drop for Withheld {
    fn drop(&mut self) {
        let _section = Section::enter();
        withheld().remove(&self.address());
    }
}

impl Pages {
    /// Makes the child's copy. Without room for one the pages are shared, and `fork` then fails for want of the same room.
    fn prepare(&mut self, address: usize) {
        let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: it asks for fresh pages, anywhere.
        let copy = unsafe { libc::mmap(std::ptr::null_mut(), self.len, access, kind, -1, 0) };
        self.copy = (copy != libc::MAP_FAILED).then_some(copy as usize);
        if self.copy.is_some() && self.wanted {
            // SAFETY: the copy was just mapped, and this advice changes no contents.
            unsafe { libc::madvise(copy, self.len, libc::MADV_HUGEPAGE) };
            // SAFETY: both are mappings of `len` bytes; the source stays mapped while it is listed.
            unsafe { libc::memcpy(copy, address as *const c_void, self.len) };
        }
        let advice = if self.copy.is_some() { libc::MADV_DONTFORK } else { libc::MADV_DOFORK };
        // SAFETY: the range is the listed mapping, and this advice changes no contents in this process.
        unsafe { libc::madvise(address as *mut c_void, self.len, advice) };
    }
}

extern "C" fn before() {
    LONG.close();
    SHORT.close();
    withheld().iter_mut().for_each(|(&address, pages)| pages.prepare(address));
}

extern "C" fn in_parent() {
    for pages in withheld().values_mut() {
        if let Some(copy) = pages.copy.take() {
            // SAFETY: `prepare` mapped it, and nothing else knows of it.
            unsafe { libc::munmap(copy as *mut c_void, pages.len) };
        }
    }
    SHORT.open();
    LONG.open();
}

extern "C" fn in_child() {
    FORKS.fetch_add(1, SeqCst);
    // No GPU knows the child's pages, so they need no more care.
    for (address, Pages { len, copy, .. }) in std::mem::take(&mut *withheld()) {
        let Some(copy) = copy else { continue };
        let flags = libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED;
        // SAFETY: the copy moves into the hole that the withheld pages left, where their owner expects them.
        unsafe { libc::mremap(copy as *mut c_void, len, len, flags, address as *mut c_void) };
    }
    SHORT.reset();
    LONG.reset();
}

/// Registers the handlers. Later calls do nothing. No thread may fork from inside a section.
pub fn watch() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        // SAFETY: the handlers use only this file's statics, and Ruby never unloads an extension.
        unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
    });
}

#[cfg(test)]
pub(crate) mod tests;
