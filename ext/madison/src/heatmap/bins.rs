//! The highest score in each cell of the picture, gathered a band of rows at a time.

use super::PLOT;

/// How the rows or the columns are shared among cells.
#[derive(Clone, Copy, Debug)]
pub(super) struct Axis {
    pub count: usize,
    /// The same for every cell but the last, since cells of unequal size would show as stripes.
    pub per_cell: usize,
    pub cells: usize,
}

impl Axis {
    fn new(count: usize) -> Self {
        let per_cell = count.div_ceil(PLOT).max(1);
        Self { count, per_cell, cells: count.div_ceil(per_cell) }
    }
}

/// A matrix of scores, shrunk to the size of the plot.
#[derive(Debug)]
pub struct Bins {
    pub(super) rows: Axis,
    pub(super) columns: Axis,
    /// Row-major. Minus infinity stands for a cell in which no score is a number.
    pub(super) highest: Vec<f32>,
    /// The highest of each column among the rows since the last whole row of cells.
    running: Vec<f32>,
    rows_added: usize,
}

impl Bins {
    pub fn new(rows: usize, columns: usize) -> Self {
        let running = vec![f32::NEG_INFINITY; columns];
        Self { rows: Axis::new(rows), columns: Axis::new(columns), highest: Vec::new(), running, rows_added: 0 }
    }

    /// Takes the next whole rows of scores.
    pub fn add(&mut self, scores: &[f32]) {
        for row in scores.chunks_exact(self.columns.count.max(1)) {
            self.running.iter_mut().zip(row).for_each(|(best, &score)| *best = higher(*best, score));
            self.rows_added += 1;
            if self.rows_added.is_multiple_of(self.rows.per_cell) || self.rows_added == self.rows.count {
                let cells = self.running.chunks(self.columns.per_cell);
                self.highest.extend(cells.map(|cell| cell.iter().copied().fold(f32::NEG_INFINITY, higher)));
                self.running.fill(f32::NEG_INFINITY);
            }
        }
    }

    /// The score under a pixel of the plot, counted from its bottom left.
    pub(super) fn at(&self, x: usize, y: usize) -> Option<f32> {
        let (row, column) = (y * self.rows.cells / PLOT, x * self.columns.cells / PLOT);
        self.highest.get(row * self.columns.cells + column).copied()
    }
}

/// Passes over a NaN, in the form that compiles to one SIMD instruction.
fn higher(best: f32, score: f32) -> f32 {
    if score > best { score } else { best }
}
