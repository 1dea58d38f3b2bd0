//! Runs instructions on one tile.

use std::cell::RefCell;
use std::convert::identity;

use super::lower::Action;
use super::plan::{Instruction, Plan, SPARES};
use super::tiling::{Tile, Tiling};
use crate::backend::host::job::Memory;
use crate::backend::host::kernels::lanes::{Call, LANES, Run};
use crate::backend::host::kernels::moves::{Strided, repeat};
use crate::backend::host::kernels::totals::{Fold, Folds};

/// The room for a scalar, repeated in every lane.
const SCALAR_BYTES: usize = 8 * LANES;

/// A run's arguments, but for its memory.
pub struct Arguments {
    pub tiling: Tiling,
    /// The scalars, and then the offset of each access.
    pub words: smallvec::SmallVec<[u64; 8]>,
    pub scalars: usize,
    /// Whether the output is also an input, so that it must be computed in a register first.
    pub in_place: bool,
}

/// Where the totals of one group wait between its tiles.
#[derive(Clone, Copy)]
pub struct Totals {
    /// Those that this item adds to, and those of the first part, into which all are merged.
    pub own: *mut u8,
    pub merged: *mut u8,
    pub fresh: bool,
}

impl Totals {
    /// The room for a reduction's totals, and as much again for its places.
    pub fn bytes(tiling: &Tiling) -> usize {
        8 * tiling.rows.next_multiple_of(LANES)
    }

    /// The totals and the places of a reduction, among those at `first`.
    pub fn of(first: *mut u8, tiling: &Tiling, number: usize) -> [*mut u8; 2] {
        [0, 1].map(|half| first.wrapping_add((2 * number + half) * Self::bytes(tiling)))
    }
}

#[derive(Clone, Copy)]
#[repr(align(64))]
struct CacheLine(#[allow(dead_code, reason = "it is reached through pointers")] [u8; 64]);

#[derive(Default)]
struct Registers {
    room: Vec<CacheLine>,
    /// Where each one's value is: in its room, or in an input or an output.
    values: Vec<Run>,
    tile: Tile,
}

thread_local!(static REGISTERS: RefCell<Registers> = RefCell::default());

pub struct Machine<'a> {
    arguments: &'a Arguments,
    memory: Memory<'a>,
    room: *mut u8,
    pitch: usize,
    scalars: *mut u8,
    values: &'a mut [Run],
    tile: &'a mut Tile,
}

