//! Totals at places that indices name. One thread takes the amounts in order, so the bits never vary.

use std::marker::PhantomData;

use sgc_cuda::DType;

use super::element::{Arithmetic, with_type};
use super::job::{Cut, Job, Memory, Stage};
use super::kernels::totals::{Extreme, Product, Rule, Sum};
use super::simd::widest;
use crate::program::Reduction;

const INDICES: usize = 0;
const AMOUNTS: usize = 1;
const TOTALS: usize = 2;

/// As [`crate::backend::Backend::accumulate`] has them.
#[derive(Clone, Copy)]
pub struct Sizes {
    pub outer: usize,
    pub count: usize,
    pub length: usize,
    pub inner: usize,
    pub has_one_amount: bool,
    pub has_wide_indices: bool,
}

/// Its operands are the indices, the amounts and the totals.
pub fn job(dtype: DType, reduction: Reduction, sizes: Sizes) -> Box<dyn Job> {
    let lines = Cut::new(sizes.outer * sizes.count, (1 << 16) / sizes.inner);
    with_type!(dtype, T => match reduction {
        Reduction::Product => Box::new(Accumulate::<T, Product>(sizes, lines, PhantomData)),
        Reduction::Min => Box::new(Accumulate::<T, Extreme<false>>(sizes, lines, PhantomData)),
        Reduction::Max => Box::new(Accumulate::<T, Extreme<true>>(sizes, lines, PhantomData)),
        _ => Box::new(Accumulate::<T, Sum>(sizes, lines, PhantomData)),
    }; Int32: i32, Int64: i64, UInt32: u32, UInt64: u64, Float32: f32, Float64: f64; _: unreachable!("{dtype} is widened first"))
}

struct Accumulate<T, R>(Sizes, Cut, PhantomData<fn(R) -> T>);

impl<T: Arithmetic, R: Rule<T> + 'static> Job for Accumulate<T, R> {
    fn stage(&self, number: usize) -> Option<Stage> {
        (number == 0).then_some(Stage { items: self.1.count(), cost: self.1.size * (2 + self.0.inner / 4) })
    }

    unsafe fn run(&self, memory: Memory<'_>, _stage: usize, item: usize) {
        let (Sizes { count, length, inner, has_one_amount, has_wide_indices, .. }, lines) = (self.0, self.1.run(item));
        let (mut slab, mut at) = (lines.start / count, lines.start % count);
        // SAFETY: each line is within the indices and the amounts, and its place is checked against the totals' length.
        widest(
            #[inline(always)]
            || unsafe {
                let (amounts, totals) = (memory.at::<T>(AMOUNTS), memory.at::<T>(TOTALS));
                for line in lines {
                    let index = match has_wide_indices {
                        true => memory.at::<i64>(INDICES).add(at).read(),
                        false => memory.at::<i32>(INDICES).add(at).read().into(),
                    };
                    let place = if index < 0 { index + length as i64 } else { index } as usize;
                    if place < length {
                        let totals = std::slice::from_raw_parts_mut(totals.add((slab * length + place) * inner), inner);
                        if has_one_amount {
                            totals.iter_mut().for_each(|total| *total = R::merge(*total, amounts.read()));
                        } else {
                            let amounts = std::slice::from_raw_parts(amounts.add(line * inner), inner);
                            totals
                                .iter_mut()
                                .zip(amounts)
                                .for_each(|(total, &amount)| *total = R::merge(*total, amount));
                        }
                    }
                    (slab, at) = if at + 1 == count { (slab + 1, 0) } else { (slab, at + 1) };
                }
            },
        );
    }

    fn is_serial(&self) -> bool {
        true
    }
}
