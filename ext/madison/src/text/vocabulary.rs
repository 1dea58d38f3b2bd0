//! The tokens of a matrix's texts, and the weight of each.

use std::sync::Arc;

use foldhash::HashMap;

use super::counts::{Counts, weight};
use super::texts::Texts;
use super::tokens::Tokens;
use crate::cache::Cache;
use crate::draft::{Draft, UNMATCHED};
use crate::{Control, Result, Rows, parallel};

pub struct Vocabulary {
    kind: Tokens,
    tokens: Texts,
    weights: Vec<f64>,
    /// The weight of a token that is in none of the texts.
    unknown_weight: f64,
    ids: Cache<HashMap<Box<str>, u32>>,
}

impl Vocabulary {
    /// Takes weights from all the lists together, and gives each list's rows. Their ids are this vocabulary's.
    pub fn fit(lists: &[Texts], kind: Tokens, control: &Control) -> Result<(Arc<Self>, Vec<Rows>)> {
        let texts: usize = lists.iter().map(Texts::len).sum();
        let Counts { tokens, frequencies, lists } = Counts::of(&lists.iter().collect::<Vec<_>>(), kind, control)?;
        let weights = frequencies.into_iter().map(|frequency| weight(texts, frequency)).collect();
        let vocabulary = Self { kind, tokens, weights, unknown_weight: weight(texts, 0), ids: Cache::default() };
        let rows = lists.into_iter().map(|drafts| vocabulary.weigh(drafts, |id| id, control)).collect::<Result<_>>()?;
        Ok((Arc::new(vocabulary), rows))
    }

    /// Rows for other texts. An unknown token counts in its row's norm, and has no entry.
    pub fn vectorize(&self, texts: &Texts, control: &Control) -> Result<Rows> {
        let entry = |(token, id): (&str, u32)| control.check().map(|()| (token.into(), id));
        let known = self.ids.get(|_| true, || self.tokens.iter().zip(0..).map(entry).collect())?;
        let Counts { tokens, mut lists, .. } = Counts::of(&[texts], self.kind, control)?;
        let id = |token| control.check().map(|()| known.get(token).copied().unwrap_or(UNMATCHED));
        let ids = tokens.iter().map(id).collect::<Result<Vec<_>>>()?;
        self.weigh(lists.remove(0), |id| ids[id as usize], control)
    }

    pub fn token(&self, id: u32) -> Option<&str> {
        self.tokens.get(id as usize)
    }

    /// Turns counts into unit vectors. `own_id` gives this vocabulary's id for each of the drafts'.
    fn weigh(&self, drafts: Vec<Draft>, own_id: impl Fn(u32) -> u32 + Sync, control: &Control) -> Result<Rows> {
        let drafts = parallel::map(drafts.into_iter(), |mut draft| {
            for row in 0..draft.ends.len() {
                control.check()?;
                let (cells, mut squares) = (draft.cells(row), 0.0);
                for (id, value) in draft.ids[cells.clone()].iter_mut().zip(&mut draft.values[cells.clone()]) {
                    *id = own_id(*id);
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
