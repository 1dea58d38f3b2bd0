//! Running sums and products.

use sgc_cuda::{Allocation, Args, Result, Span, Stream};

use super::names::{THREADS, signless};
use super::shipped::{self, grid};
use crate::program::Reduction;
use crate::view::View;

/// As in kernels/array/scan.cu.
const STATUS_BYTES: u64 = 32;
const BYTES_PER_THREAD: u64 = 128;
/// A line up to this long is not worth a block.
const SHORT_LINE: u64 = 128;

pub fn scan(stream: &Stream, reduction: Reduction, values: &View, totals: &View) -> Result<()> {
    let context = stream.context();
    let (length, inner) = (values.layout.shape[1], values.layout.shape[2]);
    let lines = values.layout.size() / length;
    let module = format!("scan_{}_{}_{}", reduction.name(), signless(values.dtype), signless(totals.dtype));
    let mut args = Args::new();
    args.memory(&values.allocation, values.byte_offset()).memory(&totals.allocation, totals.byte_offset());
    args.scalar(length).scalar(inner);

    if length <= SHORT_LINE || (inner > 1 && lines >= 32 * u64::from(context.multiprocessors())) {
        let kernel = shipped::kernel(context, &module, "array_scan_lines")?;
        return stream.launch(&kernel, grid(lines.div_ceil(THREADS))?, args.scalar(lines));
    }
    let kernel = shipped::kernel(context, &module, "array_scan_tiles")?;
    let tiles = length.div_ceil(THREADS * BYTES_PER_THREAD / totals.dtype.size().max(4) as u64);
    let statuses = Allocation::pooled(context, lines * tiles * STATUS_BYTES)?;
    if tiles > 1 {
        stream.memset(&Span::whole(&statuses), 0, 4)?;
    }
    stream.launch(&kernel, grid(lines * tiles)?, args.memory(&statuses, 0).scalar(tiles as u32))
}
