//! A warp's state and stacks, and the choice of which of its lanes run next.

use super::marks::{Marks, NEVER};
use super::races::Hoisted;
use super::registers::Registers;
use crate::code::LANES;
use crate::program::Routine;

/// Fills memory that a GPU leaves uninitialised, so that code which counts on zeros goes wrong here too.
pub const POISON: u8 = 0xcd;

/// The laps of a loop after which its lanes make way for the rest of the warp, if they poll memory and if they do not.
const POLLING_PATIENCE: u32 = 1 << 8;
const PATIENCE: u32 = 1 << 16;

/// A loop that yields costs little, and usually waits for its own block. One that never does counts this much more.
const REPEAT_WEIGHT: u32 = 64;

/// Lanes that are at the same step of the same frame.
#[derive(Clone, Copy, Debug, Default)]
pub struct Group {
    pub mask: u32,
    pub pc: usize,
    pub frame: Frame,
    pub state: State,
}

/// Where a call keeps its registers and variables. Lanes touch only their own, so other groups' frames may overlap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Frame {
    pub first_row: usize,
    pub stack: usize,
    pub depth: usize,
}

impl Frame {
    pub fn of_callee(self, caller: &Routine) -> Frame {
        Frame { first_row: self.first_row + caller.rows, stack: self.stack + caller.frame_bytes, depth: self.depth + 1 }
    }

