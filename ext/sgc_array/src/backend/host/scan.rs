//! Running sums and products along the middle axis of a contiguous `[outer, length, inner]`.
//!
//! A long axis is cut into parts. The first stage totals each, the second finds what precedes each, and the third
//! runs through them all.

use std::marker::PhantomData;

use sgc_cuda::DType;

use super::element::{Element, Flag, with_element};
use super::job::{Cut, Job, Memory, Stage};
use super::kernels::totals::{Product, Rule, Sum};
use super::simd::widest;

const INPUT: usize = 0;
const OUTPUT: usize = 1;
const SCRATCH: usize = 2;

const ITEM_ELEMENTS: usize = 1 << 15;
const WIDEST: usize = 1024;

/// The job, whose operands are the input, the output and scratch memory, and the bytes of that.
/// The output has the input's dtype, unless that is bool.
pub fn job(input: DType, output: DType, product: bool, [outer, length, inner]: [usize; 3]) -> (Box<dyn Job>, usize) {
    let columns = Cut::evenly(inner, WIDEST, 16);
    let parts = Cut::evenly(length, (ITEM_ELEMENTS / columns.size).max(256), 1);
    let tiles = Tiles { slabs: Cut::new(outer, ITEM_ELEMENTS / (length * columns.size)), parts, columns };
    let job = match (input, output) {
        (DType::Bool, DType::Int32) => boxed::<Flag, i32>(tiles, product),
        (DType::Bool, _) => boxed::<Flag, i64>(tiles, product),
        _ => with_element!(input, T => boxed::<T, T>(tiles, product)),
    };
    (job, if parts.count() > 1 { 8 * outer * parts.count() * inner } else { 0 })
}

fn boxed<T: Element, U: Element>(tiles: Tiles, product: bool) -> Box<dyn Job> {
    match product {
        true => Box::new(Scan::<T, U, Product>(tiles, PhantomData)),
        false => Box::new(Scan::<T, U, Sum>(tiles, PhantomData)),
    }
}

#[derive(Clone, Copy)]
struct Tiles {
    slabs: Cut,
    parts: Cut,
    columns: Cut,
}

/// From elements `T` to elements `U`, by the rule `R`.
struct Scan<T, U, R>(Tiles, PhantomData<fn(T, R) -> U>);

impl<T: Element, U: Element, R: Rule<T::Wide> + 'static> Scan<T, U, R> {
    /// Takes `totals` on through `count` rows that lie `inner` apart, writing each step unless `to` is null.
    unsafe fn walk(from: *const T, to: *mut U, totals: &mut [T::Wide], count: usize, inner: usize) {
        // SAFETY: the caller promises the rows, each as wide as the totals.
        unsafe {
            if let ([total], 1) = (&mut *totals, inner) {
                let (line, mut running) = (std::slice::from_raw_parts(from, count), *total);
                if to.is_null() {
                    *total = widest(
                        #[inline(always)]
                        || R::of_row(line),
                    );
                    return;
                }
                for (at, value) in line.iter().enumerate() {
                    running = R::merge(running, value.cast());
                    to.add(at).write(running.cast());
                }
                return;
            }
            for first in (0..count).map(|row| row * inner) {
                for (column, total) in totals.iter_mut().enumerate() {
                    *total = R::merge(*total, from.add(first + column).read().cast());
                    if !to.is_null() {
                        to.add(first + column).write(total.cast());
                    }
                }
            }
        }
    }
}

impl<T: Element, U: Element, R: Rule<T::Wide> + 'static> Job for Scan<T, U, R> {
    fn stage(&self, number: usize) -> Option<Stage> {
        let Tiles { slabs, parts, columns } = self.0;
        let lines = slabs.count() * columns.count();
        match number {
            0 | 1 if parts.count() == 1 => Some(Stage { items: 0, cost: 0 }),
            0 | 2 => Some(Stage { items: lines * parts.count(), cost: slabs.size * parts.size * columns.size / 2 }),
            1 => Some(Stage { items: lines, cost: parts.count() * columns.size }),
            _ => None,
        }
    }

    unsafe fn run(&self, memory: Memory<'_>, stage: usize, item: usize) {
        let Tiles { slabs, parts, columns } = self.0;
        let (inner, across, rest) = (columns.length, columns.run(item % columns.count()), item / columns.count());
        let (slab, part) = if stage == 1 { (rest, 0) } else { (rest / parts.count(), rest % parts.count()) };
        let mut totals = vec![R::empty(); across.len()];
        for outer in slabs.run(slab) {
            let first = (outer * parts.length + parts.run(part).start) * inner + across.start;
            // SAFETY: the tile lies within the input and the output, and its totals within the scratch memory, which
            // is there when the parts are several. No other item has them.
            unsafe {
                let saved = |part| {
                    let first = (outer * parts.count() + part) * inner + across.start;
                    std::slice::from_raw_parts_mut(memory.at::<T::Wide>(SCRATCH).add(first), across.len())
                };
                totals.fill(R::empty());
                if stage == 1 {
                    for part in 0..parts.count() {
                        for (total, saved) in totals.iter_mut().zip(saved(part)) {
                            *total = R::merge(*total, std::mem::replace(saved, *total));
                        }
                    }
                    continue;
                }
                if stage == 2 && part > 0 {
                    totals.copy_from_slice(saved(part));
                }
                let to = if stage == 0 { std::ptr::null_mut() } else { memory.at::<U>(OUTPUT).add(first) };
                Self::walk(memory.at::<T>(INPUT).add(first), to, &mut totals, parts.run(part).len(), inner);
                if stage == 0 {
                    saved(part).copy_from_slice(&totals);
                }
            }
        }
    }
}
