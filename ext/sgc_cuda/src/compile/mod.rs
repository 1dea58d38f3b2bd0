//! Compiling CUDA C with NVRTC, through a cache on disk.

mod cache;
mod declarations;
mod headers;
mod includes;
mod locate;
mod log;
mod nvrtc;
mod options;
mod probe;
mod source;
mod target;
mod tokens;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub use cache::Cache;
use includes::Includes;
pub use locate::Installation;
use nvrtc::{Nvrtc, Output, Request};
use probe::Probes;
pub use source::Source;
pub use target::Target;

use crate::image::{self, Contents};
use crate::settings::{Settings, settings};
use crate::{Error, Result, host, status};

#[derive(Clone, Debug)]
pub struct Program {
    /// Ready for the driver: a cubin, or PTX with a NUL after it.
    pub image: Vec<u8>,
    pub contents: Contents,
    /// The compiler's warnings.
    pub log: String,
}

static COMPILES: AtomicU64 = AtomicU64::new(0);

/// How many sources this process has handed to NVRTC. Hits in the cache do not count.
pub fn compile_count() -> u64 {
    COMPILES.load(Relaxed)
}

/// Compiles `source`, or takes the result from the cache without loading NVRTC. The host's other threads run meanwhile.
pub fn compile(source: &Source, target: Target) -> Result<Program> {
    let order = Order::new(source.clone(), target)?;
    Ok(host::blocking(|| order.compile())??.program)
}

/// A compile that is ready to run. Its methods never call the host, so any thread may use them.
pub struct Order {
    source: Source,
    target: Target,
    installation: Arc<Installation>,
    cache: Option<Cache>,
}

/// The result of an [`Order`], which [`crate::Module::of`] loads.
pub struct Built {
    pub(crate) program: Program,
    pub(crate) source: Source,
}

impl Order {
    /// Fails if there is no NVRTC.
    pub fn new(source: Source, target: Target) -> Result<Self> {
        options::check(&source)?;
        let settings = Settings::refresh();
        let (installation, cache) = (Installation::find(target.hardware(), &settings)?, Cache::of(&settings));
        Ok(Self { source, target, installation, cache })
    }

    /// The result, if the cache has it.
    pub fn cached(&self) -> Option<Built> {
        let (job, includes) = (self.job(), Includes::scan(&self.source, &self.installation));
        let output = Output::from_fields(self.cache.as_ref()?.read(&job.key(&includes)?)?)?;
        let program = job.finish(output, &declarations::scan(includes.texts(&self.source))).ok()?;
        Some(Built { program, source: self.source.clone() })
    }

    pub fn compile(&self) -> Result<Built> {
        Ok(Built { program: self.job().run(self.cache.as_ref())?, source: self.source.clone() })
    }

    fn job(&self) -> Job<'_> {
        Job { source: &self.source, target: self.target, installation: &self.installation }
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

struct Job<'a> {
    source: &'a Source,
    target: Target,
    installation: &'a Installation,
}

impl Job<'_> {
    fn run(&self, cache: Option<&Cache>) -> Result<Program> {
        let includes = Includes::scan(self.source, self.installation);
        let declared = declarations::scan(includes.texts(self.source));
        let cached = cache.zip(self.key(&includes));
        let output = match cached.and_then(|(cache, key)| cache.read(&key)).and_then(Output::from_fields) {
            Some(output) => output,
            None => {
                COMPILES.fetch_add(1, Relaxed);
                let output = self.build(&includes, &declared)?;
                // A header that changed during the compile would leave the result under the wrong key.
                if let Some((cache, key)) = cached
                    && self.key(&Includes::scan(self.source, self.installation)) == Some(key)
                {
                    cache.write(&key, &output.fields());
                }
                output
            }
        };
        self.finish(output, &declared)
    }

    fn finish(&self, output: Output, declared: &[declarations::Declaration]) -> Result<Program> {
        let mut contents = image::describe(&output.ptx, &output.cubin)?;
        probe::apply(&mut contents, &output.lowered, &self.source.instantiate, declared);
        declarations::name_params(&mut contents, declared);
        let image = if output.cubin.is_empty() { output.ptx } else { output.cubin };
        Ok(Program { image, contents, log: output.log })
    }

    /// Digests all that the result depends on, unless some of that cannot be known.
    fn key(&self, includes: &Includes) -> Option<blake3::Hash> {
        let Source { name, defines, include_paths, options, instantiate, .. } = self.source;
        let request = (env!("CARGO_PKG_VERSION"), name, defines, include_paths, options, instantiate, self.target);
        let mut hasher = blake3::Hasher::new();
        hasher.update(format!("{request:?} {:?} {:?}", self.installation, includes.digest()?).as_bytes());
        hasher.update(self.source.code());
        Some(hasher.finalize())
    }

    /// Usually one run of NVRTC. A kernel that only the preprocessor reveals takes a second, to learn its types.
    fn build(&self, includes: &Includes, declared: &[declarations::Declaration]) -> Result<Output> {
        let nvrtc = Nvrtc::load(self.installation)?;
        let options = options::assemble(self.source, self.target, includes.directories(), nvrtc)?;
        let run = |probes: &Probes| {
            let text = [self.source.code(), probes.code().as_bytes()].concat();
            let names: Vec<_> = self.source.instantiate.iter().cloned().chain(probes.expressions()).collect();
            nvrtc.compile(&Request {
                name: &self.source.file_name(),
                text: &text,
                headers: includes.headers(),
                options: &options,
                names: &names,
            })
        };

        let mut output = run(&Probes::guess(declared, &self.source.instantiate))?;
        if Probes::may_have_spoiled(&output) {
            output = run(&Probes::default())?;
        }
        output.log = log::tidy(&output.log, self.source);
        if !output.succeeded {
            return Err(log::failure(output.log, self.source, self.installation));
        }
        if self.target == Target::Cpu {
            output.cubin.clear();
            output.ptx = without_working_directory(&output.ptx);
        }
        if output.cubin.is_empty() && output.ptx.len() <= 1 {
            let message = format!("with the options {:?}, NVRTC makes neither PTX nor a cubin", self.source.options);
            return Err(Error::cuda(status::NOT_SUPPORTED, message));
        }

        let missing = Probes::missing(&image::describe(&output.ptx, &output.cubin)?, &output.lowered, declared);
        if !missing.is_empty() {
            output.lowered.extend(run(&missing)?.lowered);
        }
        Ok(output)
    }
}

/// NVRTC makes the file names of line numbers absolute, but a source's name need not be a file, and the cache serves
/// other directories too.
fn without_working_directory(ptx: &[u8]) -> Vec<u8> {
    let Some(here) = std::env::current_dir().ok().filter(|here| here.parent().is_some()) else { return ptx.to_vec() };
    let prefix = format!("\"{}/", here.display());
    let relative = |line: &[u8]| match str::from_utf8(line) {
        Ok(text) if text.trim_start().starts_with(".file") => text.replacen(&prefix, "\"", 1).into_bytes(),
        _ => line.to_vec(),
    };
    ptx.split_inclusive(|&byte| byte == b'\n').flat_map(relative).collect()
}

#[cfg(test)]
mod tests;
