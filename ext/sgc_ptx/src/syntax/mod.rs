//! From PTX text to declarations and statements.
//!
//! Parsing a module reads its declarations and skips function bodies, which are read when it is loaded.

mod expression;
mod lexer;
mod module;
mod statement;
mod survey;
mod variable;

pub(crate) use expression::Number;
pub(crate) use lexer::Lexer;
pub(crate) use module::Function;
pub use module::{Kernel, Module, Param};
pub(crate) use statement::{Instruction, Operand, Position, Statement};
pub use survey::TextureUse;
pub(crate) use variable::{Linkage, Variable};

/// The longest PTX text that is accepted.
pub const MAX_SOURCE_BYTES: usize = 64 << 20;

/// How deeply blocks, initialisers and expressions may nest.
pub(crate) const MAX_NESTING: usize = 64;

/// Why some text is not valid PTX.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct ParseError {
    /// The line, from 1.
    pub line: u32,
    /// What is wrong there.
    pub message: String,
}

pub(crate) type Parsed<T> = Result<T, ParseError>;
