//! An event of the driver.

use std::sync::Arc;

use super::link::Link;
use crate::Result;
use crate::driver::RawEvent;

/// The flag of the cheapest kind, which only orders work.
pub const UNTIMED: u32 = 2;

pub struct Marker {
    link: Arc<Link>,
    pub raw: RawEvent,
}

impl Marker {
    pub fn create(link: &Arc<Link>, flags: u32) -> Result<Self> {
        let raw = link.call(|driver, context| driver.event_create(context, flags))?;
        Ok(Self { link: link.clone(), raw })
    }

    pub fn is_reached(&self) -> Result<bool> {
        self.link.call(|driver, context| driver.event_query(context, self.raw))
    }

    pub fn wait(&self) -> Result<()> {
        if self.is_reached()? { Ok(()) } else { self.link.wait_until(|| self.is_reached()) }
    }
}

impl Drop for Marker {
    fn drop(&mut self) {
        self.link.release(|driver, context| driver.event_destroy(context, self.raw));
    }
}
