//! The kernels of reductions, each of which adds a tile of values to running totals.

use std::convert::identity;

use super::lanes::{LANES, each};
use crate::backend::host::element::{Arithmetic, Element};
use crate::backend::host::simd::widest;

/// The arguments of a kernel.
#[derive(Clone, Copy)]
pub struct Fold {
    /// `[outputs, length]` for a kernel along rows, and `[length, outputs]` for one down columns.
    pub values: *const u8,
    pub outputs: usize,
    pub length: usize,
    pub totals: *mut u8,
    /// Where each total was found, for the reductions that ask.
    pub places: *mut i64,
    /// The place of the first value.
    pub place: i64,
    /// Whether the totals hold nothing yet.
    pub fresh: bool,
}

/// # Safety
/// The values, the totals and any places must have room for their aligned elements, and must not overlap.
pub type FoldKernel = unsafe fn(&Fold);

/// Merges the later totals and places, as `values` and `later_places`, into the earlier.
///
/// # Safety
/// As for a [`FoldKernel`], with a length of 1.
pub type MergeKernel = unsafe fn(&Fold, later_places: *const i64);

#[derive(Clone, Copy)]
pub struct Folds {
    /// The bytes in a value.
    pub size: usize,
    pub rows: FoldKernel,
    pub columns: FoldKernel,
    pub merge: MergeKernel,
}

pub trait Rule<A: Arithmetic> {
    fn empty() -> A;
    fn merge(total: A, later: A) -> A;

    /// Where the order matters, each lane takes every 32nd value, and the lanes are then merged as a tree.
    #[inline(always)]
    fn of_row<T: Element>(row: &[T]) -> A {
        let (rounds, rest) = row.as_chunks::<LANES>();
        let Some(last) = row.last_chunk::<LANES>().filter(|_| !A::EXACT) else {
            let mut total = Self::empty();
            for value in row {
                total = Self::merge(total, value.cast());
            }
            return total;
        };
        let seen = (LANES - rest.len()) as u32;
        let mut lanes = each(
            #[inline(always)]
            |at| if at as u32 >= seen { last[at].cast() } else { Self::empty() },
        );
        for round in rounds {
            lanes = each(
                #[inline(always)]
                |at| Self::merge(lanes[at], round[at].cast()),
            );
        }
        Self::halve::<16>(&mut lanes);
        Self::halve::<8>(&mut lanes);
        Self::halve::<4>(&mut lanes);
        Self::halve::<2>(&mut lanes);
        Self::merge(lanes[0], lanes[1])
    }

    #[inline(always)]
    fn halve<const HALF: usize>(lanes: &mut [A; LANES]) {
        // Hiding the lanes keeps the compiler from narrowing all the earlier steps to the width of the last.
        let lanes = std::hint::black_box(lanes);
        for at in 0..HALF {
            lanes[at] = Self::merge(lanes[at], lanes[at + HALF]);
        }
    }
}

pub struct Sum;
pub struct Product;
/// NaN loses to every number, and the earlier of two equals wins.
pub struct Extreme<const GREATEST: bool>;

impl<A: Arithmetic> Rule<A> for Sum {
    #[inline(always)]
    fn empty() -> A {
        A::from_i64(0)
    }

    #[inline(always)]
    fn merge(total: A, later: A) -> A {
        total.plus(later)
    }
}

impl<A: Arithmetic> Rule<A> for Product {
    #[inline(always)]
    fn empty() -> A {
        A::from_i64(1)
    }

    #[inline(always)]
    fn merge(total: A, later: A) -> A {
        total.times(later)
    }
}

impl<A: Arithmetic, const GREATEST: bool> Rule<A> for Extreme<GREATEST> {
    #[inline(always)]
    fn empty() -> A {
        if GREATEST { A::WORST.0 } else { A::WORST.1 }
    }

    #[inline(always)]
    fn merge(total: A, later: A) -> A {
        let best = if (GREATEST && later > total) || (!GREATEST && later < total) { later } else { total };
        if is_nan(total) { later } else { best }
    }

    /// A long row of floats is first brought down to a few lanes, with one instruction for each vector.
    #[inline(always)]
    fn of_row<T: Element>(row: &[T]) -> A {
        if let Some(last) = row.last_chunk::<LANES>().filter(|_| !A::EXACT && row.len() > 4 * LANES) {
            let bound = A::from_f64(if GREATEST { f64::NEG_INFINITY } else { f64::INFINITY });
            let better = identity(
                #[inline(always)]
                |best: A, value: A| {
                    if (GREATEST && value > best) || (!GREATEST && value < best) { value } else { best }
                },
            );
            let mut lanes = each(
                #[inline(always)]
                |at| better(bound, last[at].cast()),
            );
            for round in row.as_chunks::<LANES>().0 {
                lanes = each(
                    #[inline(always)]
                    |at| better(lanes[at], round[at].cast()),
                );
            }
            let best = Self::by_rank(&std::hint::black_box(&lanes)[..]);
            if best != bound {
                return best;
            }
        }
        Self::by_rank(row)
    }
}

impl<const GREATEST: bool> Extreme<GREATEST> {
    /// The compiler vectorises a search among integers alone.
    #[inline(always)]
    fn by_rank<T: Element, A: Arithmetic>(row: &[T]) -> A {
        let worst = <Self as Rule<A::Rank>>::empty();
        let mut best = worst;
        for value in row {
            let value: A = value.cast();
            let rank = if is_nan(value) { worst } else { value.rank() };
            best = if GREATEST { best.max(rank) } else { best.min(rank) };
        }
        A::from_rank(best)
    }
}

