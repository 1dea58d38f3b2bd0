//! Who owns each piece of memory, and how much of each device is taken.

use std::collections::BTreeMap;
use std::sync::Arc;

use memmap2::{MmapOptions, MmapRaw};
use sgc_ptx::{HostMemory, LostBytes, Memory};

use super::errors::invalid;
use crate::driver::{Addresses, MemoryKind, RawContext};
use crate::{Error, Result, status};

const HOST_MEMORY_ALREADY_REGISTERED: u32 = 712;
const HOST_MEMORY_NOT_REGISTERED: u32 = 713;

/// Host memory that kernels reach, as a GPU's do, while the host may be using it too.
struct Window {
    start: usize,
    size: usize,
    lost: Arc<LostBytes>,
    /// The pages behind managed memory. Registered memory is its caller's.
    _pages: Option<MmapRaw>,
}

impl Window {
    fn at(&self, offset: usize, length: usize) -> *mut u8 {
        assert!(offset <= self.size && length <= self.size - offset);
        (self.start + offset) as *mut u8
    }
}

impl HostMemory for Window {
    fn size(&self) -> usize {
        self.size
    }

    fn read(&self, offset: usize, into: &mut [u8]) {
        // SAFETY: the range is inside the window. Its pages are its own, or are registered memory, which is valid until
        // the ledger unmaps the window. The host may race on them, so no reference to them is made.
        unsafe { std::ptr::copy(self.at(offset, into.len()), into.as_mut_ptr(), into.len()) }
    }

    fn write(&self, offset: usize, from: &[u8]) {
        // SAFETY: as in `read`.
        unsafe { std::ptr::copy(from.as_ptr(), self.at(offset, from.len()), from.len()) }
    }

    fn lost(&self) -> Arc<LostBytes> {
        self.lost.clone()
    }
}

/// An allocation or a registration. Host memory is mapped twice: at a fresh device address, where overruns and
/// stale uses are sure to be seen, and at its own, as under unified addressing.
pub struct Block {
    context: RawContext,
    addresses: Addresses,
    /// The device that it counts against, and by how much.
    charge: Option<(i32, u64)>,
}

impl Block {
    pub fn release(&self, memory: &mut Memory) {
        memory.free(self.addresses.device);
        if self.addresses.host != 0 {
            memory.free(self.addresses.host as u64);
        }
    }
}

pub struct Ledger {
    capacity: u64,
    used: Vec<u64>,
    /// Allocations by their device address, and registrations by their host address.
    blocks: BTreeMap<u64, Block>,
}

fn map(memory: &mut Memory, window: Window, label: &str) -> Result<Addresses, sgc_ptx::AccessError> {
    let host = window.start;
    let window = Arc::new(window);
    memory.map(Some(host as u64), window.clone(), label)?;
    let device = memory.map(None, window, label).inspect_err(|_| _ = memory.free(host as u64))?;
    Ok(Addresses { device, host })
}

fn allocate_managed(memory: &mut Memory, size: usize) -> Option<Addresses> {
    let pages = MmapRaw::from(MmapOptions::new().len(size).map_anon().ok()?);
    map(
        memory,
        Window { start: pages.as_mut_ptr() as usize, size, lost: Arc::default(), _pages: Some(pages) },
        "managed allocation",
    )
    .ok()
}

/// Checks that a range lies within one allocation.
pub fn check_range(memory: &Memory, address: u64, bytes: u64) -> Result<()> {
    match memory.find(address) {
        _ if bytes == 0 => Ok(()),
        Some((start, size)) if bytes <= size as u64 - (address - start) => Ok(()),
        Some((start, size)) => Err(invalid(format!(
            "{bytes} bytes at offset {} run past the end of the {size}-byte allocation at {start:#x}",
            address - start
        ))),
        None => Err(invalid(format!("{address:#x} is in no live allocation"))),
    }
}

impl Ledger {
    pub fn new(devices: i32, capacity: u64) -> Self {
        Self { capacity, used: vec![0; devices as usize], blocks: BTreeMap::new() }
    }

    pub fn free_bytes(&self, device: i32) -> u64 {
        self.capacity - self.used[device as usize]
    }

    pub fn allocate(
        &mut self,
        memory: &mut Memory,
        (context, device): (RawContext, i32),
        bytes: u64,
        kind: MemoryKind,
    ) -> Result<Addresses> {
        let exhausted = |reason| Error::cuda(status::OUT_OF_MEMORY, format!("out of memory: {reason}"));
        if bytes == 0 {
            return Err(invalid("cannot allocate 0 bytes"));
        }
        if bytes > self.free_bytes(device) {
            return Err(exhausted("the CPU device is full (SGC_CPU_MEMORY sets its size)"));
        }
        let on_device = |device| Addresses { device, host: 0 };
        let addresses = match kind {
            MemoryKind::Managed => allocate_managed(memory, bytes as usize),
            MemoryKind::Pooled => memory.allocate_used(bytes as usize, "allocation").ok().map(on_device),
            _ => memory.allocate(bytes as usize, "allocation").ok().map(on_device),
        };
        let addresses = addresses.ok_or_else(|| exhausted("the host has no more to give the CPU device"))?;
        self.used[device as usize] += bytes;
        self.blocks.insert(addresses.device, Block { context, addresses, charge: Some((device, bytes)) });
        Ok(addresses)
    }

    /// Takes an allocation off the books. As in a GPU's pool, its room can be had again at once,
    /// although the block stays until the work queued before now is done with it.
    pub fn retire(&mut self, address: u64) -> Result<Block> {
        let block = self.blocks.remove(&address).ok_or_else(|| invalid(format!("{address:#x} is not allocated")))?;
        if let Some((device, bytes)) = block.charge {
            self.used[device as usize] -= bytes;
        }
        Ok(block)
    }

    /// # Safety
    /// The range must stay valid until it is unregistered or `context` is released.
    pub unsafe fn register(
        &mut self,
        memory: &mut Memory,
        context: RawContext,
        host: usize,
        size: usize,
    ) -> Result<u64> {
        if host == 0 || size == 0 {
            return Err(invalid("cannot page-lock an empty range"));
        }
        let addresses = map(memory, Window { start: host, size, lost: Arc::default(), _pages: None }, "host buffer")
            .map_err(|error| Error::cuda(HOST_MEMORY_ALREADY_REGISTERED, format!("cannot page-lock memory {error}")))?;
        self.blocks.insert(host as u64, Block { context, addresses, charge: None });
        Ok(addresses.device)
    }

    pub fn unregister(&mut self, memory: &mut Memory, host: usize) -> Result<()> {
        let unknown = |_| Error::cuda(HOST_MEMORY_NOT_REGISTERED, format!("{host:#x} is not page-locked"));
        self.retire(host as u64).map(|block| block.release(memory)).map_err(unknown)
    }

    pub fn is_managed(&self, memory: &Memory, address: u64) -> bool {
        let block = memory.find(address).and_then(|(start, _)| self.blocks.get(&start));
        block.is_some_and(|block| block.charge.is_some() && block.addresses.host != 0)
    }

    pub fn release_context(&mut self, memory: &mut Memory, context: RawContext) -> Result<()> {
        let owned: Vec<u64> =
            self.blocks.iter().filter(|(_, block)| block.context == context).map(|(&address, _)| address).collect();
        owned.into_iter().try_for_each(|address| self.retire(address).map(|block| block.release(memory)))
    }
}
