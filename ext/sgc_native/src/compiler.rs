//! What `sgc-cuda doctor` reports of the compiler and its cache.

use std::path::PathBuf;
use std::sync::Arc;

use magnus::{Object, Ruby, function};
use sgc_cuda::compile::{self, Cache, Installation, Target};

use crate::support::classes;
use crate::support::error::Result;

/// The NVRTC for a compute capability, or for the CPU device.
fn installation(capability: Option<(i32, i32)>) -> Result<Arc<Installation>> {
    Ok(Installation::find(capability.map_or(Target::Cpu, |(major, minor)| Target::Gpu { major, minor }))?)
}

/// The library, its version, and its folders of headers.
fn nvrtc(capability: Option<(i32, i32)>) -> Result<(PathBuf, String, Vec<PathBuf>)> {
    let found = installation(capability)?;
    let (major, minor) = found.version()?;
    Ok((found.library.clone(), format!("{major}.{minor}"), found.header_directories.clone()))
}

/// The folder, the entries, their bytes, the limit, and why it cannot be written.
fn compile_cache() -> Option<(PathBuf, usize, u64, u64, Option<String>)> {
    let cache = Cache::from_environment()?;
    let (entries, bytes) = cache.usage();
    let fault = cache.check_writable().err().map(|error| error.kind().to_string());
    Some((cache.directory, entries, bytes, cache.limit, fault))
}

pub fn init(ruby: &Ruby) -> std::result::Result<(), magnus::Error> {
    let native = classes::native(ruby)?;
    native.define_singleton_method("nvrtc", function!(nvrtc, 1))?;
    native.define_singleton_method("compile_cache", function!(compile_cache, 0))?;
    native.define_singleton_method("compile_count", function!(compile::compile_count, 0))
}
