//! Decompositions of matrices. They wait for their results.

use sgc_cuda::{DType, Error, Result, Stream, status};
use sgc_numerics::{Batch, Problem, Routine, Vectors};

use super::handle::Array;
use crate::backend;
use crate::layout::{Shape, checked_size};
use crate::schedule::Scheduler;

/// The shape and the dtype of a part.
type Form = (Shape, DType);

impl Array {
    /// Runs a routine on column-major matrices of float32, float64 or their complex dtypes: the last axis is the rows.
    /// `sides` are what [`Routine::Solve`] solves for, with the same leading axes.
    ///
    /// The results are column-major too, and may be wider than the matrices. It gives `None` for a
    /// [`Routine::QuickSvd`] that is not to be had.
    pub fn decompose(&self, stream: &Stream, routine: Routine, sides: Option<&Self>) -> Result<Option<Batch<Self>>> {
        let problem = self.problem(routine, sides)?;
        if stream.is_capture() {
            let message = "SGC::Linalg waits for its results, and so cannot be part of a graph";
            return Err(Error::cuda(status::STREAM_CAPTURE_UNSUPPORTED, message));
        }
        if Scheduler::new(stream).backend()?.decomposes(stream, &problem)? {
            self.decompose_on_device(stream, &problem, sides).map(Some)
        } else if matches!(routine, Routine::QuickSvd(_)) {
            Ok(None)
        } else {
            self.decompose_on_host(stream, &problem, sides).map(Some)
        }
    }

    fn problem(&self, routine: Routine, sides: Option<&Self>) -> Result<Problem> {
        let refusal =
            || Error::Argument(format!("{routine:?} cannot take {} of shape {:?}", self.dtype(), self.shape()));
        let [ref batch @ .., columns, rows] = *self.shape() else { return Err(refusal()) };
        let fits = match routine {
            Routine::Lu | Routine::Qr(_) => true,
            Routine::Svd(_) | Routine::QuickSvd(_) => rows >= columns,
            Routine::Solve { sides: count } => {
                let wanted = [batch, &[count as u64, rows]].concat();
                rows == columns && count > 0 && sides.is_some_and(|sides| sides.shape() == wanted)
            }
            _ => rows == columns,
        };
        let is_wide_enough = matches!(self.dtype().part(), DType::Float32 | DType::Float64);
        if !fits || !is_wide_enough || self.size() == 0 || sides.is_some() != matches!(routine, Routine::Solve { .. }) {
            return Err(refusal());
        }
        if routine == Routine::Qr(Vectors::Full) || routine == Routine::Svd(Vectors::Full) {
            checked_size(&[batch, &[rows, rows]].concat())?;
        }
        let (count, is_complex) = (batch.iter().product::<u64>() as usize, self.dtype().is_complex());
        Ok(Problem { routine, count, rows: rows as usize, columns: columns as usize, is_complex })
    }

    /// What each part is like, for matrices of `dtype`.
    fn forms(&self, problem: &Problem, dtype: DType) -> Batch<Form> {
        let batch = &self.shape()[..self.shape().len() - 2];
        let shape = |own: &[usize]| batch.iter().copied().chain(own.iter().map(|&length| length as u64)).collect();
        let (values, are_complex) = problem.values();
        Batch {
            matrices: (self.shape().into(), dtype),
            left: (shape(&[problem.left_columns(), problem.rows]), dtype),
            right: (shape(&[problem.right_columns(), problem.columns]), dtype),
            values: (shape(&[values]), if are_complex { dtype.as_complex() } else { dtype.part() }),
            failures: (shape(&[]), DType::Int32),
        }
    }

    fn decompose_on_device(&self, stream: &Stream, problem: &Problem, sides: Option<&Self>) -> Result<Batch<Self>> {
        let (mut forms, new) =
            (self.forms(problem, self.dtype()), |(shape, dtype): &Form| Self::to_fill(stream, shape, *dtype));
        if problem.routine == Routine::Lu {
            forms.values.1 = DType::Int32;
        }
        let views = Batch {
            matrices: self.scratch_copy(stream, self.dtype())?,
            left: new(&forms.left)?,
            right: sides.map_or_else(|| new(&forms.right), |sides| sides.scratch_copy(stream, self.dtype()))?,
            values: new(&forms.values)?,
            failures: new(&forms.failures)?,
        };
        Scheduler::new(stream).backend()?.decompose(stream, problem, &views)?;
        Ok(Batch {
            matrices: Self::of_filled(stream, views.matrices, &forms.matrices.0)?,
            left: Self::of_filled(stream, views.left, &forms.left.0)?,
            right: Self::of_filled(stream, views.right, &forms.right.0)?,
            values: Self::of_filled(stream, views.values, &forms.values.0)?,
            failures: Self::of_filled(stream, views.failures, &forms.failures.0)?,
        })
    }

    /// In float64, as NumPy does.
    fn decompose_on_host(&self, stream: &Stream, problem: &Problem, sides: Option<&Self>) -> Result<Batch<Self>> {
        let wide = if problem.is_complex { DType::Complex128 } else { DType::Float64 };
        let (forms, floats) = (self.forms(problem, wide), problem.floats());
        let zeros = |each: usize| {
            let most = stream.context().total_memory() as usize / 4;
            let length = each.checked_mul(problem.count).filter(|&length| length <= most);
            length.and_then(|length| bytemuck::try_zeroed_vec(length).ok()).ok_or_else(|| {
                let message = format!("there is not enough memory to decompose the shape {:?}", self.shape());
                Error::cuda(status::OUT_OF_MEMORY, message)
            })
        };
        let mut batch = Batch {
            matrices: zeros(floats.matrices)?,
            left: zeros(floats.left)?,
            right: zeros(floats.right)?,
            values: zeros(floats.values)?,
            failures: vec![0; problem.count],
        };
        for (array, into) in [(Some(self), &mut batch.matrices), (sides, &mut batch.right)] {
            if let Some(array) = array {
                array.cast(stream, wide)?.elements(stream)?.download(stream, bytemuck::cast_slice_mut(into))?;
            }
        }
        let epsilon = if self.dtype().part() == DType::Float32 { f32::EPSILON.into() } else { f64::EPSILON };
        let batch = backend::stand_in()?.decompose_apart(problem, batch, epsilon)?;
        let upload = |bytes: &[u8], (shape, dtype): &Form| Self::upload(stream, bytes, shape, *dtype, false);
        let matrices =
            problem.replaces_matrices().then(|| upload(bytemuck::cast_slice(&batch.matrices), &forms.matrices));
        Ok(Batch {
            matrices: matrices.unwrap_or_else(|| Ok(self.clone()))?,
            left: upload(bytemuck::cast_slice(&batch.left), &forms.left)?,
            right: upload(bytemuck::cast_slice(&batch.right), &forms.right)?,
            values: upload(bytemuck::cast_slice(&batch.values), &forms.values)?,
            failures: upload(bytemuck::cast_slice(&batch.failures), &forms.failures)?,
        })
    }
}
