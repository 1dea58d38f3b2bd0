//! Records as they were given, column by column.

use super::schema::Schema;
use crate::{Error, Result, Texts, Vectors};

#[derive(Clone)]
pub struct Table {
    pub ids: Texts,
    /// As many as [`Schema::columns`].
    pub columns: Vec<Texts>,
    pub vectors: Vectors,
    /// Records are in the order of these, which decides ties. An index gives them out.
    pub(super) ranks: Vec<u64>,
}

impl Table {
    pub fn new(schema: &Schema) -> Self {
        let vectors = Vectors { dimensions: schema.dimensions, ..Vectors::default() };
        Self { ids: Texts::default(), columns: vec![Texts::default(); schema.columns()], vectors, ranks: Vec::new() }
    }

    pub(super) fn len(&self) -> usize {
        self.ids.len()
    }

    pub(super) fn check(&self, schema: &Schema) -> Result<()> {
        let vectors = if schema.dimensions == 0 { 0 } else { self.len() };
        let fits = self.columns.len() == schema.columns()
            && self.columns.iter().all(|column| column.len() == self.len())
            && (self.vectors.exponents.len(), self.vectors.dimensions) == (vectors, schema.dimensions);
        if fits { Ok(()) } else { Err(Error::Argument("the records do not have this index's fields".into())) }
    }

    /// Roughly the nanoseconds that indexing it takes.
    pub(super) fn cost(&self) -> usize {
        100 * self.columns.iter().map(Texts::bytesize).sum::<usize>() + 2 * self.vectors.values.len() + 300 * self.len()
    }

    /// Appends a row of another table.
    pub(super) fn push(&mut self, other: &Self, row: usize, rank: u64) -> Result<()> {
        let (ours, theirs) = (self.columns.iter_mut().chain([&mut self.ids]), other.columns.iter().chain([&other.ids]));
        ours.zip(theirs).try_for_each(|(ours, theirs)| ours.push(theirs.get(row).unwrap_or_default()))?;
        self.ranks.push(rank);
        let Vectors { dimensions, values, exponents } = &other.vectors;
        exponents
            .get(row)
            .map_or(Ok(()), |&exponent| self.vectors.push(&values[row * dimensions..][..*dimensions], exponent))
    }

    /// One row's values, if records have vectors.
    pub fn vector(&self, row: usize) -> Vec<f64> {
        let Vectors { dimensions, values, exponents } = &self.vectors;
        let scale = exponents.get(row).map_or(0.0, |&exponent| crate::dense::power_of_two(exponent));
        values.iter().skip(row * dimensions).take(*dimensions).map(|&value| f64::from(value) * scale).collect()
    }
}
