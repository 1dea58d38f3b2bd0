//! Sparse vectors as they are collected, before they are ordered and scaled.

use std::ops::Range;

use crate::{Error, Result, memory};

/// The id of a value that counts in its row's norm and matches nothing.
pub(crate) const UNMATCHED: u32 = u32::MAX;

/// Rows of `(id, value)` cells, in which no id repeats.
#[derive(Default)]
pub(crate) struct Draft {
    pub ends: Vec<usize>,
    pub ids: Vec<u32>,
    pub values: Vec<f64>,
    /// For each id, one past the place of its latest cell.
    latest: Vec<usize>,
}

impl Draft {
    /// Adds `value` to the open row's cell for `id`.
    pub fn add(&mut self, id: u32, value: f64) -> Result<()> {
        let slot = id as usize;
        if slot >= self.latest.len() {
            let more = slot + 1 - self.latest.len();
            memory::reserve(&mut self.latest, more)?;
            self.latest.resize(slot + 1, 0);
        }
        if self.latest[slot] > self.ends.last().copied().unwrap_or(0) {
            self.values[self.latest[slot] - 1] += value;
            return Ok(());
        }
        memory::reserve(&mut self.ids, 1)?;
        memory::reserve(&mut self.values, 1)?;
        self.ids.push(id);
        self.values.push(value);
        self.latest[slot] = self.ids.len();
        Ok(())
    }

    /// Adds to the open row a cell that counts in its norm and matches nothing.
    pub fn add_unmatched(&mut self, value: f64) -> Result<()> {
        memory::reserve(&mut self.ids, 1)?;
        memory::reserve(&mut self.values, 1)?;
        self.ids.push(UNMATCHED);
        self.values.push(value);
        Ok(())
    }

    pub fn end_row(&mut self) {
        self.ends.push(self.ids.len());
    }

    /// The places of a row's cells.
    pub fn cells(&self, row: usize) -> Range<usize> {
        row.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[row]
    }
}

/// The id for a key that comes after `known` others.
pub(crate) fn next_id(known: usize) -> Result<u32> {
    let id = u32::try_from(known).ok().filter(|&id| id < UNMATCHED - 1);
    id.ok_or_else(|| Error::Argument(format!("a matrix cannot have more than {known} distinct keys")))
}
