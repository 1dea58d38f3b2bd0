//! Finds one query's hits.
//!
//! The rows that share the query's rarest terms are scored first, which tells roughly how high a hit has to be. The
//! other terms are then summed in 16 bits, a tile of rows at a time, leaving out the commonest. Only a row whose sum
//! could still reach the mark is scored.

use std::cmp::Reverse;

use super::best::Best;
use super::plan::{Bound, Plan};
use super::sums::{Segment, Sums};
use crate::hints::prefetch;
use crate::hit::Hit;
use crate::postings::{MAX_TERMS, Postings, TILE, UNIT, quantize};
use crate::rows::Entry;
use crate::task::{Exclusion, Task};
use crate::{Metric, Result, Rows, memory};

/// Rows scored to find a first floor, besides one for each hit wanted.
const SEEDS: usize = 24;

/// One thread's scratch space.
pub(super) struct Finder<'a> {
    task: &'a Task<'a>,
    corpus: &'a Rows,
    pieces: &'a [Postings],
    /// The query's value in each column.
    weights: Vec<f32>,
    sums: Sums,
    segments: Vec<Segment<'a>>,
    /// Rows to score, with the most that each can reach.
    candidates: Vec<(u32, f32)>,
}

/// Where seeding stopped. It goes through columns from the last, and through each one's rows from the first.
#[derive(Clone, Copy)]
struct Frontier {
    /// The query's terms that have postings left.
    open: usize,
    column: u32,
    row: u32,
}

/// The query's floor as a sum, rounded down, for the row of largest norm.
fn need(best: &Best<'_>) -> f32 {
    best.least_cosine * UNIT
}

impl<'a> Finder<'a> {
    pub fn new(task: &'a Task<'a>, pieces: &'a [Postings]) -> Result<Self> {
        let (corpus, weights) = (task.corpus, memory::zeroed(task.corpus.columns)?);
        Ok(Self { task, corpus, pieces, weights, sums: Sums::new(), segments: Vec::new(), candidates: Vec::new() })
    }

    pub fn find(&mut self, number: usize) -> Result<Vec<Hit>> {
        let mut best = Best::new(self.task, number);
        let terms = &self.task.queries.entries[best.query.span()];
        terms.iter().for_each(|entry| self.weights[entry.column as usize] = entry.value);
        for piece in self.pieces {
            self.task.control.check()?;
            if terms.len() > MAX_TERMS {
                self.score_all(piece, terms, &mut best)?
            } else {
                self.walk(piece, terms, &mut best)?
            }
        }
        terms.iter().for_each(|entry| self.weights[entry.column as usize] = 0.0);
        Ok(best.into_hits())
    }

    fn score_all(&self, index: &Postings, terms: &[Entry], best: &mut Best<'_>) -> Result<()> {
        let mut sums = memory::zeroed(index.rows.len())?;
        index.add_products(terms, &mut sums, self.task.control)?;
        for (row, sum) in index.rows.clone().zip(sums) {
            if !self.task.excludes(best.number, row) {
                best.offer(row, sum);
            }
        }
        Ok(())
    }

    fn walk(&mut self, index: &'a Postings, terms: &[Entry], best: &mut Best<'_>) -> Result<()> {
        let plan = Plan::new(index, terms, best.query.inverse_norm);
        let frontier = self.seed(index, terms, &plan, best);
        // In a sorted file the best matches are near the query, and finding them early prunes the most.
        let own = (best.number.saturating_sub(index.rows.start) / TILE).min(index.tiles());
        let earlier = if self.task.exclusion == Exclusion::UpToItself { 0 } else { own };
        // Of the needed score, that skipped terms may account for. More would let too many rows through.
        let share = if self.task.k.is_some() { 0.5 } else { 0.7 };
        for tile in (own..index.tiles()).chain(0..earlier) {
            if !plan.can_reach(frontier.open, need(best)) {
                break;
            }
            self.task.control.check()?;
            let (skipped, bound) = plan.skip(share * need(best));
            self.sift(index, &terms[skipped..frontier.open], tile, bound, best);
            self.score_candidates(index, frontier, best);
        }
        Ok(())
    }

