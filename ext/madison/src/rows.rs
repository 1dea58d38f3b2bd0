//! Sparse vectors in the form that both engines read.

use std::cmp::Reverse;
use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use crate::draft::{Draft, UNMATCHED, next_id};
use crate::hit::MAX_ROWS;
use crate::{Control, Error, Result, memory, parallel};

/// `Entry` in kernels/madison.cu.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Entry {
    pub column: u32,
    /// The value divided by its row's `scale`. Never zero.
    pub value: f32,
}

/// `Row` in kernels/madison.cu.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Row {
    pub start: u64,
    pub len: u32,
    /// The row's norm as a share of the matrix's largest, rounded up.
    pub reach: f32,
    /// One over the norm of the stored values.
    pub inverse_norm: f64,
    /// A power of two, so that rows of any magnitude fit single precision and small integers stay exact.
    pub scale: f64,
}

impl Row {
    pub fn span(&self) -> Range<usize> {
        self.start as usize..self.start as usize + self.len as usize
    }
}

/// Immutable sparse vectors. Columns are numbered from the commonest key to the rarest, and each row's entries are
/// in column order, so the entries that cost most to join come first.
pub struct Rows {
    pub(crate) rows: Vec<Row>,
    pub(crate) entries: Vec<Entry>,
    pub(crate) columns: usize,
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
        if count > MAX_ROWS {
            return Err(Error::Argument(format!("a matrix can have {MAX_ROWS} rows, not {count}; split it")));
        }
        let ids = commonest_first(drafts, id_count, control)?;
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
        Ok(Self { rows, entries, columns: ids.len(), largest_norm, ids })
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
        Ok(Self { rows, entries, columns, largest_norm: self.largest_norm, ids: Vec::new() })
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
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
    pub fn get(&self, row: usize) -> Option<impl Iterator<Item = (u32, f64)>> {
        let row = self.rows.get(row)?;
        Some(self.entries[row.span()].iter().map(|entry| (entry.column, f64::from(entry.value) * row.scale)))
    }

    pub fn bytesize(&self) -> usize {
        size_of_val(&self.rows[..]) + size_of_val(&self.entries[..]) + size_of_val(&self.ids[..])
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

/// The ids in use, by falling number of rows and then by id.
fn commonest_first(drafts: &[Draft], id_count: usize, control: &Control) -> Result<Vec<u32>> {
    let mut counts = memory::zeroed::<u32>(id_count)?;
    for ids in drafts.iter().flat_map(|draft| draft.ids.chunks(1 << 16)) {
        control.check()?;
        ids.iter().filter(|&&id| id != UNMATCHED).for_each(|&id| counts[id as usize] += 1);
    }
    let mut ids: Vec<u32> = (0..id_count as u32).filter(|&id| counts[id as usize] > 0).collect();
    ids.sort_by_key(|&id| Reverse(counts[id as usize]));
    Ok(ids)
}

/// Writes one row at the start of `entries`.
fn fill(entries: &mut [Entry], ids: &[u32], values: &[f64], column_of: &[u32]) -> Row {
    const EXPONENT: u64 = 0x7ff << 52;
    let largest = values.iter().fold(f64::MIN_POSITIVE, |largest, value| largest.max(value.abs()));
    let scale = f64::from_bits(largest.to_bits() & EXPONENT);
    let (inverse_scale, mut len, mut squares) = (scale.recip(), 0, 0.0);
    for (&id, &value) in ids.iter().zip(values) {
        let value = (value * inverse_scale) as f32;
        squares += f64::from(value) * f64::from(value);
        if value != 0.0 && id != UNMATCHED {
            entries[len] = Entry { column: column_of[id as usize], value };
            len += 1;
        }
    }
    entries[..len].sort_unstable_by_key(|entry| entry.column);
    let inverse_norm = if squares > 0.0 { squares.sqrt().recip() } else { 1.0 };
    Row { start: 0, len: len as u32, reach: 0.0, inverse_norm, scale }
}

/// Gives the largest norm, which may overflow; the shares cannot.
fn set_reaches(rows: &mut [Row]) -> f64 {
    let scale = rows.iter().fold(f64::MIN_POSITIVE, |largest, row| largest.max(row.scale));
    let norm = |row: &Row| row.scale / scale / row.inverse_norm;
    let largest = rows.iter().map(norm).fold(f64::MIN_POSITIVE, f64::max);
    for row in rows {
        row.reach = ((norm(row) / largest) as f32).max(f32::MIN_POSITIVE).next_up();
    }
    (largest * scale).max(f64::MIN_POSITIVE)
}
