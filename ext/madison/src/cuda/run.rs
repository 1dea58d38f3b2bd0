//! A task on one device: how its memory is shared out, and the launch that every kind of search goes through.
//!
//! Half of the budget is for the corpus, which is cut into pieces if it needs more. An eighth is for queries, and the
//! rest for results.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use sgc_cuda::{Allocation, Context};

use super::card::Card;
use super::dense::{self, Halves};
use super::layout::{self, Job};
use super::queue::{Arrays, DeviceRows, Queue};
use super::sparse::{self, Inverted};
use crate::cache::Caches;
use crate::copies::Keep;
use crate::postings::MAX_ENTRIES;
use crate::rows::{Entry, Row};
use crate::task::Task;
use crate::{Metric, Result};

/// What a corpus keeps for this engine: itself on each device, if it is one piece there.
#[derive(Default)]
pub(crate) struct Kept {
    rows: Caches<(u64, DeviceRows)>,
    pieces: Caches<Piece>,
}

/// How many queries the pairs of which will next be looked for at once.
pub(crate) struct Pace(pub(super) AtomicUsize);

impl Default for Pace {
    fn default() -> Self {
        Self(AtomicUsize::new(1 << 18))
    }
}

/// A range of a corpus's rows, ready to be searched.
pub(super) struct Piece {
    made_for: Purpose,
    pub rows: DeviceRows,
    form: Form,
}

enum Form {
    Sparse(Inverted),
    Dense(Halves),
}

/// All that a piece depends on, besides its rows.
#[derive(Clone, Copy, PartialEq)]
struct Purpose {
    /// A reset or destroyed context has taken its memory with it; its successor has another id.
    context: u64,
    card: Card,
    keep: Keep,
    by_reach: bool,
}

/// Where a launch writes; see `Job` in kernels/madison/score.cuh.
pub(super) struct Output<'a> {
    pub out: &'a Arc<Allocation>,
    pub spill: Option<&'a Arc<Allocation>>,
    pub capacity: usize,
}

pub(crate) struct Run<'a> {
    pub task: Task<'a>,
    pub(super) queue: Queue<'a>,
    pub(super) pace: &'a Pace,
    pub(super) pieces: Vec<Range<usize>>,
    pub(super) scoring: layout::Scoring,
    /// What `scoring` points to.
    pub(super) arrays: Arrays,
    card: Card,
    kept: &'a Kept,
    memory: usize,
}

impl<'a> Run<'a> {
    pub fn new(task: Task<'a>, context: &'a Arc<Context>, card: Card, kept: &'a Kept, pace: &'a Pace) -> Result<Self> {
        let (corpus, queue) = (task.corpus, Queue { context, control: task.control });
        let memory = task.memory.unwrap_or((context.total_memory() as usize / 4).max(1 << 30));
        let (per_row, per_cell, keys) = match corpus.dimensions() {
            Some(dimensions) => (dense::row_bytes(dimensions), size_of::<f32>(), 0),
            None => (sparse::BYTES.0, size_of::<Entry>() + sparse::BYTES.1, corpus.columns * sparse::KEY_BYTES),
        };
        let room = (memory / 2).saturating_sub(keys).max(memory / 4).max(keys).min(MAX_ENTRIES * per_cell);
        let piece = |start| {
            (start < corpus.len())
                .then(|| corpus.within(start..corpus.len(), size_of::<Row>() + per_row, per_cell, room))
        };
        let pieces = std::iter::successors(piece(0), |last| piece(last.end)).collect();

        let mut arrays = Arrays::default();
        let weights = task.scoring.blend.map(|blend| queue.upload(&blend.0)).transpose()?;
        let scoring = layout::Scoring {
            largest_norm: task.scoring.largest_norm,
            weights: weights.map_or(0, |weights| arrays.add(&weights)),
            metric: task.scoring.metric as u64,
        };
        Ok(Self { task, queue, pace, pieces, scoring, arrays, card, kept, memory })
    }

    pub fn pair_band(&self) -> usize {
        self.pace.0.load(Relaxed)
    }

    pub(super) fn result_bytes(&self) -> usize {
        self.memory / 8 * if self.task.corpus.dimensions().is_some() { 2 } else { 3 }
    }

