//! A mark for each byte of shared or local memory, which says whether its value can be trusted.

use std::ops::Range;

/// [`SURE`], [`NEVER`], or the number of one of the block's doubts.
pub type Mark = u8;
pub const SURE: Mark = 0;
/// Nothing has written the byte.
pub const NEVER: Mark = 1;

#[derive(Default)]
pub struct Marks {
    marks: Vec<Mark>,
    unsure: usize,
}

#[inline(always)]
fn count_unsure(marks: &[Mark]) -> usize {
    let count = |chunk: &[Mark]| chunk.iter().fold(0_u8, |count, &mark| count.wrapping_add(mark.min(1)));
    if marks.len() <= 128 {
        return count(marks).into();
    }
    marks.chunks(128).map(|chunk| usize::from(count(chunk))).sum()
}

impl Marks {
    pub fn clear(&mut self) {
        self.marks.clear();
        self.unsure = 0;
    }

    /// Adds bytes at the end.
    pub fn resize(&mut self, length: usize, mark: Mark) {
        self.unsure += if mark == SURE { 0 } else { length - self.marks.len() };
        self.marks.resize(length, mark);
    }

    #[inline(always)]
    pub fn are_all_sure(&self) -> bool {
        self.unsure == 0
    }

    #[inline(always)]
    pub fn bytes(&self) -> &[Mark] {
        &self.marks
    }

    /// That of a value. It is sure if any of its bytes is, since the rest may be padding.
    #[inline]
    pub fn of(&self, range: Range<usize>) -> Mark {
        self.marks[range].iter().copied().min().unwrap_or(SURE)
    }

    #[inline(always)]
    pub fn set(&mut self, range: Range<usize>, mark: Mark) {
        let marks = &mut self.marks[range];
        self.unsure = self.unsure - count_unsure(marks) + if mark == SURE { 0 } else { marks.len() };
        marks.fill(mark);
    }

    #[inline(always)]
    pub fn are_sure(&self, range: Range<usize>) -> bool {
        self.marks[range].iter().fold(SURE, |any, mark| any | mark) == SURE
    }

    #[inline(always)]
    pub fn make_sure(&mut self, range: Range<usize>) {
        if !self.are_all_sure() {
            self.set(range, SURE);
        }
    }

    pub fn copy_within(&mut self, from: Range<usize>, to: usize) {
        self.unsure =
            self.unsure + count_unsure(&self.marks[from.clone()]) - count_unsure(&self.marks[to..][..from.len()]);
        self.marks.copy_within(from, to);
    }
}
