//! Finding the records of two lists that are the same thing.

mod assign;
mod side;
mod sweep;

use std::sync::Arc;

use self::assign::Pair;
use self::side::Side;
use self::sweep::Sweep;
use crate::threshold::{self, DEPTH, Partners};
use crate::{Comparison, Control, Engine, Error, Result, memory, parallel};

/// How many candidates are fetched for a record. The later numbers are for one whose earlier candidates were all taken.
const CANDIDATES: [usize; 4] = [4, 16, 128, 1024];
/// The threshold comes from as many queries as make this many pairs, and from at least so many.
const SAMPLE: (usize, usize) = (4_000_000_000, 8192);

/// The left record, the right one, and their score.
pub type Link = (u32, u32, f32);

pub struct Linker {
    comparison: Arc<Comparison>,
    /// The shorter list's records are looked for in the longer.
    queries: Side,
    candidates: Side,
    memory: Option<usize>,
}

impl Linker {
    pub fn new(comparison: Arc<Comparison>, memory: Option<usize>, control: &Control) -> Result<Self> {
        if comparison.lists().len() != 2 {
            return Err(Error::Argument("linking takes two lists".into()));
        }
        let (left, right) = (Side::new(&comparison, 0, control)?, Side::new(&comparison, 1, control)?);
        let (queries, candidates) = if left.len() <= right.len() { (left, right) } else { (right, left) };
        Ok(Self { comparison, queries, candidates, memory })
    }

    /// Roughly how long the native engine would take.
    pub fn native_seconds(&self) -> f64 {
        1e-9 * self.queries.len() as f64 * (1000.0 + self.candidates.len() as f64) / parallel::threads() as f64
    }

    fn sweep<'a>(&'a self, engine: &'a Engine, control: &'a Control) -> Sweep<'a> {
        let Self { comparison, queries, candidates, memory } = self;
        Sweep { comparison, queries, candidates, engine, memory: *memory, control }
    }

    /// The threshold that the data suggest.
    pub fn threshold(&self, many: bool, engine: &Engine, control: &Control) -> Result<f64> {
        let (queries, candidates) = (self.queries.len(), self.candidates.len());
        let size = (SAMPLE.0 / candidates.max(1)).max(SAMPLE.1).min(queries);
        let sample: Vec<u32> = (0..size).map(|place| (place * queries / size) as u32).collect();
        let pairs = self.sweep(engine, control).run(&sample, Some(DEPTH), None)?;

        // A record's scores count from its link down, since those above went to other records.
        let mut tops = vec![if many { 1.0 } else { 0.0 }; queries];
        if !many {
            let mut ranked = pairs.clone();
            assign::rank(&mut ranked);
            for (pair, _) in assign::take(&ranked, &mut vec![1; queries], &mut vec![1; candidates]) {
                tops[pair.query as usize] = pair.score;
            }
        }
        let scores = |list: &[Pair]| {
            let own = list.iter().filter(|pair| pair.score <= tops[pair.query as usize]);
            own.map(|pair| f64::from(pair.score)).chain((list.len() < DEPTH).then_some(0.0)).collect()
        };
        let lists: Vec<Vec<f64>> = pairs.chunk_by(|a, b| a.query == b.query).map(scores).collect();
        Ok(threshold::choose(&lists, size, if many { Partners::Several } else { Partners::One { candidates } }))
    }

    /// At most one partner for each record, in the order of the left list.
    pub fn one_to_one(&self, floor: f64, engine: &Engine, control: &Control) -> Result<Vec<Link>> {
        let sizes =
            |side: &Side| (0..side.len() as u32).map(|class| side.members(class).len() as u32).collect::<Vec<_>>();
        let (mut pairs, mut taken) = (Vec::<Pair>::new(), Vec::new());
        // For each query, how many times it has been searched, and whether it may have more candidates.
        let mut searches = vec![(0, true); self.queries.len()];
        let mut queries_left = sizes(&self.queries);
        loop {
            let waits = |&class: &u32| queries_left[class as usize] > 0 && searches[class as usize].1;
            let waiting: Vec<u32> = (0..self.queries.len() as u32).filter(waits).collect();
            let Some(round) = waiting.iter().map(|&class| searches[class as usize].0).max() else { break };
            let found = self.sweep(engine, control).run(&waiting, Some(CANDIDATES[round]), Some(floor))?;
            waiting.iter().for_each(|&class| searches[class as usize] = (round + 1, false));
            for list in found.chunk_by(|a, b| a.query == b.query) {
                searches[list[0].query as usize].1 = list.len() == CANDIDATES[round] && round + 1 < CANDIDATES.len();
            }
            pairs.retain(|pair| waiting.binary_search(&pair.query).is_err());
            memory::reserve(&mut pairs, found.len())?;
            pairs.extend(found);
            assign::rank(&mut pairs);
            queries_left = sizes(&self.queries);
            taken = assign::take(&pairs, &mut queries_left, &mut sizes(&self.candidates));
        }

        let (mut ours_used, mut theirs_used) = (vec![0; self.queries.len()], vec![0; self.candidates.len()]);
        let mut links = Vec::new();
        for (Pair { query, candidate, score }, count) in taken {
            let ours = &self.queries.members(query)[ours_used[query as usize]..];
            let theirs = &self.candidates.members(candidate)[theirs_used[candidate as usize]..];
            links.extend(ours.iter().zip(theirs).take(count as usize).map(|(&a, &b)| self.link(a, b, score)));
            ours_used[query as usize] += count as usize;
            theirs_used[candidate as usize] += count as usize;
        }
        links.sort_unstable_by_key(|link| link.0);
        Ok(links)
    }

    /// Every pair that reaches `floor`, or with `k` only so many for each distinct record of the shorter list. They are
    /// in the order of the left list, best first.
    pub fn many(&self, floor: f64, k: Option<usize>, engine: &Engine, control: &Control) -> Result<Vec<Link>> {
        let all: Vec<u32> = (0..self.queries.len() as u32).collect();
        let pairs = self.sweep(engine, control).run(&all, k, Some(floor))?;
        let classes = |pair: &Pair| (self.queries.members(pair.query), self.candidates.members(pair.candidate));
        let count: u128 =
            pairs.iter().map(classes).map(|(ours, theirs)| ours.len() as u128 * theirs.len() as u128).sum();
        // Each will be an Array in Ruby.
        memory::ensure_room(64 * count, "the links", "remove repeated records first, or raise the least score")?;
        let mut links = Vec::new();
        for pair in &pairs {
            control.check()?;
            let (ours, theirs) = classes(pair);
            ours.iter().for_each(|&a| links.extend(theirs.iter().map(|&b| self.link(a, b, pair.score))));
        }
        links.sort_unstable_by(|a, b| a.0.cmp(&b.0).then(b.2.total_cmp(&a.2)).then(a.1.cmp(&b.1)));
        Ok(links)
    }

    fn link(&self, query: u32, candidate: u32, score: f32) -> Link {
        if self.queries.list == 0 { (query, candidate, score) } else { (candidate, query, score) }
    }
}
