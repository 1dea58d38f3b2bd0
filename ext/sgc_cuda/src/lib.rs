//! Contexts, memory, modules, launches, streams and compiling, over a GPU or the CPU device.
//!
//! Each of these uses only those before it: `host`, `driver`, `context`, `code`, `memory`, `function`, `stream`, `texture`.

pub mod checks;
mod code;
pub mod compile;
mod context;
mod device;
pub mod driver;
mod dtype;
mod error;
mod event;
pub mod fork;
mod function;
pub mod host;
pub mod image;
pub mod libraries;
pub mod memory;
mod module;
mod number;
pub mod pool;
mod pressure;
pub mod profile;
pub mod settings;
pub mod signature;
pub mod status;
mod stream;
pub mod sync;
mod texture;
pub mod transfer;

pub use context::Context;
pub use device::Device;
pub use driver::{Geometry, HostWork, MemoryKind, Usage, gpu_selected};
pub use dtype::{DType, Widened};
pub use error::{Error, Result};
pub use event::Event;
pub use function::Function;
pub use memory::{Allocation, HostMemory, Rectangle, Span};
pub use module::{Module, Part};
pub use number::{Fit, Number};
pub use settings::settings;
pub use stream::{Args, Given, Graph, HostOperand, Stream, Variable};
pub use texture::Texture;
