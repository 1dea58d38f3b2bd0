//! The device's global memory: allocations that know their bounds, at addresses that are never reused.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::allocation::{Allocation, HostMemory, Storage, title};
use crate::bytes::{Bytes, Spares};
use crate::heap::Heap;
use crate::lost::{Loss, LostBytes};
use crate::math::from_bytes;
use crate::written::Written;

/// Device addresses lie above every host address, and within Ruby's small integers.
pub(crate) const DEVICE_ADDRESSES: Range<u64> = 1 << 48..1 << 62;

/// The unused addresses between allocations, so that a wild index lands in none of them.
const GAP: u64 = 1 << 28;

const REMEMBERED_FREES: usize = 4096;
const COPY_CHUNK: usize = 1 << 16;

static NEXT_ADDRESS: AtomicU64 = AtomicU64::new(DEVICE_ADDRESSES.start + GAP);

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

struct Freed {
    start: u64,
    size: usize,
    label: Box<str>,
}

/// A device's allocations. No two values ever hand out the same address.
#[derive(Default)]
pub struct Memory {
    /// The slot of each live allocation, by its start.
    live: BTreeMap<u64, usize>,
    slots: Vec<Allocation>,
    vacant: Vec<usize>,
    /// Counts the chances that anything has had to change.
    version: u64,
    freed: VecDeque<Freed>,
    spares: Spares,
    allocated: usize,
    capacity: Option<usize>,
    /// The blocks that kernels have from `malloc`.
    pub heap: Heap,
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

