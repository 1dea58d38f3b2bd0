//! Copies, fills and prefetches.

use std::sync::Arc;

use super::capture::{Uses, not_recordable};
use super::pageable;
use super::work::Stream;
use crate::driver::{Op, Peers};
use crate::memory::host_copy::{self, PIECE};
use crate::memory::{Allocation, HostMemory, Rectangle, Span};
use crate::{Device, Error, Result, status};

const PAGEABLE: &str = "a copy of pageable host memory (use page_locked: true)";

#[allow(unsafe_code)]
impl Stream {
    /// Copies in the stream's order. A copy that involves pageable memory has used it by the time this returns.
    pub fn copy(&self, to: &Span, from: &Span) -> Result<()> {
        to.expect_len(from.len())?;
        if to.is_empty() {
            return self.context().check();
        }
        if to.is_host() && from.is_host() {
            self.drain()?;
            return host_copy::copy(to, from);
        }
        if to.overlaps(from) {
            let between = self.scratch_near(from, to.len())?;
            return self.copy(&between, from).and_then(|()| self.copy(to, &between));
        }
        match (to.place(), from.place()) {
            (Some(to_place), Some(from_place)) => {
                self.submit_copy(to, from, |peers| Op::Copy { to: to_place, from: from_place, bytes: to.len(), peers })
            }
            _ if self.is_capture() => Err(not_recordable(PAGEABLE)),
            _ => pageable::copy(self, to, from),
        }
    }

    /// Copies rows. Each span is the [`Rectangle::extent`] of its side.
    pub fn copy_2d(&self, to: &Span, from: &Span, shape: Rectangle) -> Result<()> {
        let Rectangle { width, height, to_pitch, from_pitch } = shape;
        to.expect_len(shape.extent(to_pitch)?)?;
        from.expect_len(shape.extent(from_pitch)?)?;
        if to.is_empty() || height == 1 || (to_pitch == width && from_pitch == width) {
            return self.copy(to, from);
        }
        if to.is_host() && from.is_host() {
            self.drain()?;
            return host_copy::copy_rows(to, from, shape);
        }
        match (to.place(), from.place()) {
            (Some(_), Some(_)) if to.overlaps(from) => {
                self.copy_rows_through(&self.scratch_near(from, width * height)?, to, from, shape)
            }
            (Some(to_place), Some(from_place)) => self.submit_copy(to, from, |peers| Op::Copy2D {
                to: to_place,
                to_pitch,
                from: from_place,
                from_pitch,
                width,
                height,
                peers,
            }),
            _ if self.is_capture() => Err(not_recordable(PAGEABLE)),
            _ => self.copy_pageable_rows(to, from, shape),
        }
    }

    /// Pageable rows cross the bus packed, a band at a time, so that no memory need be page-locked.
    fn copy_pageable_rows(&self, to: &Span, from: &Span, shape: Rectangle) -> Result<()> {
        let (device, host_pitch) = if to.is_host() { (from, shape.to_pitch) } else { (to, shape.from_pitch) };
        let band_height = (PIECE / shape.width).max(1);
        for first in (0..shape.height).step_by(band_height as usize) {
            let band = Rectangle { height: band_height.min(shape.height - first), ..shape };
            let rows = |span: &Span, pitch| band.extent(pitch).map(|len| span.part(first * pitch, len));
            let bytes = band.width * band.height;
            let between = match host_pitch == band.width {
                true => self.scratch_near(device, bytes)?,
                false => Span::host(&HostMemory::pageable(bytes)?, 0, bytes)?,
            };
            self.copy_rows_through(&between, &rows(to, band.to_pitch)?, &rows(from, band.from_pitch)?, band)?;
        }
        Ok(())
    }

    fn copy_rows_through(&self, packed: &Span, to: &Span, from: &Span, shape: Rectangle) -> Result<()> {
        self.copy_2d(packed, from, Rectangle { to_pitch: shape.width, ..shape })?;
        self.copy_2d(to, packed, Rectangle { from_pitch: shape.width, ..shape })
    }

    /// Fresh memory on the device of `near`.
    fn scratch_near(&self, near: &Span, bytes: u64) -> Result<Span> {
        Ok(Span::whole(&Allocation::pooled(near.context().unwrap_or(self.context()), bytes)?))
    }

