//! An array: a layout over shared storage.

use std::borrow::Cow;
use std::sync::Arc;

use sgc_cuda::{Allocation, Context, DType, Error, HostMemory, Number, Result, Span, Stream};

use super::storage::Storage;
use crate::graph::{Node, Term, Work, complex_refusal};
use crate::layout::{Layout, Pick, checked_size};
use crate::schedule::Scheduler;
use crate::view::View;

#[derive(Clone)]
pub struct Array {
    pub(super) storage: Arc<Storage>,
    pub(super) layout: Layout,
}

#[derive(Clone, Copy)]
pub enum Operand<'a> {
    Array(&'a Array),
    Number(Number),
}

/// Elements in memory, which stay as they are while this is held.
pub(super) struct Held {
    node: Arc<Node>,
    pub layout: Layout,
}

impl Held {
    pub fn new(scheduler: Scheduler, node: Arc<Node>, layout: Layout) -> Result<Self> {
        scheduler.make_ready(&node).map(|()| Self { node, layout })
    }

    /// To be read on the scheduler's stream, inside [`Scheduler::steadily`].
    pub fn view(&self, scheduler: Scheduler) -> Result<View> {
        let allocation = scheduler.evaluate(&self.node)?;
        scheduler.stream.claim(&allocation, false)?;
        Ok(View { allocation, dtype: self.node.dtype, layout: self.layout.clone() })
    }
}

impl<'a> Operand<'a> {
    pub(super) fn array(&self) -> Option<&'a Array> {
        if let Self::Array(array) = self { Some(array) } else { None }
    }

    #[inline]
    pub(super) fn term(&self, stream: &Stream) -> Result<Term> {
        match self {
            Self::Array(array) => array.read(stream).map(Term::Node),
            Self::Number(number) => Ok(Term::Number(*number)),
        }
    }

    pub(super) fn is_exposed(&self) -> bool {
        self.array().is_some_and(Array::is_exposed)
    }
}

/// The stream for work that must be done now, even while a graph is being recorded.
pub(super) fn live(stream: &Stream) -> Cow<'_, Stream> {
    if stream.is_capture() { Cow::Owned(Stream::default_of(stream.context())) } else { Cow::Borrowed(stream) }
}

impl Array {
    /// New memory, not initialised.
    pub fn empty(context: &Arc<Context>, shape: &[u64], dtype: DType, managed: bool) -> Result<Self> {
        let bytes = checked_size(shape)? * dtype.size() as u64;
        let memory = if managed { Allocation::managed(context, bytes) } else { Allocation::pooled(context, bytes) }?;
        let storage = Storage::new(context, Node::ready(memory, dtype, shape.into()), managed, false);
        Ok(Self { storage, layout: Layout::contiguous(shape) })
    }

    /// An array of one axis over memory that others may change at any time.
    pub fn over(memory: Arc<Allocation>, dtype: DType) -> Self {
        let (context, shape) = (memory.context().clone(), [memory.len() / dtype.size() as u64]);
        let storage = Storage::new(&context, Node::ready(memory, dtype, shape[..].into()), false, true);
        Self { storage, layout: Layout::contiguous(&shape) }
    }

    /// An array of packed little-endian elements. They are uploaded now, even while a graph is being captured.
    pub fn upload(stream: &Stream, bytes: &[u8], shape: &[u64], dtype: DType, managed: bool) -> Result<Self> {
        let (needed, given) = (checked_size(shape)? * dtype.size() as u64, bytes.len());
        if given as u64 != needed {
            return Err(Error::Argument(format!("the shape {shape:?} of {dtype} takes {needed} bytes, not {given}")));
        }
        let (array, stream) = (Self::empty(stream.context(), shape, dtype, managed)?, live(stream));
        stream.upload(&array.claimed(&stream)?, bytes)?;
        Ok(array)
    }

