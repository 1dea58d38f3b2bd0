//! The first few elements of each row, and binary searches.

use sgc_cuda::{Args, DType, Result, Stream};

use super::names::{THREADS, unsigned};
use super::shipped::{self, grid};
use super::sort::{pack_order, sort_start};
use crate::backend::interface::Order;
use crate::view::View;

/// As in kernels/array/select.cu: the longest chunk that each kernel takes, and its teams in a block.
const KERNELS: [(u64, &str, u64); 3] =
    [(1024, "array_select_1024", THREADS / 32), (2048, "array_select_2048", 1), (8192, "array_select_8192", 1)];
/// A row up to this long is sorted sooner than it is thinned.
const SHORT_ROW: u64 = 128;

pub fn module(dtype: DType) -> String {
    format!("select_{}", unsigned(dtype))
}

/// Thins the rows to the best of each chunk, again and again, and then sorts what is left.
pub fn select(stream: &Stream, keys: &View, order: Order, values: &View, places: &View) -> Result<()> {
    let (context, rows, kept) = (stream.context(), keys.layout.shape[0], values.layout.shape[1]);
    let (mut keys, mut origins) = (keys.clone(), None);
    while keys.layout.shape[1] > kept.max(SHORT_ROW) {
        let length = keys.layout.shape[1];
        let (most, name, teams) = KERNELS.into_iter().find(|kernel| length <= kernel.0).unwrap_or(KERNELS[2]);
        let chunks = length.div_ceil(most);
        let [chosen, chosen_places] =
            [keys.dtype, DType::Int32].map(|dtype| View::allocate(context, &[rows, chunks * kept], dtype));
        let (chosen, chosen_places, mut args) = (chosen?, chosen_places?, Args::new());
        for view in [Some(&keys), origins.as_ref(), Some(&chosen), Some(&chosen_places)] {
            View::pack_optional(view, &mut args);
        }
        pack_order(order, args.scalar(length).scalar(rows * chunks).scalar(chunks as u32).scalar(kept as u32));
        let kernel = shipped::kernel(context, &module(keys.dtype), name)?;
        stream.launch(&kernel, grid((rows * chunks).div_ceil(teams))?, &args)?;
        (keys, origins) = (chosen, Some(chosen_places));
    }
    sort_start(stream, &keys, origins.as_ref(), order, [values, places])
}

pub fn search(stream: &Stream, table: &View, values: &View, after: bool, places: &View) -> Result<()> {
    let (kernel, mut args) = (shipped::kernel(stream.context(), &module(table.dtype), "array_search")?, Args::new());
    for view in [table, values] {
        args.memory(&view.allocation, view.byte_offset()).scalar(view.layout.size());
    }
    places.pack_pointer(pack_order(Order::of(table.dtype, false), &mut args));
    args.scalar(places.dtype.size() as u32 / 4).scalar(u32::from(after));
    stream.launch(&kernel, grid(values.layout.size().div_ceil(THREADS))?, &args)
}
