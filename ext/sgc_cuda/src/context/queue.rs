//! A stream of the driver, with the ledger of its work.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::ledger;
use super::link::Link;
use super::marker::{Marker, UNTIMED};
use crate::Result;
use crate::driver::RawStream;
use crate::sync::Lock;

/// Operations between two looks at the stream's progress.
const BATCH: u64 = 256;
/// Operations that may be outstanding. The driver's own queue is a little longer, and blocks when it is full, where
/// no interrupt reaches it.
const DEPTH: u64 = 3 * BATCH;

pub type Ledger = ledger::Ledger<Arc<Marker>>;

pub struct Queue {
    link: Arc<Link>,
    pub raw: RawStream,
    pub non_blocking: bool,
    ledger: Lock<Ledger>,
    /// Operations since the last marker; kept outside the lock for the launch path.
    unmarked: AtomicU64,
    /// A marker that has been passed, which costs less to record again than to make anew.
    spare: Lock<Option<Marker>>,
}

impl Queue {
    /// Takes over a stream of the driver.
    pub fn new(link: &Arc<Link>, raw: RawStream, non_blocking: bool) -> Self {
        Self {
            link: link.clone(),
            raw,
            non_blocking,
            ledger: Lock::new(Ledger::new()),
            unmarked: AtomicU64::new(0),
            spare: Lock::default(),
        }
    }

    /// Enters an operation that the driver has just been given.
    #[inline(always)]
    pub fn enter(&self, hold: impl FnOnce(&mut Ledger)) {
        let mut ledger = self.ledger.lock();
        ledger.count_operation();
        self.unmarked.store(self.unmarked.load(Relaxed) + 1, Relaxed);
        hold(&mut ledger);
    }

    /// Called before an operation. Lets go of finished batches, and waits if the stream is far behind.
    #[inline]
    pub fn make_room(&self) -> Result<()> {
        if self.has_room() { Ok(()) } else { self.catch_up() }
    }

    #[inline]
    pub fn has_room(&self) -> bool {
        self.unmarked.load(Relaxed) < BATCH
    }

    #[cold]
    fn catch_up(&self) -> Result<()> {
        let (now, _) = self.mark()?;
        loop {
            let oldest = self.ledger.lock().oldest_marker();
            let Some((upto, marker)) = oldest.filter(|(upto, _)| *upto < now) else { return Ok(()) };
            if now - upto + 2 * BATCH > DEPTH {
                marker.wait()?;
            } else if !marker.is_reached()? {
                return Ok(());
            }
            self.retire(upto);
            let _replaced = std::mem::replace(&mut *self.spare.lock(), Arc::into_inner(marker));
        }
    }

    /// Records a marker after all the work entered so far, and gives it with the count of that work.
    fn mark(&self) -> Result<(u64, Arc<Marker>)> {
        let spare = self.spare.lock().take();
        let marker = Arc::new(spare.map_or_else(|| Marker::create(&self.link, UNTIMED), Ok)?);
        let upto = self.ledger.lock().seal();
        self.link.call(|driver, context| driver.event_record(context, marker.raw, self.raw))?;
        self.unmarked.store(0, Relaxed);
        self.ledger.lock().set_marker(upto, &marker);
        Ok((upto, marker))
    }

    /// Makes later work wait for the work now in `leader`, which may belong to another context.
    pub fn follow(&self, leader: &Self) -> Result<()> {
        if !leader.link.is_alive() {
            return Ok(());
        }
        let (_, marker) = leader.mark()?;
        let _alive = leader.link.enter()?;
        self.link.call(|driver, context| driver.stream_wait_event(context, self.raw, marker.raw))?;
        self.enter(|_| ());
        Ok(())
    }

    /// Whether the stream is idle; if so, lets go of all that it held.
    pub fn query(&self) -> Result<bool> {
        let upto = self.ledger.lock().seal();
        let idle = self.link.call(|driver, context| driver.stream_query(context, self.raw))?;
        if idle {
            self.retire(upto);
        }
        Ok(idle)
    }

    /// Waits for the work entered so far, but not for what other threads add meanwhile.
    pub fn finish(&self) -> Result<()> {
        let (upto, marker) = self.mark()?;
        marker.wait()?;
        self.retire(upto);
        Ok(())
    }

    pub fn is_pending(&self) -> bool {
        self.ledger.lock().is_pending()
    }

    pub fn unfinished_launches(&self) -> Vec<Arc<str>> {
        self.ledger.lock().unfinished_launches()
    }

    pub fn retire_all(&self) {
        let upto = self.ledger.lock().seal();
        self.retire(upto);
    }

    fn retire(&self, upto: u64) {
        let mut ledger = self.ledger.lock();
        let done = ledger.retire(upto);
        if !ledger.is_pending() {
            self.unmarked.store(0, Relaxed);
        }
        drop(ledger);
        drop(done);
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        if self.raw != RawStream::DEFAULT {
            self.link.release(|driver, context| driver.stream_destroy(context, self.raw));
        }
    }
}
