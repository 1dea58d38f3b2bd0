//! Which back end serves a context.

use std::sync::OnceLock;
use std::thread::available_parallelism;

use sgc_cuda::settings::Settings;
use sgc_cuda::{Context, Result};

use super::cuda::Cuda;
use super::host::Host;
use super::interface::Backend;

/// The host back end, and whether the CPU device uses it. The settings count as they were when it was first needed.
static HOST: OnceLock<(Host, bool)> = OnceLock::new();

#[inline]
pub fn of(context: &Context) -> Result<&'static dyn Backend> {
    if context.is_gpu() {
        return Ok(&Cuda);
    }
    let (host, is_wanted) = HOST.get().map_or_else(choose, Ok)?;
    Ok(if *is_wanted || context.is_host() { host } else { &Cuda })
}

/// The host back end, for what another lacks.
pub fn stand_in() -> Result<&'static Host> {
    Ok(&HOST.get().map_or_else(choose, Ok)?.0)
}

#[cold]
fn choose() -> Result<&'static (Host, bool)> {
    let settings = Settings::refresh();
    let threads = settings.array_threads.clone()?.unwrap_or_else(|| available_parallelism().map_or(1, usize::from));
    let is_wanted = settings.host_arrays.clone()?;
    Ok(HOST.get_or_init(|| (Host::new(threads, &Cuda), is_wanted)))
}
