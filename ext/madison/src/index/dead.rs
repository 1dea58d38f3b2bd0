//! The rows of a segment that have been deleted or replaced.

use std::sync::Arc;

/// Rows whose bits are copied together when one of them changes.
const CHUNK: usize = 1 << 15;

#[derive(Clone, Default)]
pub(super) struct Dead {
    chunks: Vec<Option<Arc<[u64; CHUNK / 64]>>>,
    count: usize,
}

impl Dead {
    pub fn len(&self) -> usize {
        self.count
    }

    #[inline]
    pub fn has(&self, row: usize) -> bool {
        let chunk = self.chunks.get(row / CHUNK).and_then(Option::as_ref);
        chunk.is_some_and(|bits| bits[row % CHUNK / 64] >> (row % 64) & 1 == 1)
    }

    pub fn add(&mut self, row: usize) {
        self.count += usize::from(!self.has(row));
        self.chunks.resize(self.chunks.len().max(row / CHUNK + 1), None);
        let chunk = self.chunks[row / CHUNK].get_or_insert_with(|| Arc::new([0; _]));
        Arc::make_mut(chunk)[row % CHUNK / 64] |= 1 << (row % 64);
    }

    pub fn rows(&self) -> impl Iterator<Item = usize> {
        (0..self.chunks.len() * CHUNK).filter(|&row| self.has(row))
    }
}
