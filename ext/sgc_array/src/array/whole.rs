//! Arrays that are all of their memory, for a layer that keeps layouts of its own over them.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use sgc_cuda::{DType, Error, Number, Result, Stream, status};

use super::access::Element;
use super::handle::Array;
use crate::graph::Term;
use crate::layout::{Layout, checked_size};

impl Array {
    /// One number in every place. It takes no memory until it must.
    pub fn full(stream: &Stream, shape: &[u64], number: Number, dtype: DType) -> Result<Self> {
        checked_size(shape)?;
        Self::of(stream, Term::Number(number).into_node(dtype)?.copy_as(shape), false)
    }

    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    pub fn shares_memory_with(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.storage, &other.storage)
    }

    /// These elements as a whole array. It is a copy if this is only a part, or has been given out in this way before.
    #[inline]
    pub fn into_own(self, stream: &Stream) -> Result<Self> {
        let is_whole = self.is_contiguous() && self.layout.offset == 0 && self.storage.node()?.size == self.size();
        if is_whole && !self.storage.taken.swap(true, Relaxed) {
            return Ok(self);
        }
        self.cast(stream, self.dtype()).inspect(|copy| copy.storage.taken.store(true, Relaxed))
    }

    /// A view of a whole array, with the layout of a view of another that is as large.
    #[inline]
    pub fn seen_as(&self, layout: &Layout) -> Result<Self> {
        let (span, is_empty) = (layout.span(), layout.size() == 0);
        if !self.is_contiguous() || !(is_empty || (span.start() <= span.end() && *span.end() < self.size())) {
            return Err(Error::Argument(format!("{layout:?} is not a view of the shape {:?}", self.shape())));
        }
        Ok(Self { storage: self.storage.clone(), layout: layout.clone() })
    }

    /// A copy in the context of another stream. It waits for the elements.
    pub fn copy_to(&self, own: &Stream, other: &Stream) -> Result<Self> {
        let no_room = |()| Error::cuda(status::OUT_OF_MEMORY, "the host has no room to move an array");
        let mut bytes = bytemuck::try_zeroed_vec(self.byte_size() as usize).map_err(no_room)?;
        self.elements(own)?.download(own, &mut bytes)?;
        Self::upload(other, &bytes, self.shape(), self.dtype(), false)
    }

    /// The element at an offset in the memory, if that is the host's and is ready.
    #[inline]
    pub fn peek(&self, offset: u64) -> Option<Element> {
        let (dtype, mut found) = (self.dtype(), None);
        let read = || Some(self.storage.node().ok()?.memory()?.address());
        self.context().touch(self.storage.settled_address().or_else(read)?, &mut |memory| {
            found = memory.chunks_exact(dtype.size()).nth(offset as usize).map(|bytes| {
                let mut element = Element { dtype, bytes: [0; 16] };
                element.bytes[..bytes.len()].copy_from_slice(bytes);
                element
            });
        });
        found
    }

    /// Writes that element if, besides, no pending work reads the memory. Gives whether it has.
    #[inline]
    pub fn poke(&self, offset: u64, element: &[u8; 16]) -> bool {
        let (Some(address), size, mut done) = (self.storage.settled_address(), self.dtype().size(), false) else {
            return false;
        };
        self.context().touch(address, &mut |memory| {
            if let Some(bytes) = memory.chunks_exact_mut(size).nth(offset as usize) {
                bytes.copy_from_slice(&element[..size]);
                done = true;
            }
        });
        done
    }
}
