//! Running host work on the device's memory.

use std::sync::Arc;

use sgc_ptx::{Loss, Memory};
use smallvec::SmallVec;

use super::errors::{Failure, lost_error};
use crate::driver::host_work::{HostWork, Region, Usage};
use crate::{Error, status};

/// Does a slice of the work. Holding `memory` keeps kernels, copies and frees away meanwhile.
///
/// # Safety
/// The regions must be those that the work was made for.
pub unsafe fn step(
    work: &dyn HostWork,
    regions: &[Region],
    progress: &mut usize,
    memory: &mut Memory,
) -> Result<bool, Failure> {
    let (mut starts, mut any_marks) = (SmallVec::<[*mut u8; 8]>::new(), false);
    for region in regions {
        if region.device == 0 {
            starts.push(std::ptr::null_mut());
            continue;
        }
        let gone = || Error::cuda(status::ILLEGAL_ADDRESS, format!("the memory of {} has been freed", work.name()));
        let (bytes, marks) = memory.lend(region.device).ok_or_else(gone)?;
        if let Some(loss) =
            marks.filter(|_| region.usage == Usage::Reads).and_then(|lost| lost.find(region.bytes.clone()))
        {
            return Err(Failure { error: lost_error(&loss), loss: Some(loss) });
        }
        any_marks |= marks.is_some();
        let start = bytes.map_or(region.host as *mut u8, <[u8]>::as_mut_ptr);
        // Only the latest borrow of an allocation may be used.
        starts.iter_mut().filter(|earlier| **earlier == start).for_each(|earlier| *earlier = start);
        starts.push(start);
    }
    starts.iter_mut().zip(regions).for_each(|(start, region)| *start = start.wrapping_add(region.origin));
    // SAFETY: these are the starts of the work's allocations, all live, and `memory` is not used during the call.
    let done = unsafe { work.advance(&starts, progress) };
    for Region { device, bytes, .. } in
        regions.iter().filter(|region| done && region.device != 0 && region.usage != Usage::Reads)
    {
        memory.mark_written(device + bytes.start as u64, bytes.len());
    }
    for region in regions.iter().filter(|region| done && any_marks && region.usage == Usage::WritesAll) {
        if let Some((_, Some(marks))) = memory.lend(region.device) {
            marks.restore(region.bytes.clone());
        }
    }
    Ok(done)
}

/// Marks all that the work writes.
pub fn lose(regions: &[Region], memory: &mut Memory, loss: &Arc<Loss>) {
    for Region { device, bytes, .. } in regions.iter().filter(|region| region.usage != Usage::Reads) {
        memory.lose(device + bytes.start as u64, bytes.len(), loss);
    }
}

/// The loss of what interrupted work would have written.
pub fn interrupted(work: &dyn HostWork) -> Arc<Loss> {
    let reason = format!(
        "this memory was to be written by {}, which was interrupted; compute or fill all of it again before reading it",
        work.name()
    );
    Loss::new(status::LAUNCH_TIMEOUT, reason)
}
