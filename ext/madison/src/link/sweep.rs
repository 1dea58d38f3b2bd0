//! Searching one side for records of the other, a piece at a time, within a budget of memory.

use std::sync::Arc;

use foldhash::HashMap;

use super::assign::Pair;
use super::side::Side;
use crate::{Comparison, Control, Corpus, Engine, Keyed, Metric, Neighbors, Options, Queries, Result, Search};
use crate::{memory, parallel};

/// The most that an entry takes, while its row is made or once it is indexed.
const ENTRY_BYTES: usize = 40;
const DEFAULT_BUDGET: usize = 1 << 30;

pub(super) struct Sweep<'a> {
    pub comparison: &'a Comparison,
    pub queries: &'a Side,
    pub candidates: &'a Side,
    pub engine: &'a Engine,
    pub memory: Option<usize>,
    pub control: &'a Control,
}

impl Sweep<'_> {
    /// The best `k` candidates of each of these classes of queries, or without `k` all that reach `floor`. They come
    /// by query, best first.
    pub fn run(&self, classes: &[u32], k: Option<usize>, floor: Option<f64>) -> Result<Vec<Pair>> {
        let (mut pairs, mut first_candidate) = (Vec::new(), 0);
        let pieces = self.pieces();
        self.control.expect(pieces.len() * classes.len());
        for piece in pieces.into_iter().take_while(|_| !classes.is_empty()) {
            let Keyed { rows, keys } =
                self.comparison.rows([(self.candidates.list, piece)].into_iter(), self.control)?;
            let (corpus, columns) = (Arc::new(Corpus::new(rows)), keys.into_iter().zip(0..).collect());
            let cost = |class| self.cost(self.queries, self.queries.firsts[class as usize]) + 8 * k.unwrap_or(0);
            for band in parallel::runs_within(classes, self.budget() / 8, cost) {
                let search = self.search(band, &corpus, &columns, floor)?;
                let mut next = 0;
                while next < band.len() {
                    let found =
                        k.map_or_else(|| search.pairs_from(next, self.control), |k| search.top_k(k, self.control))?;
                    collect(&found, band, first_candidate, &mut pairs)?;
                    next = found.rows().end;
                }
            }
            first_candidate += piece.len() as u32;
            keep_best(&mut pairs, k.unwrap_or(usize::MAX));
        }
        Ok(pairs)
    }

    fn budget(&self) -> usize {
        self.memory.unwrap_or(DEFAULT_BUDGET)
    }

    fn cost(&self, side: &Side, record: u32) -> usize {
        ENTRY_BYTES * self.comparison.entries(side.list, record)
    }

    /// The candidates, in runs of about one size that each fit three quarters of the budget.
    fn pieces(&self) -> Vec<&[u32]> {
        let cost = |record| self.cost(self.candidates, record);
        let total: usize = self.candidates.firsts.iter().map(|&record| cost(record)).sum();
        let count = total.div_ceil((self.budget() / 4 * 3).max(1)).max(1);
        parallel::runs_within(&self.candidates.firsts, total.div_ceil(count), cost).collect()
    }

    fn search(
        &self,
        band: &[u32],
        corpus: &Arc<Corpus>,
        columns: &HashMap<u64, u32>,
        floor: Option<f64>,
    ) -> Result<Search> {
        let records: Vec<u32> = band.iter().map(|&class| self.queries.firsts[class as usize]).collect();
        let Keyed { rows, keys } =
            self.comparison.rows([(self.queries.list, &records[..])].into_iter(), self.control)?;
        let map = keys.iter().map(|key| columns.get(key).copied().unwrap_or(u32::MAX)).collect();
        let options = Options { metric: Metric::Cosine, min_score: floor, rows: 0..band.len(), memory: self.memory };
        let queries = Queries::Other(Arc::new(Corpus::new(rows)), map);
        Ok(Search::new(queries, Arc::clone(corpus), options, self.control)?.on(self.engine.clone()))
    }
}

fn collect(found: &Neighbors, band: &[u32], first_candidate: u32, pairs: &mut Vec<Pair>) -> Result<()> {
    memory::reserve(pairs, found.total())?;
    for row in found.rows() {
        let pair = |(j, score)| Pair { query: band[row], candidate: first_candidate + j as u32, score: score as f32 };
        pairs.extend(found.of(row).map(pair));
    }
    Ok(())
}

fn keep_best(pairs: &mut Vec<Pair>, k: usize) {
    pairs.sort_unstable_by(|a, b| {
        a.query.cmp(&b.query).then(b.score.total_cmp(&a.score)).then(a.candidate.cmp(&b.candidate))
    });
    let (mut query, mut count) = (u32::MAX, 0);
    pairs.retain(|pair| {
        count = if pair.query == query { count + 1 } else { 1 };
        query = pair.query;
        count <= k
    });
}
