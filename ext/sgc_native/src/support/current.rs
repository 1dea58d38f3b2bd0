//! The context stack and the current stream. They belong to the Ruby thread, as Ruby reuses native ones.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use magnus::typed_data::Obj;
use magnus::value::LazyId;
use magnus::{Object, Ruby};
use sgc_cuda::{Context, Device, Stream};

use super::classes;
use super::error::Result;

/// Not a name that Ruby code can spell as an instance variable.
static KEY: LazyId = LazyId::new("__sgc_thread_state__");

/// Threads with a current stream. While there are none, a launch need not look up its thread's state.
static WITH_STREAM: AtomicUsize = AtomicUsize::new(0);

#[derive(Default)]
#[magnus::wrap(class = "SGC::Native::ThreadState", free_immediately)]
pub struct ThreadState {
    contexts: RefCell<Vec<Arc<Context>>>,
    /// Whose primary context is used when the stack is empty.
    pub device: Cell<i32>,
    stream: RefCell<Option<Stream>>,
}

impl ThreadState {
    pub fn top(&self) -> Option<Arc<Context>> {
        self.contexts.borrow().last().cloned()
    }

    pub fn push(&self, context: Arc<Context>) {
        self.contexts.borrow_mut().push(context);
    }

    pub fn pop(&self) -> Option<Arc<Context>> {
        self.contexts.borrow_mut().pop()
    }

    pub fn depth(&self) -> usize {
        self.contexts.borrow().len()
    }

    pub fn truncate(&self, depth: usize) {
        self.contexts.borrow_mut().truncate(depth);
    }

    pub fn replace_stream(&self, stream: Option<Stream>) -> Option<Stream> {
        WITH_STREAM.fetch_add(stream.is_some().into(), Relaxed);
        let previous = self.stream.replace(stream);
        WITH_STREAM.fetch_sub(previous.is_some().into(), Relaxed);
        previous
    }
}

pub fn state(ruby: &Ruby) -> Result<Obj<ThreadState>> {
    let thread = ruby.thread_current();
    if let Some(state) = thread.ivar_get::<_, Option<Obj<ThreadState>>>(*KEY)? {
        return Ok(state);
    }
    let state = ruby.obj_wrap(ThreadState::default());
    thread.ivar_set(*KEY, state)?;
    Ok(state)
}

/// The thread's current context. Without one, or after a reset, a primary context is made current.
pub fn context(ruby: &Ruby) -> Result<Arc<Context>> {
    let state = state(ruby)?;
    match state.top() {
        Some(context) if context.is_alive() || !context.is_primary() => Ok(context),
        stale => {
            let device =
                stale.as_ref().map_or_else(|| Device::get(state.device.get()), |context| Ok(context.device()))?;
            let context = device.primary_context()?;
            if stale.is_some() {
                state.pop();
            }
            state.push(context.clone());
            Ok(context)
        }
    }
}

/// The stream of the innermost `CUStream#use` or `CUGraph.capture` block.
#[inline]
pub fn block_stream(ruby: &Ruby) -> Result<Option<Stream>> {
    Ok(if WITH_STREAM.load(Relaxed) == 0 { None } else { state(ruby)?.stream.borrow().clone() })
}

/// The stream for work in `context` that names none.
#[inline]
pub fn stream(ruby: &Ruby, context: &Arc<Context>) -> Result<Stream> {
    // A capture is given even for another context, so that the work is refused rather than run at once.
    let own = block_stream(ruby)?.filter(|stream| stream.is_capture() || Arc::ptr_eq(stream.context(), context));
    Ok(own.unwrap_or_else(|| context.default_stream()))
}

/// The stream that records this thread's work into a graph, if there is one.
#[inline]
pub fn capture(ruby: &Ruby, _context: &Arc<Context>) -> Result<Option<Stream>> {
    Ok(block_stream(ruby)?.filter(Stream::is_capture))
}

pub fn init(ruby: &Ruby) -> std::result::Result<(), magnus::Error> {
    classes::wrapping::<ThreadState>(ruby, "ThreadState").map(drop)
}
