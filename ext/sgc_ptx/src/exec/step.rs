//! The inner loop: one warp's turn, a step at a time.

use super::common::{BARRIERS, Common};
use super::context::{Context, Grid, Tally};
use super::findings::Reporter;
use super::form::{narrow_line, uniform};
use super::global::{Global, Windows};
use super::order::Order;
use super::stop::{Stepped, stop};
use super::warp::{Group, State, Warp};
use crate::code::{Action, Barrier, LANES, Op, Reg, Row, Special, Step, lanes};
use crate::math::from_bytes;
use crate::program::Plan;
use crate::typed::with_vectors;
use crate::types::Space;
use crate::{FaultKind, Program, unsupported};

/// The steps in a turn.
const QUANTUM: u32 = 1024;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WarpTurn {
    /// It has more to do.
    Expired,
    /// Its lanes that can run are waiting for memory to change.
    Spinning,
    /// Every lane has exited or is waiting for others.
    Stopped,
}

/// A warp that is running, with everything that it can reach.
pub struct Core<'a, 'p> {
    pub program: &'a Program,
    pub kernel: &'a str,
    pub plan: &'a Plan,
    pub grid: &'a Grid,
    pub tally: &'a mut Tally,
    pub memory: Global<'a>,
    pub windows: &'a mut Windows,
    pub block: &'a mut Common,
    /// The other blocks of its cluster, in order.
    pub peers: &'a mut [&'p mut Common],
    pub warp: &'a mut Warp,
    pub group: Group,
    fuel: u32,
}

/// The lowest lane of a mask that is not empty.
pub fn first(mask: u32) -> usize {
    mask.trailing_zeros() as usize % LANES
}

