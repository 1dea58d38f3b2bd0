//! The back ends, which run programs and the few operations that are not programs.

mod interface;

pub use self::interface::{Backend, Random, Rows, Sorted};

pub fn of(_: &std::sync::Arc<sgc_cuda::Context>) -> sgc_cuda::Result<&'static dyn Backend> {
    Err(sgc_cuda::Error::Argument("this build has no back end for arrays".into()))
}
