//! `CUFunction`.

use std::cell::OnceCell;
use std::sync::Arc;

use magnus::{Module, RArray, RString, Ruby, Value, method};
use sgc_cuda::{Args, Error, Function, Geometry, status};

use crate::context::RbContext;
use crate::launch::{self, Kernel, Launcher, dimensions};
use crate::support::error::{Result, expected};
use crate::support::options::Options;
use crate::support::{bytes, handle, scalar, typed};
use crate::{arguments, stream};

/// It is filled once at most, so a launch can borrow from it.
#[derive(Default)]
#[magnus::wrap(class = "SGC::CU::CUFunction", free_immediately)]
pub struct RbFunction(OnceCell<Kernel>);

impl RbFunction {
    pub fn of(function: Arc<Function>) -> Self {
        Self(Kernel::new(function).into())
    }

    #[inline]
    fn kernel(&self) -> Result<&Kernel> {
        let empty = || Error::cuda(status::INVALID_HANDLE, "this CUFunction is an empty handle; use CUModule#function");
        Ok(self.0.get().ok_or_else(empty)?)
    }

    fn get(&self) -> Result<&Function> {
        Ok(&self.kernel()?.function)
    }

    fn copy(&self, other: &Self) {
        other.0.get().inspect(|&kernel| _ = self.0.set(kernel.clone()));
    }

    fn call(ruby: &Ruby, this: Value, values: &[Value]) -> Result<()> {
        let kernel = typed::inside::<Self>(&this).ok_or_else(|| expected("a CUFunction", this))?.kernel()?;
        let (values, plan) = kernel.plan(ruby, values)?;
        kernel.launch(ruby, &plan, values)
    }

    fn bind(ruby: &Ruby, this: &Self, values: &[Value]) -> Result<Launcher> {
        let kernel = this.kernel()?.clone();
        kernel.function.check()?;
        match kernel.plan(ruby, values)? {
            ([], plan) => Ok(Launcher { kernel, plan }),
            _ => {
                Err(Error::Argument("bind takes only keywords; give the arguments to the launcher's call".into())
                    .into())
            }
        }
    }

    /// The original API's launch: the caller has packed the parameters, and `pointers` are those among them.
    fn launch_packed(ruby: &Ruby, this: &Self, packed: RString, pointers: RArray, options: Options) -> Result<()> {
        let function = this.get()?;
        let geometry = Geometry {
            grid: dimensions(options.get("grid")?, "grid")?,
            block: dimensions(options.get("block")?, "block")?,
            shared: scalar::size32(options.get("shared")?, "shared")?,
            cooperative: false,
            cluster: None,
        };
        let stream = stream::original(ruby, options.get("stream")?, function.context())?;
        let mut args = Args::new();
        bytes::with_string(packed, |packed| _ = args.bytes(packed, 1));
        for pointer in pointers {
            arguments::hold(ruby, pointer, &mut args)?;
        }
        Ok(stream.launch(function, geometry, &args)?)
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

pub fn init(ruby: &Ruby) -> std::result::Result<(), magnus::Error> {
    let class = handle::define::<RbFunction>(ruby, "CUFunction")?;
    launch::init(ruby, class)?;
    class.define_private_method("initialize_copy", method!(RbFunction::copy, 1))?;
    class.define_private_method("empty_handle?", method!(|this: &RbFunction| this.0.get().is_none(), 0))?;
    class.define_method("bind", method!(RbFunction::bind, -1))?;
    class.define_method("call", method!(RbFunction::call, -1))?;
    class.define_private_method("launch_packed", method!(RbFunction::launch_packed, 3))?;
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
    class.define_private_method("native_handle", method!(|this: &RbFunction| this.get().map_or(0, |f| f.raw().0), 0))
}