    /// As [`Self::upload`], for the whole of a host buffer.
    pub fn upload_buffer(
        context: &Arc<Context>,
        buffer: &Arc<HostMemory>,
        dtype: DType,
        managed: bool,
    ) -> Result<Self> {
        let array = Self::empty(context, &[buffer.len() / dtype.size() as u64], dtype, managed)?;
        // Only the default stream is ordered after whatever may still be filling the buffer.
        let stream = Stream::default_of(context);
        stream.copy(&array.claimed(&stream)?, &Span::host(buffer, 0, array.byte_size())?)?;
        stream.synchronize()?;
        Ok(array)
    }

    fn claimed(&self, stream: &Stream) -> Result<Span> {
        let scheduler = Scheduler::new(stream);
        let memory = scheduler.evaluate(&self.storage.node()?)?;
        scheduler.stream.claim(&memory, true).map(|()| Span::whole(&memory))
    }

    /// An array of a new node, which is left for later unless it must be evaluated `at_once`.
    #[inline]
    pub(super) fn of(stream: &Stream, node: Arc<Node>, at_once: bool) -> Result<Self> {
        let (scheduler, layout) = (Scheduler::new(stream), Layout::contiguous(&node.shape));
        node.set_owned(true);
        // A result with more elements than the device has bytes should fail here, as it would have without fusion.
        if at_once || stream.is_capture() || node.size > stream.context().total_memory().max(1 << 28) {
            scheduler.make_ready(&node)?;
        } else {
            scheduler.defer(&node)?;
        }
        Ok(Self { storage: Storage::new(stream.context(), node, false, stream.is_capture()), layout })
    }

    /// A new array, whose memory `fill` writes unless it is empty. It sees the elements in the shape `seen_as`.
    pub(super) fn filled(
        stream: &Stream,
        (shape, dtype): (&[u64], DType),
        seen_as: &[u64],
        mut fill: impl FnMut(&View) -> Result<()>,
    ) -> Result<Self> {
        let view = Self::to_fill(stream, seen_as, dtype)?;
        if !view.allocation.is_empty() {
            Scheduler::steadily(|| fill(&view))?;
        }
        Self::of_filled(stream, view, shape)
    }

    /// New memory, which work on the stream may write.
    pub(super) fn to_fill(stream: &Stream, shape: &[u64], dtype: DType) -> Result<View> {
        let view = View::allocate(stream.context(), shape, dtype)?;
        stream.claim(&view.allocation, true).map(|()| view)
    }

    /// The array of such memory, in a shape with as many elements.
    pub(super) fn of_filled(stream: &Stream, view: View, shape: &[u64]) -> Result<Self> {
        checked_size(shape)?;
        Self::of(stream, Node::ready(view.allocation, view.dtype, shape.into()), true)
    }

    pub fn context(&self) -> &Arc<Context> {
        &self.storage.context
    }

    pub fn dtype(&self) -> DType {
        self.storage.dtype
    }

    pub fn shape(&self) -> &[u64] {
        &self.layout.shape
    }

    pub fn size(&self) -> u64 {
        self.layout.size()
    }

    #[inline]
    pub fn byte_size(&self) -> u64 {
        self.size() * self.dtype().size() as u64
    }

    #[inline]
    pub fn byte_offset(&self) -> u64 {
        self.layout.offset * self.dtype().size() as u64
    }

    #[inline]
    pub fn is_contiguous(&self) -> bool {
        self.layout.is_contiguous()
    }

    pub fn is_managed(&self) -> bool {
        self.storage.managed
    }

    /// Whether its memory can change unseen, through a pointer or a graph.
    #[inline]
    pub fn is_exposed(&self) -> bool {
        self.storage.is_exposed()
    }

    pub fn is_freed(&self) -> bool {
        self.storage.lock().node().is_err()
    }

    /// Lets go of the memory, for this array and every view that shares it.
    pub fn free(&self) {
        self.storage.free();
    }

    pub(super) fn with_layout(&self, layout: Layout) -> Result<Self> {
        self.context().check()?;
        self.storage.lock().node()?;
        Ok(Self { storage: self.storage.clone(), layout })
    }

