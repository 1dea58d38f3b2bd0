//! Reductions over any axes. They are nodes like any other, and fuse with the work before and after them.

use std::sync::Arc;

use sgc_cuda::{DType, Error, Number, Result, Stream};

use super::access::Element;
use super::handle::Array;
use crate::graph::{self, Node, Term, Work};
use crate::layout::{Axes, Layout, Shape, check_axes};
use crate::program::{Operation, Reduction};
use crate::promotion::{element_bits, index_dtype};

/// The dtype of a reduction of `length` elements, unless another is asked for.
fn natural_dtype(reduction: Reduction, dtype: DType, length: u64) -> DType {
    match reduction {
        Reduction::ArgMin | Reduction::ArgMax => index_dtype(length),
        Reduction::Sum | Reduction::Product if dtype.is_signed_integer() || dtype == DType::Bool => DType::Int64,
        Reduction::Sum | Reduction::Product if dtype.is_integer() => DType::UInt64,
        _ => dtype,
    }
}

/// Reduces the last `axes` of a node to a result of this shape and dtype.
pub(super) fn reduced(
    node: Arc<Node>,
    reduction: Reduction,
    axes: usize,
    (shape, dtype): (Shape, DType),
) -> Result<Arc<Node>> {
    if node.dtype.is_complex() {
        if reduction != Reduction::Sum {
            return Err(graph::complex_refusal(reduction.name()));
        }
        let [real, imaginary] = node.parts().map(|part| reduced(part, reduction, axes, (shape.clone(), dtype.part())));
        return Ok(Node::pair([real?, imaginary?], &shape));
    }
    let length: u64 = node.shape[node.shape.len() - axes..].iter().product();
    let (operand, result) = match (reduction, natural_dtype(reduction, node.dtype, length)) {
        (Reduction::ArgMin | Reduction::ArgMax, _) => (node.dtype, DType::Int64),
        (Reduction::Min | Reduction::Max, same) => (same, same),
        (_, DType::Float32) if dtype == DType::Float32 => (dtype, dtype),
        (_, narrow) if narrow.is_float() && narrow.size() < 8 => (DType::Float32, DType::Float64),
        (_, wide) => (wide, wide),
    };
    let constant = |value| Ok(Node::scalar(element_bits(Number::Bool(value), dtype)?, dtype).copy_as(&shape));
    match (length, reduction) {
        (0, _) | (1, Reduction::ArgMin | Reduction::ArgMax) => constant(reduction == Reduction::Product),
        // A sum starts from 0, which turns -0 into 0.
        (1, Reduction::Sum) => {
            graph::apply(Operation::Add, [node.cast(dtype).view(Layout::contiguous(&shape)).into(), 0.into()])
        }
        (1, _) => Ok(node.cast(dtype).view(Layout::contiguous(&shape))),
        _ => {
            let operands = [node.cast(operand)].into_iter().collect();
            Ok(Node::pending(Work::Reduce { reduction, axes, length }, result, shape, operands).cast(dtype))
        }
    }
}

impl Array {
    /// Reduces over `axes`, which the result keeps with length 1 if `keep_dims`. Indices are row-major among them.
    pub fn reduce(&self, stream: &Stream, reduction: Reduction, axes: &[usize], keep_dims: bool) -> Result<Self> {
        Self::of(stream, self.reduction(stream, reduction, axes, keep_dims, None)?, self.is_exposed())
    }

    /// The sum of floats as a float64, which is not rounded to their dtype.
    pub fn wide_sum(&self, stream: &Stream, axes: &[usize], keep_dims: bool) -> Result<Self> {
        let node = self.reduction(stream, Reduction::Sum, axes, keep_dims, Some(DType::Float64))?;
        Self::of(stream, node, self.is_exposed())
    }

    /// The mean, in the dtype of floats and otherwise as a float64.
    pub fn mean(&self, stream: &Stream, axes: &[usize], keep_dims: bool) -> Result<Self> {
        if !self.dtype().part().is_float() {
            return self.cast(stream, DType::Float64)?.mean(stream, axes, keep_dims);
        }
        let total = self.reduction(stream, Reduction::Sum, axes, keep_dims, Some(DType::Float64))?;
        let count = axes.iter().map(|&axis| self.shape()[axis]).product::<u64>() as f64;
        // Dividing float64 is very slow on most cards, and a narrower result cannot show the difference.
        let (operation, by) =
            if self.dtype().part() == DType::Float64 { (Operation::Div, count) } else { (Operation::Mul, 1.0 / count) };
        let mean = graph::apply(operation, [total.into(), Term::Number(Number::Float(by))])?;
        Self::of(stream, mean.cast(self.dtype()), self.is_exposed())
    }

    /// Reduces over every axis, and waits.
    pub fn reduce_whole(&self, stream: &Stream, reduction: Reduction) -> Result<Element> {
        let axes: Axes = (0..self.shape().len()).collect();
        Element::of(stream, self.reduction(stream, reduction, &axes, false, None)?)
    }

    fn reduction(
        &self,
        stream: &Stream,
        reduction: Reduction,
        axes: &[usize],
        keep_dims: bool,
        dtype: Option<DType>,
    ) -> Result<Arc<Node>> {
        let shape = self.shape();
        check_axes(axes, shape)?;
        let mut order: Axes = (0..shape.len()).collect();
        order.sort_by_key(|axis| axes.contains(axis));
        let node = if order.is_sorted() { self.read(stream)? } else { self.permute(&order)?.read(stream)? };
        let length: u64 = axes.iter().map(|&axis| shape[axis]).product();
        if length == 0 && !matches!(reduction, Reduction::Sum | Reduction::Product) {
            return Err(Error::Argument(format!(
                "there is no least or greatest element along the axes {axes:?} of the empty shape {shape:?}"
            )));
        }
        let length_of = |axis| if axes.contains(&axis) { keep_dims.then_some(1) } else { Some(shape[axis]) };
        let dtype = dtype.unwrap_or(natural_dtype(reduction, self.dtype(), length));
        reduced(node, reduction, axes.len(), ((0..shape.len()).filter_map(length_of).collect(), dtype))
    }
}
