//! Choosing, with no labels, the least score that counts as a match.
//!
//! A record's best scores are those of its partners, if it has any, and then chance ones. Chance scores are the top of
//! a long tail, so the gap under the r-th of them is exponential with a rate of r times the record's own. A partner's
//! score owes nothing to those under it. Expectation-maximisation fits how many records have partners, and what those
//! score. docs/madison-methods.md says more.

/// How many of a record's best scores are worth passing in.
pub const DEPTH: usize = 16;

/// Gaps are taken between the logarithms of scores plus this.
const SHIFT: f64 = 0.2;
/// The mean gap that is assumed before any is seen, and how many gaps that assumption is worth.
const USUAL_GAP: (f64, f64) = (0.3, 20.0);
/// Records' rates follow a gamma distribution with one of these shapes. The higher it is, the more alike they are.
const SHAPES: [f64; 8] = [1.2, 1.5, 2.0, 3.0, 4.0, 6.0, 9.0, 14.0];
/// Its mean is that of gaps this much narrower than the mean one.
const GAP_SCALE: f64 = 0.8;
/// The mean and deviation assumed of partners' scores, and how many partners that assumption is worth.
const USUAL_PARTNER: (f64, f64, f64) = (0.85, 0.2, 10.0);
/// Among many strangers a lower mean would slide onto their best scores, and take those for partners'.
const LEAST_MEAN: f64 = 0.7;
/// The density of partners' scores is nowhere below this.
const ANY_SCORE: f64 = 0.02;
/// Before any is seen, each further partner is this much less likely.
const FURTHER: f64 = 0.3;
const ROUNDS: usize = 40;
const LOWEST: f64 = 0.25;
/// Scores this close are one score.
const TIE: f64 = 1e-6;

#[derive(Clone, Copy)]
pub enum Partners {
    /// Each record has at most one, among so many candidates, none of which serves twice.
    One {
        candidates: usize,
    },
    Several,
}

impl Partners {
    /// The most partners that a record is credited with, and how many of its scores are read.
    fn reach(self) -> (usize, usize) {
        if matches!(self, Self::Several) { (6, 12) } else { (1, 3) }
    }

    /// How likely a pair must be to be taken. The rarer partners are, the more of what looks like one is chance.
    fn bar(self, alone: f64) -> f64 {
        let lowest = if matches!(self, Self::Several) { 0.3 } else { 0.17 };
        lowest + (0.45 - lowest) * alone
    }
}

/// The threshold, to two decimals. `lists` has the best scores of some of `records` records, best first; the others
/// have none. A list shorter than its search allowed should end in 0.
pub fn choose(lists: &[Vec<f64>], records: usize, partners: Partners) -> f64 {
    let (most, depth) = partners.reach();
    let lists: Vec<Vec<f64>> = lists.iter().map(|list| distinct(list, depth)).filter(|list| list.len() > 1).collect();
    let gap = mean_gap(&lists, most);
    // Top scores vary more than those beneath suggest. Several partners leave too few gaps to tell at all.
    let shape = if most == 1 { fitted_shape(&lists, gap) / 2.0 } else { 1.0 };
    let rates = Rates { shape, scale: shape * GAP_SCALE * gap };
    let evidence: Vec<Vec<f64>> = lists.iter().map(|list| likelihoods(list, most, rates)).collect();

    let mut model = Model::new(most, records.max(lists.len()), partners);
    let mut pairs = Vec::new();
    for _ in 0..ROUNDS {
        pairs = model.refit(&lists, &evidence);
    }
    cut(pairs, partners.bar(model.shares[0]))
}

/// Copies of one record tie, and are one piece of evidence.
fn distinct(list: &[f64], depth: usize) -> Vec<f64> {
    let mut scores: Vec<f64> = list.iter().map(|score| score.clamp(0.0, 1.0)).collect();
    scores.dedup_by(|later, earlier| *earlier - *later < TIE);
    scores.truncate(depth);
    scores
}

fn gaps(list: &[f64]) -> impl Iterator<Item = f64> {
    list.windows(2).map(|two| ((two[0] + SHIFT) / (two[1] + SHIFT)).ln())
}

/// Of the gaps too far down to be a partner's, each times its rank.
fn mean_gap(lists: &[Vec<f64>], most: usize) -> f64 {
    let (mut sum, mut count) = (USUAL_GAP.0 * USUAL_GAP.1, USUAL_GAP.1);
    for (rank, gap) in lists.iter().flat_map(|list| gaps(list).enumerate().skip(most)) {
        sum += rank as f64 * gap;
        count += 1.0;
    }
    sum / count
}

#[derive(Clone, Copy)]
struct Rates {
    shape: f64,
    scale: f64,
}

impl Rates {
    /// The log-likelihood of the gaps between one record's chance scores, whatever its rate.
    fn likelihood(self, chance: &[f64]) -> f64 {
        let count = chance.len() - 1;
        let spread: f64 = gaps(chance).zip(1..).map(|(gap, rank)| f64::from(rank) * gap).sum();
        let factors: f64 = (0..count).map(|gap| ((gap + 1) as f64 * (self.shape + gap as f64)).ln()).sum();
        factors + self.shape * self.scale.ln() - (self.shape + count as f64) * (self.scale + spread).ln()
    }
}

