//! Ruby that cannot be compiled.

pub type Result<T> = std::result::Result<T, Error>;

/// The message names the file and line, and shows the construct.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub message: String,
    pub file: String,
    pub line: u32,
}
