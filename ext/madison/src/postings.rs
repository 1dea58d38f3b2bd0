//! The inverted index of sparse rows: for each column, the rows that have it. The CUDA engine builds its own.
//!
//! It holds unit vectors to 16 bits, which is enough to bound a cosine from above. Engines use the bound to discard
//! nearly every row, and compute the scores of the rest from the rows themselves.

use std::ops::Range;

use crate::copies::Thinning;
use crate::rows::Entry;
use crate::{Control, Result, Rows, memory};

// kernels/madison/postings.cuh has the same constants, but for the tile, which a card sizes.

/// Rows whose 16-bit sums are held at once, in a core's first cache.
pub(crate) const TILE: usize = 1 << 14;
/// What 1 becomes in a posting.
const SCALE: f64 = 32000.0;
/// What a cosine of 1 becomes in a sum: `SCALE` squared, over 2^16.
pub(crate) const UNIT: f32 = 15625.0;
/// Makes a product an upper bound: a half for the rounding of its factors, and one for its own.
pub(crate) const ROUNDING: i32 = 0x18000;
/// Each term can add 2 too many to a sum, so more terms than this could overflow it.
pub(crate) const MAX_TERMS: usize = 8000;
/// Level `l` of `heads` covers the columns below `2 << l`.
pub(crate) const LEVELS: usize = 12;

/// Keeps places in `postings` well inside 32 bits.
pub(crate) const MAX_ENTRIES: usize = 1 << 31;

/// A component of a unit vector, in 16 bits.
pub(crate) fn quantize(component: f64) -> i32 {
    (component * SCALE + 0.5f64.copysign(component)) as i32
}

/// What a posting adds to its row's sum: always more than the true product, and by less than 2.
pub(crate) fn product(weight: i32, posting: u32) -> i16 {
    ((weight * (posting as i32 >> 16) + ROUNDING) >> 16) as i16
}

/// The lowest level of `heads` that covers `column`.
pub(crate) fn level(column: u32) -> usize {
    (column | 1).ilog2() as usize
}

/// The index of a range of a corpus's rows. Rows are numbered from the start of the range.
pub(crate) struct Postings {
    pub rows: Range<usize>,
    /// Column `c`'s postings are at `starts[c]..starts[c + 1]`, in row order.
    pub starts: Vec<u32>,
    /// The quantized value in the high half; the row's place in its tile in the low half.
    pub postings: Vec<u32>,
    pub posting_rows: Vec<u32>,
    pub posting_values: Vec<f32>,
    /// For the first `tabled` columns, where each tile's postings end. Rarer columns are searched instead, so that
    /// the table never outgrows the postings.
    pub tile_ends: Vec<u32>,
    pub tabled: usize,
    /// Each column's largest magnitude in any unit vector.
    pub peaks: Vec<f32>,
    /// For each level and row, the norm of the unit vector's part in that level's columns, in 255ths, rounded up.
    pub heads: Vec<u8>,
}

impl Postings {
    /// Indexes all of `corpus`, in as few pieces as can be.
    pub fn build_pieces(corpus: &Rows, thinning: &Thinning, control: &Control) -> Result<Vec<Self>> {
        let (mut pieces, mut next) = (Vec::new(), 0);
        while next < corpus.len() {
            let rows = corpus.within(next..corpus.len(), 0, 1, MAX_ENTRIES);
            next = rows.end;
            pieces.push(Self::build(corpus, rows, thinning, control)?);
        }
        Ok(pieces)
    }

    fn build(corpus: &Rows, range: Range<usize>, thinning: &Thinning, control: &Control) -> Result<Self> {
        let (first, rows) = (range.start, &corpus.rows[range.clone()]);
        let entries_of =
            |number: usize| if thinning.omits(first + number) { &[][..] } else { &corpus.entries[rows[number].span()] };
        let mut starts = memory::zeroed::<u32>(corpus.columns + 1)?;
        for number in 0..rows.len() {
            control.check()?;
            entries_of(number).iter().for_each(|entry| starts[entry.column as usize + 1] += 1);
        }
        (0..corpus.columns).for_each(|column| starts[column + 1] += starts[column]);
        let (count, tiles) = (starts[corpus.columns] as usize, rows.len().div_ceil(TILE));
        let tabled = corpus.columns.min(count / tiles);
        let mut next = starts.clone();
        let mut index = Self {
            rows: range,
            starts,
            postings: memory::zeroed(count)?,
            posting_rows: memory::zeroed(count)?,
            posting_values: memory::zeroed(count)?,
            tile_ends: memory::zeroed(tabled * tiles)?,
            tabled,
            peaks: memory::zeroed(corpus.columns)?,
            heads: memory::zeroed(LEVELS * rows.len())?,
        };
        for (number, row) in rows.iter().enumerate() {
            control.check()?;
            let mut squares = [0.0; LEVELS + 1];
            for entry in entries_of(number) {
                let (column, component) = (entry.column as usize, f64::from(entry.value) * row.inverse_norm);
                let place = next[column] as usize;
                next[column] += 1;
                index.postings[place] = (quantize(component) << 16) as u32 | (number % TILE) as u32;
                index.posting_rows[place] = number as u32;
                index.posting_values[place] = entry.value;
                index.peaks[column] = index.peaks[column].max(component.abs() as f32);
                squares[level(entry.column).min(LEVELS)] += (component * component) as f32;
            }
            let mut sum = 0.0;
            for (level, square) in squares[..LEVELS].iter().enumerate() {
                sum += square;
                index.heads[level * rows.len() + number] = (sum.sqrt() * 255.0 + 1.1) as u8;
            }
            if (number + 1) % TILE == 0 || number + 1 == rows.len() {
                (0..tabled).for_each(|column| index.tile_ends[column * tiles + number / TILE] = next[column]);
            }
        }
        Ok(index)
    }

    /// Adds a query's products to every row's sum. They arrive in column order, as they do when a row is scored alone,
    /// so both ways give the same bits.
    pub fn add_products(&self, query: &[Entry], sums: &mut [f64], control: &Control) -> Result<()> {
        for entry in query {
            control.check()?;
            let list = self.list(entry.column);
            for (&row, &value) in self.posting_rows[list.clone()].iter().zip(&self.posting_values[list]) {
                sums[row as usize] += f64::from(entry.value) * f64::from(value);
            }
        }
        Ok(())
    }

    pub fn tiles(&self) -> usize {
        self.rows.len().div_ceil(TILE)
    }

    /// The places of a column's postings.
    pub fn list(&self, column: u32) -> Range<usize> {
        self.starts[column as usize] as usize..self.starts[column as usize + 1] as usize
    }

    /// The places of a column's postings for one tile.
    pub fn segment(&self, column: u32, tile: usize) -> Range<usize> {
        let start = tile.checked_sub(1).map_or(self.list(column).start, |before| self.tile_end(column, before));
        start..self.tile_end(column, tile)
    }

    fn tile_end(&self, column: u32, tile: usize) -> usize {
        if (column as usize) < self.tabled {
            return self.tile_ends[column as usize * self.tiles() + tile] as usize;
        }
        let list = self.list(column);
        list.start + self.posting_rows[list].partition_point(|&row| row as usize / TILE <= tile)
    }
}
