//! What a function does with the values that it loads, which decides how those loads are checked.

use crate::code::{Access, Action, Address, Effect, Op, Reg, Step};
use crate::types::Space;

/// The most atomics ahead that a load is compared with.
const NEAREST_ATOMICS: usize = 8;

/// How a register is read, which tells the loads that matter from those that do not.
#[derive(Clone, Copy, Default)]
pub struct Reads {
    pub all: u32,
    /// As one of the two values that a `selp` chooses between.
    pub as_choice: u32,
}

pub fn classify(steps: &mut [Step], reads: &[Reads]) {
    let reads = |register: &Reg| reads[register.index()];
    let is_read = |register: &Reg| reads(register).all > 0;
    // What lies between a step and the next barrier. Unoptimised code has its atomics in functions of their own.
    let (mut atomics, mut calls_atomic) = (Vec::<(Address, Effect)>::new(), false);
    for step in steps.iter_mut().rev() {
        let access = match &mut step.op {
            Op::Access(access) if !matches!(access.action, Action::Store) => access,
            Op::Barrier(_) => {
                atomics.clear();
                calls_atomic = false;
                continue;
            }
            Op::Call(call) => {
                calls_atomic |= call.settles;
                continue;
            }
            _ => continue,
        };
        if let Action::Atomic { effect, .. } = access.action {
            atomics.push((access.address, effect));
        } else {
            if let Some(first) = access.registers.iter().position(is_read) {
                access.used = first..access.registers.iter().rposition(is_read).unwrap_or(first) + 1;
            }
            access.speculative = access.registers.iter().map(reads).all(|reads| reads.all == reads.as_choice);
            let mut nearest = atomics.iter().rev().take(NEAREST_ATOMICS);
            access.peeks = calls_atomic || nearest.any(|(atomic, effect)| may_peek(&access.address, atomic, *effect));
        }
        access.registers.iter_mut().filter(|register| !is_read(register)).for_each(|unread| *unread = Reg::SINK);
    }
    for step in steps {
        if let Op::Access(access) = &mut step.op {
            access.simple = is_simple(access) && access.registers[0] != Reg::SINK;
        }
    }
}

fn is_simple(access: &Access) -> bool {
    let Access { address, bytes, .. } = *access;
    let fills_register = bytes == 8 || (bytes == 4 && access.registers[0].is_narrow());
    let extends = matches!(access.action, Action::Load(int) if int.sign != 0 && !fills_register);
    let has_plain_address = match address.space {
        Space::Global | Space::Generic => address.base_mask == u64::MAX || address.base == Reg::ZERO,
        Space::Shared => address.base_mask >= u32::MAX.into() || address.base == Reg::ZERO,
        Space::Local => true,
        _ => false,
    };
    has_plain_address
        && access.registers.len() == 1
        && !(extends || access.strong || access.peeks || (address.in_frame && address.space != Space::Local))
}

fn may_peek(load: &Address, atomic: &Address, effect: Effect) -> bool {
    match effect {
        Effect::Accumulates => (load.space, load.base, load.offset) == (atomic.space, atomic.base, atomic.offset),
        _ => load.space == atomic.space || [load.space, atomic.space].contains(&Space::Generic),
    }
}
