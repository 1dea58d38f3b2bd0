//! Running a launch, a slice at a time.
//!
//! The order of everything is fixed by the kernel and its data, never by the clock or by how the work is sliced.
//! Blocks, or clusters of them, run one after another. Only when one waits for something outside itself is the next let in beside it.

mod access;
mod block;
mod builtin;
mod call;
mod cluster;
mod collective;
mod common;
mod copy;
mod in_flight;
mod launch;
mod object;
mod printf;
mod product;
mod races;
mod report;
mod scalar;
mod step;
mod texture;
mod warp;

use std::sync::Arc;

use block::{Block, BlockTurn};
use cluster::Cluster;
pub use launch::{Launch, LaunchError, MAX_SHARED_BYTES};

use crate::math::from_bytes;
use crate::program::{Plan, Routine};
use crate::{Fault, FaultKind, Loss, Memory, Program, Purpose, targets};

/// How many multiprocessors kernels are told that there are.
pub const MULTIPROCESSORS: u32 = 4;

/// The most blocks, and bytes of their registers, that are resident at once unless the launch is cooperative.
const MAX_RESIDENT_BLOCKS: usize = 256;
const MAX_RESIDENT_BYTES: usize = 1 << 30;

/// The most bytes of registers that any launch may take.
const MAX_REGISTER_BYTES: usize = 4 << 30;

/// Whether a launch has more to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    /// The budget is spent.
    Paused,
    /// Every thread has exited.
    Done,
}

/// A fault, before it is known where it happened.
struct Stop {
    kind: FaultKind,
    lane: usize,
    detail: String,
}

type Stepped<T = ()> = Result<T, Box<Stop>>;

#[cold]
fn stop<T>(kind: FaultKind, lane: usize, detail: impl Into<String>) -> Stepped<T> {
    Err(Box::new(Stop { kind, lane, detail: detail.into() }))
}

/// What every block of a launch shares.
struct Grid {
    launch: Launch,
    output: Vec<u8>,
    thread_instructions: u64,
    /// The steps taken, in lanes, whether or not they were active.
    work: u64,
    slept: u64,
    /// The address of a cooperative launch's barrier.
    workspace: Option<u64>,
    /// The loss of the bytes whose reading ended the launch.
    loss: Option<Arc<Loss>>,
}

/// What a block needs from outside itself.
struct Context<'a> {
    program: &'a Program,
    kernel: &'a Routine,
    plan: &'a Plan,
    grid: &'a mut Grid,
    memory: &'a mut Memory,
}

/// A launch in progress. Dropping it cancels the launch.
pub struct Execution {
    program: Arc<Program>,
    kernel: usize,
    grid: Grid,
    resident: Vec<Cluster>,
    current: usize,
    /// A finished cluster, kept for its buffers.
    spare: Option<Cluster>,
    started: u64,
    fault: Option<Box<Fault>>,
}

impl Execution {
    /// Checks a launch of the kernel at this index among [`Program::kernels`]. Nothing runs yet.
    pub fn new(program: Arc<Program>, kernel: usize, launch: Launch) -> Result<Execution, LaunchError> {
        launch.check(&program, kernel)?;
        let grid =
            Grid { launch, output: Vec::new(), thread_instructions: 0, work: 0, slept: 0, workspace: None, loss: None };
        Ok(Execution { program, kernel, grid, resident: Vec::new(), current: 0, spare: None, started: 0, fault: None })
    }

    /// Runs for about `budget` thread-instructions. After a fault, it gives that fault again.
    pub fn run(&mut self, memory: &mut Memory, budget: u64) -> Result<Progress, Box<Fault>> {
        let progress = self.fault.take().map_or_else(|| self.advance(memory, budget), Err);
        if progress != Ok(Progress::Paused) {
            (self.resident, self.spare, self.fault) = (Vec::new(), None, progress.clone().err());
            self.grid.workspace.take().and_then(|address| memory.free(address));
        }
        progress
    }

    /// Ends the launch where it is, and marks all that it may write as lost.
    pub fn abandon(&mut self, memory: &mut Memory, loss: &Arc<Loss>) {
        self.grid.workspace.take().and_then(|address| memory.free(address));
        let Launch { params, textures, .. } = &self.grid.launch;
        let named = params.chunks_exact(8).filter_map(|word| textures.get(&from_bytes(word)));
        let surfaces = named.filter(|texture| texture.purpose == Purpose::Surface).map(|surface| surface.address);
        for start in targets::of(&self.program, self.kernel, params, memory).into_iter().chain(surfaces) {
            memory.lose(start, memory.find(start).map_or(0, |(_, size)| size), loss);
        }
    }

    /// After a fault of the kind [`FaultKind::Lost`], the loss that it met.
    pub fn loss(&self) -> Option<&Arc<Loss>> {
        self.grid.loss.as_ref()
    }

    /// The kernel's name in the PTX.
    pub fn kernel_name(&self) -> &str {
        &self.program.kernels[self.kernel].name
    }

    /// What `printf` has written since the last call.
    pub fn take_output(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.grid.output)
    }

    /// The PTX instructions executed so far, counted once for each thread.
    pub fn thread_instructions(&self) -> u64 {
        self.grid.thread_instructions
    }

    fn advance(&mut self, memory: &mut Memory, budget: u64) -> Result<Progress, Box<Fault>> {
        let program = &*self.program;
        let (kernel, plan) = (&program.routines[program.entries[self.kernel].0], program.plan(self.kernel));
        let together = self.grid.launch.cluster_blocks();
        let (clusters, end) = (self.grid.launch.blocks() / together as u64, self.grid.work.saturating_add(budget));
        let mut context = Context { program, kernel, plan, grid: &mut self.grid, memory };
        let cluster_bytes = together * Block::register_bytes(&context);
        loop {
            if self.current == self.resident.len() {
                let (count, bytes) = (self.resident.len(), self.resident.len() * cluster_bytes);
                let has_room = count < MAX_RESIDENT_BLOCKS && bytes < MAX_RESIDENT_BYTES;
                if self.started < clusters && (has_room || context.grid.launch.cooperative) {
                    let mut cluster = self.spare.take().unwrap_or_default();
                    cluster.start(&mut context, self.started, bytes + cluster_bytes <= MAX_REGISTER_BYTES)?;
                    self.resident.push(cluster);
                    self.started += 1;
                } else if self.resident.is_empty() {
                    return Ok(Progress::Done);
                } else {
                    self.current = 0;
                }
            }
            match self.resident[self.current].turn(&mut context)? {
                BlockTurn::Running => {}
                BlockTurn::Waiting | BlockTurn::Blocked => self.current += 1,
                BlockTurn::Finished => {
                    self.spare = Some(self.resident.remove(self.current));
                    if self.resident.is_empty() && self.started == clusters {
                        return Ok(Progress::Done);
                    }
                }
            }
            if context.grid.work >= end {
                return Ok(Progress::Paused);
            }
        }
    }
}
