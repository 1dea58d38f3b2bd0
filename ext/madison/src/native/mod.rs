//! The engine for CPUs: each thread takes a few queries at a time.

mod finder;
mod plan;
mod sums;

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use self::finder::Finder;
use crate::hit::Hit;
use crate::index::Index;
use crate::rows::Entry;
use crate::search::Goal;
use crate::{Control, Neighbors, Result, Search, memory, parallel};

/// A band of pairs ends after this long, so that the first of them are seen soon.
const PAIRS_BAND: Duration = Duration::from_millis(200);

/// Answers the next band of queries.
pub(crate) fn extend(search: &Search, found: &mut Neighbors, goal: Goal, control: &Control) -> Result<()> {
    let index = search.corpus.index(control)?;
    let room = search.options.memory.min(1 << 27) / size_of::<Hit>() / 2;
    let run = (room / (parallel::threads() * goal.k.unwrap_or(search.corpus_len()))).clamp(1, 64);
    let (held, began) = (AtomicUsize::new(0), Instant::now());
    let next = found.rows().end;
    let runs = parallel::runs(next..search.rows().end, run).take_while(|rows| {
        rows.start == next || (held.load(Relaxed) <= room && (goal.k.is_some() || began.elapsed() < PAIRS_BAND))
    });
    let answer = |finder: &mut _, rows: Range<usize>| {
        let mut part = Neighbors::new(rows.start, search.options.metric);
        for row in rows.clone() {
            part.push(Finder::find(finder, row, &index, control)?)?;
        }
        held.fetch_add(part.total(), Relaxed);
        control.advance(rows.len());
        Ok(part)
    };
    let parts = parallel::map_with(runs, || Finder::new(search, goal), answer)?;
    parts.into_iter().try_for_each(|part| control.check().and_then(|()| found.append(&part)))
}

pub(crate) fn scores(search: &Search, rows: Range<usize>, out: &mut [f32], control: &Control) -> Result<()> {
    let index = search.corpus.index(control)?;
    let (corpus, metric) = (search.corpus.rows(), search.options.metric);
    let (queries, first) = search.queries();
    let run = (1usize << 16).div_ceil(corpus.len());
    let jobs = out.chunks_mut(run * corpus.len()).zip(parallel::runs(rows, run));
    let fill = |sums: &mut Vec<f64>, (out, rows): (&mut [f32], Range<usize>)| {
        for (out, query) in out.chunks_mut(corpus.len()).zip(&queries.rows[rows.start - first..]) {
            for piece in index.iter() {
                add_products(piece, &queries.entries[query.span()], &mut sums[piece.rows.clone()], control)?;
            }
            for ((out, sum), row) in out.iter_mut().zip(sums.iter_mut()).zip(&corpus.rows) {
                *out = metric.finish(metric.score(std::mem::take(sum), query, row)) as f32;
            }
        }
        control.advance(rows.len());
        control.check()
    };
    parallel::map_with(jobs, || memory::zeroed(corpus.len()), fill).map(drop)
}

/// Adds a query's products to every row's sum. They arrive in column order, as they do when a row is scored alone,
/// so both ways give the same bits.
fn add_products(index: &Index, query: &[Entry], sums: &mut [f64], control: &Control) -> Result<()> {
    for entry in query {
        control.check()?;
        let list = index.list(entry.column);
        for (&row, &value) in index.posting_rows[list.clone()].iter().zip(&index.posting_values[list]) {
            sums[row as usize] += f64::from(entry.value) * f64::from(value);
        }
    }
    Ok(())
}
