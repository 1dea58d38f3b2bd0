//! Which of a query's commonest terms need not be looked up, given the score that a row has to reach.

use crate::postings::{LEVELS, Postings, UNIT, level};
use crate::rows::Entry;

/// The most terms skipped.
const TERMS: usize = 32;
/// A term in fewer than one row in this many is cheaper to look up than to allow for.
const RARITY: usize = 128;

/// What a query's first `n` terms can add to a sum, for each `n`.
#[derive(Clone, Copy, Default)]
pub(super) struct Bound {
    /// For any row.
    pub most: f32,
    /// For each 255th of a row's norm in those columns.
    pub per_head: f32,
    /// The level of the index's heads that covers those columns.
    pub level: usize,
}

pub(super) struct Plan {
    bounds: [Bound; TERMS + 1],
    bounded: usize,
    common: usize,
}

impl Plan {
    pub fn new(index: &Postings, query: &[Entry], inverse_norm: f64) -> Self {
        let mut plan = Self { bounds: [Bound::default(); TERMS + 1], bounded: query.len().min(TERMS), common: 0 };
        let (mut squares, mut peaks) = (0.0, 0.0);
        for (term, entry) in query[..plan.bounded].iter().enumerate() {
            let component = (f64::from(entry.value) * inverse_norm).abs() as f32;
            squares += component * component;
            peaks += component * index.peaks[entry.column as usize];
            let (norm, level) = (f32::sqrt(squares) * UNIT, level(entry.column));
            // The added 1 outweighs all rounding here.
            plan.bounds[term + 1] = Bound { most: norm.min(peaks * UNIT) + 1.0, per_head: norm / 255.0, level };
            if plan.common == term && level < LEVELS && index.list(entry.column).len() * RARITY >= index.rows.len() {
                plan.common += 1;
            }
        }
        plan
    }

    /// Whether a row that shares only the first `terms` terms could reach `need`.
    pub fn can_reach(&self, terms: usize, need: f32) -> bool {
        terms > self.bounded || (terms > 0 && self.bounds[terms].most >= need)
    }

    /// How many terms to skip so that they can add no more than `most`, and their bound.
    pub fn skip(&self, most: f32) -> (usize, Bound) {
        let terms = self.bounds[1..=self.common].iter().take_while(|bound| bound.most <= most).count();
        (terms, self.bounds[terms])
    }
}
