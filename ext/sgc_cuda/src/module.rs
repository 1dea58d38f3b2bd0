//! Loaded code: its kernels, variables and texture references.

use std::sync::{Arc, Weak};

use foldhash::HashMap;

use crate::code::Code;
use crate::compile::{self, Compiler, Source};
use crate::context::Context;
use crate::driver::{JitOption, Loading, MemoryKind, RawModule, RawTexRef, Texture};
use crate::function::Function;
use crate::image::{self, Contents, Kernel};
use crate::memory::{Allocation, Span, registry};
use crate::sync::{Lock, Slot};
use crate::{Error, Result, host, status};

/// What [`Module::link`] takes.
pub enum Part {
    Source(Source),
    /// PTX, a cubin, a fat binary, an object file or a static library.
    Image {
        name: String,
        bytes: Vec<u8>,
    },
}

pub struct Module {
    code: Arc<Code>,
    contents: Contents,
    log: String,
    /// Kept to compile template instances on demand.
    source: Option<Source>,
    instances: Lock<HashMap<String, Arc<Module>>>,
    /// The variables that the context keeps until `unload`.
    variables: Lock<Vec<Weak<Slot<Allocation>>>>,
}

#[allow(unsafe_code)]
impl Module {
    /// Loads PTX, a cubin or a fat binary. With `options`, even none, its log says what the driver's compiler made.
    pub fn load(context: &Arc<Context>, image: &[u8], options: Option<&[(JitOption, u32)]>) -> Result<Arc<Self>> {
        context.check()?;
        let (image, contents) = host::blocking(|| image::prepare(image))??;
        let loading = Loading { images: &[(String::new(), image)], links: false, options };
        // SAFETY: the image has just been prepared.
        let (code, log) = unsafe { Code::load(context, loading, None) }?;
        Ok(Self::new(code, contents, log, None))
    }

    /// Compiles the sources, and links them and the images into one module.
    pub fn link(context: &Arc<Context>, parts: Vec<Part>) -> Result<Arc<Self>> {
        context.check()?;
        let (mut images, mut contents, mut logs) = (Vec::new(), Contents::default(), Vec::new());
        for part in parts {
            match part {
                Part::Source(mut source) => {
                    source.options.push("-rdc=true".into());
                    let program = compile::compile(&source, context.target())?;
                    images.push((source.name, program.image));
                    contents.absorb(program.contents);
                    logs.extend(Some(program.log).filter(|log| !log.is_empty()));
                }
                Part::Image { name, bytes } => {
                    let found = host::blocking(|| image::linkable(&bytes))?;
                    for (image, own) in found.map_err(|error| error.reworded(|cause| format!("{name}: {cause}")))? {
                        images.push((name.clone(), image));
                        contents.absorb(own);
                    }
                }
            }
        }
        // SAFETY: each image has just been prepared, or is a compiler's.
        let (code, _) = unsafe { Code::load(context, Loading { images: &images, links: true, options: None }, None) }?;
        Ok(Self::new(code, contents, logs.join("\n"), None))
    }

    pub fn compile(context: &Arc<Context>, source: Source) -> Result<Arc<Self>> {
        context.check()?;
        let program = compile::compile(&source, context.target())?;
        Self::of(context, compile::Built { program, source })
    }

    /// Loads what was compiled for this context's target.
    pub fn of(context: &Arc<Context>, compile::Built { program, source }: compile::Built) -> Result<Arc<Self>> {
        let text = String::from_utf8_lossy(&source.text).into();
        let loading = Loading { images: &[(String::new(), program.image)], links: false, options: None };
        // SAFETY: the image is a compiler's, or a copy from the cache that only this user could have written.
        let (code, _) =
            unsafe { Code::load(context, loading, Some(text)) }.map_err(|error| {
                match compile::mismatch(context.target()).filter(|_| source.compiler == Compiler::Nvrtc) {
                    Some(mismatch) => error.reworded(|cause| format!("{cause}. {mismatch}")),
                    None => error,
                }
            })?;
        Ok(Self::new(code, program.contents, program.log, Some(source)))
    }

    fn new(code: Arc<Code>, contents: Contents, log: String, source: Option<Source>) -> Arc<Self> {
        Arc::new(Self { code, contents, log, source, instances: Lock::default(), variables: Lock::default() })
    }

    /// Makes its kernels and variables fail from now on. The code goes once nothing refers to it.
    pub fn unload(&self) -> Result<()> {
        self.check()?;
        self.code.unload();
        let instances = std::mem::take(&mut *self.instances.lock());
        instances.values().try_for_each(|instance| instance.unload())?;
        let variables = std::mem::take(&mut *self.variables.lock());
        variables.iter().filter_map(|slot| slot.upgrade()?.get()).for_each(|variable| registry::forget(&variable));
        Ok(())
    }

    pub fn check(&self) -> Result<()> {
        self.code.check()
    }

    pub fn context(&self) -> &Arc<Context> {
        &self.code.context
    }

    pub fn raw(&self) -> RawModule {
        self.code.raw
    }

    /// The compiler's warnings.
    pub fn log(&self) -> &str {
        &self.log
    }

    pub fn function_names(&self) -> Result<Vec<String>> {
        self.check().map(|()| self.contents.names())
    }

