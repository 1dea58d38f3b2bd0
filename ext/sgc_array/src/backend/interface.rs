//! All that a device must supply.

use sgc_cuda::{Allocation, Context, DType, Error, Result, Span, Stream, status};
use sgc_numerics::{Batch, Direction, Problem};

use crate::layout::Shape;
use crate::program::{Custom, Reduction, Run};
use crate::view::View;

/// The most elements of a row that [`Backend::select`] gives.
pub const MOST_SELECTED: u64 = 2048;

/// Each method queues its work on `stream`, which may be recording a graph, and does not wait unless it says so.
///
/// The caller has checked shapes, dtypes and bounds, has allocated the outputs, and never passes anything empty. No
/// output overlaps an input, but as [`Run`] allows. Plain copies and fills do not come here. The caller holds no
/// [`sgc_cuda::sync::Lock`], and takes any error, an interrupt too, to mean that the outputs were not written.
pub trait Backend: Sync {
    fn run(&self, stream: &Stream, run: &Run) -> Result<()>;

    /// Runs a program whose first output is one element and has no memory, and waits for that element's bytes.
    fn value(&self, stream: &Stream, run: &Run) -> Result<[u8; 8]> {
        let size = run.program.step(run.program.stores[0].value).dtype.size();
        let (memory, mut run, mut bytes) = (Allocation::pooled(stream.context(), size as u64)?, run.clone(), [0; 8]);
        run.outputs[0].memory = Some(memory.clone());
        self.run(stream, &run)?;
        stream.download(&Span::whole(&memory), &mut bytes[..size])?;
        Ok(bytes)
    }

    /// Whether a program that passes over each row again after reducing it is better than one program for each pass.
    fn holds_rows(&self, context: &Context, rows: Rows) -> bool;

    /// Whether a product with a vector is better as a program, which fuses, than as a call of [`Self::multiply`].
    fn fuses_vector_products(&self) -> bool {
        true
    }

    /// Whether the last in row-major order wins among the points that a program with no custom code stores to one
    /// element.
    fn scatters_in_order(&self) -> bool {
        false
    }

    /// Fails as a program would if it had this code over operands of these dtypes, and a `result` of that one.
    fn check_custom(&self, stream: &Stream, custom: &Custom, operands: &[DType], result: DType) -> Result<()>;

    /// `[batch, m, k]` times `[batch, k, n]` into a contiguous `[batch, m, n]`, all of one dtype, which is not bool.
    ///
    /// In each factor, one of the last two strides is 1 and the other is at least the length of that axis, as BLAS
    /// wants. The stride of the batch is not negative; it is 0 for a shared factor and for a batch of one. Integers
    /// wrap, and narrow floats add up in float32. With `tf32`, float32 factors may be rounded to that.
    fn multiply(&self, stream: &Stream, left: &View, right: &View, product: &View, tf32: bool) -> Result<()>;

    /// Running totals of a `Sum` or `Product` along the middle axis of contiguous `[outer, length, inner]` views.
    ///
    /// `totals` has the dtype of `values`, but int32 or int64 for bools. Floats are as accurate as in a reduction.
    fn scan(&self, stream: &Stream, reduction: Reduction, values: &View, totals: &View) -> Result<()>;

