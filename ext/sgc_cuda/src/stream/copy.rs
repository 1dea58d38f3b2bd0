//! Copies and fills.

#![allow(unsafe_code)]

use std::slice;

use super::graph::not_recordable;
use super::{Kind, Stream, Uses, staging};
use crate::driver::Op;
use crate::{Device, Error, HostMemory, Result, Span, host, status};

/// Up to this size the driver takes pageable memory without waiting for the stream.
const SMALL: usize = 64 << 10;
/// Host memory is moved in pieces of this size, with interrupts handled between them.
const PIECE: usize = 32 << 20;

/// The shape of a pitched copy, in bytes and rows.
#[derive(Clone, Copy, Debug)]
pub struct Rectangle {
    pub width: u64,
    pub height: u64,
    pub to_pitch: u64,
    pub from_pitch: u64,
}

impl Rectangle {
    /// The bytes from the first to the last that the copy touches, on the side with this pitch.
    pub fn extent(&self, pitch: u64) -> Result<u64> {
        let Self { width, height, .. } = *self;
        if pitch < width {
            return Err(Error::Argument(format!("a pitch of {pitch} bytes is less than the width of {width}")));
        }
        if width == 0 || height == 0 {
            return Ok(0);
        }
        let extent = (height - 1).checked_mul(pitch).and_then(|rows| rows.checked_add(width));
        extent.ok_or_else(|| Error::Range(format!("{height} rows with a pitch of {pitch} bytes are too large")))
    }
}

fn same_length(to: u64, from: u64) -> Result<()> {
    if to == from { Ok(()) } else { Err(Error::Argument(format!("cannot copy {from} bytes into {to}"))) }
}

impl Stream {
    /// Copies in the stream's order. A copy that involves pageable memory has used it by the time this returns.
    pub fn copy(&self, to: &Span, from: &Span) -> Result<()> {
        same_length(to.len(), from.len())?;
        if to.is_empty() {
            return self.context.check();
        }
        if to.is_host() && from.is_host() {
            self.drain()?;
            return to.copy_on_host(from);
        }
        if to.overlaps(from) {
            let between = Span::whole(&self.context.allocate(to.len())?);
            return self.copy(&between, from).and_then(|()| self.copy(to, &between));
        }
        let len = to.len() as usize;
        match (to.place(), from.place()) {
            (Some(to_place), Some(from_place)) => {
                self.submit_copy(&Op::Copy { to: to_place, from: from_place, bytes: to.len() }, to, from)
            }
            _ if self.is_capture() => Err(not_recordable("a copy of pageable host memory (use page_locked: true)")),
            // SAFETY: a host span is valid while it lives; `HostMemory` says why a race on it does no harm.
            (_, None) => self.upload(to, unsafe { slice::from_raw_parts(from.address as *const u8, len) }),
            // SAFETY: as above.
            (None, _) => self.download(from, unsafe { slice::from_raw_parts_mut(to.address as *mut u8, len) }),
        }
    }

    /// Copies rows. Each span is the [`Rectangle::extent`] of its side.
    pub fn copy_2d(&self, to: &Span, from: &Span, shape: Rectangle) -> Result<()> {
        let Rectangle { width, height, to_pitch, from_pitch } = shape;
        same_length(to.len(), shape.extent(to_pitch)?)?;
        same_length(from.len(), shape.extent(from_pitch)?)?;
        if to.is_empty() || height == 1 || (to_pitch == width && from_pitch == width) {
            return self.copy(to, from);
        }
        let (packed_to, packed_from) =
            (Rectangle { to_pitch: width, ..shape }, Rectangle { from_pitch: width, ..shape });
        if to.is_host() && from.is_host() {
            self.drain()?;
            return to.copy_rows_on_host(from, shape);
        }
        match (to.place(), from.place()) {
            (Some(to_place), Some(from_place)) if !to.overlaps(from) => {
                let op = Op::Copy2D { to: to_place, to_pitch, from: from_place, from_pitch, width, height };
                self.submit_copy(&op, to, from)
            }
            (None, _) | (_, None) if self.is_capture() => self.copy(&to.part(0, 1), &from.part(0, 1)),
            places => {
                // Pageable rows go through page-locked memory, and overlapping ones through the device's.
                let bytes = width * height;
                let between = match places {
                    (Some(_), Some(_)) => Span::whole(&self.context.allocate(bytes)?),
                    _ => Span::host(&HostMemory::page_locked(&self.context, bytes)?, 0, bytes)?,
                };
                self.context.check()?;
                self.copy_2d(&between, from, packed_to).and_then(|()| self.copy_2d(to, &between, packed_from))
            }
        }
    }

