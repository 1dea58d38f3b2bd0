//! Matrix products: by cuBLAS where it can serve, and otherwise by a kernel of our own.

use sgc_cuda::profile::Label;
use sgc_cuda::{Args, Result, Stream};

use super::cublas;
use super::names::signless;
use super::shipped::{self, grid};
use crate::view::View;

/// As in kernels/array/matmul.cu.
const TILE: u64 = 64;

pub fn multiply(stream: &Stream, left: &View, right: &View, product: &View) -> Result<()> {
    if let Some(call) = cublas::Call::of(left, right, product)
        && let Some(blas) = cublas::for_stream(stream)?
    {
        return stream.profiled(|| Label { name: "cublas_gemm".into(), source: None }, || blas.multiply(stream, &call));
    }
    let kernel = shipped::kernel(stream.context(), &format!("product_{}", signless(product.dtype)), "array_matmul")?;
    let mut args = Args::new();
    for (factor, outer, inner) in [(left, 1, 2), (right, 2, 1)] {
        let strides = &factor.layout.strides;
        args.memory(&factor.allocation, factor.byte_offset());
        args.scalar(strides[0]).scalar(strides[outer]).scalar(strides[inner]).scalar(factor.layout.shape[outer]);
    }
    args.memory(&product.allocation, product.byte_offset()).scalar(left.layout.shape[2]);
    let shape = &product.layout.shape;
    stream.launch(&kernel, grid(shape[0] * shape[1].div_ceil(TILE) * shape[2].div_ceil(TILE))?, &args)
}
