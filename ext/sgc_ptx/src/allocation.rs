//! One allocation or mapping of global memory, and what is known of its bytes.

use std::sync::Arc;

use crate::bytes::Bytes;
use crate::lost::LostBytes;
use crate::written::Written;

/// Memory that the embedder owns and that the host may touch too. Every range passed in is within `size`.
pub trait HostMemory: Send + Sync {
    /// Its size in bytes, which must not change.
    fn size(&self) -> usize;
    /// Copies out of it.
    fn read(&self, offset: usize, into: &mut [u8]);
    /// Copies into it.
    fn write(&self, offset: usize, from: &[u8]);
    /// Where its lost bytes are marked, so that the host and every mapping of it see the same marks.
    fn lost(&self) -> Arc<LostBytes>;
}

#[derive(Default)]
pub(crate) enum Storage {
    Owned(Bytes),
    Host(Arc<dyn HostMemory>),
    #[default]
    Freed,
}

#[derive(Default)]
pub(crate) struct Allocation {
    pub start: u64,
    pub size: usize,
    pub label: Box<str>,
    pub storage: Storage,
    pub lost: Option<Arc<LostBytes>>,
    pub written: Written,
}

impl Allocation {
    /// Its marks, unless no byte is lost.
    #[inline(always)]
    pub fn lost(&self) -> Option<&LostBytes> {
        self.lost.as_deref().filter(|lost| lost.any())
    }

    #[inline(always)]
    pub fn read(&self, offset: usize, into: &mut [u8]) {
        match &self.storage {
            Storage::Owned(bytes) => into.copy_from_slice(&bytes[offset..][..into.len()]),
            Storage::Host(host) => host.read(offset, into),
            Storage::Freed => {}
        }
    }

    #[inline(always)]
    pub fn write(&mut self, offset: usize, from: &[u8]) {
        self.write_unmarked(offset, from);
        self.written.mark(offset..offset + from.len());
    }

    /// The same, but the bytes do not count as written unless they did before.
    #[inline(always)]
    pub fn write_unmarked(&mut self, offset: usize, from: &[u8]) {
        match &mut self.storage {
            Storage::Owned(bytes) => bytes[offset..][..from.len()].copy_from_slice(from),
            Storage::Host(host) => host.write(offset, from),
            Storage::Freed => {}
        }
        self.lost().inspect(|lost| lost.restore(offset..offset + from.len()));
    }

    pub fn title(&self) -> String {
        title(self.start, self.size, &self.label)
    }
}

pub(crate) fn title(start: u64, size: usize, label: &str) -> String {
    format!("the {size}-byte {label} at {start:#x}")
}
