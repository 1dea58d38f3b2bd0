//! Rows, together with what has been built to search them.

use std::sync::Arc;

use crate::cache::Cache;
use crate::copies::Copies;
use crate::{Control, Result, Rows, cuda, native};

/// Indexed when first searched, and not again.
pub struct Corpus {
    rows: Rows,
    copies: Cache<Copies>,
    pub(crate) native: native::Kept,
    pub(crate) cuda: cuda::Kept,
}

impl Corpus {
    pub fn new(rows: Rows) -> Self {
        Self { rows, copies: Cache::default(), native: native::Kept::default(), cuda: cuda::Kept::default() }
    }

    pub fn rows(&self) -> &Rows {
        &self.rows
    }

    pub(crate) fn copies(&self, control: &Control) -> Result<Arc<Copies>> {
        self.copies.get(|_| true, || Copies::find(&self.rows, control))
    }
}
