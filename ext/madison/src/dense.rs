//! Dense vectors as they are taken in, and their exact dot product.

use std::ops::Range;

use crate::{Control, Error, Result, memory, parallel};

/// Beyond this, the bound on a product in low precision would let nearly every row through.
pub const MAX_DIMENSIONS: usize = 1 << 16;
/// Sums kept side by side: the lanes of a warp.
const LANES: usize = 32;
/// Values handed to a thread at a time.
const RUN: usize = 1 << 19;

/// Rows of one length. Each is in single precision, times a power of two of its own.
#[derive(Clone, Default)]
pub struct Vectors {
    pub(crate) dimensions: usize,
    pub(crate) values: Vec<f32>,
    pub(crate) exponents: Vec<i32>,
}

impl Vectors {
    /// `bytes` has whole rows of numbers of the type `T`, which must be finite.
    pub fn from_bytes<T: bytemuck::Pod + Into<f64>>(
        bytes: &[u8],
        dimensions: usize,
        control: &Control,
    ) -> Result<Self> {
        let row_bytes = dimensions * size_of::<T>();
        if !(1..=MAX_DIMENSIONS).contains(&dimensions) || !bytes.len().is_multiple_of(row_bytes) {
            return Err(Error::Argument(format!("a vector has 1 to {MAX_DIMENSIONS} dimensions, not {dimensions}")));
        }
        let (count, run) = (bytes.len() / row_bytes, RUN / dimensions);
        let (mut values, mut exponents) = (memory::zeroed(count * dimensions)?, memory::zeroed(count)?);
        let jobs =
            values.chunks_mut(run * dimensions).zip(exponents.chunks_mut(run)).zip(parallel::runs(0..count, run));
        let faults = parallel::map(jobs, |((values, exponents), rows): ((&mut [f32], &mut [i32]), Range<usize>)| {
            control.check()?;
            for ((values, exponent), row) in values.chunks_mut(dimensions).zip(exponents).zip(rows) {
                let cells = bytes[row * row_bytes..][..row_bytes].chunks_exact(size_of::<T>());
                let given = cells.map(|cell| bytemuck::pod_read_unaligned::<T>(cell).into());
                *exponent = exponent_of(given.clone());
                if *exponent > f64::MAX_EXP - 1 {
                    return Ok(given.enumerate().find(|(_, value)| !value.is_finite()).map(|fault| (row, fault)));
                }
                let inverse_scale = power_of_two(*exponent).recip();
                values.iter_mut().zip(given).for_each(|(value, given)| *value = (given * inverse_scale) as f32);
            }
            Ok(None)
        })?;
        if let Some((row, (column, value))) = faults.into_iter().flatten().next() {
            return Err(Error::Argument(format!("row {row}, column {column}: {value} is not a finite number")));
        }
        Ok(Self { dimensions, values, exponents })
    }

    pub(crate) fn push(&mut self, values: &[f32], exponent: i32) -> Result<()> {
        memory::reserve(&mut self.values, values.len())?;
        self.values.extend_from_slice(values);
        self.exponents.push(exponent);
        Ok(())
    }

    pub(crate) fn inverse_norms(&self, control: &Control) -> Result<Vec<f64>> {
        let runs = self.values.chunks(RUN.next_multiple_of(self.dimensions.max(1)));
        let norms = parallel::map(runs, |run| -> Result<Vec<f64>> {
            control.check()?;
            Ok(run.chunks(self.dimensions).map(|row| inverse_norm(dot(row, row))).collect())
        })?;
        Ok(norms.concat())
    }
}

/// The exponent of the largest magnitude, or of the least normal number. It is 1024 if any is not finite.
#[inline]
pub(crate) fn exponent_of(values: impl Iterator<Item = f64>) -> i32 {
    values.map(|value| (value.to_bits() >> 52) as i32 & 0x7ff).fold(1, i32::max) - 1023
}

#[inline]
pub(crate) fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits((exponent.wrapping_add(1023) as u64) << 52)
}

/// Of a row with this sum of squares.
pub(crate) fn inverse_norm(squares: f64) -> f64 {
    if squares > 0.0 { squares.sqrt().recip() } else { 1.0 }
}

/// Products are exact in double precision, and are added in the order of `dot` in kernels/madison/dense.cu.
pub(crate) fn dot(a: &[f32], b: &[f32]) -> f64 {
    pulp::Arch::new().dispatch(
        #[inline(always)]
        || {
            let mut sums = [0.0; LANES];
            let ((a_whole, a_rest), (b_whole, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
            for (a, b) in a_whole.iter().zip(b_whole) {
                for lane in 0..LANES {
                    sums[lane] += f64::from(a[lane]) * f64::from(b[lane]);
                }
            }
            for ((sum, &a), &b) in sums.iter_mut().zip(a_rest).zip(b_rest) {
                *sum += f64::from(a) * f64::from(b);
            }
            for step in [16, 8, 4, 2, 1] {
                for lane in 0..step {
                    sums[lane] += sums[lane + step];
                }
            }
            sums[0]
        },
    )
}