    /// Scores the first few rows of the rarest terms.
    fn seed(&self, index: &Postings, terms: &[Entry], plan: &Plan, best: &mut Best<'_>) -> Frontier {
        let mut left = SEEDS + self.task.k.unwrap_or(0);
        let mut open = terms.len();
        while plan.can_reach(open, need(best)) {
            let column = terms[open - 1].column;
            let rows = &index.posting_rows[index.list(column)];
            let seeds = &rows[..left.min(rows.len())];
            self.prefetch(seeds.iter().map(|&row| index.rows.start + row as usize));
            for row in seeds.iter().map(|&row| index.rows.start + row as usize) {
                if !self.task.excludes(best.number, row) {
                    let (sum, rarest) = self.dot(row);
                    if rarest == column {
                        best.offer(row, sum);
                    }
                }
            }
            if let Some(&row) = rows.get(left) {
                return Frontier { open, column, row };
            }
            left -= rows.len();
            open -= 1;
        }
        Frontier { open, column: 0, row: 0 }
    }

    /// Sums `terms` over a tile, and lists the rows that the skipped terms could lift to the needed score.
    fn sift(&mut self, index: &'a Postings, terms: &[Entry], tile: usize, skipped: Bound, best: &Best<'_>) {
        let segment = |entry: &Entry| Segment {
            postings: &index.postings[index.segment(entry.column, tile)],
            weight: quantize(f64::from(entry.value) * best.query.inverse_norm),
        };
        self.segments.clear();
        self.segments.extend(terms.iter().map(segment).filter(|segment| !segment.postings.is_empty()));
        let (first, need) = (tile * TILE, need(best));
        let heads = &index.heads[skipped.level * index.rows.len()..][first..index.rows.len().min(first + TILE)];
        let rows = &self.corpus.rows[index.rows.start + first..];
        let by_norm = self.task.scoring.metric != Metric::Cosine;
        let consider = |place: usize, sum: i16| {
            let most = f32::from(sum) + skipped.most.min(skipped.per_head * f32::from(heads[place]) + 1.0);
            let most = if by_norm { most * rows[place].reach } else { most };
            if most >= need {
                prefetch(rows, place);
                self.candidates.push(((first + place) as u32, most));
            }
        };
        let mark = ((need - skipped.most) as i16).max(1);
        self.sums.sift(&self.segments, heads.len(), mark, consider);
    }

    fn score_candidates(&mut self, index: &Postings, frontier: Frontier, best: &mut Best<'_>) {
        // Scoring the likeliest first raises the floor above most of the others.
        if let Some(k) = self.task.k.filter(|&k| self.candidates.len() > 2 * k) {
            self.candidates.select_nth_unstable_by_key(k, |&(_, most)| Reverse(most.to_bits()));
        }
        for batch in self.candidates.chunks(16) {
            let likely = batch.iter().filter(|&&(_, most)| most >= need(best));
            self.prefetch(likely.map(|&(row, _)| index.rows.start + row as usize));
            for &(local, most) in batch {
                let row = index.rows.start + local as usize;
                if most >= need(best) && !self.task.excludes(best.number, row) {
                    let (sum, rarest) = self.dot(row);
                    if rarest < frontier.column || (rarest == frontier.column && local >= frontier.row) {
                        best.offer(row, sum);
                    }
                }
            }
        }
        self.candidates.clear();
    }

    /// Asks for each row's entries in one tight loop, so that the cache misses overlap.
    fn prefetch(&self, rows: impl Iterator<Item = usize>) {
        for span in rows.map(|row| self.corpus.rows[row].span()) {
            [span.start, span.start + 8, span.end - 1]
                .into_iter()
                .for_each(|place| prefetch(&self.corpus.entries, place));
        }
    }

    /// The sum of a row's products with the query, and the last column that they share.
    fn dot(&self, row: usize) -> (f64, u32) {
        self.corpus.entries[self.corpus.rows[row].span()].iter().fold((0.0, 0), |(sum, rarest), entry| {
            let weight = self.weights[entry.column as usize];
            let rarest = std::hint::select_unpredictable(weight.to_bits() == 0, rarest, entry.column);
            (sum + f64::from(weight) * f64::from(entry.value), rarest)
        })
    }
}
