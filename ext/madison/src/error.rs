//! What can go wrong while building or comparing vectors.

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cancelled")]
    Cancelled,
    /// A mistake of the caller's.
    #[error("{0}")]
    Argument(String),
    #[error("{what} would take {wanted} bytes, which is more memory than is available; {advice}")]
    TooLarge { what: &'static str, wanted: u128, advice: &'static str },
    /// A file that is not an index that this version can use.
    #[error("{0}")]
    Unreadable(String),
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error(transparent)]
    Cuda(sgc_cuda::Error),
}

impl From<sgc_cuda::Error> for Error {
    fn from(error: sgc_cuda::Error) -> Self {
        let advise = |message: &str| format!("{message}; Madison can work in less, if given a smaller memory:");
        Self::Cuda(if error.is_out_of_memory() { error.reworded(advise) } else { error })
    }
}
