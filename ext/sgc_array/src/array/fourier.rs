//! Fourier transforms. They run at once, and are not scaled.

use sgc_cuda::{DType, Error, Result, Stream, status};
use sgc_numerics::Direction;

use super::handle::Array;
use crate::backend::{self, Transform};
use crate::layout::Shape;
use crate::schedule::Scheduler;

impl Array {
    /// Transforms up to three axes from `first` on, whose `lengths` are those of the signal and not of its half spectrum.
    ///
    /// A transform from or to real numbers ends at the last axis, and one to real numbers has no other.
    pub fn transform(&self, stream: &Stream, direction: Direction, first: usize, lengths: &[u64]) -> Result<Self> {
        let (scheduler, shape, complex) = (Scheduler::new(stream), self.shape(), self.dtype().as_complex());
        let (mut signal, end) = (Shape::from_slice(shape), first.saturating_add(lengths.len()));
        let is_possible = end <= shape.len()
            && !lengths.contains(&0)
            && match (direction, lengths.len()) {
                (Direction::Forward | Direction::Inverse, 1..=3) => true,
                (Direction::FromReal, 1..=3) | (Direction::ToReal, 1) => end == shape.len(),
                _ => false,
            };
        let refusal = || Error::Argument(format!("the shape {shape:?} has no transform of the lengths {lengths:?}"));
        if !is_possible {
            return Err(refusal());
        }
        signal[first..end].copy_from_slice(lengths);
        let mut half = signal.clone();
        half[end - 1] = half[end - 1] / 2 + 1;
        let ((given, from), (made, to)) = match direction {
            Direction::FromReal => ((&signal, complex.part()), (&half, complex)),
            Direction::ToReal => ((&half, complex), (&signal, complex.part())),
            _ => ((&signal, complex), (&signal, complex)),
        };
        if given[..] != *shape {
            return Err(refusal());
        }
        if stream.is_capture() {
            let message = "a Fourier transform cannot be part of a graph; do it before or after the capture";
            return Err(Error::cuda(status::STREAM_CAPTURE_UNSUPPORTED, message));
        }
        let (outer, inner) = (shape[..first].iter().product(), shape[end..].iter().product());
        let is_double = complex == DType::Complex128;
        let transform = Transform { direction, is_double, outer, lengths: lengths.into(), inner };
        // cuFFT overwrites a half spectrum, and wants real numbers to be aligned as complex ones are.
        let held = (direction != Direction::ToReal).then(|| self.packed(stream, from, shape)).transpose()?;
        Self::filled(stream, (made, to), made, |output| {
            let input = match held.as_ref().map(|held| held.view(scheduler)).transpose()? {
                Some(view) if view.address() % complex.size() as u64 == 0 => view,
                _ => self.scratch_copy(stream, from)?,
            };
            if !scheduler.backend()?.transform(stream, &transform, &input, output)? {
                backend::stand_in()?.transform_apart(stream, &transform, &input, output)?;
            }
            Ok(())
        })
    }
}
