//! Runs blocks ahead of their turn, on all the workers at once.
//!
//! The workers take chunks of blocks in order. Memory stays as it is meanwhile, and each chunk has a journal. The chunks
//! are then kept up to the first that read what an earlier one wrote, or that did something which only a block in its
//! turn can do, such as to fault, print or wait. So all is as if the blocks had run one after another.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::block::BlockTurn;
use super::cluster::Cluster;
use super::commit::{self, Workers};
use super::context::{Context, Grid, Tally};
use super::global::{Global, Windows};
use super::journal::Journal;
use crate::code::LANES;
use crate::{Memory, Program};

/// In lanes of steps: the work that a chunk should have, a worker's share of a wave, and the most between pauses.
const CHUNK: u64 = 8_000 * LANES as u64;
const SHARE: u64 = 300_000 * LANES as u64;
const SLICE: u64 = 600_000 * LANES as u64;

/// A wave also ends once a worker has written this many lines, so that its journals stay in its cache.
const LINES: usize = 3000;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Outcome {
    #[default]
    Running,
    Finished,
    Failed,
}

#[derive(Default)]
struct Chunk {
    clusters: Range<u64>,
    /// The first of those that has not started, and whether the one before is still running.
    next: u64,
    is_inside: bool,
    outcome: Outcome,
    journal: Journal,
    tally: Tally,
}

/// What one thread works with. Only the last of its chunks can be unfinished.
#[derive(Default)]
#[repr(align(128))]
struct Worker {
    cluster: Cluster,
    chunks: Vec<Chunk>,
    spares: Vec<Chunk>,
}

/// What the workers share while they run.
struct Course<'a> {
    code: (&'a Program, usize),
    grid: &'a Grid,
    memory: &'a Memory,
    next: AtomicU64,
    end: u64,
    chunk_clusters: u64,
    closed: AtomicBool,
}

#[derive(Default)]
pub struct Wave {
    workers: Vec<Mutex<Worker>>,
    /// While it is paused: the first cluster that no chunk has, and the version of memory that it ran on.
    paused: Option<(u64, u64)>,
}

/// What came of a wave.
pub struct Landing {
    /// How many clusters were kept.
    pub clusters: u64,
    /// Whether the next one must run in its turn.
    pub broke: bool,
}

fn lock(worker: &Mutex<Worker>) -> MutexGuard<'_, Worker> {
    worker.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Wave {
    pub fn is_paused(&self) -> bool {
        self.paused.is_some()
    }

    /// Forgets what has run ahead.
    pub fn discard(&mut self) {
        self.paused = None;
        for mut worker in self.workers.iter().map(lock) {
            let Worker { chunks, spares, .. } = &mut *worker;
            spares.append(chunks);
        }
    }

    /// Runs some of `clusters`, each of which is expected to take so much work. It gives nothing if it has only paused.
    /// Otherwise `keep` has been given the tally of each chunk that counts, in order.
    pub fn run(
        &mut self,
        (code, grid): ((&Program, usize), &Grid),
        (clusters, work_each): (Range<u64>, u64),
        (workers, threads): (&dyn Workers, usize),
        memory: &mut Memory,
        mut keep: impl FnMut(&mut Tally),
    ) -> Option<Landing> {
        if self.paused.is_some_and(|(_, version)| version != memory.version()) {
            self.discard();
            return Some(Landing { clusters: 0, broke: true });
        }
        self.workers.resize_with(threads.max(self.workers.len()), Mutex::default);
        let course = Course {
            code,
            grid,
            memory,
            next: self.paused.map_or(clusters.start, |(next, _)| next).into(),
            end: clusters.end,
            chunk_clusters: (CHUNK / work_each.max(1)).max(1),
            closed: self.is_paused().into(),
        };
        workers.run(self.workers.len(), &|worker| lock(&self.workers[worker]).work(&course));
        let next = course.next.into_inner();

        let mut guards: Vec<_> = self.workers.iter().map(lock).collect();
        let mut chunks: Vec<_> = guards.iter_mut().flat_map(|worker| &mut worker.chunks).collect();
        chunks.sort_unstable_by_key(|chunk| chunk.clusters.start);
        let unfailed = chunks.iter().take_while(|chunk| chunk.outcome != Outcome::Failed);
        let journals: Vec<_> = unfailed.map(|chunk| &chunk.journal).collect();
        let valid = commit::count_valid(&journals, workers);
        if chunks[..valid].iter().any(|chunk| chunk.outcome == Outcome::Running) {
            self.paused = Some((next, memory.version()));
            return None;
        }
        commit::commit(&journals[..valid], code.0, memory, workers);
        chunks[..valid].iter_mut().for_each(|chunk| keep(&mut chunk.tally));
        let end = chunks[..valid].last().map_or(clusters.start, |chunk| chunk.clusters.end);
        let landing = Landing { clusters: end - clusters.start, broke: valid < chunks.len() };
        drop(guards);
        self.discard();
        Some(landing)
    }
}

impl Worker {
    fn work(&mut self, course: &Course) {
        let (mut spent, mut lines, mut windows) = (0, 0, Windows::default());
        loop {
            if let Some(chunk) = self.chunks.last_mut().filter(|chunk| chunk.outcome == Outcome::Running) {
                let before = chunk.tally.work;
                chunk.outcome = chunk.run(&mut self.cluster, course, &mut windows, before + (SLICE - spent));
                spent += chunk.tally.work - before;
                lines += chunk.journal.lines();
                if chunk.outcome != Outcome::Finished || spent >= SHARE || lines >= LINES {
                    return course.closed.store(true, Relaxed);
                }
            }
            if course.closed.load(Relaxed) {
                return;
            }
            let start = course.next.fetch_add(course.chunk_clusters, Relaxed);
            if start >= course.end {
                return;
            }
            let Chunk { mut journal, tally: Tally { mut handovers, .. }, .. } = self.spares.pop().unwrap_or_default();
            journal.clear();
            handovers.blocks.clear();
            handovers.touches.clear();
            let (clusters, tally) =
                (start..course.end.min(start + course.chunk_clusters), Tally { handovers, ..Tally::default() });
            self.chunks.push(Chunk {
                clusters,
                next: start,
                is_inside: false,
                outcome: Outcome::Running,
                journal,
                tally,
            });
        }
    }
}

impl Chunk {
    /// Runs until its work reaches `limit`, at most.
    fn run(&mut self, cluster: &mut Cluster, course: &Course, windows: &mut Windows, limit: u64) -> Outcome {
        while self.is_inside || self.next < self.clusters.end {
            if self.tally.work >= limit {
                return Outcome::Running;
            }
            if self.journal.is_full() {
                return Outcome::Failed;
            }
            let memory = Global::Ahead(course.memory, &mut self.journal);
            let mut context = Context::new(course.code, course.grid, &mut self.tally, memory, windows);
            if !self.is_inside {
                if cluster.start(&mut context, self.next, true).is_err() {
                    return Outcome::Failed;
                }
                self.next += 1;
            }
            self.is_inside = match cluster.turn(&mut context) {
                Ok(BlockTurn::Running) => true,
                Ok(BlockTurn::Finished) => false,
                _ => return Outcome::Failed,
            };
        }
        Outcome::Finished
    }
}
