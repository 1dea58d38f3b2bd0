//! Totals at places that indices name, by atomic operations.

use sgc_cuda::compile::Target;
use sgc_cuda::{Args, DType, Geometry, Result, Stream};

use super::names::{THREADS, stored};
use super::shipped::{self, grid};
use super::space::divider;
use crate::program::Reduction;
use crate::view::View;

/// As in kernels/array/accumulate.cu.
const DEPTH: u64 = 4;
/// Sums that fit in this much are first made in shared memory, where threads that meet cost far less.
const HELD_BYTES: u64 = 32 << 10;
const BLOCKS_TO_FILL: u64 = 6;

pub const DTYPES: [DType; 6] =
    [DType::Int32, DType::Int64, DType::UInt32, DType::UInt64, DType::Float32, DType::Float64];

/// One that is `old` runs below compute capability 6.0.
pub fn module(dtype: DType, old: bool) -> String {
    format!("accumulate_{}{}", stored(dtype), if dtype == DType::Float64 && !old { "_sm60" } else { "" })
}

pub fn accumulate(stream: &Stream, reduction: Reduction, indices: &View, amounts: &View, totals: &View) -> Result<()> {
    let (context, size, dtype) = (stream.context(), amounts.layout.size(), totals.dtype);
    let module = module(dtype, matches!(context.target(), Target::Gpu { major: ..6, .. }));
    let (all, mut blocks) = (totals.layout.size(), size.div_ceil(DEPTH * THREADS));
    let bytes = all * dtype.size() as u64;
    let held = if reduction == Reduction::Sum && bytes <= HELD_BYTES && size >= 64 * all { all } else { 0 };
    if held > 0 {
        blocks = blocks.min(BLOCKS_TO_FILL * u64::from(context.multiprocessors())).min(size / (8 * all));
    }

    let mut args = Args::new();
    [indices, amounts, totals].into_iter().for_each(|view| view.pack_pointer(&mut args));
    args.scalar(size).scalar(totals.layout.shape[1]);
    for &divisor in &amounts.layout.shape[1..] {
        let (magic, shift) = divider(divisor);
        args.scalar(divisor).scalar(magic).scalar(u64::from(shift));
    }
    args.scalar(indices.dtype.size() as u32).scalar(amounts.layout.strides[2] as u32);
    args.scalar(held as u32).scalar(reduction as u32);
    let geometry = Geometry { shared: if held > 0 { bytes as u32 } else { 0 }, ..grid(blocks)? };
    stream.launch(&*shipped::kernel(context, &module, "array_accumulate")?, geometry, &args)
}