impl<'a, 'p> Core<'a, 'p> {
    #[inline(always)]
    pub fn new(
        context: &'a mut Context,
        block: &'a mut Common,
        peers: &'a mut [&'p mut Common],
        warp: &'a mut Warp,
    ) -> Self {
        let Context { program, kernel, plan, grid, tally, memory, windows } = context;
        let (kernel, memory, group) = (&kernel.name, memory.reborrow(), Group::default());
        Core { program, kernel, plan, grid, tally, memory, windows, block, peers, warp, group, fuel: QUANTUM }
    }

    /// All that is inlined here is compiled for each set of vector instructions.
    pub fn turn(&mut self) -> Stepped<WarpTurn> {
        with_vectors(
            #[inline(always)]
            || self.take_turn(),
        )
    }

    #[inline(always)]
    fn take_turn(&mut self) -> Stepped<WarpTurn> {
        let turn = loop {
            if self.fuel == 0 && self.warp.groups.iter().any(|group| group.state == State::Ready) {
                break WarpTurn::Expired;
            }
            let Some(meeting_point) = self.warp.next_group(&mut self.group) else {
                break if self.warp.wake() { WarpTurn::Spinning } else { WarpTurn::Stopped };
            };
            self.run_until(meeting_point)?;
            if self.group.mask != 0 {
                self.warp.set_aside(self.group);
            } else if self.warp.groups.is_empty() {
                break WarpTurn::Stopped;
            }
        };
        self.tally.work = self.work();
        Ok(turn)
    }

    /// The launch's, with that of this turn so far.
    #[inline(always)]
    pub fn work(&self) -> u64 {
        self.tally.work + u64::from(QUANTUM - self.fuel) * LANES as u64
    }

    /// The step to name in reports. Unoptimised code has its atomics and shuffles in functions of NVIDIA's headers, and
    /// then it is the call.
    #[inline(always)]
    pub fn blamed(&self) -> usize {
        if self.group.frame.depth == 0 { self.group.pc } else { self.reporter().blamed(self.warp, self.group) }
    }

    pub fn reporter(&self) -> Reporter<'a> {
        Reporter { program: self.program, kernel: self.kernel, launch: &self.grid.launch }
    }

    #[inline]
    pub fn row(&self, register: Reg) -> Row {
        self.warp.registers.row(self.group.frame.first_row, register)
    }

    #[inline]
    pub fn lane(&self, register: Reg, lane: usize) -> u64 {
        self.warp.registers.lane(self.group.frame.first_row, register, lane)
    }

    #[inline(always)]
    pub fn truth(&self, register: Reg) -> u32 {
        self.warp.registers.truth(self.group.frame.first_row, register)
    }

    #[inline]
    pub fn set(&mut self, register: Reg, mask: u32, values: &Row) {
        if register != Reg::SINK {
            self.warp.registers.set(self.group.frame.first_row, register, mask, values);
        }
    }

    /// Takes lanes out of the running group, and sends those that remain on to the next step.
    pub fn detach(&mut self, mask: u32) -> Group {
        let detached = Group { mask, ..self.group };
        self.group.mask &= !mask;
        self.group.pc += 1;
        detached
    }

    /// Ends the turn after this step, which has done much work.
    pub fn spend(&mut self, steps: usize) {
        self.tally.work += (steps * LANES) as u64;
        self.fuel = self.fuel.saturating_sub(steps.min(QUANTUM as usize) as u32);
    }

    /// Runs the group until it reaches the others, divides, waits or runs out of fuel.
    #[inline(always)]
    fn run_until(&mut self, meeting_point: usize) -> Stepped {
        // `tried` is a step that the innermost loop has given up at.
        let (steps, mut tried) = (&self.program.steps[..], usize::MAX);
        while self.group.pc < meeting_point && self.fuel > 0 {
            let (pc, mut mask) = (self.group.pc, self.group.mask);
            let step = &steps[pc];
            if let Some(guard) = step.guard {
                mask &= self.truth(guard.predicate) ^ u32::from(guard.negated).wrapping_neg();
            }
            let is_careful = self.grid.launch.counts | self.warp.registers.has_marks();
            if is_careful {
                self.take_care(step, mask)?;
            }
            let may_be_quick = !is_careful && tried != pc && matches!(&step.op, Op::Access(access) if access.simple);
            if (step.is_typed || may_be_quick) && mask != 0 {
                let is_alone = is_careful || step.guard.is_some() || !self.warp.hoisted.is_empty();
                if let (&Op::Select { from: [a, b, choice], .. }, false) = (&step.op, self.warp.hoisted.is_empty()) {
                    self.note_choice(a, mask & self.truth(choice))?;
                    self.note_choice(b, mask & !self.truth(choice))?;
                }
                self.compute(&steps[..meeting_point.min(steps.len())], mask, if is_alone { 1 } else { self.fuel });
                tried = if is_alone && self.group.pc != pc { usize::MAX } else { self.group.pc };
                continue;
            }
            (self.fuel, tried) = (self.fuel - 1, usize::MAX);
            self.tally.thread_instructions += u64::from(u32::from(step.counted) * self.group.mask.count_ones());
            match &step.op {
                _ if mask == 0 => {}
                Op::Access(access) => {
                    if is_careful || !access.simple || !self.quick_access(access, mask)? {
                        self.access(access, mask)?;
                    }
                }
                &Op::Branch(target) => {
                    let diverged = !self.warp.groups.is_empty();
                    let yields = target <= self.group.pc && self.warp.spin.lap(diverged);
                    if mask == self.group.mask && !yields {
                        self.group.pc = target;
                        if diverged && !self.warp.is_foremost(self.group, meeting_point) {
                            return Ok(());
                        }
                        continue;
                    }
                    let taken = Group {
                        pc: target,
                        state: if yields { State::Yielded } else { State::Ready },
                        ..self.detach(mask)
                    };
                    self.warp.set_aside(taken);
                    return Ok(());
                }
                Op::Barrier(barrier) => return self.wait_at(barrier, mask),
                Op::Exit => {
                    self.warp.registers.live &= !mask;
                    self.detach(mask);
                    if !self.warp.groups.is_empty() {
                        self.resume_collectives();
                    }
                    return Ok(());
                }
                other => {
                    if !self.uncommon(other, mask)? {
                        return Ok(());
                    }
                }
            }
            self.group.pc += 1;
        }
        Ok(())
    }

    /// Takes the next step, and up to `most` in all: typed ones and runs with no guard, and plain branches.
    #[inline(always)]
    fn compute(&mut self, steps: &[Step], mask: u32, most: u32) {
        let grid = self.grid;
        let (launch, mut pc, mut left, mut counted) = (&grid.launch, self.group.pc, most, 0_u32);
        let mut bank = self.warp.registers.bank(self.group.frame.first_row);
        while let Some(step) = steps.get(pc).filter(|_| left > 0) {
            let mut next = pc.wrapping_add(1);
            match &step.op {
                &Op::Branch(target) => {
                    let taken = match step.guard {
                        Some(guard) => mask & (bank.truth(guard.predicate) ^ u32::from(guard.negated).wrapping_neg()),
                        None => mask,
                    };
                    if taken == mask && self.warp.groups.is_empty() && (target > pc || self.warp.spin.is_at_rest()) {
                        next = target;
                    } else if taken != 0 {
                        break;
                    }
                }
                _ if step.guard.is_some() && left != most => break,
                Op::Narrow { kind, to, from } => bank.compute_narrow(*kind, *to, from, mask),
                Op::Wide { kind, to, from } => bank.compute_wide(*kind, *to, from, mask),
                Op::Widen { signed, to, from } => bank.widen(*signed, *to, from, mask),
                Op::Compare { test, wide, negated, to, from } => {
                    let truth = bank.compare(*test, *wide, from) ^ u32::from(*negated).wrapping_neg();
                    bank.set_truth(*to, mask, truth);
                }
                Op::Logic { kind, to, from } => {
                    let truth = kind.one(bank.truth(from[0]), bank.truth(from[1]), 0);
                    bank.set_truth(*to, mask, truth);
                }
                &Op::Select { to, from: [a, b, choice] } => {
                    let truth = bank.truth(choice);
                    bank.select(to, [a, b], truth, mask);
                }
                &Op::Move { to, from } => bank.copy(to, from, mask),
                &Op::Special { to, which: Special::Thread(axis) } => match self.warp.id_spacing[axis] {
                    Some(spacing) => bank.set_line(to, mask, narrow_line(self.warp.thread_ids[axis][0], spacing)),
                    None => bank.set_narrow(to, mask, &self.warp.thread_ids[axis]),
                },
                &Op::Special { to, which: Special::Block(axis) } => {
                    bank.set_line(to, mask, narrow_line(self.block.id[axis], 0))
                }
                &Op::Special { to, which: Special::BlockSize(axis) } => {
                    bank.set_line(to, mask, narrow_line(launch.block[axis], 0))
                }
                &Op::Argument { to, offset, wide } => {
                    let bytes = &launch.params[offset..];
                    bank.set_line(
                        to,
                        mask,
                        uniform(if wide { from_bytes(&bytes[..8]) } else { from_bytes(&bytes[..4]) }),
                    );
                }
                Op::Access(access) if access.simple => {
                    let (at, memory) = ((self.warp.index, pc), &mut self.memory);
                    let is_done = match (access.bytes, access.address.space) {
                        (4, Space::Shared) => bank.shared_runs::<u32>(access, mask, grid, self.block, at),
                        (8, Space::Shared) => bank.shared_runs::<u64>(access, mask, grid, self.block, at),
                        (4, Space::Global | Space::Generic) => {
                            bank.global_run::<u32>(access, mask, grid, self.windows, memory)
                        }
                        (8, Space::Global | Space::Generic) => {
                            bank.global_run::<u64>(access, mask, grid, self.windows, memory)
                        }
                        _ => false,
                    };
                    if !is_done {
                        break;
                    }
                    self.warp.spin.wrote |= matches!(access.action, Action::Store);
                }
                _ => break,
            }
            (pc, left, counted) = (next, left.wrapping_sub(1), counted.wrapping_add(step.counted.into()));
        }
        (self.group.pc, self.fuel) = (pc, self.fuel - (most - left));
        self.tally.thread_instructions += u64::from(counted * self.group.mask.count_ones());
    }

    /// Before a step of a launch that is counted, or of a warp that has values in doubt.
    #[inline(never)]
    fn take_care(&mut self, step: &Step, mask: u32) -> Stepped {
        if self.grid.launch.counts {
            let counts = self.tally.counts.entry(self.blamed()).or_default();
            counts.instructions += u64::from(step.counted);
            counts.divergent_branches +=
                u64::from(matches!(step.op, Op::Branch(_)) && ![0, self.group.mask].contains(&mask));
        }
        if self.warp.registers.has_marks() { self.follow(step, mask) } else { Ok(()) }
    }

    /// False if the step has itself moved the lanes on.
    #[inline(never)]
    fn uncommon(&mut self, op: &Op, mask: u32) -> Stepped<bool> {
        let row = self.group.frame.first_row;
        match op {
            Op::Rows { run, to, from } => self.warp.registers.compute_rows(row, run, *to, from, mask),
            Op::Lanes { run, to, from } => self.warp.registers.compute_lanes(row, run, *to, from, mask),
            Op::Special { to, .. } | Op::Param { to, .. } | Op::LocalAddress { to, .. } => {
                let line = self.given(op, mask)?;
                self.warp.registers.set_line(row, *to, mask, line);
            }
            &Op::Aligned { value, offset, bytes, what } => {
                if let Some(lane) =
                    lanes(mask).find(|&lane| !self.lane(value, lane).wrapping_add(offset).is_multiple_of(bytes))
                {
                    return stop(
                        FaultKind::Misaligned,
                        lane,
                        format!("misaligned access: {what} must be a multiple of {bytes}"),
                    );
                }
            }
            Op::Texture(fetch) => self.fetch(fetch, mask)?,
            Op::Surface(access) => self.surface(access, mask)?,
            Op::Copying(copying) => self.copying(copying, mask)?,
            Op::WholeWarp if mask != u32::MAX => {
                let detail = format!(
                    "a tensor-core operation needs all 32 lanes of a warp, and only those of {mask:#010x} are here; \
                     launch whole warps, and keep it out of conditions that differ within one"
                );
                return stop(FaultKind::IllegalInstruction, first(mask), detail);
            }
            Op::Product(product) => self.multiply(product),
            Op::ClusterArrive => {
                self.warp.at_cluster |= mask;
                self.block.races.iter_mut().for_each(|races| races.order.publish(self.warp.index));
            }
            Op::ClusterWait if mask & !self.warp.past_cluster != 0 => {
                let waiting = Group { state: State::AtCluster, ..self.detach(mask) };
                self.warp.set_aside(waiting);
                return Ok(false);
            }
            Op::ClusterWait => {
                self.warp.past_cluster &= !mask;
                self.block.races.iter_mut().for_each(|races| races.order.acquire(self.warp.index, true));
            }
            Op::Fence { for_grid } => {
                self.warp.spin.poll(0);
                let hand_on = if *for_grid { Order::publish } else { Order::release };
                self.block.races.iter_mut().for_each(|races| hand_on(&mut races.order, self.warp.index));
            }
            Op::Sleep(nanoseconds) => {
                self.warp.spin.poll(0);
                self.tally.slept += u64::from(self.lane(*nanoseconds, first(mask)) as u32).min(1_000_000);
            }
            Op::Trap => return self.trap(first(mask)),
            Op::Unsupported(what) => {
                let refusal = unsupported::explain(what, "in a function that it calls through a pointer");
                return stop(FaultKind::Unsupported, first(mask), format!("the kernel uses {refusal}"));
            }
            Op::Collective(collective) => return self.collective(collective, mask),
            Op::Call(call) => return self.call(call, mask).map(|()| false),
            &Op::Return(routine) => {
                self.return_from(routine, mask);
                return Ok(false);
            }
            Op::BranchIndexed { index, targets } => return self.branch_indexed(*index, targets, mask).map(|()| false),
            _ => {}
        }
        Ok(true)
    }

    fn branch_indexed(&mut self, index: Reg, targets: &[usize], mask: u32) -> Stepped {
        let indices = self.row(index).map(|index| index as u32 as usize);
        if let Some(lane) = lanes(mask).find(|&lane| indices[lane] >= targets.len()) {
            let detail = format!("branch to target {} of a list of {}", indices[lane], targets.len());
            return stop(FaultKind::IllegalInstruction, lane, detail);
        }
        let group = self.detach(mask);
        lanes(mask)
            .for_each(|lane| self.warp.set_aside(Group { mask: 1 << lane, pc: targets[indices[lane]], ..group }));
        Ok(())
    }

    #[inline(always)]
    fn wait_at(&mut self, barrier: &Barrier, mask: u32) -> Stepped {
        let lane = first(mask);
        let (id, votes) = (self.lane(barrier.id, lane) as u32 as usize, self.truth(barrier.predicate) & mask);
        if id >= BARRIERS {
            return stop(
                FaultKind::IllegalInstruction,
                lane,
                format!("barrier {id} is not one of the {BARRIERS} there are"),
            );
        }
        let threads = barrier.threads.map(|threads| self.lane(threads, lane) as u32).filter(|&threads| threads != 0);
        if barrier.is_one_place {
            let (thread, pc) =
                *self.block.barriers[id].first.get_or_insert((self.warp.index * LANES + lane, self.group.pc));
            if pc != self.group.pc {
                self.check_same_call(lane, thread, pc)?;
            }
        }
        let state = &mut self.block.barriers[id];
        state.threads = threads;
        state.voters = state.voters.wrapping_add(mask.count_ones());
        state.votes = state.votes.wrapping_add(votes.count_ones());
        self.warp.groups.push(Group { mask, pc: self.group.pc, frame: self.group.frame, state: State::AtBarrier(id) });
        self.detach(mask);
        Ok(())
    }
}
