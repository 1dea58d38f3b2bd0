//! The inner loop: one warp's turn, a step at a time.

use super::common::{BARRIERS, Common};
use super::warp::{Group, State, Warp, mask_of};
use super::{Context, Grid, MULTIPROCESSORS, Stepped, stop};
use crate::code::{Barrier, LANES, Op, Reg, Row, Special, each, lanes};
use crate::math::{Int, from_bytes};
use crate::program::Plan;
use crate::{FaultKind, Memory, Program, address, unsupported};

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
pub struct Core<'a> {
    pub program: &'a Program,
    pub plan: &'a Plan,
    pub grid: &'a mut Grid,
    pub memory: &'a mut Memory,
    pub block: &'a mut Common,
    /// The other blocks of its cluster, in order.
    pub peers: Vec<&'a mut Common>,
    pub warp: &'a mut Warp,
    pub group: Group,
    fuel: u32,
}

/// The lowest lane of a mask that is not empty.
pub fn first(mask: u32) -> usize {
    mask.trailing_zeros() as usize % LANES
}

impl<'a> Core<'a> {
    pub fn new(
        context: &'a mut Context,
        block: &'a mut Common,
        peers: Vec<&'a mut Common>,
        warp: &'a mut Warp,
    ) -> Self {
        let Context { program, plan, grid, memory, .. } = context;
        Core { program, plan, grid, memory, block, peers, warp, group: Group::default(), fuel: QUANTUM }
    }

    pub fn turn(&mut self) -> Stepped<WarpTurn> {
        let turn = loop {
            if self.fuel == 0 && self.warp.groups.iter().any(|group| group.state == State::Ready) {
                break WarpTurn::Expired;
            }
            let Some((group, meeting_point)) = self.warp.next_group() else {
                break if self.warp.wake() { WarpTurn::Spinning } else { WarpTurn::Stopped };
            };
            self.group = group;
            self.run_until(meeting_point)?;
            self.warp.set_aside(self.group);
        };
        self.grid.work += u64::from(QUANTUM - self.fuel) * LANES as u64;
        Ok(turn)
    }

    #[inline]
    pub fn row(&self, register: Reg) -> &Row {
        self.warp.row(&self.program.constants, self.group.frame, register)
    }

    #[inline]
    pub fn set(&mut self, register: Reg, mask: u32, values: &Row) {
        self.warp.set(self.group.frame, register, mask, values);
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
        self.grid.work += (steps * LANES) as u64;
        self.fuel = self.fuel.saturating_sub(steps.min(QUANTUM as usize) as u32);
    }

