//! Texture and surface objects, and the memory behind them.
//!
//! Each of the driver's arrays and objects is an [`Allocation`], so that streams order it, hold it and free it as they
//! do any memory.

use std::sync::Arc;

use sgc_ptx::TextureUse;

use crate::context::Context;
use crate::driver::{Edge, MemoryKind, Sampling, TexelShape, TexelView};
use crate::memory::{Allocation, Span};
use crate::stream::{Args, Stream};
use crate::{Error, Result};

/// The device attributes of the greatest extents: of textures, and then of surfaces, for each number of axes.
const LIMITS: [[u32; 3]; 2] = [[21, 22, 24], [55, 56, 58]];
const INDEXED_LIMIT: u32 = 69;
const INDEXED_ALIGNMENT: u64 = 512;
/// What an object counts as, so that those which are dropped are swept up in time.
const OBJECT_BYTES: u64 = 16 << 10;

/// A texture or a surface.
pub struct Texture {
    shape: TexelShape,
    /// None for a surface.
    sampling: Option<Sampling>,
    /// The hardware samples only a CUDA array, and indexes only linear memory. A texture of one axis may have both.
    arrayed: Option<Object>,
    indexed: Option<Object>,
}

struct Object {
    handle: Arc<Allocation>,
    memory: Arc<Allocation>,
}

impl Object {
    fn over(memory: Arc<Allocation>, address: u64, shape: &TexelShape, view: TexelView) -> Result<Self> {
        let kind = if view == TexelView::Surface { MemoryKind::Surface } else { MemoryKind::Texture };
        let handle = Allocation::special(memory.context(), OBJECT_BYTES, kind, |driver, raw| {
            driver.texels_view(raw, address, shape, view)
        })?;
        Ok(Self { handle, memory })
    }

    fn arrayed(context: &Arc<Context>, shape: &TexelShape, view: TexelView) -> Result<Self> {
        let create = |driver: &dyn crate::driver::Driver, raw| driver.texels_create(raw, shape);
        let memory = Allocation::special(context, shape.bytes(), MemoryKind::Texels, create)?;
        Self::over(memory.clone(), memory.address(), shape, view)
    }

    fn indexed(context: &Arc<Context>, shape: &TexelShape, fractions: bool) -> Result<Self> {
        let memory = Allocation::pooled(context, shape.bytes() + INDEXED_ALIGNMENT)?;
        let address = memory.address().next_multiple_of(INDEXED_ALIGNMENT);
        Self::over(memory, address, shape, TexelView::Indexed { fractions })
    }

    /// The texels of an indexed one.
    fn span(&self, shape: &TexelShape) -> Result<Span> {
        let start = self.memory.address();
        Span::device(&self.memory, start.next_multiple_of(INDEXED_ALIGNMENT) - start, shape.bytes())
    }
}

fn check_shape(shape: &TexelShape) -> Result<()> {
    if shape.format().is_none() {
        let advice = "textures and surfaces hold float32, float16, or integers of up to 32 bits; use cast(:float32)";
        return Err(Error::Type(format!("the array is {}, and {advice}", shape.dtype)));
    }
    if !matches!(shape.channels, 1 | 2 | 4) || shape.axes() == 0 || shape.extent[shape.axes()..].iter().any(|&n| n > 0)
    {
        return Err(Error::Argument("a texture has one to three axes, none empty, and 1, 2 or 4 channels".into()));
    }
    Ok(())
}

/// `first` is the attribute of the greatest width, which those of the other axes follow.
fn check_extent(context: &Context, shape: &TexelShape, first: u32) -> Result<()> {
    for (axis, name) in ["wide", "high", "deep"].into_iter().enumerate().take(shape.axes()) {
        let (length, most) = (shape.extent[axis], context.device().attribute(first + axis as u32)?.unsigned_abs());
        if length > most {
            let limit = format!("with {} axes it can be at most {most} {name} on this device", shape.axes());
            return Err(Error::Range(format!("the array is {length} texels {name}, and {limit}; split or reshape it")));
        }
    }
    Ok(())
}

fn check_sampling(shape: &TexelShape, sampling: &Sampling) -> Result<()> {
    let (dtype, repeats) = (shape.dtype, sampling.edges.iter().any(|edge| matches!(edge, Edge::Wrap | Edge::Mirror)));
    let problem = if sampling.fractions && (dtype.is_float() || dtype.size() > 2) {
        format!("fractions: true is for integers of 8 or 16 bits, not for {dtype}")
    } else if sampling.blends && !(dtype.is_float() || sampling.fractions) {
        format!(
            "filter: :linear cannot blend {dtype}; cast the array to float32, or for 8 or 16 bits pass fractions: true"
        )
    } else if repeats && !sampling.normalized {
        "address: :wrap and :mirror need normalized: true, and coordinates from 0 to 1".into()
    } else {
        return Ok(());
    };
    Err(Error::Argument(problem))
}

