//! A checked range of memory: one side of a copy.

use std::sync::Arc;

use super::{Allocation, HostMemory};
use crate::driver::{MemoryKind, Place};
use crate::{Context, Error, Result, status};

#[derive(Clone)]
pub struct Span {
    pub(crate) memory: Memory,
    pub(crate) address: u64,
    len: u64,
}

#[derive(Clone)]
pub(crate) enum Memory {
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
