//! N-dimensional device arrays: layout, expressions and fusion.
//!
//! An element-wise operation only builds an expression. It becomes one kernel when its elements are
//! needed, alone or inside a reduction or scan. [`storage`] keeps that from ever being seen.
//!
//! Operations take the stream to queue on: the context's default stream, or one that records a graph.

mod array;
pub mod backend;
mod cublas;
mod elementwise;
mod expression;
mod fusion;
mod index;
mod kernel;
mod layout;
mod matmul;
pub mod npy;
mod operation;
pub mod program;
mod promotion;
mod random;
mod reduce;
mod scan;
mod sort;
mod storage;
mod view;
mod walk;

pub use array::Array;
pub use elementwise::Operand;
pub use layout::{Layout, Pick, Shape};
pub use operation::Operation;
pub use promotion::promote;
pub use random::{Distribution, Draw};
pub use reduce::Reduction;
pub use view::View;
