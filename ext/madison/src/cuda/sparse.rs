//! The inverted index on a device: building it there, and the launches that walk it.

use super::card::Card;
use super::layout::{Build, Index, Job, THREADS, Tuning, WARPS};
use super::queue::{Arrays, DeviceRows, Queue, WithStruct};
use crate::postings::{LEVELS, MAX_TERMS};
use crate::task::Task;
use crate::{Metric, Result};

/// What the index adds to each row and to each entry, at most, and what it takes for each key.
pub(super) const BYTES: (usize, usize) = (LEVELS + SIGNATURE, 3 * size_of::<u32>() + 2);
pub(super) const KEY_BYTES: usize = size_of::<u32>() + size_of::<f32>();

const SIGNATURE: usize = 16;
/// `CHUNK` in kernels/madison/build.cu.
const CHUNK: usize = 1024;
/// Two to the power of `PART_BITS` in kernels/madison/probe.cu.
const PART: usize = 1 << 19;
/// Rows of more entries than this, on average, fill their signatures and cost much to score.
const SHORT: usize = 48;

pub(super) struct Inverted {
    pub index: Index,
    arrays: Arrays,
    pub entries: usize,
    is_short: bool,
}

impl Inverted {
    pub fn build(queue: Queue<'_>, task: &Task<'_>, card: Card, rows: &DeviceRows) -> Result<Self> {
        let (first, count, columns) = (rows.layout.first as usize, rows.layout.count as usize, task.corpus.columns);
        let (places, tile_bits) = (task.corpus.span(first..first + count).len(), card.tile_bits(count));
        let (tiles, chunks) = (count.div_ceil(1 << tile_bits), places.div_ceil(CHUNK));
        let tabled = columns.min(places / tiles);
        let (mut arrays, is_short) = (Arrays::default(), places <= SHORT * count);
        let index = Index {
            starts: arrays.add(&queue.allocate(4 * (columns + 1))?),
            postings: arrays.add(&queue.filled(4 * places, 0xff)?),
            posting_rows: arrays.add(&queue.allocate(4 * places)?),
            tile_ends: arrays.add(&queue.allocate(4 * tabled * tiles)?),
            peaks: arrays.add(&queue.filled(4 * columns, 0)?),
            heads: arrays.add(&queue.allocate(LEVELS * count)?),
            signatures: arrays.add(&queue.allocate(SIGNATURE * count)?),
            shares: if is_short { arrays.add(&queue.allocate(places)?) } else { 0 },
            tabled: tabled as u32,
            tiles: tiles as u32,
            tile_bits,
            lanes: (places / count / 8).clamp(1, 32).next_power_of_two() as u32,
        };
        let (mut held, omitted) = (arrays.and(&rows.arrays), &task.thinning.omitted);
        let build = Build {
            rows: rows.layout,
            index,
            omitted: if omitted.is_empty() { 0 } else { held.add(&queue.upload(omitted)?) },
            counts: held.add(&queue.allocate(4 * 256 * (chunks + 1))?),
            columns: columns as u32,
            places: places as u32,
        };
        let launch = |name, threads: usize, order: Option<u64>, shift: Option<u32>, moved: Option<u64>| {
            let mut args = held.args();
            args.layout(&build);
            order.map(|order| args.scalar(order));
            shift.map(|shift| args.scalar(shift));
            moved.map(|moved| args.scalar(moved));
            queue.launch(("sparse", name), [threads.div_ceil(THREADS), 1], 0, &args)
        };

        // The two arrays of postings serve the sort first.
        let (mut order, mut moved) = (Some(index.postings), Some(index.posting_rows));
        launch("madison_describe_rows", count, order, None, None)?;
        for shift in (0..=columns.max(1).ilog2()).step_by(8) {
            launch("madison_count_digits", 32 * chunks, order, Some(shift), None)?;
            launch("madison_sum_digits", 32 * 256, None, None, None)?;
            launch("madison_move_by_digit", 32 * chunks, order, Some(shift), moved)?;
            (order, moved) = (moved, order);
        }
        launch("madison_find_starts", columns + 1, order, None, None)?;
        launch("madison_write_postings", places, order, None, None)?;
        launch("madison_find_tile_ends", tabled * tiles, None, None, None)?;
        Ok(Self { index, arrays, entries: places, is_short })
    }

    /// Whether the task is for close pairs of short rows, which `madison_probe` finds sooner.
    pub fn probes(&self, task: &Task<'_>) -> bool {
        task.k.is_none() && task.scoring.metric == Metric::Cosine && task.floor.score() >= 0.69 && self.is_short
    }

    /// Queues the job, whose arrays are `held`.
    pub fn find(&self, queue: Queue<'_>, task: &Task<'_>, job: &Job, held: &Arrays) -> Result<()> {
        let (mut args, count) = (held.and(&self.arrays).args(), job.queries.count as usize);
        args.layout(job).layout(&self.index);
        let queries = job.queries.first as usize..job.queries.first as usize + count;
        if self.probes(task) && queries.into_iter().all(|number| task.query(number).len as usize <= MAX_TERMS) {
            return queue.launch(
                ("sparse", "madison_probe"),
                [count.div_ceil(WARPS), (job.corpus.count as usize).div_ceil(PART)],
                0,
                &args,
            );
        }
        let k = job.k.min(1 << 20);
        let tuning = Tuning {
            seeds: if self.is_short { 44 + 2 * k } else { 0 },
            // The floor of pairs is usually high enough to allow for more.
            rarity: if k == 0 { 128 } else { 32 },
            share: if k == 0 { 0.7 } else { 0.6 },
            crowd: 1000,
        };
        queue.launch(
            ("sparse", "madison_find"),
            [count, 1],
            size_of::<u16>() << self.index.tile_bits,
            args.layout(&tuning),
        )
    }
}
