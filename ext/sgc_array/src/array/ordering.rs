//! Scans and sorts. They run at once, on elements that lie side by side.

use sgc_cuda::{DType, Result, Stream};

use super::handle::Array;
use crate::backend::Sorted;
use crate::layout::check_axes;
use crate::program::Reduction;
use crate::promotion::index_dtype;
use crate::schedule::Scheduler;

impl Array {
    /// Running totals along one axis, or along all the elements in row-major order, in this array's shape.
    pub fn scan(&self, stream: &Stream, product: bool, axis: Option<usize>) -> Result<Self> {
        let (scheduler, shape) = (Scheduler::new(stream), self.shape());
        check_axes(axis.as_slice(), shape)?;
        let along = |axis: usize| [shape[..axis].iter().product(), shape[axis], shape[axis + 1..].iter().product()];
        let lines = axis.map_or([1, self.size(), 1], along);
        let dtype = if self.dtype() == DType::Bool { index_dtype(lines[1]) } else { self.dtype() };
        let reduction = if product { Reduction::Product } else { Reduction::Sum };
        let values = self.packed(stream, self.dtype(), &lines)?;
        Self::filled(stream, (shape, dtype), &lines, |totals| {
            scheduler.backend()?.scan(stream, reduction, &values.view(scheduler)?, totals)
        })
    }

    /// Each row in ascending order with NaN last, or with `positions`, the places in the row that give that order.
    pub fn sort(&self, stream: &Stream, positions: bool) -> Result<Self> {
        let (scheduler, shape) = (Scheduler::new(stream), self.shape());
        let rows = shape.split_last().map_or([1, 1], |(&length, outer)| [outer.iter().product(), length]);
        let keys = self.packed(stream, self.dtype(), &rows)?;
        Self::filled(stream, (shape, if positions { index_dtype(rows[1]) } else { self.dtype() }), &rows, |sorted| {
            let sorted = if positions { Sorted::Positions(sorted) } else { Sorted::Keys(sorted) };
            scheduler.backend()?.sort(stream, &keys.view(scheduler)?, sorted)
        })
    }
}
