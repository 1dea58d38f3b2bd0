//! Turns at making and resetting primary contexts, of which the driver has one for each device.

use crate::sync::Lock;
use crate::{Device, Error, Result, fork, host};

/// The devices whose primary context is being made or reset, and in which process.
static CHANGING: Lock<Vec<(Device, u32)>> = Lock::new(Vec::new());

/// Runs `change` while no other thread makes or resets the device's primary context.
pub fn change<T: Send>(device: Device, mut change: impl FnMut() -> Result<T> + Send) -> Result<T> {
    let mut outcome = None;
    host::poll(|| {
        let claim = (device, fork::generation());
        {
            let mut changing = CHANGING.lock();
            if changing.contains(&claim) {
                return Ok(false);
            }
            changing.push(claim);
        }
        outcome = Some(change());
        CHANGING.lock().retain(|other| *other != claim);
        Ok(true)
    })?;
    outcome.unwrap_or(Err(Error::Interrupted))
}
