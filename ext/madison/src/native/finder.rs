//! Finds one query's hits.
//!
//! The rows that share the query's rarest terms are scored first, which tells roughly how high a hit has to be. The
//! other terms are then summed in 16 bits, a tile of rows at a time, leaving out the commonest. Only a row whose sum
//! could still reach the mark is scored.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::plan::{Bound, Plan};
use super::sums::{Segment, Sums};
use crate::hints::prefetch;
use crate::hit::Hit;
use crate::index::{Index, MAX_TERMS, TILE, UNIT, quantize};
use crate::rows::{Entry, Row};
use crate::search::{Exclusion, Goal};
use crate::{Control, Metric, Result, Rows, Search, memory};

/// Rows scored to find a first floor, besides four for each hit wanted.
const SEEDS: usize = 24;

/// One thread's scratch space, and the state of the query in hand.
pub(super) struct Finder<'a> {
    search: &'a Search,
    corpus: &'a Rows,
    goal: Goal,
    /// The query's value in each column.
    weights: Vec<f32>,
    sums: Sums,
    segments: Vec<Segment<'a>>,
    /// Rows to score, with the most that each can reach.
    candidates: Vec<(u32, f32)>,
    best: BinaryHeap<Reverse<Hit>>,
    found: Vec<Hit>,
    number: usize,
    query: Row,
    /// What a hit must exceed.
    floor: Hit,
    /// `floor` as a sum, rounded down, for the row of largest norm.
    need: f32,
}

/// Where seeding stopped. It goes through columns from the last, and through each one's rows from the first.
#[derive(Clone, Copy)]
struct Frontier {
    /// The query's terms that have postings left.
    open: usize,
    column: u32,
    row: u32,
}

impl<'a> Finder<'a> {
    pub fn new(search: &'a Search, goal: Goal) -> Result<Self> {
        let corpus = search.corpus.rows();
        Ok(Self {
            search,
            corpus,
            goal,
            weights: memory::zeroed(corpus.columns)?,
            sums: Sums::new(),
            segments: Vec::new(),
            candidates: Vec::new(),
            best: BinaryHeap::new(),
            found: Vec::new(),
            number: 0,
            query: bytemuck::Zeroable::zeroed(),
            floor: goal.floor,
            need: 0.0,
        })
    }

    pub fn find(&mut self, number: usize, index: &'a [Index], control: &Control) -> Result<&[Hit]> {
        let (queries, first) = self.search.queries();
        (self.number, self.query) = (number, queries.rows[number - first]);
        let terms = &queries.entries[self.query.span()];
        self.raise_floor(self.goal.floor);
        terms.iter().for_each(|entry| self.weights[entry.column as usize] = entry.value);
        for piece in index {
            control.check()?;
            if terms.len() > MAX_TERMS {
                self.score_all(piece, terms, control)?
            } else {
                self.walk(piece, terms, control)?
            }
        }
        terms.iter().for_each(|entry| self.weights[entry.column as usize] = 0.0);

        self.found.clear();
        self.found.extend(self.best.drain().map(|Reverse(hit)| hit));
        match self.goal.k {
            Some(_) => self.found.sort_unstable_by_key(|&hit| Reverse(hit)),
            None => self.found.sort_unstable_by_key(|hit| hit.row()),
        }
        Ok(&self.found)
    }

    fn score_all(&mut self, index: &Index, terms: &[Entry], control: &Control) -> Result<()> {
        let mut sums = memory::zeroed(index.rows.len())?;
        super::add_products(index, terms, &mut sums, control)?;
        for (row, sum) in index.rows.clone().zip(sums) {
            if !self.excludes(row) {
                self.offer(row, sum);
            }
        }
        Ok(())
    }

    fn walk(&mut self, index: &'a Index, terms: &[Entry], control: &Control) -> Result<()> {
        let plan = Plan::new(index, terms, self.query.inverse_norm);
        let frontier = self.seed(index, terms, &plan);
        // In a sorted file the best matches are near the query, and finding them early prunes the most.
        let own = (self.number.saturating_sub(index.rows.start) / TILE).min(index.tiles());
        let earlier = if self.goal.exclusion == Exclusion::UpToItself { 0 } else { own };
        for tile in (own..index.tiles()).chain(0..earlier) {
            if !plan.can_reach(frontier.open, self.need) {
                break;
            }
            control.check()?;
            let (skipped, bound) = plan.skip(self.need);
            self.sift(index, &terms[skipped..frontier.open], tile, bound);
            self.score_candidates(index, frontier);
        }
        Ok(())
    }

