//! `CUModule`.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;

use magnus::value::ReprValue;
use magnus::{Module as _, Object, RArray, RString, Ruby, TryConvert, Value, function, method};
use sgc_cuda::compile::{Compiler, Source};
use sgc_cuda::driver::{JitOption, Texture};
use sgc_cuda::{Module, Part, host, image, profile};

use crate::context::RbContext;
use crate::end::{self, End};
use crate::function::RbFunction;
use crate::pointer::{Pointer, Side};
use crate::support::error::Result;
use crate::support::handle::{Handle, define_handle};
use crate::support::options::Options;
use crate::support::{bytes, classes, current, scalar};

#[derive(Default)]
#[magnus::wrap(class = "SGC::CU::CUModule", free_immediately)]
pub struct RbModule(Handle<Arc<Module>>);

fn source(text: RString, options: Options) -> Result<Source> {
    let path = |path| Ok(bytes::with_string(RString::try_convert(path)?, |path| OsStr::from_bytes(path).into()));
    let source = Source {
        text: bytes::with_string(text, <[u8]>::to_vec),
        name: options.get("name")?,
        defines: options.get("defines")?,
        include_paths: options.get::<RArray>("include_paths")?.into_iter().map(path).collect::<Result<_>>()?,
        options: options.get("options")?,
        instantiate: options.get("instantiate")?,
        compiler: if options.get("nvcc")? { Compiler::Nvcc } else { Compiler::Nvrtc },
    };
    profile::note_program(&source);
    Ok(source)
}

impl RbModule {
    fn get(&self) -> Result<Arc<Module>> {
        self.0.get("this CUModule holds no code: it is new or unloaded; use load, load_data or CUModule.compile")
    }

    fn load(ruby: &Ruby, this: &Self, image: RString, options: Option<Vec<(u32, u32)>>) -> Result<()> {
        use JitOption::*;
        let known = |(number, value): (u32, u32)| {
            let all = [MaxRegisters, ThreadsPerBlock, OptimizationLevel, Target, FallbackStrategy];
            Some((all.into_iter().find(|&option| option as u32 == number)?, value))
        };
        let options: Option<Vec<_>> = options.map(|options| options.into_iter().filter_map(known).collect());
        let context = current::context(ruby)?;
        this.0.replace(Some(bytes::with_string(image, |image| Module::load(&context, image, options.as_deref()))?));
        Ok(())
    }

    fn compile(ruby: &Ruby, this: &Self, text: RString, options: Options) -> Result<()> {
        let source = source(text, options)?;
        this.0.replace(Some(Module::compile(&current::context(ruby)?, source)?));
        Ok(())
    }

    /// Each part is its bytes, whether those are CUDA C, and the options of a compile.
    fn link(ruby: &Ruby, this: &Self, parts: RArray) -> Result<()> {
        let part = |part: Value| match <(RString, bool, Options)>::try_convert(part)? {
            (text, true, options) => source(text, options).map(Part::Source),
            (image, false, options) => {
                Ok(Part::Image { name: options.get("name")?, bytes: bytes::with_string(image, <[u8]>::to_vec) })
            }
        };
        let parts = parts.into_iter().map(part).collect::<Result<_>>()?;
        this.0.replace(Some(Module::link(&current::context(ruby)?, parts)?));
        Ok(())
    }

    fn unload(&self) -> Result<()> {
        self.get()?.unload()?;
        self.0.replace(None);
        Ok(())
    }

    fn function(&self, name: String) -> Result<RbFunction> {
        Ok(RbFunction::of(self.get()?.function(&name)?))
    }

    fn function_names(&self) -> Result<Vec<String>> {
        Ok(self.get()?.function_names()?)
    }

    fn global(ruby: &Ruby, this: &Self, name: String) -> Result<(Value, u64)> {
        let slot = this.get()?.global(&name)?;
        let len = slot.get().map_or(0, |variable| variable.len());
        Ok((Pointer::registered(ruby, slot)?, len))
    }

    fn texref(&self, name: String) -> Result<RbTexRef> {
        let module = self.get()?;
        module.texref(&name)?;
        Ok(RbTexRef { module, name })
    }
}

#[magnus::wrap(class = "SGC::Native::TexRef", free_immediately)]
struct RbTexRef {
    module: Arc<Module>,
    name: String,
}

impl RbTexRef {
    /// Binds it to `bytes` bytes at the pointer, if there is one.
    fn apply(ruby: &Ruby, this: &Self, pointer: Value, bytes: Value, state: Options) -> Result<u64> {
        let span = || {
            let end = End::of(ruby, pointer)?;
            end::Part { side: Side::Device, ..end.part(0, scalar::size(bytes, "the number of bytes")?) }.span()
        };
        let memory = (!pointer.is_nil()).then(span).transpose()?;
        let channels = state.get::<Option<u32>>("channels")?.unwrap_or(1);
        let texture = Texture {
            memory: None,
            address_modes: state.get("address_modes")?,
            filter_mode: state.get("filter_mode")?,
            flags: state.get("flags")?,
            format: state.get::<Option<u32>>("format")?.map(|format| (format, channels)),
        };
        Ok(this.module.set_texref(&this.name, texture, memory)?)
    }
}

/// The loadable images in a shared library or any other file of code.
fn kernel_images(ruby: &Ruby, file: RString) -> Result<RArray> {
    let images = bytes::with_string(file, |file| host::blocking(|| image::split(file)))??;
    Ok(ruby.ary_from_iter(images.iter().map(|image| ruby.str_from_slice(image))))
}

pub fn init(ruby: &Ruby) -> std::result::Result<(), magnus::Error> {
    let native = classes::native(ruby)?;
    native.define_singleton_method("kernel_images", function!(kernel_images, 1))?;
    classes::wrapping::<RbTexRef>(ruby, "TexRef")?.define_method("apply", method!(RbTexRef::apply, 3))?;

    let class = define_handle!(ruby, "CUModule", RbModule);
    class.define_private_method("native_load", method!(RbModule::load, 2))?;
    class.define_private_method("native_link", method!(RbModule::link, 1))?;
    class.define_private_method("native_compile", method!(RbModule::compile, 2))?;
    class.define_private_method("native_unload", method!(RbModule::unload, 0))?;
    class.define_private_method("native_function", method!(RbModule::function, 1))?;
    class.define_private_method("native_function_names", method!(RbModule::function_names, 0))?;
    class.define_private_method("native_global", method!(RbModule::global, 1))?;
    class.define_private_method("native_texref", method!(RbModule::texref, 1))?;
    class.define_private_method("native_log", method!(|this: &RbModule| this.get().map(|m| m.log().to_owned()), 0))?;
    let context = method!(|this: &RbModule| this.get().map(|m| RbContext::of(m.context().clone())), 0);
    class.define_private_method("native_context", context)?;
    class.define_private_method("native_handle", method!(|this: &RbModule| this.0.peek().map_or(0, |m| m.raw().0), 0))
}
