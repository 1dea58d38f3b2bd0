//! Copies between pageable host memory and a device.

#![allow(unsafe_code)]

use super::staging;
use super::work::Stream;
use crate::driver::Driver;
use crate::memory::Span;
use crate::memory::host_copy::PIECE;
use crate::{Result, host};

/// Up to this size the driver takes pageable memory without waiting for the stream.
const SMALL: u64 = 64 << 10;

/// One span is pageable, the other is a device's, and they have one length. The first is done with on return.
pub fn copy(stream: &Stream, to: &Span, from: &Span) -> Result<()> {
    from.check_intact()?;
    if from.is_host() && from.len() <= SMALL {
        // SAFETY: a span is valid while it lives.
        let upload =
            |driver: &dyn Driver, context, raw| unsafe { driver.upload(context, raw, to.address(), from.host_range()) };
        return stream.enqueue(to.allocations(), upload, |_| ());
    }
    let device = if to.is_host() { from } else { to };
    stream.await_turn(device.allocations())?;
    if !staging::copy(to, from)? {
        // Memory of unknown extent goes to the driver whole, so that it is checked before any is copied.
        let piece = if device.allocations().is_empty() { to.len() } else { PIECE };
        for at in (0..to.len()).step_by(piece as usize) {
            let len = piece.min(to.len() - at);
            if at > 0 {
                host::give_way()?;
                stream.await_turn(device.allocations())?;
            }
            copy_through_driver(stream, &to.part(at, len), &from.part(at, len))?;
        }
    }
    to.note_written();
    Ok(())
}

fn copy_through_driver(stream: &Stream, to: &Span, from: &Span) -> Result<()> {
    let (context, raw) = (stream.context(), stream.raw());
    if to.is_host() {
        // SAFETY: a span is valid while it lives.
        let download =
            |driver: &dyn Driver, context| unsafe { driver.download(context, raw, to.host_range(), from.address()) };
        return host::blocking(|| context.call(download))?;
    }
    // SAFETY: as above.
    let upload = |driver: &dyn Driver, context| unsafe { driver.upload(context, raw, to.address(), from.host_range()) };
    let uploaded = host::blocking(|| context.call(upload))?;
    // The copy may still be in flight, so the ledger must hear of it, and no interrupt may come between.
    stream.queue()?.enter(|ledger| to.allocations().iter().for_each(|memory| ledger.hold(memory, &memory.held_in)));
    uploaded.and_then(|()| stream.synchronize())
}
