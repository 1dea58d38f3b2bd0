//! How many threads and blocks share the work of a run.
//!
//! A plan depends on the space and the number of multiprocessors alone, never on the kernel that follows it. That
//! gives a reduction the same bits whether it is interpreted or compiled.

use super::names::THREADS;
use super::space::{Mode, Space};
use crate::backend::interface::Rows;

/// Blocks for each multiprocessor that keep memory busy.
const BLOCKS_TO_FILL: u64 = 4;
/// The terms that make it worth starting a thread, and the most that it has before a second launch pays.
pub const FEW_TERMS: u64 = 4;
const MANY_TERMS: u64 = 32;
/// The most quads of a row that a thread keeps in registers from one pass to the next.
const MOST_HELD: u64 = 8;
/// Fewer quads across than this would read less than a cache line together.
const NARROWEST: u64 = 8;

/// As in kernels/array/space.cuh.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    Whole,
    Split,
    Join,
}

#[derive(Clone, Copy)]
pub struct Plan {
    pub items: u64,
    pub terms: u64,
    /// Threads of a block that share an item: a power of two.
    team: u64,
    across: u64,
    /// Blocks that share an item.
    pub parts: u64,
    pub stage: Stage,
}

impl Plan {
    pub fn of(space: &Space, multiprocessors: u64) -> Self {
        let revisits = space.outline.revisits;
        let (items, terms, filling) = (space.items(), space.terms(), BLOCKS_TO_FILL * multiprocessors);
        let busy_team = terms.div_ceil(FEW_TERMS).next_power_of_two().min(THREADS);
        let team = match space.form.mode {
            Mode::Elements => return Self::new(items, terms, 1),
            Mode::Tiles => {
                let squares = space.count(0).div_ceil(8) * space.count(1).div_ceil(32);
                return Self {
                    across: items / space.count(0) / space.count(1) * squares,
                    ..Self::new(items, terms, 1)
                };
            }
            Mode::Rows if space.outline.reductions == 0 => {
                return Self { parts: terms.div_ceil(FEW_TERMS * busy_team), ..Self::new(items, terms, busy_team) };
            }
            Mode::Rows if revisits => busy_team,
            // A row has a warp where there are rows enough to fill the device, and more threads where there are not.
            Mode::Rows => busy_team.min((4 * filling * THREADS).div_ceil(items).next_power_of_two().max(32)),
            Mode::Columns => {
                let is_short = revisits || terms <= MANY_TERMS * THREADS / NARROWEST;
                let width = if is_short && items < 32 * multiprocessors { NARROWEST } else { 32 };
                busy_team.min(THREADS / width.min(items.next_power_of_two()))
            }
        };
        let whole = Self::new(items, terms, team);
        let parts = (filling / whole.across).min(terms / team / (2 * FEW_TERMS));
        if revisits || parts < 2 || terms <= MANY_TERMS * team {
            whole
        } else {
            Self { parts, stage: Stage::Split, ..whole }
        }
    }

    fn new(items: u64, terms: u64, team: u64) -> Self {
        Self { items, terms, team, across: items.div_ceil(THREADS >> team.ilog2()), parts: 1, stage: Stage::Whole }
    }

    /// The launch that follows one of [`Stage::Split`].
    pub fn joining(&self) -> Self {
        let team = self.parts.div_ceil(FEW_TERMS).next_power_of_two().min(THREADS);
        Self { stage: Stage::Join, ..Self::new(self.items, self.parts, team) }
    }

    pub fn blocks(&self) -> u64 {
        self.across * self.parts
    }

    /// How many quads a thread must hold to have its whole share of a row, if it can.
    pub fn held(&self) -> Option<u64> {
        [FEW_TERMS, MOST_HELD].into_iter().find(|held| self.terms <= held * self.team)
    }

    /// The `Plan` of kernels/array/space.cuh.
    pub fn words(&self, space: &Space, partials: u64) -> [u64; 7] {
        let pair = |low: u64, high: u64| low | high << 32;
        let (blocks, team) = (pair(self.across, self.parts), pair(self.team.ilog2().into(), self.stage as u64));
        [self.items, self.terms, space.extent, space.gap, partials, blocks, team]
    }
}

/// A program that passes over a row twice gives it one block at most, so there must be many rows, or short ones.
pub fn holds_rows(rows: Rows, multiprocessors: u64) -> bool {
    let rows_in_block = if rows.innermost { 1 } else { 4 * NARROWEST };
    rows.length * rows_in_block.min(rows.count) <= 4 * THREADS * MANY_TERMS
        || rows.count / rows_in_block >= multiprocessors / 2
}
