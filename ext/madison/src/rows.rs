//! Vectors in the form that both engines read.

use std::cmp::Reverse;
use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use foldhash::HashMap;

use crate::blend::Blend;
use crate::dense::{self, Vectors};
use crate::draft::{Draft, UNMATCHED, next_id};
use crate::hit::MAX_ROWS;
use crate::{Control, Error, Result, memory, parallel};

/// `Entry` in kernels/madison/score.cuh.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Entry {
    pub column: u32,
    /// The value divided by its row's `scale`. Never zero.
    pub value: f32,
}

/// `Row` in kernels/madison/score.cuh.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Row {
    pub start: u64,
    pub len: u32,
    /// The row's norm as a share of the matrix's largest, rounded up. For a record of several fields, its greatest
    /// stretch against the corpus instead.
    pub reach: f32,
    /// One over the norm of the stored values.
    pub inverse_norm: f64,
    /// Of the row's scale: a power of two, so that any magnitude fits single precision and small integers stay exact.
    pub exponent: i32,
    /// A bit for each field that is filled. A plain vector has one field.
    pub fields: u32,
}

impl Row {
    pub fn scale(&self) -> f64 {
        dense::power_of_two(self.exponent)
    }

    pub fn span(&self) -> Range<usize> {
        self.start as usize..self.start as usize + self.len as usize
    }
}

/// Immutable vectors. The columns of sparse ones are numbered from the commonest key to the rarest, and each row's
/// entries are in column order, so the entries that cost most to join come first.
pub struct Rows {
    pub(crate) rows: Vec<Row>,
    pub(crate) entries: Vec<Entry>,
    /// What dense rows have in place of entries.
    pub(crate) values: Option<Vec<f32>>,
    pub(crate) columns: usize,
    /// For each sparse column, the rows that have it.
    pub(crate) frequencies: Vec<u32>,
    pub(crate) blend: Option<Blend>,
    pub(crate) largest_norm: f64,
    ids: Vec<u32>,
}

/// Rows handed to a thread at a time, where each takes little work.
const RUN: usize = 4096;

impl Rows {
    /// Row `i` has `lengths[i]` cells, which follow one another in `ids` and `values`. Ids are below `ids.len()`.
    /// The values of an id that repeats in a row are summed.
    pub fn from_cells(lengths: &[u64], ids: &[u32], values: &[f64], control: &Control) -> Result<Self> {
        let total = lengths.iter().map(|&length| u128::from(length)).sum::<u128>();
        let id_count = ids.iter().max().map_or(0, |&id| id as usize + 1);
        if total != ids.len() as u128 || ids.len() != values.len() || id_count > ids.len() {
            return Err(Error::Argument("the rows' lengths, keys and values do not agree".into()));
        }
        next_id(id_count)?;
        let mut draft = Draft::default();
        let mut cells = ids.iter().zip(values);
        for (row, &length) in lengths.iter().enumerate() {
            control.check()?;
            cells.by_ref().take(length as usize).try_for_each(|(&id, &value)| draft.add(id, value))?;
            draft.end_row();
            if !draft.values[draft.cells(row)].iter().all(|value| value.is_finite()) {
                return Err(Error::Argument(format!("row {row} has a key whose values do not sum to a finite number")));
            }
        }
        Self::assemble(&[draft], id_count, control)
    }

    /// Joins drafts whose ids are below `id_count`, or `UNMATCHED`.
    pub(crate) fn assemble(drafts: &[Draft], id_count: usize, control: &Control) -> Result<Self> {
        let count: usize = drafts.iter().map(|draft| draft.ends.len()).sum();
        check_count(count)?;
        let (ids, frequencies) = commonest_first(drafts, id_count, control)?;
        let mut column_of = memory::zeroed::<u32>(id_count)?;
        ids.iter().zip(0..).for_each(|(&id, column)| column_of[id as usize] = column);

        let mut rows = memory::zeroed::<Row>(count)?;
        let mut entries = memory::zeroed::<Entry>(drafts.iter().map(|draft| draft.ids.len()).sum())?;
        let (mut rows_left, mut entries_left, mut start) = (&mut rows[..], &mut entries[..], 0);
        let mut jobs = Vec::new();
        for draft in drafts {
            for run in parallel::runs(0..draft.ends.len(), RUN) {
                let size = draft.ends[run.end - 1] - draft.cells(run.start).start;
                let rows = rows_left.split_off_mut(..run.len()).unwrap_or_default();
                jobs.push((draft, run, rows, entries_left.split_off_mut(..size).unwrap_or_default(), start));
                start += size;
            }
        }
        parallel::map(jobs.into_iter(), |(draft, run, rows, entries, start)| {
            let mut used = 0;
            for (row, cells) in rows.iter_mut().zip(run.map(|row| draft.cells(row))) {
                control.check()?;
                *row = fill(&mut entries[used..], &draft.ids[cells.clone()], &draft.values[cells], &column_of);
                row.start = (start + used) as u64;
                used += row.len as usize;
            }
            Ok(())
        })?;
        let largest_norm = set_reaches(&mut rows);
        Ok(Self { rows, entries, values: None, columns: ids.len(), frequencies, blend: None, largest_norm, ids })
    }

