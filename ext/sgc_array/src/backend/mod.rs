//! The back ends, which run programs and the few operations that are not programs.

mod interface;

pub use self::interface::{Backend, Random, Rows, Sorted};
