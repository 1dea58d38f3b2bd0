//! A stream of work on a device, or a recording of such work: the order of it, and the one way into it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use smallvec::SmallVec;

use super::capture::{Branch, Recording, Uses, ended, not_recordable, stray_variable};
use crate::context::{Context, Ledger, Queue};
use crate::driver::{Driver, MemoryKind, Op, RawContext, RawStream};
use crate::event::Event;
use crate::memory::Allocation;
use crate::memory::users::Usage;
use crate::profile::{self, Label};
use crate::sync::Lock;
use crate::{Error, Result, checks, status};

#[derive(Clone)]
pub struct Stream {
    context: Arc<Context>,
    kind: Kind,
    /// Whether its user calls [`Self::claim`] for what its work uses.
    claims: bool,
}

#[derive(Clone)]
enum Kind {
    Default,
    Own(Arc<Own>),
    Capture(Branch),
}

struct Own {
    queue: Arc<Queue>,
    /// A stream that waits for an event of a capture is a branch of that, until the capture ends.
    joined: Lock<Option<Branch>>,
    has_joined: AtomicBool,
}

impl PartialEq for Stream {
    fn eq(&self, other: &Self) -> bool {
        match (&self.kind, &other.kind) {
            (Kind::Default, Kind::Default) => Arc::ptr_eq(&self.context, &other.context),
            (Kind::Own(ours), Kind::Own(theirs)) => Arc::ptr_eq(ours, theirs),
            (Kind::Capture(ours), Kind::Capture(theirs)) => ours == theirs,
            _ => false,
        }
    }
}

impl Stream {
    pub fn create(context: &Arc<Context>, flags: u32, priority: i32) -> Result<Self> {
        let queue = context.queues.create(flags, priority).map_err(|error| context.explain(error))?;
        let own = Own { queue, joined: Lock::default(), has_joined: AtomicBool::new(false) };
        Ok(Self { context: context.clone(), kind: Kind::Own(Arc::new(own)), claims: false })
    }

    pub fn default_of(context: &Arc<Context>) -> Self {
        Self { context: context.clone(), kind: Kind::Default, claims: false }
    }

    /// The stream for work in `context` that names none, inside the block of `enclosing` if there is one.
    pub fn within(enclosing: Option<&Self>, context: &Arc<Context>) -> Self {
        enclosing.filter(|stream| stream.takes_work_of(context)).cloned().unwrap_or_else(|| Self::default_of(context))
    }

    /// Whether work in `context` goes here inside this stream's block. A capture takes that of any context, so that the
    /// work is refused rather than run at once.
    #[inline]
    pub fn takes_work_of(&self, context: &Arc<Context>) -> bool {
        self.is_capture() || Arc::ptr_eq(&self.context, context)
    }

    /// This stream, for array work, which must [`Self::claim`] the memory that it shares with other work.
    #[inline]
    #[must_use]
    pub fn for_arrays(self) -> Self {
        Self { claims: true, ..self }
    }

    /// Orders the array work that comes next after every other stream's use of an allocation, and later uses after it.
    /// Only reads by array work run side by side.
    #[inline]
    pub fn claim(&self, allocation: &Allocation, writes: bool) -> Result<()> {
        let usage = if writes { Usage::ArrayWrite } else { Usage::ArrayRead };
        if let Some(branch) = self.branch() {
            branch.claim(allocation, usage)
        } else if let Kind::Own(_) = self.kind {
            self.with_queue(|queue| allocation.users.enter(queue, usage))
        } else {
            Ok(())
        }
    }

    /// A stream that records its work instead of running it. Each replay replaces the memory of the `stand_ins`.
    pub fn capture(context: &Arc<Context>, stand_ins: &[Arc<Allocation>]) -> Result<Self> {
        context.check()?;
        Ok(Self { context: context.clone(), kind: Kind::Capture(Branch::begin(stand_ins)), claims: false })
    }

    /// A new branch of this capture, which starts where this stream has got to.
    pub fn fork(&self) -> Result<Self> {
        let branch = Branch::starting_at(&self.branch().ok_or_else(ended)?.point()?).ok_or_else(ended)?;
        Ok(Self { kind: Kind::Capture(branch), ..self.clone() })
    }

    /// What tells a capture from all others.
    pub fn capture_number(&self) -> Option<u64> {
        self.branch().map(|branch| branch.capture_number())
    }

    /// Where its work is recorded, unless that is run.
    #[inline]
    fn branch(&self) -> Option<Branch> {
        match &self.kind {
            Kind::Capture(branch) => Some(branch.clone()),
            Kind::Own(own) if own.has_joined.load(Relaxed) => Some(own.joined.lock().clone()?).filter(Branch::is_open),
            _ => None,
        }
    }

    pub(super) fn end_recording(&self) -> Result<Recording> {
        if let Kind::Capture(capture) = &self.kind { capture.end() } else { Err(ended()) }
    }

    /// Ends the recording, and drops it.
    pub fn discard_capture(&self) {
        drop(self.end_recording());
    }

