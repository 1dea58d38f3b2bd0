//! Loaded code: its kernels, variables and texture references.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use foldhash::HashMap;

use crate::compile::{self, Source};
use crate::driver::{RawModule, RawTexRef, Texture};
use crate::image::{self, Contents};
use crate::memory::{Garbage, HOST_PRESSURE, registry};
use crate::stream::HeldIn;
use crate::sync::{Lock, Slot};
use crate::{Allocation, Context, Error, Function, Result, Span, host, status};

/// What a module counts for in the pressure to collect garbage.
pub(crate) const WEIGHT: u64 = 2 << 20;

pub struct Module {
    context: Arc<Context>,
    raw: RawModule,
    contents: Contents,
    log: String,
    /// Kept to compile template instances on demand.
    source: Option<Source>,
    instances: Lock<HashMap<String, Arc<Module>>>,
    /// The memory that each texture reference is bound to.
    bound: Lock<HashMap<RawTexRef, Span>>,
    /// The variables that the context keeps until `unload`.
    variables: Lock<Vec<std::sync::Weak<Slot<Allocation>>>>,
    unloaded: AtomicBool,
    pub(crate) held_in: HeldIn,
}

impl Module {
    /// Loads PTX, a cubin or a fat binary.
    pub fn load(context: &Arc<Context>, image: &[u8]) -> Result<Arc<Self>> {
        context.check()?;
        let (image, contents) = host::blocking(|| image::prepare(image))??;
        Self::open(context, &image, contents, String::new(), None)
    }

    pub fn compile(context: &Arc<Context>, source: Source) -> Result<Arc<Self>> {
        context.check()?;
        let program = compile::compile(&source, context.target())?;
        Self::open(context, &program.image, program.contents, program.log, Some(source))
    }

    fn open(
        context: &Arc<Context>,
        image: &[u8],
        contents: Contents,
        log: String,
        source: Option<Source>,
    ) -> Result<Arc<Self>> {
        HOST_PRESSURE.relieve(WEIGHT, || Ok(()))?;
        // A GPU's driver may wait for running kernels before it loads code, and no interrupt would reach it there.
        if context.is_gpu() {
            context.finish_queues()?;
        }
        context.tidy()?;
        host::blocking(|| {
            let raw = context.call(|driver, raw| driver.module_load(raw, image))?;
            HOST_PRESSURE.add(WEIGHT);
            Ok(Arc::new(Self {
                context: context.clone(),
                raw,
                contents,
                log,
                source,
                instances: Lock::default(),
                bound: Lock::default(),
                variables: Lock::default(),
                unloaded: AtomicBool::new(false),
                held_in: HeldIn::default(),
            }))
        })?
    }

    /// Makes its kernels and variables fail from now on. The code goes once nothing refers to it.
    pub fn unload(&self) -> Result<()> {
        self.check()?;
        self.unloaded.store(true, SeqCst);
        let instances = std::mem::take(&mut *self.instances.lock());
        instances.values().try_for_each(|instance| instance.unload())?;
        let variables = std::mem::take(&mut *self.variables.lock());
        variables.iter().filter_map(|slot| slot.upgrade()?.get()).for_each(|variable| registry::forget(&variable));
        Ok(())
    }

    #[inline]
    pub fn check(&self) -> Result<()> {
        self.context.check()?;
        if self.unloaded.load(SeqCst) {
            return Err(Error::cuda(status::INVALID_HANDLE, "the module has been unloaded; load it again"));
        }
        Ok(())
    }

    pub fn context(&self) -> &Arc<Context> {
        &self.context
    }

    pub fn raw(&self) -> RawModule {
        self.raw
    }

    /// The compiler's warnings.
    pub fn log(&self) -> &str {
        &self.log
    }

    pub fn function_names(&self) -> Result<Vec<String>> {
        self.check().map(|()| self.contents.names())
    }

    /// Finds a kernel by its name in the source or by its symbol.
    pub fn function(self: &Arc<Self>, name: &str) -> Result<Arc<Function>> {
        self.check_name(name)?;
        let unknown = match self.contents.lookup(name) {
            Ok(kernel) => return Function::open(self, &kernel.name, &kernel.symbol, kernel.params.clone()),
            Err(unknown) => unknown,
        };
        match &self.source {
            Some(source) if name.contains('<') && self.contents.overloads(name).is_empty() => {
                self.instance(source, name, &unknown)?.function(name)
            }
            Some(_) => Err(unknown),
            // The driver may read an image that we could not.
            None => Function::open(self, name, name, None)
                .map_err(|error| if error.status() == Some(status::NOT_FOUND) { unknown } else { error }),
        }
    }

    fn instance(&self, source: &Source, name: &str, unknown: &Error) -> Result<Arc<Self>> {
        if source.instantiate.iter().any(|listed| listed == name) {
            return Err(unknown.clone());
        }
        if self.contents.has_globals {
            return Err(unknown.clone().reworded(|cause| {
                format!(
                    "{cause}. The module has global variables, which compiling {name} now would duplicate; \
                     list it when compiling: instantiate: [{name:?}]"
                )
            }));
        }
        if let Some(instance) = self.instances.lock().get(name) {
            return Ok(instance.clone());
        }
        let instance = match Self::compile(&self.context, Source { instantiate: vec![name.into()], ..source.clone() }) {
            Err(Error::Compile { message, .. }) if !self.declares(source, name) => {
                return Err(unknown.clone().reworded(|cause| format!("{cause}\n{message}")));
            }
            other => other?,
        };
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
    pub fn global(self: &Arc<Self>, name: &str) -> Result<Arc<Slot<Allocation>>> {
        self.check_name(name)?;
        let symbol = self.contents.global_symbol(name);
        let found = self.context.call(|driver, context| driver.module_global(context, self.raw, symbol));
        let (address, len) = found.map_err(|error| not_found(error, "global variable", name))?;
        if let Some((slot, _)) = registry::find(address).filter(|(slot, base)| *base == address && slot.get().is_some())
        {
            return Ok(slot);
        }
        let slot = Arc::new(Slot::new(Arc::new(Allocation::of_module(self, address, len))));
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
        let found = self.context.call(|driver, context| driver.module_texref(context, self.raw, name));
        found.map_err(|error| not_found(error, "texture reference", name))
    }

    /// Applies a texture reference's state, binding it to `memory`, and gives the alignment offset.
    pub fn set_texref(&self, name: &str, texture: Texture, memory: Option<Span>) -> Result<u64> {
        let texref = self.texref(name)?;
        let texture = Texture { memory: memory.as_ref().map(|span| (span.address, span.len())), ..texture };
        // Queued kernels may still read the memory that is about to be let go.
        if self.bound.lock().contains_key(&texref) {
            self.context.finish_queues()?;
        }
        let offset = self.context.call(|driver, context| driver.texref_set(context, texref, &texture))?;
        // Memory that is freed by hand needs no holding, and a variable would hold this module for ever.
        let held =
            memory.filter(|span| span.allocations().iter().any(|memory| memory.kind() != crate::MemoryKind::Plain));
        let replaced = held.map(|span| self.bound.lock().insert(texref, span));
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

impl Drop for Module {
    fn drop(&mut self) {
        HOST_PRESSURE.remove(WEIGHT);
        self.context.discard(Garbage::Module(self.raw));
    }
}
