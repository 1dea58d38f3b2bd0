//! The engine for CUDA devices: a block of threads for each query.
//!
//! Half of the memory budget is for the corpus, which is cut into pieces if it needs more. An eighth is for queries,
//! and the rest for results.

mod layout;
mod pairs;
mod top_k;
mod upload;

use std::ops::Range;
use std::sync::Arc;

use sgc_cuda::{Allocation, Args, Context, Event, Function, Geometry, Module, Span, Stream, host};

use self::layout::{Job, THREADS};
use self::upload::{CORPUS_BYTES, DeviceRows, KEY_BYTES, Piece, QUERY_BYTES};
use crate::cache::Cache;
use crate::index::Index;
use crate::search::Goal;
use crate::{Control, Neighbors, Result, Search, memory};

const PTX: &str = include_str!("../../../../kernels/madison.ptx");

/// What a corpus keeps for this engine.
#[derive(Default)]
pub(crate) struct Kept {
    /// The corpus on the device, if it is one piece.
    whole: Cache<Piece>,
    /// Otherwise the pieces' indexes, and the bytes that each was allowed.
    pieces: Cache<(usize, Arc<Vec<Index>>)>,
}

/// Loaded once for each context.
struct Kernels {
    find: Arc<Function>,
    scores: Arc<Function>,
}

impl Kernels {
    fn load(context: &Arc<Context>) -> Result<Self> {
        let module = Module::load(context, PTX.as_bytes())?;
        Ok(Self { find: module.function("madison_find")?, scores: module.function("madison_scores")? })
    }
}

/// A search on a device.
pub(crate) struct Run<'a> {
    search: &'a Search,
    context: &'a Arc<Context>,
    control: &'a Control,
    kernels: Arc<Kernels>,
    indexes: Arc<Vec<Index>>,
}

impl<'a> Run<'a> {
    pub fn new(search: &'a Search, context: &'a Arc<Context>, control: &'a Control) -> Result<Self> {
        let corpus = search.corpus.rows();
        let half = search.options.memory / 2;
        let room = half.saturating_sub(corpus.columns * KEY_BYTES).max(half / 2).max(corpus.columns * KEY_BYTES);
        let piece = |rows| corpus.within(rows, CORPUS_BYTES.0, CORPUS_BYTES.1, room);
        let indexes = if piece(0..corpus.len()).end == corpus.len() {
            search.corpus.index(control)?
        } else {
            let cut = || Ok((room, Arc::new(Index::build_pieces(corpus, piece, control)?)));
            Arc::clone(&search.corpus.cuda.pieces.get(|kept| kept.0 == room, cut)?.1)
        };
        let kernels = context.local::<Cache<Kernels>>().get(|_| true, || Kernels::load(context))?;
        Ok(Self { search, context, control, kernels, indexes })
    }

    /// Answers the next band of queries.
    pub fn extend(&self, found: &mut Neighbors, goal: Goal) -> Result<()> {
        match goal.k {
            Some(k) => self.top_k(found, goal, k),
            None => self.pairs(found, goal),
        }
    }

    pub fn scores(&self, rows: Range<usize>, out: &mut [f32]) -> Result<()> {
        let (width, mut finished) = (self.search.corpus_len(), 0);
        for index in self.indexes.iter() {
            let piece = self.piece(index)?;
            let most = (self.result_bytes().min(1 << 26) / size_of::<f32>() / index.rows.len()).max(1);
            let mut next = rows.start;
            while next < rows.end {
                let band = self.band(next..rows.end.min(next + most.min(self.launch_rows(&piece))));
                let out = &mut out[(band.start - rows.start) * width..(band.end - rows.start) * width];
                if index.rows.len() == width {
                    self.score_band(&piece, band.clone(), out)?;
                } else {
                    let mut part = memory::zeroed(band.len() * index.rows.len())?;
                    self.score_band(&piece, band.clone(), &mut part)?;
                    let lines = out.chunks_mut(width).zip(part.chunks(index.rows.len()));
                    lines.for_each(|(line, part)| line[index.rows.clone()].copy_from_slice(part));
                }
                next = band.end;
                let done = (index.rows.start * rows.len() + index.rows.len() * (next - rows.start)) / width;
                self.control.advance(done - std::mem::replace(&mut finished, done));
            }
        }
        Ok(())
    }