    /// `op` copies between the places of the two spans, and stays inside them.
    fn submit_copy(&self, to: &Span, from: &Span, op: impl FnOnce(Option<Peers>) -> Op<'static>) -> Result<()> {
        let own = self.context();
        let [to_context, from_context] = [to, from].map(|span| span.context().unwrap_or(own));
        let crosses = !(Arc::ptr_eq(to_context, own) && Arc::ptr_eq(from_context, own));
        // Managed memory is on no device in particular.
        let on_devices = [to, from].iter().all(|span| !span.is_host() && !span.is_managed());
        let peers = (crosses && on_devices).then(|| Peers { to: to_context.raw(), from: from_context.raw() });
        if peers.is_some() && self.is_capture() && own.is_gpu() {
            self.check_reach(to, from)?;
        }
        let device = [to.allocations(), from.allocations()].concat();
        let host = if to.is_host() { to.host_memories() } else { from.host_memories() };
        // SAFETY: a span has a host place only if it is page-locked memory, which is among the uses.
        unsafe { self.submit(&op(peers), Uses { device: &device, host, ..Uses::default() }) }
    }

    /// A graph cannot use the driver's peer calls, and its other calls reach another device's pool only with access.
    fn check_reach(&self, to: &Span, from: &Span) -> Result<()> {
        let own = self.context();
        let out_of_reach = |allocation: &Arc<Allocation>| {
            let home = allocation.context();
            allocation.is_pooled() && home.device() != own.device() && !own.sharing.reaches(home.id())
        };
        if to.allocations().iter().chain(from.allocations()).any(out_of_reach) {
            return Err(not_recordable("without peer access, a copy of another device's array"));
        }
        Ok(())
    }

    /// Copies `data` in the stream's order, and returns once it has been read. A graph keeps a copy of it.
    pub fn upload(&self, to: &Span, data: &[u8]) -> Result<()> {
        let len = data.len() as u64;
        if self.is_capture() && len > 0 {
            let kept = HostMemory::page_locked(self.context(), len)?;
            kept.write(0, data)?;
            return self.copy(to, &Span::host(&kept, 0, len)?);
        }
        // SAFETY: the span is only read, and counts as pageable, so it is done with while `data` is borrowed.
        self.copy(to, &unsafe { Span::unknown_host(data.as_ptr() as u64, len) }?)
    }

    /// Waits for the stream, and copies into `data`.
    pub fn download(&self, from: &Span, data: &mut [u8]) -> Result<()> {
        // SAFETY: the span counts as pageable, so it is done with while `data` is borrowed.
        self.read(from, &unsafe { Span::unknown_host(data.as_mut_ptr() as u64, data.len() as u64) }?)
    }

    /// As [`Self::download`], into a span of pageable memory.
    pub fn read(&self, from: &Span, into: &Span) -> Result<()> {
        if self.is_capture() && !from.is_empty() {
            return Err(not_recordable("a wait, an event or a read of results"));
        }
        self.copy(into, from)
    }

    /// Sets every element of `size` bytes (1, 2 or 4) to the low bytes of `value`.
    pub fn memset(&self, span: &Span, value: u32, size: u8) -> Result<()> {
        let count = span.elements(size)?;
        if span.is_empty() {
            return self.context().check();
        }
        if span.is_host() {
            self.drain()?;
            return host_copy::fill(span, value, size);
        }
        let op = Op::Memset { to: span.address(), value, size, count };
        // SAFETY: it is no launch, and names no host memory.
        unsafe { self.submit(&op, Uses { device: span.allocations(), ..Uses::default() }) }
    }

    /// Zeroed memory that moves between the host and the device on demand. It ends with its context.
    pub fn managed_zeros(&self, bytes: u64) -> Result<Arc<HostMemory>> {
        let allocation = Allocation::managed(self.context(), bytes)?;
        self.memset(&Span::whole(&allocation), 0, 1)?;
        self.synchronize()?;
        HostMemory::of_managed(allocation)
    }

    /// Moves managed memory to a device, or to the host, ahead of its use.
    pub fn prefetch(&self, span: &Span, device: Option<Device>) -> Result<()> {
        if !span.is_managed() {
            let message = "only managed memory can be prefetched; make it with managed: true";
            return Err(Error::cuda(status::INVALID_VALUE, message));
        }
        if span.is_empty() {
            return self.context().check();
        }
        let op = Op::Prefetch { address: span.address(), bytes: span.len(), device: device.map(Device::ordinal) };
        // SAFETY: it is no launch, and names no host memory.
        unsafe { self.submit(&op, Uses { device: span.allocations(), ..Uses::default() }) }
    }
}
