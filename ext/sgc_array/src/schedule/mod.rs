//! The scheduler: which nodes become one program, which of its values are kept, and when it runs.
//!
//! `build` turns the nodes under a root into steps, over the space that `frame` chooses. When it meets a node that
//! cannot share the program, `evaluate` runs that node first and builds again. `plan` picks the values to keep, and
//! makes the run. `pacing` evaluates work that nobody has asked for yet, to bound chains and to save memory.

mod build;
mod draft;
mod evaluate;
mod frame;
mod fusing;
mod launch;
mod pacing;
mod plan;
mod shortcut;
mod thrift;
mod turn;

pub use self::evaluate::{Scheduler, Target};
pub use self::turn::Turn;