    fn submit_copy(&self, op: &Op<'_>, to: &Span, from: &Span) -> Result<()> {
        let device = [to.allocations(), from.allocations()].concat();
        let host = if to.is_host() { to.host_memories() } else { from.host_memories() };
        self.submit(op, Uses { device: &device, host, function: None })
    }

    /// Copies `data` in the stream's order, and returns once it has been read.
    pub fn upload(&self, to: &Span, data: &[u8]) -> Result<()> {
        same_length(to.len(), data.len() as u64)?;
        if to.is_empty() || to.is_host() {
            // SAFETY: the span is only read, while `data` is borrowed.
            return self.copy(to, &unsafe { Span::unknown_host(data.as_ptr() as u64, to.len()) }?);
        }
        if self.is_capture() {
            let kept = HostMemory::page_locked(&self.context, to.len())?;
            kept.write(0, data)?;
            return self.copy(to, &Span::host(&kept, 0, to.len())?);
        }
        if data.len() <= SMALL {
            return self.enqueue(
                to.allocations(),
                |driver, context, stream| driver.upload(context, stream, to.address, data),
                |_| (),
            );
        }
        self.await_turn(to)?;
        if staging::pays(to) {
            return staging::upload(&self.context, to.address, data);
        }
        let queue = self.queue()?;
        let uploaded = host::blocking(|| {
            self.context.call(|driver, context| driver.upload(context, queue.raw, to.address, data))
        })?;
        // The copy may still be in flight, so the ledger must hear of it, and no interrupt may come between.
        queue.enter(|ledger| {
            to.allocations().iter().for_each(|allocation| ledger.hold(allocation, &allocation.held_in))
        });
        uploaded?;
        self.synchronize()
    }

    /// Waits for the stream, and copies into `data`.
    pub fn download(&self, from: &Span, data: &mut [u8]) -> Result<()> {
        same_length(data.len() as u64, from.len())?;
        if from.is_empty() || from.is_host() {
            // SAFETY: the span is used only while `data` is borrowed.
            return self.copy(&unsafe { Span::unknown_host(data.as_mut_ptr() as u64, from.len()) }?, from);
        }
        self.await_turn(from)?;
        if staging::pays(from) {
            return staging::download(&self.context, data, from.address);
        }
        let stream = self.raw();
        host::blocking(|| self.context.call(|driver, context| driver.download(context, stream, data, from.address)))?
    }

    /// Waits until all the work that must come before a use of `span` has ended.
    fn await_turn(&self, span: &Span) -> Result<()> {
        let queue = self.queue()?;
        span.allocations().iter().try_for_each(|allocation| self.order(queue, allocation))?;
        self.drain()
    }

    /// Waits until an operation queued now would start.
    ///
    /// An empty stream counts as idle while the default stream works, yet its next operation would wait for that.
    fn drain(&self) -> Result<()> {
        let queue = self.queue()?;
        if matches!(self.kind, Kind::Own(_)) && !queue.non_blocking && self.context.default_queue.is_pending() {
            return queue.finish(&self.context);
        }
        self.synchronize()
    }

