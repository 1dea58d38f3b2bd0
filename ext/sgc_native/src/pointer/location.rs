//! Where a pointer points, and the checks that each use of it makes.

use std::sync::Arc;

use sgc_cuda::sync::Slot;
use sgc_cuda::{Allocation, Args, Context, DType, Error, HostMemory, MemoryKind, Result, Span, status};

#[derive(Clone, Default)]
pub struct Location {
    pub(super) target: Target,
    /// From the target's start; it wraps, so it may stand for a negative number.
    pub(super) offset: u64,
    /// Set for a `CUDevicePtr`, which is never taken for a host address.
    pub(super) on_device: bool,
    /// Set for a host buffer.
    pub(super) element: Option<DType>,
}

#[derive(Clone, Default)]
pub(super) enum Target {
    #[default]
    Null,
    /// An address that the user vouches for, with the length behind it if another library told.
    Bare {
        base: u64,
        len: Option<u64>,
    },
    Device {
        slot: Arc<Slot<Allocation>>,
        base: u64,
    },
    Host(Arc<HostMemory>),
}

/// Which memory a copy expects on one of its sides.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Host,
    Device,
    Any,
}

fn invalid(message: impl Into<String>) -> Error {
    Error::cuda(status::INVALID_VALUE, message)
}

impl Location {
    pub(super) fn address(&self) -> u64 {
        let base = match &self.target {
            Target::Null => 0,
            Target::Bare { base, .. } | Target::Device { base, .. } => *base,
            Target::Host(memory) if self.on_device => memory.device_address().unwrap_or(memory.address()),
            Target::Host(memory) => memory.address(),
        };
        base.wrapping_add(self.offset)
    }

    pub(super) fn of_slot(slot: Arc<Slot<Allocation>>, offset: u64) -> Self {
        let base = slot.get().map_or(0, |allocation| allocation.address());
        Self { target: Target::Device { slot, base }, offset, ..Self::default() }
    }

    pub fn element(&self) -> Option<DType> {
        self.element
    }

    pub(super) fn allocation(&self) -> Result<Arc<Allocation>> {
        let Target::Device { slot, .. } = &self.target else {
            return Err(invalid(format!("{:#x} is not in device memory that was allocated here", self.address())));
        };
        let allocation = slot.get().ok_or_else(|| invalid("the memory behind this pointer has been freed"))?;
        allocation.check().map(|()| allocation)
    }

    pub(super) fn origin(&self) -> Result<(Arc<Context>, &'static str)> {
        let (context, kind) = match &self.target {
            Target::Host(memory) => {
                let context = memory.context().ok_or_else(|| invalid("pageable host memory has no context"))?;
                (context.clone(), if memory.managed().is_some() { "managed" } else { "host" })
            }
            _ => {
                let allocation = self.allocation()?;
                (
                    allocation.context().clone(),
                    if allocation.kind() == MemoryKind::Managed { "managed" } else { "device" },
                )
            }
        };
        context.check()?;
        if self.remaining()?.is_none_or(|bytes| bytes == 0) {
            return Err(invalid(format!("{:#x} lies outside its allocation", self.address())));
        }
        Ok((context, kind))
    }

    /// The bytes from here to the end of the memory, if that is known.
    pub fn remaining(&self) -> Result<Option<u64>> {
        let len = match &self.target {
            Target::Null => None,
            Target::Bare { len, .. } => *len,
            Target::Device { .. } => Some(self.allocation()?.len()),
            Target::Host(memory) => Some(memory.len()),
        };
        Ok(len.map(|len| len.saturating_sub(self.offset)))
    }

    /// The `len` bytes that start `skip` bytes from here.
    #[allow(unsafe_code)]
    pub fn span(&self, skip: u64, len: u64, side: Side) -> Result<Span> {
        let offset = (self.offset as i64).checked_add_unsigned(skip).unwrap_or(i64::MAX) as u64;
        let wrong_side = |is: &str, wanted: &str| {
            Err(invalid(format!(
                "the copy needs {wanted} memory on this side, and was given {is} memory; check its direction"
            )))
        };
        match &self.target {
            Target::Null if len > 0 => Err(invalid("cannot copy through a null pointer; allocate its memory first")),
            Target::Null => Span::unknown_device(0, 0),
            Target::Device { .. } => {
                let allocation = self.allocation()?;
                if side == Side::Host && allocation.kind() != MemoryKind::Managed {
                    return wrong_side("device", "host");
                }
                Span::device(&allocation, offset, len)
            }
            Target::Host(memory) if side == Side::Device && memory.context().is_none() => {
                wrong_side("pageable host", "device")
            }
            Target::Host(memory) => Span::host(memory, offset, len),
            Target::Bare { len: Some(known), .. } if offset.checked_add(len).is_none_or(|end| end > *known) => {
                Err(Error::Argument(format!(
                    "{len} bytes at offset {} do not fit in memory of {known} bytes",
                    offset as i64
                )))
            }
            Target::Bare { .. } if self.on_device && side == Side::Host => wrong_side("device", "host"),
            Target::Bare { base, .. } if self.on_device || side == Side::Device => {
                Span::unknown_device(base.wrapping_add(offset), len)
            }
            // SAFETY: a host address given as a bare number is the documented case in which the user vouches for it.
            Target::Bare { base, .. } => unsafe { Span::unknown_host(base.wrapping_add(offset), len) },
        }
    }

    /// The address for a kernel's parameter. `args` takes hold of the memory.
    #[inline]
    pub fn for_kernel(&self, args: &mut Args) -> Result<u64> {
        match &self.target {
            Target::Host(memory) => Ok(args.keep_host(memory)?.wrapping_add(self.offset)),
            Target::Device { .. } => {
                args.keep(self.allocation()?);
                Ok(self.address())
            }
            Target::Null | Target::Bare { .. } => Ok(self.address()),
        }
    }
}