    /// Finds a kernel by its name in the source or by its symbol.
    pub fn function(&self, name: &str) -> Result<Arc<Function>> {
        self.check_name(name)?;
        let unknown = match self.contents.lookup(name) {
            Ok(kernel) => return Function::open(&self.code, kernel),
            Err(unknown) => unknown,
        };
        match &self.source {
            Some(source) if name.contains('<') && self.contents.overloads(name).is_empty() => {
                self.instance(source, name, &unknown)?.function(name)
            }
            Some(_) => Err(unknown),
            // The driver may read an image that we could not.
            None => Function::open(&self.code, &Kernel::unread(name))
                .map_err(|error| if error.status() == Some(status::NOT_FOUND) { unknown } else { error }),
        }
    }

    fn instance(&self, source: &Source, name: &str, unknown: &Error) -> Result<Arc<Self>> {
        if source.instantiate.iter().any(|listed| listed == name) {
            return Err(unknown.clone());
        }
        if let Some(instance) = self.instances.lock().get(name) {
            return Ok(instance.clone());
        }
        let source = Source { instantiate: vec![name.into()], ..source.clone() };
        let program = match compile::compile(&source, self.context().target()) {
            Err(Error::Compile { message, .. }) if !self.declares(&source, name) => {
                return Err(unknown.clone().reworded(|cause| format!("{cause}\n{message}")));
            }
            other => other?,
        };
        if let Some(kernel) = program.contents.find(name).filter(|_| program.contents.has_globals) {
            let reached = image::globals_of(program.ptx.as_ref().unwrap_or(&program.image), &kernel.symbol);
            if let Some(variable) = reached.unwrap_or_else(|| vec!["of the module".into()]).first() {
                return Err(unknown.clone().reworded(|cause| {
                    format!(
                        "{cause}. {name} uses the global variable {variable}, which compiling it now would duplicate; \
                         list it when compiling: instantiate: [{name:?}]"
                    )
                }));
            }
        }
        let instance = Self::of(self.context(), compile::Built { program, source })?;
        self.check()?;
        Ok(self.instances.lock().entry(name.into()).or_insert(instance).clone())
    }

    /// Whether the source mentions the template that `name` is an instance of.
    fn declares(&self, source: &Source, name: &str) -> bool {
        let template = name.split('<').next().and_then(|path| path.rsplit("::").next()).unwrap_or_default().trim();
        String::from_utf8_lossy(&source.text)
            .split(|c: char| !c.is_alphanumeric() && c != '_')
            .any(|word| word == template)
    }

    /// A `__device__` or `__constant__` variable. It keeps the module loaded.
    pub fn global(&self, name: &str) -> Result<Arc<Slot<Allocation>>> {
        self.check_name(name)?;
        let symbol = self.contents.global_symbol(name);
        let found = self.context().call(|driver, context| driver.module_global(context, self.raw(), symbol));
        let (address, len) = found.map_err(|error| not_found(error, "global variable", name))?;
        if let Some((slot, _)) = registry::find(address).filter(|(slot, base)| *base == address && slot.get().is_some())
        {
            return Ok(slot);
        }
        let slot = Arc::new(Slot::new(Arc::new(Allocation::of_variable(&self.code, address, len))));
        if self.source.is_some() {
            registry::expose(&slot);
        } else {
            // Programs written for the original API may keep only the address, and drop every wrapper.
            registry::adopt(&slot);
            self.variables.lock().push(Arc::downgrade(&slot));
        }
        Ok(slot)
    }

    pub fn texref(&self, name: &str) -> Result<RawTexRef> {
        self.check_name(name)?;
        let found = self.context().call(|driver, context| driver.module_texref(context, self.raw(), name));
        found.map_err(|error| not_found(error, "texture reference", name))
    }

    /// Applies a texture reference's state, binding it to `memory`, and gives the alignment offset.
    pub fn set_texref(&self, name: &str, texture: Texture, memory: Option<Span>) -> Result<u64> {
        let texref = self.texref(name)?;
        let texture = Texture { memory: memory.as_ref().map(|span| (span.address(), span.len())), ..texture };
        // Queued kernels may still read the memory that is about to be let go.
        if self.code.bound.lock().contains_key(&texref) {
            self.context().finish_work()?;
        }
        let offset = self.context().call(|driver, context| driver.texref_set(context, texref, &texture))?;
        // Memory that is freed by hand needs no holding, and a variable would hold this module for ever.
        let held = memory.filter(|span| span.allocations().iter().any(|memory| memory.kind() != MemoryKind::Plain));
        let replaced = held.map(|span| self.code.bound.lock().insert(texref, Arc::new(span)));
        drop(replaced);
        Ok(offset)
    }

    fn check_name(&self, name: &str) -> Result<()> {
        self.check()?;
        if name.is_empty() || name.contains('\0') {
            return Err(Error::cuda(status::INVALID_VALUE, format!("{name:?} is not a name that a module can hold")));
        }
        Ok(())
    }
}

fn not_found(error: Error, what: &str, name: &str) -> Error {
    match error.status() {
        Some(status::NOT_FOUND) => error.reworded(|_| format!("the module has no {what} named {name:?}")),
        _ => error,
    }
}
