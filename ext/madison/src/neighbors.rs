//! The results of a search, packed.

use std::ops::Range;

use crate::hints::prefer_huge_pages;
use crate::hit::Hit;
use crate::{Error, Metric, Result, memory, parallel};

/// Hits that are worth a thread to copy.
const RUN: usize = 160_000;

/// For each of a range of query rows, a list of corpus rows with their scores.
pub struct Neighbors {
    first: usize,
    ends: Vec<usize>,
    hits: Vec<Hit>,
    metric: Metric,
}

impl Neighbors {
    pub(crate) fn new(first: usize, metric: Metric) -> Self {
        Self { first, ends: Vec::new(), hits: Vec::new(), metric }
    }

    /// Makes room for all that is expected, in one piece.
    pub(crate) fn expect(&mut self, rows: usize, hits: usize) -> Result<()> {
        self.reserve(rows, hits).or_else(|_| self.reserve(rows, 0))?;
        prefer_huge_pages(&self.hits);
        Ok(())
    }

    pub(crate) fn reserve(&mut self, rows: usize, hits: usize) -> Result<()> {
        memory::reserve(&mut self.ends, rows)?;
        memory::reserve(&mut self.hits, hits)
    }

    /// Adds the next row's list.
    pub(crate) fn push(&mut self, hits: &[Hit]) -> Result<()> {
        self.reserve(1, hits.len())?;
        self.hits.extend_from_slice(hits);
        self.ends.push(self.hits.len());
        Ok(())
    }

    /// Adds the lists of the next rows. Several threads copy them, since one fills fresh memory more slowly than a GPU
    /// finds hits.
    #[allow(unsafe_code)]
    pub(crate) fn push_all(&mut self, lists: &[&[Hit]]) -> Result<()> {
        let count = |lists: &[&[Hit]]| lists.iter().map(|list| list.len()).sum::<usize>();
        let (total, mut end) = (count(lists), self.hits.len());
        self.reserve(lists.len(), total)?;
        let mut spare = self.hits.spare_capacity_mut();
        let runs = lists.chunks(lists.len().div_ceil((total / RUN).max(1)).max(1));
        parallel::map(
            runs.map(|run| (run, spare.split_off_mut(..count(run)).expect("it is reserved"))),
            |(run, mut room)| {
                for list in run {
                    let slots = room.split_off_mut(..list.len()).expect("it was counted");
                    slots.iter_mut().zip(*list).for_each(|(slot, &hit)| _ = slot.write(hit));
                }
                Ok(())
            },
        )?;
        // SAFETY: the runs have together written the first `total` spare slots.
        unsafe { self.hits.set_len(end + total) };
        for list in lists {
            end += list.len();
            self.ends.push(end);
        }
        Ok(())
    }

    /// Adds the rows that follow.
    pub fn append(&mut self, next: &Self) -> Result<()> {
        if next.first != self.rows().end {
            return Err(Error::Argument(format!("results from row {} cannot follow {:?}", next.first, self.rows())));
        }
        self.reserve(next.ends.len(), next.hits.len())?;
        self.ends.extend(next.ends.iter().map(|end| end + self.hits.len()));
        self.hits.extend_from_slice(&next.hits);
        Ok(())
    }

    pub(crate) fn hits(&self, row: usize) -> &[Hit] {
        if !self.rows().contains(&row) {
            return &[];
        }
        let place = row - self.first;
        &self.hits[place.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[place]]
    }

    /// The query rows covered.
    pub fn rows(&self) -> Range<usize> {
        self.first..self.first + self.ends.len()
    }

    /// The length of all the lists together.
    pub fn total(&self) -> usize {
        self.hits.len()
    }

    /// The corpus rows found for query `row`, with their scores; none for a row that is not covered.
    pub fn of(&self, row: usize) -> impl ExactSizeIterator<Item = (usize, f64)> {
        self.hits(row).iter().map(|hit| (hit.row(), self.metric.finish(hit.score())))
    }

    /// As 64-bit words: the first row, the number of rows, where each one's list ends, and the lists.
    pub fn to_bytes(&self) -> Vec<u8> {
        let ends = [self.first, self.ends.len()].into_iter().chain(self.ends.iter().copied()).map(|end| end as u64);
        ends.chain(self.hits.iter().map(|hit| hit.0)).flat_map(u64::to_le_bytes).collect()
    }

    /// Reads what [`Self::to_bytes`] made of a search by cosine.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let mut words = bytes.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word));
        let (first, count) = (u32::try_from(words.next()?).ok()? as usize, words.next()? as usize);
        let ends: Vec<usize> = words.by_ref().take(count).map(|end| end as usize).collect();
        let hits: Vec<Hit> = words.map(Hit).collect();
        let is_whole = ends.len() == count && ends.is_sorted() && ends.last().unwrap_or(&0) == &hits.len();
        is_whole.then_some(Self { first, ends, hits, metric: Metric::Cosine })
    }

    pub fn bytesize(&self) -> usize {
        size_of_val(&self.ends[..]) + size_of_val(&self.hits[..])
    }
}
