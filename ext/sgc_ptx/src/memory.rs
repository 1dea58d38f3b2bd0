//! The device's global memory: allocations that know their bounds, at addresses that are never reused.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::bytes::{Bytes, Spares};
use crate::lost::{Loss, LostBytes};
use crate::math::from_bytes;

/// Device addresses lie above every host address, and within Ruby's small integers.
pub(crate) const DEVICE_ADDRESSES: Range<u64> = 1 << 48..1 << 62;

/// The unused addresses between allocations, so that a wild index lands in none of them.
const GAP: u64 = 1 << 28;

const REMEMBERED_FREES: usize = 4096;
const DEFAULT_HEAP_LIMIT: usize = 8 << 20;
const COPY_CHUNK: usize = 1 << 16;

static NEXT_ADDRESS: AtomicU64 = AtomicU64::new(DEVICE_ADDRESSES.start + GAP);

/// Memory that the embedder owns and that the host may touch too. Every range passed in is within `size`.
pub trait HostMemory: Send + Sync {
    /// Its size in bytes, which must not change.
    fn size(&self) -> usize;
    /// Copies out of it.
    fn read(&self, offset: usize, into: &mut [u8]);
    /// Copies into it.
    fn write(&self, offset: usize, from: &[u8]);
    /// Where its lost bytes are marked, so that the host and every mapping of it see the same marks.
    fn lost(&self) -> Arc<LostBytes>;
}

/// The host could not supply the memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("cannot allocate {bytes} bytes")]
pub struct OutOfMemory {
    /// How much was asked for.
    pub bytes: usize,
}

/// A range of addresses is not within one live allocation.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{place}")]
pub struct AccessError {
    /// Where the range lies instead, such as "0 bytes past the end of the 400-byte allocation at 0x1000010000000".
    pub place: String,
    /// Whether it lies in an allocation that has been freed.
    pub freed: bool,
}

pub(crate) enum Storage {
    Owned(Bytes),
    Host(Arc<dyn HostMemory>),
}

pub(crate) struct Allocation {
    pub size: usize,
    label: Box<str>,
    /// Whether a kernel's `malloc` made it.
    on_heap: bool,
    pub storage: Storage,
    lost: Option<Arc<LostBytes>>,
}

impl Allocation {
    /// Its marks, unless no byte is lost.
    #[inline]
    pub fn lost(&self) -> Option<&LostBytes> {
        self.lost.as_deref().filter(|lost| lost.any())
    }
}

struct Freed {
    start: u64,
    size: usize,
    label: Box<str>,
}

/// A device's allocations. No two values ever hand out the same address.
#[derive(Default)]
pub struct Memory {
    live: BTreeMap<u64, Allocation>,
    freed: VecDeque<Freed>,
    spares: Spares,
    allocated: usize,
    capacity: Option<usize>,
    heap_used: usize,
    heap_limit: Option<usize>,
}

/// Says where `length` bytes at `offset` lie in relation to a `size`-byte object that does not hold them.
pub(crate) fn beside(offset: i64, size: usize, object: &str) -> String {
    match offset {
        ..0 => format!("{} bytes before {object}", offset.unsigned_abs()),
        _ if offset as usize >= size => format!("{} bytes past the end of {object}", offset as usize - size),
        _ => format!("at offset {offset}, running past the end of {object}"),
    }
}

fn reserve_addresses(size: usize) -> Option<u64> {
    let span = (size as u64).checked_next_multiple_of(GAP)?.checked_add(GAP)?;
    let advance = |next: u64| next.checked_add(span).filter(|&end| end < DEVICE_ADDRESSES.end);
    NEXT_ADDRESS.fetch_update(Ordering::Relaxed, Ordering::Relaxed, advance).ok()
}

impl Memory {
    /// Memory with no allocations.
    pub fn new() -> Memory {
        Memory::default()
    }

    /// Memory that refuses to allocate more than this many bytes at once.
    pub fn with_capacity(bytes: usize) -> Memory {
        Memory { capacity: Some(bytes), ..Memory::default() }
    }

