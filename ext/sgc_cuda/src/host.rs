//! What this crate asks of the language runtime that embeds it, and the waits built on that.
//!
//! Every function here may run other code of the host, so no [`crate::sync::Lock`] may be held across one.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use crate::{Error, Result, sync};

pub trait Host: Sync {
    /// Handles pending interrupts, then runs `work` once while the host's other threads run.
    /// Gives false, without having run it, if an interrupt ends the call.
    fn blocking(&self, work: &mut (dyn FnMut() + Send)) -> bool;

    /// Collects garbage, the young generation alone unless `full`. Gives false if an interrupt ends the call.
    fn collect_garbage(&self, full: bool) -> bool;
}

static HOST: OnceLock<&'static dyn Host> = OnceLock::new();

pub fn install(host: &'static dyn Host) {
    sync::watch_forks();
    HOST.get_or_init(|| host);
}

/// Runs `work` while the host's other threads run. Interrupts are handled before it, not during it.
pub fn blocking<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T> {
    debug_assert!(!sync::holds_lock(), "a lock is held across a wait");
    let Some(host) = HOST.get() else { return Ok(work()) };
    let (mut work, mut outcome) = (Some(work), None);
    host.blocking(&mut || outcome = work.take().map(|work| work()));
    outcome.ok_or(Error::Interrupted)
}

/// Lets the host handle interrupts and switch threads.
pub fn checkpoint() -> Result<()> {
    blocking(|| ())
}

pub fn collect_garbage(full: bool) -> Result<()> {
    if HOST.get().is_none_or(|host| host.collect_garbage(full)) { Ok(()) } else { Err(Error::Interrupted) }
}

/// Calls `done` until it gives true, handling interrupts every few milliseconds.
///
/// It spins at first, so that short waits end promptly, and then sleeps for a small share of the time waited.
/// No sleep follows a call of `done` that took long, as that call did work of its own.
pub fn poll(mut done: impl FnMut() -> Result<bool> + Send) -> Result<()> {
    const SLICE: Duration = Duration::from_millis(10);
    const SPIN: Duration = Duration::from_millis(20);
    const LONGEST_SLEEP: Duration = Duration::from_millis(1);
    const WORKING: Duration = Duration::from_micros(50);

    let start = Instant::now();
    let mut slice = || {
        let began = Instant::now();
        let mut before = began;
        while before - began < SLICE {
            if done()? {
                return Ok(true);
            }
            let waited = before - start;
            if waited > SPIN && before.elapsed() < WORKING {
                std::thread::sleep((waited / 400).min(LONGEST_SLEEP));
            }
            before = Instant::now();
        }
        Ok(false)
    };
    while !blocking(&mut slice)?? {}
    Ok(())
}
