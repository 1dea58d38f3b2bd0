//! Row-major order over strided views, in the form that kernels/array/walk.cuh reads.

use sgc_cuda::Args;
use smallvec::{SmallVec, smallvec};

use crate::layout::{MAX_DIMS, Strides};

/// Axes innermost first, each an extent and one stride for every view. There is at least one.
pub struct Walk(SmallVec<[(u64, Strides); 4]>);

impl Walk {
    /// Visits the axes of a non-empty `shape` in `order`, outermost first, joining those that all views allow.
    pub fn new(shape: &[u64], views: &[Strides], order: impl DoubleEndedIterator<Item = usize>) -> Self {
        let mut axes = SmallVec::<[(u64, Strides); 4]>::new();
        for axis in order.rev().filter(|&axis| shape[axis] != 1) {
            let strides: Strides = views.iter().map(|view| view[axis]).collect();
            let continues = |extent: u64, inner: &Strides| {
                inner.iter().zip(&strides).all(|(inner, &outer)| inner.checked_mul(extent as i64) == Some(outer))
            };
            match axes.last_mut() {
                Some((extent, inner)) if continues(*extent, inner) => *extent *= shape[axis],
                _ => axes.push((shape[axis], strides)),
            }
        }
        if axes.is_empty() {
            axes.push((1, smallvec![1; views.len()]));
        }
        Self(axes)
    }

    /// The stride of each view, if one axis covers them all.
    pub fn single_axis(&self) -> Option<&[i64]> {
        (self.0.len() == 1).then(|| &self.0[0].1[..])
    }

    pub fn is_dense(&self) -> bool {
        self.single_axis().is_some_and(|strides| strides.iter().all(|&stride| stride == 1))
    }

    pub fn pack(&self, args: &mut Args) {
        let length = 1 + MAX_DIMS * (3 + self.0[0].1.len());
        let mut words = Vec::with_capacity(length);
        words.push(self.0.len() as u64);
        for (extent, strides) in &self.0 {
            let (magic, shift) = divider(*extent);
            words.extend([*extent, magic, shift.into()]);
            words.extend(strides.iter().map(|&stride| stride as u64));
        }
        words.resize(length, 0);
        args.bytes(bytemuck::cast_slice(&words), 8);
    }
}

/// `magic` and `shift` such that `n / divisor == (high(n * magic) + n) >> shift` for every n below 2^63.
fn divider(divisor: u64) -> (u64, u32) {
    let power = divisor.next_power_of_two();
    (((u128::from(power - divisor) << 64) / u128::from(divisor)) as u64 + 1, power.trailing_zeros())
}

#[cfg(test)]
mod tests {
    #[test]
    fn multiplying_divides_past_32_bits() {
        for divisor in [1, 2, 3, 7, 641, 1 << 31, (1 << 32) + 1, (1 << 56) - 5] {
            let (magic, shift) = super::divider(divisor);
            for n in [0, 1, divisor - 1, divisor, 5 * divisor - 1, (1 << 31) + 9, (1 << 63) - 1] {
                let high = ((u128::from(n) * u128::from(magic)) >> 64) as u64;
                assert_eq!((high + n) >> shift, n / divisor);
            }
        }
    }
}