    /// Sets every element of `size` bytes (1, 2 or 4) to the low bytes of `value`.
    pub fn memset(&self, span: &Span, value: u32, size: u8) -> Result<()> {
        let count = span.elements(size)?;
        if span.is_empty() {
            return self.context.check();
        }
        if span.is_host() {
            self.drain()?;
            return span.fill_on_host(value, size);
        }
        let op = Op::Memset { to: span.address, value, size, count };
        self.submit(&op, Uses { device: span.allocations(), ..Uses::default() })
    }

    /// Moves managed memory to a device, or to the host, ahead of its use.
    pub fn prefetch(&self, span: &Span, device: Option<Device>) -> Result<()> {
        if !span.is_managed() {
            return Err(Error::cuda(
                status::INVALID_VALUE,
                "only managed memory can be prefetched; make it with managed: true",
            ));
        }
        if span.is_empty() {
            return self.context.check();
        }
        let op = Op::Prefetch { address: span.address, bytes: span.len(), device: device.map(Device::ordinal) };
        self.submit(&op, Uses { device: span.allocations(), ..Uses::default() })
    }
}

impl Span {
    /// Copies between two host spans of one length, which may overlap. It needs no device.
    pub fn copy_on_host(&self, from: &Self) -> Result<()> {
        same_length(self.len(), from.len())?;
        assert!(self.is_host() && from.is_host());
        let (to, from, len) = (self.address as usize, from.address as usize, self.len() as usize);
        // SAFETY: both are host spans, and the callers below keep within their length.
        let copy = |at: usize, count| unsafe { std::ptr::copy((from + at) as *const u8, (to + at) as *mut u8, count) };
        if len <= SMALL {
            if len > 0 {
                copy(0, len);
            }
            return Ok(());
        }
        let pieces = len.div_ceil(PIECE);
        (0..pieces).try_for_each(|index| {
            let at = PIECE * if to > from { pieces - 1 - index } else { index };
            host::blocking(|| copy(at, PIECE.min(len - at)))
        })
    }

    /// As [`Stream::copy_2d`], between two host spans. It needs no device.
    pub fn copy_rows_on_host(&self, from: &Self, shape: Rectangle) -> Result<()> {
        same_length(self.len(), shape.extent(shape.to_pitch)?)?;
        same_length(from.len(), shape.extent(shape.from_pitch)?)?;
        if self.is_empty() {
            return Ok(());
        }
        if self.overlaps(from) {
            let apart = Self::host(&HostMemory::pageable(from.len())?, 0, from.len())?;
            return apart.copy_on_host(from).and_then(|()| self.copy_rows_on_host(&apart, shape));
        }
        (0..shape.height).try_for_each(|row| {
            if row % 4096 == 4095 {
                host::checkpoint()?;
            }
            self.part(row * shape.to_pitch, shape.width).copy_on_host(&from.part(row * shape.from_pitch, shape.width))
        })
    }

    fn elements(&self, size: u8) -> Result<u64> {
        let width = u64::from(size);
        if !matches!(size, 1 | 2 | 4) || !self.len().is_multiple_of(width) || !self.address.is_multiple_of(width) {
            let message =
                format!("cannot fill {} bytes at {:#x} with elements of {size} bytes", self.len(), self.address);
            return Err(Error::Argument(format!("{message}; elements are 1, 2 or 4 bytes, whole and aligned")));
        }
        Ok(self.len() / width)
    }

    /// As [`Stream::memset`], for a host span. It needs no device.
    pub fn fill_on_host(&self, value: u32, size: u8) -> Result<()> {
        if self.elements(size)? == 0 {
            return Ok(());
        }
        assert!(self.is_host());
        let pattern = &value.to_le_bytes()[..size.into()];
        // SAFETY: a host span is valid while it lives; `HostMemory` says why a race on it does no harm.
        let bytes = unsafe { slice::from_raw_parts_mut(self.address as *mut u8, self.len() as usize) };
        bytes.chunks_mut(PIECE).try_for_each(|piece| {
            host::blocking(|| {
                piece.chunks_exact_mut(pattern.len()).for_each(|element| element.copy_from_slice(pattern))
            })
        })
    }
}
