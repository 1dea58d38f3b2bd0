//! Running sums and products, fused with the expression that they read.

use sgc_cuda::{Allocation, Args, DType, Result, Span, Stream};

use crate::array::Array;
use crate::fusion::Fusion;
use crate::kernel::{Family, THREADS, grid, stored_type};
use crate::layout::{Axes, Shape, check_axes};
use crate::promotion::index_dtype;
use crate::reduce::Reduction;
use crate::view::View;

const STATUS_BYTES: u64 = 16;
/// A line up to this long is not worth a block.
const SHORT_LINE: u64 = 128;

impl Array {
    /// Running totals along one axis, or along all the elements in row-major order, in this array's shape.
    pub fn scan(&self, stream: &Stream, product: bool, axis: Option<usize>) -> Result<Self> {
        let (context, shape, size) = (stream.context(), self.shape(), self.size());
        check_axes(axis.as_slice(), shape)?;
        let expression = self.expression(stream)?;
        let length = axis.map_or(size, |axis| shape[axis]);
        let inner: u64 = axis.map_or(1, |axis| shape[axis + 1..].iter().product());
        let dtype = if self.dtype() == DType::Bool { index_dtype(length) } else { self.dtype() };
        if size == 0 {
            return Self::empty(context, shape, dtype, false);
        }
        let lines = size / length;
        let by_lines = length <= SHORT_LINE || (inner > 1 && lines >= 32 * u64::from(context.multiprocessors()));

        // Blocks scan rows, so an inner axis goes last, and comes back to its place afterwards.
        let moved = axis.filter(|_| !by_lines && inner > 1);
        let order: Axes = (0..shape.len()).filter(|&axis| Some(axis) != moved).chain(moved).collect();
        let result = View::allocate(context, &order.iter().map(|&axis| shape[axis]).collect::<Shape>(), dtype)?;

        let quads: u64 = if self.dtype().size() == 8 { 4 } else { 8 };
        let total = if product { Reduction::Product } else { Reduction::Sum }.total_type();
        let defines = [("TOTAL", total), ("Result", stored_type(dtype)), ("QUADS", &quads.to_string())];
        Fusion::run(&expression, Some(&order), |source| {
            let kernels = source.kernels(stream, Family::Scan, &defines)?;
            let mut args = Args::new();
            source.pack(&mut args);
            result.pack_pointer(&mut args);
            if by_lines {
                args.scalar(length).scalar(inner).scalar(lines);
                return stream.launch(&kernels[1], grid(lines.div_ceil(THREADS), 1)?, &args);
            }
            let tiles = length.div_ceil(THREADS * quads * 4);
            let statuses = Allocation::pooled(context, lines * tiles * STATUS_BYTES)?;
            if tiles > 1 {
                stream.memset(&Span::whole(&statuses), 0, 4)?;
            }
            args.memory(&statuses, 0).scalar(length).scalar(tiles as u32);
            stream.launch(&kernels[0], grid(lines * tiles, 1)?, &args)
        })?;

        let result = Self::adopt(stream, result);
        let Some(axis) = moved else { return Ok(result) };
        let mut back: Axes = (0..shape.len() - 1).collect();
        back.insert(axis, shape.len() - 1);
        result.permute(&back)?.cast(stream, dtype)
    }
}
