//! A block of device memory.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock, Weak};

use super::lease::Lease;
use super::reclaim::{human, with_retries};
use super::users::Users;
use crate::code::Code;
use crate::context::{Context, Garbage, HeldIn, Queue};
use crate::driver::{Addresses, Driver, MemoryKind, RawContext, attribute};
use crate::sync::Lock;
use crate::{Error, Result, host, status};

/// Freed when its last owner and the queued work that uses it are gone.
pub struct Allocation {
    context: Arc<Context>,
    addresses: Addresses,
    len: u64,
    kind: MemoryKind,
    /// Set for a module's variable, which is freed with the module.
    code: Option<Arc<Code>>,
    /// Set for memory that processes share.
    pub(super) lease: OnceLock<Arc<Lease>>,
    pub(crate) held_in: HeldIn,
    when_dropped: OnceLock<fn(&Self)>,
    /// The streams not ordered with the default one that have used it since that one did.
    visited: Lock<Vec<Weak<Queue>>>,
    away: AtomicBool,
    pub(crate) users: Users,
}

impl Allocation {
    /// Memory from the stream-ordered pool, not zeroed. An empty allocation has address 0.
    pub fn pooled(context: &Arc<Context>, bytes: u64) -> Result<Arc<Self>> {
        Self::allocate(context, bytes, MemoryKind::Pooled, || Ok(()))
    }

    /// Memory that the host and kernels share, not zeroed.
    pub fn managed(context: &Arc<Context>, bytes: u64) -> Result<Arc<Self>> {
        context.tidy()?;
        // On such a device the host's touch of managed memory while any kernel runs is a segmentation fault.
        if context.is_gpu() && context.device().attribute(attribute::CONCURRENT_MANAGED_ACCESS)? == 0 {
            let message = "this GPU cannot share managed memory with a running host (as under WSL, on Jetson and \
                           before Pascal); use page_locked: true, which kernels can reach too";
            return Err(Error::cuda(status::NOT_SUPPORTED, message));
        }
        // The driver grants any amount and can then hang the GPU, so the limit is enforced here. Pages not yet
        // touched do not show as used, hence the count of our own.
        let admit = || {
            let (free, total) = context.call(|driver, raw| driver.memory_info(raw))?;
            if bytes > free.min(total.saturating_sub(context.pressure.live())) {
                return Err(Error::cuda(status::OUT_OF_MEMORY, format!("only {} is free", human(free))));
            }
            Ok(())
        };
        Self::allocate(context, bytes, MemoryKind::Managed, admit).map_err(|error| {
            if error.is_out_of_memory() { error.reworded(|cause| format!("managed memory: {cause}")) } else { error }
        })
    }

    /// Memory as `cuMemAlloc` gives it.
    pub(super) fn plain(context: &Arc<Context>, bytes: u64) -> Result<Arc<Self>> {
        if bytes == 0 {
            return Err(Error::cuda(status::INVALID_VALUE, "cannot allocate 0 bytes of device memory"));
        }
        context.tidy()?;
        Self::allocate(context, bytes, MemoryKind::Plain, || Ok(()))
    }

    /// One of the kinds that have a call of their own, which `make` makes.
    pub(crate) fn special(
        context: &Arc<Context>,
        bytes: u64,
        kind: MemoryKind,
        make: impl Fn(&dyn Driver, RawContext) -> Result<u64> + Sync,
    ) -> Result<Arc<Self>> {
        context.tidy()?;
        context.pressure.relieve(bytes, || context.tidy())?;
        let device = with_retries(context, bytes, || host::blocking(|| context.call(&make))?)?;
        context.pressure.add(bytes);
        Ok(Arc::new(Self::new(context, Addresses { device, host: 0 }, bytes, kind)))
    }

    #[inline]
    fn allocate(
        context: &Arc<Context>,
        bytes: u64,
        kind: MemoryKind,
        admit: impl Fn() -> Result<()>,
    ) -> Result<Arc<Self>> {
        context.check()?;
        if bytes == 0 {
            return Ok(Arc::new(Self::new(context, Addresses { device: 0, host: 0 }, 0, kind)));
        }
        if !context.is_gpu() {
            context.pressure.recycle()?;
        }
        context.pressure.relieve(bytes, || context.tidy())?;
        with_retries(context, bytes, || {
            admit()?;
            let allocate = || {
                // A pool that is asked for too much fills the whole device before it gives up.
                if bytes > context.facts.total_memory {
                    return Err(Error::cuda(status::OUT_OF_MEMORY, "too large"));
                }
                let addresses = match context.is_host().then(|| context.spares.take(bytes)).flatten() {
                    Some(device) => Addresses { device, host: 0 },
                    None => context.call(|driver, raw| driver.memory_allocate(raw, bytes, kind))?,
                };
                context.pressure.add(bytes);
                Ok(Arc::new(Self::new(context, addresses, bytes, kind)))
            };
            if kind == MemoryKind::Pooled { allocate() } else { host::blocking(allocate)? }
        })
    }

    fn new(context: &Arc<Context>, addresses: Addresses, len: u64, kind: MemoryKind) -> Self {
        let (code, lease, held_in, when_dropped, visited, away, users) = Default::default();
        Self {
            context: context.clone(),
            addresses,
            len,
            kind,
            code,
            lease,
            held_in,
            when_dropped,
            visited,
            away,
            users,
        }
    }

    pub(crate) fn of_variable(code: &Arc<Code>, address: u64, len: u64) -> Self {
        let mut variable = Self::new(&code.context, Addresses { device: address, host: 0 }, len, MemoryKind::Plain);
        variable.code = Some(code.clone());
        variable
    }

    /// Only the first function given is kept.
    pub(super) fn call_when_dropped(&self, function: fn(&Self)) {
        self.when_dropped.get_or_init(|| function);
    }

    pub fn context(&self) -> &Arc<Context> {
        &self.context
    }

    pub fn address(&self) -> u64 {
        self.addresses.device
    }

    pub(crate) fn host_address(&self) -> usize {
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

    /// Whether work on its context's default stream may use it without being ordered, and without holding it.
    /// That stays so until its one owner hands it on.
    pub fn is_settled(self: &Arc<Self>) -> bool {
        self.is_pooled() && !self.is_away() && Arc::strong_count(self) == 1
    }

    pub(super) fn is_module_variable(&self) -> bool {
        self.code.is_some()
    }

    /// Fails if its context, its module or the process that shared it is gone.
    #[inline]
    pub fn check(&self) -> Result<()> {
        self.code.as_ref().map_or_else(|| self.context.check(), |code| code.check())?;
        self.lease.get().map_or(Ok(()), |lease| lease.check())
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
        if let Some(function) = self.when_dropped.get() {
            function(self);
        }
        self.lease.get().inspect(|lease| lease.end());
        if self.len == 0 || self.code.is_some() {
            return;
        }
        let (address, bytes, kind) = (self.address(), self.len, self.kind);
        self.context.pressure.remove(bytes);
        let release = |address, bytes| {
            self.context.link.release(|driver, context| driver.memory_free(context, address, bytes, kind));
        };
        // A block with bytes that an interrupt has lost cannot be touched, and must not be used again.
        let mut is_reusable = false;
        self.context.touch(address, &mut |_| is_reusable = self.is_pooled());
        if is_reusable {
            self.context.spares.keep(address, bytes, release);
        } else if self.is_pooled() {
            release(address, bytes);
        } else {
            self.context.discard(Garbage::Memory { address, bytes, kind });
        }
    }
}
