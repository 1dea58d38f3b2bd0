//! What `sgc-cuda` needs to know of NVIDIA's libraries, the compiler's cache, and the GPU that they must suit.

use std::path::PathBuf;

use magnus::{Object, Ruby, function};
use sgc_cuda::compile::{self, Cache, Installation, Nvcc};
use sgc_cuda::libraries::{Hardware, Library, Loaded};
use sgc_cuda::settings::Settings;
use sgc_cuda::{Error, driver};

use crate::support::classes;
use crate::support::error::Result;

/// The driver's version, if it tells, and the compute capability of a card.
type Gpu = (Option<i32>, (i32, i32));

fn hardware((driver, capability): Gpu) -> Hardware {
    Hardware { driver, capability }
}

/// NVIDIA's driver with its oldest card, whichever device is in use. It starts the driver.
fn survey() -> Result<Option<Gpu>> {
    Ok(driver::survey()?.map(|hardware| (hardware.driver, hardware.capability)))
}

/// The NVRTC for a GPU, or for the CPU device: the library, its version, why it does not suit that GPU, and its
/// folders of headers.
fn nvrtc(gpu: Option<Gpu>) -> Result<(PathBuf, String, Option<String>, Vec<PathBuf>)> {
    let hardware = gpu.map(hardware);
    let found = Installation::find(hardware, &Settings::refresh())?;
    let (major, minor) = compile::version(&found)?;
    let mismatch = hardware.and_then(|hardware| found.mismatch(hardware));
    Ok((found.library.clone(), format!("{major}.{minor}"), mismatch, found.header_directories.clone()))
}

/// The nvcc for a GPU, or for the CPU device, and its version.
fn nvcc(gpu: Option<Gpu>) -> Result<(PathBuf, String)> {
    let found = Nvcc::find(gpu.map(hardware), &Settings::refresh())?;
    Ok((found.path.clone(), format!("{}.{}", found.version.0, found.version.1)))
}

/// The first copy of cuBLAS, cuFFT or cuSOLVER that suits a GPU, and loads.
fn library(name: String, gpu: Option<Gpu>) -> Result<Option<PathBuf>> {
    let library = Library::ALL.into_iter().find(|library| library.name() == name);
    let library = library.ok_or_else(|| Error::Argument(format!("unknown library {name:?}")))?;
    Ok(Loaded::first(library, &Settings::refresh(), gpu.map(hardware), |loaded| Ok(Some(loaded.path)))?)
}

/// The folder, the entries, their bytes, the limit, and why it cannot be written.
fn compile_cache() -> Option<(PathBuf, usize, u64, u64, Option<String>)> {
    let cache = Cache::of(&Settings::refresh())?;
    let (entries, bytes) = cache.usage();
    let fault = cache.check_writable().err().map(|error| error.kind().to_string());
    Some((cache.directory, entries, bytes, cache.limit, fault))
}

pub fn init(ruby: &Ruby) -> std::result::Result<(), magnus::Error> {
    let native = classes::native(ruby)?;
    native.define_singleton_method("survey", function!(survey, 0))?;
    native.define_singleton_method("best_cuda", function!(|gpu: Gpu| hardware(gpu).best_major(), 1))?;
    native.define_singleton_method("nvrtc", function!(nvrtc, 1))?;
    native.define_singleton_method("nvcc", function!(nvcc, 1))?;
    native.define_singleton_method("library", function!(library, 2))?;
    native.define_singleton_method("compile_cache", function!(compile_cache, 0))?;
    native.define_singleton_method("compile_count", function!(compile::compile_count, 0))
}
