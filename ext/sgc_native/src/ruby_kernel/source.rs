//! A parsed block, with all that it has been compiled to.

use std::sync::Arc;

use magnus::{RArray, Ruby};
use sgc_cuda::sync::Lock;
use sgc_kernel::{Block, Element, Formula, Input, Origin, Pin, Site};

use super::variant::Variant;
use crate::support::calls;
use crate::support::error::{Raise, Result};

/// A block as the block of a `map`, for some types.
pub struct Mapping {
    pub inputs: Vec<Input>,
    pub checked: bool,
    pub pins: Vec<(Pin, i128)>,
    /// None if it needs a kernel of its own.
    pub formula: Option<Formula>,
    pub sites: Vec<Site>,
    pub element: Element,
}

/// All the Procs of one block in the program share it.
pub struct Source {
    pub block: Arc<Block>,
    pub variants: Lock<Vec<Arc<Variant>>>,
    pub mappings: Lock<Vec<Arc<Mapping>>>,
}

#[magnus::wrap(class = "SGC::Native::ParsedBlock")]
pub struct Parsed(pub Arc<Source>);

pub fn refusal(ruby: &Ruby, error: sgc_kernel::Error) -> Raise {
    calls::kernel_error(ruby, error.message, error.file, error.line)
        .map_or_else(Raise::from, |error| Raise::Ruby(error.into()))
}

impl Parsed {
    pub fn parse(
        ruby: &Ruby,
        file: String,
        first_line: u32,
        parts: [String; 3],
        wrapper: [String; 2],
        scope: Vec<String>,
        visible: Vec<String>,
    ) -> Result<Self> {
        let origin = Origin { file, first_line, parts, wrapper, scope, visible };
        let block = sgc_kernel::parse(origin).map_err(|error| refusal(ruby, error))?.into();
        Ok(Self(Source { block, variants: Lock::default(), mappings: Lock::default() }.into()))
    }

    /// The Ruby that reads each value that the block captures.
    pub fn captures(ruby: &Ruby, this: &Self) -> RArray {
        ruby.ary_from_iter(this.0.block.captures.iter().map(|capture| &capture.expression[..]))
    }
}
