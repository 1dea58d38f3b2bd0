//! What goes wrong on the CPU device, under the statuses of NVIDIA's driver.

use std::sync::Arc;

use sgc_ptx::{AccessError, Fault, FaultKind, Loss};

use crate::{Error, image, status};

pub fn invalid(message: impl Into<String>) -> Error {
    Error::cuda(status::INVALID_VALUE, message)
}

pub fn kernel_fault(fault: Fault) -> Error {
    const HARDWARE_STACK_ERROR: u32 = 714;
    const ILLEGAL_INSTRUCTION: u32 = 715;

    let status = match fault.kind {
        FaultKind::OutOfBounds | FaultKind::UseAfterFree => status::ILLEGAL_ADDRESS,
        FaultKind::Misaligned => status::MISALIGNED_ADDRESS,
        FaultKind::Assert => status::ASSERT,
        FaultKind::StackOverflow => HARDWARE_STACK_ERROR,
        FaultKind::IllegalInstruction | FaultKind::Unsupported => ILLEGAL_INSTRUCTION,
        _ => status::LAUNCH_FAILED,
    };
    Error::cuda(status, describe(fault))
}

/// The whole message, in the words of the language that the kernel is written in.
pub fn describe(mut fault: Fault) -> String {
    if fault.source.last().is_some_and(|line| line.file.ends_with(".rb")) {
        fault.kernel = fault.kernel.rsplit_once("_kernel").map_or(&*fault.kernel, |(name, _)| name).to_owned();
        fault.detail = fault.detail.replace("__syncthreads()", "sync_threads").replace("__syncwarp()", "sync_warp");
        fault.detail = fault.detail.replace("__threadfence()", "thread_fence");
    }
    image::demangle_all(&fault.to_string())
}

pub fn no_sharing() -> Error {
    let message = "the CPU device cannot share memory with another process (CUDA IPC); \
                   send the array's bytes with Marshal, or run this on a GPU";
    Error::cuda(status::NOT_SUPPORTED, message)
}

pub fn copy_fault(error: AccessError) -> Error {
    Error::cuda(status::ILLEGAL_ADDRESS, format!("a copy or memset reached memory {error}"))
}

/// The loss of what a dropped kernel would have written.
pub fn dropped(symbol: &str) -> Arc<Loss> {
    let reason = format!(
        "this memory was to be written by the kernel {}, which was dropped when a wait was interrupted; \
         compute or fill it again before reading it",
        image::demangle(symbol)
    );
    Loss::new(status::LAUNCH_TIMEOUT, reason)
}

/// The error for a read of lost bytes.
pub fn lost_error(loss: &Loss) -> Error {
    Error::cuda(loss.code, &*loss.reason)
}

/// Why a task ended early.
pub struct Failure {
    pub error: Error,
    /// Set if it read lost bytes.
    pub loss: Option<Arc<Loss>>,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { error, loss: None }
    }
}
