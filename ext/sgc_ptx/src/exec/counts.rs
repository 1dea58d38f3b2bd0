//! Counts what makes a kernel slow on a GPU, for each step.

use smallvec::SmallVec;

use crate::code::LANES;

const SECTOR: usize = 32;
const BANKS: usize = 32;
const WORD: usize = 4;

/// What the warps of a launch did at one place.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    /// PTX instructions, counted once for a warp.
    pub instructions: u64,
    /// The 32-byte sectors of global memory that were moved.
    pub sectors: u64,
    /// The accesses to global memory that moved more sectors than their lanes' values fill.
    pub uncoalesced: u64,
    /// The extra passes that accesses to shared memory took.
    pub bank_conflicts: u64,
    /// The branches at which the lanes of a warp parted.
    pub divergent_branches: u64,
}

fn distinct(values: impl Iterator<Item = usize>) -> SmallVec<[usize; LANES]> {
    let mut values: SmallVec<[_; LANES]> = values.collect();
    values.sort_unstable();
    values.dedup();
    values
}

impl Counts {
    pub(super) fn add(&mut self, other: &Counts) {
        self.instructions += other.instructions;
        self.sectors += other.sectors;
        self.uncoalesced += other.uncoalesced;
        self.bank_conflicts += other.bank_conflicts;
        self.divergent_branches += other.divergent_branches;
    }

    /// An access of `size` bytes at each address.
    pub(super) fn add_global(&mut self, addresses: impl Iterator<Item = usize> + Clone, size: usize) {
        let (fewest, sectors) =
            ((addresses.clone().count() * size).div_ceil(SECTOR), distinct(addresses.map(|at| at / SECTOR)));
        self.sectors += sectors.len() as u64;
        self.uncoalesced += u64::from(sectors.len() > fewest);
    }

    /// An access of `size` bytes by each lane at its offset. Wide ones are served for part of a warp at a time.
    pub(super) fn add_shared(&mut self, offsets: impl Iterator<Item = (usize, usize)> + Clone, size: usize) {
        let together = LANES / size.div_ceil(WORD);
        for part in 0..LANES / together {
            let mut passes = [0; BANKS];
            let own = offsets.clone().filter(|(lane, _)| lane / together == part);
            distinct(own.map(|(_, offset)| offset / WORD)).into_iter().for_each(|word| passes[word % BANKS] += 1);
            self.bank_conflicts += passes.into_iter().fold(1, u64::max) - 1;
        }
    }
}
