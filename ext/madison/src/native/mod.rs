//! The engine for CPUs: each thread takes a few queries at a time.

mod best;
mod dense;
mod finder;
mod plan;
mod sums;

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use self::finder::Finder;
use crate::cache::Caches;
use crate::copies::Keep;
use crate::hit::Hit;
use crate::postings::Postings;
use crate::task::Task;
use crate::{Neighbors, Result, memory, parallel};

/// A band of pairs ends after this long, so that the first of them are seen soon.
const PAIRS_BAND: Duration = Duration::from_millis(200);

/// What a corpus keeps for this engine: its postings, for each way in which copies are left out.
#[derive(Default)]
pub(crate) struct Kept(Caches<(Keep, Vec<Postings>)>);

impl Kept {
    fn postings(&self, task: &Task<'_>) -> Result<Arc<(Keep, Vec<Postings>)>> {
        let keep = task.thinning.keep;
        let cache = self.0.of(match keep {
            Keep::All => 0,
            Keep::First(_) => 1,
            Keep::Last => 2,
        });
        cache.get(
            |kept| kept.0 == keep,
            || Ok((keep, Postings::build_pieces(task.corpus, task.thinning, task.control)?)),
        )
    }
}

/// Answers the next band of the queries up to `end`.
pub(crate) fn extend(task: &Task<'_>, kept: &Kept, found: &mut Neighbors, end: usize) -> Result<()> {
    let left = found.rows().end..end;
    if task.corpus.dimensions().is_some() {
        let threads = parallel::threads();
        let most = left.len().div_ceil(left.len().div_ceil(dense::QUERIES).next_multiple_of(threads));
        return share(task, found, left, most, || Ok(()), |(), rows, part| dense::find(task, rows, part));
    }
    let postings = kept.postings(task)?;
    let answer = |finder: &mut _, mut rows: Range<usize>, part: &mut Neighbors| {
        rows.try_for_each(|row| part.push(&Finder::find(finder, row)?))
    };
    share(task, found, left, 64, || Finder::new(task, &postings.1), answer)
}

/// Hands threads runs of at most `most` queries, until their results fill the room for them.
fn share<S>(
    task: &Task<'_>,
    found: &mut Neighbors,
    left: Range<usize>,
    most: usize,
    scratch: impl Fn() -> Result<S> + Sync,
    answer: impl Fn(&mut S, Range<usize>, &mut Neighbors) -> Result<()> + Sync,
) -> Result<()> {
    let room = task.memory.unwrap_or(1 << 30) / size_of::<Hit>() / 2;
    let run = (room / (parallel::threads() * task.k.unwrap_or(task.corpus.len()))).clamp(1, most);
    let (held, began) = (AtomicUsize::new(0), Instant::now());
    let has_room = || held.load(Relaxed) <= room.min(1 << 23) && (task.k.is_some() || began.elapsed() < PAIRS_BAND);
    let runs = parallel::runs(left.clone(), run).take_while(|rows| rows.start == left.start || has_room());
    let parts = parallel::map_with(runs, scratch, |scratch, rows| {
        let mut part = Neighbors::new(rows.start, task.scoring.metric);
        answer(scratch, rows.clone(), &mut part)?;
        held.fetch_add(part.total(), Relaxed);
        if task.k.is_some() {
            task.control.advance(rows.len());
        }
        Ok(part)
    })?;
    parts.into_iter().try_for_each(|part| task.control.check().and_then(|()| found.append(&part)))
}

pub(crate) fn scores(task: &Task<'_>, kept: &Kept, rows: Range<usize>, out: &mut [f32]) -> Result<()> {
    let Task { corpus, queries, scoring, control, .. } = *task;
    let postings = corpus.dimensions().is_none().then(|| kept.postings(task)).transpose()?;
    let run = (1usize << 16).div_ceil(corpus.len());
    let jobs = out.chunks_mut(run * corpus.len()).zip(parallel::runs(rows, run));
    let fill = |sums: &mut Vec<f64>, (out, rows): (&mut [f32], Range<usize>)| {
        for (out, query) in out.chunks_mut(corpus.len()).zip(rows.clone().map(|row| task.query(row))) {
            if let Some(postings) = &postings {
                for piece in &postings.1 {
                    piece.add_products(&queries.entries[query.span()], &mut sums[piece.rows.clone()], control)?;
                }
            } else {
                let dot = |row| crate::dense::dot(queries.values_of(query), corpus.values_of(row));
                sums.iter_mut().zip(&corpus.rows).for_each(|(sum, row)| *sum = dot(row));
            }
            for ((out, sum), row) in out.iter_mut().zip(sums.iter_mut()).zip(&corpus.rows) {
                *out = scoring.metric.finish(scoring.score(std::mem::take(sum), query, row)) as f32;
            }
        }
        control.advance(rows.len());
        control.check()
    };
    parallel::map_with(jobs, || memory::zeroed(corpus.len()), fill).map(drop)
}

/// Roughly how long this engine would take over the queries `rows`, from a sample of them.
pub(crate) fn seconds(task: &Task<'_>, rows: Range<usize>) -> f64 {
    let corpus = task.corpus;
    let nanoseconds = |number| match corpus.dimensions() {
        Some(dimensions) => (corpus.len() * dimensions) as f64 * (0.03 + 0.3 / rows.len() as f64),
        None => {
            let terms = &task.queries.entries[task.query(number).span()];
            let products: f64 = terms.iter().map(|term| f64::from(corpus.frequencies[term.column as usize])).sum();
            let pruned = if task.floor.score() >= 0.7 { 0.3 } else { 1.0 };
            1000.0 + pruned * (0.1 * corpus.len() as f64 + 0.3 * products)
        }
    };
    let sample = rows.clone().step_by(rows.len().div_ceil(64).max(1));
    let mean = sample.clone().map(nanoseconds).sum::<f64>() / sample.len().max(1) as f64;
    mean * 1e-9 * rows.len() as f64 / parallel::threads().min(rows.len().div_ceil(64)).max(1) as f64
}
