//! Rows that are exact copies of each other, as in a column full of "N/A".
//!
//! Each ties with all the others, so nothing can be pruned, and the time would grow with the square of their number.
//! But only the first few can be among a query's best, and any one can stand for all in a group. So the rest are left
//! out of what is searched.

use foldhash::HashMap;

use crate::rows::Row;
use crate::{Control, Result, Rows, memory};

/// So few copies cost little, and are not looked for.
const FEW: usize = 64;

/// Which rows of each large set of copies are searched.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Keep {
    #[default]
    All,
    First(usize),
    Last,
}

/// The rows that are left out of a search.
#[derive(Default)]
pub(crate) struct Thinning {
    pub keep: Keep,
    /// A bit for each row. It is empty if all are kept.
    pub omitted: Vec<u32>,
}

impl Thinning {
    #[inline]
    pub fn omits(&self, row: usize) -> bool {
        self.omitted.get(row / 32).is_some_and(|bits| bits >> (row % 32) & 1 == 1)
    }
}

/// The large sets of copies, each in row order.
pub(crate) struct Copies {
    pub sets: Vec<Vec<u32>>,
    rows: usize,
}

impl Copies {
    pub fn find(rows: &Rows, control: &Control) -> Result<Self> {
        // Copies have one norm. Most rows are cleared by a count of those, without a look at their entries.
        let mut counts = memory::zeroed::<u8>((rows.len() / 8).next_power_of_two())?;
        let mask = counts.len() - 1;
        let bucket = |row: &Row| (row.inverse_norm.to_bits().wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 33) as usize & mask;
        for row in &rows.rows {
            counts[bucket(row)] = counts[bucket(row)].saturating_add(1);
        }
        let mut numbers = HashMap::default();
        let mut members = Vec::new();
        for (number, row) in (0u32..).zip(&rows.rows).filter(|(_, row)| usize::from(counts[bucket(row)]) > FEW) {
            control.check()?;
            let key = (rows.cell_bytes(row.span()), row.inverse_norm.to_bits(), row.exponent, row.fields);
            members.push((*numbers.entry(key).or_insert(number), number));
        }
        members.sort_unstable();
        let sets = members.chunk_by(|a, b| a.0 == b.0).filter(|set| set.len() > FEW);
        Ok(Self { sets: sets.map(|set| set.iter().map(|member| member.1).collect()).collect(), rows: rows.len() })
    }

    /// For the best `k` of each query, which may itself be one of the copies.
    pub fn for_top(&self, k: usize) -> Thinning {
        // Rounding up lets most values of k share an index.
        let count = (k + 1).next_power_of_two().max(FEW);
        self.thinning(Keep::First(count), |set| &set[count.min(set.len())..])
    }

    /// For pairs with later rows, each of which then stands for all of its copies.
    pub fn for_groups(&self) -> Thinning {
        self.thinning(Keep::Last, |set| &set[..set.len() - 1])
    }

    fn thinning(&self, keep: Keep, surplus: impl Fn(&[u32]) -> &[u32]) -> Thinning {
        let mut rows = self.sets.iter().flat_map(|set| surplus(set)).peekable();
        if rows.peek().is_none() {
            return Thinning::default();
        }
        let mut omitted = vec![0; self.rows.div_ceil(32)];
        rows.for_each(|&row| omitted[row as usize / 32] |= 1 << (row % 32));
        Thinning { keep, omitted }
    }
}
