//! Products of vectors and matrices, batched over the leading axes.
//!
//! A product with a vector is a reduction, and fuses like one. Any other runs at once, so that the device has it
//! while Ruby goes on.

use std::sync::Arc;

use sgc_cuda::{DType, Error, Result, Stream};

use super::access::{Element, Selected};
use super::handle::{Array, Held};
use super::reduce::reduced;
use crate::graph::{self, Node};
use crate::layout::{Axes, Layout, Pick, Shape, Strides, broadcast, checked_size};
use crate::program::{Operation, Reduction};
use crate::promotion::promote;
use crate::schedule::Scheduler;

/// A product's dtype and shape: `[batch..., rows, columns]`, less the axis that a vector lacks.
type Outcome = (Shape, DType);

impl Array {
    /// The product over the last two axes, with those before them broadcast. An array with one axis is a row on the
    /// left and a column on the right, and two such give an element, which waits. With `tf32`, float32 factors may be
    /// rounded to that.
    pub fn dot(&self, stream: &Stream, other: &Self, tf32: bool) -> Result<Selected> {
        let (a, b) = (self.shape(), other.shape());
        let refusal = |why: &str| Error::Argument(format!("cannot multiply the shapes {a:?} and {b:?}: {why}"));
        let (Some(inner), Some(depth)) = (a.last(), b.get(b.len().saturating_sub(2))) else {
            return Err(refusal("each needs an axis"));
        };
        if inner != depth {
            return Err(refusal(&format!("the inner lengths are {inner} and {depth}")));
        }
        let batch = broadcast(&a[..a.len().saturating_sub(2)], &b[..b.len().saturating_sub(2)])
            .map_err(|_| refusal("the axes before the last two do not broadcast"))?;
        let (rows, columns) = (a.iter().rev().nth(1), b.last().filter(|_| b.len() > 1));
        let shape: Shape = batch.iter().chain(rows).chain(columns).copied().collect();
        let dtype =
            Some(promote(self.dtype(), other.dtype())).filter(|&dtype| dtype != DType::Bool).unwrap_or(DType::Int32);
        if shape.is_empty() {
            return Element::of(stream, self.sum_of_products(stream, other, (shape, dtype))?).map(Selected::Element);
        }
        let has_vector = rows.is_none_or(|&rows| rows == 1) || columns.is_none_or(|&columns| columns == 1);
        let fuses = has_vector && (dtype.is_complex() || Scheduler::new(stream).backend()?.fuses_vector_products());
        if *inner == 0 || checked_size(&shape)? == 0 {
            self.read(stream).and(other.read(stream))?;
            return Self::of(stream, Node::scalar(0, dtype.part()).cast(dtype).copy_as(&shape), false)
                .map(Selected::Array);
        }
        if fuses {
            let node = self.sum_of_products(stream, other, (shape, dtype))?;
            return Self::of(stream, node, self.is_exposed() || other.is_exposed()).map(Selected::Array);
        }
        if dtype.is_complex() {
            return self.multiply_parts(stream, other, &batch, (shape, dtype), tf32).map(Selected::Array);
        }
        let whole = Pick::Run { start: 0, count: *inner, step: 1 };
        let left = if rows.is_some() { self.clone() } else { self.slice(&[Pick::NewAxis, whole])? };
        let right = if columns.is_some() { other.clone() } else { other.slice(&[whole, Pick::NewAxis])? };
        left.multiply(stream, &right, &batch, (shape, dtype), tf32).map(Selected::Array)
    }

    fn sum_of_products(&self, stream: &Stream, other: &Self, outcome: Outcome) -> Result<Arc<Node>> {
        let right = if other.shape().len() > 1 { other.swap_last()?.read(stream)? } else { other.read(stream)? };
        let dtype = outcome.1.computed_as();
        let factors = [self.read(stream)?, right].map(|factor| factor.cast(outcome.1).cast(dtype).into());
        reduced(graph::apply(Operation::Mul, factors)?, Reduction::Sum, 1, outcome)
    }

    fn swap_last(&self) -> Result<Self> {
        let mut axes: Axes = (0..self.shape().len()).collect();
        axes.swap(self.shape().len() - 2, self.shape().len() - 1);
        self.permute(&axes)
    }

