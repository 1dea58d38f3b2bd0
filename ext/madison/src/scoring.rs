//! How the sum of two rows' products becomes their score, and a score a bound on their cosine.

use crate::blend::Blend;
use crate::hit::Hit;
use crate::rows::Row;
use crate::{Metric, Rows};

/// `Scoring` in kernels/madison/score.cuh has the same arithmetic.
#[derive(Clone, Copy)]
pub(crate) struct Scoring<'a> {
    pub metric: Metric,
    pub largest_norm: f64,
    pub blend: Option<&'a Blend>,
}

impl<'a> Scoring<'a> {
    pub fn new(metric: Metric, corpus: &'a Rows) -> Self {
        Self { metric, largest_norm: corpus.largest_norm, blend: corpus.blend.as_ref() }
    }

    /// `sum` is of the products of the rows' stored values.
    #[inline]
    pub fn score(&self, sum: f64, query: &Row, row: &Row) -> f64 {
        if sum == 0.0 {
            return 0.0;
        }
        if self.metric != Metric::Cosine {
            return sum * (query.scale() * row.scale());
        }
        let cosine = sum * (query.inverse_norm * row.inverse_norm);
        self.blend.map_or(cosine, |blend| (cosine * blend.stretch(query.fields, row.fields)).min(1.0))
    }

    /// The cosine below which no row can exceed `floor`, rounded down. Under a dot product, a row's cosine counts
    /// times its `reach`.
    #[inline]
    pub fn least_cosine(&self, floor: Hit, query: &Row) -> f32 {
        let mut cosine = floor.score();
        if self.metric != Metric::Cosine {
            cosine /= (query.scale() / query.inverse_norm).max(1e-300) * self.largest_norm;
        }
        if self.blend.is_some() {
            cosine /= f64::from(query.reach);
        }
        // Near the ends of a double's range the quotient means little, and nothing is ruled out.
        let sound = (1e-290..1e290).contains(&floor.score()) && cosine > 1e-30;
        if sound { cosine.min(2.0) as f32 * 0.99999 } else { 0.0 }
    }
}
