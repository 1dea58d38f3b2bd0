//! The hits that one query has so far.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::hit::Hit;
use crate::rows::Row;
use crate::task::Task;

pub(super) struct Best<'a> {
    task: &'a Task<'a>,
    pub number: usize,
    pub query: Row,
    hits: BinaryHeap<Reverse<Hit>>,
    /// What a hit must exceed.
    floor: Hit,
    /// What a row's cosine must reach for that.
    pub least_cosine: f32,
}

impl<'a> Best<'a> {
    pub fn new(task: &'a Task<'a>, number: usize) -> Self {
        let (query, floor) = (*task.query(number), task.floor);
        let (hits, least_cosine) = (BinaryHeap::new(), task.scoring.least_cosine(floor, &query));
        Self { task, number, query, hits, floor, least_cosine }
    }

    /// `sum` is of the row's products with the query.
    #[inline]
    pub fn offer(&mut self, row: usize, sum: f64) {
        if sum <= 0.0 {
            return;
        }
        let hit = Hit::new(self.task.scoring.score(sum, &self.query, &self.task.corpus.rows[row]), row);
        if hit <= self.floor {
            return;
        }
        if Some(self.hits.len()) != self.task.k {
            self.hits.push(Reverse(hit));
        } else if let Some(mut worst) = self.hits.peek_mut() {
            *worst = Reverse(hit);
        }
        if let Some(&Reverse(worst)) = self.hits.peek().filter(|_| Some(self.hits.len()) == self.task.k) {
            (self.floor, self.least_cosine) = (worst, self.task.scoring.least_cosine(worst, &self.query));
        }
    }

    /// In the order that the task wants.
    pub fn into_hits(self) -> Vec<Hit> {
        let mut hits: Vec<Hit> = self.hits.into_vec().into_iter().map(|Reverse(hit)| hit).collect();
        match self.task.k {
            Some(_) => hits.sort_unstable_by_key(|&hit| Reverse(hit)),
            None => hits.sort_unstable_by_key(|hit| hit.row()),
        }
        hits
    }
}
