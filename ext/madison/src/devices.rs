//! Sharing a search's queries among several devices, each with a thread of its own.

use std::ops::Range;
use std::panic::resume_unwind;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;

use crate::cuda::Run;
use crate::{Neighbors, Result, parallel};

/// Bands of queries for each device, so that a quicker one can take more of them.
const BANDS: usize = 4;

/// Answers at least one more of the queries up to `end`.
pub(crate) fn extend(runs: &[Run<'_>], found: &mut Neighbors, end: usize) -> Result<()> {
    let [first, _, ..] = runs else { return runs[0].extend(found, end) };
    let (left, task) = (found.rows().end..end, first.task);
    // There is no telling how many pairs a band has, so each device takes one band, which it may cut short.
    let (size, count) = match task.k {
        Some(_) => (left.len().div_ceil(BANDS * runs.len()), usize::MAX),
        None => (left.len().div_ceil(runs.len()).min(first.pair_band()), runs.len()),
    };
    let parts = share(runs, parallel::runs(left, size).take(count).collect(), |run, band| {
        let mut part = Neighbors::new(band.start, task.scoring.metric);
        run.extend(&mut part, band.end)?;
        while task.k.is_some() && part.rows().end < band.end {
            run.extend(&mut part, band.end)?;
        }
        Ok(part)
    })?;
    for part in parts {
        if part.rows().start == found.rows().end {
            found.append(&part)?;
        }
    }
    Ok(())
}

/// Gives the bands' results in order.
fn share(
    runs: &[Run<'_>],
    bands: Vec<Range<usize>>,
    answer: impl Fn(&Run<'_>, Range<usize>) -> Result<Neighbors> + Sync,
) -> Result<Vec<Neighbors>> {
    let next = AtomicUsize::new(runs.len());
    let work = |device: usize| -> Result<Vec<Neighbors>> {
        let numbers = std::iter::once(device).chain(std::iter::repeat_with(|| next.fetch_add(1, Relaxed)));
        let parts = numbers.map_while(|number| bands.get(number)).map(|band| answer(&runs[device], band.clone()));
        // After a failure the other devices take no more bands.
        parts.collect::<Result<_>>().inspect_err(|_| next.store(bands.len(), Relaxed))
    };
    let mut parts = thread::scope(|scope| -> Result<_> {
        let start = |device| thread::Builder::new().spawn_scoped(scope, move || work(device));
        let others = (1..runs.len()).map(start).collect::<std::io::Result<Vec<_>>>()?;
        let mut parts = work(0)?;
        for other in others {
            parts.extend(other.join().unwrap_or_else(|panic| resume_unwind(panic))?);
        }
        Ok(parts)
    })?;
    parts.sort_unstable_by_key(|part| part.rows().start);
    Ok(parts)
}
