//! All that a device must supply.

use sgc_cuda::{Allocation, Context, DType, Result, Span, Stream};

use crate::program::{Custom, Reduction, Run};
use crate::view::View;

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
    /// wrap, and float16 adds up in float32.
    fn multiply(&self, stream: &Stream, left: &View, right: &View, product: &View) -> Result<()>;

    /// Running totals of a `Sum` or `Product` along the middle axis of contiguous `[outer, length, inner]` views.
    ///
    /// `totals` has the dtype of `values`, but int32 or int64 for bools. Floats are as accurate as in a reduction.
    fn scan(&self, stream: &Stream, reduction: Reduction, values: &View, totals: &View) -> Result<()>;

    /// Sorts each row of contiguous `[rows, length]` views: ascending, stable, and with NaN last.
    fn sort(&self, stream: &Stream, keys: &View, sorted: Sorted<'_>) -> Result<()>;

    /// Sets each of the `bins` to the number of `keys` that name it, as uint64, or to the sum of their `weights`, as
    /// float64. All are contiguous, with one axis. Keys are integers, and those that name no bin are left out.
    /// Weights are float32 or float64.
    fn bincount(&self, stream: &Stream, keys: &View, weights: Option<&View>, bins: &View) -> Result<()>;

    /// Fills a contiguous view that starts its allocation, with the bits that kernels/array/random.cu defines.
    fn random(&self, stream: &Stream, random: &Random, target: &View) -> Result<()>;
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
