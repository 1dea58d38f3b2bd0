//! The arguments of a launch.

use std::ops::Range;
use std::sync::Arc;

use bytemuck::Pod;
use smallvec::SmallVec;

use crate::Result;
use crate::memory::{Allocation, HostMemory};
use crate::signature::Param;

const INLINE: usize = 256;

/// A parameter that is given an argument of a graph, and so takes a new value at each replay.
#[derive(Clone)]
pub struct Variable {
    /// The number of the capture, and the argument's place among that graph's.
    pub capture: u64,
    pub argument: usize,
    /// What messages call the parameter.
    pub title: String,
    pub param: Param,
}

/// A block of kernel parameters, and the memory that it points to.
#[derive(Clone, Default)]
pub struct Args {
    pub(super) block: SmallVec<[u8; INLINE]>,
    pub(super) device: SmallVec<[Arc<Allocation>; 6]>,
    pub(super) host: Vec<Arc<HostMemory>>,
    pub(super) variables: Vec<Variable>,
    views: Vec<Range<u64>>,
}

impl Args {
    #[inline]
    pub fn new() -> Self {
        Self::default()
    }

    /// Appends a value, aligned to its size.
    pub fn scalar<T: Pod>(&mut self, value: T) -> &mut Self {
        self.bytes(bytemuck::bytes_of(&value), size_of::<T>())
    }

    #[inline]
    pub fn bytes(&mut self, bytes: &[u8], align: usize) -> &mut Self {
        if self.block.is_empty() {
            self.block = SmallVec::from_slice(bytes);
        } else {
            self.block.resize(self.block.len().next_multiple_of(align.max(1)), 0);
            self.block.extend_from_slice(bytes);
        }
        self
    }

    /// A zeroed block, whose parameters are then set one by one.
    #[inline(always)]
    pub fn zeroed(len: usize) -> Self {
        let block = if len <= INLINE { SmallVec::from_buf_and_len([0; INLINE], len) } else { vec![0; len].into() };
        Self { block, device: SmallVec::new(), host: Vec::new(), variables: Vec::new(), views: Vec::new() }
    }

    /// Sets bytes that lie inside the block.
    #[inline(always)]
    pub fn set(&mut self, offset: u32, bytes: &[u8]) {
        self.block.as_mut_slice()[offset as usize..][..bytes.len()].copy_from_slice(bytes);
    }

    /// Sets a parameter that lies inside the block to the low bytes of a number.
    #[inline(always)]
    pub fn set_bits(&mut self, param: &Param, bits: u64) {
        // Fixed lengths spare the usual sizes a call of `memcpy`.
        match param.size {
            8 => self.set(param.offset, &bits.to_le_bytes()),
            4 => self.set(param.offset, &(bits as u32).to_le_bytes()),
            size => self.set(param.offset, &bits.to_le_bytes()[..size.min(8) as usize]),
        }
    }

    /// The bytes in the block.
    pub fn len(&self) -> usize {
        self.block.len()
    }

    pub fn is_empty(&self) -> bool {
        self.block.is_empty()
    }

    /// Appends an address inside an allocation, and keeps that alive.
    pub fn memory(&mut self, allocation: &Arc<Allocation>, offset: u64) -> &mut Self {
        self.scalar(allocation.address().wrapping_add(offset)).hold(allocation)
    }

    #[inline]
    pub fn hold(&mut self, allocation: &Arc<Allocation>) -> &mut Self {
        self.keep(allocation.clone())
    }

    #[inline]
    pub fn keep(&mut self, allocation: Arc<Allocation>) -> &mut Self {
        self.device.push(allocation);
        self
    }

    /// As [`Self::keep`], for an array that is some bytes of it. The CPU device warns of a kernel that strays from those.
    #[inline]
    pub fn keep_view(&mut self, allocation: Arc<Allocation>, offset: u64, bytes: u64) {
        if bytes < allocation.len() && !allocation.context().is_gpu() {
            self.views.push(allocation.address() + offset..allocation.address() + offset + bytes);
        }
        self.keep(allocation);
    }

    /// The views, but for those of allocations that the kernel is also given in another way.
    #[inline]
    pub(super) fn views(&self) -> Vec<Range<u64>> {
        let is_binding = |view: &&Range<u64>| {
            let mut holders = self.device.iter().filter(|held| view.start.wrapping_sub(held.address()) < held.len());
            let Some(held) = holders.next() else { return false };
            let siblings = self.views.iter().filter(|other| other.start.wrapping_sub(held.address()) < held.len());
            siblings.count() == 1 + holders.count()
        };
        self.views.iter().filter(is_binding).cloned().collect()
    }

    /// Says that a parameter, which must lie inside the block, varies.
    pub fn vary(&mut self, variable: Variable) {
        self.variables.push(variable);
    }

    /// Keeps page-locked or managed host memory alive, and gives the address at which kernels reach it.
    pub fn keep_host(&mut self, memory: &Arc<HostMemory>) -> Result<u64> {
        let address = memory.device_address()?;
        match memory.managed() {
            Some(allocation) => self.device.push(allocation.clone()),
            None => self.host.push(memory.clone()),
        }
        Ok(address)
    }
}
