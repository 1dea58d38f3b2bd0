//! Dense rows on a device in float16, and the rounds of filtering and scoring that search them.
//!
//! Each round takes a slice of the corpus as large as all those before it. As the corpus is shuffled, a slice then has
//! about k rows that beat a query's floor, however the rows were sorted.

use super::card::Card;
use super::layout::{self, Job, Round, WARPS};
use super::queue::{Arrays, DeviceRows, Queue, WithStruct};
use crate::task::Task;
use crate::{Metric, Result};

/// `STRIP` in kernels/madison/halves.cuh.
const STRIP: usize = 64;
/// The most strips in a slice, which keeps it in the device's cache.
const SLICE: usize = 512;
/// Keeping more hits than this in order costs a warp more than the products do.
pub(super) const MAX_K: usize = 2048;

/// Steps of 16 columns, which are taken two at a time.
fn steps(dimensions: usize) -> usize {
    dimensions.div_ceil(32) * 2
}

/// What the halves add to each row of a corpus.
pub(super) fn row_bytes(dimensions: usize) -> usize {
    32 * steps(dimensions) + size_of::<u32>()
}

/// What a query takes while it is searched for.
pub(super) fn query_bytes(dimensions: usize) -> usize {
    row_bytes(dimensions) + SLICE * size_of::<u64>()
}

/// The most by which the product of two unit vectors in float16 can differ from their cosine.
///
/// Rounding moves each component by at most 2^-11 of itself, so by Cauchy-Schwarz the product moves by at most 2^-10,
/// and a little for the second order. A tensor core may truncate each term and each partial sum, of which none exceeds
/// 1 by much, at the 24th bit; that is 2^-22 for each term at most. The last addend covers single precision's own
/// rounding of the components, and those too small for float16.
fn error(dimensions: usize) -> f32 {
    1.0 / 1024.0 + 1.01 * (16 * steps(dimensions)) as f32 / (1 << 22) as f32 + 1e-5
}

pub(super) struct Halves {
    address: u64,
    order: u64,
    count: usize,
    arrays: Arrays,
}

impl Halves {
    pub fn build(queue: Queue<'_>, task: &Task<'_>, rows: &DeviceRows) -> Result<Self> {
        let is_kept = |row: &u32| !task.thinning.omits((rows.layout.first + row) as usize);
        let mut order: Vec<u32> = (0..rows.layout.count).filter(is_kept).collect();
        let mut random = 0u64;
        for place in 1..order.len() {
            random = random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            order.swap(place, (((random >> 32) * (place as u64 + 1)) >> 32) as usize);
        }
        let (mut arrays, count) = (rows.arrays.clone(), order.len());
        let order = arrays.add(&queue.upload(&order)?);
        let by_reach = task.scoring.metric != Metric::Cosine;
        let address =
            halve(queue, task, layout::Rows { count: count as u32, ..rows.layout }, order, by_reach, &mut arrays)?;
        Ok(Self { address, order, count, arrays })
    }

    /// Queues the job, whose arrays are `held`.
    pub fn find(&self, queue: Queue<'_>, task: &Task<'_>, card: Card, job: &Job, held: &Arrays) -> Result<()> {
        let (query_strips, strips) = ((job.queries.count as usize).div_ceil(STRIP), self.count.div_ceil(STRIP));
        let (mut held, pitch) = (held.and(&self.arrays), strips.min(SLICE));
        let mut round = Round {
            queries: halve(queue, task, job.queries, 0, false, &mut held)?,
            corpus: self.address,
            marks: held.add(&queue.allocate(query_strips * STRIP * size_of::<f32>())?),
            passed: held.add(&queue.filled(query_strips * STRIP * pitch * size_of::<u64>(), 0)?),
            order: self.order,
            count: self.count as u32,
            query_strips: query_strips as u32,
            first_strip: 0,
            strips: 0,
            steps: steps(task.corpus.columns) as u32,
            pitch: pitch as u32,
            error: error(task.corpus.columns),
            padding: 0,
        };
        loop {
            let (filter, refine) =
                ([query_strips.div_ceil(2), round.strips.div_ceil(4) as usize], query_strips * STRIP / WARPS);
            queue.launch((card.filter(), "madison_filter"), filter, 0, held.args().layout(&round))?;
            queue.launch(("dense", "madison_refine"), [refine, 1], 0, held.args().layout(job).layout(&round))?;
            let done = (round.first_strip + round.strips) as usize;
            if done == strips {
                return Ok(());
            }
            let size = task.k.map_or(SLICE, |k| done.max((2 * k).div_ceil(STRIP)));
            (round.first_strip, round.strips) = (done as u32, size.min(SLICE).min(strips - done) as u32);
        }
    }
}

/// Gives the address of the halves of `rows`, taken in `order` unless that is null.
fn halve(
    queue: Queue<'_>,
    task: &Task<'_>,
    rows: layout::Rows,
    order: u64,
    by_reach: bool,
    held: &mut Arrays,
) -> Result<u64> {
    let (places, steps) = ((rows.count as usize).next_multiple_of(STRIP), steps(task.corpus.columns));
    let address = held.add(&queue.allocate(places * steps * 32)?);
    let mut args = held.args();
    args.layout(&rows).scalar(order).scalar(steps as u32).scalar(u32::from(by_reach)).scalar(address);
    queue.launch(("dense", "madison_halve"), [places / WARPS, 1], 0, &args)?;
    Ok(address)
}
