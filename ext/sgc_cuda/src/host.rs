//! What this crate asks of the language runtime that embeds it, and the waits built on that.
//!
//! Every function here may run other code of the host, so no [`crate::sync::Lock`] may be held across one.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use crate::{Error, Result, fork};

pub trait Host: Sync {
    /// Whether this thread holds the lock that keeps the host's other threads from running.
    fn is_exclusive(&self) -> bool;

    /// Handles pending interrupts, then runs `work` once while the host's other threads run.
    /// Gives false, without having run it, if an interrupt ends the call.
    fn blocking(&self, work: &mut (dyn FnMut() + Send)) -> bool;

    /// Whether the caller is one of several tasks that take turns on this thread.
    fn is_task(&self) -> bool;

    /// Lets the thread's other tasks run for this long at least. Gives false if an interrupt ends the call.
    fn sleep_task(&self, duration: Duration) -> bool;

    /// Collects garbage, the young generation alone unless `full`. Gives false if an interrupt ends the call.
    fn collect_garbage(&self, full: bool) -> bool;

    /// Shows the user a warning. Gives false if an interrupt ends the call.
    fn warn(&self, message: &str) -> bool;

    /// Whose call this is. Inside [`Self::blocking`] it is the caller of that.
    fn caller(&self) -> Caller;

    /// The [`Caller::thread`] of each thread that has not ended. Gives nothing if an interrupt ends the call.
    /// Call it under the host's lock.
    fn living_threads(&self) -> Option<Vec<u64>>;
}

/// Who queued a piece of work, or waits for one. The numbers are never reused.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Caller {
    pub thread: u64,
    /// Set for one of several tasks that take turns on the thread.
    pub task: Option<u64>,
}

impl Caller {
    /// Whether `owner`'s work is this caller's own. A thread answers for its tasks, but they not for each other.
    pub fn answers_for(self, owner: Self) -> bool {
        self.thread == owner.thread && (self.task.is_none() || self.task == owner.task)
    }
}

static HOST: OnceLock<&'static dyn Host> = OnceLock::new();

/// Call it under the host's lock.
pub fn install(host: &'static dyn Host) {
    fork::watch();
    HOST.get_or_init(|| host);
}

fn went_through(outcome: impl FnOnce(&dyn Host) -> bool) -> Result<()> {
    debug_assert!(!fork::in_section(), "a lock is held across a call of the host");
    if HOST.get().is_none_or(|host| outcome(*host)) { Ok(()) } else { Err(Error::Interrupted) }
}

pub fn is_exclusive() -> bool {
    HOST.get().is_none_or(|host| host.is_exclusive())
}

#[inline]
pub fn is_task() -> bool {
    HOST.get().is_some_and(|host| host.is_task())
}

pub fn caller() -> Caller {
    HOST.get().map_or_else(Caller::default, |host| host.caller())
}

pub fn living_threads() -> Result<Vec<u64>> {
    HOST.get().map_or(Some(Vec::new()), |host| host.living_threads()).ok_or(Error::Interrupted)
}

/// Runs `work` while the host's other threads run. Interrupts are handled before it, not during it.
pub fn blocking<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T> {
    if HOST.get().is_none() {
        return Ok(work());
    }
    let (mut work, mut outcome) = (Some(work), None);
    went_through(|host| host.blocking(&mut || outcome = work.take().map(|work| work())))?;
    outcome.ok_or(Error::Interrupted)
}

/// Lets the host handle interrupts, and run its other threads and tasks.
pub fn checkpoint() -> Result<()> {
    give_way().and_then(|()| blocking(|| ()))
}

/// Lets this thread's other tasks have a turn, if it has any. Long work calls it between its slices.
pub fn give_way() -> Result<()> {
    went_through(|host| !host.is_task() || host.sleep_task(Duration::ZERO))
}

pub fn collect_garbage(full: bool) -> Result<()> {
    went_through(|host| host.collect_garbage(full))
}

pub fn warn(message: &str) -> Result<()> {
    went_through(|host| host.warn(message))
}

/// Calls `done` until it gives true, handling interrupts every few milliseconds.
///
/// It spins at first, so that short waits end promptly, and then sleeps for a small share of the time waited.
/// No sleep follows a call of `done` that took long, as that call did work of its own. A task sleeps through the
/// host, so that the others on its thread run meanwhile.
pub fn poll(mut done: impl FnMut() -> Result<bool> + Send) -> Result<()> {
    const SPIN: Duration = Duration::from_millis(20);
    const LONGEST_SLEEP: Duration = Duration::from_millis(1);
    const WORKING: Duration = Duration::from_micros(50);

    let is_task = is_task();
    let slice = if is_task { Duration::from_micros(100) } else { Duration::from_millis(10) };
    let start = Instant::now();
    // Gives nothing once it is done, and otherwise how long to sleep.
    let mut poll_for_a_slice = || {
        let began = Instant::now();
        loop {
            let before = Instant::now();
            if done()? {
                return Ok(None);
            }
            let waited = before - start;
            let idle = waited > SPIN && before.elapsed() < WORKING;
            let sleep = if idle { (waited / 400).min(LONGEST_SLEEP) } else { Duration::ZERO };
            if began.elapsed() >= slice || (is_task && idle) {
                return Ok(Some(sleep));
            }
            std::thread::sleep(sleep);
        }
    };
    while let Some(sleep) = blocking(&mut poll_for_a_slice)?? {
        went_through(|host| !is_task || host.sleep_task(sleep))?;
    }
    Ok(())
}
