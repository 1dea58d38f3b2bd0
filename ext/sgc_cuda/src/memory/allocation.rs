//! A block of device memory.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use super::{Garbage, human, registry};
use crate::device::attribute;
use crate::driver::{Addresses, MemoryKind};
use crate::stream::{HeldIn, Queue};
use crate::sync::{Lock, Slot};
use crate::{Context, Error, Module, Result, host, status};

/// Freed when its last owner and the queued work that uses it are gone.
pub struct Allocation {
    context: Arc<Context>,
    addresses: Addresses,
    len: u64,
    kind: MemoryKind,
    /// Set for a module's variable, which is freed with the module.
    module: Option<Arc<Module>>,
    pub(crate) held_in: HeldIn,
    pub(super) registered: AtomicBool,
    /// The streams not ordered with the default one that have used it since that one did.
    visited: Lock<Vec<Weak<Queue>>>,
    away: AtomicBool,
}

impl Context {
    /// Memory from the stream-ordered pool, not zeroed. An empty allocation has address 0.
    pub fn allocate(self: &Arc<Self>, bytes: u64) -> Result<Arc<Allocation>> {
        self.allocate_as(bytes, MemoryKind::Pooled, || Ok(()))
    }

    /// Memory that the host and kernels share, not zeroed.
    pub fn allocate_managed(self: &Arc<Self>, bytes: u64) -> Result<Arc<Allocation>> {
        self.tidy()?;
        // On such a device the host's touch of managed memory while any kernel runs is a segmentation fault.
        if self.is_gpu() && self.device().attribute(attribute::CONCURRENT_MANAGED_ACCESS)? == 0 {
            let message = "this GPU cannot share managed memory with a running host (as under WSL, on Jetson and \
                           before Pascal); use page_locked: true, which kernels can reach too";
            return Err(Error::cuda(status::NOT_SUPPORTED, message));
        }
        // The driver grants any amount and can then hang the GPU, so the limit is enforced here. Pages not yet
        // touched do not show as used, hence the count of our own.
        self.allocate_as(bytes, MemoryKind::Managed, || {
            let (free, total) = self.call(|driver, raw| driver.memory_info(raw))?;
            if bytes > free.min(total.saturating_sub(self.pressure.live())) {
                return Err(Error::cuda(status::OUT_OF_MEMORY, format!("only {} is free", human(free))));
            }
            Ok(())
        })
        .map_err(|error| {
            if error.is_out_of_memory() { error.reworded(|cause| format!("managed memory: {cause}")) } else { error }
        })
    }

    /// Memory that lives until it is freed by hand, with [`registry::free`], or with its context.
    pub fn allocate_plain(self: &Arc<Self>, bytes: u64) -> Result<Arc<Slot<Allocation>>> {
        if bytes == 0 {
            return Err(Error::cuda(status::INVALID_VALUE, "cannot allocate 0 bytes of device memory"));
        }
        self.tidy()?;
        let slot = Arc::new(Slot::new(self.allocate_as(bytes, MemoryKind::Plain, || Ok(()))?));
        registry::adopt(&slot);
        Ok(slot)
    }

    #[inline]
    fn allocate_as(
        self: &Arc<Self>,
        bytes: u64,
        kind: MemoryKind,
        admit: impl Fn() -> Result<()>,
    ) -> Result<Arc<Allocation>> {
        self.check()?;
        if bytes == 0 {
            return Ok(Arc::new(Allocation::new(self, Addresses { device: 0, host: 0 }, 0, kind, None)));
        }
        self.pressure.relieve(bytes, || self.tidy())?;
        self.with_retries(bytes, || {
            admit()?;
            // A pool that is asked for too much fills the whole device before it gives up.
            let allocate = || {
                if bytes > self.total_memory {
                    return Err(Error::cuda(status::OUT_OF_MEMORY, "too large"));
                }
                let addresses = self.call(|driver, raw| driver.memory_allocate(raw, bytes, kind))?;
                self.pressure.add(bytes);
                Ok(Arc::new(Allocation::new(self, addresses, bytes, kind, None)))
            };
            if kind == MemoryKind::Pooled { allocate() } else { host::blocking(allocate)? }
        })
    }
}

impl Allocation {
    fn new(
        context: &Arc<Context>,
        addresses: Addresses,
        len: u64,
        kind: MemoryKind,
        module: Option<Arc<Module>>,
    ) -> Self {
        Self {
            context: context.clone(),
            addresses,
            len,
            kind,
            module,
            held_in: HeldIn::default(),
            registered: AtomicBool::new(false),
            visited: Lock::default(),
            away: AtomicBool::new(false),
        }
    }

    pub(crate) fn of_module(module: &Arc<Module>, address: u64, len: u64) -> Self {
        Self::new(
            module.context(),
            Addresses { device: address, host: 0 },
            len,
            MemoryKind::Plain,
            Some(module.clone()),
        )
    }

    pub fn context(&self) -> &Arc<Context> {
        &self.context
    }

    pub fn address(&self) -> u64 {
        self.addresses.device
    }

    pub(super) fn host_address(&self) -> usize {
        self.addresses.host
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn kind(&self) -> MemoryKind {
        self.kind
    }

    pub(crate) fn is_pooled(&self) -> bool {
        self.kind == MemoryKind::Pooled
    }

    pub(super) fn is_module_variable(&self) -> bool {
        self.module.is_some()
    }

    /// Fails if its context or its module is gone.
    #[inline]
    pub fn check(&self) -> Result<()> {
        self.module.as_ref().map_or_else(|| self.context.check(), |module| module.check())
    }

    #[inline]
    pub(crate) fn is_away(&self) -> bool {
        self.away.load(Relaxed)
    }

    pub(crate) fn has_visited(&self, queue: &Arc<Queue>) -> bool {
        self.visited.lock().iter().any(|visited| visited.as_ptr() == Arc::as_ptr(queue))
    }

    pub(crate) fn visit(&self, queue: &Arc<Queue>) {
        let mut visited = self.visited.lock();
        visited.retain(|queue| queue.strong_count() > 0);
        visited.push(Arc::downgrade(queue));
        self.away.store(true, Relaxed);
    }

    /// Forgets the streams visited, and gives those that still exist.
    pub(crate) fn come_home(&self) -> Vec<Arc<Queue>> {
        let mut visited = self.visited.lock();
        self.away.store(false, Relaxed);
        visited.drain(..).filter_map(|queue| queue.upgrade()).collect()
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        if *self.registered.get_mut() {
            registry::forget(self);
        }
        if self.len == 0 || self.module.is_some() {
            return;
        }
        let (address, bytes, kind) = (self.address(), self.len, self.kind);
        self.context.pressure.remove(bytes);
        if !self.is_pooled() {
            self.context.discard(Garbage::Memory { address, bytes, kind });
        } else if let Ok(driver) = self.context.enter() {
            let _ = driver.memory_free(self.context.raw(), address, bytes, kind);
        }
    }
}
