//! Finds the allocation behind a bare device address, and owns the memory that is freed by hand.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use super::Allocation;
use crate::driver::MemoryKind;
use crate::sync::{Lock, Slot};
use crate::{Context, Error, Result, status};

struct Entry {
    len: u64,
    context: u64,
    slot: Weak<Slot<Allocation>>,
    owned: Option<Arc<Slot<Allocation>>>,
}

static ENTRIES: Lock<BTreeMap<u64, Entry>> = Lock::new(BTreeMap::new());

/// Keeps the memory until it is freed by hand or its context is destroyed.
pub(crate) fn adopt(slot: &Arc<Slot<Allocation>>) {
    insert(slot, true);
}

/// Lets the memory be found by its address, for as long as the slot lives.
pub fn expose(slot: &Arc<Slot<Allocation>>) {
    insert(slot, false);
}

fn insert(slot: &Arc<Slot<Allocation>>, own: bool) {
    let Some(allocation) = slot.get().filter(|allocation| !allocation.is_empty()) else { return };
    allocation.registered.store(true, Relaxed);
    let context = allocation.context();
    let entry = Entry {
        len: allocation.len(),
        context: context.id(),
        slot: Arc::downgrade(slot),
        owned: own.then(|| slot.clone()),
    };
    let mut entries = ENTRIES.lock();
    let replaced = context.is_alive().then(|| entries.insert(allocation.address(), entry));
    // Dropping an allocation takes this lock.
    drop(entries);
    drop(replaced);
}

/// The memory that holds an address, and its first address.
pub fn find(address: u64) -> Option<(Arc<Slot<Allocation>>, u64)> {
    let entries = ENTRIES.lock();
    let (&base, entry) = entries.range(..=address).next_back()?;
    (address - base < entry.len).then(|| Some((entry.slot.upgrade()?, base)))?
}

/// Frees memory from [`Context::allocate_plain`], once queued work has ended.
pub fn free(slot: &Slot<Allocation>, address: u64) -> Result<()> {
    let refuse = |why: &str| Err(Error::cuda(status::INVALID_VALUE, format!("cannot free {address:#x}: {why}")));
    let Some(allocation) = slot.get() else { return refuse("it has been freed already") };
    allocation.check()?;
    if allocation.kind() != MemoryKind::Plain || allocation.is_module_variable() {
        return refuse("it belongs to an array, a buffer or a module, which frees it");
    }
    if allocation.address() != address {
        return refuse("it is not the start of its allocation; free the pointer that malloc gave");
    }
    let context = allocation.context().clone();
    context.finish_queues()?;
    slot.take();
    forget(&allocation);
    drop(allocation);
    context.sweep()
}

pub(crate) fn forget(allocation: &Allocation) {
    let mut entries = ENTRIES.lock();
    // After a context is destroyed, another may be given the same address.
    let ours = entries.get(&allocation.address()).is_some_and(|entry| entry.context == allocation.context().id());
    let removed = ours.then(|| entries.remove(&allocation.address()));
    drop(entries);
    drop(removed);
}

pub(crate) fn forget_context(context: &Context) {
    let mut owned = Vec::new();
    ENTRIES.lock().retain(|_, entry| {
        let keep = entry.context != context.id();
        owned.extend(entry.owned.take_if(|_| !keep));
        keep
    });
}
