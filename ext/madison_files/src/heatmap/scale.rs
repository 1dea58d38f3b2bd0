//! From scores to colours, and round numbers for ticks.

use super::canvas::{Colour, WHITE, blend};

/// Each ramp darkens steadily, so that it reads in grey and to colour-blind eyes.
const POSITIVE: [Colour; 6] = [WHITE, [214, 240, 196], [134, 206, 128], [44, 160, 82], [0, 108, 58], [0, 56, 36]];
const NEGATIVE: [Colour; 3] = [WHITE, [175, 141, 195], [94, 22, 107]];
const NOT_A_NUMBER: Colour = [190; 3];
/// More would make a larger file, and no difference to the eye.
const SHADES: f64 = 100.0;

/// The span of the colour bar, which always holds zero.
pub(super) struct Scale {
    pub low: f64,
    pub high: f64,
}

impl Scale {
    pub fn covering(scores: &[f32]) -> Self {
        let finite = scores.iter().filter(|score| score.is_finite()).map(|&score| f64::from(score));
        let (low, high) = finite.fold((0.0_f64, 0.0_f64), |(low, high), score| (low.min(score), high.max(score)));
        Self { low, high: if high == low { 1.0 } else { high } }
    }

    /// One number of units is equally dark on either side of zero.
    pub fn colour(&self, score: f64) -> Colour {
        if score == f64::NEG_INFINITY {
            return NOT_A_NUMBER;
        }
        let ramp: &[Colour] = if score < 0.0 { &NEGATIVE } else { &POSITIVE };
        let shade = ((score.abs() / self.high.max(-self.low)).min(1.0) * SHADES).round();
        let place = shade / SHADES * (ramp.len() - 1) as f64;
        let stop = (place as usize).min(ramp.len() - 2);
        blend(ramp[stop], ramp[stop + 1], place - stop as f64)
    }

    /// Round scores along the bar, each with its label.
    pub fn ticks(&self) -> Vec<(f64, String)> {
        let step = round_step((self.high - self.low) / 8.0);
        let label = |score: f64| match step {
            _ if score == 0.0 => "0".to_owned(),
            1e-4..1e5 => format!("{score:.*}", (-step.log10().floor()).max(0.0) as usize),
            _ => format!("{score:.1e}"),
        };
        // A cosine of 0.9999999 should still get its tick at 1.
        let (first, last) = ((self.low / step - 1e-3).ceil() as i32, (self.high / step + 1e-3).floor() as i32);
        (first..=last).map(|n| f64::from(n) * step).map(|score| (score, label(score))).collect()
    }
}

/// The least of 1, 2 and 5 times a power of ten that is at least `least`.
pub(super) fn round_step(least: f64) -> f64 {
    let power = 10_f64.powf(least.log10().floor());
    [1.0, 2.0, 5.0].map(|n| n * power).into_iter().find(|&step| step >= least).unwrap_or(10.0 * power)
}
