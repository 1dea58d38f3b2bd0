//! Device memory that several processes share.

use std::sync::{Arc, OnceLock, Weak};

use super::allocation::Allocation;
use super::lease::Lease;
use crate::context::Context;
use crate::driver::MemoryKind;
use crate::sync::Lock;
use crate::{Error, Result};

/// What this process has shared or opened, by name.
static KNOWN: Lock<Vec<(String, Weak<Allocation>)>> = Lock::new(Vec::new());

/// Kept by a context, so that its leases end with it.
#[derive(Default)]
struct Offered(Lock<Vec<Weak<Lease>>>);

impl Drop for Offered {
    fn drop(&mut self) {
        std::mem::take(&mut *self.0.lock()).iter().filter_map(Weak::upgrade).for_each(|lease| lease.end());
    }
}

fn enter(allocation: &Arc<Allocation>, lease: Lease) -> Arc<Lease> {
    let mut known = KNOWN.lock();
    known.retain(|(_, allocation)| allocation.strong_count() > 0);
    known.push((lease.name.clone(), Arc::downgrade(allocation)));
    allocation.lease.get_or_init(|| Arc::new(lease)).clone()
}

/// New memory, not zeroed, that other processes can [`open`] by its [`name_of`].
pub fn allocate(context: &Arc<Context>, bytes: u64) -> Result<Arc<Allocation>> {
    if bytes == 0 {
        return Err(Error::Argument("an empty array has no memory to share".into()));
    }
    let handle = OnceLock::new();
    let allocation = Allocation::special(context, bytes, MemoryKind::Exported, |driver, raw| {
        driver.memory_export(raw, bytes).map(|(address, exported)| (address, handle.get_or_init(|| exported)).0)
    })?;
    let lease = enter(&allocation, Lease::offer(handle.get().unwrap_or(&[0; _]), bytes)?);
    let offered = context.local::<Offered>();
    let mut offered = offered.0.lock();
    offered.retain(|lease| lease.strong_count() > 0);
    offered.push(Arc::downgrade(&lease));
    Ok(allocation)
}

pub fn name_of(allocation: &Allocation) -> Result<String> {
    allocation.check()?;
    let advice = "this array is in memory that other processes cannot reach; `to_shared` gives a copy that they can";
    allocation.lease.get().map(|lease| lease.name.clone()).ok_or_else(|| Error::Argument(advice.into()))
}

pub fn open(context: &Arc<Context>, name: &str) -> Result<Arc<Allocation>> {
    let known: Vec<_> =
        KNOWN.lock().iter().filter(|(known, _)| known == name).map(|(_, known)| known.clone()).collect();
    if let Some(allocation) = known.iter().filter_map(Weak::upgrade).find(|known| known.context().is_alive()) {
        return allocation.check().map(|()| allocation);
    }
    let (lease, handle, bytes) = Lease::accept(name)?;
    let opened =
        Allocation::special(context, bytes, MemoryKind::Imported, |driver, raw| driver.memory_import(raw, &handle));
    let allocation = lease.check().and(opened)?;
    enter(&allocation, lease);
    Ok(allocation)
}
