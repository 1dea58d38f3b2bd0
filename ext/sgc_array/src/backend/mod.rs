//! The back ends, which run programs and the few operations that are not programs.

mod choice;
pub mod cuda;
mod host;
mod interface;

pub use self::choice::{of, stand_in};
pub use self::interface::{Backend, MOST_SELECTED, Order, Random, Rows, Sorted, Transform};
