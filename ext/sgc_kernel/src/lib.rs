//! Compiles Ruby blocks to CUDA C. It knows neither the Ruby VM nor the driver.
//!
//! ```text
//! source -> syntax -> typing -> ir -> emit      a kernel in CUDA C
//!                                  -> formula   element-wise steps, for `map`
//! ```

mod element;
mod emit;
mod error;
mod formula;
mod input;
mod ir;
mod syntax;
mod translate;
mod typing;

pub use element::Element;
pub use emit::FAULT_WORDS;
pub use error::{Error, Result};
pub use formula::{Formula, Step};
pub use input::{Input, NARROW_BLOCKS, NARROW_LIMIT, Pin, SharedBlock};
pub use ir::{Constant, Exception, Op, Param, Part, Program, Site, Ty};
pub use syntax::{Block, Capture, Origin};
pub use translate::{Request, Translation, flatten, parse, translate_kernel, translate_map};
