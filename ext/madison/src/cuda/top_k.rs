//! The best hits of each query, read from one launch while the next runs.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use sgc_cuda::sync::Lock;
use sgc_cuda::{Event, HostMemory, Span};

use super::layout::{SHARED_HITS, THREADS};
use super::run::{Output, Piece, Run};
use crate::hit::Hit;
use crate::{Neighbors, Result, parallel};

/// A launch's results go to a page-locked buffer of this size, unless one query's need more.
const LANDING: usize = 4 << 20;
const IN_FLIGHT: usize = 2;

/// A context's spare buffers. Locking pages takes longer than a search.
#[derive(Default)]
struct Landings(Lock<Vec<Arc<HostMemory>>>);

/// A launch whose results are on their way to the host.
struct Flight {
    rows: usize,
    landing: Arc<HostMemory>,
    landed: Arc<Event>,
}

impl Run<'_> {
    pub(super) fn top_k(&self, found: &mut Neighbors, left: Range<usize>, k: usize) -> Result<()> {
        if let [range] = &self.pieces[..] {
            return self.best_in(&*self.piece(range)?, self.band(left), k, |hits| {
                self.task.control.advance(hits.len() / k);
                found.push_all(&hits.chunks(k).map(used).collect::<Vec<_>>())
            });
        }
        let most = (self.result_bytes() / size_of::<Hit>() / k).max(1);
        let band = self.band(left.start..left.end.min(left.start + most));
        let mut best = crate::memory::zeroed::<Hit>(band.len() * k)?;
        let (mut merged, mut finished) = (Vec::new(), 0);
        for (done, range) in self.pieces.iter().enumerate() {
            let (mut lists, piece_k) = (best.chunks_mut(k), k.min(range.len()));
            self.best_in(&*self.piece(range)?, band.clone(), piece_k, |hits| {
                for (new, list) in hits.chunks(piece_k).zip(lists.by_ref()) {
                    merged.clear();
                    merged.extend(used(list).iter().chain(used(new)));
                    merged.sort_by_key(|&hit| Reverse(hit));
                    list.iter_mut().zip(&merged).for_each(|(slot, &hit)| *slot = hit);
                }
                Ok(())
            })?;
            let share = band.len() * (done + 1) / self.pieces.len();
            self.task.control.advance(share - std::mem::replace(&mut finished, share));
        }
        best.chunks(k).try_for_each(|list| found.push(used(list)))
    }

    /// Passes `take` the hits of consecutive queries, `k` for each, until the band is done.
    fn best_in(
        &self,
        piece: &Piece,
        band: Range<usize>,
        k: usize,
        mut take: impl FnMut(&[Hit]) -> Result<()>,
    ) -> Result<()> {
        let queries = self.queries(&piece.rows, band.clone())?;
        let capacity = Some(k + k / 4 + THREADS).filter(|&room| room > SHARED_HITS).unwrap_or(0);
        let by_memory = (self.result_bytes() / (k + capacity)).min(LANDING / k) / size_of::<Hit>();
        let step = by_memory.clamp(1, self.launch_rows(piece).min(band.len()));
        let bytes = |rows: usize, hits: usize| (rows * hits * size_of::<Hit>()) as u64;
        let out = self.queue.allocate(bytes(step, k) as usize)?;
        let spill = self.queue.allocate(bytes(step, capacity) as usize)?;

        let (spares, mut flights) = (self.queue.context.local::<Landings>(), VecDeque::new());
        let mut launches = parallel::runs(band, step);
        loop {
            for rows in launches.by_ref().take(IN_FLIGHT - flights.len()) {
                let output = Output { out: &out, spill: (capacity > 0).then_some(&spill), capacity };
                self.find(piece, &queries, rows.clone(), k, output)?;
                let size = bytes(rows.len(), k);
                let spare = if size <= LANDING as u64 { spares.0.lock().pop() } else { None };
                let landing =
                    spare.map_or_else(|| HostMemory::scratch(self.queue.context, size.max(LANDING as u64)), Ok)?;
                self.queue.stream().copy(&Span::host(&landing, 0, size)?, &Span::device(&out, 0, size)?)?;
                flights.push_back(Flight { rows: rows.len(), landing, landed: self.queue.mark()? });
            }
            let Some(Flight { rows, landing, landed }) = flights.pop_front() else { return Ok(()) };
            self.queue.wait(&landed)?;
            #[allow(unsafe_code)]
            // SAFETY: the copy into it has ended, and nothing else has it until it is a spare again.
            let landed = unsafe { landing.bytes() };
            take(bytemuck::cast_slice(&landed[..rows * k * size_of::<Hit>()]))?;
            let mut spares = spares.0.lock();
            if landing.len() == LANDING as u64 && spares.len() < IN_FLIGHT {
                spares.push(Arc::clone(&landing));
            }
        }
    }
}

fn used(list: &[Hit]) -> &[Hit] {
    if list.last() == Some(&Hit::NONE) { &list[..list.partition_point(|&hit| hit != Hit::NONE)] } else { list }
}
