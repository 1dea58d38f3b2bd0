//! `CUEvent`.

use std::sync::Arc;

use magnus::{Module, Object, Ruby, Value, function, method};
use sgc_cuda::Event;

use crate::stream::{self, RbStream};
use crate::support::error::Result;
use crate::support::handle::{Handle, define_handle};
use crate::support::{classes, current, scalar};

#[derive(Default)]
#[magnus::wrap(class = "SGC::CU::CUEvent", free_immediately)]
pub struct RbEvent(Handle<Arc<Event>>);

impl RbEvent {
    pub fn get(&self) -> Result<Arc<Event>> {
        self.0.get("this CUEvent is new or destroyed; use CUEvent.create")
    }

    fn create(ruby: &Ruby, this: &Self, flags: Value) -> Result<()> {
        let flags = scalar::number(flags, "flags")?;
        this.0.replace(Some(Event::create(&current::context(ruby)?, flags)?));
        Ok(())
    }

    fn destroy(&self) -> Result<()> {
        let event = self.get()?;
        self.0.replace(None);
        Ok(event.context().check()?)
    }

    fn record(ruby: &Ruby, this: &Self, stream: Value) -> Result<()> {
        let event = this.get()?;
        Ok(stream::original(ruby, stream, event.context())?.record(&event)?)
    }

    fn synchronize(&self) -> Result<()> {
        Ok(self.get()?.synchronize()?)
    }

    fn query(&self) -> Result<bool> {
        Ok(self.get()?.query()?)
    }

    fn hold_back(&self, stream: &RbStream) -> Result<()> {
        Ok(stream.get()?.wait(&*self.get()?)?)
    }

    fn elapsed_ms(&self, stop: &Self) -> Result<f64> {
        Ok(self.get()?.elapsed_ms(&*stop.get()?)?.into())
    }
}

pub fn init(ruby: &Ruby) -> std::result::Result<(), magnus::Error> {
    classes::native(ruby)?.define_singleton_method("elapsed_ms", function!(RbEvent::elapsed_ms, 2))?;
    classes::native(ruby)?.define_singleton_method("wait_event", function!(RbEvent::hold_back, 2))?;
    let class = define_handle!(ruby, "CUEvent", RbEvent);
    class.define_private_method("native_create", method!(RbEvent::create, 1))?;
    class.define_private_method("native_destroy", method!(RbEvent::destroy, 0))?;
    class.define_private_method("native_record", method!(RbEvent::record, 1))?;
    class.define_private_method("native_synchronize", method!(RbEvent::synchronize, 0))?;
    class.define_private_method("native_query", method!(RbEvent::query, 0))?;
    class.define_private_method("native_handle", method!(|this: &RbEvent| this.0.peek().map_or(0, |e| e.raw().0), 0))
}