#[inline(always)]
fn is_nan<T: PartialOrd>(value: T) -> bool {
    value.partial_cmp(&value).is_none()
}

#[inline(always)]
fn beats<T: Arithmetic, const GREATEST: bool>(later: T, total: T) -> bool {
    (if GREATEST { later > total } else { later < total }) | (is_nan(total) & !is_nan(later))
}

/// Values of type `T`, totalled as `A`.
pub fn totals<T: Element, A: Arithmetic, R: Rule<A>>() -> Folds {
    // SAFETY: each kernel's caller makes the promise.
    unsafe {
        Folds {
            size: size_of::<T>(),
            rows: |fold| {
                widest(
                    #[inline(always)]
                    || along_rows::<T, A, R>(fold),
                )
            },
            columns: |fold| {
                widest(
                    #[inline(always)]
                    || down_columns::<T, A, R>(fold),
                )
            },
            merge: |fold, _| down_columns::<A, A, R>(fold),
        }
    }
}

/// The places of the extremes of values of type `T`.
pub fn places<T: Arithmetic, const GREATEST: bool>() -> Folds {
    // SAFETY: each kernel's caller makes the promise.
    unsafe {
        Folds {
            size: size_of::<T>(),
            rows: |fold| {
                widest(
                    #[inline(always)]
                    || search_rows::<T, GREATEST>(fold),
                )
            },
            columns: |fold| {
                widest(
                    #[inline(always)]
                    || {
                        search_columns::<T, GREATEST>(
                            fold,
                            #[inline(always)]
                            |row, _| fold.place + row as i64,
                        )
                    },
                );
            },
            merge: |fold, later| search_columns::<T, GREATEST>(fold, |_, column| *later.add(column)),
        }
    }
}

impl Fold {
    /// # Safety
    /// As for a [`FoldKernel`], for as long as the slices are used.
    #[inline(always)]
    unsafe fn slices<'a, T, A>(&self) -> (&'a [T], &'a mut [A]) {
        // SAFETY: the caller promises it.
        unsafe {
            let values = std::slice::from_raw_parts(self.values.cast(), self.outputs * self.length);
            (values, std::slice::from_raw_parts_mut(self.totals.cast(), self.outputs))
        }
    }
}

#[inline(always)]
unsafe fn along_rows<T: Element, A: Arithmetic, R: Rule<A>>(fold: &Fold) {
    // SAFETY: the caller promises it.
    let (values, totals) = unsafe { fold.slices::<T, A>() };
    for (row, total) in values.chunks_exact(fold.length).zip(totals) {
        let of_row = R::of_row(row);
        *total = if fold.fresh { of_row } else { R::merge(*total, of_row) };
    }
}

#[inline(always)]
unsafe fn down_columns<T: Element, A: Arithmetic, R: Rule<A>>(fold: &Fold) {
    // SAFETY: the caller promises it.
    let (values, totals) = unsafe { fold.slices::<T, A>() };
    if fold.fresh {
        totals.fill(R::empty());
    }
    for row in values.chunks_exact(fold.outputs) {
        for (total, value) in totals.iter_mut().zip(row) {
            *total = R::merge(*total, value.cast());
        }
    }
}

/// The first place of a value in a row, or 0 if it is NaN.
#[inline(always)]
fn place_of<T: Arithmetic>(row: &[T], wanted: T) -> usize {
    // It does not stop at the first find, since a branch that cannot be foreseen costs more than a short row.
    let mut place = u32::MAX;
    for (at, &value) in row.iter().enumerate() {
        place = place.min(if value == wanted { at as u32 } else { u32::MAX });
    }
    if place == u32::MAX { 0 } else { place as usize }
}

#[inline(always)]
unsafe fn search_rows<T: Arithmetic, const GREATEST: bool>(fold: &Fold) {
    // SAFETY: the caller promises it.
    let ((values, totals), places) =
        unsafe { (fold.slices::<T, T>(), std::slice::from_raw_parts_mut(fold.places, fold.outputs)) };
    for ((row, total), place) in values.chunks_exact(fold.length).zip(totals).zip(places) {
        let best = Extreme::<GREATEST>::of_row(row);
        if fold.fresh || beats::<T, GREATEST>(best, *total) {
            (*total, *place) = (best, fold.place + place_of(row, best) as i64);
        }
    }
}

#[inline(always)]
unsafe fn search_columns<T: Arithmetic, const GREATEST: bool>(fold: &Fold, place_at: impl Fn(usize, usize) -> i64) {
    // SAFETY: the caller promises it.
    let ((values, totals), places) =
        unsafe { (fold.slices::<T, T>(), std::slice::from_raw_parts_mut(fold.places, fold.outputs)) };
    if fold.fresh {
        totals.fill(<Extreme<GREATEST> as Rule<T>>::empty());
        places.fill(fold.place);
    }
    for (number, row) in values.chunks_exact(fold.outputs).enumerate() {
        for (column, ((total, place), &value)) in totals.iter_mut().zip(&mut *places).zip(row).enumerate() {
            let wins = beats::<T, GREATEST>(value, *total);
            *total = if wins { value } else { *total };
            *place = if wins { place_at(number, column) } else { *place };
        }
    }
}