    fn score_band(&self, piece: &Piece, band: Range<usize>, out: &mut [f32]) -> Result<()> {
        let queries = self.queries(piece, band.clone())?;
        let scores = Allocation::pooled(self.context, size_of_val(out) as u64)?;
        let mut args = Args::new();
        args.bytes(bytemuck::bytes_of(&queries.part(band.clone())), 8).bytes(bytemuck::bytes_of(&piece.rows.layout), 8);
        args.memory(&scores, 0).scalar(self.search.options.metric as u32).scalar(piece.lanes);
        queries.arrays.hold(&mut args);
        piece.rows.arrays.hold(&mut args);
        let batches = piece.rows.layout.count.div_ceil(8 * THREADS / piece.lanes).min(1024);
        self.launch(&self.kernels.scores, [band.len() as u32, batches, 1], &args)?;
        self.download(&scores, 0, bytemuck::cast_slice_mut(out))
    }

    fn result_bytes(&self) -> usize {
        self.search.options.memory / 8 * 3
    }

    /// The start of `rows` that fits the queries' share of memory.
    fn band(&self, rows: Range<usize>) -> Range<usize> {
        let (queries, first) = self.search.queries();
        let room = self.search.options.memory / 8;
        let local = queries.within(rows.start - first..rows.end - first, QUERY_BYTES.0, QUERY_BYTES.1, room);
        rows.start..first + local.end
    }

    /// Enough queries to fill the device, and few enough that it is soon free again after a cancellation.
    fn launch_rows(&self, piece: &Piece) -> usize {
        let processors = self.context.multiprocessors() as usize;
        if self.context.is_gpu() {
            (processors * (1 << 28) / piece.entries.max(1)).clamp(16 * processors, 1 << 14)
        } else {
            16
        }
    }

    fn piece(&self, index: &Index) -> Result<Arc<Piece>> {
        let upload = || Piece::new(self.context, self.search.corpus.rows(), index, self.control);
        if self.indexes.len() > 1 {
            return upload().map(Arc::new);
        }
        // A reset or destroyed context has taken its memory with it; its successor has another id.
        self.search.corpus.cuda.whole.get(|piece| piece.context == self.context.id(), upload)
    }

    fn queries(&self, piece: &Piece, band: Range<usize>) -> Result<DeviceRows> {
        let (queries, first) = self.search.queries();
        if self.indexes.len() == 1 && std::ptr::eq(queries, self.search.corpus.rows()) {
            return Ok(piece.rows.clone());
        }
        DeviceRows::new(self.context, queries, first, band, self.control)
    }

    /// Queues `madison_find` for the queries `rows`.
    fn find(
        &self,
        piece: &Piece,
        queries: &DeviceRows,
        rows: Range<usize>,
        goal: Goal,
        output: Output<'_>,
    ) -> Result<()> {
        let job = Job {
            queries: queries.part(rows.clone()),
            corpus: piece.rows.layout,
            index: piece.index,
            out: output.out.address(),
            spill: output.spill.map_or(0, |spill| spill.address()),
            capacity: output.capacity as u64,
            floor: goal.floor.0,
            largest_norm: self.search.corpus.rows().largest_norm,
            k: goal.k.unwrap_or(0) as u32,
            metric: self.search.options.metric as u32,
            exclusion: goal.exclusion as u32,
            lanes: piece.lanes,
        };
        let mut args = Args::new();
        args.bytes(bytemuck::bytes_of(&job), 8).hold(output.out).hold(output.spill.unwrap_or(output.out));
        queries.arrays.hold(&mut args);
        piece.rows.arrays.hold(&mut args);
        self.launch(&self.kernels.find, [rows.len() as u32, 1, 1], &args)
    }

    fn launch(&self, kernel: &Function, grid: [u32; 3], args: &Args) -> Result<()> {
        self.control.check()?;
        let geometry = Geometry::new(grid, [THREADS, 1, 1]);
        Ok(Stream::default_of(self.context).launch(kernel, geometry, args)?)
    }

    /// An event that follows the work queued so far.
    fn mark(&self) -> Result<Arc<Event>> {
        let event = Event::untimed(self.context)?;
        Stream::default_of(self.context).record(&event)?;
        Ok(event)
    }

    /// A cancellation ends the wait at once. The queued work keeps its memory alive.
    fn wait(&self, event: &Event) -> Result<()> {
        host::poll(|| Ok(self.control.check().is_err() || event.query()?))?;
        self.control.check()
    }

    fn download(&self, from: &Arc<Allocation>, offset: usize, to: &mut [u8]) -> Result<()> {
        self.wait(&*self.mark()?)?;
        Ok(Stream::default_of(self.context).download(&Span::device(from, offset as u64, to.len() as u64)?, to)?)
    }
}

/// Where `madison_find` writes; see `Job` in kernels/madison.cu.
struct Output<'a> {
    out: &'a Arc<Allocation>,
    spill: Option<&'a Arc<Allocation>>,
    capacity: usize,
}