    pub fn of_caller(self, caller: &Routine) -> Frame {
        Frame { first_row: self.first_row - caller.rows, stack: self.stack - caller.frame_bytes, depth: self.depth - 1 }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum State {
    #[default]
    Ready,
    /// Spinning, and so left until nothing else in the warp can run.
    Yielded,
    AtBarrier(usize),
    AtCollective,
    AtCluster,
}

/// Tells a loop that waits for another thread from one that works.
#[derive(Default)]
pub struct Spin {
    /// A digest of the addresses polled in this lap, and in the last that polled any.
    polled: u64,
    last_polled: u64,
    pub wrote: bool,
    idle_laps: u32,
    /// In this turn: whether an earlier lap wrote, and the weight of the laps that polled what the one before did.
    progressed: bool,
    repeats: u32,
    diverged_laps: u32,
}

impl Spin {
    pub fn poll(&mut self, address: u64) {
        self.polled = self.polled.wrapping_add(address << 1 | 1);
    }

    /// Whether a lap by the whole warp would change nothing here.
    #[inline(always)]
    pub fn is_at_rest(&self) -> bool {
        self.polled == 0 && self.diverged_laps == 0
    }

    /// Ends a lap, and says whether its lanes should yield.
    #[inline]
    pub fn lap(&mut self, diverged: bool) -> bool {
        let polled = std::mem::take(&mut self.polled);
        if polled != 0 {
            let repeated = std::mem::replace(&mut self.last_polled, polled) == polled;
            self.repeats += if repeated { REPEAT_WEIGHT } else { 0 };
            self.progressed |= self.wrote;
            self.idle_laps = if !std::mem::take(&mut self.wrote) && repeated { self.idle_laps + 1 } else { 0 };
        }
        self.diverged_laps = if diverged { self.diverged_laps + 1 } else { 0 };
        let yields = self.idle_laps > 1 || self.diverged_laps > if polled == 0 { PATIENCE } else { POLLING_PATIENCE };
        if yields {
            (self.idle_laps, self.diverged_laps, self.repeats) = (0, 0, 1);
        }
        yields
    }

    /// Ends a turn. Gives whether it wrote anything, and how much it looked like waiting.
    pub fn end_turn(&mut self) -> (bool, u32) {
        (std::mem::take(&mut self.progressed), std::mem::take(&mut self.repeats))
    }
}

#[derive(Default)]
pub struct Warp {
    pub index: usize,
    /// All the live lanes but those that are running.
    pub groups: Vec<Group>,
    /// The barrier at which the whole warp has arrived.
    pub arrived: Option<usize>,
    /// The lanes that have arrived at the cluster's barrier, and those for which it has opened and that have yet to wait.
    pub at_cluster: u32,
    pub past_cluster: u32,
    pub registers: Registers,
    /// Each lane's stack, one after another.
    pub stacks: Vec<u8>,
    pub stack_marks: Marks,
    pub stack_bytes: usize,
    pub thread_ids: [[u32; LANES]; 3],
    /// The distance between the lanes' indices along each axis, where that is even.
    pub id_spacing: [Option<i32>; 3],
    pub spin: Spin,
    /// The latest loads from shared memory that count only if a selection takes their values.
    pub hoisted: Vec<Hoisted>,
}

impl Warp {
    /// The lanes that have not exited.
    #[inline(always)]
    pub fn live(&self) -> u32 {
        self.registers.live
    }

    /// Starts again with these lanes, keeping nothing but its buffers.
    pub fn reset(&mut self, live: u32) {
        self.registers.reset(live);
        self.groups.clear();
        self.stacks.clear();
        self.stack_marks.clear();
        self.hoisted.clear();
        (self.arrived, self.at_cluster, self.past_cluster) = (None, 0, 0);
        (self.stack_bytes, self.spin) = (0, Spin::default());
    }

    /// Makes room for this many rows, and bytes of stack in each lane. False if the host has none.
    #[inline]
    pub fn reserve(&mut self, rows: usize, stack_bytes: usize) -> bool {
        if !self.registers.reserve(rows) {
            return false;
        }
        if stack_bytes > self.stack_bytes {
            let (old, new) = (self.stack_bytes, stack_bytes.max(2 * self.stack_bytes));
            if self.stacks.try_reserve((new - old) * LANES).is_err() {
                return false;
            }
            self.stacks.resize(new * LANES, POISON);
            self.stack_marks.resize(new * LANES, NEVER);
            for lane in (1..LANES).rev().filter(|_| old > 0) {
                self.stacks.copy_within(lane * old..(lane + 1) * old, lane * new);
                self.stack_marks.copy_within(lane * old..(lane + 1) * old, lane * new);
            }
            self.stack_bytes = new;
        }
        true
    }

    /// Puts lanes aside, with any others that are at the same place.
    #[inline(always)]
    pub fn set_aside(&mut self, group: Group) {
        let runs = |state| matches!(state, State::Ready | State::Yielded);
        let meets = |other: &&mut Group| {
            (other.pc, other.frame) == (group.pc, group.frame) && runs(other.state) && runs(group.state)
        };
        match self.groups.iter_mut().find(meets) {
            _ if group.mask == 0 => {}
            Some(other) => *other = Group { mask: other.mask | group.mask, ..group },
            None => self.groups.push(group),
        }
    }

    /// Takes the group that is furthest behind, and gives the step at which it would catch up with another.
    #[inline(always)]
    pub fn next_group(&mut self, next: &mut Group) -> Option<usize> {
        if let [only] = &self.groups[..] {
            if only.state != State::Ready {
                return None;
            }
            *next = *only;
            self.groups.clear();
            return Some(usize::MAX);
        }
        let ready = self.groups.iter().enumerate().filter(|(_, group)| group.state == State::Ready);
        let (index, _) = ready.min_by_key(|(_, group)| (std::cmp::Reverse(group.frame.depth), group.pc))?;
        let group = self.groups.swap_remove(index);
        let ahead = self.groups.iter().filter(|other| {
            matches!(other.state, State::Ready | State::Yielded)
                && other.frame.depth == group.frame.depth
                && other.pc > group.pc
        });
        *next = group;
        Some(ahead.map(|other| other.pc).min().unwrap_or(usize::MAX))
    }

    /// Whether a group that has branched would be taken again at once, with the same meeting point.
    #[inline(always)]
    pub fn is_foremost(&self, group: Group, meeting_point: usize) -> bool {
        self.groups.iter().all(|other| other.frame.depth == group.frame.depth && other.pc >= meeting_point)
    }

    /// The lanes that wait for the cluster's barrier try again.
    pub fn pass_cluster_barrier(&mut self) {
        self.past_cluster |= std::mem::take(&mut self.at_cluster);
        for group in std::mem::take(&mut self.groups) {
            self.set_aside(if group.state == State::AtCluster {
                Group { state: State::Ready, ..group }
            } else {
                group
            });
        }
    }

    /// Lets the lanes that yielded run again. False if there are none.
    pub fn wake(&mut self) -> bool {
        self.groups
            .iter_mut()
            .filter(|group| group.state == State::Yielded)
            .map(|group| group.state = State::Ready)
            .count()
            > 0
    }
}
