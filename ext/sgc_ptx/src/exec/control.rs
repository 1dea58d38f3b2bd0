//! Barriers, and the steps that are too rare for the loops of a turn.

use super::common::BARRIERS;
use super::order::Order;
use super::step::{Core, first};
use super::stop::{Stepped, stop};
use super::warp::{Group, State};
use crate::code::{Barrier, BarrierKind, LANES, Op, Reg, lanes};
use crate::{FaultKind, unsupported};

impl Core<'_, '_> {
    /// False if the step has itself moved the lanes on.
    #[inline(never)]
    pub fn uncommon(&mut self, op: &Op, mask: u32) -> Stepped<bool> {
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
    pub fn wait_at(&mut self, barrier: &Barrier, mask: u32) -> Stepped {
        let lane = first(mask);
        let id = if barrier.is_one_place { 0 } else { self.lane(barrier.id, lane) as u32 as usize };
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
        self.block.barriers[id].threads = threads;
        if barrier.kind != BarrierKind::Sync {
            let (votes, state) = (self.truth(barrier.predicate) & mask, &mut self.block.barriers[id]);
            state.voters = state.voters.wrapping_add(mask.count_ones());
            state.votes = state.votes.wrapping_add(votes.count_ones());
        }
        self.warp.groups.push(Group { mask, pc: self.group.pc, frame: self.group.frame, state: State::AtBarrier(id) });
        self.detach(mask);
        Ok(())
    }
}
