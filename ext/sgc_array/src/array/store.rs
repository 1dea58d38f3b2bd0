//! Writing to arrays.

use std::sync::Arc;

use sgc_cuda::{DType, Error, Result, Stream};
use smallvec::SmallVec;

use super::handle::{Array, Operand};
use super::overwrite::Write;
use crate::graph::{self, Node};
use crate::layout::{Layout, broadcast};
use crate::program::Operation;
use crate::promotion::check_cast;
use crate::schedule::{Scheduler, Turn};

/// Elements that lie at computed places.
pub(super) struct Scattered {
    /// It has stride 0 along the axes that indices stand for.
    pub layout: Layout,
    /// Each broadcasts to the layout's shape, and has the length and the stride of the axis along which it counts.
    pub indices: SmallVec<[(Array, (u64, i64)); 2]>,
}

impl Array {
    /// Overwrites the elements. `value` is read as it was before, even if it overlaps them.
    pub fn store(&self, stream: &Stream, value: Operand) -> Result<()> {
        self.scatter(stream, &Scattered { layout: self.layout.clone(), indices: SmallVec::new() }, value)
    }

    /// Overwrites some of the elements. Nothing is written for an index that is out of range.
    pub(super) fn scatter(&self, stream: &Stream, to: &Scattered, value: Operand) -> Result<()> {
        let (given, shape) = (value.array().map_or(&[][..], Array::shape), &to.layout.shape);
        if !broadcast(given, shape).is_ok_and(|joint| joint == *shape) {
            return Err(Error::Argument(format!("cannot store values of shape {given:?} in the shape {shape:?}")));
        }
        value.array().map_or(Ok(()), |array| check_cast(array.dtype(), self.dtype()))?;
        self.join(stream)?;
        let node = match value {
            Operand::Array(array) => self.read_for_writing(stream, array)?.cast(self.dtype()),
            Operand::Number(_) => value.term(stream)?.into_node(self.dtype())?,
        };
        let located =
            |(index, axis): &(Array, _)| Ok((self.read_for_writing(stream, index)?.cast(DType::Int64), *axis));
        let indices = to.indices.iter().map(located).collect::<Result<SmallVec<[_; 2]>>>()?;
        if to.layout.size() == 0 {
            return self.storage.node().map(drop);
        }
        let write =
            Write { indices: &indices, span: self.layout.span(), at_once: value.is_exposed(), _turn: &Turn::take()? };
        self.storage.overwrite(Scheduler::new(stream), &to.layout, &node, write)
    }

    /// Sets the elements where a mask of this shape is true, and leaves the others to whoever else may write them.
    pub(super) fn store_masked(&self, stream: &Stream, mask: &Self, value: Operand) -> Result<()> {
        self.join(stream)?;
        let (value, chosen) = (value.term(stream)?.into_node(self.dtype())?, self.read_for_writing(stream, mask)?);
        if self.size() == 0 {
            return self.storage.node().map(drop);
        }
        let (scheduler, span, turn) = (Scheduler::new(stream), self.layout.span(), Turn::take()?);
        let write = Write { indices: &[], span: span.clone(), at_once: mask.is_exposed(), _turn: &turn };
        if self.storage.should_move(&self.layout, &span)? {
            let mixed = graph::apply(Operation::Select, [chosen, value, self.read(stream)?].map(Into::into))?;
            return self.storage.overwrite(scheduler, &self.layout, &mixed, write);
        }
        // On an axis of length 1, the index 1 is out of range.
        let indices = [(graph::apply(Operation::Not, [chosen.into()])?.cast(DType::Int64), (1, 0))];
        self.storage.overwrite(scheduler, &self.layout, &value, Write { indices: &indices, ..write })
    }

    /// The elements of `source`. Those of exposed memory that is about to be written are copied first.
    pub(super) fn read_for_writing(&self, stream: &Stream, source: &Self) -> Result<Arc<Node>> {
        if self.is_exposed() && Arc::ptr_eq(&self.storage, &source.storage) {
            return source.cast(stream, source.dtype())?.read(stream);
        }
        source.read(stream)
    }
}
