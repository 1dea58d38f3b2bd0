//! Which back end serves a context.

use std::sync::OnceLock;
use std::thread::available_parallelism;

use sgc_cuda::settings::Settings;
use sgc_cuda::{Context, Result};

use super::cuda::Cuda;
use super::host::Host;
use super::interface::Backend;

/// The host back end, unless the settings ask for the other. They count as they were at the first array operation.
static HOST: OnceLock<Option<Host>> = OnceLock::new();

#[inline]
pub fn of(context: &Context) -> Result<&'static dyn Backend> {
    if context.is_gpu() {
        return Ok(&Cuda);
    }
    let host = HOST.get().map_or_else(choose, Ok)?;
    Ok(host.as_ref().map_or(&Cuda, |host| host))
}

#[cold]
fn choose() -> Result<&'static Option<Host>> {
    let settings = Settings::refresh();
    let threads = settings.array_threads.clone()?.unwrap_or_else(|| available_parallelism().map_or(1, usize::from));
    let is_wanted = settings.host_arrays.clone()?;
    Ok(HOST.get_or_init(|| is_wanted.then(|| Host::new(threads, &Cuda))))
}
