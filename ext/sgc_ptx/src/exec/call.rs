//! Calls and returns.

use super::form::uniform;
use super::marks::{Mark, NEVER, SURE};
use super::step::{Core, first};
use super::stop::{Stepped, stop};
use super::warp::{Frame, Group};
use crate::FaultKind;
use crate::address::{self, MAX_STACK_BYTES};
use crate::code::{Call, Callee, LANES, Op, Place, Reg, Row, lanes};
use crate::math::from_bytes;
use crate::program::Routine;

const MAX_CALL_DEPTH: usize = 1024;

/// The most registers that a thread's calls may take together.
const MAX_STACK_ROWS: usize = 1 << 18;

/// Divides lanes among the distinct values that they hold.
fn by_value(values: Row, mut mask: u32) -> impl Iterator<Item = (u64, u32)> {
    std::iter::from_fn(move || {
        let value = values[lanes(mask).next()?];
        let same = lanes(mask).filter(|&lane| values[lane] == value).fold(0, |same, lane| same | 1 << lane);
        mask &= !same;
        Some((value, same))
    })
}

impl Core<'_, '_> {
    pub fn call(&mut self, call: &Call, mask: u32) -> Stepped {
        match call.callee {
            Callee::Direct(routine) => self.enter(call, routine, mask)?,
            Callee::Indirect(pointer) => {
                for (pointer, mask) in by_value(self.row(pointer), mask) {
                    let is_callable = |routine: &Routine| !routine.is_kernel && routine.address_taken;
                    let routines = &self.program.routines;
                    let Some(routine) =
                        address::function_at(pointer).filter(|&at| routines.get(at).is_some_and(is_callable))
                    else {
                        let detail = format!("call through {pointer:#x}, which is not a function of this module");
                        return stop(FaultKind::IllegalInstruction, first(mask), detail);
                    };
                    self.enter(call, routine, mask)?;
                }
            }
        }
        self.detach(mask);
        Ok(())
    }

    fn enter(&mut self, call: &Call, routine: usize, mask: u32) -> Stepped {
        let (caller, callee) = (&self.program.routines[call.caller], &self.program.routines[routine]);
        let (group, name) = (Group { mask, ..self.group }, &callee.name);
        if let Some(builtin) = callee.builtin {
            self.call_builtin(builtin, call, mask)?;
            self.warp.set_aside(Group { pc: group.pc + 1, ..group });
            return Ok(());
        }
        let Some(entry) = callee.entry else {
            return stop(
                FaultKind::Unsupported,
                first(mask),
                format!("the CPU device does not support a call to {name}"),
            );
        };
        if (call.arguments.len(), call.results.len()) != (callee.params.len(), callee.results.len()) {
            return stop(
                FaultKind::IllegalInstruction,
                first(mask),
                format!("the call does not match the parameters of {name}"),
            );
        }
        let frame = group.frame.of_callee(caller);
        let (rows, stack) = (frame.first_row + callee.rows, frame.stack + callee.frame_bytes);
        if frame.depth > MAX_CALL_DEPTH || rows > MAX_STACK_ROWS || stack > MAX_STACK_BYTES {
            let detail = format!("stack overflow, {} calls deep in {name} (runaway recursion?)", frame.depth);
            return stop(FaultKind::StackOverflow, first(mask), detail);
        }
        if !self.warp.reserve(rows, stack) {
            return stop(FaultKind::OutOfMemory, first(mask), "the host has no memory for the stack");
        }
        for start in lanes(mask).map(|lane| lane * self.warp.stack_bytes + frame.stack) {
            self.warp.stack_marks.set(start..start + callee.frame_bytes, NEVER);
        }
        for (&from, &to) in call.arguments.iter().zip(&callee.params) {
            self.pass((group.frame, from), (frame, to), mask);
        }
        self.warp.registers.set_line(frame.first_row, Reg::RETURN_ADDRESS, mask, uniform(group.pc as u64));
        self.warp.set_aside(Group { pc: entry, frame, ..group });
        Ok(())
    }

    pub fn return_from(&mut self, routine: usize, mask: u32) {
        let (callee, sites) = (&self.program.routines[routine], self.row(Reg::RETURN_ADDRESS));
        let group = self.detach(mask);
        for (pc, mask) in by_value(sites, mask) {
            let Op::Call(call) = &self.program.steps[pc as usize].op else { continue };
            let frame = group.frame.of_caller(&self.program.routines[call.caller]);
            for (&from, &to) in callee.results.iter().zip(&call.results) {
                self.pass((group.frame, from), (frame, to), mask);
            }
            self.warp.set_aside(Group { mask, pc: pc as usize + 1, frame, ..group });
        }
    }

    fn pass(&mut self, from: (Frame, Place), to: (Frame, Place), mask: u32) {
        for lane in lanes(mask) {
            if let (Place::Frame { offset: source, size }, Place::Frame { offset: target, size: room }) = (from.1, to.1)
            {
                let start = lane * self.warp.stack_bytes;
                let source = start + from.0.stack + source;
                self.warp.stacks.copy_within(source..source + size.min(room), start + to.0.stack + target);
                self.warp.stack_marks.copy_within(source..source + size.min(room), start + to.0.stack + target);
            } else {
                let mark = match from.1 {
                    Place::Register(register) => self.warp.registers.marks(from.0.first_row, register)[lane],
                    Place::Frame { .. } => SURE,
                };
                self.put(to.0, to.1, lane, self.get(from.0, from.1, lane), mark);
            }
        }
    }

    /// An argument or result of up to eight bytes.
    pub fn get(&self, frame: Frame, place: Place, lane: usize) -> u64 {
        match place {
            Place::Register(register) => self.warp.registers.lane(frame.first_row, register, lane),
            Place::Frame { offset, size } => {
                from_bytes(&self.warp.stacks[lane * self.warp.stack_bytes + frame.stack + offset..][..size])
            }
        }
    }

    pub fn put(&mut self, frame: Frame, place: Place, lane: usize, value: u64, mark: Mark) {
        match place {
            Place::Register(register) => {
                self.warp.registers.set_line(frame.first_row, register, 1 << lane, uniform(value));
                self.warp.registers.set_marks(frame.first_row, register, 1 << lane, &[mark; LANES]);
            }
            Place::Frame { offset, size } => {
                let (start, size) = (lane * self.warp.stack_bytes + frame.stack + offset, size.min(8));
                self.warp.stacks[start..start + size].copy_from_slice(&value.to_le_bytes()[..size]);
                self.warp.stack_marks.set(start..start + size, mark);
            }
        }
    }
}
