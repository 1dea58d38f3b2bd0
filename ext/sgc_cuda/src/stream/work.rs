//! A stream of work on a device, or a recording of such work.

mod copy;
mod graph;
mod launch;
mod progress;
mod queue;
mod staging;

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

pub use self::copy::Rectangle;
use self::graph::Capture;
pub use self::graph::Graph;
pub use self::launch::Args;
use self::queue::Ledger;
pub(crate) use self::queue::{HeldIn, Queue};
use crate::driver::{Driver, MemoryKind, NON_BLOCKING, Op, RawContext, RawStream};
use crate::{Allocation, Context, Error, Event, Function, HostMemory, Result, status};

#[derive(Clone)]
pub struct Stream {
    context: Arc<Context>,
    kind: Kind,
}

#[derive(Clone)]
enum Kind {
    Default,
    Own(Arc<Queue>),
    Capture(Arc<Capture>),
}

/// What an operation needs kept alive until it ends.
#[derive(Clone, Copy, Default)]
struct Uses<'a> {
    device: &'a [Arc<Allocation>],
    host: &'a [Arc<HostMemory>],
    function: Option<&'a Function>,
}

impl Stream {
    pub fn create(context: &Arc<Context>, flags: u32, priority: i32) -> Result<Self> {
        context.is_idle()?;
        let raw = context.call(|driver, raw| driver.stream_create(raw, flags, priority))?;
        let queue = Arc::new(Queue::new(Arc::downgrade(context), raw, flags & NON_BLOCKING != 0));
        context.queues.lock().push(queue.clone());
        Ok(Self::live(context.clone(), Some(queue)))
    }

    fn live(context: Arc<Context>, queue: Option<Arc<Queue>>) -> Self {
        Self { context, kind: queue.map_or(Kind::Default, Kind::Own) }
    }

    /// The least and the greatest priority; the greatest is the lower number.
    pub fn priorities(context: &Context) -> Result<(i32, i32)> {
        context.call(|driver, raw| driver.stream_priorities(raw))
    }

