//! Stream-ordered memory for one context: a driver pool, fronted by free lists of recently used sizes.
//!
//! Everything is allocated and freed in the order of the default stream, so a block can be handed out again at once.

use std::mem::MaybeUninit;

use cudarc::driver::sys;
use foldhash::{HashMap, HashSet};

use super::api::{Api, cu, out};
use crate::Result;

const GRAIN: u64 = 512;
/// A block this large takes far longer to get from the device than from memory that the driver's pool has.
const LARGE: u64 = 1 << 20;
/// A block this large seldom fits between those that are handed out.
const HUGE: u64 = 64 << 20;
const MEMORY_POOLS_SUPPORTED: u32 = 115;
const RELEASE_THRESHOLD: u32 = 4;
const RESERVED_NOW: u32 = 5;
const USED_NOW: u32 = 7;

pub struct Pool {
    /// None on a device without pools, where the free lists front `cuMemAlloc`.
    raw: Option<usize>,
    /// Every block taken from the driver. Destroying a context does not free a pool's memory.
    blocks: HashSet<u64>,
    idle: HashMap<u64, Vec<u64>>,
    idle_bytes: u64,
    idle_limit: u64,
    /// The least that the driver's pool is known to have unused, which saves asking it at each allocation.
    known_unused: u64,
}

impl Pool {
    /// The context must be bound, here and in every other method.
    pub fn new(api: &Api) -> Result<Self> {
        let device = out(|device| cu!(api, cuCtxGetDevice(device)))?;
        let total = out(|bytes| cu!(api, cuDeviceTotalMem_v2(bytes, device)))?;
        let supported = out(|value| cu!(api, cuDeviceGetAttribute(value, MEMORY_POOLS_SUPPORTED, device)));
        let raw = supported.is_ok_and(|value| value == 1).then(|| create(api, device).ok()).flatten();
        let (blocks, idle) = Default::default();
        Ok(Self { raw, blocks, idle, idle_bytes: 0, idle_limit: total / 16, known_unused: 0 })
    }

    pub fn allocate(&mut self, api: &Api, bytes: u64) -> Result<u64> {
        let size = rounded(bytes);
        if let Some(address) = self.idle.get_mut(&size).and_then(Vec::pop) {
            self.idle_bytes -= size;
            return Ok(address);
        }
        // Memory that the driver's pool has only in pieces must be mapped anew, which costs nearly as much as growing.
        if size >= HUGE && self.raw.is_some() {
            self.flush(api, LARGE)?;
        }
        if size >= LARGE && size > self.known_unused {
            self.make_room(api, size)?;
        }
        match self.take(api, size) {
            Err(error) if error.is_out_of_memory() && self.idle_bytes > 0 => {
                self.flush(api, 0)?;
                self.take(api, size)
            }
            result => result,
        }
    }

    pub fn free(&mut self, api: &Api, address: u64, bytes: u64) -> Result<()> {
        let size = rounded(bytes);
        self.idle.entry(size).or_default().push(address);
        self.idle_bytes += size;
        // Without a driver pool a flush would wait for the device, so it is left to `allocate` and `trim`.
        if self.idle_bytes > self.idle_limit && self.raw.is_some() { self.flush(api, 0) } else { Ok(()) }
    }

    /// Bytes that the pool holds and nothing uses.
    pub fn spare(&self, api: &Api) -> Result<u64> {
        let Some(pool) = self.raw else { return Ok(self.idle_bytes) };
        Ok(usage(api, pool)?.unused + self.idle_bytes)
    }

    pub fn trim(&mut self, api: &Api) -> Result<()> {
        self.flush(api, 0)?;
        let Some(pool) = self.raw else { return Ok(()) };
        self.known_unused = 0;
        // The driver releases only memory whose freeing the host has seen complete.
        cu!(api, cuStreamSynchronize(0))?;
        cu!(api, cuMemPoolTrimTo(pool, 0))
    }

    /// Peer access between contexts does not cover pools, which grant it by device.
    pub fn share(&self, api: &Api, device: i32) -> Result<()> {
        let Some(pool) = self.raw else { return Ok(()) };
        let flags = sys::CUmemAccess_flags::CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
        cu!(api, cuMemPoolSetAccess(pool, &sys::CUmemAccessDesc { location: location(device), flags }, 1))
    }

