//! Random arrays, from the counter-based generator of kernels/array/random.cu.

use sgc_cuda::{Args, DType, Error, Number, Result, Stream};

use crate::array::Array;
use crate::kernel::{self, Family, THREADS, grid, switch};
use crate::promotion::element_bits;
use crate::view::View;

const QUADS_PER_THREAD: u64 = 16;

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

impl Draw {
    /// Appends the `Draw` of kernels/array/random.cu, with Philox's key schedule.
    fn pack(self, args: &mut Args) {
        for round in 0..10u32 {
            args.scalar((self.seed as u32).wrapping_add(round.wrapping_mul(0x9e37_79b9)));
            args.scalar(((self.seed >> 32) as u32).wrapping_add(round.wrapping_mul(0xbb67_ae85)));
        }
        args.scalar(self.number);
    }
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
        let (first, second) = (element_bits(first, dtype)?, element_bits(second, dtype)?);
        let result = View::allocate(stream.context(), shape, dtype)?;
        let size = result.layout.size();
        if size > 0 {
            let kernels = kernel::plain(stream.context(), Family::Random, dtype, &[("NORMAL", switch(normal))])?;
            let mut args = Args::new();
            result.pack_pointer(&mut args);
            draw.pack(args.scalar(size));
            args.scalar(first).scalar(second);
            stream.launch(&kernels[0], grid(size.div_ceil(4 * QUADS_PER_THREAD * THREADS), 1)?, &args)?;
        }
        Ok(Self::adopt(stream, result))
    }
}
