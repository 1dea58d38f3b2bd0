//! A PTX parser, and an executor that runs kernels on the CPU.

#![forbid(unsafe_code)]
#![allow(dead_code, unused_imports)]

mod memory;
mod syntax;
mod types;

pub use memory::{AccessError, HostMemory, Memory, OutOfMemory};
pub use syntax::{Kernel, MAX_SOURCE_BYTES, Module, Param, ParseError};
pub use types::Type;
