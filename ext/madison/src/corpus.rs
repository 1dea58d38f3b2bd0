//! Rows, together with what has been built to search them.

use std::sync::Arc;

use crate::cache::Cache;
use crate::index::Index;
use crate::{Control, Result, Rows, cuda};

/// Indexed when first searched, and not again.
pub struct Corpus {
    rows: Rows,
    index: Cache<Vec<Index>>,
    pub(crate) cuda: cuda::Kept,
}

impl Corpus {
    pub fn new(rows: Rows) -> Self {
        Self { rows, index: Cache::default(), cuda: cuda::Kept::default() }
    }

    pub fn rows(&self) -> &Rows {
        &self.rows
    }

    pub(crate) fn index(&self, control: &Control) -> Result<Arc<Vec<Index>>> {
        self.index.get(|_| true, || Index::build_pieces(&self.rows, |rows| rows, control))
    }
}
