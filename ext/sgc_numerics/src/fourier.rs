//! Transforms of lines of one length, which are not scaled.

use std::cell::RefCell;
use std::sync::Arc;

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use realfft::{ComplexToReal, RealFftPlanner, RealToComplex};
use rustfft::num_complex::Complex;
use rustfft::{Fft, FftDirection, FftNum, FftPlanner};

/// The most working memory that a thread keeps. Fresh pages would cost as much as the transform.
const KEPT_BYTES: usize = 64 << 20;

thread_local!(static ROOM: RefCell<Vec<[f64; 2]>> = const { RefCell::new(Vec::new()) });

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    Forward,
    Inverse,
    /// From real numbers to the first `length / 2 + 1` of their terms.
    FromReal,
    /// The reverse, which ignores the imaginary parts that would be zero.
    ToReal,
}

pub trait LinePlan: Send + Sync {
    /// Transforms whole lines that follow one another. Both slices are aligned to their floats.
    fn lines(&self, input: &[u8], output: &mut [u8]);

    /// Transforms `count` complex lines that lie side by side. `row` gives their elements at each place in turn, to
    /// be read if its flag is false, and then to be written.
    fn columns(&self, count: usize, row: &mut dyn FnMut(usize, bool, &mut [u8]));
}

pub fn plan(direction: Direction, length: usize, is_double: bool) -> Arc<dyn LinePlan> {
    if is_double {
        Arc::new(Plan::<f64>::new(direction, length))
    } else {
        Arc::new(Plan::<f32>::new(direction, length))
    }
}

enum Plan<T> {
    Complex(Arc<dyn Fft<T>>),
    FromReal(Arc<dyn RealToComplex<T>>),
    ToReal(Arc<dyn ComplexToReal<T>>),
}

impl<T: FftNum> Plan<T> {
    fn new(direction: Direction, length: usize) -> Self {
        match direction {
            Direction::Forward => Self::Complex(FftPlanner::new().plan_fft(length, FftDirection::Forward)),
            Direction::Inverse => Self::Complex(FftPlanner::new().plan_fft(length, FftDirection::Inverse)),
            Direction::FromReal => Self::FromReal(RealFftPlanner::new().plan_fft_forward(length)),
            Direction::ToReal => Self::ToReal(RealFftPlanner::new().plan_fft_inverse(length)),
        }
    }
}

/// Lends `work` two runs of this thread's working memory.
fn with_room<T: Pod>(first: usize, second: usize, work: impl FnOnce(&mut [Complex<T>], &mut [Complex<T>])) {
    ROOM.with_borrow_mut(|room| {
        let bytes = (first + second) * size_of::<Complex<T>>();
        room.resize(room.len().max(bytes.div_ceil(16)), [0.0; 2]);
        let (former, latter) = cast_slice_mut(room).split_at_mut(first);
        work(former, &mut latter[..second]);
        if bytes > KEPT_BYTES {
            *room = Vec::new();
        }
    });
}

impl<T: FftNum + Pod> LinePlan for Plan<T> {
    fn lines(&self, input: &[u8], output: &mut [u8]) {
        match self {
            Self::Complex(plan) => with_room::<T>(plan.get_immutable_scratch_len(), 0, |scratch, _| {
                plan.process_immutable_with_scratch(cast_slice(input), cast_slice_mut(output), scratch);
            }),
            // The real transforms overwrite their input. They fail only for wrong lengths, or to remark on an
            // imaginary part that they have ignored.
            Self::FromReal(plan) => with_room::<T>(plan.get_scratch_len(), plan.complex_len(), |scratch, copy| {
                let copy = &mut cast_slice_mut(copy)[..plan.len()];
                let terms = cast_slice_mut(output).chunks_exact_mut(plan.complex_len());
                for (line, terms) in cast_slice::<_, T>(input).chunks_exact(plan.len()).zip(terms) {
                    copy.copy_from_slice(line);
                    _ = plan.process_with_scratch(copy, terms, scratch);
                }
            }),
            Self::ToReal(plan) => with_room::<T>(plan.get_scratch_len(), plan.complex_len(), |scratch, copy| {
                let lines = cast_slice_mut(output).chunks_exact_mut(plan.len());
                for (terms, line) in cast_slice::<_, Complex<T>>(input).chunks_exact(plan.complex_len()).zip(lines) {
                    copy.copy_from_slice(terms);
                    _ = plan.process_with_scratch(copy, line, scratch);
                }
            }),
        }
    }

    fn columns(&self, count: usize, row: &mut dyn FnMut(usize, bool, &mut [u8])) {
        let Self::Complex(plan) = self else { unreachable!("real transforms run along the last axis") };
        // The gap keeps the same place of each line out of the same set of the cache.
        let (length, pitch) = (plan.len(), plan.len() + 8);
        with_room::<T>(plan.get_inplace_scratch_len(), count * (pitch + 1), |scratch, rest| {
            let (elements, lines) = rest.split_at_mut(count);
            for place in 0..length {
                row(place, false, cast_slice_mut(elements));
                elements.iter().enumerate().for_each(|(line, element)| lines[line * pitch + place] = *element);
            }
            lines.chunks_exact_mut(pitch).for_each(|line| plan.process_with_scratch(&mut line[..length], scratch));
            for place in 0..length {
                elements.iter_mut().enumerate().for_each(|(line, element)| *element = lines[line * pitch + place]);
                row(place, true, cast_slice_mut(elements));
            }
        });
    }
}
