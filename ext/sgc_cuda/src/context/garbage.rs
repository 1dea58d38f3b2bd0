//! Getting memory back: when to collect the host's garbage, and the frees that must wait for an idle device.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use memmap2::MmapRaw;

use super::human;
use crate::driver::{MemoryKind, RawModule};
use crate::{Context, Error, Result, host, status};

/// Host buffers and modules.
pub static HOST_PRESSURE: Pressure = Pressure::new(Pressure::HOST_FLOOR);

/// Counts bytes that the host's collector cannot see, and runs it when they have grown enough.
pub struct Pressure {
    live: AtomicU64,
    threshold: AtomicU64,
    floor: u64,
}

impl Pressure {
    pub const HOST_FLOOR: u64 = 256 << 20;

    pub const fn new(floor: u64) -> Self {
        Self { live: AtomicU64::new(0), threshold: AtomicU64::new(floor), floor }
    }

    pub fn add(&self, bytes: u64) {
        self.live.fetch_add(bytes, Relaxed);
    }

    pub fn remove(&self, bytes: u64) {
        self.live.fetch_sub(bytes, Relaxed);
    }

    pub fn live(&self) -> u64 {
        self.live.load(Relaxed)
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

/// A resource whose release waits for the device, which a `Drop` must not do.
pub enum Garbage {
    Memory { address: u64, bytes: u64, kind: MemoryKind },
    PageLocked(MmapRaw),
    Module(RawModule),
}

impl Garbage {
    fn weight(&self) -> u64 {
        match self {
            Self::Memory { bytes, .. } => *bytes,
            Self::PageLocked(map) => map.len() as u64,
            Self::Module(_) => crate::module::WEIGHT,
        }
    }
}

impl Context {
    pub(crate) fn discard(&self, garbage: Garbage) {
        let mut pile = self.garbage.lock();
        if !self.is_closed() && !self.is_forked() {
            pile.push(garbage);
        }
    }

    /// Releases the garbage. The device should be idle.
    pub(crate) fn sweep(&self) -> Result<()> {
        if self.garbage.lock().is_empty() {
            return Ok(());
        }
        host::blocking(|| {
            self.call(|driver, raw| {
                loop {
                    let Some(garbage) = self.garbage.lock().pop() else { return Ok(()) };
                    let released = match &garbage {
                        Garbage::Memory { address, bytes, kind } => driver.memory_free(raw, *address, *bytes, *kind),
                        Garbage::PageLocked(map) => driver.host_unregister(raw, map.as_ptr() as usize),
                        Garbage::Module(module) => driver.module_unload(raw, *module),
                    };
                    if released.is_err() {
                        // It goes with the context. Until then the driver may still know page-locked memory.
                        self.local::<Stuck>().0.lock().push(garbage);
                        return released;
                    }
                }
            })
        })?
    }

    /// Releases the garbage if that needs no wait, or if there is much of it.
    pub(crate) fn tidy(&self) -> Result<()> {
        let idle = self.is_idle()?;
        if !idle && self.garbage.lock().iter().map(Garbage::weight).sum::<u64>() > 4 * Pressure::HOST_FLOOR {
            return self.synchronize();
        }
        if idle { self.sweep() } else { Ok(()) }
    }

    /// Free and total bytes of the device. What the pool holds idle counts as free.
    pub fn memory_info(&self) -> Result<(u64, u64)> {
        self.tidy()?;
        self.call(|driver, raw| driver.memory_info(raw))
    }

    /// Waits for queued work, and gives the pool's idle memory back to the device.
    pub fn trim(&self) -> Result<()> {
        self.synchronize()?;
        host::blocking(|| self.call(|driver, raw| driver.memory_trim(raw)))?
    }

    /// Tries `allocate` again after each of several ever costlier ways to find memory.
    #[inline]
    pub(crate) fn with_retries<T>(&self, bytes: u64, mut allocate: impl FnMut() -> Result<T>) -> Result<T> {
        for attempt in 0.. {
            match allocate() {
                Err(error) if error.is_out_of_memory() => self.reclaim(attempt, bytes)?,
                result => return result,
            }
        }
        Err(self.exhausted(bytes))
    }

    #[cold]
    fn reclaim(&self, attempt: u32, bytes: u64) -> Result<()> {
        if attempt > 1 || bytes > self.total_memory {
            return Err(self.exhausted(bytes));
        }
        host::collect_garbage(attempt == 1)?;
        self.trim()
    }

    #[cold]
    fn exhausted(&self, bytes: u64) -> Error {
        let (free, total) = match self.call(|driver, raw| driver.memory_info(raw)) {
            Ok(info) => info,
            Err(error) => return error,
        };
        let message = format!(
            "out of device memory: asked for {} ({bytes} bytes), with {} used ({} of it by live arrays and buffers) \
             and {} free of {}; free what is no longer needed, or work in smaller pieces",
            human(bytes),
            human(total - free),
            human(self.pressure.live()),
            human(free),
            human(total)
        );
        Error::cuda(status::OUT_OF_MEMORY, message)
    }
}

/// Garbage that the driver refused to release.
#[derive(Default)]
struct Stuck(crate::sync::Lock<Vec<Garbage>>);
