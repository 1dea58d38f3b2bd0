//! Batched matrix products of any strides, into a contiguous output.
//!
//! An item is a tile of the output. Where the output is small beside the factors, the inner axis is cut too, and a
//! second stage adds the parts up in order.

use std::marker::PhantomData;
use std::ops::Range;

use sgc_cuda::DType;

use super::element::{Arithmetic, Brain, Element, Half, with_bits};
use super::job::{Cut, ITEM_COST, Job, Memory, Stage};
use super::simd::widest;

const LEFT: usize = 0;
const RIGHT: usize = 1;
const OUTPUT: usize = 2;
const SCRATCH: usize = 3;

/// The depth of the panels in which factors are converted.
const PANEL: usize = 128;
const MERGED: usize = 1024;

/// `[batch, rows, inner]` times `[batch, inner, columns]`, none of them 0. Strides count elements.
pub struct Factors {
    pub batch: usize,
    /// In each factor.
    pub batch_strides: [isize; 2],
    pub rows: usize,
    pub inner: usize,
    pub columns: usize,
    pub left_strides: [isize; 2],
    pub right_strides: [isize; 2],
}

/// The job, whose operands are the two factors, the output and scratch memory, and the bytes of that.
pub fn job(dtype: DType, factors: Factors) -> (Box<dyn Job>, usize) {
    match dtype {
        DType::Float16 => Product::<Half, f32>::job(factors),
        DType::BFloat16 => Product::<Brain, f32>::job(factors),
        DType::Float32 => Product::<f32, f32>::job(factors),
        DType::Float64 => Product::<f64, f64>::job(factors),
        DType::Int64 | DType::UInt64 => Product::<u64, u64>::job(factors),
        _ => with_bits!(dtype.size(), T => Product::<T, u32>::job(factors); 1: u8, 2: u16, 4: u32),
    }
}

/// A matrix's first element, and the strides of its rows and its columns.
#[derive(Clone, Copy)]
struct Matrix<T>(*mut T, [isize; 2]);

impl<T: Element> Matrix<T> {
    fn dense(first: *mut T, columns: usize) -> Self {
        Self(first, [columns as isize, 1])
    }

    fn from(self, row: usize, column: usize) -> Self {
        Self(self.0.wrapping_offset(row as isize * self.1[0] + column as isize * self.1[1]), self.1)
    }

    fn cast<U>(self) -> Matrix<U> {
        Matrix(self.0.cast(), self.1)
    }

    /// Copies its first rows and columns to another matrix. Both must have that many.
    unsafe fn convert<U: Element>(self, to: Matrix<U>, rows: usize, columns: usize) {
        for row in 0..rows {
            for column in 0..columns {
                // SAFETY: the caller promises the elements.
                unsafe { to.from(row, column).0.write(self.from(row, column).0.read().cast()) };
            }
        }
    }
}

/// A type in which products are added up.
trait Multiply: Arithmetic {
    /// Whether `multiply` takes factors of any strides, and not just those with contiguous rows.
    const STRIDED: bool = false;
    /// Multiplications in a nanosecond, roughly.
    const PACE: usize = 4;

    /// Writes the product to `to`, or adds it to what is there. `to` has contiguous rows, and overlaps neither factor.
    unsafe fn multiply(
        to: Matrix<Self>,
        add: bool,
        [left, right]: [Matrix<Self>; 2],
        [rows, inner, columns]: [usize; 3],
    ) {
        // SAFETY: the caller promises matrices of these sizes.
        widest(
            #[inline(always)]
            || unsafe {
                for row in 0..rows {
                    let sums = std::slice::from_raw_parts_mut(to.from(row, 0).0, columns);
                    if !add {
                        sums.fill(Self::default());
                    }
                    for depth in 0..inner {
                        let factor = left.from(row, depth).0.read();
                        let others = std::slice::from_raw_parts(right.from(depth, 0).0, columns);
                        for (sum, &other) in sums.iter_mut().zip(others) {
                            *sum = sum.plus(factor.times(other));
                        }
                    }
                }
            },
        );
    }
}

