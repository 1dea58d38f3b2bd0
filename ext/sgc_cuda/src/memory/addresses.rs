//! A table of ranges of device addresses, over all contexts.

use std::collections::BTreeMap;

use crate::sync::Lock;

/// Values are always dropped outside its lock, since dropping one may come back here.
pub struct AddressTable<T>(Lock<BTreeMap<u64, Entry<T>>>);

struct Entry<T> {
    len: u64,
    context: u64,
    value: T,
}

impl<T> AddressTable<T> {
    pub const fn new() -> Self {
        Self(Lock::new(BTreeMap::new()))
    }

    pub fn insert(&self, context: u64, address: u64, len: u64, value: T) {
        let replaced = self.0.lock().insert(address, Entry { len, context, value });
        drop(replaced);
    }

    /// What `pick` takes from the value whose range holds an address, and the first address of that range.
    pub fn find<U>(&self, address: u64, pick: impl FnOnce(&T) -> Option<U>) -> Option<(U, u64)> {
        let entries = self.0.lock();
        let (&base, entry) =
            entries.range(..=address).next_back().filter(|(base, entry)| address - *base < entry.len)?;
        Some((pick(&entry.value)?, base))
    }

    pub fn remove(&self, context: u64, address: u64) {
        let mut entries = self.0.lock();
        // After a context is destroyed, another may be given the same address.
        let ours = entries.get(&address).is_some_and(|entry| entry.context == context);
        let removed = ours.then(|| entries.remove(&address));
        drop(entries);
        drop(removed);
    }

    pub fn remove_context(&self, context: u64) {
        let mut entries = self.0.lock();
        let (removed, kept): (BTreeMap<_, _>, _) =
            std::mem::take(&mut *entries).into_iter().partition(|(_, entry)| entry.context == context);
        *entries = kept;
        drop(entries);
        drop(removed);
    }
}
