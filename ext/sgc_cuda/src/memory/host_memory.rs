//! A block of host memory: pageable, page-locked or managed.
//!
//! Threads, copies and kernels may all touch it at once. It holds only plain bytes, for which every value is valid,
//! and it is reached only through raw pointers, so such a race gives mixed bytes and nothing worse.

#![allow(unsafe_code)]

use std::alloc::{self, Layout};
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use memmap2::{Advice, MmapMut, MmapRaw};

use super::{Allocation, Garbage, HOST_PRESSURE, Span, human};
use crate::stream::HeldIn;
use crate::{Context, Error, Result, host, status};

/// From this size, pageable memory is mapped on its own and may use huge pages.
const LARGE: usize = 4 << 20;
const ALIGN: usize = 16;

pub struct HostMemory {
    base: usize,
    len: usize,
    backing: Backing,
    pub(crate) held_in: HeldIn,
}

enum Backing {
    Heap(Layout),
    Mapped(#[allow(dead_code)] MmapRaw),
    /// Our own pages, registered with the driver, so that they outlive the context as pageable memory.
    PageLocked {
        map: Option<MmapRaw>,
        context: Arc<Context>,
        device_address: u64,
    },
    Managed(Arc<Allocation>),
}

fn no_memory(bytes: u64, what: &str) -> Error {
    Error::cuda(
        status::OUT_OF_MEMORY,
        format!("cannot allocate {} ({bytes} bytes) of {what} host memory", human(bytes)),
    )
}

fn map(bytes: u64, what: &str) -> Result<MmapRaw> {
    let len = usize::try_from(bytes.max(1)).map_err(|_| no_memory(bytes, what))?;
    let map = MmapMut::map_anon(len).map_err(|_| no_memory(bytes, what))?;
    if len >= LARGE {
        let _ = map.advise(Advice::HugePage);
    }
    Ok(map.into())
}

fn page_size() -> u64 {
    // SAFETY: `sysconf` has no preconditions.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) }.unsigned_abs()
}

fn physical_memory() -> u64 {
    // SAFETY: `sysconf` has no preconditions.
    unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) }.unsigned_abs().saturating_mul(page_size())
}

impl HostMemory {
    fn new(base: usize, bytes: u64, backing: Backing) -> Arc<Self> {
        if !matches!(backing, Backing::Managed(_)) {
            HOST_PRESSURE.add(bytes);
        }
        Arc::new(Self { base, len: bytes as usize, backing, held_in: HeldIn::default() })
    }

    /// Zeroed memory that needs no device.
    pub fn pageable(bytes: u64) -> Result<Arc<Self>> {
        HOST_PRESSURE.relieve(bytes, || Ok(()))?;
        if bytes >= LARGE as u64 {
            let map = map(bytes, "pageable")?;
            return Ok(Self::new(map.as_ptr() as usize, bytes, Backing::Mapped(map)));
        }
        let layout =
            Layout::from_size_align((bytes as usize).max(1), ALIGN).map_err(|_| no_memory(bytes, "pageable"))?;
        // SAFETY: the layout is not empty.
        let base = NonNull::new(unsafe { alloc::alloc_zeroed(layout) }).ok_or_else(|| no_memory(bytes, "pageable"))?;
        Ok(Self::new(base.as_ptr() as usize, bytes, Backing::Heap(layout)))
    }

    /// Zeroed memory that devices copy at full speed, and that kernels can reach.
    pub fn page_locked(context: &Arc<Context>, bytes: u64) -> Result<Arc<Self>> {
        context.check()?;
        HOST_PRESSURE.relieve(bytes, || Ok(()))?;
        context.tidy()?;
        // Locking touches every page, so asking for more than the machine has would end in the process's death.
        if bytes > physical_memory() / 8 * 7 {
            return Err(no_memory(bytes, "page-locked"));
        }
        let map = map(bytes, "page-locked")?;
        host::blocking(|| {
            let base = map.as_ptr() as usize;
            // SAFETY: the map is page-aligned, and `Drop` leaves it with the context until it is unregistered.
            let device_address =
                context.call(|driver, raw| unsafe { driver.host_register(raw, base, bytes.max(1) as usize) })?;
            Ok(Self::new(base, bytes, Backing::PageLocked { map: Some(map), context: context.clone(), device_address }))
        })?
    }

