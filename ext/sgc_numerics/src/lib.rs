//! Fourier transforms and matrix decompositions of plain slices, by `rustfft` and `faer`.
//!
//! Those crates are generic, and slow to compile. Nothing public here is, so they are compiled once, beside the rest.

mod batch;
mod factor;
mod fourier;
mod problem;

pub use batch::Workers;
pub use fourier::{Direction, LinePlan, plan};
pub use problem::{Batch, Problem, Routine, Vectors};
