//! Compiling CUDA C with NVRTC, through a cache on disk.

mod cache;
mod declarations;
mod fork_gate;
mod headers;
mod includes;
mod locate;
mod log;
mod nvrtc;
mod options;
mod probe;
mod tokens;

use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub use cache::Cache;
use includes::Includes;
pub use locate::{Installation, find_library};
use nvrtc::{Nvrtc, Output, Request};
use probe::Probes;

use crate::image::{self, Contents};
use crate::{Error, Result, host, status};

#[derive(Clone, Debug, Default)]
pub struct Source {
    pub text: Vec<u8>,
    /// Shown in messages. Quoted includes are first looked for beside it.
    pub name: String,
    pub defines: Vec<(String, Option<String>)>,
    pub include_paths: Vec<PathBuf>,
    /// Passed to NVRTC as they are.
    pub options: Vec<String>,
    /// Template instances to compile, such as `scale<float>`.
    pub instantiate: Vec<String>,
}

impl Source {
    pub fn new(name: impl Into<String>, text: impl Into<Vec<u8>>) -> Self {
        Self { name: name.into(), text: text.into(), ..Self::default() }
    }

    /// The name as NVRTC gets it. It would read one that starts with a dash as an option.
    fn file_name(&self) -> String {
        format!("{}{}", if self.name.starts_with('-') { "./" } else { "" }, self.name)
    }

    /// The text without its byte order mark.
    fn code(&self) -> &[u8] {
        self.text.strip_prefix(image::BOM).unwrap_or(&self.text)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    /// A cubin for this compute capability, or PTX if NVRTC is too old to know it.
    Gpu { major: i32, minor: i32 },
    /// PTX for `compute_80`, with line numbers.
    Cpu,
}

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
    options::check(source)?;
    fork_gate::install();
    // These read the environment, which the host's threads could change once they run.
    let (installation, cache) = (Installation::find(target)?, Cache::from_environment());
    host::blocking(|| Job { source, target, installation: &installation }.run(cache.as_ref()))?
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
        let mut contents = image::describe(&output.ptx, &output.cubin)?;
        probe::apply(&mut contents, &output.lowered, &self.source.instantiate, &declared);
        declarations::name_params(&mut contents, &declared);
        let image = if output.cubin.is_empty() { output.ptx } else { output.cubin };
        Ok(Program { image, contents, log: output.log })
    }

    /// Digests all that the result depends on, unless some of that cannot be known.
    fn key(&self, includes: &Includes) -> Option<blake3::Hash> {
        let Source { name, defines, include_paths, options, instantiate, .. } = self.source;
        let settings = (env!("CARGO_PKG_VERSION"), name, defines, include_paths, options, instantiate, self.target);
        let mut hasher = blake3::Hasher::new();
        hasher.update(format!("{settings:?} {:?} {:?}", self.installation, includes.digest()?).as_bytes());
        hasher.update(self.source.code());
        Some(hasher.finalize())
    }

    /// Usually one run of NVRTC. A kernel that only the preprocessor reveals takes a second, to learn its types.
    fn build(&self, includes: &Includes, declared: &[declarations::Declaration]) -> Result<Output> {
        let nvrtc = Nvrtc::load(self.installation)?;
        let options = options::assemble(self.source, self.target, includes, nvrtc)?;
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
