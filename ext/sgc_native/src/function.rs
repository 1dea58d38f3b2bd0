//! `CUFunction`.

use std::sync::Arc;

use magnus::value::ReprValue;
use magnus::{Module, RArray, RString, Ruby, Value, method};
use sgc_cuda::{Args, Error, Function, Geometry};

use crate::context::RbContext;
use crate::support::error::{Result, expected};
use crate::support::handle::{Handle, define_handle};
use crate::support::keywords::{Keywords, keywords};
use crate::support::{bytes, current, scalar, typed};
use crate::{arguments, stream};

#[derive(Default)]
#[magnus::wrap(class = "SGC::CU::CUFunction", free_immediately)]
pub struct RbFunction(Handle<Arc<Function>>);

impl RbFunction {
    pub fn of(function: Arc<Function>) -> Self {
        Self(Handle::of(function))
    }

    #[inline]
    fn get(&self) -> Result<Arc<Function>> {
        self.0.get("this CUFunction is an empty handle; use CUModule#function")
    }

    fn call(ruby: &Ruby, this: Value, values: &[Value]) -> Result<()> {
        static KEYWORDS: Keywords<6> = keywords!("threads", "block", "grid", "stream", "shared", "cooperative");
        let (values, [threads, block, grid, stream, shared, cooperative]) = KEYWORDS.split(ruby, values)?;
        let function = typed::inside::<Self>(&this).ok_or_else(|| expected("a CUFunction", this))?.get()?;
        let shape = shape(&function, grid, block, threads)?;
        let shared = if shared.is_nil() { 0 } else { scalar::size32(shared, "shared")? };
        let cooperative = cooperative.to_bool();
        let named = if stream.is_nil() && current::block_stream(ruby)?.is_none() {
            None
        } else {
            Some(stream::chosen(ruby, stream, function.context())?)
        };
        let stream = named.as_ref().unwrap_or(function.default_stream());
        let mut args = Args::zeroed(function.param_bytes().unwrap_or(0));
        arguments::convert(ruby, &function, values, &mut args)?;
        match shape {
            Some((grid, block)) => {
                Ok(stream.launch(&function, Geometry { grid, block, shared, cooperative }, &args)?)
            }
            None => Ok(function.check()?),
        }
    }

    /// The original API's launch: the caller has packed the parameters, and `pointers` are those among them.
    #[allow(clippy::too_many_arguments)]
    fn launch_block(
        ruby: &Ruby,
        this: &Self,
        packed: RString,
        pointers: RArray,
        grid: Value,
        block: Value,
        shared: Value,
        stream: Value,
    ) -> Result<()> {
        let function = this.get()?;
        let geometry = Geometry::new(dimensions(grid, "grid")?, dimensions(block, "block")?);
        let geometry = Geometry { shared: scalar::size32(shared, "shared")?, ..geometry };
        let stream = stream::original(ruby, stream, function.context())?;
        let mut args = Args::new();
        bytes::with_string(ruby, packed, |packed| {
            args.bytes(packed, 1);
        });
        for pointer in pointers {
            arguments::address(ruby, pointer, None, &mut args)?;
        }
        Ok(stream.launch(&function, geometry, &args)?)
    }

    fn attribute(&self, attribute: Value) -> Result<i32> {
        Ok(self.get()?.attribute(scalar::number(attribute, "a function attribute")?)?)
    }

    fn set_cache_config(&self, config: Value) -> Result<()> {
        Ok(self.get()?.set_cache_config(scalar::number(config, "the cache configuration")? as i32)?)
    }

    fn occupancy(&self, block: Value, shared: Value) -> Result<u32> {
        let threads = dimensions(block, "block")?.into_iter().fold(1, u32::saturating_mul);
        Ok(self.get()?.occupancy(threads, scalar::size32(shared, "shared")?)?)
    }
}

type Shape = ([u32; 3], [u32; 3]);

/// The grid and block, or None if there is nothing to launch.
#[inline]
fn shape(function: &Function, grid: Value, block: Value, threads: Value) -> Result<Option<Shape>> {
    let misuse = |how: &str| Err(Error::Argument(format!("to launch {}, {how}", function.name())).into());
    let block = if block.is_nil() { None } else { Some(dimensions(block, "block")?) };
    match (threads.is_nil(), grid.is_nil(), block) {
        (true, false, Some(block)) => Ok(Some((dimensions(grid, "grid")?, block))),
        (true, true, Some(block)) => Ok(Some(([1; 3], block))),
        (true, _, None) => misuse("give threads:, or grid: and block:"),
        (false, false, _) => misuse("give either threads: or grid:, not both"),
        (false, true, _) => {
            let extent = sides(threads, "threads", scalar::size)?;
            let (grid, block) = function.cover(extent, block)?;
            Ok((!extent.contains(&0)).then_some((grid, block)))
        }
    }
}

#[inline]
fn dimensions(value: Value, what: &str) -> Result<[u32; 3]> {
    sides(value, what, scalar::size32)
}

/// An Integer, up to three in an Array, or a `Dim3`.
#[inline]
fn sides<T: From<u8> + Copy>(value: Value, what: &str, read: impl Fn(Value, &str) -> Result<T>) -> Result<[T; 3]> {
    match magnus::Fixnum::from_value(value) {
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
    } else if value.respond_to("z", false)? {
        for (side, axis) in sides.iter_mut().zip(["x", "y", "z"]) {
            *side = read(value.funcall(axis, ())?, what)?;
        }
    } else {
        sides[0] = read(value, what)?;
    }
    Ok(sides)
}

pub fn init(ruby: &Ruby) -> std::result::Result<(), magnus::Error> {
    let class = define_handle!(ruby, "CUFunction", RbFunction);
    class.define_method("call", method!(RbFunction::call, -1))?;
    class.define_private_method("launch_block", method!(RbFunction::launch_block, 6))?;
    class.define_private_method("native_attribute", method!(RbFunction::attribute, 1))?;
    class.define_private_method("native_set_cache_config", method!(RbFunction::set_cache_config, 1))?;
    class.define_private_method("native_occupancy", method!(RbFunction::occupancy, 2))?;
    class.define_private_method(
        "native_name",
        method!(|this: &RbFunction| this.get().map(|f| f.name().to_owned()), 0),
    )?;
    class.define_private_method(
        "native_signature",
        method!(|this: &RbFunction| this.get().map(|f| f.declaration()), 0),
    )?;
    let parameter_bytes = method!(|this: &RbFunction| this.get().map(|f| f.param_bytes()), 0);
    class.define_private_method("parameter_bytes", parameter_bytes)?;
    let context = method!(|this: &RbFunction| this.get().map(|f| RbContext::of(f.context().clone())), 0);
    class.define_private_method("native_context", context)?;
    class.define_private_method("native_handle", method!(|this: &RbFunction| this.0.peek().map_or(0, |f| f.raw().0), 0))
}
