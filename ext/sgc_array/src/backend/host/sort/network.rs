//! Batcher's odd-even merge sort, which makes the same comparisons whatever the data, and so sorts rows side by side.

use crate::backend::host::simd::widest;

/// The rows that are sorted at once.
pub const WIDTH: usize = 16;

/// Sorts each lane.
pub fn sort<W: Copy + Ord>(words: &mut [[W; WIDTH]]) {
    if words.len() > 1 {
        let half = words.len().next_power_of_two() / 2;
        sort(&mut words[..half]);
        sort(&mut words[half..]);
        widest(
            #[inline(always)]
            || merge(words, half),
        );
    }
}

/// Merges the first `half`, a power of two, with the rest, which are no more.
#[inline(always)]
fn merge<W: Copy + Ord>(words: &mut [[W; WIDTH]], half: usize) {
    exchange(words, half);
    for gap in (0..half.ilog2()).rev().map(|power| 1 << power) {
        for pairs in words[gap..].chunks_mut(2 * gap) {
            exchange(pairs, gap);
        }
    }
}

/// Orders each of the first `gap` with the one that far on, if there is one.
#[inline(always)]
fn exchange<W: Copy + Ord>(words: &mut [[W; WIDTH]], gap: usize) {
    let Some((firsts, seconds)) = words.split_at_mut_checked(gap) else { return };
    for (first, second) in firsts.as_flattened_mut().iter_mut().zip(seconds.as_flattened_mut()) {
        let (x, y) = (*first, *second);
        (*first, *second) = if y < x { (y, x) } else { (x, y) };
    }
}
