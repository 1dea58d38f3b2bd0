//! One matrix's rows against another's: the questions that can be asked, whichever engine answers.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use sgc_cuda::Context;

use crate::groups::Groups;
use crate::hit::Hit;
use crate::{Control, Corpus, Error, Metric, Neighbors, Result, Rows, cuda, memory, native};

/// Where the work is done.
pub enum Engine {
    Native,
    Cuda(Arc<Context>),
}

pub struct Options {
    pub metric: Metric,
    pub min_score: Option<f64>,
    pub engine: Engine,
    /// The query rows to answer for.
    pub rows: Range<usize>,
    /// Bytes of device memory, and of results in flight.
    pub memory: usize,
}

/// What the query rows are.
pub enum Queries<'a> {
    /// The corpus's own rows, none of which is its own neighbour.
    Within,
    /// The corpus's own rows, treated as strangers.
    Same,
    /// Another matrix's rows, with the corpus's column for each of theirs, or `u32::MAX`.
    Other(&'a Rows, &'a [u32]),
}

/// The corpus rows that query `i` leaves out. `Exclusion` in kernels/madison.cu.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Exclusion {
    None = 0,
    Itself = 1,
    UpToItself = 2,
}

/// What an engine looks for in each query.
#[derive(Clone, Copy)]
pub(crate) struct Goal {
    /// The best `k` hits, best first; or else all of them, in row order.
    pub k: Option<usize>,
    pub floor: Hit,
    pub exclusion: Exclusion,
}

pub struct Search {
    pub(crate) corpus: Arc<Corpus>,
    pub(crate) options: Options,
    projected: Option<Rows>,
    within: bool,
    /// How many queries the CUDA engine will next try to find the pairs of at once.
    pub(crate) pair_band: AtomicUsize,
}

impl Search {
    pub fn new(queries: Queries<'_>, corpus: Arc<Corpus>, options: Options, control: &Control) -> Result<Self> {
        let source = if let Queries::Other(rows, _) = queries { rows } else { corpus.rows() };
        check_rows(&options.rows, &(0..source.len()))?;
        if let Some(score) = options.min_score.filter(|score| !(*score > 0.0 && score.is_finite())) {
            return Err(Error::Argument(format!("min_score must be positive and finite, not {score}")));
        }
        let projected = match queries {
            Queries::Other(rows, map) if map.len() == rows.columns => {
                Some(rows.project(options.rows.clone(), map, corpus.rows().columns, control)?)
            }
            Queries::Other(..) => return Err(Error::Argument("each key needs a column to match".into())),
            _ => None,
        };
        let within = matches!(queries, Queries::Within);
        Ok(Self { corpus, options, projected, within, pair_band: AtomicUsize::new(1 << 18) })
    }

    /// The query rows asked for.
    pub fn rows(&self) -> Range<usize> {
        self.options.rows.clone()
    }

    pub fn corpus_len(&self) -> usize {
        self.corpus.rows().len()
    }

    /// The queries in the corpus's columns, and the number of the first of them.
    pub(crate) fn queries(&self) -> (&Rows, usize) {
        self.projected.as_ref().map_or((self.corpus.rows(), 0), |rows| (rows, self.options.rows.start))
    }

    /// What the search holds besides its corpus.
    pub fn bytesize(&self) -> usize {
        self.projected.as_ref().map_or(0, Rows::bytesize)
    }

    fn goal(&self, k: Option<usize>, exclusion: Exclusion) -> Goal {
        let floor = self.options.metric.floor(self.options.min_score.unwrap_or(0.0));
        Goal { k, floor, exclusion: if self.within { exclusion } else { Exclusion::None } }
    }

    /// Each query's best `k` positive scores, best first, ties by lower row.
    pub fn top_k(&self, k: usize, control: &Control) -> Result<Neighbors> {
        let goal = self.goal(Some(k.min(self.corpus_len())), Exclusion::Itself);
        let mut found = Neighbors::new(self.rows().start, self.options.metric);
        // Only a guess, to save copying as the lists grow; they may turn out far shorter.
        let likely = (self.rows().len() * k.min(self.corpus_len())).min(1 << 25);
        found.reserve(self.rows().len(), likely).or_else(|_| found.reserve(self.rows().len(), 0))?;
        while found.rows().end < self.rows().end {
            self.extend(&mut found, goal, control)?;
        }
        Ok(found)
    }