impl Multiply for u32 {}
impl Multiply for u64 {}

macro_rules! floats {
    ($($float:ty),*) => {$(
        impl Multiply for $float {
            const STRIDED: bool = true;
            const PACE: usize = 128 / size_of::<Self>();

            unsafe fn multiply(to: Matrix<Self>, add: bool, factors: [Matrix<Self>; 2], sizes: [usize; 3]) {
                let [rows, inner, columns] = sizes;
                let [Matrix(left, [left_row, left_column]), Matrix(right, [right_row, right_column])] = factors;
                // SAFETY: the caller promises matrices of these sizes.
                unsafe {
                    gemm::gemm(
                        rows, columns, inner, to.0, to.1[1], to.1[0], add, left, left_column, left_row, right,
                        right_column, right_row, 1.0, 1.0, false, false, false, gemm::Parallelism::None,
                    );
                }
            }
        }
    )*};
}

floats!(f32, f64);

/// Of elements `T`, added up as `C`.
struct Product<T, C> {
    factors: Factors,
    matrices: Cut,
    rows: Cut,
    columns: Cut,
    parts: Cut,
    types: PhantomData<(T, C)>,
}

impl<T: Element, C: Multiply> Product<T, C> {
    /// Whether the factors are used as they lie.
    const DIRECT: bool = C::STRIDED && size_of::<T>() == size_of::<C>();

    fn job(mut factors: Factors) -> (Box<dyn Job>, usize) {
        // Matrices that follow one another and meet the same right factor are one tall matrix.
        if factors.batch_strides == [factors.left_strides[0] * factors.rows as isize, 0] {
            factors.rows *= std::mem::replace(&mut factors.batch, 1);
        }
        let Factors { batch: count, rows, inner, columns, left_strides, right_strides, .. } = factors;
        // With a vector, an item should read long runs of the matrix.
        let beside_vector = |outer, inner_stride: isize| {
            Cut::evenly(outer, if inner_stride.abs() == 1 { ((1 << 16) / inner).max(8) } else { 2048 }, 8)
        };
        let (rows, columns) = match (rows, columns) {
            (_, 1) => (beside_vector(rows, left_strides[1]), Cut::new(1, 1)),
            (1, _) => (Cut::new(1, 1), beside_vector(columns, right_strides[0])),
            _ => {
                let area = (count * rows * columns / 16)
                    .clamp(if Self::DIRECT { 1 << 13 } else { 1 << 11 }, if Self::DIRECT { 1 << 18 } else { 1 << 14 });
                let columns = Cut::evenly(columns, area.isqrt().max(area / rows), 64);
                (Cut::evenly(rows, area / columns.size, 12), columns)
            }
        };
        let depth_cost = |depth: usize| Self::cost(rows.size, depth, columns.size);
        let least_depth = (8 * rows.length.min(columns.length)).max(256);
        let wanted_cost =
            (depth_cost(inner) * count * rows.count() * columns.count() / 32).clamp(2 * ITEM_COST, 1 << 23);
        let parts = Cut::evenly(inner, (wanted_cost * 1024 / depth_cost(1024)).max(least_depth), 16);
        let matrices = Cut::new(count, ITEM_COST / depth_cost(inner));
        let product = Self { factors, matrices, rows, columns, parts, types: PhantomData };
        let scratch = if parts.count() > 1 { parts.count() * product.size() * size_of::<C>() } else { 0 };
        (Box::new(product), scratch)
    }

    fn cost(rows: usize, inner: usize, columns: usize) -> usize {
        20 + rows * inner * columns / C::PACE + (rows + columns) * inner / if Self::DIRECT { 8 } else { 1 }
    }

    fn size(&self) -> usize {
        self.matrices.length * self.rows.length * self.columns.length
    }

    fn factors_of(&self, memory: Memory<'_>, matrix: usize) -> [Matrix<T>; 2] {
        let first = |side| memory.at::<T>(side).wrapping_offset(matrix as isize * self.factors.batch_strides[side]);
        let (left, right) = (first(LEFT), first(RIGHT));
        [Matrix(left, self.factors.left_strides), Matrix(right, self.factors.right_strides)]
    }

