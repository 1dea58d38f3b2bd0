//! Threads that compile while the interpreter runs.
//!
//! They touch no context and no host: a finished program waits here until a launch loads it. `fork` waits for the
//! compiles under way, as for any other, and a child starts threads of its own.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use sgc_cuda::compile::{Built, Order};
use sgc_cuda::fork;
use sgc_cuda::sync::Lock;

const MOST_THREADS: usize = 8;
/// As the process ends, jobs with this much heat are still begun, for this long. Otherwise the heavy programs at the end
/// of a short script would be interpreted in run after run.
const HEAVY: u64 = 1 << 28;
const LAST_CALL: Duration = Duration::from_secs(1);

static QUEUE: Lock<Queue> = Lock::new(Queue { generation: 0, waiting: Vec::new(), threads: 0, closed: None });

struct Queue {
    /// Of the process whose threads are counted.
    generation: u32,
    waiting: Vec<Weak<Job>>,
    threads: usize,
    /// When the process began to end.
    closed: Option<Instant>,
}

impl Queue {
    fn of_this_process(&mut self) -> &mut Self {
        if self.generation != fork::generation() {
            *self = Self { generation: fork::generation(), waiting: Vec::new(), threads: 0, closed: None };
        }
        self
    }
}

pub struct Job {
    order: Order,
    generation: u32,
    /// The work that the interpreter has done in its place. The job with the most goes first.
    heat: Arc<AtomicU64>,
    ended: AtomicBool,
    program: Lock<Option<Built>>,
}

#[expect(clippy::large_enum_variant, reason = "it is matched at once, and never stored")]
pub enum Progress {
    Waiting,
    /// With nothing if the compiler failed, or another thread has taken the program.
    Ended(Option<Built>),
    /// The job stayed behind in the parent of this process.
    Lost,
}

impl Job {
    /// Dropping a job that has not begun withdraws it.
    pub fn start(order: Order, heat: Arc<AtomicU64>) -> Arc<Self> {
        let job = Self { order, generation: fork::generation(), heat, ended: false.into(), program: Lock::new(None) };
        let job = Arc::new(job);
        let most = std::thread::available_parallelism().map_or(1, |cores| (cores.get() / 2).clamp(1, MOST_THREADS));
        let mut queue = QUEUE.lock();
        let queue = queue.of_this_process();
        queue.waiting.push(Arc::downgrade(&job));
        if queue.closed.is_none() && queue.threads < most {
            queue.threads += usize::from(std::thread::Builder::new().name("sgc-compiler".into()).spawn(work).is_ok());
        }
        job
    }

    pub fn progress(&self) -> Progress {
        match self.ended.load(SeqCst) {
            true => Progress::Ended(self.program.lock().take()),
            false if self.generation == fork::generation() => Progress::Waiting,
            false => Progress::Lost,
        }
    }
}

fn work() {
    while let Some(job) = next() {
        let program = catch_unwind(AssertUnwindSafe(|| job.order.compile())).ok().and_then(Result::ok);
        *job.program.lock() = program;
        job.ended.store(true, SeqCst);
    }
}

/// The hottest job. With none, the thread is counted out.
fn next() -> Option<Arc<Job>> {
    let mut queue = QUEUE.lock();
    queue.waiting.retain(|job| job.strong_count() > 0);
    let jobs = queue.waiting.iter().enumerate().filter_map(|(place, job)| Some((place, job.upgrade()?)));
    let may_begin =
        |job: &Job| queue.closed.is_none_or(|at| at.elapsed() < LAST_CALL && job.heat.load(SeqCst) >= HEAVY);
    let Some((place, job)) = jobs.max_by_key(|(_, job)| job.heat.load(SeqCst)).filter(|(_, job)| may_begin(job)) else {
        queue.threads -= 1;
        return None;
    };
    queue.waiting.swap_remove(place);
    Some(job)
}

/// Whether any program is being compiled, or waits to be.
pub fn is_compiling() -> bool {
    QUEUE.lock().of_this_process().threads > 0
}

/// Drops all but the heavy jobs, and waits for the compiles. The host must call it before the process exits, since
/// `exit` takes NVRTC apart under any thread that is still inside.
pub fn stop_compiling() {
    QUEUE.lock().of_this_process().closed.get_or_insert_with(Instant::now);
    while is_compiling() {
        std::thread::sleep(Duration::from_millis(1));
    }
}
