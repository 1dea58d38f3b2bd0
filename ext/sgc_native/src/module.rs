//! `CUModule`.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;

use magnus::value::ReprValue;
use magnus::{Module as _, Object, RArray, RString, Ruby, TryConvert, Value, function, method};
use sgc_cuda::compile::Source;
use sgc_cuda::driver::Texture;
use sgc_cuda::{Module, host, image, profile};

use crate::context::RbContext;
use crate::end::{End, Part};
use crate::function::RbFunction;
use crate::pointer::{Pointer, Side};
use crate::support::error::Result;
use crate::support::handle::{Handle, define_handle};
use crate::support::options::Options;
use crate::support::{bytes, classes, current, scalar};

#[derive(Default)]
#[magnus::wrap(class = "SGC::CU::CUModule", free_immediately)]
pub struct RbModule(Handle<Arc<Module>>);

impl RbModule {
    fn get(&self) -> Result<Arc<Module>> {
        self.0.get("this CUModule holds no code: it is new or unloaded; use load, load_data or CUModule.compile")
    }

    fn load(ruby: &Ruby, this: &Self, image: RString) -> Result<()> {
        let context = current::context(ruby)?;
        this.0.replace(Some(bytes::with_string(image, |image| Module::load(&context, image))?));
        Ok(())
    }

    fn compile(ruby: &Ruby, this: &Self, text: RString, options: Options) -> Result<()> {
        let path = |path| Ok(bytes::with_string(RString::try_convert(path)?, |path| OsStr::from_bytes(path).into()));
        let source = Source {
            text: bytes::with_string(text, <[u8]>::to_vec),
            name: options.get("name")?,
            defines: options.get("defines")?,
            include_paths: options.get::<RArray>("include_paths")?.into_iter().map(path).collect::<Result<_>>()?,
            options: options.get("options")?,
            instantiate: options.get("instantiate")?,
        };
        profile::note_program(&source);
        this.0.replace(Some(Module::compile(&current::context(ruby)?, source)?));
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
            Part { side: Side::Device, ..end.part(0, scalar::size(bytes, "the number of bytes")?) }.span()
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
    class.define_private_method("native_load", method!(RbModule::load, 1))?;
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