    /// Allocates zeroed bytes, which count as unwritten and cost nothing until touched. Messages call them "the 400-byte `label`".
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
        let (storage, written) = (Storage::Owned(bytes), Written::none(size));
        self.insert(Allocation { start: address, size, label: label.into(), storage, lost: None, written });
        self.allocated += size;
        Ok(address)
    }

    fn insert(&mut self, allocation: Allocation) {
        let slot = self.vacant.pop().unwrap_or_else(|| {
            self.slots.push(Allocation::default());
            self.slots.len() - 1
        });
        self.live.insert(allocation.start, slot);
        self.slots[slot] = allocation;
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
        if let Some((_, other)) = self.preceding(last)
            && other.start + other.size.max(1) as u64 > address
        {
            return Err(refusal(format!("overlapping {}", other.title())));
        }
        self.freed.retain(|freed| freed.start > last || freed.start + freed.size as u64 <= address);
        let (lost, storage) = (Some(host.lost()), Storage::Host(host));
        self.insert(Allocation {
            start: address,
            size,
            label: label.into(),
            storage,
            lost,
            written: Written::all(size),
        });
        Ok(address)
    }

    /// Frees the allocation or mapping that starts at `address`, and gives its size.
    pub fn free(&mut self, address: u64) -> Option<usize> {
        let slot = self.live.remove(&address)?;
        let Allocation { size, label, storage, .. } = std::mem::take(self.slot_mut(slot));
        self.vacant.push(slot);
        if let Storage::Owned(bytes) = storage {
            self.allocated -= size;
            self.spares.keep(bytes);
        }
        self.heap.strike(address);
        if self.freed.len() == REMEMBERED_FREES {
            self.freed.pop_front();
        }
        self.freed.push_back(Freed { start: address, size, label });
        Some(size)
    }

    /// The start and size of the live allocation that holds `address`.
    pub fn find(&self, address: u64) -> Option<(u64, usize)> {
        let (_, &Allocation { start, size, .. }) = self.preceding(address)?;
        (address - start < size as u64).then_some((start, size))
    }

    /// Where an address lies, such as "at offset 8 of the 400-byte allocation at 0x1000010000000".
    pub fn describe(&self, address: u64) -> String {
        self.explain(address, 1).place
    }

    /// The bytes in live allocations, not counting mappings.
    pub fn allocated_bytes(&self) -> usize {
        self.allocated
    }

    /// Copies out of one allocation, lost bytes too; see [`Self::loss_in`].
    pub fn read(&self, address: u64, into: &mut [u8]) -> Result<(), AccessError> {
        self.locate(address, into.len()).map(|(slot, offset)| self.slots[slot].read(offset, into))
    }

    /// Copies into one allocation.
    pub fn write(&mut self, address: u64, from: &[u8]) -> Result<(), AccessError> {
        self.locate(address, from.len()).map(|(slot, offset)| self.slot_mut(slot).write(offset, from))
    }

    /// Notes that bytes which were lent have been written.
    #[inline]
    pub fn mark_written(&mut self, address: u64, length: usize) {
        if let Ok((slot, offset)) = self.locate(address, length) {
            self.slot_mut(slot).written.mark(offset..offset + length);
        }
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

    /// Copies between allocations, or within one, where the ranges may overlap. Unwritten bytes stay so.
    pub fn copy(&mut self, to: u64, from: u64, size: usize) -> Result<(), AccessError> {
        let ((target_slot, target), (source_slot, source)) = (self.locate(to, size)?, self.locate(from, size)?);
        let mut buffer = vec![0; size.min(COPY_CHUNK)];
        for done in (0..size).step_by(COPY_CHUNK) {
            let chunk = &mut buffer[..COPY_CHUNK.min(size - done)];
            let offset = if to > from { size - done - chunk.len() } else { done };
            let (from, to) = (source + offset, target + offset);
            self.slots[source_slot].read(from, chunk);
            let written = self.slots[source_slot].written.within(from..from + chunk.len());
            let allocation = self.slot_mut(target_slot);
            allocation.write_unmarked(to, chunk);
            written.into_iter().for_each(|run| allocation.written.mark(run.start - from + to..run.end - from + to));
        }
        Ok(())
    }

    /// Why some of these bytes are lost, if any are.
    pub fn loss_in(&self, address: u64, length: usize) -> Option<Arc<Loss>> {
        let (slot, offset) = self.locate(address, length).ok()?;
        self.slots[slot].lost()?.find(offset..offset + length)
    }

    /// Marks bytes of one allocation as lost. Where there are none, nothing is.
    pub fn lose(&mut self, address: u64, length: usize, loss: &Arc<Loss>) {
        if let Ok((slot, offset)) = self.locate(address, length) {
            self.slot_mut(slot).lost.get_or_insert_default().lose(offset..offset + length, loss);
        }
    }

    /// Lends the allocation that starts at `address`: its bytes, unless it is a mapping, and any marks of lost ones.
    #[inline]
    pub fn lend(&mut self, address: u64) -> Option<(Option<&mut [u8]>, Option<&LostBytes>)> {
        let Allocation { storage, lost, .. } = self.slot_mut(*self.live.get(&address)?);
        let bytes = if let Storage::Owned(bytes) = storage { Some(&mut bytes[..]) } else { None };
        Some((bytes, lost.as_deref().filter(|lost| lost.any())))
    }

    /// The marks of the mapping that starts at `address`.
    pub fn lost_bytes(&self, address: u64) -> Option<Arc<LostBytes>> {
        self.slots[*self.live.get(&address)?].lost.clone()
    }

    /// The start of the allocation that a pointer belongs to, though it may point a little outside it.
    pub(crate) fn pointed_to(&self, address: u64) -> Option<u64> {
        let slack = if DEVICE_ADDRESSES.contains(&address) { GAP / 2 } else { 0 };
        let (_, &Allocation { start, size, .. }) = self.preceding(address + slack)?;
        (address <= start + size as u64 + slack).then_some(start)
    }

    /// The starts of the allocations that these values point to, or that any pointer stored in those does, and so on.
    pub(crate) fn reachable_from(&self, values: impl Iterator<Item = u64>) -> BTreeSet<u64> {
        let mut pending: Vec<_> = values.filter_map(|value| self.pointed_to(value)).collect();
        let (mut reached, mut buffer) = (BTreeSet::new(), vec![0; COPY_CHUNK]);
        while let Some(start) = pending.pop() {
            if !reached.insert(start) {
                continue;
            }
            let size = self.slots[self.live[&start]].size;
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
    pub(crate) fn heap_allocate(&mut self, size: usize, origin: Arc<str>) -> u64 {
        let address = self.heap.has_room(size).then(|| self.allocate(size, "block from malloc").ok()).flatten();
        address.inspect(|&address| self.heap.enter(address, size, origin)).unwrap_or(0)
    }

    /// A kernel's `free`: false unless `malloc` gave the address and it is still live.
    pub(crate) fn heap_free(&mut self, address: u64) -> bool {
        self.heap.blocks.contains_key(&address) && self.free(address).is_some()
    }

    /// The last allocation that starts at or before `address`, which may end before it, with its slot.
    pub(crate) fn preceding(&self, address: u64) -> Option<(usize, &Allocation)> {
        self.live.range(..=address).next_back().map(|(_, &slot)| (slot, &self.slots[slot]))
    }

    #[inline(always)]
    pub(crate) fn slot(&self, slot: usize) -> &Allocation {
        &self.slots[slot]
    }

    #[inline(always)]
    pub(crate) fn slot_mut(&mut self, slot: usize) -> &mut Allocation {
        self.version += 1;
        &mut self.slots[slot]
    }

    /// A number that stays the same for as long as the allocations that there are do.
    pub(crate) fn version(&self) -> u64 {
        self.version
    }

    /// The slot and the offset of a range.
    fn locate(&self, address: u64, length: usize) -> Result<(usize, usize), AccessError> {
        if let Some((slot, allocation)) = self.preceding(address) {
            let offset = (address - allocation.start) as usize;
            if offset.checked_add(length).is_some_and(|end| end <= allocation.size) {
                return Ok((slot, offset));
            }
        }
        Err(self.explain(address, length))
    }

    /// Says where a range lies, in terms of the nearest allocation, live or recently freed.
    pub(crate) fn explain(&self, address: u64, length: usize) -> AccessError {
        let neighbours = self.live.range(..=address).next_back().into_iter().chain(self.live.range(address..).next());
        let live = neighbours.map(|(&start, &slot)| (start, self.slots[slot].size, &self.slots[slot].label, false));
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