    /// The least and the greatest priority; the greatest is the lower number.
    pub fn priorities(context: &Context) -> Result<(i32, i32)> {
        context.call(|driver, raw| driver.stream_priorities(raw))
    }

    /// Gives the stream up. The driver's own goes once its work has ended and no other handle is left.
    pub fn release(self) -> Result<()> {
        let Self { context, kind, .. } = self;
        drop(kind);
        context.check()?;
        context.is_idle().map(drop)
    }

    pub fn context(&self) -> &Arc<Context> {
        &self.context
    }

    pub fn raw(&self) -> RawStream {
        self.queue().map_or(RawStream::DEFAULT, |queue| queue.raw)
    }

    #[inline]
    pub fn is_capture(&self) -> bool {
        self.branch().is_some()
    }

    pub fn query(&self) -> Result<bool> {
        self.with_queue(|queue| {
            let others_busy = self.is_default() && self.context.queues.blocking_ones_are_busy()?;
            Ok(queue.query()? && !others_busy)
        })
    }

    pub fn synchronize(&self) -> Result<()> {
        if self.query()? {
            return self.context.sound_alarms();
        }
        self.with_queue(|queue| {
            queue.finish()?;
            if self.is_default() {
                self.context.queues.blocking_ones_are_busy()?;
            }
            self.context.sound_alarms()
        })
    }

    /// Waits until an operation queued now would start.
    ///
    /// An empty stream counts as idle while the default stream works, yet its next operation would wait for that.
    pub(super) fn drain(&self) -> Result<()> {
        if !self.is_default() && !self.queue()?.non_blocking && self.context.queues.default.is_pending() {
            return self.with_queue(|queue| queue.finish()).and_then(|()| self.context.sound_alarms());
        }
        self.synchronize()
    }

    /// Waits until all the work that must come before this stream's use of the allocations has ended.
    pub(crate) fn await_turn(&self, allocations: &[Arc<Allocation>]) -> Result<()> {
        self.with_queue(|queue| allocations.iter().try_for_each(|allocation| self.order(queue, allocation)))?;
        self.drain()
    }

    pub fn record(&self, event: &Event) -> Result<()> {
        event.context().check()?;
        self.same_context(event.context(), "event")?;
        let point = self.branch().map(|branch| branch.point()).transpose()?;
        let is_recorded = point.is_some();
        *event.recorded.lock() = point;
        if is_recorded {
            return Ok(());
        }
        self.enqueue(&[], |driver, context, stream| driver.event_record(context, event.raw(), stream), |_| ())
    }

    /// Makes later work wait for the event, which may belong to another context.
    pub fn wait(&self, event: &Event) -> Result<()> {
        let point = event.recorded.lock().clone();
        if let Some(branch) = self.branch() {
            return branch.follow(point);
        }
        if let (Kind::Own(own), Some(branch)) = (&self.kind, point.as_ref().and_then(Branch::starting_at)) {
            self.same_context(event.context(), "event")?;
            let _left = own.joined.lock().replace(branch);
            own.has_joined.store(true, Relaxed);
            return Ok(());
        }
        event.check_live()?;
        let wait = |driver: &dyn Driver, context, stream| {
            let _alive = event.context().link.enter()?;
            driver.stream_wait_event(context, stream, event.raw())
        };
        self.enqueue(&[], wait, |_| ())
    }

    /// Runs `work`, which queues one piece of work here, and times that for any profile being recorded.
    #[inline]
    pub fn profiled(&self, label: impl FnOnce() -> Label, work: impl FnOnce() -> Result<()>) -> Result<()> {
        let start = if profile::is_recording() && !self.is_capture() { Some(self.timed_event()?) } else { None };
        let Some(start) = start else { return work() };
        let counts = checks::count(work)?;
        profile::add(profile::Queued { stop: self.timed_event()?, start, label: label(), stream: self.raw(), counts });
        Ok(())
    }

    #[cold]
    fn timed_event(&self) -> Result<Arc<Event>> {
        let event = Event::create(&self.context, 0)?;
        self.record(&event).map(|()| event)
    }

    /// Lets another library queue work that uses these allocations.
    pub fn foreign<T>(&self, uses: &[&Arc<Allocation>], work: impl FnOnce(RawStream) -> Result<T>) -> Result<T> {
        let uses: Vec<_> = uses.iter().copied().cloned().collect();
        self.enqueue(&uses, |driver, context, stream| driver.context_bind(context).and_then(|()| work(stream)), |_| ())
    }

    #[inline]
    fn is_default(&self) -> bool {
        matches!(self.kind, Kind::Default)
    }

    /// Runs calls on the queue, and explains a kernel's fault that they report.
    #[inline]
    fn with_queue<T>(&self, work: impl FnOnce(&Arc<Queue>) -> Result<T>) -> Result<T> {
        work(self.queue()?).map_err(|error| self.context.explain(error))
    }

