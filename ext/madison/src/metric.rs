//! How a dot product becomes a score.

use crate::hit::Hit;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Metric {
    Cosine,
    Dot,
    /// Searched as `Dot`, which ranks alike; the root is taken as results are read.
    SqrtDot,
}

impl Metric {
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
