//! Arrays: the mutable face of the graph, and every operation on them.

mod access;
mod coordinates;
mod custom;
mod elementwise;
mod fourier;
mod handle;
mod index;
mod linalg;
mod lookup;
mod ordering;
mod overwrite;
mod product;
mod random;
mod reduce;
mod select;
mod small_systems;
mod storage;
mod store;
mod whole;

pub use self::access::{Element, Elements, Selected};
pub use self::handle::{Array, Operand};
pub use self::index::{Index, Interval};
pub use self::random::{Distribution, Draw};