    pub fn slice(&self, picks: &[Pick]) -> Result<Self> {
        self.with_layout(self.layout.sliced(picks)?)
    }

    pub fn permute(&self, axes: &[usize]) -> Result<Self> {
        self.with_layout(self.layout.permuted(axes)?)
    }

    /// A view of the diagonals of the last two axes.
    pub fn diagonal(&self) -> Result<Self> {
        self.with_layout(self.layout.diagonal()?)
    }

    /// Fails for complex elements, in the name of an operation.
    pub(super) fn check_real(&self, operation: &str) -> Result<()> {
        if self.dtype().is_complex() { Err(complex_refusal(operation)) } else { Ok(()) }
    }

    /// A view of a contiguous array in another shape.
    pub fn reshape(&self, shape: &[u64]) -> Result<Self> {
        self.with_layout(self.layout.reshaped(shape)?)
    }

    /// Checks that work on `stream` can use this array, and exposes it if that work is part of a graph.
    #[inline]
    pub(super) fn join(&self, stream: &Stream) -> Result<()> {
        if !Arc::ptr_eq(self.context(), stream.context()) {
            self.storage.node()?;
            stream.context().check()?;
            return Err(Error::Argument(
                "the arrays belong to different contexts; copy one over with DeviceArray.from(array)".into(),
            ));
        }
        if stream.is_capture() {
            self.storage.lend(Scheduler::new(&live(stream)), true)?;
        }
        Ok(())
    }

    /// The present elements, whatever happens to the array later. But if it is exposed, they must be used at once.
    #[inline]
    pub(super) fn read(&self, stream: &Stream) -> Result<Arc<Node>> {
        self.join(stream)?;
        let node = self.storage.reuse(Scheduler::new(stream))?;
        if node.shape[..] == *self.shape() && self.is_contiguous() { Ok(node) } else { self.read_copy(stream) }
    }

    /// As [`Self::read`], as a new node.
    pub(super) fn read_copy(&self, stream: &Stream) -> Result<Arc<Node>> {
        self.join(stream)?;
        self.storage.slice(Scheduler::new(stream), self.layout.span(), |whole| {
            let work = Work::View(Box::new(self.layout.clone()));
            Node::slice(work, self.dtype(), self.shape().into(), [whole].into_iter().collect())
        })
    }

    /// The elements where they lie. Those of a copy that has not been made yet lie in its original.
    pub(super) fn held(&self, stream: &Stream) -> Result<Held> {
        self.join(stream)?;
        let scheduler = Scheduler::new(stream);
        let (mut node, mut layout) = (self.storage.reuse(scheduler)?, self.layout.clone());
        if let Work::View(part) = &node.work
            && let Some(original) = node.operands().pop().filter(|original| original.is_ready() && part.is_contiguous())
        {
            layout.offset += part.offset;
            node = original;
        }
        Held::new(scheduler, node, layout)
    }

    /// A copy of the elements that nothing else can see, and so may be overwritten.
    pub(super) fn scratch_copy(&self, stream: &Stream, dtype: DType) -> Result<View> {
        let allocation = Scheduler::new(stream).evaluate(&self.read(stream)?.cast(dtype).copy_as(self.shape()))?;
        stream.claim(&allocation, true)?;
        Ok(View { allocation, dtype, layout: Layout::contiguous(self.shape()) })
    }

    /// The elements side by side, in `dtype` and `shape`. They are copied only if they are not so already.
    pub(super) fn packed(&self, stream: &Stream, dtype: DType, shape: &[u64]) -> Result<Held> {
        let whole = self.storage.node()?;
        if self.is_contiguous() && self.dtype() == dtype && (whole.is_ready() || whole.size == self.size()) {
            return self.reshape(shape)?.held(stream);
        }
        Held::new(Scheduler::new(stream), self.read(stream)?.cast(dtype), Layout::contiguous(shape))
    }
}
