//! A context: the life of its parts, each of which has a file here and knows nothing of the whole.

mod alarms;
mod facts;
mod garbage;
mod gate;
mod ledger;
mod link;
mod locals;
mod marker;
mod primary;
mod queue;
mod queues;
mod sharing;
mod spares;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};

use alarms::{Alarm, Alarms};
use facts::Facts;
pub(crate) use garbage::Garbage;
use garbage::Pile;
pub(crate) use ledger::{HeldIn, Resource};
use link::Link;
use locals::Locals;
pub(crate) use marker::{Marker, UNTIMED};
pub(crate) use queue::{Ledger, Queue};
use queues::Queues;
use sharing::Sharing;
use spares::Spares;

use crate::compile::Target;
use crate::driver::{self, ContextSetting, Driver, RawContext};
use crate::pressure::Pressure;
use crate::settings::Settings;
use crate::sync::Lock;
use crate::{Device, Error, Result, checks, host, status};

/// Every live context. As in CUDA, one lives until it is destroyed by hand.
static CONTEXTS: Lock<Vec<Arc<Context>>> = Lock::new(Vec::new());

pub struct Context {
    pub(crate) link: Arc<Link>,
    pub(crate) facts: Facts,
    pub(crate) queues: Queues,
    pub(crate) sharing: Sharing,
    pub(crate) pressure: Pressure,
    pub(crate) spares: Spares,
    garbage: Pile,
    locals: Locals,
    limit_changes: AtomicU64,
    is_watched: AtomicBool,
}

impl Context {
    pub fn create(device: Device, flags: u32) -> Result<Arc<Self>> {
        Settings::refresh();
        host::blocking(|| Self::open(device, Some(flags)))?
    }

    /// The context that the runtime API and the new methods share, made on first use and after a reset.
    pub fn primary(device: Device) -> Result<Arc<Self>> {
        driver::chosen()?;
        if let Some(context) = Self::active_primary(device) {
            return Ok(context);
        }
        Settings::refresh();
        primary::change(device, || Self::active_primary(device).map_or_else(|| Self::open(device, None), Ok))
    }

    /// Destroys the device's primary context, if it has one.
    pub fn reset_primary(device: Device) -> Result<()> {
        Self::active_primary(device).map_or(Ok(()), |context| context.destroy())
    }

    /// Whether a GPU has been started, and has a context. Asking starts nothing.
    pub fn any_on_gpu() -> bool {
        CONTEXTS.lock().iter().any(|context| context.is_gpu())
    }

    fn active_primary(device: Device) -> Option<Arc<Self>> {
        CONTEXTS.lock().iter().find(|context| context.is_primary() && context.device() == device).cloned()
    }

    /// A context in the host's memory, apart from every device. It runs only native work, and no kernels.
    #[inline]
    pub fn host() -> Result<&'static Arc<Self>> {
        static HOST: std::sync::OnceLock<Arc<Context>> = std::sync::OnceLock::new();

