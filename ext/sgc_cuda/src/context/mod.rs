//! A context: its life, its settings, and the gate that every driver call passes.

use std::any::{Any, TypeId};
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed, Ordering::SeqCst};
use std::time::{Duration, Instant};

use foldhash::HashMap;

use crate::compile::Target;
use crate::device::attribute;
use crate::driver::{ContextSetting, Driver, RawContext, RawStream};
use crate::memory::{Garbage, Pressure, registry};
use crate::stream::Queue;
use crate::sync::{self, Lock};
use crate::{Device, Error, Result, host, select, status};

/// Every live context. As in CUDA, one lives until it is destroyed by hand.
static CONTEXTS: Lock<Vec<Arc<Context>>> = Lock::new(Vec::new());

/// The devices whose primary context is being made or reset, and in which process.
static CHANGING: Lock<Vec<(Device, u32)>> = Lock::new(Vec::new());

pub struct Context {
    id: u64,
    device: Device,
    driver: &'static dyn Driver,
    raw: RawContext,
    primary: bool,
    gpu: bool,
    target: Target,
    multiprocessors: u32,
    generation: u32,
    alive: AtomicBool,
    /// Calls now inside the driver, which `destroy` waits for.
    callers: AtomicUsize,
    attachments: AtomicUsize,
    peers: Lock<Vec<u64>>,
    locals: Lock<HashMap<TypeId, Arc<dyn Any + Send + Sync>>>,
    /// Whether another context's work has used memory of this one.
    pub(crate) lent: AtomicBool,
    /// How often a limit has been set.
    pub(crate) limit_changes: AtomicU64,
    pub(crate) default_queue: Arc<Queue>,
    pub(crate) queues: Lock<Vec<Arc<Queue>>>,
    pub(crate) garbage: Lock<Vec<Garbage>>,
    pub(crate) pressure: Pressure,
    pub(crate) total_memory: u64,
}

/// Proof that the context cannot be destroyed for now. Never held across a wait that handles interrupts.
pub(crate) struct Entered<'a>(&'a Context);

impl Deref for Entered<'_> {
    type Target = dyn Driver;

    fn deref(&self) -> &Self::Target {
        self.0.driver
    }
}

impl Drop for Entered<'_> {
    fn drop(&mut self) {
        self.0.callers.fetch_sub(1, SeqCst);
    }
}

pub(crate) fn next_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Relaxed)
}

impl Context {
    pub fn create(device: Device, flags: u32) -> Result<Arc<Self>> {
        host::blocking(|| Self::open(device, Some(flags)))?
    }

    pub(crate) fn primary(device: Device) -> Result<Arc<Self>> {
        crate::driver()?;
        match Self::active_primary(device) {
            Some(context) => Ok(context),
            None => {
                change_primary(device, || Self::active_primary(device).map_or_else(|| Self::open(device, None), Ok))
            }
        }
    }

    pub(crate) fn active_primary(device: Device) -> Option<Arc<Self>> {
        CONTEXTS.lock().iter().find(|context| context.primary && context.device == device).cloned()
    }

    fn open(device: Device, flags: Option<u32>) -> Result<Arc<Self>> {
        let driver = crate::driver()?;
        let (major, minor) = device.compute_capability()?;
        let multiprocessors = device.attribute(attribute::MULTIPROCESSORS)?.unsigned_abs();
        let total = device.total_memory()?;
        let raw = driver.context_create(device.ordinal(), flags)?;
        let gpu = driver.is_gpu();
        let context = Arc::new_cyclic(|context| Self {
            id: next_id(),
            device,
            driver,
            raw,
            primary: flags.is_none(),
            gpu,
            target: if gpu { Target::Gpu { major, minor } } else { Target::Cpu },
            multiprocessors,
            generation: sync::fork_generation(),
            alive: AtomicBool::new(true),
            callers: AtomicUsize::new(0),
            attachments: AtomicUsize::new(1),
            limit_changes: AtomicU64::new(0),
            peers: Lock::default(),
            locals: Lock::default(),
            lent: AtomicBool::new(false),
            default_queue: Arc::new(Queue::new(context.clone(), RawStream::DEFAULT, false)),
            queues: Lock::default(),
            garbage: Lock::default(),
            total_memory: total,
            pressure: Pressure::new(if gpu { total / 32 } else { (total / 8).min(Pressure::HOST_FLOOR) }),
        });
        CONTEXTS.lock().push(context.clone());
        Ok(context)
    }

