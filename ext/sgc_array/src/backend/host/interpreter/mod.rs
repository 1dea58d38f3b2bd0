//! Runs a program a tile at a time: each step is one vector loop over values that stay in the nearest caches.
//!
//! Where a tile holds whole rows, the program runs straight through, and reads memory once. Longer rows take a pass
//! for each phase of reductions. A pass cuts each row into parts, whose totals are then merged in order.

mod lower;
mod machine;
mod plan;
mod tiling;

use std::sync::Arc;

use self::lower::Action;
use self::machine::{Arguments, Machine, Totals};
use self::plan::{Code, Plan};
use self::tiling::{Tile, Tiling};
use super::job::{Cut, ITEM_COST, Job, Memory, Stage};
use super::kernels::totals::Fold;
use crate::program::{Access, Run};

/// The elements in a part of a group.
const PART: usize = 1 << 16;
/// The fewest columns in a part, so that its totals are small beside it.
const PART_COLUMNS: usize = 128;
/// What a tile costs before any element does, in nanoseconds.
const TILE_COST: usize = 50;

/// Its operands are the starts of the allocations of the inputs and of the outputs, and then scratch memory.
pub struct Interpreter {
    plan: Arc<Plan>,
    arguments: Arguments,
    /// The groups of an item, and the chunks of a part.
    groups: Cut,
    parts: Cut,
}

impl Interpreter {
    /// For a run that passes [`Run::verify`], and has no custom code.
    #[inline]
    pub fn new(run: &Run) -> Self {
        let plan = Plan::of(&run.program);
        let tiling = Tiling::new(run, plan.finds);
        let memory = |access: &Access| access.memory.as_ref().map(Arc::as_ptr);
        let in_place = run.inputs.iter().filter_map(memory).any(|input| Some(input) == memory(&run.outputs[0]));
        let offsets = run.inputs.iter().chain(&run.outputs).map(|access| access.offset);
        let words = run.scalars.iter().copied().chain(offsets).collect();

        let parts = match tiling.chunks {
            1 => Cut::new(1, 1),
            chunks => Cut::evenly(chunks, PART.max(PART_COLUMNS * tiling.rows) / tiling.elements, 1),
        };
        let group_cost = parts.size * (TILE_COST + tiling.elements * plan.cost / 1000);
        let groups = Cut::new(tiling.groups, if tiling.groups == 1 { 1 } else { ITEM_COST / group_cost });
        Self { plan, arguments: Arguments { tiling, words, scalars: run.scalars.len(), in_place }, groups, parts }
    }

    pub fn scratch_bytes(&self) -> usize {
        if self.parts.length == 1 { 0 } else { self.groups.length * self.parts.count() * self.bytes_of_part() }
    }

    fn bytes_of_part(&self) -> usize {
        2 * self.plan.reductions * Totals::bytes(&self.arguments.tiling)
    }

    fn totals(&self, memory: Memory<'_>, group: usize, part: usize) -> *mut u8 {
        memory.at::<u8>(memory.0.len() - 1).wrapping_add((group * self.parts.count() + part) * self.bytes_of_part())
    }

    /// Merges each later part of a group into the first, for the reductions of one pass.
    unsafe fn merge(&self, memory: Memory<'_>, pass: &Code, group: usize) {
        let (tiling, mut tile) = (&self.arguments.tiling, Tile::default());
        tiling.find(group, 0, &mut tile);
        for instruction in pass {
            let Action::Reduce { folds, number, .. } = instruction.action else { continue };
            let of_part = |part| Totals::of(self.totals(memory, group, part), tiling, number);
            let [totals, places] = of_part(0);
            for [values, later_places] in (1..self.parts.count()).map(of_part) {
                let fold = Fold {
                    values,
                    outputs: tile.rows,
                    length: 1,
                    totals,
                    places: places.cast(),
                    place: 0,
                    fresh: false,
                };
                // SAFETY: each part has room for the totals and the places of the group's rows.
                unsafe { (folds.merge)(&fold, later_places.cast()) };
            }
        }
    }
}

impl Job for Interpreter {
    /// With long rows, each pass is followed by its merge, and the last stage is for the outputs of the rows.
    #[inline]
    fn stage(&self, number: usize) -> Option<Stage> {
        let Self { plan, arguments: Arguments { tiling, .. }, groups, parts } = self;
        let cost = groups.size * parts.size * (TILE_COST + tiling.elements * plan.cost / 1000);
        if parts.length == 1 {
            return (number == 0).then(|| Stage { items: groups.count(), cost });
        }
        let for_rows =
            |times: usize| Stage { items: groups.count(), cost: groups.size * times * (10 + tiling.rows / 4) };
        match (number / 2, number % 2) {
            (pass, 0) if pass < plan.passes.len() => Some(Stage { items: groups.count() * parts.count(), cost }),
            (pass, _) if pass < plan.passes.len() => Some(for_rows(parts.count() - 1)),
            (pass, 0) if pass == plan.passes.len() => Some(for_rows(plan.rows.len())),
            _ => None,
        }
    }

    #[inline]
    unsafe fn run(&self, memory: Memory<'_>, stage: usize, item: usize) {
        let Self { plan, arguments, groups, parts } = self;
        // SAFETY: the caller promises the memory. Items have different tiles, and the totals of different parts, and
        // only read the totals that an earlier stage has merged.
        Machine::with(plan, arguments, memory, |machine| unsafe {
            if parts.length == 1 {
                return groups.run(item).for_each(|group| machine.run(&plan.whole, group, 0, None));
            }
            let totals = |group, part, fresh| {
                Some(Totals { own: self.totals(memory, group, part), merged: self.totals(memory, group, 0), fresh })
            };
            match plan.passes.get(stage / 2) {
                None => groups.run(item).for_each(|group| machine.run(&plan.rows, group, 0, totals(group, 0, false))),
                Some(pass) if stage % 2 == 1 => groups.run(item).for_each(|group| self.merge(memory, pass, group)),
                Some(pass) => {
                    // Items that follow one another take memory that does.
                    let (run, part) = match arguments.tiling.columns_first {
                        true => (item % groups.count(), item / groups.count()),
                        false => (item / parts.count(), item % parts.count()),
                    };
                    for (group, chunk) in
                        groups.run(run).flat_map(|group| parts.run(part).map(move |chunk| (group, chunk)))
                    {
                        machine.run(pass, group, chunk, totals(group, part, chunk == parts.run(part).start));
                    }
                }
            }
        });
    }

    fn is_serial(&self) -> bool {
        self.plan.scatters
    }
}