    /// Frees everything. Failures are passed over, as the context may be lost and is about to go.
    pub fn destroy(self, api: &Api) {
        let Some(pool) = self.raw else { return };
        for address in self.blocks {
            let _ = cu!(api, cuMemFreeAsync(address, 0));
        }
        let _ = cu!(api, cuStreamSynchronize(0));
        let _ = cu!(api, cuMemPoolDestroy(pool));
    }

    /// Growing costs about 3 µs for each megabyte, which is more than a kernel takes to fill it. So idle blocks of other
    /// sizes go back to the driver's pool first. If that must grow, it doubles, within a thirty-second of the card.
    fn make_room(&mut self, api: &Api, size: u64) -> Result<()> {
        let Some(pool) = self.raw else { return Ok(()) };
        self.known_unused = usage(api, pool)?.unused;
        if self.known_unused >= size {
            return Ok(());
        }
        self.flush(api, LARGE)?;
        let Usage { reserved, unused } = usage(api, pool)?;
        let ahead = reserved.min(self.idle_limit / 2);
        if unused >= size || ahead <= size {
            return Ok(());
        }
        let (mut free, mut total) = (0, 0);
        cu!(api, cuMemGetInfo_v2(&mut free, &mut total))?;
        if free >= 4 * ahead
            && let Ok(address) = out(|address| cu!(api, cuMemAllocFromPoolAsync(address, ahead, pool, 0)))
        {
            cu!(api, cuMemFreeAsync(address, 0))?;
        }
        Ok(())
    }

    fn take(&mut self, api: &Api, size: u64) -> Result<u64> {
        let known_unused = std::mem::take(&mut self.known_unused);
        let address = out(|address| match self.raw {
            // After a failure the pool keeps what it had gathered, which other processes may need.
            Some(pool) => cu!(api, cuMemAllocFromPoolAsync(address, size, pool, 0)).inspect_err(|_| {
                let _ = cu!(api, cuMemPoolTrimTo(pool, 0));
            }),
            None => cu!(api, cuMemAlloc_v2(address, size)),
        })?;
        self.known_unused = known_unused.saturating_sub(size);
        self.blocks.insert(address);
        Ok(address)
    }

    /// Gives the idle blocks of at least this size back to the driver.
    fn flush(&mut self, api: &Api, least: u64) -> Result<()> {
        for (&size, addresses) in self.idle.iter_mut().filter(|&(&size, _)| size >= least) {
            while let Some(address) = addresses.pop() {
                self.idle_bytes -= size;
                match self.raw {
                    Some(_) => cu!(api, cuMemFreeAsync(address, 0))?,
                    None => cu!(api, cuMemFree_v2(address))?,
                }
                self.blocks.remove(&address);
            }
        }
        self.idle.retain(|_, addresses| !addresses.is_empty());
        Ok(())
    }
}

/// The bytes that a driver's pool has from the device, and those of them that it has not handed out.
struct Usage {
    reserved: u64,
    unused: u64,
}

fn usage(api: &Api, pool: usize) -> Result<Usage> {
    let read = |attribute| out(|value| cu!(api, cuMemPoolGetAttribute(pool, attribute, value)));
    let reserved = read(RESERVED_NOW)?;
    Ok(Usage { reserved, unused: reserved.saturating_sub(read(USED_NOW)?) })
}

fn rounded(bytes: u64) -> u64 {
    bytes.checked_next_multiple_of(GRAIN).unwrap_or(bytes)
}

fn location(device: i32) -> sys::CUmemLocation {
    sys::CUmemLocation { type_: sys::CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE, id: device }
}

/// A pool of our own, so that keeping its memory changes nothing for other libraries in the process.
fn create(api: &Api, device: i32) -> Result<usize> {
    // SAFETY: zero is a valid value of every field, and is what the driver wants in the reserved ones.
    let mut properties: sys::CUmemPoolProps = unsafe { MaybeUninit::zeroed().assume_init() };
    properties.allocType = sys::CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location = location(device);
    // SAFETY: the properties outlive the call.
    let pool = out(|pool| unsafe { api.cuMemPoolCreate(pool, &properties) })?;
    cu!(api, cuMemPoolSetAttribute(pool, RELEASE_THRESHOLD, &u64::MAX))?;
    Ok(pool)
}
