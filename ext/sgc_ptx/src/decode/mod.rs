//! From statements to steps: resolves names, checks operands, and picks each instruction's implementation.

mod access;
mod bits;
mod cluster;
mod compare;
mod control;
mod convert;
mod copy;
mod float;
mod function;
mod instruction;
mod integer;
mod linker;
mod loads;
mod matrix;
mod mbarrier;
mod operand;
mod order;
mod scope;
mod special;
mod texture;
mod video;

pub use linker::link;

use function::Decoder;

/// Why an instruction was not decoded.
enum Problem {
    Invalid(String),
    /// It is PTX, but cannot run here. Names the part that cannot, unless that is the instruction itself.
    Unsupported(Option<String>),
}

type Decoded<T = ()> = Result<T, Problem>;

fn invalid<T>(message: impl Into<String>) -> Decoded<T> {
    Err(Problem::Invalid(message.into()))
}

fn undefined<T>(name: &str) -> Decoded<T> {
    invalid(format!("`{name}` is declared, but defined nowhere; give its definition to CUModule.link too"))
}
