//! Up to 256 rows, arranged for scoring against another such band.

/// The most rows in a band.
pub const BAND_ROWS: usize = 256;

/// The entries of a band's rows, sorted by key and then by row.
#[derive(Debug, Default)]
pub struct Band {
    row_count: usize,
    /// Each distinct key, and where its entries end.
    keys: Vec<(u32, usize)>,
    rows: Vec<u8>,
    values: Vec<f32>,
}

impl Band {
    /// Takes each row's length, and the keys and values of all rows in turn. `None` if these disagree, or there are
    /// too many rows.
    pub fn new(lengths: &[usize], keys: &[u32], values: &[f32]) -> Option<Self> {
        let total = lengths.iter().try_fold(0_usize, |sum, &length| sum.checked_add(length))?;
        if lengths.len() > BAND_ROWS || total != keys.len() || total != values.len() {
            return None;
        }
        let rows = lengths.iter().zip(0..=u8::MAX).flat_map(|(&length, row)| std::iter::repeat_n(row, length));
        let mut entries: Vec<_> = rows.zip(keys).zip(values).map(|((row, &key), &value)| (key, row, value)).collect();
        entries.sort_by_key(|&(key, ..)| key);

        let mut band = Self { row_count: lengths.len(), ..Self::default() };
        for of_key in entries.chunk_by(|a, b| a.0 == b.0) {
            // A key that repeats in a row counts once for each pairing, which is the same as adding its values first.
            for of_row in of_key.chunk_by(|a, b| a.1 == b.1) {
                band.rows.push(of_row[0].1);
                band.values.push(of_row.iter().map(|&(.., value)| value).sum());
            }
            band.keys.push((of_key[0].0, band.rows.len()));
        }
        Some(band)
    }

    /// The square root of the dot product of each row with each row of `other`, row-major.
    pub fn scores(&self, other: &Self) -> Vec<f32> {
        let mut sums = vec![[0.0_f32; BAND_ROWS]; self.row_count];
        let mut theirs = other.postings().peekable();
        for (key, rows, values) in self.postings() {
            while theirs.next_if(|&(other_key, ..)| other_key < key).is_some() {}
            let Some((_, columns, factors)) = theirs.next_if(|&(other_key, ..)| other_key == key) else { continue };
            for (&row, &value) in rows.iter().zip(values) {
                let sums = &mut sums[usize::from(row)];
                if columns.len() == other.row_count {
                    // Every row has this key, as in dense data, and the loop can use SIMD.
                    sums.iter_mut().zip(factors).for_each(|(sum, factor)| *sum += value * factor);
                } else {
                    columns.iter().zip(factors).for_each(|(&j, factor)| sums[usize::from(j)] += value * factor);
                }
            }
        }
        let mut scores = Vec::with_capacity(self.row_count * other.row_count);
        sums.iter().for_each(|sums| scores.extend(sums[..other.row_count].iter().map(|sum| sum.sqrt())));
        scores
    }

    /// Each key, with the rows that have it and their values.
    fn postings(&self) -> impl Iterator<Item = (u32, &[u8], &[f32])> {
        self.keys.iter().scan(0, |start, &(key, end)| {
            let entries = std::mem::replace(start, end)..end;
            Some((key, &self.rows[entries.clone()], &self.values[entries]))
        })
    }
}
