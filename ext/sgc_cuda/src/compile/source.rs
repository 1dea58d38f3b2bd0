//! What is compiled.

use std::path::PathBuf;

use crate::image;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Compiler {
    #[default]
    Nvrtc,
    Nvcc,
}

#[derive(Clone, Debug, Default, Hash)]
pub struct Source {
    pub text: Vec<u8>,
    /// Shown in messages. Quoted includes are first looked for beside it.
    pub name: String,
    pub defines: Vec<(String, Option<String>)>,
    pub include_paths: Vec<PathBuf>,
    /// Passed to the compiler as they are.
    pub options: Vec<String>,
    /// Template instances to compile, such as `scale<float>`.
    pub instantiate: Vec<String>,
    pub compiler: Compiler,
}

impl Source {
    pub fn new(name: impl Into<String>, text: impl Into<Vec<u8>>) -> Self {
        Self { name: name.into(), text: text.into(), ..Self::default() }
    }

    /// The name as NVRTC gets it. It would read one that starts with a dash as an option.
    pub(super) fn file_name(&self) -> String {
        format!("{}{}", if self.name.starts_with('-') { "./" } else { "" }, self.name)
    }

    /// The text without its byte order mark.
    pub(super) fn code(&self) -> &[u8] {
        self.text.strip_prefix(image::BOM).unwrap_or(&self.text)
    }
}