    /// The scores that reach `min_score`, in row order, for a band of queries that begins at `row`.
    pub fn pairs_from(&self, row: usize, control: &Control) -> Result<Neighbors> {
        check_rows(&(row..self.rows().end), &self.rows())?;
        let mut found = Neighbors::new(row, self.options.metric);
        if row < self.rows().end {
            self.extend(&mut found, self.goal(None, Exclusion::UpToItself), control)?;
        }
        Ok(found)
    }

    /// Answers at least one more query.
    fn extend(&self, found: &mut Neighbors, goal: Goal, control: &Control) -> Result<()> {
        if self.corpus_len() == 0 || goal.k == Some(0) {
            control.advance(self.rows().end - found.rows().end);
            return (found.rows().end..self.rows().end).try_for_each(|_| found.push(&[]));
        }
        match &self.options.engine {
            Engine::Native => native::extend(self, found, goal, control),
            Engine::Cuda(context) => cuda::Run::new(self, context, control)?.extend(found, goal),
        }
    }

    /// The sets of two or more rows that pairs connect. Rows are in order, and so are the sets' first rows.
    pub fn groups(&self, control: &Control) -> Result<Vec<Vec<u32>>> {
        if !self.within {
            return Err(Error::Argument("groups are found within one matrix".into()));
        }
        let mut groups = Groups::new(self.corpus_len());
        let mut next = self.rows().start;
        while next < self.rows().end {
            let band = self.pairs_from(next, control)?;
            for row in band.rows() {
                control.check()?;
                band.hits(row).iter().for_each(|hit| groups.join(row, hit.row()));
            }
            next = band.rows().end;
        }
        Ok(groups.into_lists())
    }

    /// How many scores there are, if they fit in memory.
    pub fn score_count(&self) -> Result<usize> {
        let count = self.rows().len() * self.corpus_len();
        let advice = "use top_k or pairs to keep only the best, or rows: to take a band at a time";
        memory::ensure_room(count as u128 * size_of::<f32>() as u128, "the scores", advice)?;
        Ok(count)
    }

    /// How many rows of scores fit the budget; at least one.
    pub fn band_rows(&self) -> usize {
        (self.options.memory.min(1 << 26) / size_of::<f32>() / self.corpus_len().max(1)).max(1)
    }

    /// Writes every score of the queries `rows`, row-major.
    pub fn scores_into(&self, rows: Range<usize>, out: &mut [f32], control: &Control) -> Result<()> {
        check_rows(&rows, &self.rows())?;
        if out.len() != rows.len() * self.corpus_len() {
            let (rows, columns, room) = (rows.len(), self.corpus_len(), out.len());
            return Err(Error::Argument(format!("{rows} x {columns} scores do not fill a buffer of {room}")));
        }
        if out.is_empty() {
            control.advance(rows.len());
            return Ok(());
        }
        match &self.options.engine {
            Engine::Native => native::scores(self, rows, out, control),
            Engine::Cuda(context) => cuda::Run::new(self, context, control)?.scores(rows, out),
        }
    }

    /// Passes each band of scores to `visit`, in order, with the number of its first row.
    pub fn each_score_band(&self, control: &Control, mut visit: impl FnMut(usize, &[f32])) -> Result<()> {
        let mut band = memory::zeroed(self.band_rows().min(self.rows().len()) * self.corpus_len())?;
        for rows in crate::parallel::runs(self.rows(), self.band_rows()) {
            let band = &mut band[..rows.len() * self.corpus_len()];
            self.scores_into(rows.clone(), band, control)?;
            visit(rows.start, band);
        }
        Ok(())
    }
}

fn check_rows(rows: &Range<usize>, all: &Range<usize>) -> Result<()> {
    if all.start <= rows.start && rows.start <= rows.end && rows.end <= all.end {
        return Ok(());
    }
    Err(Error::Argument(format!("rows {}...{} are not within {}...{}", rows.start, rows.end, all.start, all.end)))
}
