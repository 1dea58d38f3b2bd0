//! A device.

use crate::driver::{self, Driver, attribute};
use crate::{Error, Result, status};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Device(i32);

impl Device {
    /// That of the host's own context, which no driver lists.
    pub(crate) const HOST: Self = Self(-1);

    pub fn count() -> Result<i32> {
        driver::chosen()?.device_count()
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

    fn ask<T>(self, question: impl FnOnce(&dyn Driver, i32) -> Result<T>) -> Result<T> {
        question(driver::chosen()?, self.0)
    }
}
