//! The best records that one search has met so far.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::snapshot::Place;
use crate::hit::Hit;

/// The greater has the higher score, or the same score and the lower rank. The hit has no row of its own.
type Entry = (Hit, Reverse<u64>, Place);

pub(super) struct Ranking {
    k: usize,
    /// What a hit must reach.
    floor: Hit,
    entries: BinaryHeap<Reverse<Entry>>,
}

impl Ranking {
    pub fn new(k: usize, floor: Hit) -> Self {
        Self { k, floor, entries: BinaryHeap::new() }
    }

    /// One with nothing in it, and the same floor.
    pub fn fresh(&self) -> Self {
        Self::new(self.k, self.floor)
    }

    /// A score below this cannot be among the best.
    pub fn least(&self) -> f64 {
        self.floor.score()
    }

    pub fn offer(&mut self, score: f64, rank: u64, place: Place) {
        if score > 0.0 {
            self.enter((Hit::new(score, 0), Reverse(rank), place));
        }
    }

    /// Takes in another's entries.
    pub fn absorb(&mut self, other: Self) {
        other.entries.into_iter().for_each(|Reverse(entry)| self.enter(entry));
    }

    /// Takes in what a trial has shown of how high a hit has to be.
    pub fn learn(&mut self, trial: &Self) {
        self.floor = self.floor.max(trial.floor);
    }

    fn enter(&mut self, entry: Entry) {
        if entry.0 < self.floor {
            return;
        }
        if self.entries.len() < self.k {
            self.entries.push(Reverse(entry));
        } else if let Some(mut worst) = self.entries.peek_mut().filter(|worst| entry > worst.0) {
            *worst = Reverse(entry);
        }
        if let Some(Reverse(worst)) = self.entries.peek().filter(|_| self.entries.len() == self.k) {
            self.floor = self.floor.max(worst.0);
        }
    }

    /// Best first.
    pub fn into_list(self) -> impl Iterator<Item = (Place, f64)> {
        self.entries.into_sorted_vec().into_iter().map(|Reverse((hit, _, place))| (place, hit.score()))
    }
}
