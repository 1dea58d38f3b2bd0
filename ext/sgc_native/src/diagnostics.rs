//! Ranges for profilers, and the cues of the tests that inject faults.

use magnus::{Object, Ruby, function};
use sgc_cuda::driver::faulty;

use crate::support::classes;

/// NVTX takes a C string.
fn push_range(name: String) {
    nvtx::range_push!("{}", name.replace('\0', " "));
}

fn pop_range() {
    nvtx::range_pop!();
}

pub fn init(ruby: &Ruby) -> Result<(), magnus::Error> {
    let native = classes::native(ruby)?;
    native.define_singleton_method("push_range", function!(push_range, 1))?;
    native.define_singleton_method("pop_range", function!(pop_range, 0))?;
    native.define_singleton_method("arm_fault", function!(faulty::arm, 2))?;
    native.define_singleton_method("disarm_fault", function!(faulty::disarm, 0))?;
    native.define_singleton_method("live_handles", function!(faulty::live_handles, 0))
}
