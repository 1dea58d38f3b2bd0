//! The ways to the elements from outside the graph: reading them out, and lending their memory.

use std::sync::Arc;

use sgc_cuda::sync::Slot;
use sgc_cuda::{Allocation, Context, DType, Error, Result, Span, Stream};

use super::handle::{Array, Held, live};
use crate::graph::Node;
use crate::layout::Layout;
use crate::schedule::Scheduler;

/// One element, in the low bytes.
#[derive(Clone, Copy)]
pub struct Element {
    pub dtype: DType,
    pub bytes: [u8; 16],
}

/// What an index or a product gives.
pub enum Selected {
    Element(Element),
    /// It shares the elements.
    View(Array),
    /// It has its own.
    Array(Array),
}

/// Elements in row-major order.
pub struct Elements(Held);

impl Elements {
    /// As [`Self::read`], into a slice of their length.
    pub fn download(&self, stream: &Stream, into: &mut [u8]) -> Result<()> {
        Scheduler::steadily(|| stream.download(&self.0.view(Scheduler::new(stream))?.span()?, into))
    }

    /// Waits for their bytes.
    pub fn read(&self, stream: &Stream, into: &Span) -> Result<()> {
        Scheduler::steadily(|| stream.read(&self.0.view(Scheduler::new(stream))?.span()?, into))
    }
}

impl Element {
    /// Waits for the value of a node that has one element.
    pub(super) fn of(stream: &Stream, node: Arc<Node>) -> Result<Self> {
        if stream.is_capture() || node.dtype.is_complex() {
            return Array::of(stream, node, true)?.item(stream);
        }
        Ok(Self::real(node.dtype, Scheduler::new(stream).element(&node, 0)?))
    }

    #[inline]
    fn real(dtype: DType, bytes: [u8; 8]) -> Self {
        Self { dtype, bytes: u128::from(u64::from_le_bytes(bytes)).to_le_bytes() }
    }

    /// The value of an integer.
    pub(super) fn integer(self) -> i128 {
        let unused = 64 - 8 * self.dtype.size() as u32;
        let high = (u128::from_le_bytes(self.bytes) as u64) << unused;
        if self.dtype.is_signed_integer() { (high as i64 >> unused).into() } else { (high >> unused).into() }
    }
}

impl Array {
    /// Queues whatever work is pending for these elements.
    pub fn evaluate(&self, stream: &Stream) -> Result<()> {
        let node = self.storage.node()?;
        node.note_reuse();
        if node.is_ready() {
            return Ok(());
        }
        let stream = if stream.is_capture() { &Stream::default_of(self.context()) } else { stream };
        Scheduler::new(stream).make_ready(&node)
    }

    /// The elements in row-major order, to be read out.
    pub fn elements(&self, stream: &Stream) -> Result<Elements> {
        self.packed(stream, self.dtype(), self.shape()).map(Elements)
    }

    /// Waits for the element of an array that has just one. Of pending work, it computes no more than that.
    pub fn item(&self, stream: &Stream) -> Result<Element> {
        if self.size() != 1 {
            return Err(Error::Argument(format!("an array of shape {:?} is not one element", self.shape())));
        }
        self.element_at(stream, self.layout.offset)
    }

    /// As [`Self::item`], for the element that one index or an index for each axis names. `None` if they name none.
    #[inline]
    pub fn element(&self, stream: &Stream, indices: &[i64]) -> Option<Result<Element>> {
        Some(self.element_at(stream, self.layout.offset_at(indices)?))
    }

    fn element_at(&self, stream: &Stream, offset: u64) -> Result<Element> {
        self.join(stream)?;
        let (scheduler, mut element) = (Scheduler::new(stream), Element { dtype: self.dtype(), bytes: [0; 16] });
        let whole = self.storage.reuse(scheduler)?;
        if whole.is_ready() || stream.is_capture() {
            let size = self.dtype().size() as u64;
            Scheduler::steadily(|| {
                let memory = scheduler.evaluate(&whole)?;
                stream.claim(&memory, false)?;
                stream.download(&Span::device(&memory, offset * size, size)?, &mut element.bytes[..size as usize])
            })?;
        } else if self.dtype().is_complex() {
            element = Element::of(stream, whole.view(Layout { offset, ..Layout::contiguous(&[]) }))?;
        } else {
            element = Element::real(self.dtype(), scheduler.element(&whole, offset)?);
        }
        Ok(element)
    }

    fn ensure_contiguous(&self) -> Result<()> {
        if self.is_contiguous() {
            return Ok(());
        }
        self.storage.node()?;
        Err(Error::Argument(format!(
            "this DeviceArray is a strided view (shape {:?}, strides {:?}), which a pointer cannot describe; \
             pass `view.contiguous`, and copy results back with `view.store`",
            self.layout.shape, self.layout.strides
        )))
    }

    /// The memory of a contiguous array, for a kernel or copy that may write to it. One in a graph must `expose` it.
    ///
    /// Whatever must be done first is queued on the `current` stream.
    #[inline]
    pub fn writable_memory(&self, expose: bool, current: Option<&Stream>) -> Result<Arc<Allocation>> {
        self.ensure_contiguous()?;
        self.strided_memory(expose, current)
    }

    /// The same for any array, for a kernel that is also given the strides.
    #[inline]
    pub fn strided_memory(&self, expose: bool, current: Option<&Stream>) -> Result<Arc<Allocation>> {
        if let Some(memory) = self.storage.try_lend(expose, false)? {
            return Ok(memory);
        }
        let stream = Stream::within(current.filter(|stream| !stream.is_capture()), self.context()).for_arrays();
        self.storage.lend(Scheduler::new(&stream), expose)
    }

    /// The address of a contiguous array that a kernel on the context's default stream may write with no more ado.
    #[inline(always)]
    pub fn settled_address(&self, context: &Arc<Context>) -> Option<u64> {
        self.is_contiguous().then(|| self.settled_start(context))?
    }

    /// The same for the first element of any array.
    #[inline(always)]
    pub fn settled_start(&self, context: &Arc<Context>) -> Option<u64> {
        Some(Arc::ptr_eq(self.context(), context).then(|| self.storage.settled_address())?? + self.byte_offset())
    }

    /// Whether it is ready, and as large as its memory.
    pub fn is_whole(&self) -> bool {
        self.storage.node().ok().and_then(|node| node.memory()).is_some_and(|memory| memory.len() == self.byte_size())
    }

    /// The memory of a contiguous array, for a pointer through which it may change at any time.
    pub fn lend(&self) -> Result<Arc<Slot<Allocation>>> {
        let memory = self.writable_memory(true, None)?;
        let mut state = self.storage.lock();
        state.node()?;
        Ok(state.lent.get_or_insert_with(|| Arc::new(Slot::new(memory))).clone())
    }

    /// All the memory that this array shares with its views.
    pub fn whole_span(&self, stream: &Stream) -> Result<Span> {
        Ok(Span::whole(&Scheduler::new(&live(stream)).evaluate(&self.storage.node()?)?))
    }
}
