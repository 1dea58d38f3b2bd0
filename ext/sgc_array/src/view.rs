//! Elements that exist in device memory.

use std::sync::Arc;

use sgc_cuda::{Allocation, Args, Context, DType, Result, Span};

use crate::layout::{Layout, checked_size};

#[derive(Clone)]
pub struct View {
    pub allocation: Arc<Allocation>,
    pub dtype: DType,
    pub layout: Layout,
}

impl View {
    /// New contiguous memory, not initialised.
    pub fn allocate(context: &Arc<Context>, shape: &[u64], dtype: DType) -> Result<Self> {
        let allocation = Allocation::pooled(context, checked_size(shape)? * dtype.size() as u64)?;
        Ok(Self { allocation, dtype, layout: Layout::contiguous(shape) })
    }

    pub fn byte_offset(&self) -> u64 {
        self.layout.offset * self.dtype.size() as u64
    }

    pub fn address(&self) -> u64 {
        self.allocation.address() + self.byte_offset()
    }

    /// The bytes of a contiguous view.
    pub fn span(&self) -> Result<Span> {
        debug_assert!(self.layout.is_contiguous());
        Span::device(&self.allocation, self.byte_offset(), self.layout.size() * self.dtype.size() as u64)
    }

    /// Appends a pointer to the first element.
    pub fn pack_pointer(&self, args: &mut Args) {
        args.memory(&self.allocation, self.byte_offset());
    }

    /// The same, or a null pointer.
    pub fn pack_optional(view: Option<&Self>, args: &mut Args) {
        match view {
            Some(view) => view.pack_pointer(args),
            None => _ = args.scalar(0u64),
        }
    }
}
