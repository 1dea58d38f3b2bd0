//! The shape of a pitched copy.

use crate::{Error, Result};

/// In bytes and rows.
#[derive(Clone, Copy, Debug)]
pub struct Rectangle {
    pub width: u64,
    pub height: u64,
    pub to_pitch: u64,
    pub from_pitch: u64,
}

impl Rectangle {
    /// The bytes from the first to the last that the copy touches, on the side with this pitch.
    pub fn extent(&self, pitch: u64) -> Result<u64> {
        let Self { width, height, .. } = *self;
        if pitch < width {
            return Err(Error::Argument(format!("a pitch of {pitch} bytes is less than the width of {width}")));
        }
        if width == 0 || height == 0 {
            return Ok(0);
        }
        let extent = (height - 1).checked_mul(pitch).and_then(|rows| rows.checked_add(width));
        extent.ok_or_else(|| Error::Range(format!("{height} rows with a pitch of {pitch} bytes are too large")))
    }
}
