//! Walking one segment's lists for one query.
//!
//! Rows are taken a window at a time. The query's commonest terms are left out as long as the most that they can add is
//! well under the score needed, the others are summed in single precision, and a row that could still be among the best
//! is then scored from all the lists.

use std::ops::Range;

use super::rank::Ranking;
use super::segment::Segment;
use super::weigh::value;
use crate::blend::Blend;
use crate::{Control, Result};

/// The most rows whose sums are held at once.
pub(super) const WINDOW: usize = 4096;
/// Skipped terms may account for this share of the needed score. More would let too many rows through.
const SHARE: f32 = 0.55;
/// Rows of the rarest terms that are tried first, to learn how high a score has to be.
const SEEDS: usize = 48;

/// A record as a vector.
pub(super) struct Query {
    pub terms: Vec<Term>,
    pub inverse_norm: f64,
    pub fields: u32,
}

pub(super) struct Term {
    /// Among the scored ones.
    pub field: usize,
    pub token: String,
    pub weight: f64,
    pub value: f64,
}

impl Query {
    /// What turns the sum of its products with a row's values into their score, as `Scoring` does.
    pub fn score(&self, sum: f64, blend: &Blend, inverse_norm: f64, fields: u32) -> f64 {
        (sum * (self.inverse_norm * inverse_norm) * blend.stretch(self.fields, fields)).min(1.0)
    }
}

/// A term's list in the segment.
struct List<'a> {
    term: &'a Term,
    rows: &'a [u32],
    counts: &'a [u16],
    factors: &'a [f64],
    units: &'a [f32],
    /// The most that this list and the longer ones can add to a cosine.
    bound: f32,
    /// How far summing and scoring have come.
    summed: usize,
    scored: usize,
}

pub(super) struct Scan<'a> {
    query: &'a Query,
    blend: &'a Blend,
    segment: &'a Segment,
    part: usize,
    /// The longest first.
    lists: Vec<List<'a>>,
}

impl<'a> Scan<'a> {
    pub fn new(query: &'a Query, blend: &'a Blend, segment: &'a Segment, part: usize) -> Self {
        let list = |term: &'a Term| {
            let field = &segment.lists[term.field];
            let ((rows, counts), factors, units) = (field.of(&term.token), &field.factors[..], &field.units[..]);
            (!rows.is_empty()).then_some(List { term, rows, counts, factors, units, bound: 0.0, summed: 0, scored: 0 })
        };
        let mut lists: Vec<_> = query.terms.iter().filter_map(list).collect();
        lists.sort_by_key(|list| std::cmp::Reverse(list.rows.len()));
        let mut squares = 0.0;
        for list in &mut lists {
            squares += list.term.value * list.term.value;
            list.bound = (squares.sqrt() * query.inverse_norm) as f32;
        }
        Self { query, blend, segment, part, lists }
    }

    /// Offers `best` the rows of `windows` that are wanted. Windows are in order, and none is longer than [`WINDOW`].
    pub fn run(
        mut self,
        windows: &[Range<usize>],
        is_wanted: impl Fn(usize) -> bool,
        best: &mut Ranking,
        control: &Control,
    ) -> Result<()> {
        let rows: usize = windows.iter().map(Range::len).sum();
        let postings: usize = self.lists.iter().map(|list| list.rows.len()).sum();
        control.spend(
            (postings as f64 * rows as f64 / self.segment.len().max(1) as f64) as usize
                + 20 * self.lists.len() * windows.len(),
        )?;
        if self.lists.is_empty() {
            return Ok(());
        }
        if rows > WINDOW && 2 * rows > self.segment.len() {
            self.seed(&is_wanted, best);
        }
        let (fields, longest) = (&self.segment.fields[..], windows.iter().map(Range::len).max().unwrap_or(0));
        let stretch = self.blend.most_stretch(self.query.fields, &self.segment.field_sets);
        // Each term's product and addition rounds a few times.
        let slack = (1.0 - (self.lists.len() + 16) as f64 * 1e-6).max(0.0);
        let mut sums = vec![0.0f32; longest];
        for window in windows {
            control.check()?;
            let need = (best.least() / stretch * slack) as f32;
            if self.lists.last().is_some_and(|last| last.bound < need) {
                break;
            }
            let skipped = self.lists.partition_point(|list| list.bound <= need * SHARE);
            let bound = skipped.checked_sub(1).map_or(0.0, |last| self.lists[last].bound);
            let (sums, mark) = (&mut sums[..window.len()], (need - bound).max(f32::MIN_POSITIVE));
            self.lists[skipped..].iter_mut().for_each(|list| list.add(window.start, sums, self.query.inverse_norm));
            for (first, sums) in window.clone().step_by(32).zip(sums.chunks_mut(32)) {
                if sums.iter().fold(false, |any, &sum| any | (sum >= mark)) {
                    for (row, &sum) in (first..).zip(sums.iter()).filter(|&(_, &sum)| sum >= mark) {
                        let most = f64::from(sum + bound) * self.blend.stretch(self.query.fields, fields[row]);
                        if most >= best.least() * slack && is_wanted(row) {
                            self.offer(row, best);
                        }
                    }
                }
                sums.fill(0.0);
            }
        }
        Ok(())
    }

    fn seed(&mut self, is_wanted: impl Fn(usize) -> bool, best: &mut Ranking) {
        let rarest = self.lists.iter().rev().flat_map(|list| list.rows).take(SEEDS).map(|&row| row as usize);
        let mut seeds: Vec<usize> = rarest.filter(|&row| row < self.segment.len() && is_wanted(row)).collect();
        seeds.sort_unstable();
        seeds.dedup();
        let mut trial = best.fresh();
        seeds.into_iter().for_each(|row| self.offer(row, &mut trial));
        best.learn(&trial);
        self.lists.iter_mut().for_each(|list| list.scored = 0);
    }

    /// Rows must come in order.
    fn offer(&mut self, row: usize, best: &mut Ranking) {
        let mut sum = 0.0;
        for list in &mut self.lists {
            list.scored = seek(list.rows, list.scored, row);
            if list.rows.get(list.scored) == Some(&(row as u32)) {
                sum += list.term.value * value(list.counts[list.scored].into(), list.term.weight, list.factors[row]);
            }
        }
        let Segment { inverse_norms, fields, ranks, .. } = self.segment;
        best.offer(self.query.score(sum, self.blend, inverse_norms[row], fields[row]), ranks[row], (self.part, row));
    }
}

impl List<'_> {
    /// Adds its part of the cosine to the sums of the rows from `first` on.
    #[inline(never)]
    fn add(&mut self, first: usize, sums: &mut [f32], inverse_norm: f64) {
        let weight = (self.term.value * inverse_norm * self.term.weight) as f32;
        let (start, units) = (seek(self.rows, self.summed, first), &self.units[first..first + sums.len()]);
        let mut taken = 0;
        for (&row, &count) in self.rows[start..].iter().zip(&self.counts[start..]) {
            let place = (row as usize).wrapping_sub(first);
            let Some(sum) = sums.get_mut(place) else { break };
            *sum += weight * f32::from(count) * units[place];
            taken += 1;
        }
        self.summed = start + taken;
    }
}

/// The place of the first of `rows` from `from` on that is at least `row`. It is quick when that is near.
#[inline]
fn seek(rows: &[u32], mut from: usize, row: usize) -> usize {
    let mut step = 1;
    while rows.get(from + step - 1).is_some_and(|&other| (other as usize) < row) {
        from += step;
        step *= 2;
    }
    from + rows[from..rows.len().min(from + step - 1)].partition_point(|&other| (other as usize) < row)
}
