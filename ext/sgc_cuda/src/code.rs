//! An image that the driver has loaded. Its kernels, its variables and queued work each keep it loaded.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use foldhash::HashMap;

use crate::context::{Context, Garbage, HeldIn, Resource};
use crate::driver::{Loading, RawModule, RawTexRef};
use crate::pressure::{HOST_PRESSURE, MODULE_WEIGHT};
use crate::sync::Lock;
use crate::{Error, Result, host, status};

pub struct Code {
    pub context: Arc<Context>,
    pub raw: RawModule,
    /// The CUDA C that it was compiled from.
    pub source: Option<Arc<str>>,
    /// The memory that each texture reference is bound to.
    pub bound: Lock<HashMap<RawTexRef, Resource>>,
    pub held_in: HeldIn,
    unloaded: AtomicBool,
}

impl Code {
    /// Also gives what the driver's compiler said.
    ///
    /// # Safety
    /// As for [`crate::driver::Driver::module_load`].
    #[allow(unsafe_code)]
    pub unsafe fn load(
        context: &Arc<Context>,
        loading: Loading,
        source: Option<Arc<str>>,
    ) -> Result<(Arc<Self>, String)> {
        HOST_PRESSURE.relieve(MODULE_WEIGHT, || Ok(()))?;
        // A GPU's driver may wait for running kernels before it loads code, and no interrupt would reach it there.
        if context.is_gpu() {
            context.finish_work()?;
        }
        context.tidy()?;
        // SAFETY: the caller meets the same contract.
        let (raw, log) = host::blocking(|| context.call(|driver, raw| unsafe { driver.module_load(raw, &loading) }))??;
        HOST_PRESSURE.add(MODULE_WEIGHT);
        let (bound, held_in, unloaded) = Default::default();
        Ok((Arc::new(Self { context: context.clone(), raw, source, bound, held_in, unloaded }), log))
    }

    /// Makes its kernels and variables fail from now on.
    pub fn unload(&self) {
        self.unloaded.store(true, SeqCst);
    }

    #[inline]
    pub fn check(&self) -> Result<()> {
        self.context.check()?;
        if self.unloaded.load(SeqCst) { Err(unloaded()) } else { Ok(()) }
    }
}

#[cold]
fn unloaded() -> Error {
    Error::cuda(status::INVALID_HANDLE, "the module has been unloaded; load it again")
}

impl Drop for Code {
    fn drop(&mut self) {
        HOST_PRESSURE.remove(MODULE_WEIGHT);
        self.context.discard(Garbage::Module(self.raw));
    }
}
