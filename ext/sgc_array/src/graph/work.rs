//! The kinds of node.

use std::sync::Arc;

use smallvec::SmallVec;

use crate::layout::Layout;
use crate::program::{Custom, Operation, Reduction};

/// How a node's elements come from its operands. Unless it says otherwise, these broadcast to the node's shape.
pub enum Work {
    /// None: the node was made ready.
    Given,
    /// The bits of one element.
    Scalar(u64),
    /// 0, 1, 2, ... in row-major order.
    Position,
    /// The row-major elements of the operand that this layout picks.
    View(Box<Layout>),
    Cast,
    Apply(Operation),
    Custom(Arc<Custom>),
    /// Combines the last `axes` of the operand. The node's shape is any with an element for each row.
    Reduce {
        reduction: Reduction,
        axes: usize,
        length: u64,
    },
    /// As a view of the first operand, moved by the others, which are int64 indices.
    Gather(Box<Gather>),
    /// Complex numbers, from their real and imaginary parts, both of the node's shape.
    Pair,
    /// The real parts of a complex operand for 0, and the imaginary for 1.
    Part(u8),
}

pub struct Gather {
    pub layout: Layout,
    /// The length and the stride of the axis along which each index counts.
    pub axes: SmallVec<[(u64, i64); 2]>,
}

impl Work {
    /// Whether a pending node is a reason to keep its operands. Most pairs are dead, as later work has their parts.
    #[inline]
    pub fn awaits(&self) -> bool {
        !matches!(self, Self::Pair)
    }

    /// A number for each kind of work.
    pub fn code(&self) -> u32 {
        match self {
            Self::Given => 1,
            Self::Scalar(_) => 2,
            Self::Position => 3,
            Self::View(_) => 4,
            Self::Cast => 5,
            Self::Custom(_) => 6,
            Self::Gather(_) => 7,
            Self::Reduce { reduction, .. } => 8 + *reduction as u32,
            Self::Pair => 16,
            Self::Part(part) => 17 + u32::from(*part),
            Self::Apply(operation) => 32 + *operation as u32,
        }
    }
}
