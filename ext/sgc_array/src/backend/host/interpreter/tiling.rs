//! How a run's space is cut into tiles, each a box of about two thousand elements.
//!
//! Tiles with the same rows are a group, and are its chunks. In a register, a tile's rows come first and each lies
//! together, or its columns come first and the rows lie side by side.

use std::cmp::Reverse;

use smallvec::SmallVec;

use crate::backend::host::job::Cut;
use crate::backend::host::kernels::lanes::LANES;
use crate::program::{Access, MAX_AXES, Run};

/// Several registers of this many elements stay in the nearest caches, and an instruction's own cost is small beside them.
const TILE: usize = 2048;
/// A row up to this long is one tile, so that nothing of it is read or computed twice.
const WHOLE_ROW: usize = 4096;
/// A line this long is a tile by itself, since it can be used where it lies whatever the other strides are.
const LONG_LINE: usize = 256;
/// The length of a line in a tile that is transposed as it is read, unless there are too few lines to fill a tile.
const SIDE: usize = 64;

type Axes = SmallVec<[usize; 8]>;

pub struct Tiling {
    /// In the order of a register. There is at least one.
    axes: SmallVec<[Axis; 3]>,
    /// For each access, its stride along each axis.
    strides: SmallVec<[isize; 12]>,
    /// How many of the first axes have one element in a tile. The last axis is never counted.
    pub flat_axes: usize,
    pub columns_first: bool,
    pub groups: usize,
    pub chunks: usize,
    /// The rows and the elements of a whole tile.
    pub rows: usize,
    pub elements: usize,
}

#[derive(Clone, Copy)]
struct Axis {
    cut: Cut,
    count: usize,
    is_column: bool,
}

#[derive(Default)]
pub struct Tile {
    pub starts: [usize; MAX_AXES],
    pub extents: [usize; MAX_AXES],
    /// With 1 for each column axis.
    pub row_extents: [usize; MAX_AXES],
    pub rows: usize,
    pub columns: usize,
    /// The row-major place of its first column.
    pub place: usize,
}

impl Tiling {
    /// `keep_columns` says that the order of the columns matters.
    pub fn new(run: &Run, keep_columns: bool) -> Self {
        let accesses = || run.inputs.iter().chain(&run.outputs);
        if run.shape.len() <= 1 && run.column_axes == 0 {
            let cut = Cut::evenly(run.size() as usize, TILE, LANES);
            return Self {
                axes: [Axis { cut, count: cut.count(), is_column: false }].into_iter().collect(),
                strides: accesses().map(|access| access.strides.first().map_or(0, |&stride| stride as isize)).collect(),
                flat_axes: 0,
                columns_first: true,
                groups: cut.count(),
                chunks: 1,
                rows: cut.size,
                elements: cut.size,
            };
        }
        let choice = if run.column_axes == 0 { Choice::element_wise(run) } else { Choice::reducing(run, keep_columns) };
        let Choice { order, sizes, columns_first } = choice;
        let axis = |&axis: &usize| {
            let cut = Cut::new(run.shape[axis] as usize, sizes[axis]);
            Axis { cut, count: cut.count(), is_column: axis >= run.row_shape().len() }
        };
        let axes: SmallVec<[_; 3]> = order.iter().map(axis).collect();
        let of_kind = |is_column| axes.iter().filter(move |axis| axis.is_column == is_column);
        Self {
            strides: accesses().flat_map(|access| order.iter().map(|&axis| access.strides[axis] as isize)).collect(),
            flat_axes: axes[..axes.len() - 1].iter().take_while(|axis| axis.cut.size == 1).count(),
            columns_first,
            groups: of_kind(false).map(|axis| axis.count).product(),
            chunks: of_kind(true).map(|axis| axis.count).product(),
            rows: of_kind(false).map(|axis| axis.cut.size).product(),
            elements: sizes.iter().product(),
            axes,
        }
    }

    pub fn rank(&self) -> usize {
        self.axes.len()
    }

    #[inline(always)]
    pub fn strides(&self, access: usize) -> &[isize] {
        &self.strides[access * self.rank()..][..self.rank()]
    }

    #[inline]
    pub fn find(&self, mut group: usize, mut chunk: usize, tile: &mut Tile) {
        let mut pace = 1;
        (tile.rows, tile.columns, tile.place) = (1, 1, 0);
        for (at, &Axis { cut, count, is_column }) in self.axes.iter().enumerate().rev() {
            let rest = if is_column { &mut chunk } else { &mut group };
            let run = cut.run(if *rest < count { *rest } else { *rest % count });
            *rest = if *rest < count { 0 } else { *rest / count };
            (tile.starts[at], tile.extents[at]) = (run.start, run.len());
            tile.row_extents[at] = if is_column { 1 } else { run.len() };
            if is_column {
                tile.columns *= run.len();
                tile.place += run.start * pace;
                pace *= cut.length;
            } else {
                tile.rows *= run.len();
            }
        }
    }
}

