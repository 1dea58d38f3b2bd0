//! A checked range of memory: one side of a copy.

use std::ops::Range;
use std::sync::Arc;

use super::allocation::Allocation;
use super::host_memory::HostMemory;
use crate::context::Context;
use crate::driver::{HostRange, MemoryKind, Place};
use crate::{Error, Result, status};

/// Its addresses are valid for as long as it lives: it keeps its memory alive, or its maker has vouched for that.
#[derive(Clone)]
pub struct Span {
    memory: Memory,
    address: u64,
    len: u64,
}

#[derive(Clone)]
enum Memory {
    Device(Arc<Allocation>),
    /// Pageable or page-locked; managed memory counts as the device's.
    Host(Arc<HostMemory>),
    /// Device memory that another library made, which only the driver can check.
    UnknownDevice,
    /// Host memory that the caller vouches for.
    UnknownHost,
}

impl Span {
    pub fn whole(allocation: &Arc<Allocation>) -> Self {
        Self { memory: Memory::Device(allocation.clone()), address: allocation.address(), len: allocation.len() }
    }

    pub fn device(allocation: &Arc<Allocation>, offset: u64, len: u64) -> Result<Self> {
        allocation.check()?;
        if offset.checked_add(len).is_none_or(|end| end > allocation.len()) {
            let message = format!(
                "{len} bytes at offset {} do not fit in a device allocation of {} bytes",
                offset as i64,
                allocation.len()
            );
            return Err(Error::cuda(status::INVALID_VALUE, message));
        }
        Ok(Self { memory: Memory::Device(allocation.clone()), address: allocation.address() + offset, len })
    }

    pub fn host(memory: &Arc<HostMemory>, offset: u64, len: u64) -> Result<Self> {
        memory.range(offset, len)?;
        match memory.managed() {
            Some(allocation) => Self::device(allocation, offset, len),
            None => Ok(Self { memory: Memory::Host(memory.clone()), address: memory.address() + offset, len }),
        }
    }

    pub fn unknown_device(address: u64, len: u64) -> Result<Self> {
        Self::unknown(Memory::UnknownDevice, address, len)
    }

    /// # Safety
    /// The range must be valid for whatever is done with the span, for as long as the span is used.
    #[allow(unsafe_code)]
    pub unsafe fn unknown_host(address: u64, len: u64) -> Result<Self> {
        Self::unknown(Memory::UnknownHost, address, len)
    }

    fn unknown(memory: Memory, address: u64, len: u64) -> Result<Self> {
        if len > 0 && (address == 0 || len > i64::MAX as u64 || address.checked_add(len).is_none()) {
            return Err(Error::cuda(
                status::INVALID_VALUE,
                format!("there are no {len} bytes at address {address:#x}"),
            ));
        }
        Ok(Self { memory, address, len })
    }

    pub(crate) fn address(&self) -> u64 {
        self.address
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn is_host(&self) -> bool {
        matches!(self.memory, Memory::Host(_) | Memory::UnknownHost)
    }

    /// The context of device memory.
    pub fn context(&self) -> Option<&Arc<Context>> {
        self.allocations().first().map(|allocation| allocation.context())
    }

    /// The context that has page-locked it.
    pub fn locked_by(&self) -> Option<&Arc<Context>> {
        self.host_memories().first().filter(|memory| memory.is_page_locked())?.context()
    }

    pub fn is_managed(&self) -> bool {
        self.allocations().first().is_some_and(|allocation| allocation.kind() == MemoryKind::Managed)
    }

    /// The addresses of a span of host memory.
    pub(crate) fn host_range(&self) -> HostRange {
        assert!(self.is_host());
        HostRange { address: self.address as usize, len: self.len as usize }
    }

    /// Fails if it is host memory that a dropped kernel would have written.
    pub(crate) fn check_intact(&self) -> Result<()> {
        self.host_memories().iter().try_for_each(|memory| memory.check_intact(self.within(memory)))
    }

    /// Notes that the host has written it all.
    pub(crate) fn note_written(&self) {
        self.host_memories().iter().for_each(|memory| memory.note_written(self.within(memory)));
    }

    fn within(&self, memory: &HostMemory) -> Range<usize> {
        let start = (self.address - memory.address()) as usize;
        start..start + self.len as usize
    }

    pub(crate) fn expect_len(&self, len: u64) -> Result<()> {
        if self.len == len {
            Ok(())
        } else {
            Err(Error::Argument(format!("cannot copy {len} bytes into {}", self.len)))
        }
    }

    /// How many elements of `size` bytes a fill of it has.
    pub(crate) fn elements(&self, size: u8) -> Result<u64> {
        let width = u64::from(size);
        if !matches!(size, 1 | 2 | 4) || !self.len.is_multiple_of(width) || !self.address.is_multiple_of(width) {
            let message =
                format!("cannot fill {} bytes at {:#x} with elements of {size} bytes", self.len, self.address);
            return Err(Error::Argument(format!("{message}; elements are 1, 2 or 4 bytes, whole and aligned")));
        }
        Ok(self.len / width)
    }

    /// A part of it, which must lie inside it.
    pub(crate) fn part(&self, offset: u64, len: u64) -> Self {
        assert!(offset.checked_add(len).is_some_and(|end| end <= self.len));
        Self { memory: self.memory.clone(), address: self.address + offset, len }
    }

    /// How a device reaches it, unless it is pageable.
    pub(crate) fn place(&self) -> Option<Place> {
        match &self.memory {
            Memory::Device(_) | Memory::UnknownDevice => Some(Place::Device(self.address)),
            Memory::Host(memory) if memory.is_page_locked() => Some(Place::Host(self.address as usize)),
            Memory::Host(_) | Memory::UnknownHost => None,
        }
    }

    pub(crate) fn allocations(&self) -> &[Arc<Allocation>] {
        if let Memory::Device(allocation) = &self.memory { std::slice::from_ref(allocation) } else { &[] }
    }

    pub(crate) fn host_memories(&self) -> &[Arc<HostMemory>] {
        if let Memory::Host(memory) = &self.memory { std::slice::from_ref(memory) } else { &[] }
    }

    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        self.is_host() == other.is_host()
            && self.address < other.address + other.len
            && other.address < self.address + self.len
    }
}
