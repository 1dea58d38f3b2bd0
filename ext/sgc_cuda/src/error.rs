//! Everything that can go wrong, as plain data. Each variant stands for one family of exceptions.

use crate::status;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// A CUDA status, from the driver or from a check made on its behalf.
    #[error("{message}")]
    Cuda { status: u32, message: String },
    /// The source did not compile.
    #[error("{message}")]
    Compile { message: String, log: String },
    /// A value that is wrong for the call.
    #[error("{0}")]
    Argument(String),
    /// A value of the wrong kind.
    #[error("{0}")]
    Type(String),
    /// A number that does not fit.
    #[error("{0}")]
    Range(String),
    #[error("{0}")]
    Index(String),
    /// An exception of the host's own, by the name of its class.
    #[error("{message}")]
    Named { class: &'static str, message: String },
    /// The host asked for a wait to end; see [`crate::host`].
    #[error("interrupted")]
    Interrupted,
}

impl Error {
    pub fn cuda(status: u32, message: impl Into<String>) -> Self {
        Self::Cuda { status, message: message.into() }
    }

    pub fn status(&self) -> Option<u32> {
        match self {
            Self::Cuda { status, .. } => Some(*status),
            _ => None,
        }
    }

    pub fn is_out_of_memory(&self) -> bool {
        self.status() == Some(status::OUT_OF_MEMORY)
    }

    /// The same error, its message rewritten to say more.
    #[must_use]
    pub fn reworded(mut self, reword: impl FnOnce(&str) -> String) -> Self {
        match &mut self {
            Self::Cuda { message, .. }
            | Self::Compile { message, .. }
            | Self::Named { message, .. }
            | Self::Argument(message)
            | Self::Type(message)
            | Self::Range(message)
            | Self::Index(message) => *message = reword(message),
            Self::Interrupted => {}
        }
        self
    }
}