    /// Waits for its work, then ends it. Every object in it fails from then on.
    pub fn destroy(self: &Arc<Self>) -> Result<()> {
        self.check()?;
        let users = if self.lent.load(SeqCst) { CONTEXTS.lock().clone() } else { vec![self.clone()] };
        for user in users {
            // A fault must not keep a context from being destroyed, which is the way out of one.
            if let Err(Error::Interrupted) = user.finish_queues() {
                return Err(Error::Interrupted);
            }
        }
        if self.primary { change_primary(self.device, || self.close()) } else { host::blocking(|| self.close())? }
    }

    fn close(&self) -> Result<()> {
        if !self.alive.swap(false, SeqCst) {
            return Err(self.gone());
        }
        CONTEXTS.lock().retain(|context| context.id != self.id);
        // In a forked child the count may include threads that were left behind in the parent.
        let patience = (self.generation != sync::fork_generation()).then(|| Instant::now() + Duration::from_secs(1));
        while self.callers.load(SeqCst) > 0 && patience.is_none_or(|deadline| Instant::now() < deadline) {
            std::thread::sleep(Duration::from_micros(100));
        }
        let destroyed = self.driver.context_destroy(self.raw, self.primary.then_some(self.device.ordinal()));
        registry::forget_context(self);
        let locals = std::mem::take(&mut *self.locals.lock());
        let queues = std::mem::take(&mut *self.queues.lock());
        queues.iter().chain([&self.default_queue]).for_each(|queue| queue.retire_all());
        drop(locals);
        self.callers.store(usize::MAX / 2, SeqCst);
        let garbage = std::mem::take(&mut *self.garbage.lock());
        drop(garbage);
        destroyed
    }

    /// Whether the driver has let go of everything in it.
    pub(crate) fn is_closed(&self) -> bool {
        self.callers.load(SeqCst) > usize::MAX / 4
    }

    pub fn attach(&self) -> Result<()> {
        self.check()?;
        self.attachments.fetch_add(1, SeqCst);
        Ok(())
    }

    /// Lowers the use count, and destroys the context when it reaches zero.
    pub fn detach(self: &Arc<Self>) -> Result<()> {
        self.check()?;
        match self.attachments.fetch_update(SeqCst, SeqCst, |count| (count > 1).then(|| count - 1)) {
            Ok(_) => Ok(()),
            Err(_) => self.destroy(),
        }
    }

    /// Never reused, so caches may be keyed on it.
    pub fn id(&self) -> u64 {
        self.id
    }

    pub fn raw(&self) -> RawContext {
        self.raw
    }

    pub fn device(&self) -> Device {
        self.device
    }

    pub fn is_gpu(&self) -> bool {
        self.gpu
    }

    pub fn is_primary(&self) -> bool {
        self.primary
    }

    pub fn target(&self) -> Target {
        self.target
    }

    pub fn multiprocessors(&self) -> u32 {
        self.multiprocessors
    }

    #[inline]
    pub fn is_alive(&self) -> bool {
        self.alive.load(SeqCst) && !self.is_forked()
    }

    #[inline]
    pub fn is_forked(&self) -> bool {
        self.gpu && self.generation != sync::fork_generation()
    }

    #[inline]
    pub fn check(&self) -> Result<()> {
        if self.is_alive() { Ok(()) } else { Err(self.gone()) }
    }

