//! Finds the allocation behind a bare device address, and owns the memory that is freed by hand.

use std::sync::{Arc, OnceLock, Weak};

use super::addresses::AddressTable;
use super::allocation::Allocation;
use crate::context::Context;
use crate::driver::MemoryKind;
use crate::sync::Slot;
use crate::{Error, Result, status};

struct Entry {
    slot: Weak<Slot<Allocation>>,
    _owned: Option<Arc<Slot<Allocation>>>,
}

static ENTRIES: AddressTable<Entry> = AddressTable::new();

/// Kept by a context that has entries, under its id, so that they end with it.
#[derive(Default)]
struct Listed(OnceLock<u64>);

impl Drop for Listed {
    fn drop(&mut self) {
        self.0.get().inspect(|&&context| ENTRIES.remove_context(context));
    }
}

/// Memory that lives until it is freed by hand, with [`free`], or with its context.
pub fn allocate(context: &Arc<Context>, bytes: u64) -> Result<Arc<Slot<Allocation>>> {
    let slot = Arc::new(Slot::new(Allocation::plain(context, bytes)?));
    adopt(&slot);
    Ok(slot)
}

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
    let context = allocation.context();
    let Ok(_alive) = context.link.enter() else { return };
    context.local::<Listed>().0.get_or_init(|| context.id());
    allocation.call_when_dropped(forget);
    let entry = Entry { slot: Arc::downgrade(slot), _owned: own.then(|| slot.clone()) };
    ENTRIES.insert(context.id(), allocation.address(), allocation.len(), entry);
}

/// The memory that holds an address, and its first address.
pub fn find(address: u64) -> Option<(Arc<Slot<Allocation>>, u64)> {
    ENTRIES.find(address, |entry| entry.slot.upgrade())
}

/// Frees memory from [`allocate`], once queued work has ended.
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
    context.finish_work()?;
    slot.take();
    forget(&allocation);
    drop(allocation);
    context.sweep()
}

pub(crate) fn forget(allocation: &Allocation) {
    ENTRIES.remove(allocation.context().id(), allocation.address());
}
