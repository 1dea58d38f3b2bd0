//! One piece of queued work, which runs a step at a time.

use std::sync::Arc;
use std::time::Instant;

use sgc_ptx::{Execution, Launch, LaunchError, Loss, Memory, Program, Progress, Usage, Use, Workers};

use super::attributes::PITCH;
use super::errors::{Failure, copy_fault, dropped, invalid, kernel_fault, lost_error};
use super::event::Mark;
use super::hazards::plain_usage;
use super::memory::{Block, check_range};
use super::native;
use crate::checks::{self, CountsSlot};
use crate::driver::host_work::HostOp;
use crate::{Error, Result, image, status};

/// A step is about a tenth of a millisecond of either kind of work.
const STEP_INSTRUCTIONS: u64 = 50_000;
/// The same where no other stream waits for a turn.
const LONG_STEP_INSTRUCTIONS: u64 = 1_000_000;
pub const STEP_BYTES: u64 = 256 << 10;
/// What starting on a row of a pitched copy costs, counted as bytes.
const ROW_COST: u64 = 256;

pub const UPLOAD: &str = "a copy from the host";

/// Work that has been checked, and that can be started any number of times.
#[derive(Clone)]
pub enum Recipe {
    Kernel(Arc<Program>, usize, Launch),
    Copy(Transfer),
    Fill(Fill),
    Host(Arc<HostOp>),
}

pub enum Task {
    Kernel(Box<Execution>, Option<CountsSlot>),
    Copy(Transfer),
    Fill(Fill),
    Upload {
        to: u64,
        data: Vec<u8>,
        done: usize,
    },
    Record(Mark),
    Wait(Mark),
    Free(Block),
    /// A kernel that will not run, or not to its end. Its turn marks what it would have written.
    Dropped(Box<Execution>),
    /// With its progress.
    Host(Arc<HostOp>, usize),
    /// As `Dropped`, for host work.
    DroppedHost(Arc<HostOp>),
}

/// The start of a side's first row, and the distance between its rows.
pub type Rows = (u64, u64);

#[derive(Clone)]
pub struct Transfer {
    to: Rows,
    from: Rows,
    width: u64,
    height: u64,
    /// Bytes copied so far.
    done: u64,
}

#[derive(Clone)]
pub struct Fill {
    to: u64,
    value: u32,
    size: u8,
    count: u64,
    /// Elements set so far.
    done: u64,
}

impl Transfer {
    pub fn linear(memory: &Memory, to: u64, from: u64, bytes: u64) -> Result<Self> {
        check_range(memory, to, bytes)?;
        check_range(memory, from, bytes)?;
        Ok(Self { to: (to, bytes), from: (from, bytes), width: bytes, height: 1, done: 0 })
    }

    pub fn pitched(memory: &Memory, to: Rows, from: Rows, width: u64, height: u64) -> Result<Self> {
        if width > 0 && height > 0 {
            for (start, pitch) in [to, from] {
                if height > 1 && !(width..=PITCH.into()).contains(&pitch) {
                    return Err(invalid(format!("the pitch must be from the width, {width}, to {PITCH}, not {pitch}")));
                }
                check_range(memory, start, pitch.saturating_mul(height - 1).saturating_add(width))?;
            }
        }
        Ok(Self { to, from, width, height, done: 0 })
    }

    fn step(&mut self, memory: &mut Memory) -> Result<bool, Failure> {
        let (total, mut spent) = (self.width * self.height, 0);
        while self.done < total && spent < STEP_BYTES {
            let (row, copied) = (self.done / self.width, self.done % self.width);
            let [to, from] = [self.to, self.from].map(|(start, pitch)| start + row * pitch);
            let bytes = STEP_BYTES.min(self.width - copied);
            let overlaps_ahead = to > from && to - from < self.width;
            let offset = if overlaps_ahead { self.width - copied - bytes } else { copied };
            if let Some(loss) = memory.loss_in(from + offset, bytes as usize) {
                return Err(Failure { error: lost_error(&loss), loss: Some(loss) });
            }
            memory.copy(to + offset, from + offset, bytes as usize).map_err(copy_fault)?;
            self.done += bytes;
            spent += bytes + ROW_COST;
        }
        Ok(self.done == total)
    }
}

impl Fill {
    pub fn new(memory: &Memory, to: u64, value: u32, size: u8, count: u64) -> Result<Self> {
        if !matches!(size, 1 | 2 | 4) || !to.is_multiple_of(size.into()) {
            return Err(invalid(format!("cannot set {size}-byte elements at {to:#x}, which is not aligned to them")));
        }
        check_range(memory, to, count.saturating_mul(size.into()))?;
        Ok(Self { to, value, size, count, done: 0 })
    }

    fn step(&mut self, memory: &mut Memory) -> Result<bool, Failure> {
        let count = (self.count - self.done).min(STEP_BYTES / u64::from(self.size));
        let to = self.to + self.done * u64::from(self.size);
        if count > 0 {
            memory.fill(to, &self.value.to_le_bytes()[..self.size.into()], count as usize).map_err(copy_fault)?;
        }
        self.done += count;
        Ok(self.done == self.count)
    }
}

