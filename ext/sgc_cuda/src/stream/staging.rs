//! Large copies of pageable memory, through page-locked chunks on several threads.
//!
//! The driver stages such a copy on one thread, whose `memcpy` is several times slower than the bus. Here each thread
//! has a lane of two chunks and a stream: it fills or empties one chunk while the other crosses the bus.

#![allow(unsafe_code)]

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use crate::driver::{NON_BLOCKING, Op, Place};
use crate::memory::Memory;
use crate::sync::Lock;
use crate::{Context, Event, HostMemory, Result, Span, Stream, host};

const CHUNK: usize = 2 << 20;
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
    host: usize,
    device: u64,
    len: usize,
    upload: bool,
    next_chunk: &'a AtomicUsize,
    deadline: Instant,
}

/// Whether a copy is worth staging. Memory of unknown extent is left to the driver, which checks it whole.
pub fn pays(device: &Span) -> bool {
    device.len() >= 4 * CHUNK as u64 && matches!(device.memory, Memory::Device(_))
}

/// The device range must be idle, and stay allocated during the call.
pub fn upload(context: &Arc<Context>, to: u64, data: &[u8]) -> Result<()> {
    run(context, data.as_ptr() as usize, to, data.len(), true)
}

/// The device range must be idle, and stay allocated during the call.
pub fn download(context: &Arc<Context>, data: &mut [u8], from: u64) -> Result<()> {
    run(context, data.as_mut_ptr() as usize, from, data.len(), false)
}

fn run(context: &Arc<Context>, host: usize, device: u64, len: usize, upload: bool) -> Result<()> {
    let chunks = len.div_ceil(CHUNK);
    let wanted = std::thread::available_parallelism().map_or(1, usize::from).min(MOST_LANES).min(chunks / 2).max(1);
    let spare = context.local::<Spare>();
    let lanes = (0..wanted)
        .map(|_| {
            let lane = spare.0.lock().pop();
            lane.map_or_else(|| Lane::new(context), Ok)
        })
        .collect::<Result<Vec<_>>>()?;

    let next_chunk = AtomicUsize::new(0);
    while next_chunk.load(Relaxed) < chunks {
        host::blocking(|| {
            let job = Job { host, device, len, upload, next_chunk: &next_chunk, deadline: Instant::now() + SLICE };
            std::thread::scope(|scope| {
                // A thread that cannot be started leaves its share to the others.
                let start = |lane| std::thread::Builder::new().spawn_scoped(scope, move || Lane::work(lane, job)).ok();
                let others: Vec<_> = lanes[1..].iter().filter_map(start).collect();
                let own = lanes[0].work(job);
                let joined = others
                    .into_iter()
                    .map(|other| other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
                joined.fold(own, Result::and)
            })
        })??;
    }
    let mut spare = spare.0.lock();
    let room = MOST_LANES.saturating_sub(spare.len());
    spare.extend(lanes.into_iter().take(room));
    Ok(())
}

impl Lane {
    fn new(context: &Arc<Context>) -> Result<Self> {
        Ok(Self {
            stream: Stream::create(context, NON_BLOCKING, 0)?,
            memory: HostMemory::page_locked(context, 2 * CHUNK as u64)?,
            crossed: [Event::untimed(context)?, Event::untimed(context)?],
        })
    }

    fn work(&self, job: Job<'_>) -> Result<()> {
        let outcome = self.pump(job);
        // Nothing may be in flight once the caller is free to release the memory, even after a failure.
        let drained = spin(|| self.stream.query());
        outcome.and(drained)
    }

    fn pump(&self, job: Job<'_>) -> Result<()> {
        // The offset and length of the chunk in flight in each half.
        let mut flying: [Option<(usize, usize)>; 2] = [None; 2];
        for half in [0, 1].into_iter().cycle() {
            let staged = self.memory.address() as usize + half * CHUNK;
            if let Some((at, len)) = flying[half].take() {
                spin(|| self.crossed[half].query())?;
                if !job.upload {
                    // SAFETY: the chunk lies inside the caller's slice and belongs to this lane alone.
                    unsafe { copy_past_cache(job.host + at, staged, len) };
                }
            }
            let chunk = (Instant::now() < job.deadline).then(|| job.next_chunk.fetch_add(1, Relaxed) * CHUNK);
            let Some(at) = chunk.filter(|&at| at < job.len) else {
                if flying == [None; 2] {
                    break;
                }
                continue;
            };
            let len = CHUNK.min(job.len - at);
            let (mut to, mut from) = (Place::Host(staged), Place::Device(job.device + at as u64));
            if job.upload {
                // SAFETY: the chunk lies inside the caller's slice, and this half is not in flight.
                unsafe { copy_past_cache(staged, job.host + at, len) };
                std::mem::swap(&mut to, &mut from);
            }
            let uses = super::Uses { host: std::slice::from_ref(&self.memory), ..Default::default() };
            self.stream.submit(&Op::Copy { to, from, bytes: len as u64 }, uses)?;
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

/// Copies with streaming stores, which spare the memory bus the read of each destination line.
///
/// # Safety
/// Both ranges must be valid, and apart.
unsafe fn copy_past_cache(to: usize, from: usize, len: usize) {
    // SAFETY: the callers below keep within `len`.
    let plain = |at: usize, count| unsafe {
        std::ptr::copy_nonoverlapping((from + at) as *const u8, (to + at) as *mut u8, count)
    };
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::x86_64::{__m128i, _mm_loadu_si128, _mm_sfence, _mm_stream_si128};
        let head = (to.next_multiple_of(64) - to).min(len);
        let end = head + (len - head) / 64 * 64;
        plain(0, head);
        for line in (head..end).step_by(64) {
            for at in [line, line + 16, line + 32, line + 48] {
                // SAFETY: the 16 bytes lie inside both ranges, and the destination is aligned.
                unsafe { _mm_stream_si128((to + at) as *mut __m128i, _mm_loadu_si128((from + at) as *const __m128i)) };
            }
        }
        // SAFETY: SSE is part of x86-64. The fence orders the streaming stores before anything that follows.
        unsafe { _mm_sfence() };
        plain(end, len - end);
    }
    #[cfg(not(target_arch = "x86_64"))]
    plain(0, len);
}
