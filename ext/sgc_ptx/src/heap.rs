//! The books of the blocks that kernels have from `malloc`.

use std::collections::BTreeMap;
use std::sync::Arc;

const DEFAULT_LIMIT: usize = 8 << 20;
const LEAST_COST: usize = 16;

/// A block that has not been freed.
#[derive(Clone, Debug)]
pub struct HeapBlock {
    /// How many bytes were asked for.
    pub size: usize,
    /// The kernel and the line that asked. It is taken away once the block has been reported as a leak.
    pub origin: Option<Arc<str>>,
    owner: u64,
}

/// The blocks by their addresses, and how many more there may be.
#[derive(Default)]
pub struct Heap {
    pub(crate) blocks: BTreeMap<u64, HeapBlock>,
    used: usize,
    limit: Option<usize>,
    owner: u64,
}

impl Heap {
    /// Sets whose the next blocks are, and how much kernels may hold; 8 MiB at first.
    pub fn serve(&mut self, owner: u64, limit: usize) {
        (self.owner, self.limit) = (owner, Some(limit));
    }

    /// The live blocks of an owner, or of all, with their addresses.
    pub fn live(&self, owner: Option<u64>) -> Vec<(u64, HeapBlock)> {
        let owned = self.blocks.iter().filter(|(_, block)| owner.is_none_or(|owner| block.owner == owner));
        owned.map(|(&address, block)| (address, block.clone())).collect()
    }

    pub(crate) fn has_room(&self, size: usize) -> bool {
        size.max(LEAST_COST) <= self.limit.unwrap_or(DEFAULT_LIMIT).saturating_sub(self.used)
    }

    pub(crate) fn enter(&mut self, address: u64, size: usize, origin: Arc<str>) {
        self.used += size.max(LEAST_COST);
        self.blocks.insert(address, HeapBlock { size, origin: Some(origin), owner: self.owner });
    }

    pub(crate) fn strike(&mut self, address: u64) {
        self.used -= self.blocks.remove(&address).map_or(0, |block| block.size.max(LEAST_COST));
    }
}
