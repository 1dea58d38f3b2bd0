//! Scans, sorts and searches. They run at once, on elements that lie side by side.

use sgc_cuda::{DType, Error, Result, Stream};

use super::handle::{Array, Operand};
use crate::backend::{MOST_SELECTED, Order, Sorted};
use crate::layout::{Shape, check_axes};
use crate::program::Reduction;
use crate::promotion::index_dtype;
use crate::schedule::Scheduler;

impl Array {
    /// Running totals along one axis, or along all the elements in row-major order, in this array's shape.
    pub fn scan(&self, stream: &Stream, product: bool, axis: Option<usize>) -> Result<Self> {
        let (scheduler, shape) = (Scheduler::new(stream), self.shape());
        check_axes(axis.as_slice(), shape)?;
        if self.dtype().is_complex() && !product {
            let [real, imaginary] = [false, true].map(|part| self.part(stream, part)?.scan(stream, false, axis));
            return Self::complex(stream, [Operand::Array(&real?), Operand::Array(&imaginary?)]);
        }
        self.check_real("scan")?;
        let lines = axis.map_or([1, self.size(), 1], |axis| self.around(axis));
        let dtype = if self.dtype() == DType::Bool { index_dtype(lines[1]) } else { self.dtype() };
        let reduction = if product { Reduction::Product } else { Reduction::Sum };
        let values = self.packed(stream, self.dtype(), &lines)?;
        Self::filled(stream, (shape, dtype), &lines, |totals| {
            scheduler.backend()?.scan(stream, reduction, &values.view(scheduler)?, totals)
        })
    }

    /// The number of elements before an axis, along it, and after it.
    pub(super) fn around(&self, axis: usize) -> [u64; 3] {
        let shape = self.shape();
        [shape[..axis].iter().product(), shape[axis], shape[axis + 1..].iter().product()]
    }

    fn rows(&self) -> [u64; 2] {
        self.shape().split_last().map_or([1, 1], |(&length, outer)| [outer.iter().product(), length])
    }

    /// Each row in order with NaN last, or with `positions`, the places in the row that give that order.
    pub fn sort(&self, stream: &Stream, positions: bool, descending: bool) -> Result<Self> {
        self.check_real("sort")?;
        let (scheduler, rows, order) = (Scheduler::new(stream), self.rows(), Order::of(self.dtype(), descending));
        let keys = self.packed(stream, self.dtype(), &rows)?;
        let dtype = if positions { index_dtype(rows[1]) } else { self.dtype() };
        Self::filled(stream, (self.shape(), dtype), &rows, |sorted| {
            let sorted = if positions { Sorted::Positions(sorted) } else { Sorted::Keys(sorted) };
            scheduler.backend()?.sort(stream, &keys.view(scheduler)?, order, sorted)
        })
    }

    /// The first `count` elements of each sorted row and their places, or `None` if only a whole sort can give them.
    pub fn first_sorted(&self, stream: &Stream, count: u64, descending: bool) -> Result<Option<[Self; 2]>> {
        self.check_real("top_k")?;
        let (scheduler, [rows, length]) = (Scheduler::new(stream), self.rows());
        if !(1..=length.min(MOST_SELECTED)).contains(&count) || rows == 0 || index_dtype(length) != DType::Int32 {
            return Ok(None);
        }
        let (keys, order) = (self.packed(stream, self.dtype(), &[rows, length])?, Order::of(self.dtype(), descending));
        let [values, places] = [self.dtype(), DType::Int32].map(|dtype| Self::to_fill(stream, &[rows, count], dtype));
        let (values, places) = (values?, places?);
        Scheduler::steadily(|| scheduler.backend()?.select(stream, &keys.view(scheduler)?, order, &values, &places))?;
        let shape: Shape = self.shape().iter().rev().skip(1).rev().copied().chain([count]).collect();
        Ok(Some([Self::of_filled(stream, values, &shape)?, Self::of_filled(stream, places, &shape)?]))
    }

    /// For each of the `values`, how many of these sorted elements come before it. With `after`, equal ones count too.
    pub fn search(&self, stream: &Stream, values: &Self, after: bool) -> Result<Self> {
        self.check_real("searchsorted")?;
        if self.dtype() != values.dtype() || self.size() == 0 {
            return Err(Error::Argument("a search needs elements, of the dtype of the values".into()));
        }
        let (scheduler, dtype, line) = (Scheduler::new(stream), self.dtype(), [values.size()]);
        let (table, wanted) = (self.packed(stream, dtype, &[self.size()])?, values.packed(stream, dtype, &line)?);
        Self::filled(stream, (values.shape(), index_dtype(self.size())), &line, |places| {
            scheduler.backend()?.search(stream, &table.view(scheduler)?, &wanted.view(scheduler)?, after, places)
        })
    }
}
