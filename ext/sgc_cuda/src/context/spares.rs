//! Small blocks that the host's context keeps for later arrays.
//!
//! The CPU device gives every allocation a fresh address, to catch kernels that use an old one. That takes as long as
//! work on a small array does, and the host's context runs no kernels.

use foldhash::HashMap;

use crate::sync::Lock;

const LARGEST: u64 = 64 << 10;
/// The most that is kept, where no block counts for less than `LEAST`.
const MOST: u64 = 16 << 20;
const LEAST: u64 = 1 << 10;

#[derive(Default)]
pub struct Spares(Lock<Kept>);

#[derive(Default)]
struct Kept {
    addresses: HashMap<u64, Vec<u64>>,
    total: u64,
}

impl Spares {
    #[inline]
    pub fn take(&self, bytes: u64) -> Option<u64> {
        let mut kept = self.0.lock();
        let address = kept.addresses.get_mut(&bytes)?.pop()?;
        kept.total -= bytes.max(LEAST);
        Some(address)
    }

    /// Keeps a block, or gives `release` what is to be freed. When it is full it starts afresh, as the sizes that it
    /// holds may be of no more use.
    #[inline]
    pub fn keep(&self, address: u64, bytes: u64, release: impl Fn(u64, u64)) {
        if bytes > LARGEST {
            return release(address, bytes);
        }
        let mut kept = self.0.lock();
        let old = (kept.total > MOST).then(|| std::mem::take(&mut *kept));
        kept.addresses.entry(bytes).or_default().push(address);
        kept.total += bytes.max(LEAST);
        drop(kept);
        for (bytes, addresses) in old.into_iter().flat_map(|old| old.addresses) {
            addresses.into_iter().for_each(|address| release(address, bytes));
        }
    }
}
