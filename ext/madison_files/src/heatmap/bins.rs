//! The highest score in each cell of the picture, gathered a band of rows at a time.

use madison::parallel;

use super::PLOT;

const SCORES_A_THREAD: usize = 1 << 20;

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
}

impl Bins {
    pub fn new(rows: usize, columns: usize) -> Self {
        let (rows, columns) = (Axis::new(rows), Axis::new(columns));
        Self { rows, columns, highest: vec![f32::NEG_INFINITY; rows.cells * columns.cells] }
    }

    /// Takes whole rows of scores, from `first_row` on.
    pub fn add(&mut self, first_row: usize, scores: &[f32]) {
        let Axis { count, per_cell, cells } = self.columns;
        if count == 0 {
            return;
        }
        let shrink = |rows: &[f32]| -> Vec<f32> {
            rows.chunks(count).flat_map(|row| row.chunks(per_cell).map(highest_of)).collect()
        };
        let shrunk = parallel::map(scores.chunks(SCORES_A_THREAD.next_multiple_of(count)), |rows| Ok(shrink(rows)));
        let shrunk = shrunk.expect("shrinking cannot fail");
        for (i, row) in (first_row..self.rows.count).zip(shrunk.iter().flat_map(|rows| rows.chunks(cells))) {
            let bests = &mut self.highest[i / self.rows.per_cell * cells..];
            bests.iter_mut().zip(row).for_each(|(best, &score)| *best = higher(*best, score));
        }
    }

    /// The score under a pixel of the plot, counted from its bottom left.
    pub(super) fn at(&self, x: usize, y: usize) -> Option<f32> {
        let (row, column) = (y * self.rows.cells / PLOT, x * self.columns.cells / PLOT);
        self.highest.get(row * self.columns.cells + column).copied()
    }
}

/// Keeps several maxima side by side, so that the loop can use SIMD.
fn highest_of(scores: &[f32]) -> f32 {
    let (whole, rest) = scores.as_chunks::<8>();
    let mut lanes = [f32::NEG_INFINITY; 8];
    for scores in whole {
        lanes = std::array::from_fn(|lane| higher(lanes[lane], scores[lane]));
    }
    lanes.iter().chain(rest).copied().fold(f32::NEG_INFINITY, higher)
}

/// Passes over a NaN, in the form that compiles to one SIMD instruction.
fn higher(best: f32, score: f32) -> f32 {
    if score > best { score } else { best }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_cell_holds_the_highest_of_its_scores() {
        let (rows, columns) = (1453, 7207);
        let score = |n: usize| if n.is_multiple_of(5) { f32::NAN } else { (n * 7919 % 100_003) as f32 - 9e4 };
        let scores: Vec<f32> = (0..rows * columns).map(score).collect();
        let mut bins = Bins::new(rows, columns);
        scores.chunks(500 * columns).enumerate().for_each(|(band, scores)| bins.add(500 * band, scores));

        let mut expected = vec![f32::NEG_INFINITY; 485 * 656];
        for (n, &score) in scores.iter().enumerate() {
            let best = &mut expected[n / columns / 3 * 656 + n % columns / 11];
            *best = best.max(score);
        }
        assert!(bins.highest == expected);
    }
}
