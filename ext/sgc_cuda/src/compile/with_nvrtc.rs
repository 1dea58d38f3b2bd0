//! One compile by NVRTC.

use super::implicit::{self, Implicit};
use super::includes::Includes;
use super::nvrtc::{Nvrtc, Request};
use super::options;
use super::output::Output;
use super::source::Source;
use super::target::Architecture;
use crate::Result;

/// Compiles the source with `appended` after it, and lowers the `names`. It learns the implicit names that are needed.
pub fn compile(
    nvrtc: &Nvrtc,
    source: &Source,
    includes: &Includes,
    architecture: Architecture,
    (appended, names): (&str, &[String]),
    implicit: &mut Implicit,
) -> Result<Output> {
    let text = [source.code(), appended.as_bytes()].concat();
    loop {
        let mut options = options::assemble(source, architecture, includes.directories(), nvrtc.version);
        let mut headers = includes.headers().to_vec();
        if let Some(definitions) = implicit.text() {
            options.insert(0, format!("--pre-include={}", implicit::HEADER).into());
            headers.push((implicit::HEADER.into(), definitions));
        }
        let request = Request { name: &source.file_name(), text: &text, headers: &headers, options: &options, names };
        let output = nvrtc.compile(&request)?;
        if output.succeeded || !implicit.learn(&output.log) {
            return Ok(output);
        }
    }
}
