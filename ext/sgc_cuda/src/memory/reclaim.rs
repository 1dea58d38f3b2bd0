//! Finding room when the device has none, and saying so when there is none to find.

use crate::context::Context;
use crate::{Error, Result, host, status};

/// Tries `allocate` again after each of several ever costlier ways to find memory.
#[inline]
pub fn with_retries<T>(context: &Context, bytes: u64, mut allocate: impl FnMut() -> Result<T>) -> Result<T> {
    let mut collections = [false, true].into_iter();
    loop {
        match allocate() {
            Err(error) if error.is_out_of_memory() => {
                let full = collections.next().filter(|_| bytes <= context.facts.total_memory);
                host::collect_garbage(full.ok_or_else(|| exhausted(context, bytes))?)?;
                context.trim()?;
            }
            result => return result,
        }
    }
}

#[cold]
fn exhausted(context: &Context, bytes: u64) -> Error {
    let (free, total) = match context.call(|driver, raw| driver.memory_info(raw)) {
        Ok(info) => info,
        Err(error) => return error,
    };
    let message = format!(
        "out of device memory: asked for {} ({bytes} bytes), with {} used ({} of it by live arrays and buffers) \
         and {} free of {}; free what is no longer needed, or work in smaller pieces",
        human(bytes),
        human(total - free),
        human(context.pressure.live()),
        human(free),
        human(total)
    );
    Error::cuda(status::OUT_OF_MEMORY, message)
}

/// A byte count as people read it.
pub fn human(bytes: u64) -> String {
    let units = [("TiB", 40), ("GiB", 30), ("MiB", 20), ("KiB", 10)];
    match units.into_iter().find(|(_, shift)| bytes >> shift > 0) {
        Some((unit, shift)) => format!("{:.1} {unit}", bytes as f64 / (1_u64 << shift) as f64),
        None => format!("{bytes} bytes"),
    }
}
