//! Stable sorting of rows: in shared memory for short ones, and by radix for long ones.

use std::sync::Arc;

use sgc_cuda::{Allocation, Args, DType, Function, Result, Span, Stream};

use super::names::{THREADS, unsigned};
use super::shipped::{self, grid};
use crate::backend::interface::Sorted;
use crate::view::View;

/// As in kernels/array/sort.cu.
const SHORT_ROW: u64 = 2048;
const DIGITS: u64 = 256;

pub fn module(dtype: DType, indices: bool) -> String {
    format!("{}_{}", if indices { "argsort" } else { "sort" }, unsigned(dtype))
}

/// The keys that a thread holds.
pub fn items(dtype: DType, indices: bool) -> u64 {
    match dtype.size() {
        4 if !indices => 24,
        4.. => 16,
        _ => 8,
    }
}

struct Sort<'a> {
    stream: &'a Stream,
    dtype: DType,
    /// The dtype of the places that the keys came from, if those are wanted.
    index: Option<DType>,
    rows: u64,
    length: u64,
}

/// What a pass reads or writes.
#[derive(Clone)]
struct Side {
    keys: Option<View>,
    indices: Option<View>,
}

pub fn sort(stream: &Stream, keys: &View, sorted: Sorted<'_>) -> Result<()> {
    let (shape, dtype) = (&keys.layout.shape, keys.dtype);
    let input = Side { keys: Some(keys.clone()), indices: None };
    let mut output = match sorted {
        Sorted::Keys(keys) => Side { keys: Some(keys.clone()), indices: None },
        Sorted::Positions(indices) => Side { keys: None, indices: Some(indices.clone()) },
    };
    let index = output.indices.as_ref().map(|indices| indices.dtype);
    let sort = Sort { stream, dtype, index, rows: shape[0], length: shape[1] };
    if sort.length <= SHORT_ROW {
        return sort.short_rows(&input, &output);
    }
    let new = |dtype| View::allocate(stream.context(), shape, dtype);
    if output.keys.is_none() {
        output.keys = Some(new(dtype)?);
    }
    let spare = match dtype.size() {
        1 => output.clone(),
        _ => Side { keys: Some(new(dtype)?), indices: index.map(new).transpose()? },
    };
    sort.long_rows(&input, [&output, &spare])
}

fn pack_pointer(args: &mut Args, view: &Option<View>) {
    match view {
        Some(view) => args.memory(&view.allocation, view.byte_offset()),
        None => args.scalar(0u64),
    };
}

impl Sort<'_> {
    fn kernel(&self, name: &'static str) -> Result<Arc<Function>> {
        shipped::kernel(self.stream.context(), &module(self.dtype, self.index.is_some()), name)
    }

    /// Appends the `Order` of kernels/array/sort.cu.
    fn pack_order(&self, args: &mut Args) {
        let is_signed = self.dtype.is_float() || self.dtype.is_signed_integer();
        let infinity = self.dtype.infinity().unwrap_or(0);
        args.scalar(u64::from(is_signed) << (8 * self.dtype.size() - 1)).scalar(infinity);
    }

    /// The `Rows` of kernels/array/sort.cu.
    fn args(&self, from: &Side, to: &Side) -> Args {
        let mut args = Args::new();
        [&from.keys, &to.keys, &from.indices, &to.indices].into_iter().for_each(|view| pack_pointer(&mut args, view));
        args.scalar(self.length).scalar(self.index.map_or(0, |index| index.size() as u64 / 4));
        self.pack_order(&mut args);
        args
    }

    fn short_rows(&self, from: &Side, to: &Side) -> Result<()> {
        let (kernel, width) = (self.kernel("array_sort_short")?, self.length.next_power_of_two());
        let blocks = grid(self.rows.div_ceil(SHORT_ROW / width))?;
        self.stream.launch(&kernel, blocks, self.args(from, to).scalar(self.rows).scalar(width as u32))
    }

    fn zeroed_words(&self, count: u64) -> Result<Arc<Allocation>> {
        let words = Allocation::pooled(self.stream.context(), 8 * count)?;
        self.stream.memset(&Span::whole(&words), 0, 4)?;
        Ok(words)
    }

    /// Makes a pass for each byte of the keys, between the two `sides`, ending in the first.
    fn long_rows<'s>(&self, mut from: &'s Side, sides: [&'s Side; 2]) -> Result<()> {
        let Self { stream, dtype, index, rows, length } = *self;
        let (count, mover) = (self.kernel("array_sort_count")?, self.kernel("array_sort_pass")?);
        let (passes, tiles) = (dtype.size(), length.div_ceil(THREADS * items(dtype, index.is_some())));
        let counts = self.zeroed_words(rows * passes as u64 * DIGITS)?;
        let statuses = self.zeroed_words(rows * tiles * DIGITS)?;

        // A block counts in 32 bits, so it must see fewer keys than that.
        let to_fill = 8 * u64::from(stream.context().multiprocessors()) / rows;
        let parts = to_fill.max(length.div_ceil(1 << 31)).min(tiles);
        let mut args = Args::new();
        pack_pointer(&mut args, &from.keys);
        self.pack_order(args.memory(&counts, 0).scalar(length));
        stream.launch(&count, grid(rows * parts)?, args.scalar(parts as u32))?;

        for pass in 0..passes {
            let to = sides[(passes - 1 - pass) % 2];
            let mut args = self.args(from, to);
            args.memory(&counts, 0).memory(&statuses, 0).scalar(tiles as u32).scalar(pass as u32);
            stream.launch(&mover, grid(rows * tiles)?, &args)?;
            from = to;
        }
        Ok(())
    }
}
