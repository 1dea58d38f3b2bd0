//! Contexts, memory, modules, launches, streams and compiling, over a GPU or the CPU device.

pub mod compile;
mod context;
mod device;
pub mod driver;
mod dtype;
mod error;
mod event;
mod function;
pub mod host;
pub mod image;
pub mod memory;
mod module;
mod select;
pub mod signature;
pub mod status;
mod stream;
pub mod sync;

pub use context::Context;
pub use device::Device;
pub use driver::{Geometry, MemoryKind};
pub use dtype::DType;
pub use error::{Error, Result};
pub use event::Event;
pub use function::Function;
pub use memory::{Allocation, HostMemory, Span};
pub use module::Module;
pub use select::{driver, gpu_selected};
pub use stream::{Args, Graph, Rectangle, Stream};
