//! Native code as a stream's work, on the CPU device.
//!
//! Unless a kernel is ahead of it, it has ended when the call returns. Work left in the queue would keep all the memory
//! that it names, and nothing else would run it meanwhile.

#![allow(unsafe_code)]

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use smallvec::SmallVec;

use super::capture::Uses;
use super::work::Stream;
use crate::driver::{HostOp, HostWork, Op, Region, Usage};
use crate::memory::Allocation;
use crate::{Error, Result, host};

/// Work that ends within this time is never broken off, and so loses nothing to an interrupt.
const GRACE: Duration = Duration::from_millis(30);

pub struct HostOperand<'a> {
    pub memory: Option<&'a Arc<Allocation>>,
    /// A range of the allocation that holds all that the work touches.
    pub bytes: Range<usize>,
    pub usage: Usage,
}

fn regions(operands: &[HostOperand<'_>]) -> SmallVec<[Region; 4]> {
    let region = |HostOperand { memory, bytes, usage }: &HostOperand<'_>| {
        let (device, host) = memory.map_or((0, 0), |memory| (memory.address(), memory.host_address()));
        Region { device, host, origin: 0, bytes: bytes.clone(), usage: *usage }
    };
    operands.iter().map(region).collect()
}

fn allocations(operands: &[HostOperand<'_>]) -> SmallVec<[Arc<Allocation>; 4]> {
    operands.iter().filter_map(|operand| operand.memory.cloned()).collect()
}

impl Stream {
    /// Does brief work at once if it has nothing to wait for, and gives whether it has.
    ///
    /// # Safety
    /// The operands must be those that the work was made for, and it must stay within their allocations.
    #[inline]
    pub unsafe fn try_on_host(&self, work: &dyn HostWork, operands: &[HostOperand<'_>]) -> Result<bool> {
        if self.is_capture() || !work.is_brief() {
            return Ok(false);
        }
        let regions = regions(operands);
        // SAFETY: the caller vouches for the regions.
        self.enqueue(
            &allocations(operands),
            |driver, context, raw| unsafe { driver.host_work_try(context, raw, work, &regions) },
            |_| (),
        )
    }

    /// Runs work in the stream's order, or records it. After an interrupt, each byte that it writes is either as it
    /// was, or lost, so that reading it fails.
    ///
    /// # Safety
    /// As for [`Self::try_on_host`].
    pub unsafe fn run_on_host(&self, work: impl HostWork + 'static, operands: &[HostOperand<'_>]) -> Result<()> {
        // SAFETY: the caller makes the same promise.
        if unsafe { self.try_on_host(&work, operands) }? {
            return Ok(());
        }
        let op = Arc::new(HostOp { work: Arc::new(work), regions: regions(operands) });
        // SAFETY: as above.
        unsafe { self.queue_on_host(&op, &allocations(operands)) }
    }

    unsafe fn queue_on_host(&self, op: &Arc<HostOp>, uses: &[Arc<Allocation>]) -> Result<()> {
        if self.is_capture() {
            // SAFETY: it names no host memory, and is no launch.
            return unsafe { self.submit(&Op::Host(op), Uses { device: uses, ..Uses::default() }) };
        }
        let (link, raw) = (&self.context().link, self.raw());
        let advance = || link.call(|driver, context| driver.host_work_advance(context, raw));
        self.enqueue(uses, |_, _, _| Ok(()), |_| ())?;
        // It is queued only once interrupts have been handled, so one that is already due finds nothing begun.
        let ended = host::blocking(|| {
            let start = Instant::now();
            // SAFETY: as above.
            link.call(|driver, context| unsafe { driver.submit(context, raw, &Op::Host(op)) })?;
            while !advance()? {
                if start.elapsed() > GRACE {
                    return Ok(false);
                }
            }
            Ok(true)
        })?;
        self.enter(uses)?;
        let outcome = ended.and_then(|ended| if ended { Ok(()) } else { link.wait_until(advance) });
        if outcome.as_ref().is_err_and(|error| matches!(error, Error::Interrupted)) {
            // Another thread's wait may have finished it, yet the caller must take it as undone.
            let _ = link.call(|driver, context| driver.host_work_lose(context, raw, op));
        }
        outcome
    }
}