    /// Allocates zeroed bytes, which cost nothing until touched. Messages call them "the 400-byte `label`".
    pub fn allocate(&mut self, size: usize, label: &str) -> Result<u64, OutOfMemory> {
        self.adopt(None, size, label)
    }

    /// The same, but the bytes may be as a freed allocation left them.
    pub fn allocate_used(&mut self, size: usize, label: &str) -> Result<u64, OutOfMemory> {
        let used = self.spares.take(size);
        self.adopt(used, size, label)
    }

    /// Gives the bytes of freed allocations back to the system.
    pub fn trim(&mut self) {
        self.spares = Spares::default();
    }

    fn adopt(&mut self, used: Option<Bytes>, size: usize, label: &str) -> Result<u64, OutOfMemory> {
        let failure = OutOfMemory { bytes: size };
        if self.capacity.is_some_and(|capacity| size > capacity - self.allocated) {
            return Err(failure);
        }
        let bytes = used.or_else(|| Bytes::zeroed(size)).ok_or(failure)?;
        let address = reserve_addresses(size).ok_or(failure)?;
        let storage = Storage::Owned(bytes);
        self.live.insert(address, Allocation { size, label: label.into(), on_heap: false, storage, lost: None });
        self.allocated += size;
        Ok(address)
    }

    /// Lets kernels reach the embedder's memory, at the given address or else at a fresh one.
    pub fn map(&mut self, address: Option<u64>, host: Arc<dyn HostMemory>, label: &str) -> Result<u64, AccessError> {
        let size = host.size();
        let refusal = |place| AccessError { place, freed: false };
        let address = address.or_else(|| reserve_addresses(size));
        let last = address.and_then(|start| start.checked_add(size.max(1) as u64 - 1));
        let (Some(address), Some(last @ ..0x4000_0000_0000_0000)) = (address, last) else {
            return Err(refusal("beyond the device's addresses".into()));
        };
        if let Some((&start, other)) = self.live.range(..=last).next_back()
            && start + other.size.max(1) as u64 > address
        {
            return Err(refusal(format!("overlapping {}", title(start, other.size, &other.label))));
        }
        self.freed.retain(|freed| freed.start > last || freed.start + freed.size as u64 <= address);
        let (lost, storage) = (Some(host.lost()), Storage::Host(host));
        self.live.insert(address, Allocation { size, label: label.into(), on_heap: false, storage, lost });
        Ok(address)
    }

    /// Frees the allocation or mapping that starts at `address`, and gives its size.
    pub fn free(&mut self, address: u64) -> Option<usize> {
        let Allocation { size, label, on_heap, storage, .. } = self.live.remove(&address)?;
        if let Storage::Owned(bytes) = storage {
            self.allocated -= size;
            self.spares.keep(bytes);
        }
        if on_heap {
            self.heap_used -= heap_cost(size);
        }
        if self.freed.len() == REMEMBERED_FREES {
            self.freed.pop_front();
        }
        self.freed.push_back(Freed { start: address, size, label });
        Some(size)
    }

    /// The start and size of the live allocation that holds `address`.
    pub fn find(&self, address: u64) -> Option<(u64, usize)> {
        let (&start, allocation) = self.live.range(..=address).next_back()?;
        (address - start < allocation.size as u64).then_some((start, allocation.size))
    }

    /// The bytes in live allocations, not counting mappings.
    pub fn allocated_bytes(&self) -> usize {
        self.allocated
    }

    /// Sets how much kernels may hold from `malloc`; 8 MiB at first.
    pub fn set_heap_limit(&mut self, bytes: usize) {
        self.heap_limit = Some(bytes);
    }

    /// Copies out of one allocation, lost bytes too; see [`Self::loss_in`].
    pub fn read(&self, address: u64, into: &mut [u8]) -> Result<(), AccessError> {
        let (start, offset) = self.locate(address, into.len())?;
        match &self.live[&start].storage {
            Storage::Owned(bytes) => into.copy_from_slice(&bytes[offset..offset + into.len()]),
            Storage::Host(host) => host.read(offset, into),
        }
        Ok(())
    }

