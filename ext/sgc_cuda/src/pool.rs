//! The threads that share out the items of a job.
//!
//! The caller works too, and never waits for a thread to wake. Each thread starts on its own run of the items, so that
//! it meets the same memory at every turn of a loop, and then takes what the others have left.

use std::any::Any;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};
use std::sync::{Arc, Barrier, Mutex, PoisonError};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use crate::fork;
use crate::sync::Lock;

/// How long a thread looks for the next job before it sleeps. Waking it takes about as long.
const SPIN: Duration = Duration::from_micros(100);

pub struct Pool {
    name: &'static str,
    threads: usize,
    /// Started on first use. `fork` leaves a child without them, so they are stamped with the process's generation.
    workers: Lock<Option<(u32, Arc<Workers>)>>,
}

struct Workers {
    board: Arc<Board>,
    threads: Vec<Thread>,
    in_use: AtomicBool,
}

/// Where the workers find their work.
#[derive(Default)]
struct Board {
    /// Counts the batches posted.
    posted: AtomicUsize,
    /// A `Batch`, or null.
    batch: AtomicPtr<()>,
    /// The workers that may have read `batch`, and are not done with it.
    inside: AtomicUsize,
    closed: AtomicBool,
}

struct Batch<'a> {
    shares: &'a [Share],
    run: &'a (dyn Fn(usize) + Sync),
    /// Not a `Lock`, which a worker could not take while `fork` waits for the caller.
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

/// One thread's run of items, on a cache line of its own.
#[repr(align(128))]
struct Share {
    next: AtomicUsize,
    end: usize,
}

impl Pool {
    /// `threads` counts the caller's.
    pub fn new(name: &'static str, threads: usize) -> Self {
        Self { name, threads, workers: Lock::new(None) }
    }

    pub fn threads(&self) -> usize {
        self.threads
    }

    /// Runs each item once, on up to `threads` threads, and returns when all have ended.
    pub fn run(&self, items: Range<usize>, threads: usize, run: &(dyn Fn(usize) + Sync)) {
        let threads = threads.min(self.threads).min(items.len());
        let workers = (threads > 1).then(|| self.workers()).filter(|workers| !workers.in_use.swap(true, SeqCst));
        let Some(workers) = workers else { return items.for_each(run) };

        let border = |share: usize| items.start + items.len() * share / threads;
        let shares: Vec<_> = (0..threads).map(|at| Share { next: border(at).into(), end: border(at + 1) }).collect();
        let batch = Batch { shares: &shares, run, panic: Mutex::new(None) };
        let board = &workers.board;
        board.batch.store(std::ptr::from_ref(&batch).cast_mut().cast(), SeqCst);
        board.posted.fetch_add(1, SeqCst);
        workers.threads.iter().take(threads - 1).for_each(Thread::unpark);
        batch.work(0);
        board.batch.store(std::ptr::null_mut(), SeqCst);
        while board.inside.load(SeqCst) > 0 {
            thread::yield_now();
        }
        workers.in_use.store(false, SeqCst);
        if let Some(panic) = batch.panic.into_inner().unwrap_or_else(PoisonError::into_inner) {
            resume_unwind(panic);
        }
    }

    fn workers(&self) -> Arc<Workers> {
        let mut slot = self.workers.lock();
        match &*slot {
            Some((generation, workers)) if *generation == fork::generation() => workers.clone(),
            _ => {
                let workers = Arc::new(Workers::start(self.name, self.threads - 1));
                std::mem::forget(slot.replace((fork::generation(), workers.clone())));
                workers
            }
        }
    }
}

impl sgc_ptx::Workers for Pool {
    fn threads(&self) -> usize {
        self.threads
    }

    fn run(&self, count: usize, item: &(dyn Fn(usize) + Sync)) {
        Pool::run(self, 0..count, count, item);
    }
}

impl Workers {
    /// Starts as many of them as the system allows.
    fn start(name: &str, count: usize) -> Self {
        let board = Arc::new(Board::default());
        let start = |number| {
            let (board, started) = (board.clone(), Arc::new(Barrier::new(2)));
            let running = started.clone();
            let serve = move || {
                running.wait();
                board.serve(number);
            };
            let handle = thread::Builder::new().name(name.into()).spawn(serve).ok()?;
            // A `fork` must not find the thread half started, with the runtime's locks in hand.
            started.wait();
            Some(handle.thread().clone())
        };
        let threads = (1..=count).map_while(start).collect();
        Self { board, threads, in_use: AtomicBool::new(false) }
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        self.board.closed.store(true, SeqCst);
        self.threads.iter().for_each(Thread::unpark);
    }
}

impl Board {
    #[allow(unsafe_code)]
    fn serve(&self, number: usize) {
        let (mut seen, mut last_needed) = (0, Instant::now());
        while !self.closed.load(Relaxed) {
            let posted = self.posted.load(SeqCst);
            if posted == seen {
                if last_needed.elapsed() < SPIN {
                    thread::yield_now()
                } else {
                    thread::park()
                }
                continue;
            }
            seen = posted;
            self.inside.fetch_add(1, SeqCst);
            // SAFETY: the poster keeps a batch alive until it has taken it down and has then seen nobody inside.
            let batch = unsafe { self.batch.load(SeqCst).cast::<Batch<'_>>().as_ref() };
            let needed = batch.is_none_or(|batch| batch.work(number));
            self.inside.fetch_sub(1, SeqCst);
            if needed {
                last_needed = Instant::now();
            }
        }
    }
}

impl Batch<'_> {
    /// Takes items until none is left, unless the batch has no share for this thread. Gives whether it has.
    fn work(&self, number: usize) -> bool {
        if number >= self.shares.len() {
            return false;
        }
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            for share in self.shares[number..].iter().chain(&self.shares[..number]) {
                let take = || Some(share.next.fetch_add(1, Relaxed)).filter(|&item| item < share.end);
                std::iter::from_fn(take).for_each(self.run);
            }
        }));
        if let Err(panic) = outcome {
            *self.panic.lock().unwrap_or_else(PoisonError::into_inner) = Some(panic);
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_item_runs_once_even_when_callers_compete() {
        let pool = Pool::new("test", 4);
        let check = || {
            for count in (0..300).chain([10_000]) {
                let runs: Vec<_> = (0..count).map(|_| AtomicUsize::new(0)).collect();
                pool.run(5..5 + count, 1 + count % 5, &|item| _ = runs[item - 5].fetch_add(1, Relaxed));
                assert!(runs.iter().all(|runs| runs.load(Relaxed) == 1));
            }
        };
        thread::scope(|scope| {
            scope.spawn(check);
            check();
        });
    }

    #[test]
    fn a_panic_reaches_the_caller_and_leaves_the_pool_whole() {
        let pool = Pool::new("test", 3);
        assert!(catch_unwind(AssertUnwindSafe(|| pool.run(0..9, 3, &|item| assert_ne!(item, 7)))).is_err());
        let total = AtomicUsize::new(0);
        pool.run(0..9, 3, &|item| _ = total.fetch_add(item, Relaxed));
        assert_eq!(total.into_inner(), 36);
    }
}
