//! One warp's turn, a step at a time.

use super::common::Common;
use super::context::{Context, Grid, Tally};
use super::findings::Reporter;
use super::global::{Global, Windows};
use super::stop::Stepped;
use super::warp::{Group, State, Warp};
use crate::Program;
use crate::code::{LANES, Op, Reg, Row, Step};
use crate::program::Plan;
use crate::typed::with_vectors;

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
    /// The steps left in this turn.
    pub fuel: u32,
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
            } else if let [Group { state: State::AtBarrier(_), .. }] = self.warp.groups[..] {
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
}