    /// A complex product is four real ones, or two if a factor is real.
    fn multiply_parts(
        &self,
        stream: &Stream,
        other: &Self,
        batch: &[u64],
        (shape, dtype): Outcome,
        tf32: bool,
    ) -> Result<Self> {
        let parts = |factor: &Self| match factor.dtype().is_complex() {
            true => Ok(vec![factor.part(stream, false)?, factor.part(stream, true)?]),
            false => Result::<_>::Ok(vec![factor.clone()]),
        };
        let (lefts, rights) = (parts(self)?, parts(other)?);
        let mut sums = [Node::scalar(0, dtype.part()), Node::scalar(0, dtype.part())];
        for (i, left) in lefts.iter().enumerate() {
            for (j, right) in rights.iter().enumerate() {
                let term = left.multiply(stream, right, batch, (shape.clone(), dtype.part()), tf32)?.read(stream)?;
                let (sum, sign) = (&mut sums[(i + j) % 2], if i + j == 2 { Operation::Sub } else { Operation::Add });
                *sum = graph::apply(sign, [sum.clone().into(), term.into()])?;
            }
        }
        Self::of(stream, Node::pair(sums, &shape), false)
    }

    fn multiply(
        &self,
        stream: &Stream,
        other: &Self,
        batch: &[u64],
        (shape, dtype): Outcome,
        tf32: bool,
    ) -> Result<Self> {
        let scheduler = Scheduler::new(stream);
        let mut factors = [self.factor(stream, batch, dtype)?, other.factor(stream, batch, dtype)?];
        let [left, right] = &mut factors;
        // With one right factor for the whole batch, the left ones are the rows of one tall matrix.
        if right.layout.strides[0] == 0
            && left.layout.strides[0] == left.layout.shape[1] as i64 * left.layout.strides[1]
            && left.layout.strides[2] == 1
        {
            left.layout.shape[1] *= std::mem::replace(&mut left.layout.shape[0], 1);
            (left.layout.strides[0], right.layout.shape[0]) = (0, 1);
        }
        let seen_as = [left.layout.shape[0], left.layout.shape[1], right.layout.shape[2]];
        Self::filled(stream, (&shape, dtype), &seen_as, |product| {
            scheduler.backend()?.multiply(stream, &left.view(scheduler)?, &right.view(scheduler)?, product, tf32)
        })
    }

    /// The elements as `[batch, rows, columns]`: where they lie if BLAS could take them so, and otherwise a copy.
    ///
    /// The copy of pending work costs nothing, as that work is written straight into it.
    fn factor(&self, stream: &Stream, batch: &[u64], dtype: DType) -> Result<Held> {
        if let Some(layout) = as_factor(&self.layout, batch).filter(|_| self.dtype() == dtype) {
            return self.with_layout(layout)?.held(stream);
        }
        let [.., down, across] = self.layout.strides[..] else { return Err(Error::Argument("not a matrix".into())) };
        let is_transposed = down.abs() < across.abs();
        let source = if is_transposed { self.swap_last()? } else { self.clone() };
        let (own, matrix) = source.shape().split_at(source.shape().len() - 2);
        let is_shared = own.iter().all(|&length| length == 1);
        let shape: Shape = if is_shared { own } else { batch }.iter().chain(matrix).copied().collect();
        checked_size(&shape)?;
        let mut layout = Layout::contiguous(&shape);
        if is_transposed {
            layout.shape.swap(shape.len() - 2, shape.len() - 1);
            layout.strides.swap(shape.len() - 2, shape.len() - 1);
        }
        let layout = as_factor(&layout, batch).ok_or_else(|| Error::Argument("not a matrix".into()))?;
        Held::new(Scheduler::new(stream), source.read(stream)?.cast(dtype).copy_as(&shape), layout)
    }
}

/// A layout with three axes, if it can have them in the form that [`crate::backend::Backend::multiply`] takes.
fn as_factor(layout: &Layout, batch: &[u64]) -> Option<Layout> {
    let ([.., rows, columns], [.., down, across]) = (&layout.shape[..], &layout.strides[..]) else { return None };
    let matrix = match (*rows as i64, *columns as i64, *down, *across) {
        (1, 1, ..) => [1, 1],
        (1, columns, _, 1) => [columns, 1],
        (1, _, _, across @ 1..) => [1, across],
        (_, 1, down @ 1.., _) => [down, 1],
        (rows, columns, down, across) if (across == 1 && down >= columns) || (down == 1 && across >= rows) => {
            [down, across]
        }
        _ => return None,
    };
    let shape: Shape = batch.iter().chain([rows, columns]).copied().collect();
    let strides = Strides::from_slice(&layout.strides_as(&shape)[..batch.len()]);
    let step = match (Layout { shape: batch.into(), strides, offset: 0 }).joined()[..] {
        [] => 0,
        [(_, step @ 0..)] => step,
        _ => return None,
    };
    let (shape, strides) = ([batch.iter().product(), *rows, *columns], [step, matrix[0], matrix[1]]);
    Some(Layout { shape: shape[..].into(), strides: strides[..].into(), offset: layout.offset })
}
