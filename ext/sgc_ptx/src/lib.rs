//! A PTX parser, and an executor that runs kernels on the CPU and reports their faults.
//!
//! [`Module::parse`] reads a module's declarations, [`Program::load`] decodes it into a [`Memory`], and an
//! [`Execution`] runs one launch in slices. Nothing here starts a thread or reads a clock, and results are the same
//! however many [`Workers`] the embedder lends.
//!
//! ```
//! use std::sync::Arc;
//! use sgc_ptx::{Execution, Launch, Memory, Module, Program, Progress};
//!
//! let module = Module::parse(
//!     ".version 8.0 .target sm_80 .address_size 64
//!      .global .u32 count;
//!      .entry tally() { red.global.add.u32 [count], 1; }",
//! )?;
//! let mut memory = Memory::new();
//! let program = Arc::new(Program::load(&module, &mut memory)?);
//! let launch = Launch { grid: [3, 1, 1], block: [50, 1, 1], ..Launch::default() };
//! let mut execution = Execution::new(program.clone(), 0, launch)?;
//! while execution.run(&mut memory, 500_000)? == Progress::Paused {}
//!
//! let mut count = [0; 4];
//! memory.read(program.global("count").unwrap().0, &mut count)?;
//! assert_eq!(u32::from_le_bytes(count), 150);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]

mod address;
mod allocation;
mod bytes;
mod code;
mod decode;
mod exec;
mod fault;
mod fragment;
mod heap;
mod lines;
mod lost;
mod math;
mod memory;
mod program;
mod syntax;
mod targets;
mod texture;
mod typed;
mod types;
mod unsupported;
mod written;

pub use allocation::HostMemory;
pub use exec::{
    Counts, Execution, Launch, LaunchError, MAX_SHARED_BYTES, MULTIPROCESSORS, Progress, Span, Usage, Use, Workers,
};
pub use fault::{Fault, FaultKind, SourceLine};
pub use heap::{Heap, HeapBlock};
pub use lost::{Loss, LostBytes};
pub use memory::{AccessError, Memory, OutOfMemory};
pub use program::{LoadError, Program, Resources};
pub use syntax::{Kernel, MAX_SOURCE_BYTES, Module, Param, ParseError, TextureUse};
pub use texture::{Edge, Purpose, Texture};
pub use types::Type;
