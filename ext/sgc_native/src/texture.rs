//! The parent of `CUTexture` and `CUSurface`.

use std::sync::Arc;

use magnus::{Class, Module, Ruby, TypedData, Value, method};
use sgc_cuda::driver::{Edge, Sampling, TexelShape};
use sgc_cuda::{Error, Span, Texture};

use crate::array;
use crate::context::RbContext;
use crate::support::error::{Result, expected};
use crate::support::handle::Handle;
use crate::support::options::Options;
use crate::support::{classes, current, typed};

#[derive(Default)]
#[magnus::wrap(class = "SGC::Native::Texels", free_immediately)]
pub struct RbTexels(Handle<Arc<Texture>>);

/// The texture or surface that a value is, if it is one.
#[inline]
pub fn of(value: Value) -> Result<Option<Arc<Texture>>> {
    typed::inside::<RbTexels>(&value).map(RbTexels::get).transpose()
}

fn sampling(options: Options) -> Result<Sampling> {
    let edge = |name: String| match name.as_str() {
        "wrap" => Edge::Wrap,
        "mirror" => Edge::Mirror,
        "border" => Edge::Border,
        _ => Edge::Clamp,
    };
    let edges: [String; 3] = options.get::<(String, String, String)>("edges")?.into();
    let (blends, normalized, fractions) =
        (options.get("blends")?, options.get("normalized")?, options.get("fractions")?);
    Ok(Sampling { blends, edges: edges.map(edge), normalized, fractions })
}

fn memory(array: Value) -> Result<array::ArrayMemory> {
    array::memory_of(array)?.ok_or_else(|| expected("a DeviceArray", array))
}

impl RbTexels {
    fn get(&self) -> Result<Arc<Texture>> {
        self.0.get("this texture or surface has been freed; make another from an array")
    }

    /// Makes one for the elements of an array, which is a surface unless it has `options`.
    fn create(&self, array: Value, extent: [u32; 3], channels: u8, options: Option<Options>) -> Result<()> {
        let memory = memory(array)?;
        let (context, shape) = (memory.allocation.context(), TexelShape { dtype: memory.dtype, channels, extent });
        let texture = match options {
            Some(options) => Texture::new(context, shape, sampling(options)?, options.get("fetch")?),
            None => Texture::surface(context, shape),
        };
        self.0.replace(Some(Arc::new(texture?)));
        Ok(())
    }

    fn share(&self, surface: &Self, options: Options) -> Result<()> {
        if options.get("fetch")? {
            return Err(Error::Argument("fetch: true is for a texture that is made from an array".into()).into());
        }
        self.0.replace(Some(Arc::new(surface.get()?.sampled(sampling(options)?)?)));
        Ok(())
    }

    /// Copies a contiguous array in if it `fills`, and otherwise out to one.
    fn copy(ruby: &Ruby, this: &Self, array: Value, fills: bool) -> Result<()> {
        let (texture, memory) = (this.get()?, memory(array)?);
        let span = Span::device(&memory.allocation, memory.offset, memory.bytes)?;
        let stream = current::stream(ruby, texture.context())?;
        Ok(if fills { texture.fill(&stream, &span) } else { texture.read(&stream, &span) }?)
    }
}

pub fn init(ruby: &Ruby) -> std::result::Result<(), magnus::Error> {
    let class = classes::native(ruby)?.define_class("Texels", ruby.class_object())?;
    class.define_alloc_func::<RbTexels>();
    RbTexels::class(ruby);
    class.define_private_method("native_create", method!(RbTexels::create, 4))?;
    class.define_private_method("native_share", method!(RbTexels::share, 2))?;
    class.define_private_method("native_copy", method!(RbTexels::copy, 2))?;
    class.define_private_method("native_free", method!(|this: &RbTexels| drop(this.0.replace(None)), 0))?;
    let copy = method!(|this: &RbTexels, other: &RbTexels| drop(this.0.replace(other.0.peek())), 1);
    class.define_private_method("initialize_copy", copy)?;
    class.define_private_method("empty_handle?", method!(|this: &RbTexels| this.0.peek().is_none(), 0))?;
    class.define_private_method("native_handle", method!(|this: &RbTexels| this.get().map(|t| t.handle()), 0))?;
    let context = method!(|this: &RbTexels| this.get().map(|t| RbContext::of(t.context().clone())), 0);
    class.define_private_method("native_context", context)
}