/// The shape that best explains the gaps under each record's top score. With few of them, it is near 2.
fn fitted_shape(lists: &[Vec<f64>], gap: f64) -> f64 {
    let fit = |shape: f64| {
        let rates = Rates { shape, scale: (shape - 1.0) * gap };
        lists.iter().map(|list| rates.likelihood(&list[1..])).sum::<f64>() - 0.5 * (shape / 2.0).ln().powi(2)
    };
    SHAPES.into_iter().map(|shape| (fit(shape), shape)).max_by(|a, b| a.0.total_cmp(&b.0)).map_or(2.0, |best| best.1)
}

/// For 0, 1, 2, ... partners, the log-likelihood that the scores under theirs are chance.
fn likelihoods(list: &[f64], most: usize, rates: Rates) -> Vec<f64> {
    let given = |partners: usize| {
        let chance = &list[partners..];
        let stretch: f64 = chance[..chance.len() - 1].iter().map(|score| (score + SHIFT).ln()).sum();
        let orders: f64 = (2..=partners).map(|factor| (factor as f64).ln()).sum();
        rates.likelihood(chance) - stretch + orders
    };
    (0..=most.min(list.len() - 1)).map(given).collect()
}

struct Model {
    partners: Partners,
    records: f64,
    /// The share of records with 0, 1, 2, ... partners; and what was assumed, which is worth one record.
    shares: Vec<f64>,
    assumed: Vec<f64>,
    /// Of partners' scores, which are normal and cut off at 1.
    mean: f64,
    deviation: f64,
}

impl Model {
    fn new(most: usize, records: usize, partners: Partners) -> Self {
        let some: Vec<f64> = (1..=most).map(|count| FURTHER.powi(count as i32)).collect();
        let total: f64 = some.iter().sum();
        let assumed: Vec<f64> = [total].iter().chain(&some).map(|share| share / total / 2.0).collect();
        let (mean, deviation, _) = USUAL_PARTNER;
        Self { partners, records: records as f64, shares: assumed.clone(), assumed, mean, deviation }
    }

    /// One round. It gives each score that may be a partner's, with the chance that it is.
    fn refit(&mut self, lists: &[Vec<f64>], evidence: &[Vec<f64>]) -> Vec<(f64, f64)> {
        let mut counts = self.assumed.clone();
        counts[0] += self.records - lists.len() as f64;
        let mut pairs = Vec::new();
        for (list, evidence) in lists.iter().zip(evidence) {
            let chances = self.chances(list, evidence);
            counts.iter_mut().zip(&chances).for_each(|(count, chance)| *count += chance);
            pairs.extend((1..chances.len()).map(|rank| (list[rank - 1], chances[rank..].iter().sum::<f64>())));
        }
        self.shares = counts.iter().map(|count| count / (self.records + 1.0)).collect();

        let (mean, deviation, worth) = USUAL_PARTNER;
        let total = worth + pairs.iter().map(|(_, chance)| chance).sum::<f64>();
        self.mean = (worth * mean + pairs.iter().map(|(score, chance)| score * chance).sum::<f64>()) / total;
        self.mean = self.mean.max(LEAST_MEAN);
        let squares: f64 = pairs.iter().map(|(score, chance)| chance * (score - self.mean).powi(2)).sum();
        self.deviation = ((worth * deviation * deviation + squares) / total).sqrt();
        pairs
    }

    /// The chance that a record has 0, 1, 2, ... partners.
    fn chances(&self, list: &[f64], evidence: &[f64]) -> Vec<f64> {
        let mut logs = vec![evidence[0] + (self.shares[0] * self.free()).ln()];
        let mut of_partners = 0.0;
        for count in 1..evidence.len() {
            of_partners += self.density(list[count - 1]).ln();
            logs.push(evidence[count] + of_partners + self.shares[count].ln());
        }
        let highest = logs.iter().copied().fold(f64::MIN, f64::max);
        let total: f64 = logs.iter().map(|log| (log - highest).exp()).sum();
        logs.iter().map(|log| (log - highest).exp() / total).collect()
    }

    /// The share of candidates that are nobody's partner. Only these can be linked by chance.
    fn free(&self) -> f64 {
        match self.partners {
            Partners::One { candidates } => 1.0 - (1.0 - self.shares[0]) * (self.records / candidates as f64).min(1.0),
            Partners::Several => 1.0,
        }
    }

    fn density(&self, score: f64) -> f64 {
        // The logistic curve is within 0.01 of the normal distribution's share below a point.
        let below_one = 1.0 / (1.0 + (-1.702 * (1.0 - self.mean) / self.deviation).exp());
        let normal = (-0.5 * ((score - self.mean) / self.deviation).powi(2)).exp();
        normal / (self.deviation * std::f64::consts::TAU.sqrt() * below_one) + ANY_SCORE
    }
}

/// Takes pairs, best first, as far as their chances most exceed the bar. Those that score 1 are always taken.
fn cut(mut pairs: Vec<(f64, f64)>, bar: f64) -> f64 {
    pairs.retain(|(score, _)| *score < 1.0 - TIE);
    pairs.sort_by(|a, b| b.0.total_cmp(&a.0));
    let (mut gain, mut best, mut taken) = (0.0, 0.0, 0);
    for (place, (_, chance)) in pairs.iter().enumerate() {
        gain += chance - bar;
        if gain > best {
            (best, taken) = (gain, place + 1);
        }
    }
    let last = taken.checked_sub(1).map_or(1.0, |place| pairs[place].0);
    let next = pairs.get(taken).map_or(LOWEST, |pair| pair.0);
    // Midway, and to two decimals on the side that keeps the last pair and, if it can, leaves out the next.
    let hundredths = (100.0 * last.midpoint(next)).ceil().min((100.0 * last).floor());
    (hundredths / 100.0).max(LOWEST)
}
