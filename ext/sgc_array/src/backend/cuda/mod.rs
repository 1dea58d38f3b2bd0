//! The back end for GPUs.
//!
//! A run is laid out as a [`space`], and shared among threads by a [`plan`]. A shipped kernel then interprets the
//! program's instructions ([`encode`]) until its own CUDA C ([`render`]) has been compiled in the [`background`].
//! Whatever is not a program has a [`shipped`] kernel, and so only custom code needs NVRTC.

mod accumulate;
mod background;
mod bincount;
mod cublas;
mod cufft;
mod cusolver;
mod custom;
mod decompose;
mod encode;
mod instruction;
mod interpret;
mod kernels;
mod launch;
mod names;
mod passes;
mod pinned;
mod plan;
mod product;
mod random;
mod render;
mod scan;
mod select;
mod shipped;
mod sort;
mod sources;
mod space;
mod vendor;

use sgc_cuda::{Context, DType, Result, Stream};
use sgc_numerics::{Batch, Problem};

pub use self::background::{is_compiling, stop_compiling};
pub use self::kernels::choose_kernels;
pub use self::sources::shipped_sources;
use super::interface::{Backend, Order, Random, Rows, Sorted, Transform};
use crate::program::{Custom, Reduction, Run};
use crate::view::View;

pub struct Cuda;

impl Backend for Cuda {
    fn run(&self, stream: &Stream, run: &Run) -> Result<()> {
        launch::run(stream, run, None)
    }

    fn value(&self, stream: &Stream, run: &Run) -> Result<[u8; 8]> {
        launch::value(stream, run)
    }

    fn holds_rows(&self, context: &Context, rows: Rows) -> bool {
        plan::holds_rows(rows, context.multiprocessors().into())
    }

    fn check_custom(&self, stream: &Stream, custom: &Custom, operands: &[DType], result: DType) -> Result<()> {
        launch::check_custom(stream, custom, operands, result)
    }

    fn multiply(&self, stream: &Stream, left: &View, right: &View, product: &View, tf32: bool) -> Result<()> {
        product::multiply(stream, left, right, product, tf32)
    }

    fn scan(&self, stream: &Stream, reduction: Reduction, values: &View, totals: &View) -> Result<()> {
        scan::scan(stream, reduction, values, totals)
    }

    fn sort(&self, stream: &Stream, keys: &View, order: Order, sorted: Sorted<'_>) -> Result<()> {
        sort::sort(stream, keys, order, sorted)
    }

    fn select(&self, stream: &Stream, keys: &View, order: Order, values: &View, places: &View) -> Result<()> {
        select::select(stream, keys, order, values, places)
    }

    fn search(&self, stream: &Stream, table: &View, values: &View, after: bool, places: &View) -> Result<()> {
        select::search(stream, table, values, after, places)
    }

    fn accumulate(
        &self,
        stream: &Stream,
        reduction: Reduction,
        indices: &View,
        amounts: &View,
        totals: &View,
    ) -> Result<()> {
        accumulate::accumulate(stream, reduction, indices, amounts, totals)
    }

    fn bincount(&self, stream: &Stream, keys: &View, weights: Option<&View>, bins: &View) -> Result<()> {
        bincount::count(stream, keys, weights, bins)
    }

    fn random(&self, stream: &Stream, random: &Random, further: Option<&View>, target: &View) -> Result<()> {
        random::fill(stream, random, further, target)
    }

    fn transform(&self, stream: &Stream, transform: &Transform, input: &View, output: &View) -> Result<bool> {
        cufft::transform(stream, transform, input, output)
    }

    fn decomposes(&self, stream: &Stream, problem: &Problem) -> Result<bool> {
        decompose::is_served(stream, problem)
    }

    fn decompose(&self, stream: &Stream, problem: &Problem, batch: &Batch<View>) -> Result<()> {
        decompose::decompose(stream, problem, batch)
    }
}