    /// Sorts each row of contiguous `[rows, length]` views, stably.
    fn sort(&self, stream: &Stream, keys: &View, order: Order, sorted: Sorted<'_>) -> Result<()>;

    /// The start of what a sort would give, as contiguous `[rows, count]` views of the keys and of int32 places.
    fn select(&self, stream: &Stream, keys: &View, order: Order, values: &View, places: &View) -> Result<()>;

    /// Counts the elements of an ascending `table` that come before each of the `values`, and with `after`, those that
    /// equal it too. All are contiguous, with one axis, and `places` are int32 or int64.
    fn search(&self, stream: &Stream, table: &View, values: &View, after: bool, places: &View) -> Result<()>;

    /// Combines `[outer, count, inner]` amounts into contiguous `[outer, length, inner]` totals, at `count` indices.
    ///
    /// The amounts are contiguous, or one element with strides of 0. They have the dtype of the totals, of 32 or 64
    /// bits. Indices are int32 or int64, may count from the end, and are left out if they are out of range.
    fn accumulate(
        &self,
        stream: &Stream,
        reduction: Reduction,
        indices: &View,
        amounts: &View,
        totals: &View,
    ) -> Result<()>;

    /// Sets each of the `bins` to the number of `keys` that name it, as uint64, or to the sum of their `weights`, as
    /// float64. All are contiguous, with one axis. Keys are integers, and those that name no bin are left out.
    /// Weights are float32 or float64.
    fn bincount(&self, stream: &Stream, keys: &View, weights: Option<&View>, bins: &View) -> Result<()>;

    /// Fills a contiguous view that starts its allocation, with the bits that kernels/array/random.cu defines.
    /// `further` is a uint64 that is added to the number of the draw when the work runs.
    fn random(&self, stream: &Stream, random: &Random, further: Option<&View>, target: &View) -> Result<()>;

    /// Transforms one contiguous view into another, and gives false if it cannot. It may overwrite a half spectrum.
    fn transform(&self, stream: &Stream, transform: &Transform, input: &View, output: &View) -> Result<bool>;

    /// Whether [`Self::decompose`] takes this problem.
    fn decomposes(&self, _stream: &Stream, _problem: &Problem) -> Result<bool> {
        Ok(false)
    }

    /// Works on contiguous views that start their allocations, and waits. Those that the routine has no use for are empty.
    fn decompose(&self, _stream: &Stream, _problem: &Problem, _batch: &Batch<View>) -> Result<()> {
        Err(Error::cuda(status::NOT_SUPPORTED, "this back end has no decompositions"))
    }
}

/// How the bits of elements are ordered. NaN comes last either way, and the two zeros are equal.
#[derive(Clone, Copy)]
pub struct Order {
    /// The sign bit, or 0 if there is none.
    pub sign: u64,
    /// The bits of infinity, for a float.
    pub infinity: Option<u64>,
    /// All of an element's bits for a descending order, and otherwise 0.
    pub flip: u64,
}

impl Order {
    pub fn of(dtype: DType, descending: bool) -> Self {
        let (bits, is_signed) = (8 * dtype.size(), dtype.is_float() || dtype.is_signed_integer());
        let flip = if descending { u64::MAX >> (64 - bits) } else { 0 };
        Self { sign: u64::from(is_signed) << (bits - 1), infinity: dtype.infinity(), flip }
    }
}

/// A Fourier transform of the middle axes of `[outer, lengths..., inner]`. `inner` is 1 unless both sides are complex.
#[derive(Clone, PartialEq, Eq)]
pub struct Transform {
    pub direction: Direction,
    pub is_double: bool,
    pub outer: u64,
    /// Of the signal. In a half spectrum, the last is `length / 2 + 1`.
    pub lengths: Shape,
    pub inner: u64,
}

/// The space of a program that reduces.
#[derive(Clone, Copy, Debug)]
pub struct Rows {
    pub count: u64,
    pub length: u64,
    /// Whether the columns are the innermost axes of the array, so that a row's elements lie together.
    pub innermost: bool,
}

/// What a sort gives.
#[derive(Clone, Copy)]
pub enum Sorted<'a> {
    Keys(&'a View),
    /// The places in its row from which each sorted key came, as int32 or int64.
    Positions(&'a View),
}

/// Which random numbers to draw. Each pair of `seed` and `draw` gives its own sequence.
#[derive(Clone, Copy, Debug)]
pub struct Random {
    pub seed: u64,
    pub draw: u64,
    /// Normal numbers, which are floats, or else uniform ones.
    pub normal: bool,
    /// As the bits of elements: the mean and the deviation, or the bounds. An upper bound is left out for floats,
    /// and included for integers.
    pub parameters: [u64; 2],
}
