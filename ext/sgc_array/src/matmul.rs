//! Matrix products, batched over the leading axes.

use sgc_cuda::{Args, DType, Error, Result, Stream};

use crate::array::Array;
use crate::cublas;
use crate::expression::Expression;
use crate::kernel::{self, Family, grid};
use crate::layout::{Shape, broadcast};
use crate::promotion::promote;
use crate::view::View;
use crate::walk::Walk;

/// As in kernels/array/matmul.cu.
const TILE: u64 = 64;

/// A factor seen as [batch, outer, inner], where the product sums over `inner`.
pub struct Factor {
    pub view: View,
    pub batch_stride: i64,
    pub outer_stride: i64,
    pub inner_stride: i64,
    pub outer: u64,
    pub inner: u64,
}

impl Factor {
    /// Takes the view as it lies if one stride steps through the batch, and otherwise a copy.
    fn new(stream: &Stream, view: View, batch: &[u64], is_right: bool) -> Result<Self> {
        let matrix = &view.layout.shape[view.layout.shape.len() - 2..];
        let shape: Shape = batch.iter().chain(matrix).copied().collect();
        let strides = view.layout.strides_as(&shape);
        let walk = Walk::new(&shape, std::slice::from_ref(&strides), 0..batch.len());
        let Some(&[batch_stride]) = walk.single_axis() else {
            return Self::new(stream, Expression { shape, ..Expression::of(view) }.evaluate(stream)?, batch, is_right);
        };
        // cuBLAS may pick slower kernels for an odd stride, even one that is never taken.
        let batch_stride = if batch.iter().all(|&extent| extent == 1) { 0 } else { batch_stride };
        let (outer, inner) = (batch.len() + usize::from(is_right), batch.len() + usize::from(!is_right));
        let (outer_stride, inner_stride) = (strides[outer], strides[inner]);
        Ok(Self { view, batch_stride, outer_stride, inner_stride, outer: shape[outer], inner: shape[inner] })
    }

    fn copied(&self, stream: &Stream, batch: &[u64], is_right: bool) -> Result<Self> {
        Self::new(stream, Expression::of(self.view.clone()).evaluate(stream)?, batch, is_right)
    }

    fn pack(&self, args: &mut Args) {
        self.view.pack_pointer(args);
        args.scalar(self.batch_stride).scalar(self.outer_stride).scalar(self.inner_stride).scalar(self.outer);
    }
}

impl Array {
    /// `[..., m, k]` times `[..., k, n]`, with the leading axes broadcast.
    pub fn matmul(&self, stream: &Stream, other: &Self) -> Result<Self> {
        let mismatch = || {
            let (a, b) = (self.shape(), other.shape());
            Error::Argument(format!(
                "cannot multiply the shapes {a:?} and {b:?}: they must be [..., m, k] and [..., k, n]"
            ))
        };
        let ([left_batch @ .., rows, inner], [right_batch @ .., depth, columns]) = (self.shape(), other.shape()) else {
            return Err(mismatch());
        };
        let batch = broadcast(left_batch, right_batch).ok().filter(|_| inner == depth).ok_or_else(mismatch)?;
        let dtype = match promote(self.dtype(), other.dtype()) {
            DType::Bool => DType::Int32,
            dtype => dtype,
        };
        let view_of =
            |array: &Self| if array.dtype() == dtype { array.view(stream) } else { array.packed(stream, dtype) };
        let (left, right) = (view_of(self)?, view_of(other)?);
        let shape: Shape = batch.iter().chain([rows, columns]).copied().collect();
        let product = View::allocate(stream.context(), &shape, dtype)?;
        if product.layout.size() == 0 || *inner == 0 {
            stream.memset(&product.span()?, 0, 1)?;
        } else {
            let factors = [Factor::new(stream, left, &batch, false)?, Factor::new(stream, right, &batch, true)?];
            multiply(stream, factors, &batch, &product)?;
        }
        Ok(Self::adopt(stream, product))
    }
}

fn multiply(stream: &Stream, mut factors: [Factor; 2], batch: &[u64], product: &View) -> Result<()> {
    let count: u64 = batch.iter().product();
    let fits = factors.iter().all(|factor| factor.outer.max(factor.inner).max(count) <= i32::MAX as u64);
    if let Some(blas) = if fits && product.dtype.is_float() { cublas::for_stream(stream)? } else { None } {
        for (side, factor) in factors.iter_mut().enumerate().filter(|(_, factor)| !cublas::takes(factor)) {
            *factor = factor.copied(stream, batch, side == 1)?;
        }
        return blas.multiply(stream, &factors, count, product);
    }
    let [left, right] = &factors;
    let kernels = kernel::plain(stream.context(), Family::Matmul, product.dtype, &[])?;
    let mut args = Args::new();
    left.pack(&mut args);
    right.pack(&mut args);
    product.pack_pointer(&mut args);
    let blocks = grid(count * left.outer.div_ceil(TILE) * right.outer.div_ceil(TILE), 1)?;
    stream.launch(&kernels[0], blocks, args.scalar(left.inner))
}
