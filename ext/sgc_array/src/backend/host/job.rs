//! Work on plain memory, cut into items that threads can share and that an interrupt can come between.
//!
//! How a job is cut depends on its arguments alone, never on the number of threads. So neither do its results.

use std::ops::Range;

use sgc_cuda::pool::Pool;

/// What an item should take, in nanoseconds: long beside the cost of handing it out, and short beside a job.
pub const ITEM_COST: usize = 10_000;
/// The work that makes it worth calling in another thread.
const THREAD_COST: usize = 10_000;
/// The work that is done without letting the host's other threads run.
const BRIEF_COST: usize = 200_000;
/// The work that each thread does between two looks for an interrupt.
const SLICE_COST: usize = 2_000_000;

/// The address of the first element of each of a job's operands.
#[derive(Clone, Copy)]
pub struct Memory<'a>(pub &'a [*mut u8]);

// SAFETY: these are only addresses. `Job::run` says who may use them.
unsafe impl Sync for Memory<'_> {}

impl Memory<'_> {
    #[inline(always)]
    pub fn at<T>(self, operand: usize) -> *mut T {
        self.0[operand].cast()
    }
}

/// Items that may run at once, and in any order.
#[derive(Clone, Copy)]
pub struct Stage {
    pub items: usize,
    /// A rough time for one, in nanoseconds.
    pub cost: usize,
}

/// A job keeps nothing of its own between items, so it can be run any number of times.
pub trait Job: Send + Sync + 'static {
    /// Each stage starts when the one before has ended. None follows the last.
    fn stage(&self, number: usize) -> Option<Stage>;

    /// # Safety
    /// `memory` must hold the operands that the job was made for, aligned to their elements, and nothing but the items
    /// of this stage may use them meanwhile. What they contain cannot make it unsound.
    unsafe fn run(&self, memory: Memory<'_>, stage: usize, item: usize);

    /// Whether its items may write to the same elements, and so must run one by one, in order.
    fn is_serial(&self) -> bool {
        false
    }
}

/// Whether all of it takes less time than it can take to get the host's lock back.
#[inline]
pub fn is_brief(job: &(impl Job + ?Sized)) -> bool {
    let mut total = 0usize;
    (0..).map_while(|number| job.stage(number)).all(|Stage { items, cost }| {
        total = total.saturating_add(items.saturating_mul(cost));
        total <= BRIEF_COST
    })
}

/// Does the next slice of a job. `done` counts its items through all the stages. Gives true at the end.
///
/// # Safety
/// As for [`Job::run`].
#[inline]
pub unsafe fn advance(job: &(impl Job + ?Sized), pool: &Pool, memory: Memory<'_>, done: &mut usize) -> bool {
    let threads = if job.is_serial() { 1 } else { pool.threads() };
    let (mut before, mut spent) = (0, 0);
    for (number, Stage { items, cost }) in (0..).map_while(|number| Some((number, job.stage(number)?))) {
        while *done < before + items {
            if spent >= SLICE_COST {
                return false;
            }
            if items == 1 {
                // SAFETY: the caller promises the same.
                unsafe { job.run(memory, number, 0) };
                (*done, spent) = (*done + 1, spent + cost);
                break;
            }
            let (first, cost) = (*done - before, cost.max(1));
            let count = (SLICE_COST.div_ceil(cost) * threads).min(items - first);
            // SAFETY: the caller promises the same.
            let run = |item| unsafe { job.run(memory, number, item) };
            pool.run(first..first + count, threads.min(count * cost / THREAD_COST), &run);
            *done += count;
            spent += count * cost / threads.min(count);
        }
        before += items;
    }
    true
}

/// A length cut into runs of one size, but for the last.
#[derive(Clone, Copy)]
pub struct Cut {
    pub length: usize,
    pub size: usize,
}

impl Cut {
    pub fn new(length: usize, size: usize) -> Self {
        Self { length, size: size.min(length).max(1) }
    }

    /// Into runs of about equal size, up to about `most`, that start on multiples of `unit`.
    pub fn evenly(length: usize, most: usize, unit: usize) -> Self {
        if length <= most {
            return Self::new(length, length);
        }
        Self::new(length, length.div_ceil(length.div_ceil(most.max(1))).next_multiple_of(unit))
    }

    pub fn count(self) -> usize {
        if self.length == self.size { 1 } else { self.length.div_ceil(self.size) }
    }

    pub fn run(self, number: usize) -> Range<usize> {
        number * self.size..self.length.min((number + 1) * self.size)
    }
}
