//! The results of a search, packed.

use std::ops::Range;

use crate::hit::Hit;
use crate::{Metric, Result, memory};

/// For each of a range of query rows, a list of corpus rows with their scores.
pub struct Neighbors {
    first: usize,
    ends: Vec<usize>,
    hits: Vec<Hit>,
    metric: Metric,
}

impl Neighbors {
    pub(crate) fn new(first: usize, metric: Metric) -> Self {
        Self { first, ends: Vec::new(), hits: Vec::new(), metric }
    }

    pub(crate) fn reserve(&mut self, rows: usize, hits: usize) -> Result<()> {
        memory::reserve(&mut self.ends, rows)?;
        memory::reserve(&mut self.hits, hits)
    }

    /// Adds the next row's list.
    pub(crate) fn push(&mut self, hits: &[Hit]) -> Result<()> {
        self.reserve(1, hits.len())?;
        self.hits.extend_from_slice(hits);
        self.ends.push(self.hits.len());
        Ok(())
    }

    /// Adds the rows that follow.
    pub(crate) fn append(&mut self, next: &Self) -> Result<()> {
        self.reserve(next.ends.len(), next.hits.len())?;
        self.ends.extend(next.ends.iter().map(|end| end + self.hits.len()));
        self.hits.extend_from_slice(&next.hits);
        Ok(())
    }

    pub(crate) fn hits(&self, row: usize) -> &[Hit] {
        if !self.rows().contains(&row) {
            return &[];
        }
        let place = row - self.first;
        &self.hits[place.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[place]]
    }

    /// The query rows covered.
    pub fn rows(&self) -> Range<usize> {
        self.first..self.first + self.ends.len()
    }

    /// The length of all the lists together.
    pub fn total(&self) -> usize {
        self.hits.len()
    }

    /// The corpus rows found for query `row`, with their scores; none for a row that is not covered.
    pub fn of(&self, row: usize) -> impl ExactSizeIterator<Item = (usize, f64)> {
        self.hits(row).iter().map(|hit| (hit.row(), self.metric.finish(hit.score())))
    }

    pub fn bytesize(&self) -> usize {
        size_of_val(&self.ends[..]) + size_of_val(&self.hits[..])
    }
}