    /// Scores the first few rows of the rarest terms.
    fn seed(&mut self, index: &Index, terms: &[Entry], plan: &Plan) -> Frontier {
        let mut left = SEEDS + 4 * self.goal.k.unwrap_or(0);
        let mut open = terms.len();
        while plan.can_reach(open, self.need) {
            let column = terms[open - 1].column;
            let rows = &index.posting_rows[index.list(column)];
            let seeds = &rows[..left.min(rows.len())];
            self.prefetch(seeds.iter().map(|&row| index.rows.start + row as usize));
            for row in seeds.iter().map(|&row| index.rows.start + row as usize) {
                if !self.excludes(row) {
                    let (sum, rarest) = self.dot(row);
                    if rarest == column {
                        self.offer(row, sum);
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
    fn sift(&mut self, index: &'a Index, terms: &[Entry], tile: usize, skipped: Bound) {
        let segment = |entry: &Entry| Segment {
            postings: &index.postings[index.segment(entry.column, tile)],
            weight: quantize(f64::from(entry.value) * self.query.inverse_norm),
        };
        self.segments.clear();
        self.segments.extend(terms.iter().map(segment).filter(|segment| !segment.postings.is_empty()));
        let (first, need) = (tile * TILE, self.need);
        let heads = &index.heads[skipped.level * index.rows.len()..][first..index.rows.len().min(first + TILE)];
        let rows = &self.corpus.rows[index.rows.start + first..];
        let by_norm = self.search.options.metric != Metric::Cosine;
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

    fn score_candidates(&mut self, index: &Index, frontier: Frontier) {
        let mut candidates = std::mem::take(&mut self.candidates);
        // Scoring the likeliest first raises the floor above most of the others.
        if let Some(k) = self.goal.k.filter(|&k| candidates.len() > 2 * k) {
            candidates.select_nth_unstable_by_key(k, |&(_, most)| Reverse(most.to_bits()));
        }
        for batch in candidates.chunks(16) {
            let need = self.need;
            self.prefetch(
                batch.iter().filter(|&&(_, most)| most >= need).map(|&(row, _)| index.rows.start + row as usize),
            );
            for &(local, most) in batch {
                let row = index.rows.start + local as usize;
                if most >= self.need && !self.excludes(row) {
                    let (sum, rarest) = self.dot(row);
                    if rarest < frontier.column || (rarest == frontier.column && local >= frontier.row) {
                        self.offer(row, sum);
                    }
                }
            }
        }
        candidates.clear();
        self.candidates = candidates;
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

    fn excludes(&self, row: usize) -> bool {
        match self.goal.exclusion {
            Exclusion::None => false,
            Exclusion::Itself => row == self.number,
            Exclusion::UpToItself => row <= self.number,
        }
    }

    fn offer(&mut self, row: usize, sum: f64) {
        if sum <= 0.0 {
            return;
        }
        let hit = Hit::new(self.search.options.metric.score(sum, &self.query, &self.corpus.rows[row]), row);
        if hit <= self.floor {
            return;
        }
        if Some(self.best.len()) != self.goal.k {
            self.best.push(Reverse(hit));
        } else if let Some(mut worst) = self.best.peek_mut() {
            *worst = Reverse(hit);
        }
        if let Some(&Reverse(worst)) = self.best.peek().filter(|_| Some(self.best.len()) == self.goal.k) {
            self.raise_floor(worst);
        }
    }

    fn raise_floor(&mut self, floor: Hit) {
        let mut cosine = floor.score();
        if self.search.options.metric != Metric::Cosine {
            cosine /= (self.query.scale / self.query.inverse_norm).max(1e-300) * self.corpus.largest_norm;
        }
        // Near the ends of a double's range the quotient means little, and nothing is ruled out.
        let sound = (1e-290..1e290).contains(&floor.score()) && cosine > 1e-30;
        self.floor = floor;
        self.need = if sound { cosine.min(2.0) as f32 * (UNIT * 0.99999) } else { 0.0 };
    }
}
