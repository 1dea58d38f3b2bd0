//! A point in a stream that can be waited for and timed.

use std::sync::Arc;

use crate::driver::RawEvent;
use crate::{Context, Error, Result, status};

const DISABLE_TIMING: u32 = 2;

pub struct Event {
    context: Arc<Context>,
    raw: RawEvent,
}

impl Event {
    pub fn create(context: &Arc<Context>, flags: u32) -> Result<Arc<Self>> {
        let raw = context.call(|driver, raw| driver.event_create(raw, flags))?;
        Ok(Arc::new(Self { context: context.clone(), raw }))
    }

    /// The cheapest kind, which only orders work.
    pub(crate) fn untimed(context: &Arc<Context>) -> Result<Arc<Self>> {
        Self::create(context, DISABLE_TIMING)
    }

    pub fn context(&self) -> &Arc<Context> {
        &self.context
    }

    pub fn raw(&self) -> RawEvent {
        self.raw
    }

    pub fn query(&self) -> Result<bool> {
        self.context.call(|driver, context| driver.event_query(context, self.raw))
    }

    pub fn synchronize(&self) -> Result<()> {
        if self.query()? { Ok(()) } else { self.context.wait_until(|| self.query()) }
    }

    pub fn elapsed_ms(&self, stop: &Self) -> Result<f32> {
        stop.context.check()?;
        if !Arc::ptr_eq(&self.context, &stop.context) {
            self.context.check()?;
            return Err(Error::cuda(status::INVALID_HANDLE, "the two events belong to different contexts"));
        }
        self.context.call(|driver, context| driver.event_elapsed_ms(context, self.raw, stop.raw)).map_err(|error| {
            match error.status() {
                Some(status::NOT_READY) => {
                    error.reworded(|_| "an event is not reached yet; synchronize it first".into())
                }
                Some(status::INVALID_HANDLE) => {
                    error.reworded(|cause| format!("{cause}; both events must be recorded, and made with timing"))
                }
                _ => error,
            }
        })
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        if let Ok(driver) = self.context.enter() {
            let _ = driver.event_destroy(self.context.raw(), self.raw);
        }
    }
}
