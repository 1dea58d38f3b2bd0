//! What blocks that run ahead of their turn have read of global memory, and what they would write to it.

use std::ops::Range;

use foldhash::HashMap;

use crate::allocation::Allocation;
use crate::lines::{LINE, bytes_at, lines_of, runs_of};

/// The most entries of any kind for one allocation. A block that needs more waits for its turn.
const MOST_ENTRIES: usize = 1 << 18;

pub struct Line {
    pub number: usize,
    pub dirty: u128,
    pub bytes: [u8; LINE],
}

/// An atomic whose result nothing reads, and which can therefore be done later.
pub struct Update {
    pub pc: usize,
    pub offset: usize,
    pub operands: [u64; 2],
}

/// Those of one allocation.
#[derive(Default)]
pub struct Changes {
    pub slot: usize,
    pub reads: Vec<Range<usize>>,
    pub lines: Vec<Line>,
    pub updates: Vec<Update>,
    /// From the first byte to the last that was read, and written.
    pub read_span: Range<usize>,
    pub written_span: Range<usize>,
    /// The places of the first lines. It is brought up to date only when a line is touched again.
    places: HashMap<usize, usize>,
}

#[derive(Default)]
pub struct Journal {
    pub changes: Vec<Changes>,
}

#[inline]
pub fn overlap(one: &Range<usize>, other: &Range<usize>) -> bool {
    one.start < other.end && other.start < one.end
}

/// Makes a span reach round a range too.
#[inline]
pub fn stretch(span: &mut Range<usize>, range: &Range<usize>) {
    if Range::is_empty(span) {
        *span = range.clone();
    } else if !range.is_empty() {
        *span = span.start.min(range.start)..span.end.max(range.end);
    }
}

impl Journal {
    pub fn clear(&mut self) {
        for changes in &mut self.changes {
            changes.reads.clear();
            changes.lines.clear();
            changes.updates.clear();
            changes.places.clear();
            (changes.read_span, changes.written_span) = (0..0, 0..0);
        }
    }

    /// The lines that it would write.
    pub fn lines(&self) -> usize {
        self.changes.iter().map(|changes| changes.lines.len()).sum()
    }

    pub fn is_full(&self) -> bool {
        self.changes
            .iter()
            .any(|changes| changes.reads.len().max(changes.lines.len()).max(changes.updates.len()) > MOST_ENTRIES)
    }

    #[inline(always)]
    pub fn of(&mut self, slot: usize) -> &mut Changes {
        let place = self.changes.iter().position(|changes| changes.slot == slot).unwrap_or_else(|| {
            self.changes.push(Changes { slot, ..Changes::default() });
            self.changes.len() - 1
        });
        &mut self.changes[place]
    }
}

impl Changes {
    #[inline]
    fn place_of(&mut self, line: usize) -> Option<usize> {
        if !overlap(&self.written_span, &(line * LINE..(line + 1) * LINE)) {
            return None;
        }
        if self.lines.last().is_some_and(|last| last.number == line) {
            return Some(self.lines.len() - 1);
        }
        let known = self.places.len();
        self.places.extend(self.lines[known..].iter().zip(known..).map(|(line, place)| (line.number, place)));
        self.places.get(&line).copied()
    }

    /// Reads the allocation as these changes leave it.
    #[inline(always)]
    pub fn read(&mut self, allocation: &Allocation, offset: usize, into: &mut [u8]) {
        let range = offset..offset + into.len();
        allocation.read(offset, into);
        stretch(&mut self.read_span, &range);
        match self.reads.last_mut() {
            Some(last) if (last.start..=last.end).contains(&range.start) => last.end = last.end.max(range.end),
            _ => self.reads.push(range.clone()),
        }
        if overlap(&self.written_span, &range) {
            self.patch(offset, into);
        }
    }

    #[inline(never)]
    fn patch(&mut self, offset: usize, into: &mut [u8]) {
        for (number, bytes) in lines_of(offset..offset + into.len()) {
            let Some(line) = self.place_of(number).map(|place| &self.lines[place]) else { continue };
            for run in runs_of(line.dirty & bytes) {
                into[number * LINE + run.start - offset..][..run.len()].copy_from_slice(&line.bytes[run]);
            }
        }
    }

    pub fn written_in(&mut self, line: usize) -> u128 {
        self.place_of(line).map_or(0, |place| self.lines[place].dirty)
    }

    #[inline(always)]
    pub fn write(&mut self, mut offset: usize, mut from: &[u8]) {
        while !from.is_empty() {
            let (number, start) = (offset / LINE, offset % LINE);
            let (part, rest) = from.split_at(from.len().min(LINE - start));
            match (self.place_of(number), <[u8; LINE]>::try_from(part)) {
                (None, Ok(bytes)) => self.lines.push(Line { number, dirty: u128::MAX, bytes }),
                (place, _) => {
                    let place = place.unwrap_or_else(|| {
                        self.lines.push(Line { number, dirty: 0, bytes: [0; LINE] });
                        self.lines.len() - 1
                    });
                    self.lines[place].bytes[start..][..part.len()].copy_from_slice(part);
                    self.lines[place].dirty |= bytes_at(start, part.len());
                }
            }
            stretch(&mut self.written_span, &(offset..offset + part.len()));
            (offset, from) = (offset + part.len(), rest);
        }
    }
}
