//! One small system of equations on the host, in one step.
//!
//! For a matrix of a few rows, the arrays that [`Array::decompose`] makes cost many times what its arithmetic does.

use sgc_cuda::{DType, Result, Stream};
use sgc_numerics::{Batch, Problem, Routine};

use super::handle::Array;

type Floats = Batch<Vec<f64>, Vec<i32>>;

const MOST_ROWS: u64 = 32;

impl Array {
    /// The solutions for a vector or a matrix of `sides`, or without any the inverse. It gives `None` unless these are
    /// small float64 arrays on the host, and the matrix is regular.
    pub fn solve_small(&self, stream: &Stream, sides: Option<&Self>) -> Result<Option<Self>> {
        let Some(rows) = self.small_square(stream) else { return Ok(None) };
        let shape = sides.map_or(self.shape(), Self::shape);
        let columns = match *shape {
            [length] if length == rows => 1,
            [length, columns @ 1..=MOST_ROWS] if length == rows => columns,
            _ => return Ok(None),
        };
        let (rows, columns) = (rows as usize, columns as usize);
        let right = match sides {
            Some(sides) if sides.is_float64() => transposed(&sides.floats(stream)?, columns),
            Some(_) => return Ok(None),
            None => (0..rows * rows).map(|place| f64::from(place % (rows + 1) == 0)).collect(),
        };
        let batch = self.run_small(stream, Routine::Solve { sides: columns }, Batch { right, ..Batch::default() })?;
        let upload =
            || Self::upload(stream, bytemuck::cast_slice(&transposed(&batch.right, rows)), shape, self.dtype(), false);
        (batch.failures == [0]).then(upload).transpose()
    }

    /// The determinant, on the same terms.
    pub fn small_determinant(&self, stream: &Stream) -> Result<Option<f64>> {
        let Some(rows) = self.small_square(stream) else { return Ok(None) };
        let batch = Batch { values: vec![0.0; rows as usize], ..Batch::default() };
        Ok(Some(self.run_small(stream, Routine::Determinant, batch)?.values.iter().product()))
    }

    fn is_float64(&self) -> bool {
        self.dtype() == DType::Float64
    }

    fn small_square(&self, stream: &Stream) -> Option<u64> {
        let is_here = self.is_float64() && !stream.context().is_gpu() && !stream.is_capture();
        match *self.shape() {
            [rows @ 1..=MOST_ROWS, columns] if rows == columns && is_here => Some(rows),
            _ => None,
        }
    }

    fn floats(&self, stream: &Stream) -> Result<Vec<f64>> {
        let mut floats = vec![0.0; self.size() as usize];
        self.elements(stream)?.download(stream, bytemuck::cast_slice_mut(&mut floats))?;
        Ok(floats)
    }

    fn run_small(&self, stream: &Stream, routine: Routine, mut batch: Floats) -> Result<Floats> {
        let rows = self.shape()[0] as usize;
        (batch.matrices, batch.failures) = (transposed(&self.floats(stream)?, rows), vec![0]);
        Problem { routine, count: 1, rows, columns: rows, is_complex: false }.solve(&mut batch, f64::EPSILON);
        Ok(batch)
    }
}

/// The elements of rows of this length, column by column.
fn transposed(elements: &[f64], length: usize) -> Vec<f64> {
    (0..length).flat_map(|column| elements[column..].iter().step_by(length).copied()).collect()
}
