//! Stable sorting of each row of a contiguous array, and searches in the same order.

mod long;
mod network;
mod record;
pub mod search;
pub mod select;
mod short;

use sgc_cuda::DType;

use self::long::LongRows;
use self::record::{Order, Place};
use self::short::ShortRows;
use super::element::{Element, with_bits};
use super::job::Job;

/// The job, whose operands are the input, the output and scratch memory, and the bytes of that.
/// With `index`, the output is the places in the row, of that dtype.
pub fn job(dtype: DType, order: Order, index: Option<DType>, rows: usize, length: usize) -> (Box<dyn Job>, usize) {
    with_bits!(dtype.size(), K => match index.map(DType::size) {
        None => typed::<K, ()>(order, rows, length),
        Some(4) => typed::<K, u32>(order, rows, length),
        Some(_) => typed::<K, u64>(order, rows, length),
    })
}

fn typed<K: Element, P: Place>(order: Order, rows: usize, length: usize) -> (Box<dyn Job>, usize) {
    if length <= if rows < network::WIDTH / 4 { 1 << 11 } else { 1 << 14 } {
        return (Box::new(ShortRows::<K, P>::new(order, rows, length)), 0);
    }
    let job = LongRows::<K, P>::new(order, rows, length);
    let scratch = job.scratch_bytes();
    (Box::new(job), scratch)
}
