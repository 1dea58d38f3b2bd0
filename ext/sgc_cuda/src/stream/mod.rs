//! Streams, and each kind of work that they take.

mod args;
mod capture;
mod copy;
mod graph;
mod host_work;
mod launch;
mod pageable;
mod staging;
mod work;

pub use args::Args;
pub use graph::Graph;
pub use host_work::HostOperand;
pub use work::Stream;
