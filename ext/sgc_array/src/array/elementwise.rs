//! Element-wise operations. They check shapes and dtypes now, and leave the work for later.

use sgc_cuda::{DType, Error, Result, Stream};

use super::handle::{Array, Operand};
use crate::graph::{self, Node, Nodes, Term, Work};
use crate::layout::{broadcast, checked_size};
use crate::program::Operation;
use crate::promotion::check_cast;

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
        check_cast(self.dtype(), dtype)?;
        let node = if dtype == self.dtype() { self.read_copy(stream)? } else { self.read(stream)?.cast(dtype) };
        let is_small = self.size() <= self.storage.node()?.size / 8 && node.is_small();
        Self::of(stream, node, is_small || self.is_exposed())
    }

    /// A copy that repeats the elements to fill `shape`.
    pub fn broadcast(&self, stream: &Stream, shape: &[u64]) -> Result<Self> {
        checked_size(shape)?;
        if !broadcast(self.shape(), shape).is_ok_and(|joint| joint[..] == *shape) {
            return Err(Error::Argument(format!(
                "the shape {:?} does not broadcast to {shape:?}: from the last axis back, its lengths must be equal or 1",
                self.shape()
            )));
        }
        Self::of(stream, self.read(stream)?.copy_as(shape), self.is_exposed())
    }

    /// Complex numbers from their real and imaginary parts.
    pub fn complex(stream: &Stream, parts: [Operand; 2]) -> Result<Self> {
        let terms = [parts[0].term(stream)?, parts[1].term(stream)?];
        let (dtype, shape) = (graph::common_dtype(&terms), Term::joint_shape(&terms)?);
        if dtype.is_complex() {
            return Err(graph::complex_refusal("complex"));
        }
        let [real, imaginary] = terms.map(|term| term.into_node(dtype.as_complex().part()));
        Self::of(stream, Node::pair([real?, imaginary?], &shape), parts.iter().any(Operand::is_exposed))
    }

    /// A copy of the real parts of complex numbers, or of the imaginary.
    pub fn part(&self, stream: &Stream, imaginary: bool) -> Result<Self> {
        let [real, other] = self.read(stream)?.cast(self.dtype().as_complex()).parts();
        Self::of(stream, if imaginary { other } else { real }.copy_as(self.shape()), self.is_exposed())
    }
}
