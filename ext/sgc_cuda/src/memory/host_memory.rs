//! A block of host memory: pageable, page-locked or managed.
//!
//! Threads, copies and kernels may all touch it at once, so no safe function lends out bytes that are shared.
//! They are only copied, through raw pointers, and a program that races on them gets mixed bytes, as it would in C.

#![allow(unsafe_code)]

use std::alloc::{self, Layout};
use std::ops::Range;
use std::ptr::{self, NonNull};
use std::sync::Arc;

use memmap2::{Advice, MmapMut, MmapRaw};
use sgc_ptx::LostBytes;

use super::allocation::Allocation;
use super::reclaim::human;
use crate::context::{Context, Garbage, HeldIn};
use crate::driver::lost_error;
use crate::fork::{Section, Withheld};
use crate::pressure::HOST_PRESSURE;
use crate::{Error, Result, host, status};

/// From this size, pageable memory is mapped on its own and may use huge pages.
const LARGE: usize = 4 << 20;
const ALIGN: usize = 16;

pub struct HostMemory {
    base: usize,
    len: usize,
    backing: Backing,
    /// On the CPU device, the bytes that dropped kernels would have written.
    lost: Option<Arc<LostBytes>>,
    pub(crate) held_in: HeldIn,
}

enum Backing {
    Heap(Layout),
    Mapped(#[allow(dead_code)] MmapRaw),
    /// Our own pages, registered with the driver, so that they outlive the context as pageable memory.
    PageLocked {
        pages: Option<Withheld>,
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

/// Whether page-locking failed for a reason that leaves the device working.
fn is_refusal(error: &Error) -> bool {
    use status::*;
    matches!(
        error.status(),
        Some(INVALID_VALUE | OUT_OF_MEMORY | OPERATING_SYSTEM | NOT_PERMITTED | NOT_SUPPORTED | UNKNOWN)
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
        let mut memory = Self { base, len: bytes as usize, backing, lost: None, held_in: HeldIn::default() };
        let lost = memory.context().map(|context| context.link.call(|driver, _| Ok(driver.host_lost_bytes(base))));
        memory.lost = lost.and_then(Result::ok).flatten();
        Arc::new(memory)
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
        let pages = Withheld::new(map(bytes, "page-locked")?);
        let (base, len) = (pages.address(), pages.bytes());
        // SAFETY: the pages are a mapping of their own, and `Drop` leaves them with the context until it unregisters them.
        let register = || context.call(|driver, raw| unsafe { driver.host_register(raw, base, len) });
        let advise =
            |cause: &str| format!("{cause}; the system may allow less to be locked, so make it without page_locked");
        let device_address = host::blocking(register)?
            .map_err(|error| if is_refusal(&error) { error.reworded(advise) } else { error })?;
        Ok(Self::new(base, bytes, Backing::PageLocked { pages: Some(pages), context: context.clone(), device_address }))
    }

    /// Memory for the gem's own copies, which a forked child has no use for. It is page-locked if that is allowed, and
    /// otherwise pageable: under WSL2 the driver may refuse.
    pub fn scratch(context: &Arc<Context>, bytes: u64) -> Result<Arc<Self>> {
        let memory = match Self::page_locked(context, bytes) {
            Err(error) if is_refusal(&error) => Self::pageable(bytes),
            memory => memory,
        }?;
        if let Backing::PageLocked { pages: Some(pages), .. } = &memory.backing {
            pages.spare_the_copy();
        }
        Ok(memory)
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
        owner.sharing.lend();
        owner.check()
    }

    /// The bytes of pageable memory that is not shared yet.
    pub fn bytes_mut(&mut self) -> Option<&mut [u8]> {
        // SAFETY: the range is ours and initialised. No device knows pageable memory, and its address is of use only
        // to those who keep it alive, of whom the exclusive borrow leaves none.
        self.context().is_none().then(|| unsafe { std::slice::from_raw_parts_mut(self.base as *mut u8, self.len) })
    }

    /// The bytes of memory that is not managed.
    ///
    /// # Safety
    /// Nothing may write them while the slice lives, queued work included.
    pub unsafe fn bytes(&self) -> &[u8] {
        assert!(self.managed().is_none());
        // SAFETY: the range is ours until `Drop`, and the caller keeps it still.
        unsafe { std::slice::from_raw_parts(self.base as *const u8, self.len) }
    }

    pub fn read(&self, offset: u64, into: &mut [u8]) -> Result<()> {
        let range = self.range(offset, into.len() as u64)?;
        let _alive = self.managed().map(|allocation| allocation.context().link.enter()).transpose()?;
        self.check_intact(range.clone())?;
        // SAFETY: the range lies inside our memory, which is mapped until `Drop` or, if managed, while the pass lives.
        unsafe { ptr::copy((self.base + range.start) as *const u8, into.as_mut_ptr(), into.len()) };
        Ok(())
    }

    pub fn write(&self, offset: u64, from: &[u8]) -> Result<()> {
        let range = self.range(offset, from.len() as u64)?;
        let _alive = self.managed().map(|allocation| allocation.context().link.enter()).transpose()?;
        // SAFETY: as in `read`.
        unsafe { ptr::copy(from.as_ptr(), (self.base + range.start) as *mut u8, from.len()) };
        self.note_written(range);
        Ok(())
    }

    /// Fails if a dropped kernel would have written any of these bytes.
    pub(super) fn check_intact(&self, range: Range<usize>) -> Result<()> {
        let Some(lost) = &self.lost else { return Ok(()) };
        let _no_fork = Section::enter();
        lost.find(range).map_or(Ok(()), |loss| Err(lost_error(&loss)))
    }

    pub(super) fn note_written(&self, range: Range<usize>) {
        if let Some(lost) = &self.lost {
            let _no_fork = Section::enter();
            lost.restore(range);
        }
    }

    pub(super) fn range(&self, offset: u64, len: u64) -> Result<Range<usize>> {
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
            Backing::PageLocked { pages, context, .. } => {
                if let Some(pages) = pages.take() {
                    pages.spare_the_copy();
                    context.discard(Garbage::PageLocked(pages));
                }
            }
            Backing::Managed(_) => return,
        }
        HOST_PRESSURE.remove(self.len as u64);
    }
}
