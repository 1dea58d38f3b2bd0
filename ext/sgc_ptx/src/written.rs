//! Which bytes of an allocation have been written.

use std::ops::Range;

use crate::lines::{LINE, lines_of, runs_of};

/// Most allocations are written from start to end, and need no more than a count.
#[derive(Default)]
pub struct Written {
    size: usize,
    prefix: usize,
    /// Those beyond the prefix, by line. Its pages cost nothing until they are touched.
    lines: Vec<u128>,
}

impl Written {
    pub fn none(size: usize) -> Written {
        Written { size, ..Written::default() }
    }

    pub fn all(size: usize) -> Written {
        Written { size, prefix: size, lines: Vec::new() }
    }

    /// Whether every byte before `end` is.
    #[inline(always)]
    pub fn reaches(&self, end: usize) -> bool {
        end <= self.prefix
    }

    /// Those of a line.
    #[inline]
    pub fn in_line(&self, line: usize) -> u128 {
        let counted = !u128::MAX.unbounded_shl(self.prefix.saturating_sub(line * LINE).min(LINE) as u32);
        counted | self.lines.get(line).copied().unwrap_or(0)
    }

    /// The parts of a range that are written.
    pub fn within(&self, range: Range<usize>) -> Vec<Range<usize>> {
        if self.reaches(range.end) {
            return vec![range];
        }
        let runs = |(line, bytes)| {
            runs_of(bytes & self.in_line(line)).map(move |run| line * LINE + run.start..line * LINE + run.end)
        };
        lines_of(range).flat_map(runs).collect()
    }

    #[inline(always)]
    pub fn mark(&mut self, range: Range<usize>) {
        if range.start > self.prefix {
            return lines_of(range).for_each(|(line, bytes)| self.mark_line(line, bytes));
        }
        self.prefix = self.prefix.max(range.end);
        if !self.lines.is_empty() {
            self.extend_prefix();
        }
    }

    #[inline(never)]
    pub fn mark_line(&mut self, line: usize, bytes: u128) {
        if bytes == u128::MAX && line * LINE <= self.prefix {
            return self.mark(line * LINE..(line + 1) * LINE);
        }
        if self.lines.is_empty() {
            self.lines = vec![0; self.size.div_ceil(LINE)];
        }
        self.lines[line] |= bytes;
        if line * LINE <= self.prefix {
            self.extend_prefix();
        }
    }

    fn extend_prefix(&mut self) {
        while self.prefix < self.size {
            match (self.lines[self.prefix / LINE] >> (self.prefix % LINE)).trailing_ones() {
                0 => return,
                more => self.prefix += more as usize,
            }
        }
        self.lines = Vec::new();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_a_mark_for_each_byte() {
        let mut seed = 7_u64;
        let mut random = |below: usize| {
            seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            (seed >> 33) as usize % below
        };
        for _ in 0..200 {
            let size = 1 + random(700);
            let (mut written, mut model) = (Written::none(size), vec![false; size]);
            for _ in 0..30 {
                let start = random(size).saturating_sub(20);
                let range = start..size.min(start + random(200));
                model[range.clone()].fill(true);
                written.mark(range);
                let marked: Vec<_> = written.within(0..size).into_iter().flatten().collect();
                assert_eq!(marked, (0..size).filter(|&byte| model[byte]).collect::<Vec<_>>());
                assert_eq!(written.reaches(size), marked.len() == size);
            }
        }
    }
}
