//! Reductions over any axes, fused with the expression that they read.

use std::cmp::Reverse;
use std::sync::Arc;

use sgc_cuda::sync::Lock;
use sgc_cuda::{Allocation, Args, DType, Error, HostMemory, Number, Result, Stream};

use crate::array::Array;
use crate::elementwise::Operand;
use crate::expression::Expression;
use crate::fusion::Fusion;
use crate::kernel::{Family, THREADS, grid, stored_type, switch};
use crate::layout::{Axes, Shape, check_axes};
use crate::promotion::index_dtype;
use crate::view::View;

/// The size of the largest total in kernels/array/totals.cuh.
const TOTAL_BYTES: u64 = 16;
/// The quads that make it worth starting a thread.
const QUADS_PER_THREAD: u64 = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reduction {
    Sum,
    Product,
    Min,
    Max,
    ArgMin,
    ArgMax,
}

impl Reduction {
    pub fn from_name(name: &str) -> Option<Self> {
        Some(match name {
            "sum" => Self::Sum,
            "prod" => Self::Product,
            "min" => Self::Min,
            "max" => Self::Max,
            "argmin" => Self::ArgMin,
            "argmax" => Self::ArgMax,
            _ => return None,
        })
    }

    pub(crate) fn total_type(self) -> &'static str {
        match self {
            Self::Sum => "Sum",
            Self::Product => "Product",
            Self::Min => "Extreme<false>",
            Self::Max => "Extreme<true>",
            Self::ArgMin => "IndexOfExtreme<false>",
            Self::ArgMax => "IndexOfExtreme<true>",
        }
    }

    fn result_dtype(self, dtype: DType, length: u64) -> DType {
        match self {
            Self::ArgMin | Self::ArgMax => index_dtype(length),
            Self::Sum | Self::Product if dtype.is_signed_integer() || dtype == DType::Bool => DType::Int64,
            Self::Sum | Self::Product if dtype.is_integer() => DType::UInt64,
            _ => dtype,
        }
    }
}

/// How the blocks of `array_reduce` share the work.
struct Plan {
    width: u64,
    across: u64,
    parts: u64,
}

impl Plan {
    /// Gives a row a warp where there are rows enough to fill the device, and more threads where there are not.
    fn rows(outputs: u64, length: u64, resident: u64) -> Self {
        let quads = length.div_ceil(4);
        let to_fill = (resident * THREADS * 4).div_ceil(outputs).min(quads.div_ceil(QUADS_PER_THREAD));
        let width = to_fill.max(quads.min(32)).next_power_of_two().min(THREADS);
        Self::split(width, outputs.div_ceil(THREADS / width), quads / width, resident)
    }

    fn columns(outputs: u64, length: u64, resident: u64) -> Self {
        let quads = outputs.div_ceil(4);
        let tallest = (length / QUADS_PER_THREAD).next_power_of_two().min(THREADS);
        let width = (THREADS / tallest).max(32).min(quads.next_power_of_two());
        Self::split(width, quads.div_ceil(width), length / (THREADS / width), resident)
    }

    /// Cuts the `steps` of each thread into as many parts as run at once.
    fn split(width: u64, across: u64, steps: u64, resident: u64) -> Self {
        Self { width, across, parts: (resident / across).min(steps / QUADS_PER_THREAD).max(1) }
    }
}

/// Page-locked words that are free to receive a result.
#[derive(Default)]
struct Mailboxes(Lock<Vec<Arc<HostMemory>>>);

impl Array {
    /// Reduces over `axes`, which the result keeps with length 1 if `keep_dims`. Indices are row-major among them.
    pub fn reduce(&self, stream: &Stream, reduction: Reduction, axes: &[usize], keep_dims: bool) -> Result<Self> {
        let shape = self.shape();
        check_axes(axes, shape)?;
        let expression = self.expression(stream)?;
        let length: u64 = axes.iter().map(|&axis| shape[axis]).product();
        if length == 0 && !matches!(reduction, Reduction::Sum | Reduction::Product) {
            return Err(Error::Argument(format!(
                "there is no least or greatest element along the axes {axes:?} of the empty shape {shape:?}"
            )));
        }
        let extent_of = |axis| if axes.contains(&axis) { keep_dims.then_some(1) } else { Some(shape[axis]) };
        let result_shape: Shape = (0..shape.len()).filter_map(extent_of).collect();
        let result = View::allocate(stream.context(), &result_shape, reduction.result_dtype(self.dtype(), length))?;
        let array = Self::adopt(stream, result.clone());
        if self.size() == 0 {
            array.store(stream, Operand::Number(Number::Bool(reduction == Reduction::Product)))?;
        } else {
            reduction.queue(stream, &expression, axes, |args| {
                result.pack_pointer(args);
                Ok(())
            })?;
        }
        Ok(array)
    }