    /// The start of `rows` that fits the queries' share of memory.
    pub(super) fn band(&self, rows: Range<usize>) -> Range<usize> {
        let Task { queries, first, .. } = self.task;
        let per_cell = if queries.dimensions().is_some() { size_of::<f32>() } else { size_of::<Entry>() };
        rows.start
            ..first
                + queries.within(rows.start - first..rows.end - first, size_of::<Row>(), per_cell, self.memory / 8).end
    }

    /// Enough queries to fill the device, and few enough that it is soon free again after a cancellation.
    pub(super) fn launch_rows(&self, piece: &Piece) -> usize {
        let processors = self.queue.context.multiprocessors() as usize;
        let rows = match &piece.form {
            Form::Sparse(inverted) => {
                let rows = (processors * (1 << 28) / inverted.entries.max(1)).clamp(16 * processors, 1 << 14);
                if inverted.probes(&self.task) { 32 * rows } else { rows }
            }
            Form::Dense(_) => {
                let dimensions = self.task.corpus.columns;
                let by_time = (processors << 34) / (piece.rows.layout.count as usize * dimensions);
                // Two launches may be in flight.
                let rows = by_time.clamp(128, 1 << 14).min(self.memory / 16 / dense::query_bytes(dimensions));
                (rows / 128 * 128).max(64)
            }
        };
        if self.queue.context.is_gpu() {
            rows
        } else {
            rows.min(if matches!(piece.form, Form::Dense(_)) { 64 } else { 16 })
        }
    }

    /// One of `pieces` on the device, with nothing built.
    pub(super) fn rows_of(&self, range: &Range<usize>) -> Result<DeviceRows> {
        let upload = || self.queue.upload_rows(self.task.corpus, 0, range.clone());
        if self.pieces.len() > 1 {
            return upload();
        }
        let (context, device) = (self.queue.context.id(), self.queue.context.device().ordinal() as usize);
        Ok(self.kept.rows.of(device).get(|kept| kept.0 == context, || Ok((context, upload()?)))?.1.clone())
    }

    pub(super) fn piece(&self, range: &Range<usize>) -> Result<Arc<Piece>> {
        let (task, context) = (&self.task, self.queue.context);
        let is_dense = task.corpus.dimensions().is_some();
        let by_reach = is_dense && task.scoring.metric != Metric::Cosine;
        let made_for = Purpose { context: context.id(), card: self.card, keep: task.thinning.keep, by_reach };
        let build = || {
            let rows = self.rows_of(range)?;
            let form = if is_dense {
                Form::Dense(Halves::build(self.queue, task, &rows)?)
            } else {
                Form::Sparse(Inverted::build(self.queue, task, self.card, &rows)?)
            };
            Ok(Piece { made_for, rows, form })
        };
        if self.pieces.len() > 1 {
            return build().map(Arc::new);
        }
        self.kept.pieces.of(context.device().ordinal() as usize).get(|piece| piece.made_for == made_for, build)
    }

    /// A band of queries on the device, where `corpus` already is.
    pub(super) fn queries(&self, corpus: &DeviceRows, band: Range<usize>) -> Result<DeviceRows> {
        if self.pieces.len() == 1 && std::ptr::eq(self.task.queries, self.task.corpus) {
            return Ok(corpus.clone());
        }
        self.queue.upload_rows(self.task.queries, self.task.first, band)
    }

    /// Queues the search of a piece for the best `k` hits of the queries `rows`, or with a `k` of 0 for all.
    pub(super) fn find(
        &self,
        piece: &Piece,
        queries: &DeviceRows,
        rows: Range<usize>,
        k: usize,
        output: Output<'_>,
    ) -> Result<()> {
        let mut held = self.arrays.and(&queries.arrays).and(&piece.rows.arrays);
        let job = Job {
            queries: queries.part(rows),
            corpus: piece.rows.layout,
            scoring: self.scoring,
            out: held.add(output.out),
            spill: output.spill.map_or(0, |spill| held.add(spill)),
            capacity: output.capacity as u64,
            floor: self.task.floor.0,
            k: k as u32,
            exclusion: self.task.exclusion as u32,
        };
        match &piece.form {
            Form::Sparse(inverted) => inverted.find(self.queue, &self.task, &job, &held),
            Form::Dense(halves) => halves.find(self.queue, &self.task, self.card, &job, &held),
        }
    }
}
