//! Where work runs.

use std::sync::{Arc, OnceLock};

use sgc_cuda::settings::Settings;
use sgc_cuda::{Context, Device, Result, Stream, gpu_selected};

/// What the caller's thread has chosen.
pub struct Places<'a> {
    /// The stream of the enclosing block.
    pub block: Option<Stream>,
    /// Gives the current context, and makes one if need be.
    pub current: &'a dyn Fn() -> Result<Arc<Context>>,
}

/// The fewest elements of large work, and whether the CPU device is to take such work as a GPU would.
#[inline]
fn rules() -> Result<(u64, bool)> {
    static RULES: OnceLock<(u64, bool)> = OnceLock::new();

    if let Some(rules) = RULES.get() {
        return Ok(*rules);
    }
    let settings = Settings::refresh();
    let rules = (settings.numo_small.clone()?, !settings.host_arrays.clone()?);
    Ok(*RULES.get_or_init(|| rules))
}

impl Places<'_> {
    #[inline]
    pub fn host(&self) -> Result<Stream> {
        Context::host().map(Stream::default_of)
    }

    /// The stream for work on arrays that are in this context.
    #[inline]
    pub fn within(&self, context: &Arc<Context>) -> Stream {
        Stream::within(self.block.as_ref().filter(|_| !context.is_host()), context).for_arrays()
    }

    pub fn device(&self) -> Result<Stream> {
        Ok(self.within(&(self.current)()?))
    }

    /// Whether work on so many elements belongs on the device. All that a graph records does.
    ///
    /// A child that was forked after its parent had used the GPU works on the host.
    #[inline]
    pub fn is_for_device(&self, size: u64) -> Result<bool> {
        let (least, cpu_takes_work) = rules()?;
        if self.block.as_ref().is_some_and(Stream::is_capture) {
            return Ok(true);
        }
        Ok(size >= least && if gpu_selected()? { Device::count().is_ok() } else { cpu_takes_work })
    }

    /// The stream for work on so many elements.
    #[inline]
    pub fn for_work(&self, size: u64) -> Result<Stream> {
        if self.is_for_device(size)? { self.device() } else { self.host() }
    }
}
