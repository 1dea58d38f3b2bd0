//! Global memory in lines of 128 bytes, so that a set of a line's bytes is one number.

use std::ops::Range;

pub const LINE: usize = 128;

/// `length` bytes from `start`, which are at least one and within a line.
#[inline]
pub fn bytes_at(start: usize, length: usize) -> u128 {
    u128::MAX >> (LINE - length) << start
}

/// The lines that a range touches, each with the range's bytes in it.
#[inline]
pub fn lines_of(mut range: Range<usize>) -> impl Iterator<Item = (usize, u128)> {
    std::iter::from_fn(move || {
        let (line, start) = (range.start / LINE, range.start % LINE);
        let length = range.len().min(LINE - start);
        range.start += length;
        (length > 0).then(|| (line, bytes_at(start, length)))
    })
}

/// The runs of a line's bytes.
#[inline]
pub fn runs_of(mut bytes: u128) -> impl Iterator<Item = Range<usize>> {
    std::iter::from_fn(move || {
        let start = (bytes != 0).then(|| bytes.trailing_zeros() as usize)?;
        let length = (bytes >> start).trailing_ones() as usize;
        bytes &= !bytes_at(start, length);
        Some(start..start + length)
    })
}