    /// Runs the group until it reaches the others, divides, waits or runs out of fuel.
    fn run_until(&mut self, meeting_point: usize) -> Stepped {
        let (steps, width) = (&self.program.steps, u64::from(self.group.mask.count_ones()));
        let mut out = [0; LANES];
        while self.group.pc < meeting_point && self.fuel > 0 {
            let step = &steps[self.group.pc];
            self.fuel -= 1;
            self.grid.thread_instructions += if step.counted { width } else { 0 };
            let mut mask = self.group.mask;
            if let Some(guard) = step.guard {
                let truth = mask_of(self.row(guard.predicate));
                mask &= if guard.negated { !truth } else { truth };
            }
            match &step.op {
                _ if mask == 0 => {}
                Op::Rows { run, to, from } => {
                    if mask == self.warp.live && !from.contains(to) {
                        let (out, others) = self.warp.split(&self.program.constants, self.group.frame, *to);
                        run([others.row(from[0]), others.row(from[1]), others.row(from[2])], out);
                    } else {
                        run([self.row(from[0]), self.row(from[1]), self.row(from[2])], &mut out);
                        self.set(*to, mask, &out);
                    }
                }
                Op::Lanes { run, to, from } => {
                    let [a, b, c, d] = [self.row(from[0]), self.row(from[1]), self.row(from[2]), self.row(from[3])];
                    lanes(mask).for_each(|lane| out[lane] = run([a[lane], b[lane], c[lane], d[lane]]));
                    self.set(*to, mask, &out);
                }
                Op::Move { to, from } => {
                    out = *self.row(*from);
                    self.set(*to, mask, &out);
                }
                Op::Access(access) => {
                    if !self.scalar_access(access, mask)? {
                        self.access(access, mask)?;
                    }
                }
                &Op::Branch(target) => {
                    let diverged = !self.warp.groups.is_empty();
                    let yields = target <= self.group.pc && self.warp.spin.lap(diverged);
                    if mask == self.group.mask && !yields {
                        self.group.pc = target;
                        if diverged {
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

    /// False if the step has itself moved the lanes on.
    #[inline(never)]
    fn uncommon(&mut self, op: &Op, mask: u32) -> Stepped<bool> {
        match op {
            &Op::Special { to, which } => self.set(to, mask, &self.special(which)),
            &Op::LocalAddress { to, address } => {
                self.set(to, mask, &[address.wrapping_add(address::frame_address(self.group.frame.stack)); LANES]);
            }
            &Op::Param { to, offset, ty } => {
                let Some(bytes) = self.grid.launch.params.get(offset..offset + ty.bytes()) else {
                    return stop(
                        FaultKind::OutOfBounds,
                        first(mask),
                        "out-of-bounds read past the kernel's parameters",
                    );
                };
                self.set(to, mask, &[Int::of(ty).extend(from_bytes(bytes)); LANES]);
            }
            &Op::Aligned { value, offset, bytes, what } => {
                if let Some(lane) =
                    lanes(mask).find(|&lane| !self.row(value)[lane].wrapping_add(offset).is_multiple_of(bytes))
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
                self.block.races.iter_mut().for_each(|races| races.release(self.warp.index));
            }
            Op::ClusterWait if mask & !self.warp.past_cluster != 0 => {
                let waiting = Group { state: State::AtCluster, ..self.detach(mask) };
                self.warp.set_aside(waiting);
                return Ok(false);
            }
            Op::ClusterWait => {
                self.warp.past_cluster &= !mask;
                self.block.races.iter_mut().for_each(|races| races.synchronize(self.warp.index, true, false));
            }
            Op::Fence => {
                self.warp.spin.poll(0);
                self.block.races.iter_mut().for_each(|races| races.release(self.warp.index));
            }
            Op::Sleep(nanoseconds) => {
                self.warp.spin.poll(0);
                self.grid.slept += u64::from(self.row(*nanoseconds)[first(mask)] as u32).min(1_000_000);
            }
            Op::Trap => return stop(FaultKind::Trap, first(mask), "the kernel executed a trap"),
            Op::Unsupported(what) => {
                let refusal = unsupported::explain(what, "in a function that it calls through a pointer");
                return stop(FaultKind::Unsupported, first(mask), format!("the kernel uses {refusal}"));
            }
            Op::Collective(collective) => return Ok(self.collective(collective, mask)),
            Op::Call(call) => return self.call(call, mask).map(|()| false),
            &Op::Return(routine) => {
                self.return_from(routine, mask);
                return Ok(false);
            }
            Op::Barrier(barrier) => return self.wait_at(barrier, mask).map(|()| false),
            Op::BranchIndexed { index, targets } => return self.branch_indexed(*index, targets, mask).map(|()| false),
            Op::Exit => {
                self.detach(mask);
                self.warp.live &= !mask;
                self.resume_collectives();
                return Ok(false);
            }
            _ => {}
        }
        Ok(true)
    }

    fn special(&self, which: Special) -> Row {
        let launch = &self.grid.launch;
        [match which {
            Special::Thread(axis) => return each(|lane| self.warp.thread_ids[axis][lane].into()),
            Special::Lane => return std::array::from_fn(|lane| lane as u64),
            Special::BlockSize(axis) => launch.block[axis].into(),
            Special::Block(axis) => self.block.id[axis].into(),
            Special::GridSize(axis) => launch.grid[axis].into(),
            Special::ClusterSize(axis) => launch.cluster_shape()[axis].into(),
            Special::ClusterBlocks => launch.cluster_blocks() as u64,
            Special::ClusterRank => self.block.rank as u64,
            Special::HasClusters => launch.cluster.is_some().into(),
            Special::Warp => self.warp.index as u64,
            Special::Multiprocessor => self.block.number % u64::from(MULTIPROCESSORS),
            Special::ActiveMask => self.group.mask.into(),
            Special::Clock => self.grid.work + self.grid.slept + u64::from(QUANTUM - self.fuel) * LANES as u64,
            Special::Instructions => self.grid.thread_instructions,
            Special::DynamicShared => launch.dynamic_shared as u64,
            Special::TotalShared => (self.plan.static_shared + launch.dynamic_shared) as u64,
            Special::Workspace => self.grid.workspace.unwrap_or(0),
        }; LANES]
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

    fn wait_at(&mut self, barrier: &Barrier, mask: u32) -> Stepped {
        let lane = first(mask);
        let (id, votes) = (self.row(barrier.id)[lane] as u32 as usize, mask_of(self.row(barrier.predicate)) & mask);
        if id >= BARRIERS {
            return stop(
                FaultKind::IllegalInstruction,
                lane,
                format!("barrier {id} is not one of the {BARRIERS} there are"),
            );
        }
        let threads = barrier.threads.map(|threads| self.row(threads)[lane] as u32).filter(|&threads| threads != 0);
        let state = &mut self.block.barriers[id];
        state.threads = threads;
        state.voters = state.voters.wrapping_add(mask.count_ones());
        state.votes = state.votes.wrapping_add(votes.count_ones());
        let waiting = Group { state: State::AtBarrier(id), ..self.detach(mask) };
        self.warp.set_aside(waiting);
        Ok(())
    }
}
