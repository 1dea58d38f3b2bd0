//! The host back end: every operation in Rust, with vector instructions and threads.
//!
//! Each operation is a [`job::Job`] over plain memory, which knows nothing of devices. [`queue`] alone gives jobs to
//! the CPU device.

#![allow(unsafe_code)]

mod accumulate;
mod apart;
mod bincount;
mod element;
mod fourier;
mod interpreter;
mod job;
mod kernels;
mod math;
mod product;
mod queue;
mod random;
mod scan;
mod simd;
mod sort;

use sgc_cuda::{Context, DType, Result, Stream, Usage};
use sgc_numerics::Problem;

use self::fourier::Fourier;
use self::product::Factors;
use self::queue::{read, written};
use super::interface::{Backend, Order, Random, Rows, Sorted, Transform};
use crate::program::{Custom, Reduction, Run};
use crate::view::View;
use sgc_cuda::pool::Pool;

pub struct Host {
    pool: &'static Pool,
    /// Runs the programs that have CUDA C in them.
    cuda: &'static dyn Backend,
}

impl Host {
    /// Its threads last as long as the process.
    pub fn new(threads: usize, cuda: &'static dyn Backend) -> Self {
        Self { pool: Box::leak(Box::new(Pool::new("sgc-array", threads))), cuda }
    }

    /// As [`Backend::transform`], for the memory of any device.
    pub fn transform_apart(&self, stream: &Stream, transform: &Transform, input: &View, output: &View) -> Result<()> {
        // SAFETY: the job was made for these views.
        unsafe { apart::job(self.pool, stream, &Fourier::new(transform)?, input, output) }
    }

    /// `epsilon` is the precision that the elements had.
    pub fn decompose_apart(&self, problem: &Problem, batch: apart::Floats, epsilon: f64) -> Result<apart::Floats> {
        apart::decompose(self.pool.threads(), problem, batch, epsilon)
    }
}

fn shape<const RANK: usize>(view: &View) -> [usize; RANK] {
    std::array::from_fn(|axis| view.layout.shape[axis] as usize)
}

impl Backend for Host {
    fn run(&self, stream: &Stream, run: &Run) -> Result<()> {
        if run.program.has_custom_code() { self.cuda.run(stream, run) } else { queue::program(self.pool, stream, run) }
    }

    fn value(&self, stream: &Stream, run: &Run) -> Result<[u8; 8]> {
        if run.program.has_custom_code() { self.cuda.value(stream, run) } else { queue::value(self.pool, stream, run) }
    }

    fn holds_rows(&self, _context: &Context, _rows: Rows) -> bool {
        true
    }

    fn fuses_vector_products(&self) -> bool {
        false
    }

    fn scatters_in_order(&self) -> bool {
        true
    }

    fn check_custom(&self, stream: &Stream, custom: &Custom, operands: &[DType], result: DType) -> Result<()> {
        self.cuda.check_custom(stream, custom, operands, result)
    }

    fn multiply(&self, stream: &Stream, left: &View, right: &View, product: &View, _tf32: bool) -> Result<()> {
        let ([batch, rows, inner], [_, _, columns]) = (shape(left), shape(right));
        let strides = |axis: usize| [left, right].map(|factor| factor.layout.strides[axis] as isize);
        let ([left_row, right_row], [left_column, right_column]) = (strides(1), strides(2));
        let (left_strides, right_strides) = ([left_row, left_column], [right_row, right_column]);
        let factors = Factors { batch, batch_strides: strides(0), rows, inner, columns, left_strides, right_strides };
        let job = product::job(product.dtype, factors);
        // SAFETY: here and below, the job was made for these views, which it takes in this order.
        unsafe { queue::job(self.pool, stream, "array_dot", job, &[read(left), read(right), written(product)]) }
    }

    fn scan(&self, stream: &Stream, reduction: Reduction, values: &View, totals: &View) -> Result<()> {
        let job = scan::job(values.dtype, totals.dtype, reduction == Reduction::Product, shape(values));
        // SAFETY: as above.
        unsafe { queue::job(self.pool, stream, "array_scan", job, &[read(values), written(totals)]) }
    }

    fn sort(&self, stream: &Stream, keys: &View, order: Order, sorted: Sorted<'_>) -> Result<()> {
        let (output, index) = match sorted {
            Sorted::Keys(output) => (output, None),
            Sorted::Positions(output) => (output, Some(output.dtype)),
        };
        let [rows, length] = shape(keys);
        let job = sort::job(keys.dtype, order, index, rows, length);
        // SAFETY: as above.
        unsafe { queue::job(self.pool, stream, "array_sort", job, &[read(keys), written(output)]) }
    }

    fn select(&self, stream: &Stream, keys: &View, order: Order, values: &View, places: &View) -> Result<()> {
        let job = sort::select::job(keys.dtype, order, shape(keys), shape::<2>(values)[1]);
        // SAFETY: as above.
        unsafe {
            queue::job(self.pool, stream, "array_select", (job, 0), &[read(keys), written(values), written(places)])
        }
    }

    fn search(&self, stream: &Stream, table: &View, values: &View, after: bool, places: &View) -> Result<()> {
        let ([length], [count]) = (shape(table), shape(values));
        let job = sort::search::job(table.dtype, places.dtype, length, count, after);
        // SAFETY: as above.
        unsafe {
            queue::job(self.pool, stream, "array_search", (job, 0), &[read(table), read(values), written(places)])
        }
    }

    fn accumulate(
        &self,
        stream: &Stream,
        reduction: Reduction,
        indices: &View,
        amounts: &View,
        totals: &View,
    ) -> Result<()> {
        let ([outer, length, inner], [count]) = (shape(totals), shape(indices));
        let (has_one_amount, has_wide_indices) = (amounts.layout.strides[2] == 0, indices.dtype == DType::Int64);
        let sizes = accumulate::Sizes { outer, count, length, inner, has_one_amount, has_wide_indices };
        let job = accumulate::job(totals.dtype, reduction, sizes);
        let views = [read(indices), read(amounts), (totals, Usage::WritesSome)];
        // SAFETY: as above.
        unsafe { queue::job(self.pool, stream, "array_accumulate", (job, 0), &views) }
    }

    fn transform(&self, stream: &Stream, transform: &Transform, input: &View, output: &View) -> Result<bool> {
        let job = Box::new(Fourier::new(transform)?);
        // SAFETY: as above.
        unsafe { queue::job(self.pool, stream, "array_fft", (job, 0), &[read(input), written(output)]) }.map(|()| true)
    }

    fn bincount(&self, stream: &Stream, keys: &View, weights: Option<&View>, bins: &View) -> Result<()> {
        let ([size], [count]) = (shape(keys), shape(bins));
        let job = bincount::job(keys.dtype, weights.map(|weights| weights.dtype), size, count);
        let views = [read(keys), read(weights.unwrap_or(keys)), written(bins)];
        // SAFETY: as above.
        unsafe { queue::job(self.pool, stream, "array_bincount", job, &views) }
    }

    fn random(&self, stream: &Stream, random: &Random, further: Option<&View>, target: &View) -> Result<()> {
        let (Random { seed, draw, normal, parameters }, size) = (*random, target.layout.size() as usize);
        let job = Box::new(random::Random {
            dtype: target.dtype,
            size,
            normal,
            parameters,
            seed,
            draw,
            moves_on: further.is_some(),
        });
        let views: Vec<_> = [written(target)].into_iter().chain(further.map(read)).collect();
        // SAFETY: as above.
        unsafe { queue::job(self.pool, stream, "array_random", (job, 0), &views) }
    }
}
