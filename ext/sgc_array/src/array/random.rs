//! Random arrays.

use sgc_cuda::{DType, Error, Number, Result, Stream};

use super::handle::{Array, Operand};
use crate::backend::Random;
use crate::program::Operation;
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
    /// Whether each replay of a graph moves on to another number.
    pub is_fresh: bool,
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
        let scheduler = Scheduler::new(stream);
        let further =
            (draw.is_fresh && stream.is_capture()).then(|| Self::upload(stream, &[0; 8], &[], DType::UInt64, false));
        let further = further.transpose()?;
        let drawn = Self::filled(stream, (shape, dtype), shape, |target| {
            let further = further.as_ref().map(|further| further.held(stream)?.view(scheduler)).transpose()?;
            scheduler.backend()?.random(stream, &random, further.as_ref(), target)
        })?;
        if let Some(further) = &further {
            // No process draws so many arrays, so a replay's numbers are never another draw's.
            let next = Self::apply(
                stream,
                Operation::Add,
                &[Operand::Array(further), Operand::Number(Number::Integer(1 << 32))],
            )?;
            further.store(stream, Operand::Array(&next))?;
        }
        Ok(drawn)
    }
}
