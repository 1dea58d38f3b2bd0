//! When to collect the host's garbage, for the sake of memory that its collector cannot see.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use crate::sync::Lock;
use crate::{Result, host};

/// Host buffers and modules.
pub static HOST_PRESSURE: Pressure = Pressure::new(Pressure::HOST_FLOOR);

/// What a module counts for.
pub const MODULE_WEIGHT: u64 = 2 << 20;

/// Counts bytes that the host's collector cannot see, and runs it when they have grown enough.
pub struct Pressure {
    live: AtomicU64,
    threshold: AtomicU64,
    floor: u64,
    /// The least that has been live since [`Self::recycle`] last collected, and when it may do so again.
    trough: AtomicU64,
    next_recycling: Lock<Option<Instant>>,
    /// About how many blocks have been freed: threads may lose each other's counts.
    removals: AtomicU64,
}

impl Pressure {
    pub const HOST_FLOOR: u64 = 256 << 20;

    pub const fn new(floor: u64) -> Self {
        let (live, trough, removals) = (AtomicU64::new(0), AtomicU64::new(0), AtomicU64::new(0));
        Self { live, threshold: AtomicU64::new(floor), floor, trough, next_recycling: Lock::new(None), removals }
    }

    pub fn add(&self, bytes: u64) {
        self.live.fetch_add(bytes, Relaxed);
    }

    pub fn remove(&self, bytes: u64) {
        self.live.fetch_sub(bytes, Relaxed);
        self.removals.store(self.removals.load(Relaxed) + 1, Relaxed);
    }

    pub fn live(&self) -> u64 {
        self.live.load(Relaxed)
    }

    /// Called before allocating on the CPU device, where fresh pages and cold caches cost far more than a minor
    /// collection that frees used ones.
    /// It collects after every few megabytes, as far as that takes only a small share of the time.
    #[inline]
    pub fn recycle(&self) -> Result<()> {
        const GROWTH: u64 = 2 << 20;
        const REST: u32 = 16;
        /// What freeing an array takes, which must be paid whenever it is collected.
        const FREEING: Duration = Duration::from_micros(2);

        let live = self.live();
        if live - self.trough.fetch_min(live, Relaxed).min(live) < GROWTH {
            return Ok(());
        }
        let start = Instant::now();
        if self.next_recycling.lock().is_some_and(|next| start < next) {
            return Ok(());
        }
        let before = self.removals.load(Relaxed);
        host::collect_garbage(false)?;
        let (freed, spent) = (self.removals.load(Relaxed).saturating_sub(before) as u32, start.elapsed());
        self.trough.store(self.live(), Relaxed);
        *self.next_recycling.lock() = Some(start + spent.saturating_sub(FREEING * freed).max(spent / 8) * REST);
        Ok(())
    }

    /// Called before allocating. `reap` lets go of what finished work still holds.
    #[inline]
    pub fn relieve(&self, bytes: u64, reap: impl FnOnce() -> Result<()>) -> Result<()> {
        let before = self.live();
        if before <= self.threshold.load(Relaxed) {
            return Ok(());
        }
        host::collect_garbage(false)?;
        reap()?;
        if self.live() > before - before / 4 {
            host::collect_garbage(true)?;
        }
        // Leave room for several more such requests, so that no size makes every turn of a loop collect.
        let room = bytes.saturating_mul(8).min(self.floor.saturating_mul(8));
        let live = self.live();
        self.threshold.store(live.saturating_add(live.max(room).max(self.floor)), Relaxed);
        Ok(())
    }
}
