//! One matrix's rows against another's: the questions that can be asked, whichever engine answers.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;

use crate::copies::Thinning;
use crate::scoring::Scoring;
use crate::task::{Exclusion, Task};
use crate::{Control, Corpus, Engine, Error, Groups, Metric, Neighbors, Result};
use crate::{cliques, cuda, devices, memory, native, parallel};

pub struct Options {
    pub metric: Metric,
    pub min_score: Option<f64>,
    /// The query rows to answer for.
    pub rows: Range<usize>,
    /// Bytes of device memory, and of results in flight. Left out, the engine chooses.
    pub memory: Option<usize>,
}

/// What the query rows are.
pub enum Queries {
    /// The corpus's own rows, none of which is its own neighbour.
    Within,
    /// Those of a matrix in the same columns, which may be the corpus itself.
    Alike(Arc<Corpus>),
    /// Those of another sparse matrix, with the corpus's column for each of theirs, or `u32::MAX`.
    Other(Arc<Corpus>, Vec<u32>),
}

pub struct Search {
    corpus: Arc<Corpus>,
    queries: Arc<Corpus>,
    /// The number of the first of `queries`.
    first: usize,
    within: bool,
    options: Options,
    engine: Engine,
    pace: cuda::Pace,
}

impl Search {
    /// It uses the native engine until it is put [`Self::on`] another.
    pub fn new(queries: Queries, corpus: Arc<Corpus>, options: Options, control: &Control) -> Result<Self> {
        let source = if let Queries::Alike(rows) | Queries::Other(rows, _) = &queries { rows } else { &corpus };
        let (theirs, ours) = (source.rows(), corpus.rows());
        check_rows(&options.rows, &(0..theirs.len()))?;
        if let Some(score) = options.min_score.filter(|score| !(*score > 0.0 && score.is_finite())) {
            return Err(Error::Argument(format!("min_score must be positive and finite, not {score}")));
        }
        let fits = match &queries {
            Queries::Other(_, map) => map.len() == theirs.columns && theirs.dimensions().is_none(),
            _ => theirs.columns == ours.columns,
        };
        if !fits || theirs.dimensions() != ours.dimensions() {
            return Err(Error::Argument("each key needs a column to match".into()));
        }
        let within = matches!(queries, Queries::Within);
        let (queries, first) = match &queries {
            Queries::Other(_, map) => {
                let projected = theirs.project(options.rows.clone(), map, ours.columns, control)?;
                (Arc::new(Corpus::new(projected)), options.rows.start)
            }
            _ => (Arc::clone(source), 0),
        };
        Ok(Self { corpus, queries, first, within, options, engine: Engine::Native, pace: cuda::Pace::default() })
    }

    pub fn on(self, engine: Engine) -> Self {
        Self { engine, ..self }
    }

    /// Roughly how long the native engine would take.
    pub fn native_seconds(&self) -> f64 {
        native::seconds(&self.task(&Thinning::default(), None, Exclusion::None, &Control::default()), self.rows())
    }

    /// The query rows asked for.
    pub fn rows(&self) -> Range<usize> {
        self.options.rows.clone()
    }

    pub fn corpus_len(&self) -> usize {
        self.corpus.rows().len()
    }

    /// What the search holds that no matrix does.
    pub fn bytesize(&self) -> usize {
        if Arc::strong_count(&self.queries) == 1 { self.queries.rows().bytesize() } else { 0 }
    }

