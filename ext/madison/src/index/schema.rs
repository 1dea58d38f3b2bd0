//! What an index's records are made of.

use crate::blend::{Blend, MAX_FIELDS};
use crate::dense::MAX_DIMENSIONS;
use crate::{Error, Result, Tokens};

/// The most fields, counting those that are only filtered by.
const MAX_COLUMNS: usize = 256;
/// The lightest that a scored field may be beside the heaviest, well within what single precision can tell from 0.
const LIGHTEST: f64 = 1e-9;

#[derive(Clone, Debug, PartialEq)]
pub struct Schema {
    pub tokens: Tokens,
    /// Each field's name and weight. One of weight 0 is only filtered by. An index of Strings has one, with no name.
    pub fields: Vec<(String, f64)>,
    /// Of the records' vectors, or 0 if they have none.
    pub dimensions: usize,
}

impl Schema {
    pub fn check(&self) -> Result<()> {
        let refuse = |message: String| Err(Error::Argument(message));
        let heaviest = self.fields.iter().map(|field| field.1).fold(0.0, f64::max);
        for (name, weight) in &self.fields {
            if !(*weight == 0.0 || (weight.is_finite() && *weight >= heaviest * LIGHTEST && *weight >= 1e-300)) {
                return refuse(format!(
                    "the weight of {name} must be 0, or finite and at least {LIGHTEST:e} of the heaviest, not {weight}"
                ));
            }
        }
        match self.scored().count() {
            _ if self.fields.len() > MAX_COLUMNS => {
                refuse(format!("an index can have {MAX_COLUMNS} fields, not {}", self.fields.len()))
            }
            _ if self.dimensions > MAX_DIMENSIONS => {
                refuse(format!("a vector has 1 to {MAX_DIMENSIONS} dimensions, not {}", self.dimensions))
            }
            0 if self.dimensions == 0 => refuse("at least one field needs a weight above 0".into()),
            1.. if self.dimensions > 0 => {
                refuse("an index of vectors scores only those; give each of its fields the weight 0".into())
            }
            count if count > MAX_FIELDS => {
                refuse(format!("an index can score {MAX_FIELDS} fields, not {count}; join some"))
            }
            _ => Ok(()),
        }
    }

    /// The places of the fields that are scored.
    pub(super) fn scored(&self) -> impl Iterator<Item = usize> {
        (0..self.fields.len()).filter(|&field| self.fields[field].1 > 0.0)
    }

    /// A record has a text for each field. Where tokens are given, it then has one for each scored field, with those.
    pub fn columns(&self) -> usize {
        self.fields.len() + if self.tokens == Tokens::Given { self.scored().count() } else { 0 }
    }

    /// For each scored field, the column that its tokens are cut from.
    pub(super) fn sources(&self) -> Vec<usize> {
        if self.tokens == Tokens::Given {
            (self.fields.len()..self.columns()).collect()
        } else {
            self.scored().collect()
        }
    }

    pub(super) fn blend(&self) -> Blend {
        Blend::new(&self.scored().map(|field| self.fields[field].1).collect::<Vec<_>>())
    }
}
