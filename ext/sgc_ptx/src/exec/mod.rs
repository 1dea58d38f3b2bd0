//! Running a launch, a slice at a time.
//!
//! The order of everything is fixed by the kernel and its data, never by the clock, the number of workers or how the
//! work is sliced. Blocks, or clusters of them, run one after another, or in a wave that gives the same result. Only when
//! one waits for something outside itself is the next let in beside it.

mod access;
mod arithmetic;
mod bank;
mod block;
mod builtin;
mod call;
mod cluster;
mod collective;
mod commit;
mod common;
mod context;
mod control;
mod copy;
mod counts;
mod doubt;
mod execution;
mod findings;
mod follow;
mod footprint;
mod form;
mod global;
mod global_access;
mod history;
mod in_flight;
mod inner;
mod journal;
mod launch;
mod marks;
mod object;
mod order;
mod printf;
mod product;
mod quick;
mod races;
mod registers;
mod report;
mod runs;
mod scratch_access;
mod special;
mod step;
mod stop;
mod texture;
mod warp;
mod wave;

pub use commit::Workers;
pub use counts::Counts;
pub use execution::{Execution, Progress};
pub use footprint::Use;
pub use history::{Span, Usage};
pub use launch::{Launch, LaunchError, MAX_SHARED_BYTES};

/// How many multiprocessors kernels are told that there are.
pub const MULTIPROCESSORS: u32 = 4;
