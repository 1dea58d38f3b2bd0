//! Taking turns at overwriting memory.
//!
//! Queuing work can let other threads run, so a short lock cannot cover it. Evaluating needs none: two threads may
//! compute one value, and the first to finish keeps it. But a thread that overwrites memory must know that nothing
//! else will move or read it meanwhile.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use sgc_cuda::{Result, fork, host};

/// The holder's number above its process's fork generation, or 0.
static HOLDER: AtomicU64 = AtomicU64::new(0);

/// A thread may take it again, as a signal handler would. Waiting for it can be interrupted.
pub struct Turn {
    is_outermost: bool,
}

impl Turn {
    pub fn take() -> Result<Self> {
        let generation = u64::from(fork::generation() as u16);
        let caller = host::caller();
        let me = (caller.task.unwrap_or(caller.thread) + 1) << 16 | generation;
        if HOLDER.load(SeqCst) == me {
            return Ok(Self { is_outermost: false });
        }
        // A holder from before a fork does not exist in this process.
        let is_free = |holder: u64| holder == 0 || holder & 0xffff != generation;
        while HOLDER.fetch_update(SeqCst, SeqCst, |holder| is_free(holder).then_some(me)).is_err() {
            host::poll(|| Ok(is_free(HOLDER.load(SeqCst))))?;
        }
        Ok(Self { is_outermost: true })
    }

    #[inline]
    pub fn is_free() -> bool {
        HOLDER.load(SeqCst) == 0
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        if self.is_outermost {
            HOLDER.store(0, SeqCst);
        }
    }
}
