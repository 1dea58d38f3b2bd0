//! The ledger of one stream: how far its work has come, and what that work keeps alive.
//!
//! Resources are held in batches. A batch is sealed every so often, or by a wait, and let go once the stream is
//! known to have passed it. A resource used by many launches in a row is held once, so a launch pays one comparison.

use std::any::Any;
use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

const RECENT_LAUNCHES: usize = 4;

pub type Resource = Arc<dyn Any + Send + Sync>;

/// Remembers the batch that last took hold of a resource.
#[derive(Default)]
pub struct HeldIn(AtomicU64);

/// `M` marks the point in the stream at which a batch ends.
pub struct Ledger<M> {
    submitted: u64,
    finished: u64,
    /// The number of the open batch. No two batches of any ledgers share one.
    batch: u64,
    held: Vec<Resource>,
    sealed: VecDeque<Batch<M>>,
    /// Kernel names, each with the count of operations at its latest launch.
    launches: VecDeque<(u64, Arc<str>)>,
}

pub struct Batch<M> {
    upto: u64,
    marker: Option<M>,
    _held: Vec<Resource>,
}

fn next_batch() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Relaxed)
}

impl<M: Clone> Ledger<M> {
    pub fn new() -> Self {
        let (held, sealed, launches) = Default::default();
        Self { submitted: 0, finished: 0, batch: next_batch(), held, sealed, launches }
    }

    /// Counts an operation that the driver has just been given. What is held next is held for it.
    #[inline]
    pub fn count_operation(&mut self) {
        self.submitted += 1;
    }

    #[inline]
    pub fn hold<T: Any + Send + Sync>(&mut self, resource: &Arc<T>, held_in: &HeldIn) {
        if held_in.0.load(Relaxed) != self.batch {
            held_in.0.store(self.batch, Relaxed);
            self.held.push(resource.clone());
        }
    }

    #[inline(always)]
    pub fn note_launch(&mut self, name: &Arc<str>) {
        match self.launches.back_mut() {
            Some((at, last)) if Arc::ptr_eq(last, name) => *at = self.submitted,
            _ => self.note_other_launch(name),
        }
    }

    fn note_other_launch(&mut self, name: &Arc<str>) {
        if self.launches.len() == RECENT_LAUNCHES {
            self.launches.pop_front();
        }
        self.launches.push_back((self.submitted, name.clone()));
    }

    /// Ends the open batch, and gives the count of operations so far.
    pub fn seal(&mut self) -> u64 {
        if self.submitted > self.sealed.back().map_or(self.finished, |batch| batch.upto) || !self.held.is_empty() {
            self.batch = next_batch();
            self.sealed.push_back(Batch { upto: self.submitted, marker: None, _held: std::mem::take(&mut self.held) });
        }
        self.submitted
    }

    /// Notes a marker that the stream reaches only after its first `upto` operations.
    pub fn set_marker(&mut self, upto: u64, marker: &M) {
        if let Some(batch) = self.sealed.iter_mut().rev().find(|batch| batch.upto == upto) {
            batch.marker.get_or_insert_with(|| marker.clone());
        }
    }

    /// The first marker of a batch that is still held, with the count of operations before it.
    pub fn oldest_marker(&self) -> Option<(u64, M)> {
        self.sealed.iter().find_map(|batch| Some((batch.upto, batch.marker.clone()?)))
    }

    /// Notes that the first `upto` operations have ended, and gives their batches. Dropping those takes other locks.
    #[must_use]
    pub fn retire(&mut self, upto: u64) -> Vec<Batch<M>> {
        self.finished = self.finished.max(upto);
        let count = self.sealed.iter().take_while(|batch| batch.upto <= upto).count();
        self.sealed.drain(..count).collect()
    }

    pub fn is_pending(&self) -> bool {
        self.submitted > self.finished
    }

    /// The kernels launched last that are not known to have finished, oldest first.
    pub fn unfinished_launches(&self) -> Vec<Arc<str>> {
        self.launches.iter().filter(|(at, _)| *at > self.finished).map(|(_, name)| name.clone()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    type Used = Arc<HeldIn>;

    fn queue_a_use(ledger: &mut Ledger<u64>, resource: &Used) {
        ledger.count_operation();
        ledger.hold(resource, resource);
    }

    fn holders(resource: &Used) -> usize {
        Arc::strong_count(resource) - 1
    }

    #[test]
    fn many_uses_in_a_row_hold_a_resource_once() {
        let (mut ledger, resource) = (Ledger::new(), Used::default());
        (0..100).for_each(|_| queue_a_use(&mut ledger, &resource));
        assert_eq!((holders(&resource), ledger.seal()), (1, 100));
        drop(ledger.retire(99));
        assert!(ledger.is_pending() && holders(&resource) == 1);
        drop(ledger.retire(100));
        assert!(!ledger.is_pending() && holders(&resource) == 0);
    }

    #[test]
    fn markers_come_oldest_first_and_go_with_their_batches() {
        let mut ledger = Ledger::new();
        for marker in [None, Some(20), Some(30)] {
            ledger.count_operation();
            let upto = ledger.seal();
            marker.inspect(|marker| ledger.set_marker(upto, marker));
        }
        assert_eq!(ledger.oldest_marker(), Some((2, 20)));
        assert_eq!(ledger.retire(2).len(), 2);
        assert_eq!(ledger.oldest_marker(), Some((3, 30)));
    }

    #[test]
    fn it_names_the_last_few_kernels_that_may_be_running() {
        let mut ledger = Ledger::<u64>::new();
        let names = ["a", "b", "c", "d", "e"].map(Arc::<str>::from);
        for index in [0, 1, 2, 3, 3, 4] {
            ledger.count_operation();
            ledger.note_launch(&names[index]);
        }
        assert_eq!(ledger.unfinished_launches(), names[1..]);
        drop(ledger.retire(4));
        assert_eq!(ledger.unfinished_launches(), names[3..]);
    }

    /// Two streams share resources, and seal and retire at random. The model is the last use of each on each stream.
    #[test]
    fn a_resource_is_held_until_its_last_use_on_every_stream_has_ended() {
        let resources: [Used; 5] = Default::default();
        let mut ledgers = [Ledger::new(), Ledger::new()];
        let (mut last_uses, mut seals) = ([[0; 5]; 2], [vec![0], vec![0]]);
        let mut seed = 0x9E37_79B9_7F4A_7C15_u64;
        let mut random = |below: usize| {
            seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            (seed >> 33) as usize % below
        };
        for _ in 0..20_000 {
            let (stream, which) = (random(2), random(5));
            let ledger = &mut ledgers[stream];
            match random(4) {
                0 => seals[stream].push(ledger.seal()),
                1 => drop(ledger.retire(*seals[stream].iter().rev().take(1 + random(3)).min().unwrap())),
                _ => {
                    queue_a_use(ledger, &resources[which]);
                    last_uses[stream][which] = ledger.submitted;
                }
            }
            for (which, resource) in resources.iter().enumerate() {
                let in_use = (0..2).any(|stream| last_uses[stream][which] > ledgers[stream].finished);
                assert_eq!(holders(resource) > 0, in_use);
            }
        }
    }
}
