//! Some records, indexed. docs/madison-format.md describes each array.

use super::store::{Array, Column, Strings, span};
use super::table::Table;
use crate::Result;
use crate::text::weight;

pub(super) struct Segment {
    pub ranks: Array<u64>,
    pub ids: Column,
    pub columns: Vec<Column>,
    /// For each scored field.
    pub lists: Vec<Lists>,
    /// For each row, a bit for each scored field that has tokens; and the distinct values of that.
    pub fields: Array<u32>,
    pub field_sets: Array<u32>,
    pub inverse_norms: Array<f64>,
    pub values: Array<f32>,
    pub exponents: Array<i32>,
}

/// One field's tokens, each with the rows that have it.
///
/// A row's value for a token is its count, times the token's weight, times the row's factor, in single precision.
pub(super) struct Lists {
    /// In order.
    pub tokens: Strings,
    pub ends: Array<u64>,
    pub rows: Array<u32>,
    pub counts: Array<u16>,
    pub factors: Array<f64>,
    /// Each row's factor times its inverse norm, which is enough to sift by.
    pub units: Array<f32>,
}

impl Lists {
    /// The rows that have a token, in order, and how often each has it.
    pub fn of(&self, token: &str) -> (&[u32], &[u16]) {
        let span = self.tokens.find(token.as_bytes()).map_or(0..0, |place| span(&self.ends, place));
        self.rows.get(span.clone()).zip(self.counts.get(span)).unwrap_or_default()
    }
}

impl Segment {
    pub fn len(&self) -> usize {
        self.ranks.len()
    }

    /// A token's weight, where these are the records that weights were taken from.
    pub fn weight(&self, field: usize, token: &str) -> f64 {
        weight(self.len(), self.lists[field].of(token).0.len() as u64)
    }

    /// Roughly the nanoseconds that indexing it again takes.
    pub fn cost(&self) -> usize {
        100 * self.columns.iter().map(|column| column.strings.bytes.len()).sum::<usize>()
            + 2 * self.values.len()
            + 300 * self.len()
    }

    pub fn copy_row(&self, row: usize, table: &mut Table) -> Result<()> {
        let (ours, theirs) = (self.columns.iter().chain([&self.ids]), table.columns.iter_mut().chain([&mut table.ids]));
        ours.zip(theirs).try_for_each(|(ours, theirs)| theirs.push(&String::from_utf8_lossy(ours.strings.get(row))))?;
        table.ranks.push(self.ranks[row]);
        let dimensions = table.vectors.dimensions;
        let push = |&exponent| table.vectors.push(&self.values[row * dimensions..][..dimensions], exponent);
        self.exponents.get(row).map_or(Ok(()), push)
    }
}
