//! A launch in progress: which blocks run next, and what is left when all have.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::block::{Block, BlockTurn};
use super::cluster::Cluster;
use super::commit::Workers;
use super::context::{Context, Grid, Tally};
use super::counts::Counts;
use super::findings::Reporter;
use super::global::{Global, Windows};
use super::history::{History, Usage};
use super::launch::{Launch, LaunchError};
use super::wave::Wave;
use crate::code::LANES;
use crate::math::from_bytes;
use crate::{Fault, FaultKind, Loss, Memory, Program, Purpose, SourceLine, targets};

/// The most blocks, and bytes of their registers, that are resident at once unless the launch is cooperative.
const MAX_RESIDENT_BLOCKS: usize = 256;
const MAX_RESIDENT_BYTES: usize = 1 << 30;

/// The most bytes of registers that any launch may take.
const MAX_REGISTER_BYTES: usize = 4 << 30;

/// In lanes of steps: the least work that is worth a wave, and the least and most that is done in turn after one breaks.
const LEAST_FOR_A_WAVE: u64 = 30_000 * LANES as u64;
const LEAST_PENALTY: u64 = 10_000 * LANES as u64;
const MOST_PENALTY: u64 = 1 << 40;

/// Whether a launch has more to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    /// The budget is spent.
    Paused,
    /// Every thread has exited.
    Done,
}

/// A launch in progress. Dropping it cancels the launch.
pub struct Execution {
    program: Arc<Program>,
    kernel: usize,
    grid: Grid,
    tally: Tally,
    history: History,
    /// The first race between blocks at each step.
    races: BTreeMap<usize, Fault>,
    resident: Vec<Cluster>,
    current: usize,
    /// A finished cluster, kept for its buffers.
    spare: Option<Cluster>,
    started: u64,
    wave: Wave,
    /// The work after which a wave may be tried, and what the next that breaks adds to that.
    next_wave: u64,
    penalty: u64,
    fault: Option<Box<Fault>>,
}

impl Execution {
    /// Checks a launch of the kernel at this index among [`Program::kernels`]. Nothing runs yet.
    pub fn new(program: Arc<Program>, kernel: usize, launch: Launch) -> Result<Execution, LaunchError> {
        launch.check(&program, kernel)?;
        let grid = Grid::new(launch, &program, program.plan(kernel));
        let (tally, history, races, resident, wave) = Default::default();
        let (current, spare, started, next_wave, penalty, fault) = (0, None, 0, 0, LEAST_PENALTY, None);
        Ok(Execution {
            program,
            kernel,
            grid,
            tally,
            history,
            races,
            resident,
            current,
            spare,
            started,
            wave,
            next_wave,
            penalty,
            fault,
        })
    }

    /// Runs for about `budget` thread-instructions. After a fault, it gives that fault again.
    pub fn run(&mut self, memory: &mut Memory, budget: u64) -> Result<Progress, Box<Fault>> {
        self.run_on(memory, budget, None)
    }

    /// The same, but where the workers can help it runs for a few milliseconds on each.
    pub fn run_on(
        &mut self,
        memory: &mut Memory,
        budget: u64,
        workers: Option<&dyn Workers>,
    ) -> Result<Progress, Box<Fault>> {
        let progress = self.fault.take().map_or_else(|| self.advance(memory, budget, workers), Err);
        if progress != Ok(Progress::Paused) {
            (self.resident, self.spare, self.fault) = (Vec::new(), None, progress.clone().err());
            self.release(memory);
        }
        progress
    }

    /// Ends the launch where it is, and marks all that it may write as lost.
    pub fn abandon(&mut self, memory: &mut Memory, loss: &Arc<Loss>) {
        self.release(memory);
        let written = targets::of(&self.program, self.kernel, &self.grid.launch.params, memory);
        for start in written.into_iter().chain(self.surfaces()) {
            memory.lose(start, memory.find(start).map_or(0, |(_, size)| size), loss);
        }
    }

    /// The blocks from `malloc` of a launch that is cut short are no leaks.
    fn release(&mut self, memory: &mut Memory) {
        self.grid.workspace.take().and_then(|address| memory.free(address));
        for address in std::mem::take(&mut self.tally.mallocs).into_keys() {
            memory.heap.blocks.entry(address).and_modify(|block| block.origin = None);
        }
    }

    /// Those among its arguments.
    fn surfaces(&self) -> impl Iterator<Item = u64> {
        let Launch { params, textures, .. } = &self.grid.launch;
        let named = params.chunks_exact(8).filter_map(|word| textures.get(&from_bytes(word)));
        named.filter(|texture| texture.purpose == Purpose::Surface).map(|surface| surface.address)
    }

