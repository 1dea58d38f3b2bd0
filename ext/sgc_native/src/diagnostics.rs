//! Ranges for profilers, the CPU device's warnings, and the cues of the tests that inject faults.

use magnus::{Object, Ruby, function};
use sgc_cuda::checks;
use sgc_cuda::driver::{self, faulty};

use crate::support::error::Result;
use crate::support::{classes, current};

/// Gives the id of a range that must be ended by it. Only those of a thread's first fiber are sure to nest.
fn begin_range(ruby: &Ruby, name: String) -> Result<Option<i32>> {
    // NVTX takes a C string.
    let name = name.replace('\0', " ");
    if current::in_first_fiber(ruby)? {
        nvtx::range_push!("{name}");
        return Ok(None);
    }
    Ok(Some(nvtx::range_start!("{name}")))
}

fn end_range(id: Option<i32>) {
    match id {
        Some(id) => nvtx::range_end!(id),
        None => nvtx::range_pop!(),
    };
}

/// Tells what is left to tell as the process ends, and gives whether that should fail it.
fn last_warnings() -> Result<bool> {
    let fails = driver::note_leaks();
    Ok(checks::show_warnings().map(|()| fails)?)
}

pub fn init(ruby: &Ruby) -> std::result::Result<(), magnus::Error> {
    let native = classes::native(ruby)?;
    native.define_singleton_method("begin_range", function!(begin_range, 1))?;
    native.define_singleton_method("end_range", function!(end_range, 1))?;
    native.define_singleton_method("begin_strict", function!(checks::begin_strict, 0))?;
    native.define_singleton_method("end_strict", function!(checks::end_strict, 0))?;
    native.define_singleton_method("last_warnings", function!(last_warnings, 0))?;
    native.define_singleton_method("arm_fault", function!(faulty::arm, 2))?;
    native.define_singleton_method("disarm_fault", function!(faulty::disarm, 0))?;
    native.define_singleton_method("live_handles", function!(faulty::live_handles, 0))
}
