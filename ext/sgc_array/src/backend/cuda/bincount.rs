//! Counting keys, or adding up their weights.

use sgc_cuda::compile::Target;
use sgc_cuda::{Args, DType, Result, Stream};

use super::names::THREADS;
use super::shipped::{self, grid};
use crate::view::View;

const KEYS_PER_THREAD: u64 = 32;
/// As many as have room for their bins in the shared memory of a large multiprocessor.
const BLOCKS_TO_FILL: u64 = 6;

pub fn count(stream: &Stream, keys: &View, weights: Option<&View>, bins: &View) -> Result<()> {
    let (context, size) = (stream.context(), keys.layout.size());
    let module = if matches!(context.target(), Target::Gpu { major: ..6, .. }) { "bincount" } else { "bincount_sm60" };
    let name = match weights.map(|weights| weights.dtype) {
        None => "array_bincount",
        Some(DType::Float32) => "array_bincount_f32",
        Some(_) => "array_bincount_f64",
    };
    let kernel = shipped::kernel(context, module, name)?;

    // Keys are read without their sign, which puts the negative ones above this limit.
    let greatest = keys.dtype.integer_range().map_or(0, |(_, greatest)| greatest as u64);
    let limit = bins.layout.size().min(greatest.saturating_add(1));
    let mut args = Args::new();
    args.memory(&keys.allocation, keys.byte_offset()).scalar(keys.dtype.size() as u64).scalar(size).scalar(limit);
    for view in [weights.unwrap_or(bins), bins] {
        args.memory(&view.allocation, view.byte_offset());
    }
    // A block counts in 32 bits, so it must see fewer keys than that.
    let blocks = (BLOCKS_TO_FILL * u64::from(context.multiprocessors())).max(size >> 31);
    stream.memset(&bins.span()?, 0, 4)?;
    stream.launch(&kernel, grid(blocks.min(size.div_ceil(KEYS_PER_THREAD * THREADS)))?, &args)
}
