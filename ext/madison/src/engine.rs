//! Where a search is done, and whether it is large enough to be worth a GPU.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use sgc_cuda::Context;

use crate::{Card, Result};

/// What a search on a GPU costs however small it is, in seconds, and what making a context adds.
const LAUNCHING: f64 = 0.002;
const STARTING: f64 = 0.45;

/// Microseconds spent on the CPU that a running GPU would have saved.
static FORGONE: AtomicU64 = AtomicU64::new(0);

#[derive(Clone)]
pub enum Engine {
    Native,
    /// The queries are shared among these, of which there is at least one. Kernels are sized for each one's card.
    Cuda(Vec<(Arc<Context>, Card)>),
}

/// Whether a search that would take the native engine `seconds` should go to a GPU.
///
/// Until the answer might be yes, the driver is not started, so a program with small searches can still fork. A run of
/// middling searches starts it once they have together cost as much as that does.
pub fn gpu_pays(seconds: f64) -> Result<bool> {
    if seconds < LAUNCHING {
        return Ok(false);
    }
    if !Context::any_on_gpu() {
        let micros = (seconds.min(STARTING) * 1e6).ceil() as u64;
        if ((FORGONE.fetch_add(micros, Relaxed) + micros) as f64) < STARTING * 1e6 {
            return Ok(false);
        }
    }
    // A forked child cannot use the GPU that its parent has.
    Ok(sgc_cuda::gpu_selected()? && sgc_cuda::Device::count().is_ok())
}
