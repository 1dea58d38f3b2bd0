//! A Ruby value as one end of a copy.

use magnus::value::ReprValue;
use magnus::{RString, Ruby, Value};
use sgc_cuda::transfer::Extent;
use sgc_cuda::{Error, Span};

use crate::array::{self, ArrayMemory};
use crate::pointer::{Location, Pointer, Side};
use crate::support::bytes;
use crate::support::error::{Result, expected};

/// Keep it on the stack, where the GC sees the Ruby value in it.
pub enum End {
    String(RString),
    /// Its memory is taken only when the copy is made, after any Ruby code that converting the call's arguments runs.
    Array(Value),
    Pointer(Location),
}

/// A range of an end, and the memory that the copy expects there.
pub struct Part<'a> {
    pub end: &'a End,
    pub offset: u64,
    pub len: u64,
    pub side: Side,
}

impl End {
    pub fn of(ruby: &Ruby, value: Value) -> Result<Self> {
        if let Some(string) = RString::from_value(value) {
            return Ok(Self::String(string));
        }
        if array::is_array(value) {
            return Ok(Self::Array(value));
        }
        let location = Pointer::coerce(ruby, value)?;
        location.map(Self::Pointer).ok_or_else(|| expected("a String, a buffer, a DeviceArray or a pointer", value))
    }

    /// As [`Self::of`], for an end that is written.
    pub fn target(ruby: &Ruby, value: Value) -> Result<Self> {
        let end = Self::of(ruby, value)?;
        if !end.is_position() {
            value.check_frozen()?;
        }
        Ok(end)
    }

    fn is_position(&self) -> bool {
        matches!(self, Self::Pointer(location) if location.element().is_none())
    }

    /// What follows an offset.
    pub fn extent(&self, offset: u64) -> Result<Extent> {
        let len = match self {
            Self::String(string) => Some(string.len() as u64),
            Self::Array(array) => Some(memory_of(*array)?.bytes),
            Self::Pointer(location) => location.remaining()?,
        };
        Ok(Extent { len: len.map(|len| len.saturating_sub(offset)), is_position: self.is_position() })
    }

    pub fn part(&self, offset: u64, len: u64) -> Part<'_> {
        Part { end: self, offset, len, side: Side::Any }
    }
}

fn memory_of(array: Value) -> Result<ArrayMemory> {
    array::memory_of(array)?.ok_or_else(|| expected("a DeviceArray", array))
}

impl Part<'_> {
    /// Its memory, unless it is a String's.
    pub fn span(&self) -> Result<Span> {
        let Self { offset, len, side, .. } = *self;
        match self.end {
            End::Pointer(location) => Ok(location.span(offset, len, side)?),
            End::Array(array) if side != Side::Host => {
                let memory = memory_of(*array)?;
                if offset.checked_add(len).is_none_or(|end| end > memory.bytes) {
                    let total = memory.bytes;
                    let message =
                        format!("{len} bytes at offset {offset} do not fit in a DeviceArray of {total} bytes");
                    return Err(Error::Argument(message).into());
                }
                Ok(Span::device(&memory.allocation, memory.offset + offset, len)?)
            }
            End::Array(_) => {
                Err(Error::Type("expected host memory, got a DeviceArray; check the copy's direction".into()).into())
            }
            End::String(_) => Err(Error::Type("expected device memory or a buffer, got a String".into()).into()),
        }
    }

    pub fn read(&self, read: impl FnOnce(&Span) -> Result<()>) -> Result<()> {
        match self.end {
            End::String(string) if self.side != Side::Device => bytes::with_span(*string, self.offset, self.len, read),
            _ => read(&self.span()?),
        }
    }

    /// The closures are those of [`bytes::write_string`].
    pub fn write(&self, prepare: impl FnOnce() -> Result<()>, write: impl FnOnce(&Span) -> Result<()>) -> Result<()> {
        match self.end {
            End::String(string) if self.side != Side::Device => {
                bytes::write_string(*string, self.offset, self.len, prepare, write)
            }
            _ => write(&self.span()?),
        }
    }
}
