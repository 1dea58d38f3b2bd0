//! Writes a program as CUDA C that a person can read.

mod expression;
mod kernel;
mod module;
mod names;
mod statement;

pub use kernel::FAULT_WORDS;
pub use module::module_text;
pub use names::kernel_name;
