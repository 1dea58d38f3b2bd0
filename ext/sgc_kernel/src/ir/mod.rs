//! The typed form of a block: statements over expressions that have no effects.

mod bounds;
mod expr;
mod fold;
mod known;
mod op;
mod program;
mod prune;

pub use bounds::Bounds;
pub use expr::{Expr, Form, Param, Part, Special};
pub use op::{Constant, Op, Ty};
pub use program::{Action, Exception, Line, Memory, Program, Site, Space, Statement, Variable};
pub use prune::prune;
