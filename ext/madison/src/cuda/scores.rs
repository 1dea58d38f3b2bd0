//! Every score of a range of queries.

use std::ops::Range;

use super::layout::THREADS;
use super::queue::{DeviceRows, WithStruct};
use super::run::Run;
use crate::{Result, memory};

impl Run<'_> {
    pub fn scores(&self, rows: Range<usize>, out: &mut [f32]) -> Result<()> {
        let (width, mut finished) = (self.task.corpus.len(), 0);
        let per_launch = if self.queue.context.is_gpu() { 1 << 14 } else { 16 };
        for range in &self.pieces {
            let corpus = self.rows_of(range)?;
            let most = (self.result_bytes().min(1 << 26) / size_of::<f32>() / range.len()).clamp(1, per_launch);
            let mut next = rows.start;
            while next < rows.end {
                let band = self.band(next..rows.end.min(next + most));
                let out = &mut out[(band.start - rows.start) * width..(band.end - rows.start) * width];
                if range.len() == width {
                    self.score_band(&corpus, range, band.clone(), out)?;
                } else {
                    let mut part = memory::zeroed(band.len() * range.len())?;
                    self.score_band(&corpus, range, band.clone(), &mut part)?;
                    let lines = out.chunks_mut(width).zip(part.chunks(range.len()));
                    lines.for_each(|(line, part)| line[range.clone()].copy_from_slice(part));
                }
                next = band.end;
                let done = (range.start * rows.len() + range.len() * (next - rows.start)) / width;
                self.task.control.advance(done - std::mem::replace(&mut finished, done));
            }
        }
        Ok(())
    }

    fn score_band(&self, corpus: &DeviceRows, range: &Range<usize>, band: Range<usize>, out: &mut [f32]) -> Result<()> {
        let (queries, scores) = (self.queries(corpus, band.clone())?, self.queue.allocate(size_of_val(out))?);
        let (module, lanes) = match self.task.corpus.dimensions() {
            Some(_) => ("dense", 32),
            None => (
                "sparse",
                (self.task.corpus.span(range.clone()).len() / range.len() / 8).clamp(1, 32).next_power_of_two(),
            ),
        };
        let mut args = self.arrays.and(&queries.arrays).and(&corpus.arrays).args();
        args.layout(&queries.part(band.clone())).layout(&corpus.layout).memory(&scores, 0);
        args.layout(&self.scoring).scalar(lanes as u32);
        let batches = range.len().div_ceil(8 * THREADS / lanes).min(1024);
        self.queue.launch((module, "madison_scores"), [band.len(), batches], 0, &args)?;
        self.queue.download(&scores, 0, bytemuck::cast_slice_mut(out))
    }
}
