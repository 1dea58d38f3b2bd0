//! The Ruby object of a pointer, and the ways to point it.

use std::cell::{OnceCell, RefCell};
use std::sync::Arc;

use magnus::typed_data::Obj;
use magnus::value::ReprValue;
use magnus::{Integer, Module, RClass, Ruby, TryConvert, Value, method};
use sgc_cuda::memory::registry;
use sgc_cuda::sync::Slot;
use sgc_cuda::{Allocation, Args, DType, Error, Fit, HostMemory, status};

use super::location::{Location, Target};
use crate::context::RbContext;
use crate::support::error::{Result, expected};
use crate::support::{calls, current, scalar, typed};

#[derive(Default)]
#[magnus::wrap(class = "SGC::Native::Pointer", free_immediately)]
pub struct Pointer {
    pub(super) location: RefCell<Location>,
    /// Holds the address for C out-parameters, once `ref` has been asked for.
    cell: OnceCell<Arc<HostMemory>>,
}

impl Pointer {
    /// A `CUDevicePtr` that keeps the memory alive, and raises once the slot is emptied. It fits any pointer type.
    pub fn device_ptr(ruby: &Ruby, slot: Arc<Slot<Allocation>>, offset: u64) -> Result<Value> {
        registry::expose(&slot);
        Self::wrap_device(ruby, Location::of_slot(slot, offset))
    }

    /// As [`Self::device_ptr`], for memory that the registry already knows.
    pub fn registered(ruby: &Ruby, slot: Arc<Slot<Allocation>>) -> Result<Value> {
        Self::wrap_device(ruby, Location::of_slot(slot, 0))
    }

    fn wrap_device(ruby: &Ruby, location: Location) -> Result<Value> {
        let pointer = Self::at(Location { on_device: true, ..location });
        Ok(ruby.obj_wrap_as(pointer, calls::cu_class(ruby, "CUDevicePtr")?).as_value())
    }

    pub fn location(&self) -> Location {
        if let Some(cell) = self.cell.get() {
            let mut held = [0; 8];
            if cell.read(0, &mut held).is_ok() && u64::from_le_bytes(held) != self.location.borrow().address() {
                self.location.replace(Self::find(u64::from_le_bytes(held), None));
            }
        }
        self.location.borrow().clone()
    }

    pub(super) fn at(location: Location) -> Self {
        Self { location: RefCell::new(location), cell: OnceCell::new() }
    }

    /// Points at the cell that holds another pointer's address. What C writes there moves that pointer, unless it
    /// is a buffer.
    fn assign_cell(ruby: &Ruby, this: Obj<Self>, other: &Self) -> Result<Obj<Self>> {
        let fresh = HostMemory::pageable(8)?;
        let location = other.location();
        fresh.write(0, &location.address().to_le_bytes())?;
        let cell = if location.element.is_some() { fresh } else { other.cell.get_or_init(|| fresh).clone() };
        Self::set(ruby, this, Location { target: Target::Host(cell), ..Location::default() })?;
        Ok(this)
    }

    /// Points it elsewhere. A buffer never moves, as views of its memory rely on it to keep that alive.
    pub(super) fn set(ruby: &Ruby, this: Obj<Self>, location: Location) -> Result<()> {
        this.check_frozen()?;
        if this.location().element.is_some() {
            return Err(Error::Type(
                "a buffer owns its memory, and cannot be pointed elsewhere; use a MemoryPointer".into(),
            )
            .into());
        }
        let on_device = this.is_kind_of(calls::cu_class(ruby, "CUDevicePtr")?);
        // An address taken from a device pointer stays one.
        let on_device = on_device || (location.on_device && !matches!(location.target, Target::Host(_)));
        let location = Location { on_device, ..location };
        if let Some(cell) = this.cell.get() {
            if location.element.is_some() {
                return Err(Error::Type("this pointer is in use, and cannot become a buffer".into()).into());
            }
            cell.write(0, &location.address().to_le_bytes())?;
        }
        this.location.replace(location);
        Ok(())
    }

