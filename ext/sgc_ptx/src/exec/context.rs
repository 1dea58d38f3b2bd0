//! What a block needs from outside itself, and what it leaves there.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::HashMap;

use super::counts::Counts;
use super::global::{Global, Windows};
use super::history::Handovers;
use super::launch::Launch;
use crate::code::Access;
use crate::program::{Plan, Routine};
use crate::{Fault, FaultKind, Loss, Program, address};

/// What every block of a launch shares, and none changes.
pub struct Grid {
    pub launch: Launch,
    /// The address of a cooperative launch's barrier.
    pub workspace: Option<u64>,
    /// The starts of the allocations that it may write, if those are known. Reads of the others need no notes.
    pub writable: Option<BTreeSet<u64>>,
    /// For each slot of shared memory, where its variable lies in a block's bytes and its size, or zeros.
    pub shared_slots: Vec<(usize, usize)>,
}

impl Grid {
    pub fn new(launch: Launch, program: &Program, plan: &Plan) -> Grid {
        let place =
            |slot: &Option<(usize, usize)>| slot.map_or((0, 0), |(variable, at)| (at, program.shared[variable].size));
        let mut shared_slots: Vec<_> = plan.shared_slots.iter().map(place).collect();
        shared_slots[address::DYNAMIC_SLOT] = (plan.dynamic_start, launch.dynamic_shared);
        Grid { launch, workspace: None, writable: None, shared_slots }
    }

    /// The place and size of the shared variable that a base points into, and what turns a base into an offset in it.
    #[inline(always)]
    pub fn shared_variable(&self, access: &Access, base: u32) -> (usize, usize, u32) {
        let offset = access.address.offset as u32;
        let slot = address::slot_of(base.wrapping_add(offset).into());
        let (position, size) = self.shared_slots.get(slot).copied().unwrap_or_default();
        (position, size, offset.wrapping_sub(address::slot_address(slot) as u32))
    }
}

/// What a run of blocks adds up to.
#[derive(Default)]
pub struct Tally {
    pub output: Vec<u8>,
    pub thread_instructions: u64,
    /// The steps taken, in lanes, whether or not they were active.
    pub work: u64,
    pub slept: u64,
    /// The loss of the bytes whose reading ended the launch.
    pub loss: Option<Arc<Loss>>,
    /// The first of each kind at each step.
    pub warnings: BTreeMap<(FaultKind, usize), Fault>,
    pub handovers: Handovers,
    /// By step.
    pub counts: HashMap<usize, Counts>,
    /// The blocks from `malloc` that are still live, each with the step, the block and the thread that asked.
    pub mallocs: BTreeMap<u64, (usize, [u32; 3], usize)>,
}

impl Tally {
    /// Takes in all that blocks which ran ahead can have added, but for their handovers.
    pub fn absorb(&mut self, later: &mut Tally) {
        self.thread_instructions += std::mem::take(&mut later.thread_instructions);
        self.work += std::mem::take(&mut later.work);
        self.slept += std::mem::take(&mut later.slept);
        for (key, warning) in std::mem::take(&mut later.warnings) {
            self.warnings.entry(key).or_insert(warning);
        }
    }
}

pub struct Context<'a> {
    pub program: &'a Program,
    pub kernel: &'a Routine,
    pub plan: &'a Plan,
    pub grid: &'a Grid,
    pub tally: &'a mut Tally,
    pub memory: Global<'a>,
    pub windows: &'a mut Windows,
}

impl<'a> Context<'a> {
    pub fn new(
        (program, kernel): (&'a Program, usize),
        grid: &'a Grid,
        tally: &'a mut Tally,
        memory: Global<'a>,
        windows: &'a mut Windows,
    ) -> Self {
        let (kernel, plan) = (&program.routines[program.entries[kernel].0], program.plan(kernel));
        Context { program, kernel, plan, grid, tally, memory, windows }
    }
}
