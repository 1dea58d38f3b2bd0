//! What the CPU device has to tell a program besides its faults, and what the program asks of it.

use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

pub use sgc_ptx::{Counts, SourceLine};

use crate::sync::Lock;
use crate::{Result, host};

static WARNINGS: Lock<VecDeque<String>> = Lock::new(VecDeque::new());
static HAS_WARNINGS: AtomicBool = AtomicBool::new(false);
/// Each thread that is inside [`begin_strict`], as many times as it is.
static STRICT: Lock<Vec<u64>> = Lock::new(Vec::new());

/// Where a kernel leaves its counts when it ends.
pub(crate) type CountsSlot = Arc<OnceLock<BTreeMap<Option<SourceLine>, Counts>>>;

thread_local! {
    static SLOTS: RefCell<Option<Vec<CountsSlot>>> = const { RefCell::new(None) };
}

/// Keeps a warning for the next wait, since the device cannot call the host.
pub(crate) fn queue_warning(warning: String) {
    WARNINGS.lock().push_back(warning);
    HAS_WARNINGS.store(true, Relaxed);
}

#[inline]
pub fn show_warnings() -> Result<()> {
    while HAS_WARNINGS.load(Relaxed) && host::is_exclusive() {
        let mut warnings = WARNINGS.lock();
        let next = warnings.pop_front();
        HAS_WARNINGS.store(!warnings.is_empty(), Relaxed);
        drop(warnings);
        next.map_or(Ok(()), |warning| host::warn(&format!("sgc-ruby-cuda: warning: {warning}")))?;
    }
    Ok(())
}

/// Until [`end_strict`], the work that this thread queues raises where it would warn.
pub fn begin_strict() {
    let thread = host::caller().thread;
    STRICT.lock().push(thread);
}

pub fn end_strict() {
    let (thread, mut strict) = (host::caller().thread, STRICT.lock());
    if let Some(place) = strict.iter().position(|&other| other == thread) {
        strict.swap_remove(place);
    }
}

pub(crate) fn is_strict(thread: u64) -> bool {
    STRICT.lock().contains(&thread)
}

/// Has the kernels that `work` queues counted, and gives their slots.
pub(crate) fn count(work: impl FnOnce() -> Result<()>) -> Result<Vec<CountsSlot>> {
    let outer = SLOTS.replace(Some(Vec::new()));
    let outcome = work();
    let slots = SLOTS.replace(outer);
    outcome.map(|()| slots.unwrap_or_default())
}

/// The slot for a kernel that is being queued, if it is to be counted.
pub(crate) fn counts_slot() -> Option<CountsSlot> {
    SLOTS.with_borrow_mut(|slots| {
        let slot = CountsSlot::default();
        slots.as_mut()?.push(slot.clone());
        Some(slot)
    })
}
