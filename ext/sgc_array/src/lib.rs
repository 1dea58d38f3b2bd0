//! N-dimensional arrays, and the compiler that runs them.
//!
//! ```text
//! array -> graph -> schedule -> program -> backend
//! ```
//!
//! An operation on an [`Array`] only adds a node to the graph. When elements are needed, the scheduler turns nodes into
//! programs, and a back end runs those. Operations take the stream to queue on, which may be recording a graph.

mod array;
pub mod backend;
mod graph;
mod layout;
pub mod program;
mod promotion;
mod schedule;
mod view;

pub use array::{Array, Distribution, Draw, Element, Elements, Index, Interval, Operand, Selected};
pub use layout::{Layout, MAX_DIMS, Pick, Shape, broadcast, checked_size};
pub use program::{Operation, Reduction};
pub use promotion::promote;
pub use sgc_numerics::{Batch, Direction, Routine, Vectors};
pub use view::View;