    /// Writes the product of two factors of these sizes.
    unsafe fn tile<U: Element>(to: Matrix<U>, [left, right]: [Matrix<T>; 2], [rows, inner, columns]: [usize; 3]) {
        // SAFETY: the caller promises the matrices, and the panels have the sizes given. If the factors are used as
        // they lie, `T`, `U` and `C` are one type.
        unsafe {
            if Self::DIRECT {
                return C::multiply(to.cast(), false, [left.cast(), right.cast()], [rows, inner, columns]);
            }
            let panels = Cut::new(inner, PANEL);
            let mut room =
                [rows * columns, rows * panels.size, panels.size * columns].map(|size| vec![C::default(); size]);
            let sums = Matrix::dense(room[0].as_mut_ptr(), columns);
            let factors =
                [Matrix::dense(room[1].as_mut_ptr(), panels.size), Matrix::dense(room[2].as_mut_ptr(), columns)];
            for panel in (0..panels.count()).map(|number| panels.run(number)) {
                left.from(0, panel.start).convert(factors[0], rows, panel.len());
                right.from(panel.start, 0).convert(factors[1], panel.len(), columns);
                C::multiply(sums, true, factors, [rows, panel.len(), columns]);
            }
            sums.convert(to, rows, columns);
        }
    }

    unsafe fn add_parts(&self, memory: Memory<'_>, run: Range<usize>) {
        // SAFETY: the scratch memory has an output for each part, and the run is this item's in all of them.
        unsafe {
            let part = |number: usize| {
                std::slice::from_raw_parts_mut(memory.at::<C>(SCRATCH).add(number * self.size() + run.start), run.len())
            };
            for number in 1..self.parts.count() {
                part(0).iter_mut().zip(part(number)).for_each(|(sum, more)| *sum = sum.plus(*more));
            }
            run.clone().zip(part(0)).for_each(|(at, sum)| memory.at::<T>(OUTPUT).add(at).write(sum.cast()));
        }
    }
}

impl<T: Element, C: Multiply> Job for Product<T, C> {
    fn stage(&self, number: usize) -> Option<Stage> {
        let Self { matrices, rows, columns, parts, .. } = *self;
        match number {
            0 => Some(Stage {
                items: matrices.count() * parts.count() * rows.count() * columns.count(),
                cost: matrices.size * Self::cost(rows.size, parts.size, columns.size),
            }),
            1 if parts.count() > 1 => {
                Some(Stage { items: self.size().div_ceil(MERGED), cost: parts.count() * self.size().min(MERGED) / 4 })
            }
            _ => None,
        }
    }

    unsafe fn run(&self, memory: Memory<'_>, stage: usize, mut item: usize) {
        if stage == 1 {
            // SAFETY: the caller promises the operands.
            unsafe { self.add_parts(memory, Cut::new(self.size(), MERGED).run(item)) };
            return;
        }
        let [columns, rows, depths, matrices] = [self.columns, self.rows, self.parts, self.matrices].map(|cut| {
            let run = cut.run(item % cut.count());
            item /= cut.count();
            run
        });
        for matrix in matrices {
            let [left, right] = self.factors_of(memory, matrix);
            let factors = [left.from(rows.start, depths.start), right.from(depths.start, columns.start)];
            let (sizes, width) = ([rows.len(), depths.len(), columns.len()], self.columns.length);
            let first = (matrix * self.rows.length + rows.start) * width + columns.start;
            // SAFETY: the tile is within the factors, and its place in the output or the scratch memory is its own.
            unsafe {
                if self.parts.count() == 1 {
                    Self::tile(Matrix::dense(memory.at::<T>(OUTPUT).add(first), width), factors, sizes);
                } else {
                    let first = first + depths.start / self.parts.size * self.size();
                    Self::tile(Matrix::dense(memory.at::<C>(SCRATCH).add(first), width), factors, sizes);
                }
            }
        }
    }
}
