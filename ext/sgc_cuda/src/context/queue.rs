//! The ledger of one stream: how far its work has come, and what that work keeps alive.
//!
//! Resources are held in batches. A batch is sealed every so often, or by a wait, and let go once the stream is
//! known to have passed it. A resource used by many launches in a row is held once, so a launch pays one comparison.

use std::any::Any;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use crate::context::next_id;
use crate::driver::RawStream;
use crate::sync::Lock;
use crate::{Context, Event, Result};

/// Operations between two looks at the stream's progress.
const BATCH: u64 = 256;
/// Operations that may be outstanding. The driver's own queue is a little longer, and blocks when it is full, where
/// no interrupt reaches it.
const DEPTH: u64 = 3 * BATCH;
const RECENT_LAUNCHES: usize = 4;

pub type Resource = Arc<dyn Any + Send + Sync>;

/// Remembers the batch that last took hold of a resource.
#[derive(Default)]
pub struct HeldIn(AtomicU64);

pub struct Queue {
    context: Weak<Context>,
    pub raw: RawStream,
    pub non_blocking: bool,
    ledger: Lock<Ledger>,
    /// Operations since the last marker; kept outside the lock for the launch path.
    unmarked: AtomicU64,
}

#[derive(Default)]
pub struct Ledger {
    submitted: u64,
    finished: u64,
    batch: u64,
    held: Vec<Resource>,
    sealed: VecDeque<Sealed>,
    /// Kernel names, each with the count of operations at its latest launch.
    launches: VecDeque<(u64, Arc<str>)>,
}

struct Sealed {
    upto: u64,
    marker: Option<Arc<Event>>,
    _held: Vec<Resource>,
}

impl Ledger {
    #[inline]
    pub fn hold<T: Any + Send + Sync>(&mut self, resource: &Arc<T>, held_in: &HeldIn) {
        if held_in.0.load(Relaxed) != self.batch {
            held_in.0.store(self.batch, Relaxed);
            self.held.push(resource.clone());
        }
    }

    #[inline]
    pub fn note_launch(&mut self, name: &Arc<str>) {
        match self.launches.back_mut() {
            Some((at, last)) if Arc::ptr_eq(last, name) => *at = self.submitted,
            _ => {
                if self.launches.len() == RECENT_LAUNCHES {
                    self.launches.pop_front();
                }
                self.launches.push_back((self.submitted, name.clone()));
            }
        }
    }

    fn seal(&mut self) -> u64 {
        if self.submitted > self.sealed.back().map_or(self.finished, |batch| batch.upto) || !self.held.is_empty() {
            self.batch = next_id();
            self.sealed.push_back(Sealed { upto: self.submitted, marker: None, _held: std::mem::take(&mut self.held) });
        }
        self.submitted
    }
}

impl Queue {
    pub fn new(context: Weak<Context>, raw: RawStream, non_blocking: bool) -> Self {
        let ledger = Lock::new(Ledger { batch: next_id(), ..Ledger::default() });
        Self { context, raw, non_blocking, ledger, unmarked: AtomicU64::new(0) }
    }

    pub fn context(&self) -> Option<Arc<Context>> {
        self.context.upgrade()
    }

    /// Enters an operation that the driver has just been given.
    #[inline]
    pub fn enter(&self, hold: impl FnOnce(&mut Ledger)) {
        let mut ledger = self.ledger.lock();
        ledger.submitted += 1;
        self.unmarked.store(self.unmarked.load(Relaxed) + 1, Relaxed);
        hold(&mut ledger);
    }

    /// Called before an operation. Lets go of finished batches, and waits if the stream is far behind.
    #[inline]
    pub fn make_room(&self, context: &Arc<Context>) -> Result<()> {
        if self.unmarked.load(Relaxed) < BATCH { Ok(()) } else { self.catch_up(context) }
    }

    #[cold]
    fn catch_up(&self, context: &Arc<Context>) -> Result<()> {
        let (now, _) = self.mark(context)?;
        loop {
            let oldest = self.ledger.lock().sealed.iter().find_map(|batch| Some((batch.upto, batch.marker.clone()?)));
            let Some((upto, marker)) = oldest.filter(|(upto, _)| *upto < now) else { return Ok(()) };
            if now - upto + 2 * BATCH > DEPTH {
                marker.synchronize()?;
            } else if !marker.query()? {
                return Ok(());
            }
            self.retire(upto);
        }
    }

    /// Records an event after all the work entered so far, and gives it with the count of that work.
    pub fn mark(&self, context: &Arc<Context>) -> Result<(u64, Arc<Event>)> {
        let marker = Event::untimed(context)?;
        let upto = self.ledger.lock().seal();
        context.call(|driver, raw| driver.event_record(raw, marker.raw(), self.raw))?;
        self.unmarked.store(0, Relaxed);
        let mut ledger = self.ledger.lock();
        if let Some(batch) = ledger.sealed.iter_mut().rev().find(|batch| batch.upto == upto) {
            batch.marker.get_or_insert_with(|| marker.clone());
        }
        Ok((upto, marker))
    }

    /// Whether the stream is idle; if so, lets go of all that it held.
    pub fn query(&self, context: &Context) -> Result<bool> {
        let upto = self.ledger.lock().seal();
        let idle = context.call(|driver, raw| driver.stream_query(raw, self.raw))?;
        if idle {
            self.retire(upto);
        }
        Ok(idle)
    }

    /// Waits for the work entered so far, but not for what other threads add meanwhile.
    pub fn finish(&self, context: &Arc<Context>) -> Result<()> {
        let (upto, marker) = self.mark(context)?;
        marker.synchronize()?;
        self.retire(upto);
        Ok(())
    }

    pub fn is_pending(&self) -> bool {
        let ledger = self.ledger.lock();
        ledger.submitted > ledger.finished
    }

    /// The kernels launched last that are not known to have finished, oldest first.
    pub fn unfinished_launches(&self) -> Vec<Arc<str>> {
        let ledger = self.ledger.lock();
        ledger.launches.iter().filter(|(at, _)| *at > ledger.finished).map(|(_, name)| name.clone()).collect()
    }

    pub fn retire_all(&self) {
        let upto = self.ledger.lock().seal();
        self.retire(upto);
    }

    fn retire(&self, upto: u64) {
        let mut ledger = self.ledger.lock();
        ledger.finished = ledger.finished.max(upto);
        if ledger.finished == ledger.submitted {
            self.unmarked.store(0, Relaxed);
        }
        let count = ledger.sealed.iter().take_while(|batch| batch.upto <= upto).count();
        let done: Vec<Sealed> = ledger.sealed.drain(..count).collect();
        // Dropping a resource takes other locks.
        drop(ledger);
        drop(done);
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        if let Some(context) = self.context().filter(|_| self.raw != RawStream::DEFAULT)
            && let Ok(driver) = context.enter()
        {
            let _ = driver.stream_destroy(context.raw(), self.raw);
        }
    }
}
