//! Arrays that are either in the heap or in a mapped file.
//!
//! A file's arrays may hold anything, so nothing here trusts one array to index another.

use std::ops::{Deref, Range};
use std::sync::Arc;

use bytemuck::Pod;

use crate::Texts;

/// The bytes of a file, aligned to eight.
pub(super) type Bytes = Arc<dyn AsRef<[u8]> + Send + Sync>;

pub(super) enum Array<T> {
    Own(Vec<T>),
    /// The range is aligned, and is a whole number of items.
    Mapped(Bytes, Range<usize>),
}

impl<T: Pod> Deref for Array<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        match self {
            Self::Own(items) => items,
            Self::Mapped(bytes, range) => bytemuck::cast_slice(&(**bytes).as_ref()[range.clone()]),
        }
    }
}

impl<T> From<Vec<T>> for Array<T> {
    fn from(items: Vec<T>) -> Self {
        Self::Own(items)
    }
}

/// Strings, one after another.
pub(super) struct Strings {
    pub bytes: Array<u8>,
    pub ends: Array<u64>,
}

impl From<Texts> for Strings {
    fn from(texts: Texts) -> Self {
        let (joined, ends) = texts.into_parts();
        Self {
            bytes: joined.into_bytes().into(),
            ends: ends.into_iter().map(|end| end as u64).collect::<Vec<_>>().into(),
        }
    }
}

impl Strings {
    /// Gives each string by its place.
    pub fn reader<'a>(&'a self) -> impl Fn(usize) -> &'a [u8] + Copy {
        let (bytes, ends) = (&self.bytes[..], &self.ends[..]);
        move |place| bytes.get(span(ends, place)).unwrap_or_default()
    }

    pub fn get(&self, place: usize) -> &[u8] {
        self.reader()(place)
    }

    /// The place of a string, where they are sorted.
    pub fn find(&self, wanted: &[u8]) -> Option<usize> {
        let (get, mut low, mut high) = (self.reader(), 0, self.ends.len());
        while low < high {
            let middle = low.midpoint(high);
            // Tokens are short, so a loop is quicker than a call of memcmp.
            match get(middle).iter().cmp(wanted) {
                std::cmp::Ordering::Less => low = middle + 1,
                std::cmp::Ordering::Equal => return Some(middle),
                std::cmp::Ordering::Greater => high = middle,
            }
        }
        None
    }
}

/// The range that ends at `ends[place]`, and begins where the one before it ends.
#[inline]
pub(super) fn span(ends: &[u64], place: usize) -> Range<usize> {
    let end = |place: usize| ends.get(place).map_or(0, |&end| end as usize);
    end(place.wrapping_sub(1))..end(place)
}

/// A string for each row, and the rows that have any given one.
pub(super) struct Column {
    pub strings: Strings,
    /// The rows in the order of their strings, and then of their numbers.
    pub sorted: Array<u32>,
}

impl Column {
    pub fn rows_with(&self, wanted: &[u8]) -> &[u32] {
        let get = self.strings.reader();
        let rest = &self.sorted[self.sorted.partition_point(|&row| get(row as usize) < wanted)..];
        let is_equal = |&row: &u32| get(row as usize) == wanted;
        // Most strings are in one row at most.
        let near = rest.iter().take(2).take_while(|row| is_equal(row)).count();
        &rest[..if near < 2 { near } else { rest.partition_point(is_equal) }]
    }
}
