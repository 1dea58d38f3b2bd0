//! Lists of records with several fields, as vectors under token weights that all the lists share.
//!
//! Only the texts and the weights are kept. Vectors are made for the records that are asked for, so a long list can be
//! searched a piece at a time.

mod explain;
mod list;
mod part;

use foldhash::{HashMap, HashSet};

pub use self::list::List;
use self::part::Part;
use crate::blend::{Blend, MAX_FIELDS};
use crate::draft::{Draft, next_id};
use crate::rows::check_count;
use crate::{Control, Error, Result, Rows, Tokens};

/// Trigrams survive typos and run-together words. Whole words tell a model number from its neighbour.
const MIXED: [(Tokens, f64); 2] = [(Tokens::Names, 0.7), (Tokens::NameWords, 0.3)];

pub struct Comparison {
    lists: Vec<List>,
    /// For each list, the block of each record, or none if all are in one. Records in different blocks share no key.
    blocks: Vec<Vec<u32>>,
    parts: Vec<Part>,
    blend: Blend,
    /// The first of the heaviest fields. Where it is empty it counts as differing, so that a shared city is no match.
    principal: usize,
    /// Each set of fields that some record fills.
    sets: Vec<u32>,
}

/// Some records' vectors, and what each of their columns stands for.
pub struct Keyed {
    pub rows: Rows,
    pub keys: Vec<u64>,
}

impl Comparison {
    /// `weights` has one for each field. Without `tokens`, trigrams and whole words are mixed.
    pub fn fit(lists: Vec<List>, weights: &[f64], tokens: Option<Tokens>, control: &Control) -> Result<Self> {
        check_weights(weights)?;
        for list in &lists {
            list.check(weights.len())?;
            check_count(list.len())?;
        }
        let blend = Blend::new(weights);
        let kinds = tokens.map_or(MIXED.to_vec(), |kind| vec![(kind, 1.0)]);
        let (mut parts, mut first_id) = (Vec::new(), 0);
        let mut filled: Vec<Vec<u32>> = lists.iter().map(|list| vec![0; list.len()]).collect();
        for (field, weight) in blend.0.iter().enumerate() {
            for &(kind, share) in &kinds {
                let part = Part::fit(&lists, (field, kind, weight * share), first_id, &mut filled, control)?;
                first_id = next_id(first_id as usize + part.token_count())?;
                parts.push(part);
            }
        }
        let principal = blend.0.iter().position(|&weight| weight == 1.0).unwrap_or(0);
        let sets: HashSet<u32> = filled.into_iter().flatten().map(|fields| fields | 1 << principal).collect();
        let sets = sets.into_iter().collect();
        Ok(Self { blocks: list::blocks(&lists, control)?, lists, parts, blend, principal, sets })
    }

    pub fn lists(&self) -> &[List] {
        &self.lists
    }

    pub(crate) fn block(&self, list: usize, record: u32) -> u32 {
        self.blocks[list].get(record as usize).copied().unwrap_or(0)
    }

    /// About how many entries a record's vector has, at most.
    pub(crate) fn entries(&self, list: usize, record: u32) -> usize {
        self.lists[list].texts(record).map(|text| text.len() * 5 / 4 + 2).sum()
    }

    /// The vectors of all the records of some lists, one list after another.
    pub fn whole(&self, lists: &[usize], control: &Control) -> Result<Keyed> {
        let records: Vec<Vec<u32>> = lists.iter().map(|&list| (0..self.lists[list].len() as u32).collect()).collect();
        self.rows(lists.iter().copied().zip(records.iter().map(Vec::as_slice)), control)
    }

    /// The vectors of some records of some lists.
    pub(crate) fn rows<'a>(
        &self,
        chosen: impl Iterator<Item = (usize, &'a [u32])>,
        control: &Control,
    ) -> Result<Keyed> {
        let (mut draft, mut filled) = (Draft::default(), Vec::new());
        let (mut keys, mut ids) = (Vec::new(), HashMap::default());
        for (list, band) in chosen.flat_map(|(list, records)| self.lists[list].bands(records).map(move |b| (list, b))) {
            let counted = self.parts.iter().map(|part| part.count(&self.lists[list], band, control));
            let counted = counted.collect::<Result<Vec<_>>>()?;
            let mut vectors: Vec<_> = counted.iter().map(|counted| counted.vectors()).collect();
            for &record in band {
                control.check()?;
                let (block, mut fields) = (u64::from(self.block(list, record)) << 32, 0);
                for (part, vectors) in self.parts.iter().zip(&mut vectors) {
                    for (token, value) in vectors.next().into_iter().flatten() {
                        let key = block | u64::from(token);
                        let id = *ids.entry(key).or_insert(next_id(keys.len())?);
                        if id as usize == keys.len() {
                            keys.push(key);
                        }
                        draft.add(id, value)?;
                        fields |= 1 << part.field;
                    }
                }
                if fields != 0 && fields >> self.principal & 1 == 0 {
                    draft.add_unmatched(1.0)?;
                    fields |= 1 << self.principal;
                }
                draft.end_row();
                filled.push(fields);
            }
        }
        drop(ids);
        let rows = Rows::assemble(&[draft], keys.len(), control)?;
        let keys = rows.ids().iter().map(|&id| keys[id as usize]).collect();
        let is_blended = self.blend.0.len() > 1;
        Ok(Keyed { rows: if is_blended { rows.blended(&self.blend, &filled, &self.sets) } else { rows }, keys })
    }

    /// The words of a record of the first list that one of the last shares tokens with, and each one's share of their
    /// score, largest first.
    pub fn explain(&self, ours: u32, theirs: u32) -> Result<Vec<(String, f64)>> {
        let (Some(left), Some(right)) = (self.lists.first(), self.lists.last()) else { return Ok(Vec::new()) };
        explain::shares(&self.parts, &left.texts(ours).collect::<Vec<_>>(), &right.texts(theirs).collect::<Vec<_>>())
    }
}

fn check_weights(weights: &[f64]) -> Result<()> {
    if weights.is_empty() || weights.len() > MAX_FIELDS {
        return Err(Error::Argument(format!("1 to {MAX_FIELDS} fields can be scored, not {}", weights.len())));
    }
    match weights.iter().find(|weight| !(1e-4..=1e4).contains(*weight)) {
        Some(weight) => Err(Error::Argument(format!("a field's weight must be from 0.0001 to 10000, not {weight}"))),
        None => Ok(()),
    }
}
