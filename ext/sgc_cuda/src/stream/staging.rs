//! Large copies of pageable memory, through page-locked chunks on several threads.
//!
//! The driver stages such a copy on one thread, whose `memcpy` is several times slower than the bus. Here each thread
//! has a lane of two chunks and a stream: it fills or empties one chunk while the other crosses the bus.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use super::capture::Uses;
use super::work::Stream;
use crate::context::Context;
use crate::driver::{NON_BLOCKING, Op, Place};
use crate::event::Event;
use crate::memory::host_copy::copy_past_cache;
use crate::memory::{HostMemory, Span};
use crate::sync::Lock;
use crate::{Result, host};

const CHUNK: u64 = 2 << 20;
const MOST_LANES: usize = 8;
/// How long the lanes work before interrupts are handled.
const SLICE: Duration = Duration::from_millis(40);

/// A context's lanes that no copy is using.
#[derive(Default)]
struct Spare(Lock<Vec<Lane>>);

struct Lane {
    stream: Stream,
    memory: Arc<HostMemory>,
    crossed: [Arc<Event>; 2],
}

#[derive(Clone, Copy)]
struct Job<'a> {
    to: &'a Span,
    from: &'a Span,
    /// Where the next chunk starts.
    next: &'a AtomicU64,
    deadline: Instant,
}

/// Copies between pageable memory and idle memory of a GPU.
///
/// Gives false, having done nothing, where staging would not pay or no memory can be page-locked for it.
pub fn copy(to: &Span, from: &Span) -> Result<bool> {
    let context = to.context().or(from.context()).filter(|context| context.is_gpu() && to.len() >= 4 * CHUNK);
    let Some(context) = context else { return Ok(false) };
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let lanes = take_lanes(context, cores.min(MOST_LANES).min((to.len() / CHUNK / 2) as usize))?;
    let Some((own, others)) = lanes.split_first() else { return Ok(false) };

    let next = AtomicU64::new(0);
    while next.load(Relaxed) < to.len() {
        host::give_way()?;
        host::blocking(|| {
            let job = Job { to, from, next: &next, deadline: Instant::now() + SLICE };
            std::thread::scope(|scope| {
                // A thread that cannot be started leaves its share to the others.
                let start = |lane| std::thread::Builder::new().spawn_scoped(scope, move || Lane::work(lane, job)).ok();
                let started: Vec<_> = others.iter().filter_map(start).collect();
                let outcome = own.work(job);
                let joined = started
                    .into_iter()
                    .map(|other| other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
                joined.fold(outcome, Result::and)
            })
        })??;
    }
    let spare = context.local::<Spare>();
    let mut spare = spare.0.lock();
    let room = MOST_LANES.saturating_sub(spare.len());
    spare.extend(lanes.into_iter().take(room));
    Ok(true)
}

/// As many lanes as are wanted, or as page-locking allows.
fn take_lanes(context: &Arc<Context>, wanted: usize) -> Result<Vec<Lane>> {
    let (spare, mut lanes) = (context.local::<Spare>(), Vec::new());
    while lanes.len() < wanted {
        let kept = spare.0.lock().pop();
        match kept.map_or_else(|| Lane::new(context), |lane| Ok(Some(lane)))? {
            Some(lane) => lanes.push(lane),
            None => break,
        }
    }
    Ok(lanes)
}

impl Lane {
    fn new(context: &Arc<Context>) -> Result<Option<Self>> {
        let memory = HostMemory::scratch(context, 2 * CHUNK)?;
        if !memory.is_page_locked() {
            return Ok(None);
        }
        let stream = Stream::create(context, NON_BLOCKING, 0)?;
        Ok(Some(Self { stream, memory, crossed: [Event::untimed(context)?, Event::untimed(context)?] }))
    }

    fn work(&self, job: Job<'_>) -> Result<()> {
        let outcome = self.pump(job);
        // Nothing may be in flight once the caller is free to release the memory, even after a failure.
        let drained = spin(|| self.stream.query());
        outcome.and(drained)
    }

    fn pump(&self, job: Job<'_>) -> Result<()> {
        let uploads = job.from.is_host();
        // The offset and length of the chunk in flight in each half.
        let mut flying: [Option<(u64, u64)>; 2] = [None; 2];
        for half in [0, 1].into_iter().cycle() {
            let staged = |len| Span::host(&self.memory, half as u64 * CHUNK, len);
            if let Some((at, len)) = flying[half].take() {
                spin(|| self.crossed[half].query())?;
                if !uploads {
                    copy_past_cache(&job.to.part(at, len), &staged(len)?);
                }
            }
            let next = (Instant::now() < job.deadline).then(|| job.next.fetch_add(CHUNK, Relaxed));
            let Some(at) = next.filter(|&at| at < job.to.len()) else {
                if flying == [None; 2] {
                    break;
                }
                continue;
            };
            let len = CHUNK.min(job.to.len() - at);
            let chunk = staged(len)?;
            let locked = Place::Host(chunk.host_range().address);
            let (to, from) = if uploads {
                copy_past_cache(&chunk, &job.from.part(at, len));
                (Place::Device(job.to.address() + at), locked)
            } else {
                (locked, Place::Device(job.from.address() + at))
            };
            let uses = Uses { host: chunk.host_memories(), ..Uses::default() };
            #[allow(unsafe_code)]
            // SAFETY: the host place is the chunk, whose page-locked memory is among the uses.
            unsafe { self.stream.submit(&Op::Copy { to, from, bytes: len, peers: None }, uses) }?;
            self.stream.record(&self.crossed[half])?;
            flying[half] = Some((at, len));
        }
        Ok(())
    }
}

fn spin(mut done: impl FnMut() -> Result<bool>) -> Result<()> {
    while !done()? {
        // Each query takes the driver's lock, which the other lanes need too.
        let pause = Instant::now();
        while pause.elapsed() < Duration::from_micros(10) {
            std::thread::yield_now();
        }
    }
    Ok(())
}
