//! Stable sorting of rows: in shared memory for short ones, and by radix for long ones.

use std::sync::Arc;

use sgc_cuda::{Allocation, Args, DType, Function, Result, Span, Stream};

use super::names::{THREADS, unsigned};
use super::shipped::{self, grid};
use crate::backend::interface::{Order, Sorted};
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
    order: Order,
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

pub fn sort(stream: &Stream, keys: &View, order: Order, sorted: Sorted<'_>) -> Result<()> {
    let (shape, dtype) = (&keys.layout.shape, keys.dtype);
    let input = Side { keys: Some(keys.clone()), indices: None };
    let mut output = match sorted {
        Sorted::Keys(keys) => Side { keys: Some(keys.clone()), indices: None },
        Sorted::Positions(indices) => Side { keys: None, indices: Some(indices.clone()) },
    };
    let index = output.indices.as_ref().map(|indices| indices.dtype);
    let sort = Sort { stream, dtype, order, index, rows: shape[0], length: shape[1] };
    if sort.length <= SHORT_ROW {
        return sort.short_rows(&input, &output, sort.length);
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

/// Gives the start of each short row, once it is sorted. Keys come from the int32 `places`, or else from where they are.
pub fn sort_start(stream: &Stream, keys: &View, places: Option<&View>, order: Order, to: [&View; 2]) -> Result<()> {
    let (shape, [values, indices]) = (&keys.layout.shape, to.map(|view| Some(view.clone())));
    let sort = Sort { stream, dtype: keys.dtype, order, index: Some(DType::Int32), rows: shape[0], length: shape[1] };
    let from = Side { keys: Some(keys.clone()), indices: places.cloned() };
    sort.short_rows(&from, &Side { keys: values, indices }, to[0].layout.shape[1])
}

/// Appends the `Order` of kernels/array/order.cuh.
pub fn pack_order(order: Order, args: &mut Args) -> &mut Args {
    args.scalar(order.sign).scalar(order.infinity.unwrap_or(0)).scalar(order.flip)
}

impl Sort<'_> {
    fn kernel(&self, name: &'static str) -> Result<Arc<Function>> {
        shipped::kernel(self.stream.context(), &module(self.dtype, self.index.is_some()), name)
    }

    /// The `Rows` of kernels/array/sort.cu.
    fn args(&self, from: &Side, to: &Side) -> Args {
        let mut args = Args::new();
        [&from.keys, &to.keys, &from.indices, &to.indices]
            .into_iter()
            .for_each(|view| View::pack_optional(view.as_ref(), &mut args));
        args.scalar(self.length).scalar(self.index.map_or(0, |index| index.size() as u64 / 4));
        pack_order(self.order, &mut args);
        args
    }

    fn short_rows(&self, from: &Side, to: &Side, kept: u64) -> Result<()> {
        let (kernel, width) = (self.kernel("array_sort_short")?, self.length.next_power_of_two());
        let blocks = grid(self.rows.div_ceil(SHORT_ROW / width))?;
        self.stream.launch(
            &kernel,
            blocks,
            self.args(from, to).scalar(self.rows).scalar(width as u32).scalar(kept as u32),
        )
    }

    fn zeroed_words(&self, count: u64) -> Result<Arc<Allocation>> {
        let words = Allocation::pooled(self.stream.context(), 8 * count)?;
        self.stream.memset(&Span::whole(&words), 0, 4)?;
        Ok(words)
    }

    /// Makes a pass for each byte of the keys, between the two `sides`, ending in the first.
    fn long_rows<'s>(&self, mut from: &'s Side, sides: [&'s Side; 2]) -> Result<()> {
        let Self { stream, dtype, order, index, rows, length } = *self;
        let (count, mover) = (self.kernel("array_sort_count")?, self.kernel("array_sort_pass")?);
        let (passes, tiles) = (dtype.size(), length.div_ceil(THREADS * items(dtype, index.is_some())));
        let counts = self.zeroed_words(rows * passes as u64 * DIGITS)?;
        let statuses = self.zeroed_words(rows * tiles * DIGITS)?;

        // A block counts in 32 bits, so it must see fewer keys than that.
        let to_fill = 8 * u64::from(stream.context().multiprocessors()) / rows;
        let parts = to_fill.max(length.div_ceil(1 << 31)).min(tiles);
        let mut args = Args::new();
        View::pack_optional(from.keys.as_ref(), &mut args);
        pack_order(order, args.memory(&counts, 0).scalar(length));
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
