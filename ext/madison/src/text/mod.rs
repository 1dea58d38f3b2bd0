//! Texts to TF-IDF vectors.

mod texts;
mod tokens;

use std::sync::Arc;

use foldhash::HashMap;

pub use self::texts::Texts;
pub use self::tokens::Tokens;
use crate::cache::Cache;
use crate::draft::{Draft, UNMATCHED, next_id};
use crate::{Control, Result, Rows, parallel};

/// The tokens of some texts, and the weight of each.
pub struct Vocabulary {
    kind: Tokens,
    tokens: Texts,
    weights: Vec<f64>,
    /// The weight of a token that is in none of the texts.
    unknown_weight: f64,
    ids: Cache<HashMap<Box<str>, u32>>,
}

/// A run of texts whose tokens have been counted, under ids of its own.
struct Part {
    draft: Draft,
    tokens: Texts,
    /// For each token, the number of texts that have it.
    frequencies: Vec<u32>,
}

impl Vocabulary {
    /// Takes weights from all the lists together, and gives each list's rows. Their ids are this vocabulary's.
    pub fn fit(lists: &[Texts], kind: Tokens, control: &Control) -> Result<(Arc<Self>, Vec<Rows>)> {
        let lists_parts = lists.iter().map(|texts| count(texts, kind, control)).collect::<Result<Vec<_>>>()?;
        let (mut tokens, mut frequencies) = (Texts::default(), Vec::<u64>::new());
        let mut ids = HashMap::default();
        let mut lists_ids = Vec::new();
        for parts in &lists_parts {
            let mut parts_ids = Vec::new();
            for part in parts {
                let mut part_ids = Vec::with_capacity(part.tokens.len());
                for (token, &frequency) in part.tokens.iter().zip(&part.frequencies) {
                    control.check()?;
                    let id = *ids.entry(token).or_insert(next_id(tokens.len())?);
                    if id as usize == tokens.len() {
                        tokens.push(token)?;
                        frequencies.push(0);
                    }
                    frequencies[id as usize] += u64::from(frequency);
                    part_ids.push(id);
                }
                parts_ids.push(part_ids);
            }
            lists_ids.push(parts_ids);
        }
        let texts: usize = lists.iter().map(Texts::len).sum();
        let weight = |frequency: u64| ((1 + texts) as f64 / (1 + frequency) as f64).ln() + 1.0;
        let weights = frequencies.into_iter().map(weight).collect();
        let vocabulary = Self { kind, tokens, weights, unknown_weight: weight(0), ids: Cache::default() };
        let lists = lists_parts.into_iter().zip(lists_ids);
        let rows = lists.map(|(parts, ids)| vocabulary.weigh(parts, ids, control)).collect::<Result<_>>()?;
        Ok((Arc::new(vocabulary), rows))
    }

    /// Rows for other texts. An unknown token counts in its row's norm, and has no entry.
    pub fn vectorize(&self, texts: &Texts, control: &Control) -> Result<Rows> {
        let entry = |(token, id): (&str, u32)| control.check().map(|()| (token.into(), id));
        let known = self.ids.get(|_| true, || self.tokens.iter().zip(0..).map(entry).collect())?;
        let parts = count(texts, self.kind, control)?;
        let id = |token| control.check().map(|()| known.get(token).copied().unwrap_or(UNMATCHED));
        let ids = parallel::map(parts.iter(), |part| part.tokens.iter().map(id).collect())?;
        self.weigh(parts, ids, control)
    }

    pub fn token(&self, id: u32) -> Option<&str> {
        self.tokens.get(id as usize)
    }

    /// Turns counts into unit vectors. `ids` has, for each part, this vocabulary's id for each of its tokens.
    fn weigh(&self, parts: Vec<Part>, ids: Vec<Vec<u32>>, control: &Control) -> Result<Rows> {
        let drafts = parallel::map(parts.into_iter().zip(ids), |(Part { mut draft, .. }, ids)| {
            for row in 0..draft.ends.len() {
                control.check()?;
                let (cells, mut squares) = (draft.cells(row), 0.0);
                for (id, value) in draft.ids[cells.clone()].iter_mut().zip(&mut draft.values[cells.clone()]) {
                    *id = ids[*id as usize];
                    *value *= self.weights.get(*id as usize).unwrap_or(&self.unknown_weight);
                    squares += *value * *value;
                }
                let inverse_norm = f64::sqrt(squares).recip();
                draft.values[cells].iter_mut().for_each(|value| *value *= inverse_norm);
            }
            Ok(draft)
        })?;
        Rows::assemble(&drafts, self.tokens.len(), control)
    }
}

/// Ids follow the order in which tokens first appear, so results do not depend on how the texts are shared out.
fn count(texts: &Texts, kind: Tokens, control: &Control) -> Result<Vec<Part>> {
    // Each further part repeats most of the tokens, which one thread has to merge.
    let parts = (texts.bytesize() >> 17).clamp(1, parallel::threads().min(12 + (texts.bytesize() >> 24)));
    parallel::map(parallel::runs(0..texts.len(), texts.len().div_ceil(parts).max(1)), |run| {
        let (mut prepared, mut scratch) = (Texts::default(), String::new());
        for text in texts.iter_range(run) {
            control.check()?;
            kind.prepare(text, &mut scratch);
            prepared.push(&scratch)?;
        }
        let (mut draft, mut tokens, mut ids) = (Draft::default(), Texts::default(), HashMap::default());
        for text in prepared.iter() {
            kind.each(text, |token| {
                control.check()?;
                let id = *ids.entry(token).or_insert(next_id(tokens.len())?);
                if id as usize == tokens.len() {
                    tokens.push(token)?;
                }
                draft.add(id, 1.0)
            })?;
            draft.end_row();
        }
        let mut frequencies = vec![0; tokens.len()];
        draft.ids.iter().for_each(|&id| frequencies[id as usize] += 1);
        Ok(Part { draft, tokens, frequencies })
    })
}