    /// Takes nil, an Integer, or another pointer and a distance from it.
    fn assign(ruby: &Ruby, this: Obj<Self>, source: Value, distance: Value) -> Result<Obj<Self>> {
        let distance = scalar::encode(distance, DType::Int64, Fit::Exact)?;
        let location = match Integer::from_value(source) {
            _ if source.is_nil() => Location::default(),
            Some(_) => Self::find(scalar::size(source, "an address")?, None),
            None => Self::coerce(ruby, source)?.ok_or_else(|| expected("nil, an Integer or a pointer", source))?,
        };
        let mut location = Location { offset: location.offset.wrapping_add(distance), element: None, ..location };
        // Offsetting a null pointer was the original API's only way from a number to a `CUDevicePtr`.
        if matches!(location.target, Target::Null)
            && let Some((slot, base)) = registry::find(location.offset)
        {
            location = Location::of_slot(slot, location.offset - base);
        }
        Self::set(ruby, this, location)?;
        Ok(this)
    }

    fn find(address: u64, len: Option<u64>) -> Location {
        match registry::find(address) {
            Some((slot, base)) => Location::of_slot(slot, address - base),
            None if address == 0 => Location::default(),
            None => Location { target: Target::Bare { base: address, len }, ..Location::default() },
        }
    }

    /// Where a value points: one of our pointers, anything with `#ptr`, or a pointer of ffi or fiddle.
    pub fn coerce(ruby: &Ruby, value: Value) -> Result<Option<Location>> {
        if let Some(pointer) = typed::inside::<Self>(&value) {
            return Ok(Some(pointer.location()));
        }
        let foreign = calls::foreign_pointer(ruby, value)?;
        if let Some(pointer) = typed::inside::<Self>(&foreign) {
            return Ok(Some(Location { element: None, ..pointer.location() }));
        }
        Ok(Option::<(u64, Option<u64>)>::try_convert(foreign)?.map(|(address, len)| Self::find(address, len)))
    }

    fn kernel_address(&self) -> Result<u64> {
        Ok(self.location().for_kernel(&mut Args::new())?)
    }

    fn allocate_device(ruby: &Ruby, this: Obj<Self>, bytes: Value) -> Result<()> {
        let bytes = scalar::size(bytes, "the number of bytes")?;
        Self::set(ruby, this, this.location())?;
        Self::set(ruby, this, Location::of_slot(registry::allocate(&current::context(ruby)?, bytes)?, 0))
    }

    fn free_device(ruby: &Ruby, this: Obj<Self>) -> Result<()> {
        this.check_frozen()?;
        let location = this.location();
        match &location.target {
            Target::Null if location.offset == 0 => return Ok(()),
            Target::Device { slot, .. } => registry::free(slot, location.address())?,
            _ => {
                let message = format!("cannot free {:#x}: it did not come from malloc", location.address());
                return Err(Error::cuda(status::INVALID_VALUE, message).into());
            }
        }
        Self::set(ruby, this, Location::default())
    }

    /// The memory's context, and :device, :managed or :host.
    fn origin(ruby: &Ruby, this: &Self) -> Result<(RbContext, magnus::Symbol)> {
        let (context, kind) = this.location().origin()?;
        Ok((RbContext::of(context), ruby.to_symbol(kind)))
    }

    /// Points at the host's side of another pointer's page-locked or managed memory.
    fn assign_host_side(ruby: &Ruby, this: Obj<Self>, other: &Self) -> Result<Obj<Self>> {
        let location = other.location();
        let memory = match location.target {
            Target::Host(memory) => memory,
            _ => HostMemory::of_managed(location.allocation()?)?,
        };
        Self::set(
            ruby,
            this,
            Location { target: Target::Host(memory), offset: location.offset, ..Location::default() },
        )?;
        Ok(this)
    }
}

pub fn init(class: RClass) -> std::result::Result<(), magnus::Error> {
    class.define_private_method("native_address", method!(|this: &Pointer| this.location().address(), 0))?;
    class.define_private_method("kernel_address", method!(Pointer::kernel_address, 0))?;
    class.define_private_method("point_to", method!(Pointer::assign, 2))?;
    class.define_private_method("point_to_host_side", method!(Pointer::assign_host_side, 1))?;
    class.define_private_method("point_to_cell", method!(Pointer::assign_cell, 1))?;
    class.define_private_method("allocate_device", method!(Pointer::allocate_device, 1))?;
    class.define_private_method("free_device", method!(Pointer::free_device, 0))?;
    class.define_private_method("origin", method!(Pointer::origin, 0))
}
