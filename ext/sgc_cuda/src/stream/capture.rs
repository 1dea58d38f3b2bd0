//! The recording of a graph's operations, and of the order among them.
//!
//! They are recorded here and handed to the driver whole. So a capture is private to its streams: nothing that another
//! thread or the garbage collector does can break it.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use foldhash::HashMap;

use super::args::Variable;
use super::inputs::Inputs;
use super::step::Step;
use crate::code::Code;
use crate::context::Context;
use crate::driver::Op;
use crate::event::Recorded;
use crate::function::Function;
use crate::memory::users::Usage;
use crate::memory::{Allocation, HostMemory};
use crate::sync::Lock;
use crate::{Error, Result, status};

static CAPTURES: AtomicU64 = AtomicU64::new(0);

/// What an operation needs kept alive until it ends, and the arguments of a graph that it takes.
#[derive(Clone, Copy, Default)]
pub struct Uses<'a> {
    pub device: &'a [Arc<Allocation>],
    pub host: &'a [Arc<HostMemory>],
    pub function: Option<&'a Function>,
    pub variables: &'a [Variable],
}

struct Capture {
    number: u64,
    /// None once the recording has ended.
    recording: Lock<Option<Recording>>,
}

/// One stream's part in a capture.
#[derive(Clone)]
pub struct Branch {
    capture: Arc<Capture>,
    number: usize,
}

/// Operations, with all that they use.
#[derive(Default)]
pub struct Recording {
    pub steps: Vec<Step>,
    /// For each step, those that it follows.
    pub after: Vec<Vec<usize>>,
    pub inputs: Inputs,
    pub device: Vec<Arc<Allocation>>,
    host: Vec<Arc<HostMemory>>,
    code: Vec<Arc<Code>>,
    /// For each branch, the steps that its next one follows.
    ends: Vec<Vec<usize>>,
    /// The branches that have used each address, which orders array work as it is ordered among streams.
    users: HashMap<u64, Vec<(usize, Usage)>>,
}

pub fn not_recordable(what: &str) -> Error {
    let message = format!("{what} cannot be part of a graph; do it before or after the capture");
    Error::cuda(status::STREAM_CAPTURE_UNSUPPORTED, message)
}

pub fn ended() -> Error {
    Error::cuda(status::INVALID_HANDLE, "the capture has ended, and its stream with it")
}

pub fn stray_variable() -> Error {
    Error::Argument("an argument of a graph can be given only to the launches that its capture records".into())
}

impl PartialEq for Branch {
    fn eq(&self, other: &Self) -> bool {
        (self.capture.number, self.number) == (other.capture.number, other.number)
    }
}

impl Branch {
    /// The first of a new capture.
    pub fn begin(stand_ins: &[Arc<Allocation>]) -> Self {
        // The stand-ins are held to the end, so that no other memory takes their addresses.
        let (inputs, device) = (Inputs::new(stand_ins), stand_ins.to_vec());
        let recording = Lock::new(Some(Recording { inputs, device, ends: vec![Vec::new()], ..Recording::default() }));
        Self { capture: Arc::new(Capture { number: CAPTURES.fetch_add(1, Relaxed), recording }), number: 0 }
    }

    /// Another of the capture that an event was recorded in, which starts there. None if that has ended.
    pub fn starting_at(point: &Recorded) -> Option<Self> {
        let capture = point.capture.upgrade()?.downcast::<Capture>().ok()?;
        let number = capture.recording.lock().as_mut().map(|recording| {
            recording.ends.push(point.steps.clone());
            recording.ends.len() - 1
        })?;
        Some(Self { capture, number })
    }

    pub fn capture_number(&self) -> u64 {
        self.capture.number
    }

    pub fn is_open(&self) -> bool {
        self.capture.recording.lock().is_some()
    }

    fn with_recording<T>(&self, work: impl FnOnce(&mut Recording) -> T) -> Result<T> {
        self.capture.recording.lock().as_mut().map(work).ok_or_else(ended)
    }

    /// Where the branch has got to.
    pub fn point(&self) -> Result<Recorded> {
        let capture = Arc::downgrade(&self.capture);
        self.with_recording(|recording| Recorded { capture, steps: recording.ends[self.number].clone() })
    }

    pub fn follow(&self, point: Option<Recorded>) -> Result<()> {
        let point = point.filter(|point| std::ptr::addr_eq(point.capture.as_ptr(), Arc::as_ptr(&self.capture)));
        let point = point.ok_or_else(|| not_recordable("a wait for an event from outside the capture"))?;
        self.with_recording(|recording| recording.follow(self.number, &point.steps))
    }

    pub fn claim(&self, allocation: &Allocation, usage: Usage) -> Result<()> {
        self.with_recording(|recording| recording.claim(self.number, allocation, usage))
    }

    /// Array work has claimed what it uses.
    pub fn record(&self, op: &Op<'_>, uses: Uses<'_>, is_array_work: bool) -> Result<()> {
        let step = Step::of(op).ok_or_else(|| not_recordable("a prefetch"))?;
        uses.device.iter().try_for_each(|allocation| allocation.check())?;
        if uses.variables.iter().any(|variable| variable.capture != self.capture.number) {
            return Err(stray_variable());
        }
        self.with_recording(|recording| {
            let (number, kernel) = (recording.steps.len(), uses.function.filter(|_| !is_array_work));
            recording.inputs.note(number, &step, uses.device, uses.variables, kernel)?;
            for allocation in uses.device.iter().filter(|_| !is_array_work) {
                recording.claim(self.number, allocation, Usage::Other);
            }
            recording.steps.push(step);
            recording.after.push(std::mem::replace(&mut recording.ends[self.number], vec![number]));
            recording.device.extend_from_slice(uses.device);
            recording.host.extend_from_slice(uses.host);
            recording.code.extend(uses.function.map(|function| function.code.clone()));
            Ok(())
        })?
    }

    pub fn end(&self) -> Result<Recording> {
        fn keep_one_of_each<T>(items: &mut Vec<Arc<T>>) {
            items.sort_unstable_by_key(Arc::as_ptr);
            items.dedup_by_key(|item| Arc::as_ptr(item));
        }

        let mut recording = self.capture.recording.lock().take().ok_or_else(ended)?;
        keep_one_of_each(&mut recording.device);
        keep_one_of_each(&mut recording.host);
        keep_one_of_each(&mut recording.code);
        recording.users = HashMap::default();
        Ok(recording)
    }
}

impl Recording {
    fn follow(&mut self, branch: usize, steps: &[usize]) {
        let ends = &mut self.ends[branch];
        ends.extend(steps);
        ends.sort_unstable();
        ends.dedup();
    }

    fn claim(&mut self, branch: usize, allocation: &Allocation, usage: Usage) {
        let users = self.users.entry(allocation.address()).or_default();
        let leads =
            |&&(other, earlier): &&(usize, Usage)| other != branch && (earlier != usage || usage == Usage::ArrayWrite);
        let steps: Vec<_> = users.iter().filter(leads).flat_map(|&(leader, _)| self.ends[leader].clone()).collect();
        // Whatever follows a write follows all that came before it.
        users.retain(|&earlier| usage != Usage::ArrayWrite && earlier != (branch, usage));
        users.push((branch, usage));
        self.follow(branch, &steps);
    }

    /// Fails if page-locked memory has lost its lock with its context.
    pub fn lend_to(&self, context: &Arc<Context>) -> Result<()> {
        self.host.iter().try_for_each(|memory| memory.lend_to(context))
    }
}
