//! The records most like one record, and why.

use std::borrow::Cow;
use std::ops::Range;

use foldhash::{HashMap, HashSet};

use super::rank::Ranking;
use super::scan::{Query, Scan, Term, WINDOW};
use super::segment::Segment;
use super::snapshot::Snapshot;
use super::table::Table;
use super::weigh::Field;
use crate::{Control, Error, Metric, Result, dense, parallel};

/// Rows of a filter that are this close are summed in one window, with those between them.
const GAP: usize = 48;
/// Dense values that a thread takes at a time.
const RUN: usize = 1 << 21;

/// The values that some fields must have: for each, its place and the texts that will do.
#[derive(Default)]
pub struct Filter(pub Vec<(usize, HashSet<Vec<u8>>)>);

pub struct Question {
    /// A table of one.
    pub record: Table,
    pub k: usize,
    pub min_score: Option<f64>,
    pub filter: Filter,
}

pub struct Match {
    pub id: String,
    pub score: f64,
}

impl Filter {
    pub fn add(&mut self, field: usize, values: impl IntoIterator<Item = String>) {
        self.0.push((field, values.into_iter().map(String::into_bytes).collect()));
    }

    pub(super) fn check(&self, fields: usize) -> Result<()> {
        if self.0.iter().all(|(field, _)| *field < fields) {
            Ok(())
        } else {
            Err(Error::Argument("there is no such field".into()))
        }
    }

    pub(super) fn passes(&self, segment: &Segment, row: usize) -> bool {
        self.0.iter().all(|(field, values)| values.contains(segment.columns[*field].strings.get(row)))
    }

    /// Ranges of rows, in order, that hold all that pass.
    fn windows(&self, segment: &Segment) -> Vec<Range<usize>> {
        let lists = |(field, values): &(usize, HashSet<Vec<u8>>)| -> Vec<&[u32]> {
            values.iter().map(|value| segment.columns[*field].rows_with(value)).collect()
        };
        let rows: Cow<'_, [u32]> =
            match self.0.iter().map(lists).min_by_key(|lists| lists.iter().map(|list| list.len()).sum::<usize>()) {
                None => return parallel::runs(0..segment.len(), WINDOW).collect(),
                Some(lists) if lists.len() == 1 => lists[0].into(),
                Some(lists) => {
                    let mut rows = lists.concat();
                    rows.sort();
                    rows.into()
                }
            };
        let (mut windows, mut place) = (Vec::<Range<usize>>::new(), 0);
        while let Some(&first) = rows.get(place) {
            let (first, mut last) = (first as usize, first as usize);
            for stride in [32, 1] {
                while let Some(next) = rows.get(place + stride).map(|&next| next as usize)
                    && (last..(last + GAP).min(first + WINDOW)).contains(&next)
                {
                    (place, last) = (place + stride, next);
                }
            }
            windows.push(first..last + 1);
            place += 1;
        }
        windows
    }
}

impl Snapshot {
    /// The best `k` positive scores, best first, ties by the records' order.
    pub fn search(&self, question: &Question, control: &Control) -> Result<Vec<Match>> {
        let Question { record, k, min_score, filter } = question;
        self.check_one(record)?;
        filter.check(self.schema.fields.len())?;
        control.spend(
            record.cost() * self.parts.len() + 200 * filter.0.iter().map(|(_, values)| values.len()).sum::<usize>(),
        )?;
        // The least hit of row 0 that exceeds the floor.
        let floor = crate::hit::Hit(Metric::Cosine.floor(min_score.unwrap_or(0.0)).0 + 1);
        let (mut best, blend, query) = (Ranking::new(*k, floor), self.schema.blend(), self.query(record, control)?);
        for (number, part) in self.parts.iter().enumerate().filter(|_| *k > 0) {
            let windows = filter.windows(&part.segment);
            let is_wanted = |row| !part.dead.has(row) && filter.passes(&part.segment, row);
            if windows.is_empty() {
                continue;
            } else if self.schema.dimensions == 0 {
                Scan::new(&query, &blend, &part.segment, number).run(&windows, is_wanted, &mut best, control)?;
            } else {
                scan_vectors(&record.vectors.values, &part.segment, number, &windows, is_wanted, &mut best, control)?;
            }
        }
        let id =
            |(part, row): (usize, usize)| String::from_utf8_lossy(self.parts[part].segment.ids.strings.get(row)).into();
        Ok(best.into_list().map(|(place, score)| Match { id: id(place), score }).collect())
    }

    /// The field, the text and the part of the score of each token that two records share.
    pub fn explain(&self, record: &Table, other: &Table, control: &Control) -> Result<Vec<(usize, String, f64)>> {
        [record, other].into_iter().try_for_each(|record| self.check_one(record))?;
        control.spend(record.cost() + other.cost())?;
        let (query, other, blend) = (self.query(record, control)?, self.query(other, control)?, self.schema.blend());
        let values: HashMap<_, _> = other.terms.iter().map(|term| ((term.field, &term.token), term.value)).collect();
        let scored: Vec<usize> = self.schema.scored().collect();
        let part = |term: &Term| {
            let product = term.value * values.get(&(term.field, &term.token))?;
            Some((
                scored[term.field],
                term.token.clone(),
                query.score(product, &blend, other.inverse_norm, other.fields),
            ))
        };
        Ok(query.terms.iter().filter_map(part).collect())
    }

    fn check_one(&self, record: &Table) -> Result<()> {
        record.check(&self.schema)?;
        if record.len() == 1 {
            Ok(())
        } else {
            Err(Error::Argument(format!("expected one record, not {}", record.len())))
        }
    }

    fn query(&self, record: &Table, control: &Control) -> Result<Query> {
        let (mut terms, mut fields) = (Vec::new(), 0);
        for (number, field) in Field::all(&self.schema, &[record], Some(self.fitted()), control)?.iter().enumerate() {
            let text = field.counts.texts(0).next().unwrap_or_default();
            for (id, value) in field.values(text, field.factor(text)) {
                let token = field.counts.tokens.get(id as usize).unwrap_or_default().into();
                terms.push(Term { field: number, token, weight: field.weights[id as usize], value });
                fields |= 1 << number;
            }
        }
        let squares = terms.iter().fold(0.0, |sum, term| sum + term.value * term.value);
        Ok(Query { terms, inverse_norm: dense::inverse_norm(squares), fields })
    }
}

/// Scores every wanted row exactly, which takes no longer than reading it.
fn scan_vectors(
    query: &[f32],
    segment: &Segment,
    part: usize,
    windows: &[Range<usize>],
    is_wanted: impl Fn(usize) -> bool + Sync,
    best: &mut Ranking,
    control: &Control,
) -> Result<()> {
    let cells = windows.iter().map(Range::len).sum::<usize>() * query.len();
    control.spend(cells / 2)?;
    let inverse_norm = dense::inverse_norm(dense::dot(query, query));
    let (values, inverse_norms, ranks) = (&segment.values[..], &segment.inverse_norms[..], &segment.ranks[..]);
    let found = parallel::map(windows.chunks(windows.len().div_ceil(cells.div_ceil(RUN))), |windows| {
        let mut found = best.fresh();
        for row in windows.iter().cloned().flatten().filter(|&row| is_wanted(row)) {
            control.check()?;
            let sum = dense::dot(query, &values[row * query.len()..][..query.len()]);
            found.offer(sum * (inverse_norm * inverse_norms[row]), ranks[row], (part, row));
        }
        Ok(found)
    })?;
    found.into_iter().for_each(|found| best.absorb(found));
    Ok(())
}
