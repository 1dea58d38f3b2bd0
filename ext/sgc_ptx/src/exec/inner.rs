//! The innermost loop, in which kernels spend most of their time.

use super::form::{narrow_line, uniform};
use super::step::Core;
use crate::code::{Action, Op, Special, Step};
use crate::math::from_bytes;
use crate::types::Space;

impl Core<'_, '_> {
    /// Takes the next step, and up to `most` in all: typed ones and runs with no guard, and plain branches.
    #[inline(always)]
    pub fn compute(&mut self, steps: &[Step], mask: u32, most: u32) {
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
}
