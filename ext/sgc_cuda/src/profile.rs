//! Records what the whole process launches while anyone asks for that.

use std::hash::{BuildHasher, Hash};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use foldhash::fast::FixedState;
use foldhash::{HashMap, HashSet};

use crate::checks::{Counts, CountsSlot, SourceLine};
use crate::driver::RawStream;
use crate::event::Event;
use crate::sync::Lock;
use crate::{Error, Result};

/// The length of `RECORDINGS`, which a launch reads without the lock.
static OPEN: AtomicUsize = AtomicUsize::new(0);
static RECORDINGS: Lock<Vec<Arc<Lock<Recording>>>> = Lock::new(Vec::new());
/// A hash of each program that this process has met.
static PROGRAMS: Lock<Option<HashSet<u64>>> = Lock::new(None);

/// What a profile says of a piece of work.
#[derive(Clone)]
pub struct Label {
    pub name: Arc<str>,
    pub source: Option<Arc<str>>,
}

/// Work that was queued between two events.
pub(crate) struct Queued {
    pub label: Label,
    pub stream: RawStream,
    pub start: Arc<Event>,
    pub stop: Arc<Event>,
    pub counts: Vec<CountsSlot>,
}

#[derive(Default)]
struct Recording {
    queued: Vec<Arc<Queued>>,
    new_programs: u64,
}

/// Records until it is finished or dropped.
pub struct Recorder(Arc<Lock<Recording>>);

pub struct Profile {
    pub launches: Vec<Launch>,
    pub new_programs: u64,
}

pub struct Launch {
    pub label: Label,
    /// Its context's id and its stream.
    pub track: (u64, RawStream),
    /// Milliseconds from the start of its context's first launch, and how many it took. None if its context has gone.
    pub times: Option<(f32, f32)>,
    /// What the CPU device has counted, for each line of each of its kernels.
    pub lines: Vec<(Option<SourceLine>, Counts)>,
}

#[inline]
pub fn is_recording() -> bool {
    OPEN.load(Relaxed) > 0
}

pub(crate) fn add(queued: Queued) {
    let queued = Arc::new(queued);
    RECORDINGS.lock().iter().for_each(|recording| recording.lock().queued.push(queued.clone()));
}

/// Counts a program, unless this process has met it before.
pub fn note_program(program: impl Hash) {
    if PROGRAMS.lock().get_or_insert_default().insert(FixedState::default().hash_one(program)) {
        RECORDINGS.lock().iter().for_each(|recording| recording.lock().new_programs += 1);
    }
}

impl Recorder {
    pub fn start() -> Self {
        let recording = Arc::<Lock<Recording>>::default();
        RECORDINGS.lock().push(recording.clone());
        OPEN.fetch_add(1, Relaxed);
        Self(recording)
    }

    /// Stops, and waits for the work that it has recorded.
    pub fn finish(self) -> Result<Profile> {
        let Recording { queued, new_programs } = std::mem::take(&mut *self.0.lock());
        drop(self);
        let mut origins = HashMap::default();
        let mut launches = Vec::new();
        for work in &queued {
            let context = work.start.context();
            let origin: &Arc<Event> = origins.entry(context.id()).or_insert(&work.start);
            let times = || -> Result<_, Error> {
                work.stop.synchronize()?;
                Ok((origin.elapsed_ms(&work.start)?, work.start.elapsed_ms(&work.stop)?))
            };
            let times = context.is_alive().then(times).transpose()?;
            let lines = work.counts.iter().filter_map(|slot| slot.get().cloned()).flatten().collect();
            launches.push(Launch { label: work.label.clone(), track: (context.id(), work.stream), times, lines });
        }
        Ok(Profile { launches, new_programs })
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        OPEN.fetch_sub(1, Relaxed);
        RECORDINGS.lock().retain(|recording| !Arc::ptr_eq(recording, &self.0));
    }
}
