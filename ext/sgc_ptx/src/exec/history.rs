//! What the blocks of a launch have done to global memory, kept to find races between them.
//!
//! A block hands over its touches whenever it makes way for another. Two blocks' accesses count as ordered if the
//! first block has published its own, and the second had acquired anything.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;

use super::footprint::{Race, Summary, Touch, Use};
use super::order::Published;
use crate::Program;
use crate::lines::{LINE, runs_of};

/// The lines of a page, which is looked up once for all of them.
const PAGE: u64 = 32;

/// The touches of some blocks, in the order in which those made way.
#[derive(Default)]
pub struct Handovers {
    /// Each with the end of its touches.
    pub blocks: Vec<([u32; 3], Option<Published>, usize)>,
    pub touches: Vec<(u64, Touch)>,
}

struct Entry {
    touch: Touch,
    block: [u32; 3],
    /// One more than the place of the line's next entry, or zero.
    next: u32,
}

#[derive(Default)]
pub struct History {
    pages: HashMap<u64, usize>,
    /// For each line of each page, one more than the place of its first entry, or zero.
    firsts: Vec<u32>,
    summaries: Vec<Summary>,
    entries: Vec<Entry>,
    published: HashMap<[u32; 3], Published>,
}

/// Bytes that one source line used in one way.
#[derive(Clone, Debug)]
pub struct Span {
    /// Their addresses.
    pub bytes: Range<u64>,
    /// What was done to them.
    pub kind: Use,
    /// The line, in a few words.
    pub site: Arc<str>,
}

/// All that a launch did to global memory.
#[derive(Clone, Debug, Default)]
pub struct Usage {
    /// In the order of their starts. They may overlap.
    pub spans: Vec<Span>,
    /// Whether it has a fence or a release, by which it may hand its work to another kernel.
    pub publishes: bool,
    /// Whether it has a strong read, by which it may wait for another kernel.
    pub acquires: bool,
}

impl History {
    /// Takes in the handovers, and tells of each race that they are in.
    pub fn absorb(&mut self, handovers: &mut Handovers, mut found: impl FnMut(Race)) {
        let (mut start, mut page) = (0, (u64::MAX, 0));
        for &(block, published, end) in &handovers.blocks {
            self.published.extend(published.map(|published| (block, published)));
            for (line, touch) in &handovers.touches[start..end] {
                if page.0 != line / PAGE {
                    page = (line / PAGE, *self.pages.entry(line / PAGE).or_insert(self.firsts.len()));
                    self.firsts.resize(self.firsts.len().max(page.1 + PAGE as usize), 0);
                    self.summaries.resize(self.firsts.len(), Summary::default());
                }
                self.add(*line, page.1 + (line % PAGE) as usize, touch, block, &mut found);
            }
            start = end;
        }
        handovers.blocks.clear();
        handovers.touches.clear();
    }

    fn add(&mut self, line: u64, place: usize, touch: &Touch, block: [u32; 3], found: &mut impl FnMut(Race)) {
        let (mut next, mut fresh, mut empty) = (self.firsts[place], touch.bytes, None);
        let summary = &mut self.summaries[place];
        if summary.bytes & fresh == 0 || summary.has_only(touch.kind) {
            (next, fresh) = (0, fresh & !summary.bytes);
        }
        summary.add(touch);
        while let Some(index) = (next as usize).checked_sub(1) {
            let old = &mut self.entries[index];
            let common = old.touch.bytes & touch.bytes;
            if common != 0 && old.block != block && touch.kind.must_follow(old.touch.kind) {
                let covers = |published: &Published| published.covers(old.touch.first, old.touch.kind.is_read());
                if !(touch.after_acquiring && self.published.get(&old.block).is_some_and(covers)) {
                    found(Race::between(line, common, (&old.touch, old.block), (touch, block)));
                }
            }
            if touch.kind == Use::Write {
                old.touch.bytes &= !common;
            } else if touch.kind == old.touch.kind {
                fresh &= !common;
            }
            empty = if old.touch.bytes == 0 { Some(index) } else { empty };
            next = old.next;
        }
        let touch = Touch { bytes: fresh, ..*touch };
        match empty {
            _ if fresh == 0 || self.entries.len() == u32::MAX as usize => {}
            Some(index) => self.entries[index] = Entry { touch, block, next: self.entries[index].next },
            None => {
                self.entries.push(Entry { touch, block, next: self.firsts[place] });
                self.firsts[place] = self.entries.len() as u32;
            }
        }
    }

    pub fn usage(&self, program: &Program) -> Usage {
        let mut pages: Vec<_> = self.pages.iter().collect();
        pages.sort_unstable();
        let mut usage = Usage { publishes: self.published.values().any(Published::has_writes), ..Usage::default() };
        // The latest span of each step and use, which the next may extend.
        let mut latest = HashMap::<(usize, Use), usize>::default();
        for (line, place) in pages.into_iter().flat_map(|(page, at)| (page * PAGE..).zip(*at..at + PAGE as usize)) {
            let entry_at = |number: u32| self.entries.get((number as usize).wrapping_sub(1));
            for Entry { touch, .. } in std::iter::successors(entry_at(self.firsts[place]), |entry| entry_at(entry.next))
            {
                usage.acquires |= touch.after_acquiring;
                let key = (touch.first.pc(), touch.kind);
                for run in runs_of(touch.bytes) {
                    let bytes = line * LINE as u64 + run.start as u64..line * LINE as u64 + run.end as u64;
                    let site = match latest.get(&key).map(|&index| &mut usage.spans[index]) {
                        Some(span) if span.bytes.end == bytes.start => {
                            span.bytes.end = bytes.end;
                            continue;
                        }
                        Some(span) => span.site.clone(),
                        None => program.describe(program.steps[key.0].site).into(),
                    };
                    latest.insert(key, usage.spans.len());
                    usage.spans.push(Span { bytes, kind: touch.kind, site });
                }
            }
        }
        usage.spans.sort_by_key(|span| span.bytes.start);
        usage
    }
}