struct Choice {
    /// The run's axes, in the order of a register.
    order: Axes,
    /// A tile's extent along each of the run's axes.
    sizes: Axes,
    columns_first: bool,
}

/// How far apart neighbours along an axis are. Those of a broadcast axis count as the farthest.
fn pace(access: &Access, axis: usize) -> u64 {
    if access.strides[axis] == 0 { u64::MAX } else { access.strides[axis].unsigned_abs() }
}

/// Gives each axis in turn as much of `room` as it can take.
fn share_out(run: &Run, sizes: &mut Axes, axes: impl Iterator<Item = usize>, mut room: usize) {
    for axis in axes {
        sizes[axis] = Cut::evenly(run.shape[axis] as usize, room.max(1), 1).size;
        room /= sizes[axis];
    }
}

/// The extent of a tile along the axis that is innermost in memory, and the room that this leaves.
fn line(length: u64, most: usize) -> (usize, usize) {
    let size = Cut::evenly(length as usize, most, LANES).size;
    (size, if size < LONG_LINE { TILE / size } else { 1 })
}

impl Choice {
    fn element_wise(run: &Run) -> Self {
        let mut order: Axes = (0..run.shape.len()).collect();
        let mut sizes: Axes = order.iter().map(|_| 1).collect();
        if run.program.stores[0].at.is_none() {
            order.sort_by_key(|&axis| Reverse(pace(&run.outputs[0], axis)));
        }
        let (inner, outer) = (order[order.len() - 1], &order[..order.len() - 1]);
        let crossing = |input: &Access| {
            let is_far = input.memory.is_some() && input.strides[inner].unsigned_abs() >= 4;
            outer.iter().copied().find(|&axis| is_far && pace(input, axis) <= 2)
        };
        if let Some(across) = run.inputs.iter().find_map(crossing).filter(|_| run.program.stores[0].at.is_none()) {
            sizes[inner] = line(run.shape[inner], SIDE.max(TILE / run.shape[across] as usize)).0;
            let room = 2 * TILE / sizes[inner];
            let others = outer.iter().rev().copied().filter(|&axis| axis != across);
            share_out(run, &mut sizes, [across].into_iter().chain(others), room);
        } else {
            let room;
            (sizes[inner], room) = line(run.shape[inner], TILE);
            share_out(run, &mut sizes, outer.iter().rev().copied(), room);
        }
        Self { order, sizes, columns_first: true }
    }

    fn reducing(run: &Run, keep_columns: bool) -> Self {
        let (rank, first_column) = (run.shape.len(), run.row_shape().len());
        let (mut rows, mut columns): (Axes, Axes) = ((0..first_column).collect(), (first_column..rank).collect());
        let mut sizes: Axes = (0..rank).map(|_| 1).collect();

        // The access with the most elements decides the order.
        let reach = |access: &&Access| {
            let spanned = run.shape.iter().zip(&access.strides).filter(|&(_, &stride)| stride != 0);
            (spanned.map(|(&length, _)| length).product::<u64>(), access.memory.is_some())
        };
        let main = run.outputs.iter().chain(run.inputs.iter().rev()).max_by_key(reach).unwrap_or(&run.outputs[0]);
        if !keep_columns {
            columns.sort_by_key(|&axis| Reverse(pace(main, axis)));
        }
        let last_column = columns[columns.len() - 1];
        let inner_row = rows.iter().copied().min_by_key(|&axis| pace(main, axis));
        let inner_row = inner_row.filter(|&axis| pace(main, axis) < pace(main, last_column));

        if let Some(inner) = inner_row {
            rows.retain(|axis| *axis != inner);
            // A few columns are all taken at once, so that their totals need not wait in memory.
            let few = Some(run.columns() as usize).filter(|&columns| columns <= WHOLE_ROW / LONG_LINE);
            let room;
            (sizes[inner], room) = line(run.shape[inner], if few.is_some() { LONG_LINE } else { WHOLE_ROW });
            let others = columns.iter().rev().chain(rows.iter().rev()).copied();
            share_out(run, &mut sizes, others, room.max(few.unwrap_or(1)));
            rows.push(inner);
        } else {
            let length = run.shape[last_column];
            let (size, room) = line(length, if length as usize <= WHOLE_ROW { WHOLE_ROW } else { TILE });
            sizes[last_column] = size;
            share_out(run, &mut sizes, columns.iter().rev().skip(1).chain(rows.iter().rev()).copied(), room);
        }

        // Vectors run along whichever is long enough for them, and by choice along memory.
        let (height, width): (usize, usize) =
            (sizes[..first_column].iter().product(), sizes[first_column..].iter().product());
        let columns_first = (width < LANES && height > width) || (inner_row.is_some() && height >= LANES / 2);
        let order = if columns_first { [columns, rows] } else { [rows, columns] }.into_iter().flatten().collect();
        Self { order, sizes, columns_first }
    }
}