    /// After a fault of the kind [`FaultKind::Lost`], the loss that it met.
    pub fn loss(&self) -> Option<&Arc<Loss>> {
        self.tally.loss.as_ref()
    }

    /// The kernel's name in the PTX.
    pub fn kernel_name(&self) -> &str {
        &self.program.kernels[self.kernel].name
    }

    /// What `printf` has written since the last call.
    pub fn take_output(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.tally.output)
    }

    /// What may be harmless, once the launch has ended. Each comes with a key for its source line in this module.
    pub fn take_warnings(&mut self) -> Vec<(String, Fault)> {
        let races = std::mem::take(&mut self.races).into_iter().map(|(pc, race)| ((race.kind, pc), race));
        let warnings = std::mem::take(&mut self.tally.warnings).into_iter().chain(races);
        let line = |pc: usize| match self.program.own_line(self.program.steps[pc].site) {
            Some(SourceLine { file, line }) => format!("{file}:{line} of {} steps", self.program.steps.len()),
            None => self.program.describe(self.program.steps[pc].site),
        };
        warnings.map(|((_, pc), warning)| (line(pc), warning)).collect()
    }

    /// All that it has read and written, if the launch asked for that.
    pub fn usage(&self) -> Option<Usage> {
        self.grid.launch.notes_usage.then(|| self.history.usage(&self.program))
    }

    /// The counts for each source line, if the launch asked for them. Code that has no line is counted together.
    pub fn counts(&self) -> BTreeMap<Option<SourceLine>, Counts> {
        let mut lines = BTreeMap::<_, Counts>::new();
        for (&pc, counts) in self.tally.counts.iter().filter(|(_, counts)| **counts != Counts::default()) {
            lines.entry(self.program.own_line(self.program.steps[pc].site)).or_default().add(counts);
        }
        lines
    }

    /// The PTX instructions executed so far, counted once for each thread.
    pub fn thread_instructions(&self) -> u64 {
        self.tally.thread_instructions
    }

    fn clusters(&self) -> u64 {
        self.grid.launch.blocks() / self.grid.launch.cluster_blocks() as u64
    }

    fn advance(
        &mut self,
        memory: &mut Memory,
        budget: u64,
        workers: Option<&dyn Workers>,
    ) -> Result<Progress, Box<Fault>> {
        if self.started == 0 {
            self.begin(memory);
        }
        let Launch { cooperative, counts, .. } = self.grid.launch;
        let workers = workers.filter(|workers| workers.threads() > 1 && !cooperative && !counts);
        match workers {
            Some(workers) if self.wave.is_paused() || self.is_ripe_for_wave() => self.run_wave(memory, workers),
            _ => {
                self.wave.discard();
                self.run_in_turn(memory, budget, workers.is_some())?;
            }
        }
        if self.resident.is_empty() && self.started == self.clusters() {
            self.finish(memory)
        } else {
            Ok(Progress::Paused)
        }
    }

    fn begin(&mut self, memory: &mut Memory) {
        if self.grid.launch.cooperative {
            self.grid.workspace = memory.allocate(16, "barrier of the grid").ok();
            self.grid.workspace.inspect(|&address| memory.mark_written(address, 16));
        }
        let launch = &self.grid.launch;
        if !launch.notes_usage && (launch.check_races || launch.blocks() > 1) && self.surfaces().next().is_none() {
            self.grid.writable = targets::known(&self.program, self.kernel, &launch.params, memory);
        }
    }

    fn work_each(&self) -> u64 {
        self.tally.work / self.started.max(1)
    }

    fn is_ripe_for_wave(&self) -> bool {
        let left = self.clusters() - self.started;
        self.resident.is_empty()
            && self.tally.work >= self.next_wave
            && left > 1
            && left.saturating_mul(self.work_each()) >= LEAST_FOR_A_WAVE
    }

    fn cluster_bytes(&self) -> usize {
        let kernel = &self.program.routines[self.program.entries[self.kernel].0];
        self.grid.launch.cluster_blocks() * Block::register_bytes(&self.grid.launch, kernel)
    }

    fn run_wave(&mut self, memory: &mut Memory, workers: &dyn Workers) {
        let threads = workers.threads().min(MAX_RESIDENT_BYTES / self.cluster_bytes()).max(1);
        let (clusters, work_each, before) = (self.started..self.clusters(), self.work_each(), self.tally.work);
        let (code, mut found) = ((&*self.program, self.kernel), BTreeMap::new());
        let landing = self.wave.run((code, &self.grid), (clusters, work_each), (workers, threads), memory, |tally| {
            self.tally.absorb(tally);
            self.history.absorb(&mut tally.handovers, |race| _ = found.entry(race.later.record.pc()).or_insert(race));
        });
        let reporter = Reporter { program: &self.program, kernel: self.kernel_name(), launch: &self.grid.launch };
        let new = found.into_iter().filter(|(pc, _)| !self.races.contains_key(pc));
        let new: Vec<_> = new.map(|(pc, race)| (pc, reporter.race_between_blocks(&race, memory))).collect();
        self.races.extend(new);
        let Some(landing) = landing else { return };
        self.started += landing.clusters;
        if landing.broke {
            let paid = self.tally.work - before >= LEAST_FOR_A_WAVE * threads as u64;
            self.penalty = if paid { LEAST_PENALTY } else { (4 * self.penalty).min(MOST_PENALTY) };
            self.next_wave = self.tally.work + self.penalty;
        }
    }

    /// It pauses early if a wave is due.
    fn run_in_turn(&mut self, memory: &mut Memory, budget: u64, has_workers: bool) -> Result<(), Box<Fault>> {
        let (clusters, end) = (self.clusters(), self.tally.work.saturating_add(budget));
        let (cluster_bytes, mut windows) = (self.cluster_bytes(), Windows::default());
        loop {
            let code = (&*self.program, self.kernel);
            let mut context = Context::new(code, &self.grid, &mut self.tally, Global::InTurn(memory), &mut windows);
            if self.current == self.resident.len() {
                let (count, bytes) = (self.resident.len(), self.resident.len() * cluster_bytes);
                let has_room = count < MAX_RESIDENT_BLOCKS && bytes < MAX_RESIDENT_BYTES;
                if self.started < clusters && (has_room || self.grid.launch.cooperative) {
                    let mut cluster = self.spare.take().unwrap_or_default();
                    cluster.start(&mut context, self.started, bytes + cluster_bytes <= MAX_REGISTER_BYTES)?;
                    self.resident.push(cluster);
                    self.started += 1;
                } else if self.resident.is_empty() {
                    return Ok(());
                } else {
                    self.current = 0;
                }
            }
            let turn = self.resident[self.current].turn(&mut context)?;
            if !self.tally.handovers.blocks.is_empty() {
                let kernel = &self.program.kernels[self.kernel].name;
                let reporter = Reporter { program: &self.program, kernel, launch: &self.grid.launch };
                self.history.absorb(&mut self.tally.handovers, |race| {
                    self.races
                        .entry(race.later.record.pc())
                        .or_insert_with(|| reporter.race_between_blocks(&race, memory));
                });
            }
            match turn {
                BlockTurn::Running => {}
                BlockTurn::Waiting | BlockTurn::Blocked => self.current += 1,
                BlockTurn::Finished => {
                    self.spare = Some(self.resident.remove(self.current));
                    if (self.resident.is_empty() && self.started == clusters)
                        || (has_workers && self.is_ripe_for_wave())
                    {
                        return Ok(());
                    }
                }
            }
            if self.tally.work >= end {
                return Ok(());
            }
        }
    }

    /// Looks for leaks. Those, and races between blocks, are faults of a strict launch only now.
    fn finish(&mut self, memory: &mut Memory) -> Result<Progress, Box<Fault>> {
        let mallocs = std::mem::take(&mut self.tally.mallocs);
        if !mallocs.is_empty() {
            let roots = self.grid.launch.params.chunks_exact(8).map(from_bytes);
            let reached = memory.reachable_from(roots.chain(self.program.allocations.iter().copied()));
            let mut leaks = BTreeMap::<usize, (_, usize, usize)>::new();
            for (address, (pc, block, thread)) in mallocs.into_iter().filter(|(address, _)| !reached.contains(address))
            {
                let Some(leaked) = memory.heap.blocks.get_mut(&address) else { continue };
                let (_, count, bytes) = leaks.entry(pc).or_insert(((block, thread), 0, 0));
                (*count, *bytes, leaked.origin) = (*count + 1, *bytes + leaked.size, None);
            }
            let kernel = &self.program.kernels[self.kernel].name;
            let reporter = Reporter { program: &self.program, kernel, launch: &self.grid.launch };
            for (pc, (first, count, bytes)) in leaks {
                self.tally.warnings.insert((FaultKind::Leak, pc), reporter.leak(pc, first, count, bytes));
            }
        }
        match self
            .grid
            .launch
            .strict
            .then(|| self.take_warnings().into_iter().min_by_key(|(_, fault)| fault.kind != FaultKind::GlobalRace))
            .flatten()
        {
            Some((_, fault)) => Err(Box::new(fault)),
            None => Ok(Progress::Done),
        }
    }
}
