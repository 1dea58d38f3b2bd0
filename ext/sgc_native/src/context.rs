//! `CUContext`, and the stack of them.

use std::sync::Arc;

use magnus::{Module, Object, Ruby, Value, function, method};
use sgc_cuda::driver::ContextSetting;
use sgc_cuda::{Context, Error, Stream, status};

use crate::device::{self, RbDevice};
use crate::support::error::Result;
use crate::support::handle::{Handle, define_handle};
use crate::support::{classes, current, scalar};

#[derive(Default)]
#[magnus::wrap(class = "SGC::CU::CUContext", free_immediately)]
pub struct RbContext(Handle<Arc<Context>>);

fn invalid(message: &str) -> Error {
    Error::cuda(status::INVALID_CONTEXT, message)
}

impl RbContext {
    pub fn of(context: Arc<Context>) -> Self {
        Self(Handle::of(context))
    }

    fn get(&self) -> Result<Arc<Context>> {
        let context =
            self.0.peek().ok_or_else(|| invalid("this CUContext is an empty handle; use CUContext.create"))?;
        context.check()?;
        Ok(context)
    }

    fn create(ruby: &Ruby, this: &Self, flags: Value, device: &RbDevice) -> Result<()> {
        let stack = current::stack(ruby)?;
        let context = Context::create(device.get()?, scalar::number(flags, "flags")?)?;
        stack.push(context.clone());
        this.0.replace(Some(context));
        Ok(())
    }

    /// Destroys or detaches. A context that ends while current leaves the stack.
    fn end(ruby: &Ruby, this: &Self, detach: bool) -> Result<()> {
        let (stack, context) = (current::stack(ruby)?, this.get()?);
        let ended = if detach { context.detach() } else { context.destroy() };
        while !context.is_alive() && stack.top().is_some_and(|top| Arc::ptr_eq(&top, &context)) {
            stack.pop();
        }
        Ok(ended?)
    }

    fn push(ruby: &Ruby, this: &Self) -> Result<()> {
        current::stack(ruby)?.push(this.get()?);
        Ok(())
    }

    fn is_same(&self, other: &Self) -> bool {
        self.0.peek().zip(other.0.peek()).is_some_and(|(ours, theirs)| Arc::ptr_eq(&ours, &theirs))
    }

    /// An empty handle only takes the top one off.
    fn make_current(ruby: &Ruby, this: &Self) -> Result<()> {
        let (stack, context) = (current::stack(ruby)?, this.0.peek().map(|_| this.get()).transpose()?);
        stack.pop();
        context.into_iter().for_each(|context| stack.push(context));
        Ok(())
    }

    fn setting(&self, limit: Value) -> Result<u64> {
        Ok(self.get()?.get(setting(limit)?)?)
    }

    fn set_setting(&self, limit: Value, value: Value) -> Result<()> {
        let value = match setting(limit)? {
            ContextSetting::Limit(_) => scalar::size(value, "a limit")?,
            _ => scalar::number(value, "the cache configuration")?.into(),
        };
        Ok(self.get()?.set(setting(limit)?, value)?)
    }

    fn peer_access(&self, peer: &Self, enable: bool) -> Result<()> {
        Ok(self.get()?.set_peer_access(&*peer.get()?, enable)?)
    }
}

/// A limit's number, or nil for the cache configuration.
fn setting(limit: Value) -> Result<ContextSetting> {
    use magnus::value::ReprValue;
    if limit.is_nil() {
        Ok(ContextSetting::CacheConfig)
    } else {
        scalar::number(limit, "a limit").map(ContextSetting::Limit)
    }
}

fn primary_context(device: &RbDevice) -> Result<RbContext> {
    Ok(RbContext::of(Context::primary(device.get()?)?))
}

fn pop(ruby: &Ruby) -> Result<RbContext> {
    let context = current::stack(ruby)?.pop().ok_or_else(|| invalid("this thread has no current context to pop"))?;
    Ok(RbContext::of(context))
}

/// The top of the stack, unless a reset has ended it.
fn thread_context(ruby: &Ruby) -> Result<Option<RbContext>> {
    match current::stack(ruby)?.top() {
        Some(_) => Ok(Some(RbContext::of(current::context(ruby)?))),
        None => Ok(None),
    }
}

fn runtime_device(ruby: &Ruby) -> Result<i32> {
    let chosen = current::of_thread(ruby)?.device.get();
    Ok(current::stack(ruby)?.top().map_or(chosen, |context| context.device().ordinal()))
}

/// As in CUDA, choosing a device puts its primary context in place of the current one.
fn set_runtime_device(ruby: &Ruby, ordinal: Value) -> Result<()> {
    let (stack, device) = (current::stack(ruby)?, device::numbered(ordinal)?);
    if stack.top().is_some() {
        let context = Context::primary(device)?;
        stack.pop();
        stack.push(context);
    }
    current::of_thread(ruby)?.device.set(device.ordinal());
    Ok(())
}

/// Binds a method that only forwards to the context.
macro_rules! forward {
    ($class:expr, $name:literal, |$context:ident| $call:expr) => {{
        fn forward(this: &RbContext) -> Result<impl magnus::IntoValue + use<>> {
            let $context = this.get()?;
            Ok($call?)
        }
        $class.define_private_method($name, method!(forward, 0))?
    }};
}

pub fn init(ruby: &Ruby) -> std::result::Result<(), magnus::Error> {
    let native = classes::native(ruby)?;
    native.define_singleton_method("context", function!(|ruby: &Ruby| current::context(ruby).map(RbContext::of), 0))?;
    native.define_singleton_method("thread_context", function!(thread_context, 0))?;
    native.define_singleton_method("primary_context", function!(primary_context, 1))?;
    native.define_singleton_method("pop_context", function!(pop, 0))?;
    native.define_singleton_method("open_context_block", function!(current::open_context_block, 0))?;
    native.define_singleton_method("close_context_block", function!(current::close_context_block, 1))?;
    native.define_singleton_method("runtime_device", function!(runtime_device, 0))?;
    native.define_singleton_method("runtime_device=", function!(set_runtime_device, 1))?;

    let class = define_handle!(ruby, "CUContext", RbContext);
    class.define_private_method("native_create", method!(RbContext::create, 2))?;
    class.define_private_method("native_end", method!(RbContext::end, 1))?;
    class.define_private_method("native_push", method!(RbContext::push, 0))?;
    class.define_private_method("same_as?", method!(RbContext::is_same, 1))?;
    class.define_private_method("make_current", method!(RbContext::make_current, 0))?;
    class.define_private_method("setting", method!(RbContext::setting, 1))?;
    class.define_private_method("set_setting", method!(RbContext::set_setting, 2))?;
    class.define_private_method("peer_access", method!(RbContext::peer_access, 2))?;
    class.define_private_method(
        "native_handle",
        method!(|this: &RbContext| this.0.peek().map_or(0, |c| c.raw().0), 0),
    )?;
    class.define_private_method(
        "native_alive?",
        method!(|this: &RbContext| this.0.peek().is_some_and(|c| c.is_alive()), 0),
    )?;
    class.define_private_method(
        "native_device",
        method!(|this: &RbContext| this.get().map(|c| RbDevice::of(c.device())), 0),
    )?;
    forward!(class, "native_attach", |context| context.attach());
    forward!(class, "native_api_version", |context| context.get(ContextSetting::ApiVersion));
    forward!(class, "native_synchronize", |context| context.synchronize());
    forward!(class, "memory_info", |context| context.memory_info());
    forward!(class, "trim", |context| context.trim());
    forward!(class, "stream_priorities", |context| Stream::priorities(&context));
    Ok(())
}