impl Recipe {
    /// Whether a kernel is `strict`, and `notes_usage`, may differ from one start to the next.
    pub fn start(self, strict: bool, notes_usage: bool) -> Result<Task> {
        Ok(match self {
            Self::Kernel(program, index, launch) => {
                let slot = checks::counts_slot();
                let launch = Launch { strict, notes_usage, counts: slot.is_some(), ..launch };
                let execution = Execution::new(program, index, launch).map_err(|error| match error {
                    LaunchError::Invalid(message) => invalid(image::demangle_all(&message)),
                    LaunchError::Unsupported(message) => {
                        Error::cuda(status::NOT_SUPPORTED, image::demangle_all(&message))
                    }
                })?;
                Task::Kernel(Box::new(execution), slot)
            }
            Self::Copy(transfer) => Task::Copy(transfer),
            Self::Fill(fill) => Task::Fill(fill),
            Self::Host(op) => Task::Host(op, 0),
        })
    }
}

impl Task {
    /// Whether it takes no time once its turn has come.
    pub fn is_instant(&self) -> bool {
        matches!(self, Self::Record(_) | Self::Wait(_) | Self::Free(_) | Self::Dropped(_) | Self::DroppedHost(_))
    }

    /// Whether a step of it is too long to take while the host's other threads are held up.
    pub fn is_slow(&self) -> bool {
        matches!(self, Self::Host(op, _) if !op.work.is_brief())
    }

    pub fn is_blocked(&self) -> bool {
        matches!(self, Self::Wait(mark) if mark.get().is_none())
    }

    /// Does a little of the work, adding what a kernel prints to `output`. Gives true when it is done.
    /// A kernel that is given `workers` has the device to itself, and does more.
    pub fn step(
        &mut self,
        memory: &mut Memory,
        output: &mut Vec<u8>,
        workers: Option<&dyn Workers>,
    ) -> Result<bool, Failure> {
        match self {
            Self::Kernel(execution, slot) => {
                let budget = if workers.is_some() { LONG_STEP_INSTRUCTIONS } else { STEP_INSTRUCTIONS };
                let progress = execution.run_on(memory, budget, workers);
                if let Some(slot) = slot.as_ref().filter(|_| progress != Ok(Progress::Paused)) {
                    slot.get_or_init(|| execution.counts());
                }
                output.append(&mut execution.take_output());
                progress.map(|progress| progress == Progress::Done).map_err(|fault| match execution.loss() {
                    Some(loss) => Failure {
                        error: Error::cuda(loss.code, kernel_fault(*fault).to_string()),
                        loss: Some(loss.clone()),
                    },
                    None => kernel_fault(*fault).into(),
                })
            }
            Self::Copy(transfer) => transfer.step(memory),
            Self::Fill(fill) => fill.step(memory),
            Self::Upload { to, data, done } => {
                let end = data.len().min(*done + STEP_BYTES as usize);
                memory.write(*to + *done as u64, &data[*done..end]).map_err(copy_fault)?;
                *done = end;
                Ok(end == data.len())
            }
            Self::Record(mark) => {
                mark.get_or_init(Instant::now);
                Ok(true)
            }
            Self::Wait(mark) => Ok(mark.get().is_some()),
            Self::Free(block) => {
                block.release(memory);
                Ok(true)
            }
            // SAFETY: whoever submitted it has vouched for its regions.
            Self::Host(op, progress) => unsafe { native::step(&*op.work, &op.regions, progress, memory) },
            Self::DroppedHost(op) => {
                native::lose(&op.regions, memory, &native::interrupted(&*op.work));
                Ok(true)
            }
            Self::Dropped(execution) => {
                execution.abandon(memory, &dropped(execution.kernel_name()));
                Ok(true)
            }
        }
    }

    /// What messages call it, and the bytes that it has used. The core itself orders the work of arrays.
    pub fn usage(&self) -> Option<(String, Usage)> {
        let (name, usage) = match self {
            Self::Kernel(execution, _) => {
                return Some((format!("kernel {}", execution.kernel_name()), execution.usage()?));
            }
            &Self::Copy(Transfer { to, from, width, height, .. }) => {
                let rows = |(kind, (start, pitch)): (Use, Rows)| {
                    (0..height).map(move |row| (kind, start + row * pitch, width))
                };
                ("a copy", plain_usage([(Use::Write, to), (Use::Read, from)].into_iter().flat_map(rows)))
            }
            &Self::Fill(Fill { to, size, count, .. }) => {
                ("a fill", plain_usage([(Use::Write, to, count * u64::from(size))].into_iter()))
            }
            Self::Upload { to, data, .. } => (UPLOAD, plain_usage([(Use::Write, *to, data.len() as u64)].into_iter())),
            _ => return None,
        };
        Some((name.into(), usage))
    }

    /// The same task, unless it is a kernel or host work.
    pub fn without_kernel(self) -> Self {
        match self {
            Self::Kernel(execution, _) => Self::Dropped(execution),
            Self::Host(op, _) => Self::DroppedHost(op),
            other => other,
        }
    }

    /// Marks all that a failed task would have written.
    pub fn lose_targets(&mut self, memory: &mut Memory, loss: &Arc<Loss>) {
        match self {
            Self::Kernel(execution, _) => execution.abandon(memory, loss),
            Self::Copy(Transfer { to: (start, pitch), width, height, .. }) => {
                (0..*height).for_each(|row| memory.lose(*start + row * *pitch, *width as usize, loss));
            }
            Self::Host(op, _) => native::lose(&op.regions, memory, loss),
            // The others fail only where there is no memory to write.
            _ => {}
        }
    }
}
