//! One kind of token in one field, which is one part of each record's vector.

use foldhash::HashMap;

use super::list::List;
use crate::draft::next_id;
use crate::text::{Counts, weight};
use crate::{Control, Result, Texts, Tokens};

pub(super) struct Part {
    pub field: usize,
    kind: Tokens,
    /// The square of this part's norm.
    share: f64,
    /// Tokens are numbered through all the parts.
    first_id: u32,
    places: HashMap<Box<str>, u32>,
    weights: Vec<f64>,
}

/// The tokens of some texts, with each one's id and weight.
pub(super) struct Counted {
    counts: Counts,
    known: Vec<(u32, f64)>,
    share: f64,
}

impl Part {
    /// It also sets the field's bit in `filled` for each record that has a token there.
    pub fn fit(
        lists: &[List],
        (field, kind, share): (usize, Tokens, f64),
        first_id: u32,
        filled: &mut [Vec<u32>],
        control: &Control,
    ) -> Result<Self> {
        let (mut places, mut frequencies, mut total) = (HashMap::<Box<str>, u32>::default(), Vec::new(), 0);
        for (list, filled) in lists.iter().zip(filled) {
            let records: Vec<u32> = (0..list.len() as u32).filter(|&record| !list.is_blank(record)).collect();
            total += records.len();
            for band in list.bands(&records) {
                let counts = Counts::of(&[&texts_of(list, field, band)?], kind, control)?;
                for (&record, (ids, _)) in band.iter().zip(counts.texts(0)) {
                    filled[record as usize] |= u32::from(!ids.is_empty()) << field;
                }
                for (token, &frequency) in counts.tokens.iter().zip(&counts.frequencies) {
                    match places.get(token) {
                        Some(&place) => frequencies[place as usize] += frequency,
                        None => {
                            places.insert(token.into(), next_id(frequencies.len())?);
                            frequencies.push(frequency);
                        }
                    }
                }
            }
        }
        let weights = frequencies.into_iter().map(|frequency| weight(total, frequency)).collect();
        Ok(Self { field, kind, share, first_id, places, weights })
    }

    pub fn token_count(&self) -> usize {
        self.weights.len()
    }

    pub fn count(&self, list: &List, records: &[u32], control: &Control) -> Result<Counted> {
        self.count_texts(&texts_of(list, self.field, records)?, control)
    }

    /// A token that no record has weighs nothing.
    pub fn count_texts(&self, texts: &Texts, control: &Control) -> Result<Counted> {
        let counts = Counts::of(&[texts], self.kind, control)?;
        let entry = |&place: &u32| (self.first_id + place, self.weights[place as usize]);
        let known = counts.tokens.iter().map(|token| self.places.get(token).map_or((u32::MAX, 0.0), entry)).collect();
        Ok(Counted { counts, known, share: self.share })
    }
}

impl Counted {
    /// For each text, its tokens' ids with their counts times their weights.
    pub fn weighted(&self) -> impl Iterator<Item = impl Iterator<Item = (u32, f64)> + Clone> {
        self.counts.texts(0).map(|(ids, counts)| {
            ids.iter().zip(counts).map(|(&id, count)| {
                let (id, weight) = self.known[id as usize];
                (id, count * weight)
            })
        })
    }

    /// The same, scaled to the part's norm.
    pub fn vectors(&self) -> impl Iterator<Item = impl Iterator<Item = (u32, f64)>> {
        self.weighted().map(|cells| {
            let factor = self.factor(cells.clone());
            cells.map(move |(id, value)| (id, value * factor))
        })
    }

    pub fn factor(&self, cells: impl Iterator<Item = (u32, f64)>) -> f64 {
        (self.share / cells.map(|(_, value)| value * value).sum::<f64>()).sqrt()
    }
}

fn texts_of(list: &List, field: usize, records: &[u32]) -> Result<Texts> {
    let mut texts = Texts::default();
    records.iter().try_for_each(|&record| texts.push(list.fields[field].get(record as usize).unwrap_or_default()))?;
    Ok(texts)
}
