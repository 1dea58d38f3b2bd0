//! What is fixed for the life of a context.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::compile::Target;
use crate::driver::{self, attribute};
use crate::{Device, Result, settings};

pub struct Facts {
    /// Never reused.
    pub id: u64,
    pub target: Target,
    pub multiprocessors: u32,
    pub total_memory: u64,
    /// Whether each launch waits for its kernel.
    pub launch_blocking: bool,
}

static NEXT_ID: AtomicU64 = AtomicU64::new(1);

impl Facts {
    pub fn of_host(total_memory: u64) -> Self {
        let id = NEXT_ID.fetch_add(1, Relaxed);
        Self { id, target: Target::Cpu, multiprocessors: 1, total_memory, launch_blocking: false }
    }

    pub fn of(device: Device) -> Result<Self> {
        let (major, minor) = device.compute_capability()?;
        Ok(Self {
            id: NEXT_ID.fetch_add(1, Relaxed),
            target: if driver::gpu_selected()? { Target::Gpu { major, minor } } else { Target::Cpu },
            multiprocessors: device.attribute(attribute::MULTIPROCESSORS)?.unsigned_abs(),
            total_memory: device.total_memory()?,
            launch_blocking: settings().launch_blocking,
        })
    }
}
