//! What kernels are sized by.

use sgc_cuda::Context;

use crate::Result;

/// The driver's number for the shared memory of a multiprocessor.
const MULTIPROCESSOR_SHARED: u32 = 81;
/// What a block of `madison_find` takes besides its tile of sums, counting what the driver keeps for each block.
const FIXED_SHARED: usize = 11_700;
/// With fewer blocks than this on a multiprocessor, it idles while they wait for memory.
const BLOCKS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Card {
    /// Ten times the compute capability, or 0 where there are no tensor cores.
    pub capability: u32,
    /// The bytes of shared memory in a multiprocessor.
    pub shared: usize,
}

impl Card {
    pub fn of(context: &Context) -> Result<Self> {
        let (major, minor) = context.device().compute_capability()?;
        let capability = if context.is_gpu() { (10 * major + minor) as u32 } else { 0 };
        Ok(Self { capability, shared: context.device().attribute(MULTIPROCESSOR_SHARED)? as usize })
    }

    /// A tile has two to this power of rows: as many as leave room for enough blocks, and no more than `rows` need.
    pub(super) fn tile_bits(&self, rows: usize) -> u32 {
        let room = (self.shared / BLOCKS).saturating_sub(FIXED_SHARED) / size_of::<u16>();
        room.min(rows.next_power_of_two()).clamp(1 << 11, 1 << 14).ilog2()
    }

    /// The module that multiplies dense rows.
    pub(super) fn filter(&self) -> &'static str {
        match self.capability {
            80.. => "filter_80",
            75.. => "filter_75",
            _ => "filter_50",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn three_blocks_fit_a_multiprocessor_of_each_card() {
        // A T4, an RTX 3060, an A100 and an H100.
        for (kibibytes, bits) in [(64, 12), (100, 13), (164, 14), (228, 14)] {
            assert_eq!(Card { capability: 0, shared: kibibytes << 10 }.tile_bits(1 << 20), bits);
            assert!(BLOCKS * (FIXED_SHARED + (2 << bits)) <= kibibytes << 10);
        }
    }
}
