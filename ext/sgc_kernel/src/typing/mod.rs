//! Finds the type of everything in a block by running it on types, and writes down what it would do.
//!
//! Functions, blocks and the methods in `kernels/ruby` are inlined. A variable has one type at each place, which need
//! not be the same at the next, and it lives in one C variable, its *home*, for each type that it takes.

mod advice;
mod arithmetic;
mod arrays;
mod builtins;
mod calls;
mod entry;
mod eval;
mod flow;
mod inputs;
mod library;
mod memory;
mod merge;
mod methods;
mod print;
mod threads;
mod typer;
mod value;
mod variables;

pub use entry::{Failure, type_block};
pub use typer::Settings;
