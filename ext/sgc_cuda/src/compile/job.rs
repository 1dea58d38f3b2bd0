//! One source on its way through the cache and a compiler.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::cache::Cache;
use super::declarations::{self, Declaration};
use super::implicit::Implicit;
use super::includes::Includes;
use super::locate::Installation;
use super::nvcc::Nvcc;
use super::nvrtc::Nvrtc;
use super::output::Output;
use super::probe::{self, Probes};
use super::source::Source;
use super::target::{Architecture, Target};
use super::{advice, log, with_nvcc, with_nvrtc};
use crate::image::{self, Contents};
use crate::settings::Settings;
use crate::{Error, Result, status};

static COMPILES: AtomicU64 = AtomicU64::new(0);

/// How many sources this process has handed to a compiler. Hits in the cache do not count.
pub fn compile_count() -> u64 {
    COMPILES.load(Relaxed)
}

#[derive(Clone, Debug)]
pub struct Program {
    /// Ready for the driver: a cubin, or PTX with a NUL after it.
    pub image: Vec<u8>,
    /// The PTX of a cubin.
    pub ptx: Option<Vec<u8>>,
    pub contents: Contents,
    /// The compiler's warnings.
    pub log: String,
}

pub enum Toolchain {
    Nvrtc(Arc<Installation>),
    Nvcc(Arc<Nvcc>, Arc<Settings>),
}

pub struct Job<'a> {
    pub source: &'a Source,
    pub target: Target,
    pub toolchain: &'a Toolchain,
}

impl Job<'_> {
    fn includes(&self) -> Includes<'_> {
        match self.toolchain {
            Toolchain::Nvrtc(installation) => Includes::scan(self.source, &installation.header_directories),
            Toolchain::Nvcc(nvcc, _) => Includes::scan(self.source, &nvcc.header_directories),
        }
    }

    pub fn cached(&self, cache: &Cache) -> Option<Program> {
        let includes = self.includes();
        let output = Output::from_fields(cache.read(&self.key(&includes)?)?)?;
        self.finish(output, &declarations::scan(includes.texts(self.source))).ok()
    }

    pub fn run(&self, cache: Option<&Cache>) -> Result<Program> {
        let includes = self.includes();
        let declared = declarations::scan(includes.texts(self.source));
        let cached = cache.zip(self.key(&includes));
        let output = match cached.and_then(|(cache, key)| cache.read(&key)).and_then(Output::from_fields) {
            Some(output) => output,
            None => {
                COMPILES.fetch_add(1, Relaxed);
                let output = self.build(&includes, &declared)?;
                // A header that changed during the compile would leave the result under the wrong key.
                if let Some((cache, key)) = cached
                    && self.key(&self.includes()) == Some(key)
                {
                    cache.write(&key, &output.fields());
                }
                output
            }
        };
        self.finish(output, &declared)
    }

    fn finish(&self, Output { log, ptx, cubin, lowered, .. }: Output, declared: &[Declaration]) -> Result<Program> {
        let mut contents = image::describe(&ptx, &cubin)?;
        probe::apply(&mut contents, &lowered, &self.source.instantiate, declared);
        declarations::describe_params(&mut contents, declared);
        let (image, ptx) = if cubin.is_empty() { (ptx, None) } else { (cubin, Some(ptx)) };
        Ok(Program { image, ptx, contents, log })
    }

    /// Digests all that the result depends on, unless some of that cannot be known.
    fn key(&self, includes: &Includes) -> Option<blake3::Hash> {
        let Source { name, defines, include_paths, options, instantiate, .. } = self.source;
        let request = (env!("CARGO_PKG_VERSION"), name, defines, include_paths, options, instantiate, self.target);
        let compiler = match self.toolchain {
            Toolchain::Nvrtc(installation) => format!("{installation:?}"),
            Toolchain::Nvcc(nvcc, settings) => format!("{nvcc:?} {:?}", with_nvcc::influences(settings)),
        };
        let mut hasher = blake3::Hasher::new();
        hasher.update(format!("{request:?} {compiler} {:?}", includes.digest()?).as_bytes());
        hasher.update(self.source.code());
        Some(hasher.finalize())
    }

    fn architecture(&self, includes: &Includes) -> Result<Architecture> {
        let Target::Gpu { major, minor } = self.target else {
            return Ok(Architecture::of_cpu(includes.texts(self.source)));
        };
        let (name, (release, point), known) = match self.toolchain {
            Toolchain::Nvrtc(installation) => {
                Nvrtc::load(installation).map(|it| ("NVRTC", it.version, &it.architectures))?
            }
            Toolchain::Nvcc(nvcc, _) => ("nvcc", nvcc.version, &nvcc.architectures),
        };
        Architecture::of_card(major * 10 + minor, known).ok_or_else(|| {
            let message = format!(
                "{name} {release}.{point} cannot compile for compute capability {major}.{minor}; \
                 `sgc-cuda install {}` installs one that suits any card from 5.0 on",
                name.to_lowercase()
            );
            Error::cuda(status::NO_BINARY_FOR_GPU, message)
        })
    }

    /// Usually one run of the compiler. A kernel that only the preprocessor reveals takes a second, to learn its types.
    fn build(&self, includes: &Includes, declared: &[Declaration]) -> Result<Output> {
        let (source, mut implicit) = (self.source, Implicit::default());
        let mut run = |architecture, probes: &Probes| {
            let names: Vec<_> = source.instantiate.iter().cloned().chain(probes.expressions()).collect();
            let questions = (&*probes.code(source.compiler), &names[..]);
            match self.toolchain {
                Toolchain::Nvrtc(installation) => with_nvrtc::compile(
                    Nvrtc::load(installation)?,
                    source,
                    includes,
                    architecture,
                    questions,
                    &mut implicit,
                ),
                Toolchain::Nvcc(nvcc, settings) => {
                    with_nvcc::compile((nvcc, settings), source, architecture, questions)
                }
            }
        };

        let mut architecture = self.architecture(includes)?;
        let mut output = loop {
            let mut output = run(architecture, &Probes::guess(declared, &source.instantiate))?;
            if Probes::may_have_spoiled(&output) {
                output = run(architecture, &Probes::default())?;
            }
            match architecture.fallback().filter(|_| !output.succeeded && !advice::is_hopeless(&output.log)) {
                Some(newer) => architecture = newer,
                None => break output,
            }
        };
        output.log = log::tidy(&output.log, source);
        if !output.succeeded {
            let has_headers = !matches!(self.toolchain, Toolchain::Nvrtc(installation) if !installation.has_headers());
            return Err(advice::failure(output.log, source, has_headers));
        }
        if self.target == Target::Cpu {
            output.cubin.clear();
            output.ptx = without_working_directory(&output.ptx);
        }
        if output.cubin.is_empty() && output.ptx.len() <= 1 {
            let message = format!("with the options {:?}, the compiler makes neither PTX nor a cubin", source.options);
            return Err(Error::cuda(status::NOT_SUPPORTED, message));
        }

        let missing = Probes::missing(&image::describe(&output.ptx, &output.cubin)?, &output.lowered, declared);
        if !missing.is_empty() {
            output.lowered.extend(run(architecture, &missing)?.lowered);
        }
        Ok(output)
    }
}

/// The compilers make the file names of line numbers absolute, but a source's name need not be a file, and the cache serves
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