    /// Zeroed memory that moves between the host and the device on demand. It ends with its context.
    pub fn managed_zeroed(context: &Arc<Context>, bytes: u64) -> Result<Arc<Self>> {
        let allocation = context.allocate_managed(bytes)?;
        let stream = context.default_stream();
        stream.memset(&Span::whole(&allocation), 0, 1)?;
        stream.synchronize()?;
        Self::of_managed(allocation)
    }

    /// The host's side of managed memory.
    pub fn of_managed(allocation: Arc<Allocation>) -> Result<Arc<Self>> {
        let base = match allocation.host_address() {
            0 if allocation.is_empty() => ALIGN,
            0 => {
                return Err(Error::cuda(
                    status::INVALID_VALUE,
                    "this device memory is not managed, so the host cannot reach it",
                ));
            }
            base => base,
        };
        Ok(Self::new(base, allocation.len(), Backing::Managed(allocation)))
    }

    pub fn len(&self) -> u64 {
        self.len as u64
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn address(&self) -> u64 {
        self.base as u64
    }

    pub fn managed(&self) -> Option<&Arc<Allocation>> {
        if let Backing::Managed(allocation) = &self.backing { Some(allocation) } else { None }
    }

    /// The context that locked or manages it.
    pub fn context(&self) -> Option<&Arc<Context>> {
        match &self.backing {
            Backing::PageLocked { context, .. } => Some(context),
            Backing::Managed(allocation) => Some(allocation.context()),
            Backing::Heap(_) | Backing::Mapped(_) => None,
        }
    }

    pub fn is_page_locked(&self) -> bool {
        matches!(&self.backing, Backing::PageLocked { context, .. } if context.is_alive())
    }

    /// The address at which kernels reach it.
    pub fn device_address(&self) -> Result<u64> {
        match &self.backing {
            Backing::PageLocked { context, device_address, .. } => context.check().map(|()| *device_address),
            Backing::Managed(allocation) => allocation.check().map(|()| allocation.address()),
            Backing::Heap(_) | Backing::Mapped(_) => Err(Error::Type(
                "a kernel cannot reach pageable host memory; copy it to the device, or make the buffer with \
                 page_locked: true or managed: true"
                    .into(),
            )),
        }
    }

    /// Checks that it is still page-locked, for work in `user`.
    pub(crate) fn lend_to(&self, user: &Arc<Context>) -> Result<()> {
        let Some(owner) = self.context().filter(|owner| !Arc::ptr_eq(owner, user)) else { return Ok(()) };
        owner.lent.store(true, SeqCst);
        owner.check()
    }

    /// Runs `work` on the bytes. It must not wait or call the host, unless the memory is known not to be managed.
    pub fn with_bytes<T>(&self, work: impl FnOnce(&mut [u8]) -> T) -> Result<T> {
        let _alive = self.managed().map(|allocation| allocation.context().enter()).transpose()?;
        // SAFETY: the range is ours until `Drop`, or while the context is entered; see the module's note on races.
        Ok(work(unsafe { std::slice::from_raw_parts_mut(self.base as *mut u8, self.len) }))
    }

    pub fn read(&self, offset: u64, into: &mut [u8]) -> Result<()> {
        let range = self.range(offset, into.len() as u64)?;
        self.with_bytes(|bytes| into.copy_from_slice(&bytes[range]))
    }

    pub fn write(&self, offset: u64, from: &[u8]) -> Result<()> {
        let range = self.range(offset, from.len() as u64)?;
        self.with_bytes(|bytes| bytes[range].copy_from_slice(from))
    }

    pub(super) fn range(&self, offset: u64, len: u64) -> Result<std::ops::Range<usize>> {
        match offset.checked_add(len) {
            Some(end) if end <= self.len() => Ok(offset as usize..end as usize),
            _ => Err(Error::Argument(format!(
                "{len} bytes at offset {} do not fit in a host buffer of {} bytes",
                offset as i64, self.len
            ))),
        }
    }
}

impl Drop for HostMemory {
    fn drop(&mut self) {
        match &mut self.backing {
            // SAFETY: `pageable` allocated `base` with this layout.
            Backing::Heap(layout) => unsafe { alloc::dealloc(self.base as *mut u8, *layout) },
            Backing::Mapped(_) => {}
            Backing::PageLocked { map, context, .. } => {
                if let Some(map) = map.take() {
                    context.discard(Garbage::PageLocked(map));
                }
            }
            Backing::Managed(_) => return,
        }
        HOST_PRESSURE.remove(self.len as u64);
    }
}