        if let Some(context) = HOST.get() {
            return Ok(context);
        }
        let link = Link::of_host()?;
        let context = Self::new(Facts::of_host(link.call(|driver, _| driver.device_memory(0))?), link);
        Ok(HOST.get_or_init(|| context))
    }

    fn open(device: Device, flags: Option<u32>) -> Result<Arc<Self>> {
        let context = Self::new(Facts::of(device)?, Link::open(device, flags)?);
        CONTEXTS.lock().push(context.clone());
        Ok(context)
    }

    fn new(facts: Facts, link: Link) -> Arc<Self> {
        let link = Arc::new(link);
        let floor = if link.gpu { facts.total_memory / 32 } else { (facts.total_memory / 8).min(Pressure::HOST_FLOOR) };
        Arc::new(Self {
            queues: Queues::new(&link),
            link,
            facts,
            sharing: Sharing::default(),
            pressure: Pressure::new(floor),
            spares: Spares::default(),
            garbage: Pile::default(),
            locals: Locals::new(),
            limit_changes: AtomicU64::new(0),
            is_watched: AtomicBool::new(false),
        })
    }

    /// Waits for its work, then ends it. Every object in it fails from then on.
    ///
    /// If the wait is broken off, a device that can stop kernels stops all of this context's, whoever launched them.
    pub fn destroy(self: &Arc<Self>) -> Result<()> {
        self.check()?;
        let users = if self.sharing.is_lent() { CONTEXTS.lock().clone() } else { vec![self.clone()] };
        for user in users {
            // A fault must not keep a context from being destroyed, which is the way out of one.
            if let Err(Error::Interrupted) = user.queues.finish() {
                self.link.abandon(None);
                return Err(Error::Interrupted);
            }
        }
        if self.is_primary() {
            primary::change(self.device(), || self.close())?;
        } else {
            host::blocking(|| self.close())??;
        }
        checks::show_warnings()
    }

    fn close(&self) -> Result<()> {
        CONTEXTS.lock().retain(|context| context.id() != self.id());
        let destroyed = self.link.close().ok_or_else(|| self.link.gone())?;
        self.queues.clear();
        self.locals.end();
        self.garbage.end();
        destroyed
    }

    pub fn attach(&self) -> Result<()> {
        self.check().map(|()| self.sharing.attach())
    }

    /// Lowers the use count, and destroys the context when it reaches zero.
    pub fn detach(self: &Arc<Self>) -> Result<()> {
        self.check()?;
        if self.sharing.detach() { Ok(()) } else { self.destroy() }
    }

    /// Never reused, so caches may be keyed on it.
    pub fn id(&self) -> u64 {
        self.facts.id
    }

    pub fn raw(&self) -> RawContext {
        self.link.raw
    }

    pub fn device(&self) -> Device {
        self.link.device
    }

    pub fn is_gpu(&self) -> bool {
        self.link.gpu
    }

    /// Whether it is [`Self::host`].
    #[inline]
    pub fn is_host(&self) -> bool {
        self.link.device == Device::HOST
    }

    /// In the host's context, where no work waits in a queue, shows `touch` the allocation that starts at an address.
    #[inline]
    pub fn touch(&self, address: u64, touch: &mut dyn FnMut(&mut [u8])) {
        if self.is_host() {
            self.link.lasting_driver().memory_touch(address, touch);
        }
    }

    pub fn is_primary(&self) -> bool {
        self.link.primary
    }

    pub fn target(&self) -> Target {
        self.facts.target
    }

    /// The bytes of its device.
    pub fn total_memory(&self) -> u64 {
        self.facts.total_memory
    }

    pub fn multiprocessors(&self) -> u32 {
        self.facts.multiprocessors
    }

    #[inline]
    pub fn is_alive(&self) -> bool {
        self.link.is_alive()
    }

    #[inline]
    pub fn check(&self) -> Result<()> {
        self.link.check()
    }

    /// This context's one value of a type, dropped when the context is destroyed.
    pub fn local<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        self.locals.get()
    }

    /// Makes a driver call in this context.
    #[inline]
    pub(crate) fn call<T>(&self, call: impl FnOnce(&dyn Driver, RawContext) -> Result<T>) -> Result<T> {
        self.link.call(call).map_err(|error| self.explain(error))
    }

    /// Runs another library's call with this context alive and current on the native thread.
    pub fn with_raw<T>(&self, work: impl FnOnce() -> T) -> Result<T> {
        self.call(|driver, raw| driver.context_bind(raw).map(|()| work()))
    }

    /// A GPU reports a kernel's fault in whichever call comes next, and says nothing of the kernel.
    #[cold]
    pub(crate) fn explain(&self, error: Error) -> Error {
        if !self.is_gpu() || !error.status().is_some_and(status::is_kernel_fault) {
            return error;
        }
        let names = self.queues.unfinished_launches();
        let launches = if names.is_empty() { "none known".into() } else { names.join(", ") };
        error.reworded(|cause| {
            format!(
                "a kernel faulted: {cause}. Recent launches, oldest first: {launches}. The context is lost, and the \
                 GPU is safe to use again only in a new process. Set SGC_LAUNCH_BLOCKING=1 to raise at the faulty \
                 launch, or SGC_DEVICE=cpu to learn the thread and source line"
            )
        })
    }

    pub fn get(&self, setting: ContextSetting) -> Result<u64> {
        self.call(|driver, raw| driver.context_get(raw, setting))
    }

    pub fn set(&self, setting: ContextSetting, value: u64) -> Result<()> {
        // The driver waits for the device before it changes a limit.
        let is_limit = matches!(setting, ContextSetting::Limit(_));
        if is_limit {
            self.finish_work()?;
        }
        host::blocking(|| {
            let result = self.call(|driver, raw| driver.context_set(raw, setting, value));
            self.limit_changes.fetch_add(is_limit.into(), SeqCst);
            result
        })?
    }

    /// How often a limit has been set.
    pub(crate) fn limit_changes(&self) -> u64 {
        self.limit_changes.load(SeqCst)
    }

    /// Lets this context's kernels use the memory of `peer`, or stops them.
    pub fn set_peer_access(&self, peer: &Self, enable: bool) -> Result<()> {
        self.check()?;
        peer.check()?;
        let (ours, theirs) = (self.device().ordinal(), peer.device().ordinal());
        if !enable && !self.sharing.reaches(peer.id()) {
            let message = format!("access from device {ours} to device {theirs} is not enabled");
            return Err(Error::cuda(status::PEER_ACCESS_NOT_ENABLED, message));
        }
        if !self.device().can_access_peer(peer.device())? {
            return Err(Error::cuda(status::INVALID_DEVICE, format!("device {theirs} is no peer of device {ours}")));
        }
        self.finish_work()?;
        let _peer = peer.link.enter()?;
        self.call(|driver, raw| driver.context_peer_access(raw, peer.raw(), enable))?;
        self.sharing.set_peer(peer.id(), enable);
        Ok(())
    }

    /// Waits for the work of every stream, and releases what waited for an idle device.
    pub fn synchronize(&self) -> Result<()> {
        self.finish_work()?;
        if !self.is_gpu() && host::is_exclusive() {
            let living_threads = host::living_threads()?;
            self.call(|driver, raw| driver.context_report_fault(raw, &living_threads))?;
        }
        if self.is_idle()? {
            host::blocking(|| self.call(|driver, raw| driver.context_synchronize(raw)))??;
            self.sweep()?;
        }
        self.sound_alarms()
    }

    /// Has every later wait call `alarm`, and fail if that does, until it gives false.
    pub fn watch(&self, alarm: Alarm) {
        self.local::<Alarms>().add(alarm);
        self.is_watched.store(true, SeqCst);
    }

    /// Reports what queued work has found wrong. Every wait ends with this.
    #[inline]
    pub fn sound_alarms(&self) -> Result<()> {
        checks::show_warnings()?;
        if self.is_watched.load(SeqCst) { self.local::<Alarms>().sound() } else { Ok(()) }
    }

    /// Waits for the work of every stream.
    pub(crate) fn finish_work(&self) -> Result<()> {
        self.queues.finish().map_err(|error| self.explain(error))
    }

    pub(crate) fn is_idle(&self) -> Result<bool> {
        self.queues.are_idle().map_err(|error| self.explain(error))
    }

    /// Releases something once the device is idle.
    pub(crate) fn discard(&self, garbage: Garbage) {
        if !self.link.is_forked() {
            self.garbage.add(garbage);
        }
    }

    /// Releases what was discarded. The device should be idle.
    pub(crate) fn sweep(&self) -> Result<()> {
        self.garbage.sweep(&self.link).map_err(|error| self.explain(error))
    }

    /// Releases what was discarded if that needs no wait, or if there is much of it.
    pub(crate) fn tidy(&self) -> Result<()> {
        match self.is_idle()? {
            true => self.sweep(),
            false if self.garbage.weight() > 4 * Pressure::HOST_FLOOR => self.synchronize(),
            false => Ok(()),
        }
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
}