    /// Copies into one allocation.
    pub fn write(&mut self, address: u64, from: &[u8]) -> Result<(), AccessError> {
        let (start, offset) = self.locate(address, from.len())?;
        if let Some(allocation) = self.live.get_mut(&start) {
            match &mut allocation.storage {
                Storage::Owned(bytes) => bytes[offset..offset + from.len()].copy_from_slice(from),
                Storage::Host(host) => host.write(offset, from),
            }
            allocation.lost().inspect(|lost| lost.restore(offset..offset + from.len()));
        }
        Ok(())
    }

    /// Writes `pattern` `count` times over.
    pub fn fill(&mut self, address: u64, pattern: &[u8], count: usize) -> Result<(), AccessError> {
        let size = pattern.len().saturating_mul(count);
        self.locate(address, size)?;
        let chunk = pattern.repeat(count.min(COPY_CHUNK.div_ceil(pattern.len().max(1))));
        for done in (0..size).step_by(chunk.len().max(1)) {
            self.write(address + done as u64, &chunk[..chunk.len().min(size - done)])?;
        }
        Ok(())
    }

    /// Copies between allocations, or within one, where the ranges may overlap.
    pub fn copy(&mut self, to: u64, from: u64, size: usize) -> Result<(), AccessError> {
        self.locate(to, size)?;
        self.locate(from, size)?;
        let mut buffer = vec![0; size.min(COPY_CHUNK)];
        for done in (0..size).step_by(COPY_CHUNK) {
            let chunk = &mut buffer[..COPY_CHUNK.min(size - done)];
            let offset = if to > from { size - done - chunk.len() } else { done } as u64;
            self.read(from + offset, chunk)?;
            self.write(to + offset, chunk)?;
        }
        Ok(())
    }

    /// Why some of these bytes are lost, if any are.
    pub fn loss_in(&self, address: u64, length: usize) -> Option<Arc<Loss>> {
        let (start, offset) = self.locate(address, length).ok()?;
        self.live[&start].lost()?.find(offset..offset + length)
    }

    /// Marks bytes of one allocation as lost. Where there are none, nothing is.
    pub fn lose(&mut self, address: u64, length: usize, loss: &Arc<Loss>) {
        if let Ok((start, offset)) = self.locate(address, length)
            && let Some(allocation) = self.live.get_mut(&start)
        {
            allocation.lost.get_or_insert_default().lose(offset..offset + length, loss);
        }
    }

    /// Lends the allocation that starts at `address`: its bytes, unless it is a mapping, and any marks of lost ones.
    #[inline]
    pub fn lend(&mut self, address: u64) -> Option<(Option<&mut [u8]>, Option<&LostBytes>)> {
        let Allocation { storage, lost, .. } = self.live.get_mut(&address)?;
        let bytes = if let Storage::Owned(bytes) = storage { Some(&mut bytes[..]) } else { None };
        Some((bytes, lost.as_deref().filter(|lost| lost.any())))
    }

    /// The marks of the mapping that starts at `address`.
    pub fn lost_bytes(&self, address: u64) -> Option<Arc<LostBytes>> {
        self.live.get(&address)?.lost.clone()
    }

    /// The start of the allocation that a pointer belongs to, though it may point a little outside it.
    pub(crate) fn pointed_to(&self, address: u64) -> Option<u64> {
        let slack = if DEVICE_ADDRESSES.contains(&address) { GAP / 2 } else { 0 };
        let (&start, allocation) = self.live.range(..=address + slack).next_back()?;
        (address <= start + allocation.size as u64 + slack).then_some(start)
    }

