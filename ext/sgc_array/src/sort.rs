//! Stable sorting along the last axis: in shared memory for short rows, and by radix for long ones.

use std::sync::Arc;

use sgc_cuda::{Allocation, Args, Result, Span, Stream};

use crate::array::Array;
use crate::kernel::{self, Family, Kernels, THREADS, bits_type, grid, switch};
use crate::promotion::index_dtype;
use crate::view::View;

/// As in kernels/array/sort.cu.
const SHORT_ROW: u64 = 2048;
const DIGITS: u64 = 256;

struct Sort<'a> {
    stream: &'a Stream,
    kernels: Arc<Kernels>,
    rows: u64,
    length: u64,
    tile: u64,
}

/// Keys, and the places that they came from if those are wanted.
#[derive(Clone)]
struct Side {
    keys: View,
    indices: Option<View>,
}

impl Array {
    /// Each row in ascending order with NaN last, or with `indices`, the places in the row that give that order.
    pub fn sort(&self, stream: &Stream, indices: bool) -> Result<Self> {
        let (context, shape, dtype) = (stream.context(), self.shape(), self.dtype());
        let length = shape.last().copied().unwrap_or(1);
        let index = index_dtype(length);
        let input = Side { keys: self.packed(stream, dtype)?, indices: None };
        let new_side = || -> Result<Side> {
            let indices = indices.then(|| View::allocate(context, shape, index)).transpose()?;
            Ok(Side { keys: View::allocate(context, shape, dtype)?, indices })
        };
        let output = new_side()?;
        if self.size() > 0 {
            let items: u64 = if indices || dtype.size() == 8 { 16 } else { 24 };
            let defines = [
                ("Key", bits_type(dtype)),
                ("Index", bits_type(index)),
                ("WITH_INDICES", switch(indices)),
                ("ITEMS", &items.to_string()),
            ];
            let kernels = kernel::plain(context, Family::Sort, dtype, &defines)?;
            let sort = Sort { stream, kernels, rows: self.size() / length, length, tile: THREADS * items };
            if length <= SHORT_ROW {
                sort.short_rows(&input, &output)?;
            } else {
                let spare = if dtype.size() > 1 { new_side()? } else { output.clone() };
                sort.long_rows(&input, [&output, &spare])?;
            }
        }
        Ok(Self::adopt(stream, output.indices.unwrap_or(output.keys)))
    }
}

impl Sort<'_> {
    /// The `Rows` of kernels/array/sort.cu.
    fn args(&self, from: &Side, to: &Side) -> Args {
        let mut args = Args::new();
        for view in [Some(&from.keys), Some(&to.keys), from.indices.as_ref(), to.indices.as_ref()] {
            match view {
                Some(view) => view.pack_pointer(&mut args),
                None => _ = args.scalar(0u64),
            }
        }
        args.scalar(self.length);
        args
    }

    fn short_rows(&self, from: &Side, to: &Side) -> Result<()> {
        let width = self.length.next_power_of_two();
        let blocks = grid(self.rows.div_ceil(SHORT_ROW / width), 1)?;
        self.stream.launch(&self.kernels[0], blocks, self.args(from, to).scalar(self.rows).scalar(width as u32))
    }

    fn zeroed_words(&self, count: u64) -> Result<Arc<Allocation>> {
        let words = Allocation::pooled(self.stream.context(), 8 * count)?;
        self.stream.memset(&Span::whole(&words), 0, 4)?;
        Ok(words)
    }

    /// Makes a pass for each byte of the keys, between the two `sides`, ending in the first.
    fn long_rows<'s>(&self, mut from: &'s Side, sides: [&'s Side; 2]) -> Result<()> {
        let Self { stream, kernels, rows, length, tile } = self;
        let (passes, tiles) = (from.keys.dtype.size(), length.div_ceil(*tile));
        let counts = self.zeroed_words(rows * passes as u64 * DIGITS)?;
        let statuses = self.zeroed_words(rows * tiles * DIGITS)?;

        // A block counts in 32 bits, so it must see fewer keys than that.
        let to_fill = 8 * u64::from(stream.context().multiprocessors()) / rows;
        let parts = to_fill.max(length.div_ceil(1 << 31)).min(tiles);
        let mut args = Args::new();
        from.keys.pack_pointer(&mut args);
        args.memory(&counts, 0).scalar(*length).scalar(parts as u32);
        stream.launch(&kernels[1], grid(rows * parts, 1)?, &args)?;

        for pass in 0..passes {
            let to = sides[(passes - 1 - pass) % 2];
            let mut args = self.args(from, to);
            args.memory(&counts, 0).memory(&statuses, 0).scalar(tiles as u32).scalar(pass as u32);
            stream.launch(&kernels[2], grid(rows * tiles, 1)?, &args)?;
            from = to;
        }
        Ok(())
    }
}
