//! Rows and their index in device memory.

use std::ops::Range;
use std::sync::Arc;

use bytemuck::Pod;
use sgc_cuda::{Allocation, Args, Context, Span, Stream};

use super::layout;
use crate::index::{Index, LEVELS};
use crate::rows::{Entry, Row};
use crate::{Control, Result, Rows};

/// What a row and an entry take on the device as queries, and at most as part of a corpus.
pub(super) const QUERY_BYTES: (usize, usize) = (size_of::<Row>(), size_of::<Entry>());
pub(super) const CORPUS_BYTES: (usize, usize) = (QUERY_BYTES.0 + LEVELS, QUERY_BYTES.1 + 3 * size_of::<u32>());
/// What each piece of a corpus takes for each key of the whole.
pub(super) const KEY_BYTES: usize = size_of::<u32>() + size_of::<f32>();

/// Uploads between checks for cancellation.
const STEP: usize = 64 << 20;

/// Arrays on the device, which a launch must hold.
#[derive(Clone, Default)]
pub(super) struct Arrays(Vec<Arc<Allocation>>);

impl Arrays {
    /// Gives the copy's address.
    fn add<T: Pod>(&mut self, context: &Arc<Context>, items: &[T], control: &Control) -> Result<u64> {
        let bytes: &[u8] = bytemuck::cast_slice(items);
        let allocation = Allocation::pooled(context, bytes.len() as u64)?;
        for (step, bytes) in bytes.chunks(STEP).enumerate() {
            control.check()?;
            let span = Span::device(&allocation, (step * STEP) as u64, bytes.len() as u64)?;
            Stream::default_of(context).upload(&span, bytes)?;
        }
        let address = allocation.address();
        self.0.push(allocation);
        Ok(address)
    }

    pub fn hold(&self, args: &mut Args) {
        for allocation in &self.0 {
            args.hold(allocation);
        }
    }
}

#[derive(Clone)]
pub(super) struct DeviceRows {
    pub layout: layout::Rows,
    pub arrays: Arrays,
}

impl DeviceRows {
    /// Uploads a range of a matrix's rows, of which `rows` are those from number `first` on.
    pub fn new(
        context: &Arc<Context>,
        rows: &Rows,
        first: usize,
        range: Range<usize>,
        control: &Control,
    ) -> Result<Self> {
        let local = range.start - first..range.end - first;
        let (span, mut arrays) = (rows.span(local.clone()), Arrays::default());
        let layout = layout::Rows {
            rows: arrays.add(context, &rows.rows[local], control)?,
            first_entry: span.start as u64,
            entries: arrays.add(context, &rows.entries[span], control)?,
            first: range.start as u32,
            count: range.len() as u32,
        };
        Ok(Self { layout, arrays })
    }

    /// Some of these rows, by their numbers in the whole matrix.
    pub fn part(&self, range: Range<usize>) -> layout::Rows {
        let skipped = (range.start - self.layout.first as usize) * size_of::<Row>();
        let (first, count) = (range.start as u32, range.len() as u32);
        layout::Rows { rows: self.layout.rows + skipped as u64, first, count, ..self.layout }
    }
}

/// A range of a corpus's rows, with its index.
pub(crate) struct Piece {
    pub(super) context: u64,
    pub(super) rows: DeviceRows,
    pub(super) index: layout::Index,
    /// The fewest lanes that should share the scoring of a row.
    pub(super) lanes: u32,
    pub(super) entries: usize,
}

impl Piece {
    pub(super) fn new(context: &Arc<Context>, corpus: &Rows, index: &Index, control: &Control) -> Result<Self> {
        let mut rows = DeviceRows::new(context, corpus, 0, index.rows.clone(), control)?;
        let arrays = &mut rows.arrays;
        let layout = layout::Index {
            starts: arrays.add(context, &index.starts, control)?,
            postings: arrays.add(context, &index.postings, control)?,
            posting_rows: arrays.add(context, &index.posting_rows, control)?,
            tile_ends: arrays.add(context, &index.tile_ends, control)?,
            peaks: arrays.add(context, &index.peaks, control)?,
            heads: arrays.add(context, &index.heads, control)?,
            tabled: index.tabled as u32,
            tiles: index.tiles() as u32,
        };
        let entries = index.postings.len();
        let lanes = (entries / index.rows.len() / 8).clamp(1, 32).next_power_of_two() as u32;
        Ok(Self { context: context.id(), rows, index: layout, lanes, entries })
    }
}
