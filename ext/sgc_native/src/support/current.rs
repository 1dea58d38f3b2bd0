//! The context stack and the current stream.
//!
//! A Ruby thread has one of each, kept with the Thread since Ruby reuses native ones. Its first fiber changes them, and
//! every fiber sees them. Any other fiber that opens a block gets its own until the block ends, as it may be suspended
//! there while others run.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use magnus::typed_data::Obj;
use magnus::value::LazyId;
use magnus::{Object, Ruby};
use sgc_cuda::{Context, Device, Stream};

use super::error::Result;
use super::{classes, fibers};

/// Not a name that Ruby code can spell as an instance variable.
static KEY: LazyId = LazyId::new("__sgc_scope__");

/// Scopes with a current stream. While there are none, a launch need not look up its own.
static WITH_STREAM: AtomicUsize = AtomicUsize::new(0);

#[derive(Default)]
#[magnus::wrap(class = "SGC::Native::Scope", free_immediately)]
pub struct Scope {
    contexts: RefCell<Vec<Arc<Context>>>,
    /// How many blocks of contexts are open.
    context_blocks: Cell<usize>,
    /// Whose primary context is used when the stack is empty. Only a thread's counts.
    pub device: Cell<i32>,
    stream: RefCell<Option<Stream>>,
}

impl Scope {
    pub fn top(&self) -> Option<Arc<Context>> {
        self.contexts.borrow().last().cloned()
    }

    pub fn push(&self, context: Arc<Context>) {
        self.contexts.borrow_mut().push(context);
    }

    pub fn pop(&self) -> Option<Arc<Context>> {
        self.contexts.borrow_mut().pop()
    }

    fn replace_stream(&self, stream: Option<Stream>) -> Option<Stream> {
        WITH_STREAM.fetch_add(stream.is_some().into(), Relaxed);
        let previous = self.stream.replace(stream);
        WITH_STREAM.fetch_sub(previous.is_some().into(), Relaxed);
        previous
    }
}

/// A fiber may be collected inside a block.
impl Drop for Scope {
    fn drop(&mut self) {
        self.replace_stream(None);
    }
}

pub fn of_thread(ruby: &Ruby) -> Result<Obj<Scope>> {
    let thread = ruby.thread_current();
    if let Some(scope) = thread.ivar_get::<_, Option<Obj<Scope>>>(*KEY)? {
        return Ok(scope);
    }
    let scope = ruby.obj_wrap(Scope::default());
    thread.ivar_set(*KEY, scope)?;
    Ok(scope)
}

/// The scope of the running fiber, if it has ever opened a block.
fn of_fiber(ruby: &Ruby) -> Result<Option<Obj<Scope>>> {
    Ok(ruby.fiber_current().ivar_get(*KEY)?)
}

/// The scope that the running fiber's blocks change.
fn own(ruby: &Ruby) -> Result<Obj<Scope>> {
    if let Some(scope) = of_fiber(ruby)? {
        return Ok(scope);
    }
    let scope = if fibers::is_first(ruby) { of_thread(ruby)? } else { ruby.obj_wrap(Scope::default()) };
    ruby.fiber_current().ivar_set(*KEY, scope)?;
    Ok(scope)
}

/// Whether the running fiber's blocks are the whole thread's.
pub fn in_first_fiber(ruby: &Ruby) -> Result<bool> {
    Ok(std::ptr::eq::<Scope>(&*own(ruby)?, &*of_thread(ruby)?))
}

/// The scope whose stack of contexts the running fiber uses.
pub fn stack(ruby: &Ruby) -> Result<Obj<Scope>> {
    of_fiber(ruby)?.filter(|scope| scope.context_blocks.get() > 0).map_or_else(|| of_thread(ruby), Ok)
}

/// Opens a block in which contexts are pushed, and gives the depth of the stack.
pub fn open_context_block(ruby: &Ruby) -> Result<usize> {
    let (scope, seen) = (own(ruby)?, stack(ruby)?.contexts.borrow().clone());
    let depth = seen.len();
    scope.contexts.replace(seen);
    scope.context_blocks.set(scope.context_blocks.get() + 1);
    Ok(depth)
}

/// Ends the innermost such block, and takes off what it left on the stack.
pub fn close_context_block(ruby: &Ruby, depth: usize) -> Result<()> {
    let scope = own(ruby)?;
    scope.contexts.borrow_mut().truncate(depth);
    scope.context_blocks.set(scope.context_blocks.get().saturating_sub(1));
    Ok(())
}

/// Makes a stream, or none, the running fiber's own, and gives the one before.
pub fn swap_stream(ruby: &Ruby, stream: Option<Stream>) -> Result<Option<Stream>> {
    Ok(own(ruby)?.replace_stream(stream))
}

/// The current context. Without one, or after a reset, a primary context is made current.
pub fn context(ruby: &Ruby) -> Result<Arc<Context>> {
    let stack = stack(ruby)?;
    let device = match stack.top() {
        Some(context) if context.is_alive() || !context.is_primary() => return Ok(context),
        Some(reset) => reset.device(),
        None => Device::get(of_thread(ruby)?.device.get())?,
    };
    let context = Context::primary(device)?;
    // Other fibers may have changed the stack while that waited.
    match stack.top() {
        Some(top) if top.is_alive() || !top.is_primary() => return Ok(context),
        Some(_) => drop(stack.pop()),
        None => {}
    }
    stack.push(context.clone());
    Ok(context)
}

/// Whether any thread or fiber is inside a `CUStream#use` or `CUGraph.capture` block.
#[inline(always)]
pub fn any_stream_block() -> bool {
    WITH_STREAM.load(Relaxed) > 0
}

/// The stream of the innermost `CUStream#use` or `CUGraph.capture` block.
#[inline]
pub fn block_stream(ruby: &Ruby) -> Result<Option<Stream>> {
    if any_stream_block() { find_block_stream(ruby) } else { Ok(None) }
}

fn find_block_stream(ruby: &Ruby) -> Result<Option<Stream>> {
    match of_fiber(ruby)?.and_then(|scope| scope.stream.borrow().clone()) {
        Some(stream) => Ok(Some(stream)),
        None => Ok(of_thread(ruby)?.stream.borrow().clone()),
    }
}

/// The stream for work in `context` that names none.
#[inline]
pub fn stream(ruby: &Ruby, context: &Arc<Context>) -> Result<Stream> {
    Ok(Stream::within(block_stream(ruby)?.as_ref(), context))
}

/// The stream that records the running fiber's work into a graph, if there is one.
#[inline]
pub fn capture(ruby: &Ruby) -> Result<Option<Stream>> {
    Ok(block_stream(ruby)?.filter(Stream::is_capture))
}

pub fn init(ruby: &Ruby) -> std::result::Result<(), magnus::Error> {
    classes::wrapping::<Scope>(ruby, "Scope").map(drop)
}
