//! The graph: values that have not been computed yet, in terms of those that have.
//!
//! What a node stands for never changes. It starts *pending*, with an operation and operands, and may become *ready*,
//! with memory and no operands. Arrays change by moving on to other nodes, or by writing to memory that no other
//! node can see.

mod node;
mod reuse;
mod typing;
mod work;

pub use self::node::{Node, Nodes};
pub use self::reuse::Reuse;
pub use self::typing::{Term, apply, apply_to_alike, common_dtype};
pub use self::work::{Gather, Work};
