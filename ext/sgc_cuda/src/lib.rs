//! Contexts, memory, modules, launches, streams and compiling, over a GPU or the CPU device.

pub mod compile;
pub mod driver;
mod dtype;
mod error;
pub mod host;
pub mod image;
pub mod signature;
pub mod status;
pub mod sync;

pub use dtype::DType;
pub use error::{Error, Result};
