//! All the streams of a context.

use std::sync::Arc;

use super::link::Link;
use super::queue::Queue;
use crate::Result;
use crate::driver::{NON_BLOCKING, RawStream};
use crate::sync::Lock;

pub struct Queues {
    link: Arc<Link>,
    pub default: Arc<Queue>,
    /// Each stays until its work has ended and no handle is left.
    others: Lock<Vec<Arc<Queue>>>,
}

impl Queues {
    pub fn new(link: &Arc<Link>) -> Self {
        let default = Arc::new(Queue::new(link, RawStream::DEFAULT, false));
        Self { link: link.clone(), default, others: Lock::default() }
    }

    pub fn create(&self, flags: u32, priority: i32) -> Result<Arc<Queue>> {
        self.are_idle()?;
        let raw = self.link.call(|driver, context| driver.stream_create(context, flags, priority))?;
        let queue = Arc::new(Queue::new(&self.link, raw, flags & NON_BLOCKING != 0));
        self.others.lock().push(queue.clone());
        Ok(queue)
    }

    /// Waits for the work now in every stream.
    pub fn finish(&self) -> Result<()> {
        self.link.check()?;
        for queue in self.all() {
            if queue.is_pending() && !queue.query()? {
                queue.finish()?;
            }
        }
        Ok(())
    }

    /// Whether no stream has work. On the way it lets go of what finished work held, and of unused streams.
    pub fn are_idle(&self) -> Result<bool> {
        let mut idle = true;
        for queue in self.all() {
            idle &= !queue.is_pending() || queue.query()?;
        }
        let is_unused = |queue: &mut Arc<Queue>| Arc::strong_count(queue) == 1 && !queue.is_pending();
        let unused: Vec<_> = self.others.lock().extract_if(.., is_unused).collect();
        drop(unused);
        Ok(idle)
    }

    /// Whether a stream that is ordered with the default one has work.
    pub fn blocking_ones_are_busy(&self) -> Result<bool> {
        let pending = |queue: &&Arc<Queue>| !queue.non_blocking && queue.is_pending();
        let queues: Vec<_> = self.others.lock().iter().filter(pending).cloned().collect();
        queues.iter().try_fold(false, |busy, queue| Ok(!queue.query()? || busy))
    }

    /// The kernels that may be running.
    pub fn unfinished_launches(&self) -> Vec<Arc<str>> {
        self.all().iter().flat_map(|queue| queue.unfinished_launches()).collect()
    }

    /// Lets go of everything, once the driver has destroyed the context.
    pub fn clear(&self) {
        let others = std::mem::take(&mut *self.others.lock());
        others.iter().chain([&self.default]).for_each(|queue| queue.retire_all());
    }

    fn all(&self) -> Vec<Arc<Queue>> {
        let mut queues = self.others.lock().clone();
        queues.push(self.default.clone());
        queues
    }
}
