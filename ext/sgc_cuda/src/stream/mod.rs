//! Streams, and each kind of work that they take.

mod args;
mod capture;
mod copy;
mod graph;
mod host_work;
mod inputs;
mod launch;
mod pageable;
mod staging;
mod step;
mod texels;
mod work;

pub use args::{Args, Variable};
pub use graph::Graph;
pub use host_work::HostOperand;
pub use inputs::Given;
pub use work::Stream;
