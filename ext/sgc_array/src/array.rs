//! An array: a layout over shared storage.

use std::sync::Arc;

use sgc_cuda::sync::Slot;
use sgc_cuda::{Allocation, Context, DType, Error, HostMemory, Result, Span, Stream};

use crate::expression::Expression;
use crate::layout::{Layout, Pick, checked_size};
use crate::storage::{Contents, Storage};
use crate::view::View;

#[derive(Clone)]
pub struct Array {
    pub(crate) storage: Arc<Storage>,
    pub(crate) layout: Layout,
}

impl Array {
    /// New memory, not initialised.
    pub fn empty(context: &Arc<Context>, shape: &[u64], dtype: DType, managed: bool) -> Result<Self> {
        let bytes = checked_size(shape)? * dtype.size() as u64;
        let allocation =
            if managed { Allocation::managed(context, bytes) } else { Allocation::pooled(context, bytes) }?;
        let storage = Storage::new(context, dtype, Contents::Ready(allocation), managed, false);
        Ok(Self { storage, layout: Layout::contiguous(shape) })
    }

    /// An array of packed little-endian elements. They are uploaded now, even while a graph is being captured.
    pub fn upload(context: &Arc<Context>, bytes: &[u8], shape: &[u64], dtype: DType, managed: bool) -> Result<Self> {
        let (needed, given) = (checked_size(shape)? * dtype.size() as u64, bytes.len());
        if given as u64 != needed {
            return Err(Error::Argument(format!("the shape {shape:?} of {dtype} takes {needed} bytes, not {given}")));
        }
        let array = Self::empty(context, shape, dtype, managed)?;
        let stream = Stream::default_of(context);
        stream.upload(&array.view(&stream)?.span()?, bytes)?;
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
        let stream = Stream::default_of(context);
        stream.copy(&array.view(&stream)?.span()?, &Span::host(buffer, 0, array.byte_size())?)?;
        stream.synchronize()?;
        Ok(array)
    }

    /// Takes over memory that work on `stream` fills.
    pub(crate) fn adopt(stream: &Stream, View { allocation, dtype, layout }: View) -> Self {
        let storage = Storage::new(stream.context(), dtype, Contents::Ready(allocation), false, stream.is_capture());
        Self { storage, layout }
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

    /// Whether the elements are yet to be computed.
    pub fn is_pending(&self) -> bool {
        matches!(self.storage.contents(), Contents::Pending(_))
    }

    pub fn is_freed(&self) -> bool {
        matches!(self.storage.contents(), Contents::Freed)
    }

    /// Lets go of the memory, for this array and every view that shares it.
    pub fn free(&self) {
        self.storage.free();
    }

    fn with_layout(&self, layout: Layout) -> Result<Self> {
        self.storage.ensure_usable()?;
        Ok(Self { storage: self.storage.clone(), layout })
    }

    pub fn slice(&self, picks: &[Pick]) -> Result<Self> {
        self.with_layout(self.layout.sliced(picks)?)
    }

    pub fn permute(&self, axes: &[usize]) -> Result<Self> {
        self.with_layout(self.layout.permuted(axes)?)
    }

    /// A view of a contiguous array in another shape.
    pub fn reshape(&self, shape: &[u64]) -> Result<Self> {
        self.with_layout(self.layout.reshaped(shape)?)
    }

    /// Checks that work on `stream` can use this array, and exposes it if that work is part of a graph.
    fn join(&self, stream: &Stream) -> Result<()> {
        if !Arc::ptr_eq(self.context(), stream.context()) {
            self.storage.ensure_usable()?;
            stream.context().check()?;
            return Err(Error::Argument(
                "the arrays belong to different contexts; copy one over with DeviceArray.from(array)".into(),
            ));
        }
        if stream.is_capture() {
            self.storage.writable(true)?;
        }
        Ok(())
    }

    /// The present elements, whatever happens to the array later.
    pub(crate) fn expression(&self, stream: &Stream) -> Result<Expression> {
        self.join(stream)?;
        Ok(Expression { root: self.storage.read(&self.layout)?, shape: self.layout.shape.clone() })
    }

    pub(crate) fn view(&self, stream: &Stream) -> Result<View> {
        self.join(stream)?;
        Ok(View { allocation: self.storage.memory()?, dtype: self.dtype(), layout: self.layout.clone() })
    }

    pub(crate) fn writable_view(&self, stream: &Stream) -> Result<View> {
        self.join(stream)?;
        Ok(View { allocation: self.storage.writable(false)?, dtype: self.dtype(), layout: self.layout.clone() })
    }

    /// The elements side by side in `dtype`, copied only if they are not so already.
    pub(crate) fn packed(&self, stream: &Stream, dtype: DType) -> Result<View> {
        if self.is_contiguous() && self.dtype() == dtype {
            return self.view(stream);
        }
        let Expression { root, shape } = self.expression(stream)?;
        Expression { root: root.cast(dtype), shape }.evaluate(stream)
    }

    /// Queues whatever work is pending for these elements.
    pub fn evaluate(&self) -> Result<()> {
        self.storage.memory().map(drop)
    }

    /// The bytes of the elements in row-major order, to be read at once.
    pub fn readable_span(&self, stream: &Stream) -> Result<Span> {
        self.packed(stream, self.dtype())?.span()
    }

    fn ensure_contiguous(&self) -> Result<()> {
        if self.is_contiguous() {
            return Ok(());
        }
        self.storage.ensure_usable()?;
        Err(Error::Argument(format!(
            "this DeviceArray is a strided view (shape {:?}, strides {:?}), which a pointer cannot describe; \
             pass `view.contiguous`, and copy results back with `view.store`",
            self.layout.shape, self.layout.strides
        )))
    }

    /// The memory of a contiguous array, for a kernel or copy that may write to it. One in a graph must `expose` it.
    #[inline]
    pub fn writable_memory(&self, expose: bool) -> Result<Arc<Allocation>> {
        self.ensure_contiguous()?;
        self.storage.writable(expose)
    }

    /// The address of a contiguous array that a kernel on the context's default stream may write with no more ado.
    #[inline(always)]
    pub fn settled_address(&self, context: &Arc<Context>) -> Option<u64> {
        let usable = Arc::ptr_eq(self.context(), context) && self.is_contiguous();
        Some(usable.then(|| self.storage.settled_address())?? + self.byte_offset())
    }

    /// The memory of a contiguous array, for a pointer through which it may change at any time.
    pub fn lend(&self) -> Result<Arc<Slot<Allocation>>> {
        self.ensure_contiguous()?;
        self.storage.lend()
    }

    /// All the memory that this array shares with its views.
    pub fn whole_span(&self) -> Result<Span> {
        Ok(Span::whole(&self.storage.memory()?))
    }
}