impl Machine<'_> {
    /// Lends `work` a machine with this thread's registers.
    #[inline]
    pub fn with(plan: &Plan, arguments: &Arguments, memory: Memory<'_>, work: impl FnOnce(&mut Machine<'_>)) {
        // The odd lines keep the same element of two registers out of the same set of the cache.
        let lines = arguments.tiling.elements.next_multiple_of(LANES) / 8 + 5;
        let all_lines = plan.registers * lines + plan.scalar_sizes.len() * SCALAR_BYTES / 64;
        REGISTERS.with_borrow_mut(|Registers { room, values, tile }| {
            if room.len() < all_lines || values.len() < plan.registers {
                room.resize(room.len().max(all_lines), CacheLine([0; 64]));
                values.resize(values.len().max(plan.registers), Run::NONE);
            }
            let room = room.as_mut_ptr().cast::<u8>();
            let scalars = room.wrapping_add(64 * plan.registers * lines);
            for (number, (&size, word)) in plan.scalar_sizes.iter().zip(&arguments.words).enumerate() {
                // SAFETY: the room has a place for each scalar, after the registers.
                unsafe { repeat(word.to_le_bytes().as_ptr(), size, scalars.add(number * SCALAR_BYTES)) };
            }
            work(&mut Machine { arguments, memory, room, pitch: 64 * lines, scalars, values, tile });
        });
    }

    /// Runs code of the plan on a tile. Without `totals`, the tile must hold whole rows.
    ///
    /// # Safety
    /// The memory must be that of a run that passes `Run::verify`, with no other user of this tile of its outputs, or
    /// of the totals.
    pub unsafe fn run(&mut self, code: &[Instruction], group: usize, chunk: usize, totals: Option<Totals>) {
        self.arguments.tiling.find(group, chunk, self.tile);
        for instruction in code {
            // SAFETY: the caller promises it.
            self.values[instruction.result] = unsafe { self.execute(instruction, totals) };
        }
    }

    /// Each register has room for a tile of any dtype, and for no fewer than `LANES` elements. A value is left in
    /// memory only if it has that many, so every kernel's operands and results have the room that it needs.
    #[inline(always)]
    unsafe fn execute(&self, instruction: &Instruction, totals: Option<Totals>) -> Run {
        let Instruction { action, size, per_row, result, .. } = *instruction;
        let (register, operand) = (self.register(result), |slot: usize| self.values[instruction.operands[slot]]);
        let count = if per_row { self.tile.rows } else { self.tile.rows * self.tile.columns };
        let elements = identity(
            #[inline(always)]
            |access| self.elements(access, size, per_row),
        );
        // SAFETY: as above for the registers, and the caller promises that the tile is within each access.
        unsafe {
            match action {
                Action::Load { access } => load(elements(access), count, register),
                Action::Scalar { scalar } => Run::repeated(self.scalars.add(scalar * SCALAR_BYTES)),
                Action::Position { access } => {
                    elements(access).number(self.offset(access) as i64, register);
                    Run::of(register)
                }
                Action::Apply(kernel) => {
                    let operands = [operand(0), operand(1), operand(2)];
                    if operands.iter().all(|operand| operand.mask == 0) {
                        kernel(&Call { results: register, operands, count: 1 });
                        return repeat(register, size, register);
                    }
                    let results = self.destination(instruction, count);
                    kernel(&Call { results, operands, count });
                    Run::of(results)
                }
                Action::Spread => {
                    let (rows, columns, step) = (self.tile.rows, self.tile.columns, (operand(0).mask & 1) as isize);
                    let (extents, strides) = if self.arguments.tiling.columns_first {
                        ([columns, rows], [0, step])
                    } else {
                        ([rows, columns], [step, 0])
                    };
                    let first = operand(0).first.cast_mut();
                    // The operand's register may be reused before this value is, so it is never left there.
                    load(Strided { first, size, extents: &extents, strides: &strides }, 0, register)
                }
                Action::Gather { access } => {
                    let results = self.destination(instruction, count);
                    elements(access).gather(operand(0), results);
                    Run::of(results)
                }
                Action::Reduce { folds, number, finds } => {
                    let spare = self.register(SPARES[1]);
                    let places = match totals {
                        Some(totals) => Totals::of(totals.own, &self.arguments.tiling, number),
                        None if finds => [spare, register],
                        None => [register, spare],
                    };
                    self.reduce(folds, operand(0), places, totals.is_none_or(|totals| totals.fresh));
                    Run::of(register)
                }
                Action::Reduced { number, finds } => {
                    let merged = totals.expect("a later pass has totals").merged;
                    Run::of(Totals::of(merged, &self.arguments.tiling, number)[usize::from(finds)])
                }
                Action::Store { access } => {
                    let target = elements(access);
                    if operand(0).first != target.first {
                        target.store(operand(0));
                    }
                    Run::NONE
                }
                Action::Scatter { access } => {
                    elements(access).scatter(operand(1), operand(0));
                    Run::NONE
                }
            }
        }
    }

    unsafe fn reduce(&self, folds: Folds, mut values: Run, [totals, places]: [*mut u8; 2], fresh: bool) {
        let Tile { rows, columns, place, .. } = *self.tile;
        // SAFETY: a register has room for a tile, and the totals and the places for its rows.
        unsafe {
            if values.mask == 0 {
                let (first, spare) = (values.first.cast_mut(), self.register(SPARES[0]));
                Strided { first, size: folds.size, extents: &[rows * columns], strides: &[0] }.load(spare);
                values = Run::of(spare);
            }
            let kernel = if self.arguments.tiling.columns_first { folds.columns } else { folds.rows };
            let (values, places, place) = (values.first, places.cast(), place as i64);
            kernel(&Fold { values, outputs: rows, length: columns, totals, places, place, fresh });
        }
    }

    fn register(&self, number: usize) -> *mut u8 {
        self.room.wrapping_add(number * self.pitch)
    }

    /// Of the tile's first element in an access.
    #[inline(always)]
    fn offset(&self, access: usize) -> isize {
        let steps = self.arguments.tiling.strides(access).iter().zip(&self.tile.starts);
        let first = self.arguments.words[self.arguments.scalars + access] as isize;
        steps.fold(first, |offset, (&stride, &start)| offset + stride * start as isize)
    }

    #[inline(always)]
    fn elements(&self, access: usize, size: usize, per_row: bool) -> Strided<'_> {
        // Leaving out the axes along which every tile has one element makes the common tile a line.
        let (strides, flat) = (self.arguments.tiling.strides(access), self.arguments.tiling.flat_axes);
        let extents = &(if per_row { &self.tile.row_extents } else { &self.tile.extents })[flat..strides.len()];
        let first = self.memory.at::<u8>(access).wrapping_offset(self.offset(access).wrapping_mul(size as isize));
        Strided { first, size, extents, strides: &strides[flat..] }
    }

    /// Where to compute a value: in the output that wants it, if that is laid out as a register is.
    #[inline(always)]
    fn destination(&self, instruction: &Instruction, count: usize) -> *mut u8 {
        let access = instruction.stored_to.filter(|_| count >= LANES && !self.arguments.in_place);
        let target = access.map(|access| self.elements(access, instruction.size, instruction.per_row));
        target.filter(Strided::is_contiguous).map_or(self.register(instruction.result), |target| target.first)
    }
}

/// Leaves the elements where they lie if it can. There are `count` of them, or it is 0 to say that they must move.
#[inline(always)]
unsafe fn load(elements: Strided<'_>, count: usize, register: *mut u8) -> Run {
    // SAFETY: the caller promises the elements, and the room in the register.
    unsafe {
        if count >= LANES && elements.is_contiguous() {
            Run::of(elements.first)
        } else if elements.is_one_element() {
            repeat(elements.first, elements.size, register)
        } else {
            elements.load(register);
            Run::of(register)
        }
    }
}
