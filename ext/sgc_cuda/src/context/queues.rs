//! A context's view of all its streams: waiting for them, and explaining their faults.

use std::sync::Arc;

use super::{Queue, Stream};
use crate::{Context, Error, Result, host, status};

impl Context {
    pub fn default_stream(self: &Arc<Self>) -> Stream {
        Stream::live(self.clone(), None)
    }

    /// Waits for the work of every stream.
    pub fn synchronize(&self) -> Result<()> {
        self.finish_queues()?;
        if self.is_idle()? {
            host::blocking(|| self.call(|driver, raw| driver.context_synchronize(raw)))??;
            self.sweep()?;
        }
        Ok(())
    }

    pub(crate) fn finish_queues(&self) -> Result<()> {
        self.check()?;
        for queue in self.all_queues() {
            if let Some(context) = queue.context().filter(|_| queue.is_pending())
                && !queue.query(self)?
            {
                queue.finish(&context)?;
            }
        }
        Ok(())
    }

    /// Whether no stream has work. On the way it lets go of what finished work held, and of unused streams.
    pub(crate) fn is_idle(&self) -> Result<bool> {
        let mut idle = true;
        for queue in self.all_queues() {
            idle &= !queue.is_pending() || queue.query(self)?;
        }
        let unused: Vec<_> =
            self.queues.lock().extract_if(.., |queue| Arc::strong_count(queue) == 1 && !queue.is_pending()).collect();
        drop(unused);
        Ok(idle)
    }

    /// Whether a stream that is ordered with the default one has work.
    pub(super) fn blocking_streams_busy(&self) -> Result<bool> {
        let pending = |queue: &&Arc<Queue>| !queue.non_blocking && queue.is_pending();
        let queues: Vec<_> = self.queues.lock().iter().filter(pending).cloned().collect();
        queues.iter().try_fold(false, |busy, queue| Ok(!queue.query(self)? || busy))
    }

    /// Polls until `done`. If the user breaks the wait off, a device that can stop its kernels does so.
    pub(crate) fn wait_until(&self, done: impl FnMut() -> Result<bool> + Send) -> Result<()> {
        host::poll(done).inspect_err(|error| {
            if let (Error::Interrupted, Ok(driver)) = (error, self.enter()) {
                driver.context_abandon(self.raw());
            }
        })
    }

    /// A GPU reports a kernel's fault in whichever call comes next, and says nothing of the kernel.
    #[cold]
    pub(crate) fn explain(&self, error: Error) -> Error {
        if !self.is_gpu() || !error.status().is_some_and(status::is_kernel_fault) {
            return error;
        }
        let names: Vec<_> = self.all_queues().iter().flat_map(|queue| queue.unfinished_launches()).collect();
        let launches = if names.is_empty() { "none known".into() } else { names.join(", ") };
        error.reworded(|cause| {
            format!(
                "a kernel faulted: {cause}. Recent launches, oldest first: {launches}. The context is lost, and the \
                 GPU is safe to use again only in a new process. Set SGC_LAUNCH_BLOCKING=1 to raise at the faulty \
                 launch, or SGC_DEVICE=cpu to learn the thread and source line"
            )
        })
    }

    fn all_queues(&self) -> Vec<Arc<Queue>> {
        let mut queues = self.queues.lock().clone();
        queues.push(self.default_queue.clone());
        queues
    }
}
