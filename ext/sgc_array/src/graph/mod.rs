//! The graph: values that have not been computed yet, in terms of those that have.
//!
//! What a node stands for never changes. It starts *pending*, with an operation and operands, and may become *ready*,
//! with memory and no operands. Arrays change by moving on to other nodes, or by writing to memory that no other
//! node can see.
//!
//! Complex numbers go no further than this. An operation on them becomes real operations on their parts, so programs
//! and back ends know only real dtypes, and a complex result is two stores that lie between each other.

mod complex;
mod node;
mod real;
mod reuse;
mod typing;
mod work;

pub use self::complex::refusal as complex_refusal;
pub use self::node::{Node, Nodes};
pub use self::reuse::Reuse;
pub use self::typing::{Term, apply, apply_to_alike, common_dtype};
pub use self::work::{Gather, Work};
