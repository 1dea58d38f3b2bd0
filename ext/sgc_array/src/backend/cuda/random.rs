//! Random arrays, from the counter-based generator of kernels/array/random.cu.

use sgc_cuda::{Args, Result, Stream};

use super::names::{THREADS, stored};
use super::shipped::{self, grid};
use crate::backend::interface::Random;
use crate::view::View;

const QUADS_PER_THREAD: u64 = 16;

pub fn fill(stream: &Stream, random: &Random, further: Option<&View>, target: &View) -> Result<()> {
    let module = format!("{}_{}", if random.normal { "normal" } else { "uniform" }, stored(target.dtype));
    let (kernel, size) = (shipped::kernel(stream.context(), &module, "array_random")?, target.layout.size());
    let mut args = Args::new();
    args.memory(&target.allocation, 0).scalar(size);
    // Philox's key schedule.
    for round in 0..10u32 {
        args.scalar((random.seed as u32).wrapping_add(round.wrapping_mul(0x9e37_79b9)));
        args.scalar(((random.seed >> 32) as u32).wrapping_add(round.wrapping_mul(0xbb67_ae85)));
    }
    args.scalar(random.draw).scalar(random.parameters[0]).scalar(random.parameters[1]);
    View::pack_optional(further, &mut args);
    stream.launch(&kernel, grid(size.div_ceil(4 * QUADS_PER_THREAD * THREADS))?, &args)
}
