//! A warp's registers and stacks, and the choice of which of its lanes run next.

use crate::code::{LANES, Reg, Row, lanes};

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
    /// The lanes that have not exited.
    pub live: u32,
    /// All the live lanes but those that are running.
    pub groups: Vec<Group>,
    /// The barrier at which the whole warp has arrived.
    pub arrived: Option<usize>,
    /// The lanes that have arrived at the cluster's barrier, and those for which it has opened and that have yet to wait.
    pub at_cluster: u32,
    pub past_cluster: u32,
    pub rows: Vec<Row>,
    /// Each lane's stack, one after another.
    pub stacks: Vec<u8>,
    pub stack_bytes: usize,
    pub thread_ids: [[u32; LANES]; 3],
    pub spin: Spin,
}

impl Warp {
    /// Makes room for this many rows, and bytes of stack in each lane. False if the host has none.
    pub fn reserve(&mut self, rows: usize, stack_bytes: usize) -> bool {
        if rows > self.rows.len() {
            if self.rows.try_reserve(rows - self.rows.len()).is_err() {
                return false;
            }
            self.rows.resize(rows, [0; LANES]);
        }
        if stack_bytes > self.stack_bytes {
            let (old, new) = (self.stack_bytes, stack_bytes.max(2 * self.stack_bytes));
            if self.stacks.try_reserve((new - old) * LANES).is_err() {
                return false;
            }
            self.stacks.resize(new * LANES, POISON);
            (1..LANES).rev().for_each(|lane| self.stacks.copy_within(lane * old..(lane + 1) * old, lane * new));
            self.stack_bytes = new;
        }
        true
    }

    /// Puts lanes aside, with any others that are at the same place.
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
    pub fn next_group(&mut self) -> Option<(Group, usize)> {
        let ready = self.groups.iter().enumerate().filter(|(_, group)| group.state == State::Ready);
        let (index, _) = ready.min_by_key(|(_, group)| (std::cmp::Reverse(group.frame.depth), group.pc))?;
        let group = self.groups.swap_remove(index);
        let ahead = self.groups.iter().filter(|other| {
            matches!(other.state, State::Ready | State::Yielded)
                && other.frame.depth == group.frame.depth
                && other.pc > group.pc
        });
        Some((group, ahead.map(|other| other.pc).min().unwrap_or(usize::MAX)))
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

    #[inline]
    pub fn row<'a>(&'a self, constants: &'a [Row], frame: Frame, register: Reg) -> &'a Row {
        if register.is_constant() {
            &constants[register.index()]
        } else {
            &self.rows[frame.first_row + register.index()]
        }
    }

    #[inline]
    pub fn row_mut(&mut self, frame: Frame, register: Reg) -> &mut Row {
        &mut self.rows[frame.first_row + register.index()]
    }

    /// One register to write, and the rest to read.
    #[inline]
    pub fn split<'a>(&'a mut self, constants: &'a [Row], frame: Frame, register: Reg) -> (&'a mut Row, Others<'a>) {
        Others::around(&mut self.rows[frame.first_row..], constants, register)
    }

    /// Writes the lanes of `mask`.
    #[inline]
    pub fn set(&mut self, frame: Frame, register: Reg, mask: u32, values: &Row) {
        let everyone = mask == self.live;
        let row = self.row_mut(frame, register);
        if everyone {
            *row = *values;
        } else {
            lanes(mask).for_each(|lane| row[lane] = values[lane]);
        }
    }
}

/// The registers of a frame but for one.
pub struct Others<'a> {
    below: &'a [Row],
    above: &'a [Row],
    constants: &'a [Row],
}

impl<'a> Others<'a> {
    #[inline]
    pub fn around(rows: &'a mut [Row], constants: &'a [Row], register: Reg) -> (&'a mut Row, Others<'a>) {
        let (below, rest) = rows.split_at_mut(register.index());
        let (own, above) = rest.split_at_mut(1);
        (&mut own[0], Others { below, above, constants })
    }

    #[inline]
    pub fn row(&self, register: Reg) -> &'a Row {
        match register.index() {
            index if register.is_constant() => &self.constants[index],
            index if index < self.below.len() => &self.below[index],
            index => &self.above[index - self.below.len() - 1],
        }
    }
}

/// The lanes in which a predicate is true.
#[inline]
pub fn mask_of(predicate: &Row) -> u32 {
    predicate.as_chunks::<8>().0.iter().rfold(0, |mask, chunk| {
        mask << 8 | chunk.iter().enumerate().fold(0, |bits, (lane, value)| bits | (*value as u32 & 1) << lane)
    })
}
