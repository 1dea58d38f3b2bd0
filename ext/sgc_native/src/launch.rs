//! The shape of a launch, and `CUFunction::Launcher`, which has read one once and for all.

use std::sync::Arc;

use magnus::value::ReprValue;
use magnus::{Class, Fixnum, Module, RArray, RClass, Ruby, TypedData, Value, method};
use sgc_cuda::{Args, Error, Function, Geometry, Stream};

use crate::settled::Packer;
use crate::support::error::{Result, expected};
use crate::support::keywords::{Keywords, keywords};
use crate::support::{calls, current, scalar, typed};
use crate::{arguments, stream};

static KEYWORDS: Keywords<7> = keywords!("threads", "block", "grid", "stream", "shared", "cooperative", "cluster");

/// A kernel, with what each of its launches would otherwise work out.
#[derive(Clone)]
pub struct Kernel {
    pub function: Arc<Function>,
    default_stream: Stream,
    packer: Option<Packer>,
}

/// What the keywords of a launch say.
pub struct Plan {
    /// None if there is nothing to launch.
    pub geometry: Option<Geometry>,
    pub stream: Option<Stream>,
}

#[magnus::wrap(class = "SGC::CU::CUFunction::Launcher", free_immediately)]
pub struct Launcher {
    pub kernel: Kernel,
    pub plan: Plan,
}

impl Kernel {
    pub fn new(function: Arc<Function>) -> Self {
        Self { default_stream: Stream::default_of(function.context()), packer: Packer::of(&function), function }
    }

    /// Splits the running method's arguments into the positional ones, and the plan in its keywords.
    #[inline(always)]
    pub fn plan<'a>(&self, ruby: &Ruby, values: &'a [Value]) -> Result<(&'a [Value], Plan)> {
        plan(ruby, self.function.name(), |threads, block| self.function.cover(threads, block), values)
    }

    #[inline(always)]
    pub fn launch(&self, ruby: &Ruby, plan: &Plan, values: &[Value]) -> Result<()> {
        let function = &*self.function;
        if let Plan { geometry: Some(geometry), stream: None } = *plan
            && let Some(packer) = &self.packer
            && !current::any_stream_block()
            && Stream::launch_settled(function, geometry, |block| packer.pack(function.context(), values, block))?
        {
            return Ok(());
        }
        self.launch_any(ruby, plan, values)
    }

    #[inline(never)]
    fn launch_any(&self, ruby: &Ruby, plan: &Plan, values: &[Value]) -> Result<()> {
        let function = &*self.function;
        let mut args = Args::zeroed(function.param_bytes().unwrap_or(0));
        arguments::convert(ruby, function, values, &mut args)?;
        let Some(geometry) = plan.geometry else { return Ok(function.check()?) };
        let enclosing;
        let stream = match &plan.stream {
            Some(named) => named,
            None => {
                enclosing = current::block_stream(ruby)?;
                enclosing
                    .as_ref()
                    .filter(|stream| stream.takes_work_of(function.context()))
                    .unwrap_or(&self.default_stream)
            }
        };
        Ok(stream.launch(function, geometry, &args)?)
    }
}

impl Launcher {
    fn call(ruby: &Ruby, this: Value, values: &[Value]) -> Result<()> {
        let Self { kernel, plan } = typed::inside(&this).ok_or_else(|| expected("a launcher", this))?;
        kernel.launch(ruby, plan, values)
    }

    fn inspect(&self) -> String {
        let shape = self.plan.geometry.map(|Geometry { grid, block, .. }| format!("grid {grid:?}, block {block:?}"));
        let shape = shape.unwrap_or("no threads".into());
        format!("#<SGC::CU::CUFunction::Launcher {}, {shape}>", self.kernel.function.declaration())
    }
}

type Shape = ([u32; 3], [u32; 3]);

/// What covers so many threads, in blocks of a given shape or of one that it chooses.
pub trait Cover: FnOnce([u64; 3], Option<[u32; 3]>) -> sgc_cuda::Result<Shape> {}

impl<F: FnOnce([u64; 3], Option<[u32; 3]>) -> sgc_cuda::Result<Shape>> Cover for F {}