    /// The starts of the allocations that these values point to, or that any pointer stored in those does, and so on.
    pub(crate) fn reachable_from(&self, values: impl Iterator<Item = u64>) -> BTreeSet<u64> {
        let mut pending: Vec<_> = values.filter_map(|value| self.pointed_to(value)).collect();
        let (mut reached, mut buffer) = (BTreeSet::new(), vec![0; COPY_CHUNK]);
        while let Some(start) = pending.pop() {
            if !reached.insert(start) {
                continue;
            }
            let size = self.live[&start].size;
            for offset in (0..size).step_by(COPY_CHUNK) {
                let chunk = &mut buffer[..COPY_CHUNK.min(size - offset)];
                if self.read(start + offset as u64, chunk).is_ok() {
                    let words = chunk.chunks_exact(8).map(from_bytes).filter(|&word| word != 0);
                    pending.extend(words.filter_map(|word| self.pointed_to(word)).filter(|to| !reached.contains(to)));
                }
            }
        }
        reached
    }

    /// A kernel's `malloc`: null when the heap is full.
    pub(crate) fn heap_allocate(&mut self, size: usize) -> u64 {
        let room = self.heap_limit.unwrap_or(DEFAULT_HEAP_LIMIT).saturating_sub(self.heap_used);
        if size > room || heap_cost(size) > room {
            return 0;
        }
        let Ok(address) = self.allocate(size, "block from malloc") else { return 0 };
        self.live.entry(address).and_modify(|allocation| allocation.on_heap = true);
        self.heap_used += heap_cost(size);
        address
    }

    /// A kernel's `free`: false unless `malloc` gave the address and it is still live.
    pub(crate) fn heap_free(&mut self, address: u64) -> bool {
        self.live.get(&address).is_some_and(|allocation| allocation.on_heap) && self.free(address).is_some()
    }

    /// The last allocation that starts at or before `address`, which may end before it.
    pub(crate) fn preceding(&mut self, address: u64) -> Option<(u64, &mut Allocation)> {
        self.live.range_mut(..=address).next_back().map(|(&start, allocation)| (start, allocation))
    }

    fn locate(&self, address: u64, length: usize) -> Result<(u64, usize), AccessError> {
        if let Some((&start, allocation)) = self.live.range(..=address).next_back() {
            let offset = (address - start) as usize;
            if offset.checked_add(length).is_some_and(|end| end <= allocation.size) {
                return Ok((start, offset));
            }
        }
        Err(self.explain(address, length))
    }

    /// Says where a range lies, in terms of the nearest allocation, live or recently freed.
    pub(crate) fn explain(&self, address: u64, length: usize) -> AccessError {
        let neighbours = self.live.range(..=address).next_back().into_iter().chain(self.live.range(address..).next());
        let live = neighbours.map(|(&start, allocation)| (start, allocation.size, &allocation.label, false));
        let freed = self.freed.iter().rev().map(|freed| (freed.start, freed.size, &freed.label, true));
        let distance = |start: u64, size: usize| {
            start.saturating_sub(address).max(address.saturating_add(1).saturating_sub(start + size as u64))
        };
        let nearest = live.chain(freed).min_by_key(|&(start, size, ..)| distance(start, size));
        let Some((start, size, label, freed)) = nearest.filter(|&(start, size, ..)| distance(start, size) < GAP / 2)
        else {
            let hint = match address {
                ..0x10000 => " (a null pointer?)",
                _ if address < DEVICE_ADDRESSES.start => " (a host pointer?)",
                _ => "",
            };
            return AccessError { place: format!("at {address:#x}, which is in no allocation{hint}"), freed: false };
        };
        let (offset, object) = (address.wrapping_sub(start) as i64, title(start, size, label));
        let inside = offset >= 0 && (offset as usize).saturating_add(length) <= size;
        let place = if inside { format!("at offset {offset} of {object}") } else { beside(offset, size, &object) };
        AccessError { place: if freed { format!("{place}, which has been freed") } else { place }, freed }
    }
}

fn heap_cost(size: usize) -> usize {
    size.max(16)
}

fn title(start: u64, size: usize, label: &str) -> String {
    format!("the {size}-byte {label} at {start:#x}")
}