    pub fn dense(vectors: Vectors, control: &Control) -> Result<Self> {
        check_count(vectors.exponents.len())?;
        let (columns, norms) = (vectors.dimensions, vectors.inverse_norms(control)?);
        let row = |(number, (&exponent, inverse_norm)): (usize, (&i32, f64))| {
            let start = number * columns;
            let fields = vectors.values[start..start + columns].iter().any(|&value| value != 0.0).into();
            Row { start: start as u64, len: columns as u32, reach: 0.0, inverse_norm, exponent, fields }
        };
        let mut rows: Vec<Row> = vectors.exponents.iter().zip(norms).enumerate().map(row).collect();
        let (largest_norm, values) = (set_reaches(&mut rows), Some(vectors.values));
        let (entries, frequencies, ids) = Default::default();
        Ok(Self { rows, entries, values, columns, frequencies, blend: None, largest_norm, ids })
    }

    /// Makes these the rows of records that fill `fields`, to be compared with records that fill the sets `others`.
    pub(crate) fn blended(mut self, blend: &Blend, fields: &[u32], others: &[u32]) -> Self {
        let mut reaches = HashMap::default();
        for (row, &fields) in self.rows.iter_mut().zip(fields) {
            row.fields = fields;
            row.reach = *reaches.entry(fields).or_insert_with(|| (blend.most_stretch(fields, others) as f32).next_up());
        }
        Self { blend: Some(blend.clone()), ..self }
    }

