//! The order in which a run's axes are walked, and the words that tell kernels/array/space.cuh of them.

use sgc_cuda::Args;
use smallvec::SmallVec;

use super::passes::Outline;
use crate::program::{Access, Run};

/// As in kernels/array/space.cuh.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Elements,
    Tiles,
    Rows,
    Columns,
}

/// All of a space that a compiled program depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Form {
    pub mode: Mode,
    pub packed: bool,
    pub kept: usize,
    pub reduced: usize,
    /// A bit for each view whose stride along a quad is 1, and for each where it is 0.
    pub unit: u64,
    pub broadcast: u64,
    /// In a program that passes over its rows again, a bit for each view that is the same for all of them.
    pub common: u64,
}

impl Form {
    /// Where the scalars start among a launch's words.
    pub fn scalars_at(&self, outline: &Outline) -> usize {
        let (rank, views) = (self.kept + self.reduced, outline.views.len() + usize::from(outline.counts_columns));
        3 * rank + views * (1 + rank)
    }

    pub fn words(&self, outline: &Outline) -> usize {
        self.scalars_at(outline) + outline.scalars
    }
}

/// An axis of the run, or none where a quad needs one of length 1.
type Axis = Option<usize>;

pub struct Space<'a> {
    pub run: &'a Run,
    pub outline: &'a Outline,
    pub form: Form,
    /// The kept axes and then the reduced, each innermost first.
    axes: SmallVec<[Axis; 4]>,
    /// The length of the axis that quads lie along, how many it has, and how far apart their points are unless packed.
    pub extent: u64,
    quads: u64,
    pub gap: u64,
}

fn stride(access: &Access, axis: Axis) -> i64 {
    axis.map_or(0, |axis| access.strides[axis])
}

/// How far apart an access has its elements along an axis. One that stands still counts as the slowest.
fn pace(access: &Access, axis: Axis) -> u64 {
    stride(access, axis).unsigned_abs().wrapping_sub(1)
}

impl<'a> Space<'a> {
    pub fn of(run: &'a Run, outline: &'a Outline) -> Self {
        let row_axes = run.shape.len() - run.column_axes;
        let mut axes: SmallVec<[Axis; 4]> =
            (0..row_axes).rev().chain((row_axes..run.shape.len()).rev()).map(Some).collect();
        if axes.is_empty() {
            axes.push(None);
        }
        let (mode, kept) = if outline.reductions > 0 {
            (order_to_reduce(run, &mut axes, row_axes), row_axes)
        } else {
            (order_elements(run, outline, &mut axes), axes.len())
        };
        let along = axes[if mode == Mode::Rows { kept } else { 0 }];
        let extent = along.map_or(1, |axis| run.shape[axis]);

        let (packed, reduced) = (extent.is_multiple_of(4), axes.len() - kept);
        let mut form = Form { mode, packed, kept, reduced, unit: 0, broadcast: 0, common: 0 };
        for (view, (access, facts)) in run.inputs.iter().chain(&run.outputs).zip(&outline.views).enumerate() {
            form.unit |= u64::from(stride(access, along) == 1) << view;
            form.broadcast |= u64::from(stride(access, along) == 0) << view;
            if outline.revisits && kept > 0 && axes[..kept].iter().all(|&axis| stride(access, axis) == 0) {
                form.common |= 1 << view;
            }
            // Threads that are neighbours should have neighbouring complex elements, whose parts lie two apart.
            form.packed &= stride(access, along) != 2 || facts.bytes == 0;
            if stride(access, along) == 1 && facts.bytes > 0 && !facts.located {
                let others = axes.iter().filter(|&&axis| axis != along).map(|&axis| stride(access, axis) as u64);
                let steps = others.fold(0, |all, stride| all | stride.wrapping_mul(facts.bytes));
                form.packed &= (address(access, facts.bytes) | steps) & ((4 * facts.bytes).min(16) - 1) == 0;
            }
        }
        // Points that are spread out start each of their four runs where a warp's loads and stores are aligned.
        let is_rounded = !form.packed && extent >= 1024 && mode != Mode::Tiles;
        let quads = if is_rounded { 32 * extent.div_ceil(128) } else { extent.div_ceil(4) };
        Self { run, outline, form, axes, extent, quads, gap: if mode == Mode::Tiles { 8 } else { quads } }
    }

    /// Whether there are several rows, each with work for most of a warp whose threads take four quads.
    pub fn has_long_rows(&self) -> bool {
        self.axes.len() > 1 && self.quads >= 64
    }

    /// Sees the innermost axis of a space with nothing to reduce as a row, whose quads a thread can take in turn.
    pub fn turn_into_rows(&mut self) {
        if self.form.mode == Mode::Elements {
            self.axes.rotate_left(1);
            self.form = Form { mode: Mode::Rows, kept: self.form.kept - 1, reduced: 1, ..self.form };
        }
    }

    /// How many quads or points the axis in this place has.
    pub fn count(&self, place: usize) -> u64 {
        let has_quads = place == if self.form.mode == Mode::Rows { self.form.kept } else { 0 };
        if has_quads { self.quads } else { self.axes[place].map_or(1, |axis| self.run.shape[axis]) }
    }

