//! Element-wise operations. They check shapes and dtypes now, and leave the work for later.

use sgc_cuda::{DType, Result, Stream};

use super::handle::{Array, Operand};
use crate::graph::{self, Node, Nodes, Term, Work};
use crate::layout::checked_size;
use crate::program::Operation;

impl Array {
    /// 0, 1, 2, ... in row-major order, as int64.
    pub fn positions(stream: &Stream, shape: &[u64]) -> Result<Self> {
        checked_size(shape)?;
        Self::of(stream, Node::pending(Work::Position, DType::Int64, shape.into(), Nodes::new()), false)
    }

    pub fn apply(stream: &Stream, operation: Operation, operands: &[Operand]) -> Result<Self> {
        let mut nodes = Nodes::new();
        for array in operands.iter().filter_map(Operand::array) {
            nodes.push(array.read(stream)?);
        }
        let alike = if nodes.len() == operands.len() { graph::apply_to_alike(operation, nodes) } else { Err(nodes) };
        let node = alike.or_else(|nodes| {
            let mut nodes = nodes.into_iter();
            let term = |operand: &Operand| match operand {
                Operand::Array(_) => nodes.next().map(Term::Node),
                Operand::Number(number) => Some(Term::Number(*number)),
            };
            graph::apply(operation, operands.iter().filter_map(term))
        })?;
        Self::of(stream, node, operands.iter().any(Operand::is_exposed))
    }

    /// A contiguous copy in `dtype`. One of a small part is made at once, so that it does not keep the whole alive.
    pub fn cast(&self, stream: &Stream, dtype: DType) -> Result<Self> {
        let node = if dtype == self.dtype() { self.read_copy(stream)? } else { self.read(stream)?.cast(dtype) };
        let is_small = self.size() <= self.storage.node()?.size / 8 && node.is_small();
        Self::of(stream, node, is_small || self.is_exposed())
    }
}
