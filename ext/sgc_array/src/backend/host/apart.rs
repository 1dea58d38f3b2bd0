//! Work on the host's own copy of the elements, which serves any device.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::RecvTimeoutError;
use std::time::Duration;

use sgc_cuda::fork::{self, Section};
use sgc_cuda::sync::Lock;
use sgc_cuda::{Error, Result, Stream, host, status};
use sgc_numerics::{Batch, Problem, Workers};

use super::job::{self, Job, Memory};
use crate::view::View;
use sgc_cuda::pool::Pool;

pub type Floats = Batch<Vec<f64>, Vec<i32>>;

/// The threads for decompositions, with the fork generation of the process that has them.
static WORKERS: Lock<Option<(u32, Arc<Workers>)>> = Lock::new(None);

fn out_of_memory() -> Error {
    Error::cuda(status::OUT_OF_MEMORY, "the host has too little memory for this work")
}

/// Runs a job from one contiguous view to another.
///
/// # Safety
/// The job's operands must be an input and an output of the sizes of these.
pub unsafe fn job(pool: &Pool, stream: &Stream, job: &dyn Job, input: &View, output: &View) -> Result<()> {
    let spans = [input.span()?, output.span()?];
    let [from, to] = spans.each_ref().map(|span| bytemuck::try_zeroed_vec::<u128>(span.len().div_ceil(16) as usize));
    let (mut from, mut to) = (from.map_err(|()| out_of_memory())?, to.map_err(|()| out_of_memory())?);
    stream.download(&spans[0], &mut bytemuck::cast_slice_mut(&mut from)[..spans[0].len() as usize])?;
    let mut done = 0;
    host::poll(|| {
        let _no_fork = Section::enter();
        let firsts = [from.as_mut_ptr().cast(), to.as_mut_ptr().cast()];
        // SAFETY: these have the views' sizes and any element's alignment, and nothing else can reach them.
        Ok(unsafe { job::advance(job, pool, Memory(&firsts), &mut done) })
    })?;
    stream.upload(&spans[1], &bytemuck::cast_slice(&to)[..spans[1].len() as usize])
}

/// An interrupt ends the wait at once. The matrices under way are then finished by threads that nobody waits for.
pub fn decompose(threads: usize, problem: &Problem, mut batch: Floats, epsilon: f64) -> Result<Floats> {
    if problem.is_brief() {
        problem.solve(&mut batch, epsilon);
        return Ok(batch);
    }
    let abandoned = Arc::<AtomicBool>::default();
    let receiver = workers(threads)?.solve(*problem, batch, epsilon, abandoned.clone());
    let (mut receiver, mut solved) = (receiver, None);
    let (receiver, outcome) = (&mut receiver, &mut solved);
    let waited = host::poll(move || match receiver.recv_timeout(Duration::from_micros(200)) {
        Ok(batch) => Ok(outcome.replace(batch).is_none()),
        Err(RecvTimeoutError::Timeout) => Ok(false),
        Err(RecvTimeoutError::Disconnected) => Err(out_of_memory()),
    });
    if waited.is_err() {
        abandoned.store(true, Relaxed);
        // Later work must not queue behind it.
        *WORKERS.lock() = None;
    }
    waited.and_then(|()| solved.ok_or_else(out_of_memory))
}

fn workers(threads: usize) -> Result<Arc<Workers>> {
    let mut slot = WORKERS.lock();
    if let Some((_, workers)) = slot.as_ref().filter(|(generation, _)| *generation == fork::generation()) {
        return Ok(workers.clone());
    }
    let refusal = || Error::cuda(status::OPERATING_SYSTEM, "the system would start no more threads");
    let workers = Arc::new(Workers::start(threads).ok_or_else(refusal)?);
    // Those of a parent process are not there to be stopped.
    std::mem::forget(slot.replace((fork::generation(), workers.clone())));
    Ok(workers)
}
