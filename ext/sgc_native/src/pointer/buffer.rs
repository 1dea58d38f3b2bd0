//! The elements of a host buffer.

use std::sync::Arc;

use magnus::typed_data::Obj;
use magnus::value::ReprValue;
use magnus::{Integer, Module, RArray, RClass, RString, Ruby, Symbol, TryConvert, Value, method};
use sgc_cuda::{DType, Error, Fit, HostMemory, Stream, host, status};

use super::location::{Location, Target};
use super::object::Pointer;
use crate::support::error::{Result, describe};
use crate::support::{bytes, calls, current, scalar, typed};

/// Fewer bytes than this are copied without releasing the GVL.
const SMALL: usize = 1 << 20;

/// The memory and element type of any host buffer.
pub fn host_buffer(value: Value) -> Option<(Arc<HostMemory>, DType)> {
    typed::inside::<Pointer>(&value)?.elements().ok()
}

/// Bytes wrap, as the original's did.
fn fit(dtype: DType) -> Fit {
    if dtype == DType::Int8 { Fit::Wrap } else { Fit::Truncate }
}

fn buffer_location(memory: Arc<HostMemory>, dtype: DType) -> Location {
    Location { target: Target::Host(memory), element: Some(dtype), ..Location::default() }
}

impl Pointer {
    /// A buffer of one of the typed classes under `SGC::CU`.
    pub fn buffer(ruby: &Ruby, class: &str, memory: Arc<HostMemory>) -> Result<Value> {
        let class = calls::cu_class(ruby, class)?;
        let location = buffer_location(memory, scalar::dtype(calls::element_type(class)?)?);
        Ok(ruby.obj_wrap_as(Self::at(location), class).as_value())
    }

    pub(super) fn elements(&self) -> Result<(Arc<HostMemory>, DType)> {
        match &*self.location.borrow() {
            Location { target: Target::Host(memory), element: Some(dtype), .. } => Ok((memory.clone(), *dtype)),
            _ => Err(Error::cuda(status::INVALID_HANDLE, "this buffer has no memory; make buffers with new").into()),
        }
    }

    fn allocate_host(ruby: &Ruby, this: Obj<Self>, dtype: Value, count: Value, kind: Symbol) -> Result<()> {
        let (dtype, count) = (scalar::dtype(dtype)?, scalar::size(count, "the number of elements")?);
        let bytes = count.saturating_mul(dtype.size() as u64);
        let memory = match &*kind.name()? {
            "page_locked" => HostMemory::page_locked(&current::context(ruby)?, bytes),
            "managed" => Stream::default_of(&current::context(ruby)?).managed_zeros(bytes),
            _ => HostMemory::pageable(bytes),
        }?;
        Self::set(ruby, this, buffer_location(memory, dtype))
    }

    fn count(&self) -> Result<u64> {
        self.elements().map(|(memory, dtype)| memory.len() / dtype.size() as u64)
    }

    fn kind(ruby: &Ruby, this: &Self) -> Result<Symbol> {
        let (memory, _) = this.elements()?;
        let unmanaged = if memory.is_page_locked() { "page_locked" } else { "pageable" };
        Ok(ruby.to_symbol(if memory.managed().is_some() { "managed" } else { unmanaged }))
    }

    /// The byte offset of an element.
    fn element_offset(&self, index: Value) -> Result<u64> {
        let (memory, dtype) = self.elements()?;
        let count = memory.len() / dtype.size() as u64;
        match Integer::try_convert(index)?.to_u64() {
            Ok(index) if index < count => Ok(index * dtype.size() as u64),
            _ => Err(Error::Index(format!("index {} is outside the buffer's 0...{count}", describe(index))).into()),
        }
    }

    fn get(ruby: &Ruby, this: &Self, index: Value) -> Result<Value> {
        let (memory, dtype) = this.elements()?;
        let mut bytes = [0; 16];
        memory.read(this.element_offset(index)?, &mut bytes[..dtype.size()])?;
        Ok(scalar::decode(ruby, dtype, &bytes))
    }

    fn put(this: Obj<Self>, index: Value, value: Value) -> Result<()> {
        this.check_frozen()?;
        let (memory, dtype) = this.elements()?;
        let offset = this.element_offset(index)?;
        Ok(memory.write(offset, &scalar::encode(value, dtype, fit(dtype))?.to_le_bytes()[..dtype.size()])?)
    }

    /// Fills a buffer that no queued work can be using yet.
    fn fill(this: Obj<Self>, binary: RString) -> Result<Obj<Self>> {
        this.check_frozen()?;
        let (memory, _) = this.elements()?;
        bytes::with_string(binary, |bytes| match bytes.len() {
            ..SMALL => memory.write(0, bytes),
            _ => host::blocking(|| memory.write(0, bytes))?,
        })?;
        Ok(this)
    }

    /// The bytes that the values would have in this buffer.
    fn pack(ruby: &Ruby, this: &Self, values: RArray) -> Result<RString> {
        let (_, dtype) = this.elements()?;
        let mut packed = Vec::new();
        scalar::pack(values, dtype, fit(dtype), &mut packed)?;
        Ok(ruby.str_from_slice(&packed))
    }
}

pub fn init(class: RClass) -> std::result::Result<(), magnus::Error> {
    class.define_private_method("allocate_host", method!(Pointer::allocate_host, 3))?;
    class.define_private_method("element_count", method!(Pointer::count, 0))?;
    let element_type =
        method!(|ruby: &Ruby, this: &Pointer| this.elements().map(|(_, dtype)| ruby.to_symbol(dtype.name())), 0);
    class.define_private_method("element_type", element_type)?;
    class.define_private_method("memory_kind", method!(Pointer::kind, 0))?;
    class.define_private_method("element_offset", method!(Pointer::element_offset, 1))?;
    class.define_private_method("read_element", method!(Pointer::get, 1))?;
    class.define_private_method("write_element", method!(Pointer::put, 2))?;
    class.define_private_method("write_binary", method!(Pointer::fill, 1))?;
    class.define_private_method("pack_elements", method!(Pointer::pack, 1))
}
