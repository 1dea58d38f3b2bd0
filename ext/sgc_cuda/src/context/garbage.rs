//! The frees that must wait for an idle device, which a `Drop` must not do.

use super::link::Link;
use crate::driver::{MemoryKind, RawModule};
use crate::fork::Withheld;
use crate::pressure::MODULE_WEIGHT;
use crate::sync::Lock;
use crate::{Result, host};

pub enum Garbage {
    Memory { address: u64, bytes: u64, kind: MemoryKind },
    PageLocked(Withheld),
    Module(RawModule),
}

impl Garbage {
    fn weight(&self) -> u64 {
        match self {
            Self::Memory { bytes, .. } => *bytes,
            Self::PageLocked(pages) => pages.bytes() as u64,
            Self::Module(_) => MODULE_WEIGHT,
        }
    }
}

#[derive(Default)]
pub struct Pile(Lock<Contents>);

#[derive(Default)]
struct Contents {
    waiting: Vec<Garbage>,
    /// What the driver refused to release. It goes with the context; until then the driver may still know its pages.
    stuck: Vec<Garbage>,
    /// Whether the driver has let go of everything.
    ended: bool,
}

impl Pile {
    pub fn add(&self, garbage: Garbage) {
        let mut contents = self.0.lock();
        if !contents.ended {
            contents.waiting.push(garbage);
        }
    }

    pub fn weight(&self) -> u64 {
        self.0.lock().waiting.iter().map(Garbage::weight).sum()
    }

    /// Releases it all. The device should be idle.
    pub fn sweep(&self, link: &Link) -> Result<()> {
        if self.0.lock().waiting.is_empty() {
            return Ok(());
        }
        host::blocking(|| {
            link.call(|driver, context| {
                loop {
                    let Some(garbage) = self.0.lock().waiting.pop() else { return Ok(()) };
                    let released = match &garbage {
                        Garbage::Memory { address, bytes, kind } => {
                            driver.memory_free(context, *address, *bytes, *kind)
                        }
                        Garbage::PageLocked(pages) => driver.host_unregister(context, pages.address()),
                        Garbage::Module(module) => driver.module_unload(context, *module),
                    };
                    if released.is_err() {
                        self.0.lock().stuck.push(garbage);
                        return released;
                    }
                }
            })
        })?
    }

    /// Drops it all, and whatever comes later, once the driver has destroyed the context.
    pub fn end(&self) {
        *self.0.lock() = Contents { ended: true, ..Contents::default() };
    }
}
