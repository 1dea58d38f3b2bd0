//! How the cosines of several fields make one score.
//!
//! The score is the mean, by weight, of the cosines of the fields that both records fill. Where those weigh less in all
//! than the heaviest field, it is divided by that field's weight instead, so that a shared city alone is no full match.
//!
//! A record is one vector, in which each filled field has the square root of its weight as its norm. The score is then
//! the cosine of two such vectors, times a *stretch* that depends only on which fields each one fills.

/// The most fields that can be scored: one for each bit of a set of them.
pub const MAX_FIELDS: usize = 32;

/// The fields' weights, of which the heaviest is 1. `Scoring` in kernels/madison/score.cuh has the same arithmetic.
#[derive(Clone, Debug)]
pub(crate) struct Blend(pub Vec<f64>);

impl Blend {
    pub fn new(weights: &[f64]) -> Self {
        let heaviest = weights.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
        Self(weights.iter().map(|weight| weight / heaviest).collect())
    }

    fn weight_of(&self, fields: u32) -> f64 {
        self.0
            .iter()
            .enumerate()
            .filter(|(field, _)| fields >> field & 1 == 1)
            .fold(0.0, |sum, (_, weight)| sum + weight)
    }

    pub fn stretch(&self, a: u32, b: u32) -> f64 {
        if a == b {
            return self.weight_of(a).min(1.0);
        }
        (self.weight_of(a) * self.weight_of(b)).sqrt() / self.weight_of(a & b).max(1.0)
    }

    /// A bound on the stretch between a record that fills `fields` and one that fills any of the sets `others`.
    pub fn most_stretch(&self, fields: u32, others: &[u32]) -> f64 {
        const WORTH_TRYING: usize = 256;
        if others.len() > WORTH_TRYING {
            return (self.weight_of(fields) * self.weight_of(u32::MAX)).sqrt().max(1e-30);
        }
        let sharing = others.iter().filter(|&&other| other & fields != 0);
        sharing.map(|&other| self.stretch(fields, other)).fold(1e-30, f64::max)
    }
}
