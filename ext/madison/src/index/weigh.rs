//! From the texts of one scored field to its part of each record's vector.

use super::schema::Schema;
use super::segment::Segment;
use super::table::Table;
use crate::text::{Counts, weight};
use crate::{Control, Result};

pub(super) struct Field {
    pub counts: Counts,
    /// For each token.
    pub weights: Vec<f64>,
    /// What the field's part of a vector has as its norm.
    norm: f64,
}

impl Field {
    /// Each scored field of the tables. Weights are those of `fitted`, or else are taken from the tables themselves.
    pub fn all(schema: &Schema, tables: &[&Table], fitted: Option<&Segment>, control: &Control) -> Result<Vec<Self>> {
        let rows = tables.iter().map(|table| table.len()).sum();
        let field = |(number, (column, share)): (usize, (usize, f64))| {
            let texts: Vec<_> = tables.iter().map(|table| &table.columns[column]).collect();
            let mut counts = Counts::of(&texts, schema.tokens, control)?;
            let cells = counts.lists.iter_mut().flatten().flat_map(|draft| &mut draft.values);
            cells.for_each(|count| *count = count.min(u16::MAX.into()));
            let weights = match fitted {
                Some(fitted) => counts.tokens.iter().map(|token| fitted.weight(number, token)).collect(),
                None => counts.frequencies.iter().map(|&frequency| weight(rows, frequency)).collect(),
            };
            Ok(Self { counts, weights, norm: share.sqrt() })
        };
        schema.sources().into_iter().zip(schema.blend().0).enumerate().map(field).collect()
    }

    /// What gives a text's weighted counts the field's norm; 0 if it has no tokens.
    pub fn factor(&self, (ids, counts): (&[u32], &[f64])) -> f64 {
        let weighted = ids.iter().zip(counts).map(|(&id, count)| count * self.weights[id as usize]);
        if ids.is_empty() {
            0.0
        } else {
            weighted.fold(0.0, |sum, value| sum + value * value).sqrt().recip() * self.norm
        }
    }

    /// Each id of a text, with its value.
    pub fn values(&self, text: (&[u32], &[f64]), factor: f64) -> impl Iterator<Item = (u32, f64)> {
        text.0.iter().zip(text.1).map(move |(&id, &count)| (id, value(count, self.weights[id as usize], factor)))
    }
}

/// A component of a record's vector. It is in single precision, as a matrix's are.
#[inline]
pub(super) fn value(count: f64, weight: f64, factor: f64) -> f64 {
    f64::from((count * weight * factor) as f32)
}
