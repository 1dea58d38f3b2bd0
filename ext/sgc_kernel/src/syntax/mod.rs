//! Ruby source to a small tree, in which variables are resolved and the sugar is gone.

mod assignment;
mod control;
mod expression;
mod parse;
mod reader;
mod refusal;
mod text;
mod tree;

pub use parse::{Origin, parse_block, parse_library};
pub use text::{Span, Text};
pub use tree::{Block, Capture, Closure, Kind, Node, Target};