    fn task<'a>(&'a self, thinning: &'a Thinning, k: Option<usize>, own: Exclusion, control: &'a Control) -> Task<'a> {
        let Options { metric, min_score, memory, .. } = self.options;
        Task {
            corpus: self.corpus.rows(),
            thinning,
            queries: self.queries.rows(),
            first: self.first,
            scoring: Scoring::new(metric, self.corpus.rows()),
            k,
            floor: metric.floor(min_score.unwrap_or(0.0)),
            exclusion: if self.within { own } else { Exclusion::None },
            memory,
            control,
        }
    }

    /// Each query's best `k` positive scores, best first, ties by lower row.
    pub fn top_k(&self, k: usize, control: &Control) -> Result<Neighbors> {
        let k = k.min(self.corpus_len());
        let thinning = self.corpus.copies(control)?.for_top(k);
        let task = self.task(&thinning, Some(k), Exclusion::Itself, control);
        let mut found = Neighbors::new(self.rows().start, self.options.metric);
        // Only a guess, to save copying as the lists grow; they may turn out far shorter.
        found.expect(self.rows().len(), (self.rows().len() * k).min(1 << 26))?;
        while found.rows().end < self.rows().end {
            self.extend(task, &mut found)?;
        }
        Ok(found)
    }

    /// The scores that reach `min_score`, in row order, for a band of queries that begins at `row`.
    pub fn pairs_from(&self, row: usize, control: &Control) -> Result<Neighbors> {
        self.band_of_pairs(row, &Thinning::default(), control)
    }

    fn band_of_pairs(&self, row: usize, thinning: &Thinning, control: &Control) -> Result<Neighbors> {
        check_rows(&(row..self.rows().end), &self.rows())?;
        let mut found = Neighbors::new(row, self.options.metric);
        if row < self.rows().end {
            self.extend(self.task(thinning, None, Exclusion::UpToItself, control), &mut found)?;
        }
        control.advance(found.rows().len());
        Ok(found)
    }

    /// Answers at least one more query.
    fn extend(&self, task: Task<'_>, found: &mut Neighbors) -> Result<()> {
        let left = found.rows().end..self.rows().end;
        if self.corpus_len() == 0 || task.k == Some(0) {
            return left.into_iter().try_for_each(|_| found.push(&[]));
        }
        match &self.engine {
            Engine::Cuda(devices) if cuda::takes(&task) => {
                let mut runs = Vec::new();
                for (context, card) in devices {
                    runs.push(cuda::Run::new(task, context, *card, &self.corpus.cuda, &self.pace)?);
                }
                devices::extend(&runs, found, left.end)
            }
            _ => native::extend(&task, &self.corpus.native, found, left.end),
        }
    }

    /// The sets of two or more rows that pairs connect. Rows are in order, and so are the sets' first rows.
    pub fn groups(&self, control: &Control) -> Result<Vec<Vec<u32>>> {
        if !self.within {
            return Err(Error::Argument("groups are found within one matrix".into()));
        }
        let copies = self.corpus.copies(control)?;
        let thinning = copies.for_groups();
        let mut stands_for: HashMap<_, _> = copies.sets.iter().map(|set| (set[set.len() - 1] as usize, set)).collect();
        let mut groups = Groups::new(self.corpus_len());
        let mut next = self.rows().start;
        while next < self.rows().end {
            let band = self.band_of_pairs(next, &thinning, control)?;
            for row in band.rows() {
                control.check()?;
                for hit in band.hits(row) {
                    groups.join(row, hit.row());
                    // A copy before the first query is in no pair.
                    let others = stands_for.remove(&hit.row()).into_iter().flatten().map(|&copy| copy as usize);
                    others.filter(|&copy| copy >= self.rows().start).for_each(|copy| groups.join(row, copy));
                }
            }
            next = band.rows().end;
        }
        Ok(groups.into_lists())
    }

    /// As [`Self::groups`], but every two rows of a group are a pair. All the pairs are held in memory.
    pub fn cliques(&self, control: &Control) -> Result<Vec<Vec<u32>>> {
        if !self.within {
            return Err(Error::Argument("groups are found within one matrix".into()));
        }
        // The last of many copies stands for them all.
        let copies = self.corpus.copies(control)?;
        let thinning = copies.for_groups();
        let lasts =
            copies.sets.iter().flat_map(|set| set.iter().map(|&copy| (copy as usize, set[set.len() - 1] as usize)));
        let lasts: HashMap<usize, usize> = lasts.collect();
        let (mut pairs, mut of_copies, mut next) = (Vec::new(), Vec::new(), self.rows().start);
        while next < self.rows().end {
            let band = self.band_of_pairs(next, &thinning, control)?;
            memory::reserve(&mut pairs, band.total())?;
            for row in band.rows() {
                if thinning.omits(row) {
                    of_copies
                        .extend(band.of(row).filter(|(other, _)| *other == lasts[&row]).map(|(last, _)| (row, last)));
                } else {
                    pairs.extend(band.of(row).map(|(other, score)| (score as f32, row as u32, other as u32)));
                }
            }
            next = band.rows().end;
        }
        let mut groups = Groups::new(self.corpus_len());
        cliques::join(pairs, &mut groups, control)?;
        of_copies.into_iter().for_each(|(copy, last)| groups.join(copy, last));
        Ok(groups.into_lists())
    }

    /// The score of one query and one row, if they are sparse.
    pub fn score_of(&self, query: usize, row: usize) -> Option<f64> {
        let (queries, corpus) = (self.queries.rows(), self.corpus.rows());
        let (ours, theirs) = (queries.rows.get(query.checked_sub(self.first)?)?, corpus.rows.get(row)?);
        let entries = corpus.entries.get(theirs.span())?;
        let mut sum = 0.0;
        for entry in queries.entries.get(ours.span())? {
            if let Ok(place) = entries.binary_search_by_key(&entry.column, |other| other.column) {
                sum += f64::from(entry.value) * f64::from(entries[place].value);
            }
        }
        let metric = self.options.metric;
        Some(metric.finish(Scoring::new(metric, corpus).score(sum, ours, theirs)))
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
        (self.options.memory.unwrap_or(usize::MAX).min(1 << 26) / size_of::<f32>() / self.corpus_len().max(1)).max(1)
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
        let all = Thinning::default();
        let task = self.task(&all, None, Exclusion::None, control);
        match &self.engine {
            Engine::Native => native::scores(&task, &self.corpus.native, rows, out),
            Engine::Cuda(devices) => {
                let (context, card) = &devices[0];
                cuda::Run::new(task, context, *card, &self.corpus.cuda, &self.pace)?.scores(rows, out)
            }
        }
    }

    /// Passes each band of scores to `visit`, in order, with the number of its first row.
    pub fn each_score_band(&self, control: &Control, mut visit: impl FnMut(usize, &[f32])) -> Result<()> {
        let mut band = memory::zeroed(self.band_rows().min(self.rows().len()) * self.corpus_len())?;
        for rows in parallel::runs(self.rows(), self.band_rows()) {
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