/// As [`Kernel::plan`], for the kernel with this name.
#[inline(always)]
pub fn plan<'a>(ruby: &Ruby, name: &str, cover: impl Cover, values: &'a [Value]) -> Result<(&'a [Value], Plan)> {
    let (values, [threads, block, grid, stream, shared, cooperative, cluster]) = KEYWORDS.split(ruby, values)?;
    let shape = shape(name, cover, grid, block, threads)?;
    let shared = if shared.is_nil() { 0 } else { scalar::size32(shared, "shared")? };
    let cooperative = cooperative.to_bool();
    let mut geometry = shape.map(|(grid, block)| Geometry { grid, block, shared, cooperative, cluster: None });
    if !cluster.is_nil() {
        geometry = in_clusters(geometry, cluster, grid.is_nil())?;
    }
    Ok((values, Plan { geometry, stream: if stream.is_nil() { None } else { stream::checked(ruby, stream)? } }))
}

/// A grid that was not given grows to whole clusters.
#[cold]
fn in_clusters(geometry: Option<Geometry>, cluster: Value, grows: bool) -> Result<Option<Geometry>> {
    let shape = dimensions(cluster, "cluster")?;
    if shape.iter().any(|side| !(1..=16).contains(side)) {
        return Err(Error::Argument(format!("a cluster has 1 to 16 blocks along an axis, not {shape:?}")).into());
    }
    Ok(geometry.map(|geometry| {
        let grid = if grows { Function::whole_clusters(geometry.grid, shape) } else { geometry.grid };
        Geometry { grid, cluster: Some(shape.map(|side| side as u8)), ..geometry }
    }))
}

/// The grid and block, or None if there is nothing to launch.
#[inline(always)]
fn shape(name: &str, cover: impl Cover, grid: Value, block: Value, threads: Value) -> Result<Option<Shape>> {
    let misuse = |how: &str| Err(Error::Argument(format!("to launch {name}, {how}")).into());
    let block = if block.is_nil() { None } else { Some(dimensions(block, "block")?) };
    match (threads.is_nil(), grid.is_nil(), block) {
        (true, false, Some(block)) => Ok(Some((dimensions(grid, "grid")?, block))),
        (true, true, Some(block)) => Ok(Some(([1; 3], block))),
        (true, _, None) => misuse("give threads:, or grid: and block:"),
        (false, false, _) => misuse("give either threads: or grid:, not both"),
        (false, true, _) => {
            let extent = sides(threads, "threads", scalar::size)?;
            let (grid, block) = cover(extent, block)?;
            Ok((!extent.contains(&0)).then_some((grid, block)))
        }
    }
}

#[inline]
pub fn dimensions(value: Value, what: &str) -> Result<[u32; 3]> {
    sides(value, what, scalar::size32)
}

/// An Integer, up to three in an Array, or a `Dim3`.
#[inline(always)]
fn sides<T: From<u8> + Copy>(value: Value, what: &str, read: impl Fn(Value, &str) -> Result<T>) -> Result<[T; 3]> {
    match Fixnum::from_value(value) {
        Some(_) => Ok([read(value, what)?, T::from(1), T::from(1)]),
        None => several_sides(value, what, read),
    }
}

fn several_sides<T: From<u8> + Copy>(
    value: Value,
    what: &str,
    read: impl Fn(Value, &str) -> Result<T>,
) -> Result<[T; 3]> {
    let mut sides = [T::from(1); 3];
    if let Some(list) = RArray::from_value(value) {
        if !(1..=3).contains(&list.len()) {
            return Err(Error::Argument(format!("{what} has one to three dimensions, not {}", list.len())).into());
        }
        for (index, side) in sides.iter_mut().enumerate().take(list.len()) {
            *side = read(list.entry(index as isize)?, what)?;
        }
    } else if let Some(axes) = calls::axes(value)? {
        for (side, axis) in sides.iter_mut().zip(axes) {
            *side = read(axis, what)?;
        }
    } else {
        sides[0] = read(value, what)?;
    }
    Ok(sides)
}

pub fn init(ruby: &Ruby, function: RClass) -> std::result::Result<(), magnus::Error> {
    function.define_class("Launcher", ruby.class_object())?.undef_default_alloc_func();
    let class = Launcher::class(ruby);
    class.define_method("call", method!(Launcher::call, -1))?;
    class.define_method("inspect", method!(Launcher::inspect, 0))
}
