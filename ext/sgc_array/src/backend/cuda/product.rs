//! Matrix products: by cuBLAS where it can serve, and otherwise by a kernel of our own.

use sgc_cuda::compile::Target;
use sgc_cuda::libraries::{Library, say_once};
use sgc_cuda::profile::Label;
use sgc_cuda::{Args, DType, Result, Stream};

use super::cublas::{Blas, Call};
use super::names::signless;
use super::shipped::{self, grid};
use super::vendor::Vendor;
use crate::view::View;

/// As in kernels/array/matmul.cu.
const TILE: u64 = 64;
/// From this many multiplications on, cuBLAS is worth a word to someone who lacks it.
const LARGE: u64 = 1 << 30;

pub fn multiply(stream: &Stream, left: &View, right: &View, product: &View, tf32: bool) -> Result<()> {
    let context = stream.context();
    let is_too_old = product.dtype == DType::BFloat16 && matches!(context.target(), Target::Gpu { major: ..8, .. });
    if let Some(call) =
        Call::of(left, right, product).filter(|_| context.is_gpu() && !stream.is_capture() && !is_too_old)
    {
        if let Some(blas) = Blas::of(context)? {
            let label = || Label { name: "cublas_gemm".into(), source: None };
            return stream.profiled(label, || blas.multiply(stream, &call, tf32));
        }
        if product.layout.size().saturating_mul(left.layout.shape[2]) >= LARGE {
            say_once(Library::Cublas, "matrix products use the gem's own kernel")?;
        }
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
