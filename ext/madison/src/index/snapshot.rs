//! An index at one moment.

use std::sync::Arc;

use super::dead::Dead;
use super::schema::Schema;
use super::segment::Segment;
use super::store::Array;
use super::table::Table;
use crate::{Control, Result};

#[derive(Clone)]
pub struct Snapshot {
    pub(super) schema: Arc<Schema>,
    /// The first holds the records that weights were taken from, and stays until they are taken again.
    pub(super) parts: Vec<Part>,
    pub(super) next_rank: u64,
    /// Records added, replaced or deleted since weights were taken.
    pub(super) changes: u64,
}

#[derive(Clone)]
pub(super) struct Part {
    pub segment: Arc<Segment>,
    pub dead: Arc<Dead>,
}

impl Part {
    pub fn new(segment: Segment) -> Self {
        Self { segment: Arc::new(segment), dead: Arc::default() }
    }

    pub fn len(&self) -> usize {
        self.segment.len() - self.dead.len()
    }
}

/// Where a record is: its part and its row there.
pub(super) type Place = (usize, usize);

impl Snapshot {
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    pub fn len(&self) -> usize {
        self.parts.iter().map(Part::len).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn has(&self, id: &str) -> bool {
        self.find(id).is_some()
    }

    /// A table of the one record, or of none.
    pub fn get(&self, id: &str) -> Result<Table> {
        self.table(self.find(id), &Control::default())
    }

    /// Roughly the bytes of the segments that `earlier` lacks.
    pub fn bytes_since(&self, earlier: &Self) -> usize {
        let is_new = |part: &&Part| !earlier.parts.iter().any(|old| Arc::ptr_eq(&old.segment, &part.segment));
        self.parts
            .iter()
            .filter(is_new)
            .map(|part| part.segment.cost() / 8 + size_of_val(&part.segment.values[..]))
            .sum()
    }

    /// Whether any of it is still in the file that it was read from.
    pub fn is_mapped(&self) -> bool {
        self.parts.iter().any(|part| matches!(part.segment.ranks, Array::Mapped(..)))
    }

    pub(super) fn fitted(&self) -> &Segment {
        &self.parts[0].segment
    }

    pub(super) fn find(&self, id: &str) -> Option<Place> {
        self.parts.iter().enumerate().find_map(|(number, part)| {
            let row = *part.segment.ids.rows_with(id.as_bytes()).first()? as usize;
            (!part.dead.has(row)).then_some((number, row))
        })
    }

    /// The living records of some parts.
    pub(super) fn places(&self, parts: impl IntoIterator<Item = usize>) -> impl Iterator<Item = Place> {
        parts.into_iter().flat_map(|number| {
            let Part { segment, dead } = &self.parts[number];
            (0..segment.len()).filter(|&row| !dead.has(row)).map(move |row| (number, row))
        })
    }

    pub(super) fn in_order(&self, places: impl Iterator<Item = Place>) -> impl Iterator<Item = Place> {
        let mut ranked: Vec<_> =
            places.map(|(part, row)| (self.parts[part].segment.ranks[row], part as u32, row as u32)).collect();
        ranked.sort_unstable();
        ranked.into_iter().map(|(_, part, row)| (part as usize, row as usize))
    }

    pub(super) fn table(&self, places: impl IntoIterator<Item = Place>, control: &Control) -> Result<Table> {
        let mut table = Table::new(&self.schema);
        for (part, row) in places {
            control.check()?;
            self.parts[part].segment.copy_row(row, &mut table)?;
        }
        Ok(table)
    }
}
