//! How a dot product becomes a score.

use crate::hit::Hit;
use crate::rows::Row;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Metric {
    Cosine,
    Dot,
    /// Searched as `Dot`, which ranks alike; the root is taken as results are read.
    SqrtDot,
}

impl Metric {
    /// The cosine or the dot product of two rows, from the sum of the products of their stored values.
    pub(crate) fn score(self, sum: f64, query: &Row, row: &Row) -> f64 {
        let factor = if self == Self::Cosine { query.inverse_norm * row.inverse_norm } else { query.scale * row.scale };
        if sum == 0.0 { 0.0 } else { sum * factor }
    }

    pub(crate) fn finish(self, score: f64) -> f64 {
        if self == Self::SqrtDot { score.sqrt() } else { score }
    }

    /// What a hit must exceed to reach `min_score`, allowing for values having been rounded to single precision.
    pub(crate) fn floor(self, min_score: f64) -> Hit {
        Hit::floor(match self {
            Self::Cosine => min_score - (min_score / 2.0).min(5e-7),
            Self::Dot => min_score * (1.0 - 1e-6),
            Self::SqrtDot => min_score * min_score * (1.0 - 1e-6),
        })
    }
}