    /// Gives the stream up. The driver's own goes once its work has ended and no other handle is left.
    pub fn release(self) -> Result<()> {
        let Self { context, kind } = self;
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

    pub fn is_capture(&self) -> bool {
        matches!(self.kind, Kind::Capture(_))
    }

    pub fn query(&self) -> Result<bool> {
        let others_busy = matches!(self.kind, Kind::Default) && self.context.blocking_streams_busy()?;
        Ok(self.queue()?.query(&self.context)? && !others_busy)
    }

    pub fn synchronize(&self) -> Result<()> {
        if !self.query()? {
            self.queue()?.finish(&self.context)?;
            if matches!(self.kind, Kind::Default) {
                self.context.blocking_streams_busy()?;
            }
        }
        Ok(())
    }

    pub fn record(&self, event: &Event) -> Result<()> {
        event.context().check()?;
        self.same_context(event.context(), "event")?;
        self.enqueue(&[], |driver, context, stream| driver.event_record(context, event.raw(), stream), |_| ())
    }

    /// Makes later work wait for the event, which may belong to another context.
    pub fn wait(&self, event: &Event) -> Result<()> {
        let wait = |driver: &dyn Driver, context, stream| {
            let _alive = event.context().enter()?;
            driver.stream_wait_event(context, stream, event.raw())
        };
        self.enqueue(&[], wait, |_| ())
    }

    /// Lets another library queue work that uses these allocations.
    pub fn foreign<T>(&self, uses: &[&Arc<Allocation>], work: impl FnOnce(RawStream) -> Result<T>) -> Result<T> {
        let uses: Vec<_> = uses.iter().copied().cloned().collect();
        self.enqueue(&uses, |driver, context, stream| driver.context_bind(context).and_then(|()| work(stream)), |_| ())
    }

    #[inline]
    fn queue(&self) -> Result<&Arc<Queue>> {
        match &self.kind {
            Kind::Default => Ok(&self.context.default_queue),
            Kind::Own(queue) => Ok(queue),
            Kind::Capture(_) => Err(graph::not_recordable("a wait, an event or a read of results")),
        }
    }

    #[inline]
    fn same_context(&self, other: &Arc<Context>, what: &str) -> Result<()> {
        if Arc::ptr_eq(&self.context, other) {
            return Ok(());
        }
        self.context.check()?;
        other.check()?;
        Err(Error::cuda(status::INVALID_HANDLE, format!("the stream and the {what} belong to different contexts")))
    }

    /// Queues an operation, or records it.
    ///
    /// `uses` must hold all the host memory that `op` names, and a launch's parameters must have been checked.
    #[inline]
    #[allow(unsafe_code)]
    fn submit(&self, op: &Op<'_>, uses: Uses<'_>) -> Result<()> {
        if let Kind::Capture(capture) = &self.kind {
            self.context.check()?;
            return capture.record(op, uses);
        }
        let submit = |driver: &dyn Driver, context, stream| {
            uses.host.iter().try_for_each(|memory| memory.lend_to(&self.context))?;
            // SAFETY: the ledger keeps the page-locked memory of `uses` registered until the work has ended, and
            // `launch` has checked the parameters' length.
            unsafe { driver.submit(context, stream, op) }
        };
        self.enqueue(uses.device, submit, |ledger| {
            uses.host.iter().for_each(|memory| ledger.hold(memory, &memory.held_in));
            if let Some(function) = uses.function {
                ledger.hold(&function.module, &function.module.held_in);
                ledger.note_launch(&function.name);
            }
        })
    }

    /// The one way into the driver's queue: orders the allocations, makes the call, and enters it in the ledger.
    #[inline]
    fn enqueue<T>(
        &self,
        allocations: &[Arc<Allocation>],
        call: impl FnOnce(&dyn Driver, RawContext, RawStream) -> Result<T>,
        hold: impl FnOnce(&mut Ledger),
    ) -> Result<T> {
        let queue = self.queue()?;
        queue.make_room(&self.context)?;
        allocations.iter().try_for_each(|allocation| self.order(queue, allocation))?;
        let result = self.context.call(|driver, context| call(driver, context, queue.raw));
        // Work may be queued even by a call that fails, as when it reports an earlier fault.
        queue.enter(|ledger| {
            for allocation in allocations {
                // The pool frees in the default stream's order, so that stream need not hold its memory.
                if !(matches!(self.kind, Kind::Default) && self.is_home(allocation) && allocation.is_pooled()) {
                    ledger.hold(allocation, &allocation.held_in);
                }
            }
            hold(ledger);
        });
        result
    }

    #[inline]
    fn is_home(&self, allocation: &Allocation) -> bool {
        Arc::ptr_eq(allocation.context(), &self.context)
    }

    /// Orders this stream's use of an allocation with its use by its own context's default stream.
    ///
    /// The driver does that for ordinary streams. For those of other contexts, and for arrays on non-blocking
    /// streams, it is done here with events, once each time the memory changes sides.
    #[inline]
    fn order(&self, queue: &Arc<Queue>, allocation: &Allocation) -> Result<()> {
        allocation.check()?;
        let away = !self.is_home(allocation) || (queue.non_blocking && allocation.kind() != MemoryKind::Plain);
        if away || allocation.is_away() { self.change_sides(queue, allocation, away) } else { Ok(()) }
    }

    #[cold]
    fn change_sides(&self, queue: &Arc<Queue>, allocation: &Allocation, away: bool) -> Result<()> {
        let home = allocation.context();
        if !away {
            return allocation.come_home().iter().try_for_each(|visited| follow(&home.default_queue, visited));
        }
        if !self.is_home(allocation) {
            home.lent.store(true, SeqCst);
        }
        if !allocation.has_visited(queue) {
            follow(queue, &home.default_queue)?;
            allocation.visit(queue);
        }
        Ok(())
    }
}

/// Makes `follower` wait for the work now in `leader`.
fn follow(follower: &Queue, leader: &Queue) -> Result<()> {
    let (Some(context), Some(leading)) = (follower.context(), leader.context().filter(|c| c.is_alive())) else {
        return Ok(());
    };
    let (_, marker) = leader.mark(&leading)?;
    let _alive = leading.enter()?;
    context.call(|driver, raw| driver.stream_wait_event(raw, follower.raw, marker.raw()))?;
    follower.enter(|_| ());
    Ok(())
}
