//! Copies and fills among spans of host memory. They need no device.

#![allow(unsafe_code)]

use std::ptr;

use super::host_memory::HostMemory;
use super::rectangle::Rectangle;
use super::span::Span;
use crate::{Result, host};

/// Less than this is not worth letting the host's other threads run for.
const SMALL: u64 = 64 << 10;
/// Memory is moved in pieces of this size, with interrupts handled between them.
pub(crate) const PIECE: u64 = 32 << 20;

/// Runs `work` on each piece of `len` bytes, given by its offset and length.
fn in_pieces(len: u64, backwards: bool, work: impl Fn(usize, usize) + Sync) -> Result<()> {
    if len <= SMALL {
        work(0, len as usize);
        return Ok(());
    }
    let count = len.div_ceil(PIECE);
    for index in 0..count {
        let at = PIECE * if backwards { count - 1 - index } else { index };
        if index > 0 {
            host::give_way()?;
        }
        host::blocking(|| work(at as usize, PIECE.min(len - at) as usize))?;
    }
    Ok(())
}

/// Copies between two spans of one length, which may overlap.
pub fn copy(to: &Span, from: &Span) -> Result<()> {
    to.expect_len(from.len())?;
    if to.is_empty() {
        return Ok(());
    }
    from.check_intact()?;
    let (target, source) = (to.host_range().address, from.host_range().address);
    in_pieces(to.len(), target > source, |at, len| {
        // SAFETY: a span is valid while it lives, and each piece lies inside both.
        unsafe { ptr::copy((source + at) as *const u8, (target + at) as *mut u8, len) }
    })?;
    to.note_written();
    Ok(())
}

/// Copies rows. Each span is the [`Rectangle::extent`] of its side.
pub fn copy_rows(to: &Span, from: &Span, shape: Rectangle) -> Result<()> {
    to.expect_len(shape.extent(shape.to_pitch)?)?;
    from.expect_len(shape.extent(shape.from_pitch)?)?;
    if to.is_empty() {
        return Ok(());
    }
    if to.overlaps(from) {
        let apart = Span::host(&HostMemory::pageable(from.len())?, 0, from.len())?;
        return copy(&apart, from).and_then(|()| copy_rows(to, &apart, shape));
    }
    (0..shape.height).try_for_each(|row| {
        if row % 4096 == 4095 {
            host::checkpoint()?;
        }
        copy(&to.part(row * shape.to_pitch, shape.width), &from.part(row * shape.from_pitch, shape.width))
    })
}

/// Sets every element of `size` bytes (1, 2 or 4) to the low bytes of `value`.
pub fn fill(span: &Span, value: u32, size: u8) -> Result<()> {
    if span.elements(size)? == 0 {
        return Ok(());
    }
    let pattern = value.to_le_bytes()[..size.into()].repeat(4096 / usize::from(size));
    let start = span.host_range().address;
    in_pieces(span.len(), false, |first, len| {
        for at in (first..first + len).step_by(pattern.len()) {
            let count = pattern.len().min(first + len - at);
            // SAFETY: a span is valid while it lives, and these bytes lie inside the piece.
            unsafe { ptr::copy_nonoverlapping(pattern.as_ptr(), (start + at) as *mut u8, count) };
        }
    })?;
    span.note_written();
    Ok(())
}

/// Copies between two spans of one length that do not overlap, without a pause.
///
/// Its streaming stores spare the memory bus the read of each line that they write.
pub(crate) fn copy_past_cache(to: &Span, from: &Span) {
    assert!(to.len() == from.len() && !to.overlaps(from));
    let (len, to, from) = (to.len() as usize, to.host_range().address, from.host_range().address);
    let head = if cfg!(target_arch = "x86_64") { (to.next_multiple_of(64) - to).min(len) } else { len };
    let end = head + (len - head) / 64 * 64;
    for (at, count) in [(0, head), (end, len - end)] {
        // SAFETY: a span is valid while it lives, the two are apart, and both ends lie inside them.
        unsafe { ptr::copy_nonoverlapping((from + at) as *const u8, (to + at) as *mut u8, count) };
    }
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::x86_64::{__m128i, _mm_loadu_si128, _mm_sfence, _mm_stream_si128};
        for line in (head..end).step_by(64) {
            for at in [line, line + 16, line + 32, line + 48] {
                // SAFETY: the 16 bytes lie inside both spans, and the destination is aligned.
                unsafe { _mm_stream_si128((to + at) as *mut __m128i, _mm_loadu_si128((from + at) as *const __m128i)) };
            }
        }
        // SAFETY: SSE is part of x86-64. The fence orders the streaming stores before anything that follows.
        unsafe { _mm_sfence() };
    }
}