    pub fn items(&self) -> u64 {
        (0..self.form.kept).map(|place| self.count(place)).product()
    }

    pub fn terms(&self) -> u64 {
        (self.form.kept..self.axes.len()).map(|place| self.count(place)).product()
    }

    /// Appends a `Launch`: the words of its plan, and those of this space. An output with no memory goes to `mailbox`.
    pub fn pack(&self, args: &mut Args, plan: &[u64], mailbox: u64) {
        let Self { run, outline, form, axes, .. } = self;
        let mut words = SmallVec::<[u64; 64]>::from_slice(plan);
        for place in 0..axes.len() {
            // Nothing is divided by the outermost axis of either kind.
            let is_outermost = place + 1 == form.kept || place + 1 == axes.len();
            let (magic, shift) = if is_outermost { (0, 0) } else { divider(self.count(place)) };
            [self.count(place), magic, shift.into()].into_iter().for_each(|word| words.push(word));
        }
        for (access, facts) in run.inputs.iter().chain(&run.outputs).zip(&outline.views) {
            words.push(match &access.memory {
                Some(memory) => {
                    args.hold(memory);
                    address(access, facts.bytes)
                }
                None if facts.bytes == 0 => access.offset,
                None => mailbox,
            });
            axes.iter().for_each(|&axis| words.push(stride(access, axis) as u64));
        }
        if outline.counts_columns {
            let columns = |axis: &usize| *axis >= run.shape.len() - run.column_axes;
            let stride = |axis: Axis| axis.filter(columns).map_or(0, |axis| run.shape[axis + 1..].iter().product());
            words.push(0);
            words.extend(axes.iter().map(|&axis| stride(axis)));
        }
        run.scalars.iter().for_each(|&bits| words.push(bits));
        args.bytes(bytemuck::cast_slice(&words), 8);
    }
}

fn address(access: &Access, bytes: u64) -> u64 {
    access.memory.as_ref().map_or(0, |memory| memory.address() + access.offset * bytes)
}

/// The input with the most elements of its own, which decides the best order of reading.
fn largest_input(run: &Run) -> Option<&Access> {
    let size = |access: &&Access| -> u64 {
        run.shape.iter().zip(&access.strides).filter(|&(_, &stride)| stride != 0).map(|(length, _)| length).product()
    };
    run.inputs.iter().rev().filter(|access| access.memory.is_some()).max_by_key(size)
}

/// Neighbouring threads should read neighbouring memory, whichever axes are reduced.
fn order_to_reduce(run: &Run, axes: &mut [Axis], row_axes: usize) -> Mode {
    let (kept, reduced) = axes.split_at_mut(row_axes);
    let Some(input) = largest_input(run) else { return if reduced.is_empty() { Mode::Columns } else { Mode::Rows } };
    kept.sort_by_key(|&axis| pace(input, axis));
    reduced.sort_by_key(|&axis| pace(input, axis));
    match (kept.first(), reduced.first()) {
        (Some(&row), Some(&column)) if pace(input, row) < pace(input, column) => Mode::Columns,
        (_, None) => Mode::Columns,
        _ => Mode::Rows,
    }
}

/// Quads run along the output. An input that runs along another axis is read in tiles.
fn order_elements(run: &Run, outline: &Outline, axes: &mut [Axis]) -> Mode {
    if axes.len() == 1 {
        return Mode::Elements;
    }
    if !outline.views[run.inputs.len()].located {
        axes.sort_by_key(|&axis| pace(&run.outputs[0], axis));
    }
    let length = |axis: Axis| axis.map_or(1, |axis| run.shape[axis]);
    let mut crossing = run.inputs.iter().filter(|input| input.memory.is_some() && stride(input, axes[0]).abs() > 4);
    let runs_along = |input| (1..axes.len()).find(|&place| pace(input, axes[place]) <= 1 && length(axes[place]) >= 4);
    match crossing.find_map(runs_along) {
        Some(place) if length(axes[0]) >= 16 => {
            axes[1..=place].rotate_right(1);
            Mode::Tiles
        }
        _ => Mode::Elements,
    }
}

/// `magic` and `shift` such that `n / divisor == (high(n * magic) + n) >> shift` for every n below 2^63.
pub fn divider(divisor: u64) -> (u64, u32) {
    let power = divisor.next_power_of_two();
    (((u128::from(power - divisor) << 64) / u128::from(divisor)) as u64 + 1, power.trailing_zeros())
}

#[cfg(test)]
mod tests {
    #[test]
    fn multiplying_divides_past_32_bits() {
        for divisor in [1, 2, 3, 7, 641, 1 << 31, (1 << 32) + 1, (1 << 56) - 5] {
            let (magic, shift) = super::divider(divisor);
            for n in [0, 1, divisor - 1, divisor, 5 * divisor - 1, (1 << 31) + 9, (1 << 63) - 1] {
                let high = ((u128::from(n) * u128::from(magic)) >> 64) as u64;
                assert_eq!((high + n) >> shift, n / divisor);
            }
        }
    }
}
