//! Every hit above a floor. Their number is not known beforehand, so a band that overflows is tried again shorter.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use sgc_cuda::Span;

use super::layout::Pair;
use super::run::{Output, Run};
use crate::hit::Hit;
use crate::{Neighbors, Result, memory, parallel};

/// More than this would take the host too long to sort between checks for cancellation.
const MOST_PAIRS: usize = 1 << 21;

impl Run<'_> {
    pub(super) fn pairs(&self, found: &mut Neighbors, left: Range<usize>) -> Result<()> {
        let room = (self.result_bytes() / size_of::<Pair>()).clamp(1, MOST_PAIRS);
        loop {
            let most = self.pair_band();
            let band = self.band(left.start..left.end.min(left.start + most));
            let (mut pairs, mut rows) = (Vec::new(), band.len());
            let counted = self.collect(band.clone(), room, &mut pairs, &mut rows)?;
            // Aims to fill half of the room.
            self.pace.0.store((rows * room / (2 * counted + 1)).clamp(1, 2 * most).min(1 << 18), Relaxed);
            if counted == pairs.len() {
                return sort_into(found, band, &pairs);
            }
        }
    }

    /// Gives how many pairs were counted, which is more than were collected if they overflowed; `rows` is then how
    /// many queries had been tried.
    fn collect(&self, band: Range<usize>, room: usize, pairs: &mut Vec<Pair>, rows: &mut usize) -> Result<usize> {
        for range in &self.pieces {
            let piece = self.piece(range)?;
            let queries = self.queries(&piece.rows, band.clone())?;
            let every = band.len() * range.len();
            let capacity = if band.len() == 1 { every } else { every.min(room - pairs.len()) };
            let out = self.queue.allocate((1 + capacity) * size_of::<Pair>())?;
            self.queue.stream().memset(&Span::device(&out, 0, 8)?, 0, 1)?;
            let mut count = 0u64;
            for run in parallel::runs(band.clone(), self.launch_rows(&piece)) {
                self.find(&piece, &queries, run.clone(), 0, Output { out: &out, spill: None, capacity })?;
                self.queue.download(&out, 0, bytemuck::bytes_of_mut(&mut count))?;
                if count as usize > capacity {
                    *rows = run.end - band.start;
                    return Ok(pairs.len() + count as usize);
                }
            }
            let mut more = memory::zeroed::<Pair>(count as usize)?;
            self.queue.download(&out, size_of::<Pair>(), bytemuck::cast_slice_mut(&mut more))?;
            if pairs.is_empty() { *pairs = more } else { pairs.extend(more) }
        }
        Ok(pairs.len())
    }
}

fn sort_into(found: &mut Neighbors, band: Range<usize>, pairs: &[Pair]) -> Result<()> {
    let slot = |pair: &Pair| pair.query as usize - band.start;
    let mut next = memory::zeroed::<u32>(band.len() + 1)?;
    pairs.iter().for_each(|pair| next[slot(pair) + 1] += 1);
    (0..band.len()).for_each(|row| next[row + 1] += next[row]);
    let mut hits = memory::zeroed::<Hit>(pairs.len())?;
    for pair in pairs {
        hits[next[slot(pair)] as usize] = pair.hit;
        next[slot(pair)] += 1;
    }
    found.reserve(band.len(), hits.len())?;
    let mut start = 0;
    next[..band.len()].iter().try_for_each(|&end| {
        let list = &mut hits[std::mem::replace(&mut start, end as usize)..end as usize];
        list.sort_unstable_by_key(|hit| hit.row());
        found.push(list)
    })
}
