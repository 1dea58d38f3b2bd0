//! Random arrays.

use sgc_cuda::{DType, Error, Number, Result, Stream};

use super::handle::Array;
use crate::backend::Random;
use crate::promotion::element_bits;
use crate::schedule::Scheduler;

#[derive(Clone, Copy)]
pub enum Distribution {
    /// `high` is left out for floats, and included for integers.
    Uniform {
        low: Number,
        high: Number,
    },
    Normal {
        mean: Number,
        deviation: Number,
    },
}

/// Which numbers to draw: each pair gives its own sequence.
#[derive(Clone, Copy)]
pub struct Draw {
    pub seed: u64,
    pub number: u64,
}

impl Array {
    pub fn random(
        stream: &Stream,
        shape: &[u64],
        dtype: DType,
        distribution: Distribution,
        draw: Draw,
    ) -> Result<Self> {
        let (normal, first, second) = match distribution {
            Distribution::Uniform { low, high } => (false, low, high),
            Distribution::Normal { mean, deviation } => (true, mean, deviation),
        };
        if normal && !dtype.is_float() {
            return Err(Error::Type(format!("normal random numbers need a float dtype, not {dtype}")));
        }
        let parameters = [element_bits(first, dtype)?, element_bits(second, dtype)?];
        let random = Random { seed: draw.seed, draw: draw.number, normal, parameters };
        Self::filled(stream, (shape, dtype), shape, |target| {
            Scheduler::new(stream).backend()?.random(stream, &random, target)
        })
    }
}
