//! The back ends, which run programs and the few operations that are not programs.

mod choice;
pub mod cuda;
mod host;
mod interface;

pub use self::choice::of;
pub use self::interface::{Backend, Random, Rows, Sorted};
