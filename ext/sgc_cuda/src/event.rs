//! A point in a stream that can be waited for and timed.

use std::any::Any;
use std::sync::{Arc, Weak};

use crate::context::{Context, Marker, UNTIMED};
use crate::driver::RawEvent;
use crate::sync::Lock;
use crate::{Error, Result, status};

pub struct Event {
    context: Arc<Context>,
    marker: Marker,
    /// Set while its latest record is one in a graph.
    pub(crate) recorded: Lock<Option<Recorded>>,
}

/// A point in the capture of a graph.
#[derive(Clone)]
pub(crate) struct Recorded {
    pub capture: Weak<dyn Any + Send + Sync>,
    /// The steps that come before it.
    pub steps: Vec<usize>,
}

impl Event {
    pub fn create(context: &Arc<Context>, flags: u32) -> Result<Arc<Self>> {
        let marker = Marker::create(&context.link, flags).map_err(|error| context.explain(error))?;
        Ok(Arc::new(Self { context: context.clone(), marker, recorded: Lock::default() }))
    }

    /// The cheapest kind, which only orders work.
    pub fn untimed(context: &Arc<Context>) -> Result<Arc<Self>> {
        Self::create(context, UNTIMED)
    }

    pub fn context(&self) -> &Arc<Context> {
        &self.context
    }

    pub fn raw(&self) -> RawEvent {
        self.marker.raw
    }

    /// Fails if it only orders the branches of a graph.
    pub(crate) fn check_live(&self) -> Result<()> {
        let message = "an event that was recorded in a capture only orders that graph's branches, and a wait for it or its \
                       time cannot be part of a graph; record it again, before or after the capture";
        if self.recorded.lock().is_some() {
            Err(Error::cuda(status::STREAM_CAPTURE_UNSUPPORTED, message))
        } else {
            Ok(())
        }
    }

    pub fn query(&self) -> Result<bool> {
        self.check_live()?;
        self.marker.is_reached().map_err(|error| self.context.explain(error))
    }

    pub fn synchronize(&self) -> Result<()> {
        self.check_live()?;
        self.marker.wait().map_err(|error| self.context.explain(error))?;
        self.context.sound_alarms()
    }

    pub fn elapsed_ms(&self, stop: &Self) -> Result<f32> {
        stop.context.check()?;
        self.check_live().and(stop.check_live())?;
        if !Arc::ptr_eq(&self.context, &stop.context) {
            self.context.check()?;
            return Err(Error::cuda(status::INVALID_HANDLE, "the two events belong to different contexts"));
        }
        self.context.call(|driver, context| driver.event_elapsed_ms(context, self.raw(), stop.raw())).map_err(|error| {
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
