//! Madison's native half. Its Ruby half, in lib/madison, has the keywords and the keys.

pub mod background;
mod comparison;
mod descriptor;
mod heatmap;
mod index;
mod linker;
mod neighbors;
mod original;
mod records;
mod report;
mod rows;
pub mod search;
mod strings;

use magnus::Ruby;

use crate::support::calls;
use crate::support::error::Raise;

pub fn init(ruby: &Ruby) -> std::result::Result<(), magnus::Error> {
    rows::init(ruby)?;
    search::init(ruby)?;
    neighbors::init(ruby)?;
    index::init(ruby)?;
    heatmap::init(ruby)?;
    records::init(ruby)?;
    report::init(ruby)?;
    comparison::init(ruby)?;
    linker::init(ruby)?;
    original::init(ruby)?;
    Ok(())
}

/// A `Madison::Error`.
pub fn failure(ruby: &Ruby, message: String) -> Raise {
    let class = calls::madison_error_class(ruby);
    magnus::Error::new(class.unwrap_or_else(|_| ruby.exception_runtime_error()), message).into()
}

pub fn raise(ruby: &Ruby, error: madison::Error) -> Raise {
    match error {
        madison::Error::Cuda(error) => error.into(),
        madison::Error::Argument(message) => sgc_cuda::Error::Argument(message).into(),
        madison::Error::Io(error) => match error.raw_os_error().map(|code| calls::system_error(ruby, code)) {
            Some(Ok(exception)) => magnus::Error::from(exception).into(),
            _ => failure(ruby, error.to_string()),
        },
        error => failure(ruby, error.to_string()),
    }
}

/// Hastens the next collection, so that dropped matrices and results do not pile up unseen. Ruby counts only what was
/// added since the last one, so there is nothing to take back.
fn report_memory(ruby: &Ruby, bytes: usize) {
    ruby.gc_adjust_memory_usage(bytes as isize);
}

/// Lets interrupts and other threads in, now and then, during a loop that needs the GVL.
fn pause_at(ruby: &Ruby, turn: usize) -> Result<(), magnus::Error> {
    if turn % 256 == 255 {
        ruby.thread_check_ints()?;
    }
    Ok(())
}