    #[inline]
    pub(super) fn queue(&self) -> Result<&Arc<Queue>> {
        match &self.kind {
            Kind::Default => Ok(&self.context.queues.default),
            Kind::Own(own) if !self.is_capture() => Ok(&own.queue),
            _ => Err(not_recordable("a wait or a read of results")),
        }
    }

    #[inline]
    pub(super) fn same_context(&self, other: &Arc<Context>, what: &str) -> Result<()> {
        if Arc::ptr_eq(&self.context, other) {
            return Ok(());
        }
        self.context.check()?;
        other.check()?;
        Err(Error::cuda(status::INVALID_HANDLE, format!("the stream and the {what} belong to different contexts")))
    }

    /// Queues an operation, or records it.
    ///
    /// # Safety
    /// `uses` must hold all the host memory that `op` names, and a launch's parameters must have the kernel's length.
    #[inline]
    #[allow(unsafe_code)]
    pub(super) unsafe fn submit(&self, op: &Op<'_>, uses: Uses<'_>) -> Result<()> {
        if let Some(branch) = self.branch() {
            self.context.check()?;
            return branch.record(op, uses, self.claims);
        }
        if !uses.variables.is_empty() {
            return Err(stray_variable());
        }
        let submit = |driver: &dyn Driver, context, stream| {
            uses.host.iter().try_for_each(|memory| memory.lend_to(&self.context))?;
            let _peers_alive = match op {
                Op::Copy { peers: Some(_), .. } | Op::Copy2D { peers: Some(_), .. } => {
                    let passes = uses.device.iter().map(|allocation| allocation.context().link.enter());
                    Some(passes.collect::<Result<SmallVec<[_; 2]>>>()?)
                }
                _ => None,
            };
            // SAFETY: the ledger keeps the page-locked memory of `uses` registered until the work has ended, and the
            // caller vouches for the rest.
            unsafe { driver.submit(context, stream, op) }
        };
        self.enqueue(uses.device, submit, |ledger| {
            uses.host.iter().for_each(|memory| ledger.hold(memory, &memory.held_in));
            uses.function.inspect(|function| function.note_launch(ledger));
        })
    }

    /// The one way into the driver's queue: orders the allocations, makes the call, and enters it in the ledger.
    #[inline]
    pub(super) fn enqueue<T>(
        &self,
        allocations: &[Arc<Allocation>],
        call: impl FnOnce(&dyn Driver, RawContext, RawStream) -> Result<T>,
        hold: impl FnOnce(&mut Ledger),
    ) -> Result<T> {
        self.with_queue(|queue| {
            queue.make_room()?;
            allocations.iter().try_for_each(|allocation| self.order(queue, allocation))?;
            let result = self.context.link.call(|driver, context| call(driver, context, queue.raw));
            // Work may be queued even by a call that fails, as when it reports an earlier fault.
            queue.enter(|ledger| {
                self.hold(ledger, allocations);
                hold(ledger);
            });
            result
        })
    }

    /// Enters work that was given to the driver some time after [`Self::enqueue`] had ordered its allocations.
    pub(super) fn enter(&self, allocations: &[Arc<Allocation>]) -> Result<()> {
        self.queue().map(|queue| queue.enter(|ledger| self.hold(ledger, allocations)))
    }

    #[inline]
    fn hold(&self, ledger: &mut Ledger, allocations: &[Arc<Allocation>]) {
        for allocation in allocations {
            // The pool frees in the default stream's order, so that stream need not hold its memory.
            if !(self.is_default() && self.is_home(allocation) && allocation.is_pooled()) {
                ledger.hold(allocation, &allocation.held_in);
            }
        }
    }

    #[inline]
    pub(super) fn is_home(&self, allocation: &Allocation) -> bool {
        Arc::ptr_eq(allocation.context(), &self.context)
    }

    /// Orders this stream's use of an allocation with its use by its own context's default stream.
    ///
    /// The driver does that for ordinary streams. For those of other contexts, and for arrays on non-blocking
    /// streams, it is done here with events, once each time the memory changes sides.
    #[inline]
    fn order(&self, queue: &Arc<Queue>, allocation: &Allocation) -> Result<()> {
        allocation.check()?;
        if !self.is_default() && !self.claims && allocation.kind() != MemoryKind::Plain {
            allocation.users.enter(queue, Usage::Other)?;
        }
        let away = !self.is_home(allocation) || (queue.non_blocking && allocation.kind() != MemoryKind::Plain);
        if away || allocation.is_away() { self.change_sides(queue, allocation, away) } else { Ok(()) }
    }

    #[cold]
    fn change_sides(&self, queue: &Arc<Queue>, allocation: &Allocation, away: bool) -> Result<()> {
        let home = allocation.context();
        if !away {
            return allocation.come_home().iter().try_for_each(|visited| home.queues.default.follow(visited));
        }
        if !self.is_home(allocation) {
            home.sharing.lend();
        }
        if !allocation.has_visited(queue) {
            queue.follow(&home.queues.default)?;
            allocation.visit(queue);
        }
        Ok(())
    }
}
