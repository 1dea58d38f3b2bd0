//! Streams, and each kind of work that they take.

mod args;
mod capture;
mod copy;
mod graph;
mod launch;
mod pageable;
mod staging;
mod work;

pub use args::Args;
pub use graph::Graph;
pub use work::Stream;
