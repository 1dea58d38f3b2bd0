//! Threads that last for one call. A pool would be faster to start, but would not survive `fork`.

use std::ops::Range;
use std::panic::resume_unwind;
use std::sync::{Mutex, PoisonError};
use std::thread;

use crate::Result;

/// How many threads a job may use: `MADISON_THREADS`, or one for each core open to the process.
pub fn threads() -> usize {
    let chosen = sgc_cuda::settings().madison_threads;
    chosen.unwrap_or_else(|| thread::available_parallelism().map_or(1, usize::from)).clamp(1, 1024)
}

/// Cuts `range` into runs of `size`, the last of which may be shorter.
pub(crate) fn runs(range: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> + Send {
    let end = range.end;
    range.step_by(size).map(move |start| start..end.min(start.saturating_add(size)))
}

/// Cuts `items` into runs, each of which ends with the item that brings its cost to `budget`.
pub(crate) fn runs_within(
    mut items: &[u32],
    budget: usize,
    cost: impl Fn(u32) -> usize,
) -> impl Iterator<Item = &[u32]> {
    std::iter::from_fn(move || {
        let mut spent = 0;
        let last = items.iter().position(|&item| {
            spent += cost(item);
            spent >= budget
        });
        items.split_off(..last.map_or(items.len(), |last| last + 1)).filter(|run| !run.is_empty())
    })
}

/// Applies `work` to each item, and gives the results in the items' order.
pub fn map<T, R: Send>(items: impl Iterator<Item = T> + Send, work: impl Fn(T) -> Result<R> + Sync) -> Result<Vec<R>> {
    map_with(items, || Ok(()), |(), item| work(item))
}

/// Like [`map`], with scratch space that each thread makes once. Items are drawn only as threads fall idle.
pub(crate) fn map_with<T, S, R: Send>(
    items: impl Iterator<Item = T> + Send,
    scratch: impl Fn() -> Result<S> + Sync,
    work: impl Fn(&mut S, T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let most = items.size_hint().1.unwrap_or(usize::MAX);
    let helpers = if most > 1 { threads().min(most) - 1 } else { 0 };
    let queue = Mutex::new(items.fuse().enumerate());
    let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
    let drain = || -> Result<Vec<(usize, R)>> {
        let mut scratch = scratch()?;
        std::iter::from_fn(next).map(|(place, item)| Ok((place, work(&mut scratch, item)?))).collect()
    };
    let mut results = thread::scope(|scope| -> Result<_> {
        // When the system refuses a thread, the others do its share.
        let spawned: Vec<_> =
            (0..helpers).map_while(|_| thread::Builder::new().spawn_scoped(scope, drain).ok()).collect();
        let mut results = drain()?;
        for helper in spawned {
            results.extend(helper.join().unwrap_or_else(|panic| resume_unwind(panic))?);
        }
        Ok(results)
    })?;
    results.sort_unstable_by_key(|&(place, _)| place);
    Ok(results.into_iter().map(|(_, result)| result).collect())
}
