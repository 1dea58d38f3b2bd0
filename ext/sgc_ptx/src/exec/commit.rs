//! Checks the journals of blocks that ran ahead against each other, and writes them to memory in the blocks' order.
//!
//! Both jobs are shared out by address: each worker goes through all the journals for its own piece of an allocation.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use foldhash::HashMap;

use super::journal::{Changes, Journal, overlap, stretch};
use crate::allocation::Storage;
use crate::code::{Action, Op};
use crate::lines::{LINE, lines_of, runs_of};
use crate::math::from_bytes;
use crate::{Memory, Program};

/// Fewer lines than this are not worth waking a thread for.
const LINES_FOR_A_WORKER: usize = 512;

/// Threads that the embedder lends.
pub trait Workers: Sync {
    /// How many there are, with the caller's.
    fn threads(&self) -> usize;
    /// Runs each of the items `0..count` once, and returns when all have ended.
    fn run(&self, count: usize, item: &(dyn Fn(usize) + Sync));
}

/// All the journals' changes to one allocation, each with the place of its journal.
#[derive(Default)]
struct Pile<'a> {
    changes: Vec<(usize, &'a Changes)>,
    span: Range<usize>,
    lines: usize,
}

fn piles<'a>(journals: &[&'a Journal]) -> BTreeMap<usize, Pile<'a>> {
    let mut piles = BTreeMap::<usize, Pile>::new();
    for (place, journal) in journals.iter().enumerate() {
        for changes in &journal.changes {
            let pile = piles.entry(changes.slot).or_default();
            pile.changes.push((place, changes));
            pile.lines += changes.lines.len();
            stretch(&mut pile.span, &changes.written_span);
        }
    }
    piles
}

impl Pile<'_> {
    /// Where its first piece starts, how long each is, and how many there are.
    fn pieces(&self, workers: &dyn Workers) -> (usize, usize, usize) {
        let (start, wanted) = (self.span.start / LINE * LINE, self.lines.div_ceil(LINES_FOR_A_WORKER));
        let length = (self.span.end - start).div_ceil(wanted.clamp(1, workers.threads())).next_multiple_of(LINE);
        (start, length.max(LINE), (self.span.end - start).div_ceil(length.max(LINE)))
    }

    /// The first journal by which the allocation has both postponed atomics and other accesses.
    fn first_mixed(&self) -> Option<usize> {
        let (mut updated, mut accessed) = (false, false);
        self.changes.iter().find_map(|(place, changes)| {
            updated |= !changes.updates.is_empty();
            accessed |= !(changes.reads.is_empty() && changes.lines.is_empty());
            (updated && accessed).then_some(*place)
        })
    }

    fn may_be_stale(&self) -> bool {
        let mut written = 0..0;
        self.changes.iter().any(|(_, changes)| {
            let meets = overlap(&written, &changes.read_span);
            stretch(&mut written, &changes.written_span);
            meets
        })
    }

    /// The first journal that read a byte of the piece which an earlier one wrote.
    fn first_stale(&self, piece: Range<usize>) -> Option<usize> {
        let mut written = HashMap::<usize, u128>::default();
        for (place, changes) in &self.changes {
            let reads = changes.reads.iter().map(|read| read.start.max(piece.start)..read.end.min(piece.end));
            if reads.flat_map(lines_of).any(|(line, bytes)| written.get(&line).is_some_and(|dirty| dirty & bytes != 0))
            {
                return Some(*place);
            }
            for line in changes.lines.iter().filter(|line| piece.contains(&(line.number * LINE))) {
                *written.entry(line.number).or_default() |= line.dirty;
            }
        }
        None
    }

    /// `piece` starts at `start` in the allocation.
    fn write(&self, start: usize, piece: &mut [u8]) {
        let range = start..start + piece.len();
        let near = self.changes.iter().filter(|(_, changes)| overlap(&changes.written_span, &range));
        for line in near.flat_map(|(_, changes)| &changes.lines).filter(|line| range.contains(&(line.number * LINE))) {
            let place = &mut piece[line.number * LINE - start..];
            if line.dirty == u128::MAX {
                place[..LINE].copy_from_slice(&line.bytes);
            } else {
                runs_of(line.dirty).for_each(|run| place[run.clone()].copy_from_slice(&line.bytes[run]));
            }
        }
    }
}

/// How many of the journals, from the first, read just what they would have read in their turn.
pub fn count_valid(journals: &[&Journal], workers: &dyn Workers) -> usize {
    let valid = AtomicUsize::new(journals.len());
    for pile in piles(journals).values() {
        valid.fetch_min(pile.first_mixed().unwrap_or(usize::MAX), Relaxed);
        if pile.may_be_stale() {
            let (start, length, count) = pile.pieces(workers);
            workers.run(count, &|piece| {
                let stale = pile.first_stale(start + piece * length..start + (piece + 1) * length);
                valid.fetch_min(stale.unwrap_or(usize::MAX), Relaxed);
            });
        }
    }
    valid.into_inner()
}

pub fn commit(journals: &[&Journal], program: &Program, memory: &mut Memory, workers: &dyn Workers) {
    for (slot, pile) in piles(journals) {
        let allocation = memory.slot_mut(slot);
        let lines = || pile.changes.iter().flat_map(|(_, changes)| &changes.lines);
        if let Storage::Owned(bytes) = &mut allocation.storage {
            let (start, length, count) = pile.pieces(workers);
            let pieces: Vec<_> = bytes[start..pile.span.end].chunks_mut(length).map(Mutex::new).collect();
            workers.run(count, &|piece| {
                pile.write(start + piece * length, &mut pieces[piece].lock().unwrap_or_else(PoisonError::into_inner));
            });
            if !allocation.written.reaches(pile.span.end) {
                lines().for_each(|line| allocation.written.mark_line(line.number, line.dirty));
            }
        } else {
            for line in lines() {
                runs_of(line.dirty).for_each(|run| allocation.write(line.number * LINE + run.start, &line.bytes[run]));
            }
        }
        for update in pile.changes.iter().flat_map(|(_, changes)| &changes.updates) {
            let Op::Access(access) = &program.steps[update.pc].op else { continue };
            let (Action::Atomic { update: apply, .. }, old) = (&access.action, &mut [0; 8][..access.bytes]) else {
                continue;
            };
            allocation.read(update.offset, old);
            let new = apply([from_bytes(old), update.operands[0], update.operands[1], 1]);
            allocation.write(update.offset, &new.to_le_bytes()[..access.bytes]);
        }
    }
}