    /// These rows in another matrix's columns. Entries that `column_of` maps to none of its `columns` are left out.
    pub(crate) fn project(
        &self,
        range: Range<usize>,
        column_of: &[u32],
        columns: usize,
        control: &Control,
    ) -> Result<Self> {
        let span = self.span(range.clone());
        let mut rows = memory::zeroed::<Row>(range.len())?;
        let mut entries = memory::zeroed::<Entry>(span.len())?;
        let mut left = &mut entries[..];
        let jobs = rows.chunks_mut(RUN).zip(parallel::runs(range.clone(), RUN)).map(|(rows, run)| {
            let size = self.span(run.start..range.end).len() - self.span(run.end..range.end).len();
            (rows, run, left.split_off_mut(..size).unwrap_or_default())
        });
        parallel::map(jobs, |(rows, run, entries)| {
            let (start, mut used) = (self.rows[run.start].start as usize - span.start, 0);
            for (row, source) in rows.iter_mut().zip(&self.rows[run]) {
                control.check()?;
                let first = used;
                for entry in &self.entries[source.span()] {
                    let column = column_of[entry.column as usize];
                    entries[used] = Entry { column, value: entry.value };
                    used += usize::from((column as usize) < columns);
                }
                entries[first..used].sort_unstable_by_key(|entry| entry.column);
                *row = Row { start: (start + first) as u64, len: (used - first) as u32, ..*source };
            }
            Ok(())
        })?;
        let (values, frequencies, blend, ids) = Default::default();
        Ok(Self { rows, entries, values, columns, frequencies, blend, largest_norm: self.largest_norm, ids })
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// The length of each row, if they are dense.
    pub fn dimensions(&self) -> Option<usize> {
        self.values.as_ref().map(|_| self.columns)
    }

    /// A dense row's stored values.
    pub(crate) fn values_of(&self, row: &Row) -> &[f32] {
        self.values.as_ref().map_or(&[], |values| &values[row.span()])
    }

    /// The bytes of a span of entries, or of dense values.
    pub(crate) fn cell_bytes(&self, span: Range<usize>) -> &[u8] {
        match &self.values {
            Some(values) => bytemuck::cast_slice(&values[span]),
            None => bytemuck::cast_slice(&self.entries[span]),
        }
    }

    /// The most entries in any row.
    pub fn longest(&self) -> usize {
        self.rows.iter().map(|row| row.len as usize).max().unwrap_or(0)
    }

    /// For each column, the id that its key had when the rows were made.
    pub fn ids(&self) -> &[u32] {
        &self.ids
    }

    /// A row's columns and values.
    pub fn get(&self, row: usize) -> Option<Vec<(u32, f64)>> {
        let row = self.rows.get(row)?;
        let scaled = |value: f32| f64::from(value) * row.scale();
        Some(match self.values {
            Some(_) => (0..).zip(self.values_of(row)).map(|(column, &value)| (column, scaled(value))).collect(),
            None => self.entries[row.span()].iter().map(|entry| (entry.column, scaled(entry.value))).collect(),
        })
    }

    pub fn bytesize(&self) -> usize {
        size_of_val(&self.rows[..]) + self.cell_bytes(self.span(0..self.len())).len() + 2 * size_of_val(&self.ids[..])
    }

    /// The entries that a range of rows lies in. There may be unused ones between rows.
    pub(crate) fn span(&self, range: Range<usize>) -> Range<usize> {
        if range.is_empty() { 0..0 } else { self.rows[range.start].span().start..self.rows[range.end - 1].span().end }
    }

    /// The longest start of `range`, of at least one row, that costs no more than `budget`.
    pub(crate) fn within(&self, range: Range<usize>, per_row: usize, per_entry: usize, budget: usize) -> Range<usize> {
        let cost = |end: usize| (end - range.start) * per_row + self.span(range.start..end).len() * per_entry;
        let (mut fits, mut too_far) = (range.end.min(range.start + 1), range.end + 1);
        while too_far - fits > 1 {
            let middle = fits.midpoint(too_far);
            if cost(middle) <= budget { fits = middle } else { too_far = middle }
        }
        range.start..fits
    }
}

pub(crate) fn check_count(rows: usize) -> Result<()> {
    if rows > MAX_ROWS {
        return Err(Error::Argument(format!("a matrix or an index can have {MAX_ROWS} rows, not {rows}; split it")));
    }
    Ok(())
}

/// The ids in use, by falling number of rows and then by id; and those numbers.
fn commonest_first(drafts: &[Draft], id_count: usize, control: &Control) -> Result<(Vec<u32>, Vec<u32>)> {
    let mut counts = memory::zeroed::<u32>(id_count)?;
    for ids in drafts.iter().flat_map(|draft| draft.ids.chunks(1 << 16)) {
        control.check()?;
        ids.iter().filter(|&&id| id != UNMATCHED).for_each(|&id| counts[id as usize] += 1);
    }
    let mut ids: Vec<u32> = (0..id_count as u32).filter(|&id| counts[id as usize] > 0).collect();
    ids.sort_by_key(|&id| Reverse(counts[id as usize]));
    let frequencies = ids.iter().map(|&id| counts[id as usize]).collect();
    Ok((ids, frequencies))
}

/// Writes one row at the start of `entries`.
fn fill(entries: &mut [Entry], ids: &[u32], values: &[f64], column_of: &[u32]) -> Row {
    let exponent = dense::exponent_of(values.iter().copied());
    let (inverse_scale, mut len, mut squares) = (dense::power_of_two(exponent).recip(), 0, 0.0);
    for (&id, &value) in ids.iter().zip(values) {
        let value = (value * inverse_scale) as f32;
        squares += f64::from(value) * f64::from(value);
        if value != 0.0 && id != UNMATCHED {
            entries[len] = Entry { column: column_of[id as usize], value };
            len += 1;
        }
    }
    entries[..len].sort_unstable_by_key(|entry| entry.column);
    Row { start: 0, len: len as u32, reach: 0.0, inverse_norm: dense::inverse_norm(squares), exponent, fields: 1 }
}

/// Gives the largest norm, which may overflow; the shares cannot.
fn set_reaches(rows: &mut [Row]) -> f64 {
    let scale = rows.iter().fold(f64::MIN_POSITIVE, |largest, row| largest.max(row.scale()));
    let norm = |row: &Row| row.scale() / scale / row.inverse_norm;
    let largest = rows.iter().map(norm).fold(f64::MIN_POSITIVE, f64::max);
    for row in rows {
        row.reach = ((norm(row) / largest) as f32).max(f32::MIN_POSITIVE).next_up();
    }
    (largest * scale).max(f64::MIN_POSITIVE)
}