    /// Reduces over every axis and waits. The kernel writes to host memory, which saves a copy and a second wait.
    pub fn reduce_whole(&self, stream: &Stream, reduction: Reduction) -> Result<(DType, [u8; 8])> {
        let axes: Axes = (0..self.shape().len()).collect();
        let (dtype, mut bytes) = (reduction.result_dtype(self.dtype(), self.size()), [0; 8]);
        if self.size() == 0 {
            let result = self.reduce(stream, reduction, &axes, false)?;
            stream.download(&result.readable_span(stream)?, &mut bytes[..dtype.size()])?;
            return Ok((dtype, bytes));
        }
        let expression = self.expression(stream)?;
        let mailboxes = stream.context().local::<Mailboxes>();
        let free = mailboxes.0.lock().pop();
        let mailbox = free.map_or_else(|| HostMemory::page_locked(stream.context(), 8), Ok)?;
        reduction.queue(stream, &expression, &axes, |args| args.keep_host(&mailbox).map(|to| _ = args.scalar(to)))?;
        stream.synchronize()?;
        mailbox.read(0, &mut bytes)?;
        mailboxes.0.lock().push(mailbox);
        Ok((dtype, bytes))
    }
}

impl Reduction {
    /// Queues the kernels for a non-empty expression. `pack_target` appends the pointer to the results.
    fn queue(
        self,
        stream: &Stream,
        expression: &Expression,
        axes: &[usize],
        pack_target: impl Fn(&mut Args) -> Result<()>,
    ) -> Result<()> {
        let shape = &expression.shape;
        let (mut reduced, kept): (Axes, Axes) = (0..shape.len()).partition(|axis| axes.contains(axis));
        let length: u64 = reduced.iter().map(|&axis| shape[axis]).product();
        let (outputs, dtype) = (expression.size() / length, self.result_dtype(expression.root.dtype, length));

        // Neighbouring threads should read neighbouring memory, whichever axes are reduced.
        let strides = Fusion::new(expression, None).main_strides();
        let pace = |axis: usize| if strides[axis] == 0 { u64::MAX } else { strides[axis].unsigned_abs() };
        let by_rows = (0..shape.len()).rev().min_by_key(|&axis| pace(axis)).is_none_or(|axis| axes.contains(&axis));
        if !matches!(self, Self::ArgMin | Self::ArgMax) {
            reduced.sort_by_key(|&axis| Reverse(pace(axis)));
        }
        let order: Axes = if by_rows { [kept, reduced] } else { [reduced, kept] }.into_iter().flatten().collect();
        let defines = [("TOTAL", self.total_type()), ("Result", stored_type(dtype)), ("ROWS", switch(by_rows))];

        Fusion::run(expression, Some(&order), |source| {
            let kernels = source.kernels(stream, Family::Reduce, &defines)?;
            let plan = if by_rows { Plan::rows } else { Plan::columns };
            let Plan { width, across, parts } = plan(outputs, length, kernels.resident_blocks(stream.context())?);
            let partial =
                Allocation::pooled(stream.context(), if parts == 1 { 0 } else { parts * outputs * TOTAL_BYTES })?;
            let pack_results =
                |args: &mut Args| pack_target(args).map(|()| _ = args.memory(&partial, 0).scalar(outputs));

            let mut args = Args::new();
            source.pack(&mut args);
            pack_results(&mut args)?;
            stream.launch(&kernels[0], grid(across, parts)?, args.scalar(length).scalar(width as u32))?;
            if parts == 1 {
                return Ok(());
            }
            let width = parts.div_ceil(2).next_power_of_two().min(THREADS);
            let mut args = Args::new();
            pack_results(&mut args)?;
            args.scalar(parts as u32).scalar(width as u32);
            stream.launch(&kernels[1], grid(outputs.div_ceil(THREADS / width), 1)?, &args)
        })
    }
}
