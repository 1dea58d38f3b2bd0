//! Compiling CUDA C with NVRTC or nvcc, through a cache on disk.

mod advice;
mod cache;
mod declarations;
mod headers;
mod implicit;
mod includes;
mod job;
mod locate;
mod log;
mod nvcc;
mod nvrtc;
mod options;
mod output;
mod probe;
mod source;
mod target;
mod tokens;
mod with_nvcc;
mod with_nvrtc;

pub use cache::Cache;
use job::{Job, Toolchain};
pub use job::{Program, compile_count};
pub use locate::Installation;
pub use nvcc::Nvcc;
use nvrtc::Nvrtc;
pub use source::{Compiler, Source};
pub use target::Target;

use crate::settings::{Settings, settings};
use crate::{Result, host};

/// Compiles `source`, or takes the result from the cache without loading NVRTC. The host's other threads run meanwhile.
pub fn compile(source: &Source, target: Target) -> Result<Program> {
    let order = Order::new(source.clone(), target)?;
    Ok(host::blocking(|| order.compile())??.program)
}

/// A compile that is ready to run. Its methods never call the host, so any thread may use them.
pub struct Order {
    source: Source,
    target: Target,
    toolchain: Toolchain,
    cache: Option<Cache>,
}

/// The result of an [`Order`], which [`crate::Module::of`] loads.
pub struct Built {
    pub(crate) program: Program,
    pub(crate) source: Source,
}

impl Order {
    /// Fails if the compiler is not installed.
    pub fn new(source: Source, target: Target) -> Result<Self> {
        options::check(&source)?;
        let settings = Settings::refresh();
        let toolchain = match source.compiler {
            Compiler::Nvrtc => Toolchain::Nvrtc(Installation::find(target.hardware(), &settings)?),
            Compiler::Nvcc => Toolchain::Nvcc(Nvcc::find(target.hardware(), &settings)?, settings.clone()),
        };
        Ok(Self { source, target, toolchain, cache: Cache::of(&settings) })
    }

    /// The result, if the cache has it.
    pub fn cached(&self) -> Option<Built> {
        Some(Built { program: self.job().cached(self.cache.as_ref()?)?, source: self.source.clone() })
    }

    pub fn compile(&self) -> Result<Built> {
        Ok(Built { program: self.job().run(self.cache.as_ref())?, source: self.source.clone() })
    }

    fn job(&self) -> Job<'_> {
        Job { source: &self.source, target: self.target, toolchain: &self.toolchain }
    }
}

/// Why the NVRTC in use cannot serve the target and what to do about that, if it cannot.
pub fn mismatch(target: Target) -> Option<String> {
    let hardware = target.hardware()?;
    Installation::find(Some(hardware), &settings()).ok()?.mismatch(hardware)
}

/// Loads an NVRTC to ask its major and minor version.
pub fn version(installation: &Installation) -> Result<(i32, i32)> {
    host::blocking(|| Ok(Nvrtc::load(installation)?.version))?
}

#[cfg(test)]
mod tests;