impl Texture {
    /// A texture whose texels are yet to be filled. One that is `only_indexed` serves `tex1Dfetch` alone.
    pub fn new(context: &Arc<Context>, shape: TexelShape, sampling: Sampling, only_indexed: bool) -> Result<Self> {
        check_shape(&shape)?;
        check_sampling(&shape, &sampling)?;
        let can_index = shape.axes() == 1 && !sampling.blends && !sampling.normalized;
        if only_indexed && !can_index {
            return Err(Error::Argument("fetch: true is for one axis, without a linear filter or normalized:".into()));
        }
        let can_sample = match check_extent(context, &shape, LIMITS[0][shape.axes() - 1]) {
            Err(Error::Range(_)) if can_index => false,
            fits => fits.map(|()| !only_indexed)?,
        };
        if can_index {
            check_extent(context, &shape, INDEXED_LIMIT)?;
        }
        let arrayed = can_sample.then(|| Object::arrayed(context, &shape, TexelView::Sampled(sampling))).transpose()?;
        let indexed = can_index.then(|| Object::indexed(context, &shape, sampling.fractions)).transpose()?;
        Ok(Self { shape, sampling: Some(sampling), arrayed, indexed })
    }

    /// A surface whose texels are yet to be filled.
    pub fn surface(context: &Arc<Context>, shape: TexelShape) -> Result<Self> {
        check_shape(&shape)?;
        check_extent(context, &shape, LIMITS[1][shape.axes() - 1])?;
        let arrayed = Some(Object::arrayed(context, &shape, TexelView::Surface)?);
        Ok(Self { shape, sampling: None, arrayed, indexed: None })
    }

    /// A texture that shares a surface's texels.
    pub fn sampled(&self, sampling: Sampling) -> Result<Self> {
        check_sampling(&self.shape, &sampling)?;
        let (None, Some(Object { memory, .. })) = (self.sampling, &self.arrayed) else {
            return Err(Error::Type("expected a DeviceArray or a CUSurface, got a CUTexture".into()));
        };
        let arrayed = Object::over(memory.clone(), memory.address(), &self.shape, TexelView::Sampled(sampling))?;
        Ok(Self { shape: self.shape, sampling: Some(sampling), arrayed: Some(arrayed), indexed: None })
    }

    fn usual(&self) -> &Object {
        self.arrayed.iter().chain(&self.indexed).next().expect("a texture is made with an object")
    }

    pub fn context(&self) -> &Arc<Context> {
        self.usual().handle.context()
    }

    /// What a kernel is given, unless it is known to index it.
    pub fn handle(&self) -> u64 {
        self.usual().handle.address()
    }

    /// Copies packed texels in.
    pub fn fill(&self, stream: &Stream, from: &Span) -> Result<()> {
        self.indexed.iter().try_for_each(|indexed| stream.copy(&indexed.span(&self.shape)?, from))?;
        self.arrayed.iter().try_for_each(|arrayed| stream.copy_texels(&arrayed.memory, self.shape, from, true))
    }

    /// Copies them out.
    pub fn read(&self, stream: &Stream, to: &Span) -> Result<()> {
        match &self.arrayed {
            Some(arrayed) => stream.copy_texels(&arrayed.memory, self.shape, to, false),
            None => stream.copy(to, &self.usual().span(&self.shape)?),
        }
    }

    /// The handle for a parameter, whose use is checked as far as it is known. `args` takes hold of the texture.
    pub fn for_kernel(&self, used: Option<TextureUse>, args: &mut Args) -> Result<u64> {
        used.map_or(Ok(()), |used| self.check_use(used))?;
        let object = match (used.and_then(|used| used.indexed), &self.indexed) {
            (Some(true), Some(indexed)) => indexed,
            _ => self.usual(),
        };
        args.hold(&object.handle).hold(&object.memory);
        Ok(object.handle.address())
    }

    fn check_use(&self, used: TextureUse) -> Result<()> {
        let (axes, dtype) = (self.shape.axes(), self.shape.dtype);
        let gives_floats = dtype.is_float() || self.sampling.is_some_and(|sampling| sampling.fractions);
        Err(Error::Type(match used {
            TextureUse { surface: true, .. } if self.sampling.is_some() => {
                "expected a CUSurface, got a CUTexture".into()
            }
            TextureUse { surface: false, .. } if self.sampling.is_none() => {
                "expected a CUTexture, got a CUSurface; CUTexture.new(surface) shares its memory".into()
            }
            TextureUse { axes: Some(wanted), .. } if usize::from(wanted) != axes => {
                format!(
                    "the kernel gives {wanted} coordinates, and this has {axes} axes; reshape its array, or pass channels:"
                )
            }
            TextureUse { floats: Some(true), .. } if !gives_floats => {
                format!(
                    "the kernel reads floats, and this texture gives {dtype}; cast its array, or pass fractions: true"
                )
            }
            TextureUse { floats: Some(false), .. } if gives_floats => {
                "the kernel reads integers, and this texture gives floats; read it as float".into()
            }
            TextureUse { indexed: Some(true), .. } if self.indexed.is_none() => {
                "tex1Dfetch needs a texture that was made from an array, without a linear filter or normalized:".into()
            }
            TextureUse { indexed: Some(false), .. } if self.arrayed.is_none() => {
                "this texture serves only tex1Dfetch, as it was made with fetch: true or is too long for tex1D".into()
            }
            _ => return Ok(()),
        }))
    }
}
