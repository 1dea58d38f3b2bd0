//! A device, and its primary context.

use std::sync::Arc;

use crate::driver::Driver;
use crate::{Context, Error, Result, status};

/// The numbers of the device attributes that this crate reads.
pub(crate) mod attribute {
    pub const MAX_BLOCK_DIM_X: u32 = 2;
    pub const MAX_GRID_DIM_X: u32 = 5;
    pub const MULTIPROCESSORS: u32 = 16;
    pub const MAJOR: u32 = 75;
    pub const MINOR: u32 = 76;
    pub const CONCURRENT_MANAGED_ACCESS: u32 = 89;
    pub const MAX_SHARED_OPT_IN: u32 = 97;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Device(i32);

impl Device {
    pub fn count() -> Result<i32> {
        crate::driver()?.device_count()
    }

    pub fn get(ordinal: i32) -> Result<Self> {
        let count = Self::count()?;
        if (0..count).contains(&ordinal) {
            return Ok(Self(ordinal));
        }
        let message = format!("there is no device {ordinal}; the devices are numbered 0 to {}", count - 1);
        Err(Error::cuda(status::INVALID_DEVICE, message))
    }

    pub fn ordinal(self) -> i32 {
        self.0
    }

    pub fn name(self) -> Result<String> {
        self.ask(|driver, device| driver.device_name(device))
    }

    pub fn attribute(self, attribute: u32) -> Result<i32> {
        self.ask(|driver, device| driver.device_attribute(device, attribute))
    }

    pub fn compute_capability(self) -> Result<(i32, i32)> {
        Ok((self.attribute(attribute::MAJOR)?, self.attribute(attribute::MINOR)?))
    }

    pub fn total_memory(self) -> Result<u64> {
        self.ask(|driver, device| driver.device_memory(device))
    }

    pub fn can_access_peer(self, peer: Self) -> Result<bool> {
        Ok(self != peer && self.ask(|driver, device| driver.device_can_access_peer(device, peer.0))?)
    }

    pub fn set_flags(self, flags: u32) -> Result<()> {
        self.ask(|driver, device| driver.device_set_flags(device, flags))
    }

    /// The context that the runtime API and the new methods share, made on first use and after a reset.
    pub fn primary_context(self) -> Result<Arc<Context>> {
        Context::primary(self)
    }

    /// Destroys the primary context, if there is one.
    pub fn reset(self) -> Result<()> {
        Context::active_primary(self).map_or(Ok(()), |context| context.destroy())
    }

    fn ask<T>(self, question: impl FnOnce(&dyn Driver, i32) -> Result<T>) -> Result<T> {
        question(crate::driver()?, self.0)
    }
}
