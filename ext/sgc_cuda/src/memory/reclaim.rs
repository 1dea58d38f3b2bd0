//! Finding room when the device has none, and saying so when there is none to find.

use std::sync::{Arc, OnceLock};

use crate::context::Context;
use crate::{Error, Result, host, status};

/// Lets go of memory in a context by doing work that was put off, and gives whether there was any.
pub type Relief = fn(&Arc<Context>) -> Result<bool>;

static RELIEF: OnceLock<Relief> = OnceLock::new();

/// Sets the last resort of an allocation that finds no room. It may itself allocate, and so be called again.
pub fn set_relief(relief: Relief) {
    RELIEF.get_or_init(|| relief);
}

/// Tries `allocate` again after each of several ever costlier ways to find memory.
#[inline]
pub fn with_retries<T>(context: &Arc<Context>, bytes: u64, mut allocate: impl FnMut() -> Result<T>) -> Result<T> {
    let mut failures = 0;
    loop {
        match allocate() {
            Err(error) if error.is_out_of_memory() => make_room(context, bytes, failures)?,
            result => return result,
        }
        failures += 1;
    }
}

#[cold]
fn make_room(context: &Arc<Context>, bytes: u64, failures: u32) -> Result<()> {
    match failures {
        _ if bytes > context.facts.total_memory => return Err(exhausted(context, bytes)),
        0 | 1 => host::collect_garbage(failures == 1)?,
        2 if host::is_exclusive() && RELIEF.get().map_or(Ok(false), |relief| relief(context))? => {}
        _ => return Err(exhausted(context, bytes)),
    }
    context.trim()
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