    #[cold]
    fn gone(&self) -> Error {
        if self.is_forked() {
            return select::forked();
        }
        let how = if self.primary { "was reset" } else { "was destroyed" };
        Error::cuda(
            status::INVALID_CONTEXT,
            format!("the context {how}, and all that was in it; make the object again"),
        )
    }

    #[inline]
    pub(crate) fn enter(&self) -> Result<Entered<'_>> {
        self.callers.fetch_add(1, SeqCst);
        let entered = Entered(self);
        self.check().map(|()| entered)
    }

    /// Makes a driver call in this context.
    #[inline]
    pub(crate) fn call<T>(&self, call: impl FnOnce(&dyn Driver, RawContext) -> Result<T>) -> Result<T> {
        let result = call(&*self.enter()?, self.raw);
        result.map_err(|error| self.explain(error))
    }

    /// Runs another library's call with this context alive and current on the native thread.
    pub fn with_raw<T>(&self, work: impl FnOnce() -> T) -> Result<T> {
        self.call(|driver, raw| driver.context_bind(raw).map(|()| work()))
    }

    pub fn get(&self, setting: ContextSetting) -> Result<u64> {
        self.call(|driver, raw| driver.context_get(raw, setting))
    }

    pub fn set(&self, setting: ContextSetting, value: u64) -> Result<()> {
        // The driver waits for the device before it changes a limit.
        let is_limit = matches!(setting, ContextSetting::Limit(_));
        if is_limit {
            self.finish_queues()?;
        }
        host::blocking(|| {
            let result = self.call(|driver, raw| driver.context_set(raw, setting, value));
            self.limit_changes.fetch_add(is_limit.into(), SeqCst);
            result
        })?
    }

    /// Lets this context's kernels use the memory of `peer`, or stops them.
    pub fn set_peer_access(&self, peer: &Self, enable: bool) -> Result<()> {
        self.check()?;
        peer.check()?;
        let (ours, theirs) = (self.device.ordinal(), peer.device.ordinal());
        if !enable && !self.reaches(peer) {
            let message = format!("access from device {ours} to device {theirs} is not enabled");
            return Err(Error::cuda(status::PEER_ACCESS_NOT_ENABLED, message));
        }
        if !self.device.can_access_peer(peer.device)? {
            return Err(Error::cuda(status::INVALID_DEVICE, format!("device {theirs} is no peer of device {ours}")));
        }
        self.finish_queues()?;
        let _peer = peer.enter()?;
        self.call(|driver, raw| driver.context_peer_access(raw, peer.raw, enable))?;
        let mut peers = self.peers.lock();
        peers.retain(|&id| id != peer.id);
        peers.extend(enable.then_some(peer.id));
        Ok(())
    }

    pub(crate) fn reaches(&self, peer: &Self) -> bool {
        self.peers.lock().contains(&peer.id)
    }

    /// This context's one value of a type, dropped when the context is destroyed.
    pub fn local<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        let mut locals = self.locals.lock();
        if !self.is_alive() {
            return Arc::default();
        }
        let local = locals.entry(TypeId::of::<T>()).or_insert_with(|| Arc::<T>::default());
        local.clone().downcast().unwrap_or_default()
    }
}

/// Runs `change` while no other thread makes or resets the device's primary context.
fn change_primary<T: Send>(device: Device, mut change: impl FnMut() -> Result<T> + Send) -> Result<T> {
    let mut outcome = None;
    host::poll(|| {
        let claim = (device, sync::fork_generation());
        {
            let mut changing = CHANGING.lock();
            if changing.contains(&claim) {
                return Ok(false);
            }
            changing.push(claim);
        }
        outcome = Some(change());
        CHANGING.lock().retain(|other| *other != claim);
        Ok(true)
    })?;
    outcome.unwrap_or(Err(Error::Interrupted))
}
