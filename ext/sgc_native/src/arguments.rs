//! Checks Ruby values against a kernel's signature, and packs them.

use magnus::value::ReprValue;
use magnus::{Float, Integer, RArray, RString, Ruby, Value};
use sgc_cuda::signature::{Param, ParamKind, Pointee};
use sgc_cuda::{Args, DType, Error, Function};

use crate::array;
use crate::pointer::Pointer;
use crate::support::bytes;
use crate::support::error::{Raise, Result, describe, expected};
use crate::support::scalar::{self, Mode};

/// `args` is a zeroed block of the kernel's length.
#[inline]
pub fn convert(ruby: &Ruby, function: &Function, values: &[Value], args: &mut Args) -> Result<()> {
    let mut packer = Packer { ruby, args };
    let Some(params) = function.params() else {
        return values.iter().try_for_each(|&value| packer.guess(value));
    };
    if values.len() != params.len() {
        return Err(wrong_count(function, values.len(), params.len()));
    }
    for (index, (param, &value)) in params.iter().zip(values).enumerate() {
        if let Err(error) = packer.put(param, value) {
            return Err(in_parameter(error, function, index, param));
        }
    }
    Ok(())
}

#[cold]
fn wrong_count(function: &Function, given: usize, wanted: usize) -> Raise {
    let kernel = function.declaration();
    Error::Argument(format!("wrong number of arguments (given {given}, expected {wanted}) for kernel {kernel}")).into()
}

#[cold]
fn in_parameter(error: Raise, function: &Function, index: usize, param: &Param) -> Raise {
    let name = param.name.as_ref().map(|name| format!(" {name}")).unwrap_or_default();
    error.reworded(|cause| {
        format!("kernel {}, parameter {} ({}{name}): {cause}", function.name(), index + 1, param.spelling)
    })
}

/// The address that a kernel is given for a value. `args` takes hold of its memory.
#[inline(always)]
pub fn address(ruby: &Ruby, value: Value, pointee: Option<Pointee>, args: &mut Args) -> Result<u64> {
    let pointee = pointee.unwrap_or(Pointee::Any);
    let address = match array::memory_of(value)? {
        Some(memory) if holds(pointee, memory.dtype) => {
            let address = memory.allocation.address() + memory.offset;
            args.keep(memory.allocation);
            address
        }
        Some(memory) => return Err(mismatch(pointee, memory.dtype, "DeviceArray", "cast it, or pass its ptr")),
        None => pointer_address(ruby, value, pointee, args)?,
    };
    let align = alignment(pointee);
    if address & (align - 1) == 0 { Ok(address) } else { Err(misaligned(address, align)) }
}

fn pointer_address(ruby: &Ruby, value: Value, pointee: Pointee, args: &mut Args) -> Result<u64> {
    if value.is_nil() {
        return Ok(0);
    }
    let location = Pointer::coerce(ruby, value)?.ok_or_else(|| not_a_pointer(value))?;
    let address = location.for_kernel(args)?;
    // No buffer class is unsigned, and the one of bytes holds anything.
    let fits = |dtype| dtype == DType::Int8 || holds(pointee, dtype) || holds(pointee, unsigned(dtype));
    match location.element().filter(|&dtype| !fits(dtype)) {
        Some(dtype) => Err(mismatch(pointee, dtype, "buffer", "pass its device_ptr")),
        None => Ok(address),
    }
}

#[cold]
fn misaligned(address: u64, align: u64) -> Raise {
    Error::Argument(format!("the address {address:#x} is not aligned to the {align} bytes that this type needs")).into()
}

#[inline]
fn holds(pointee: Pointee, dtype: DType) -> bool {
    match pointee {
        Pointee::Any => true,
        Pointee::Scalar(DType::UInt8) => matches!(dtype, DType::UInt8 | DType::Bool),
        Pointee::Scalar(element) | Pointee::Vector(element, _) => element == dtype,
        Pointee::Char => dtype.size() == 1,
        Pointee::Pointer => matches!(dtype, DType::UInt64 | DType::Int64),
    }
}

#[inline]
fn alignment(pointee: Pointee) -> u64 {
    match pointee {
        Pointee::Any | Pointee::Char => 1,
        Pointee::Vector(element, count @ (2 | 4)) => (element.size() as u64 * u64::from(count)).min(16),
        Pointee::Scalar(element) | Pointee::Vector(element, _) => element.size() as u64,
        Pointee::Pointer => 8,
    }
}

fn unsigned(dtype: DType) -> DType {
    match dtype {
        DType::Int32 => DType::UInt32,
        DType::Int64 => DType::UInt64,
        other => other,
    }
}

#[cold]
fn mismatch(pointee: Pointee, given: DType, what: &str, way_out: &str) -> Raise {
    let wanted = match pointee {
        Pointee::Scalar(element) | Pointee::Vector(element, _) => element.name(),
        Pointee::Char => "int8 or uint8",
        Pointee::Pointer | Pointee::Any => "uint64",
    };
    Error::Type(format!("expected {wanted} memory, got a {given} {what}; {way_out} to reinterpret it")).into()
}

#[cold]
fn not_a_pointer(value: Value) -> Raise {
    let host_data = RArray::from_value(value).is_some() || RString::from_value(value).is_some();
    let advice = if host_data { "; a kernel cannot reach host data, so copy it with DeviceArray.from" } else { "" };
    expected("a DeviceArray, a CUDevicePtr, a page-locked or managed buffer, or nil", value)
        .reworded(|cause| format!("{cause}{advice}"))
}

struct Packer<'a> {
    ruby: &'a Ruby,
    args: &'a mut Args,
}

impl Packer<'_> {
    #[inline(always)]
    fn put(&mut self, param: &Param, value: Value) -> Result<()> {
        let bits = match param.kind {
            ParamKind::Scalar(dtype) => scalar::encode(value, dtype, Mode::Exact)?,
            ParamKind::Pointer(pointee) => address(self.ruby, value, Some(pointee), self.args)?,
            _ => return self.put_rare(param, value),
        };
        self.args.set_bits(param, bits);
        Ok(())
    }

    fn address(&mut self, value: Value) -> Result<u64> {
        address(self.ruby, value, None, self.args)
    }

    #[inline(never)]
    fn put_rare(&mut self, param: &Param, value: Value) -> Result<()> {
        let packed = match (param.kind, RString::from_value(value), RArray::from_value(value)) {
            (ParamKind::Integer, ..) => None,
            (_, Some(string), _) => Some(bytes::with_string(self.ruby, string, <[u8]>::to_vec)),
            (ParamKind::Vector(dtype, count), _, Some(values)) => {
                if values.len() != count as usize {
                    return Err(Error::Argument(format!("expected {count} numbers, got {}", values.len())).into());
                }
                let mut packed = Vec::new();
                scalar::pack(values, dtype, Mode::Exact, &mut packed)?;
                Some(packed)
            }
            _ if value.respond_to("kernel_layout", true)? => Some(self.structure(param, value)?),
            _ => None,
        };
        match (packed, param.kind) {
            (Some(packed), _) if packed.len() == param.size as usize => {
                self.args.set(param, &packed);
                Ok(())
            }
            (Some(packed), _) => {
                let (size, given) = (param.size, describe(value));
                Err(Error::Argument(format!(
                    "expected {size} bytes, with C's padding, got {given} of {}",
                    packed.len()
                ))
                .into())
            }
            (None, ParamKind::Integer | ParamKind::Unknown) => {
                let bits = self.untyped(param, value)?;
                self.args.set_bits(param, bits);
                Ok(())
            }
            (None, ParamKind::Vector(_, count)) => Err(expected(&format!("an Array of {count} numbers"), value)),
            (None, _) => Err(expected(&format!("a CUStruct or a packed String of {} bytes", param.size), value)),
        }
    }

    /// The bytes of a `CUStruct`, with its pointers filled in and held.
    fn structure(&mut self, param: &Param, value: Value) -> Result<Vec<u8>> {
        let (packed, align, pointers): (RString, u32, RArray) = value.funcall("kernel_layout", ())?;
        let mut packed = bytes::with_string(self.ruby, packed, <[u8]>::to_vec);
        if let Some(wanted) = param.align.filter(|&wanted| wanted != align && packed.len() == param.size as usize) {
            let given = describe(value);
            return Err(Error::Type(format!(
                "expected a struct aligned to {wanted} bytes, got {given} aligned to {align}; check its fields' types"
            ))
            .into());
        }
        for field in pointers {
            let (offset, pointer): (usize, Value) = magnus::TryConvert::try_convert(field)?;
            let address = self.address(pointer)?;
            let place = packed.get_mut(offset..).and_then(|rest| rest.first_chunk_mut());
            *place.ok_or_else(|| Error::Argument("a pointer lies outside its struct".into()))? = address.to_le_bytes();
        }
        Ok(packed)
    }

    /// The bits for a parameter of which the size is known, and at most that it is no float.
    fn untyped(&mut self, param: &Param, value: Value) -> Result<u64> {
        let (signed, unsigned, float) = match param.size {
            1 => (DType::Int8, DType::UInt8, None),
            2 => (DType::Int16, DType::UInt16, Some(DType::Float16)),
            4 => (DType::Int32, DType::UInt32, Some(DType::Float32)),
            8 => (DType::Int64, DType::UInt64, Some(DType::Float64)),
            size => return Err(expected(&format!("a packed String of {size} bytes"), value)),
        };
        let dtype = match (Integer::from_value(value), Float::from_value(value)) {
            (Some(integer), _) if integer < self.ruby.integer_from_i64(0) => signed,
            (Some(_), _) => unsigned,
            (_, Some(_)) => float.filter(|_| param.kind == ParamKind::Unknown).unwrap_or(signed),
            _ if param.size == 8 => return self.address(value),
            _ if param.size == 1 => DType::Bool,
            _ => signed,
        };
        scalar::encode(value, dtype, Mode::Exact)
    }

    /// With no signature at all, values are passed as the original API passed them.
    #[cold]
    fn guess(&mut self, value: Value) -> Result<()> {
        if let Some(string) = RString::from_value(value) {
            bytes::with_string(self.ruby, string, |bytes| {
                self.args.bytes(bytes, 1 << bytes.len().trailing_zeros().min(3));
            });
        } else if Integer::from_value(value).is_some() {
            self.args.scalar(scalar::encode(value, DType::Int32, Mode::Exact)? as u32);
        } else if Float::from_value(value).is_some() {
            self.args.scalar(scalar::encode(value, DType::Float32, Mode::Exact)? as u32);
        } else {
            let address = self.address(value)?;
            self.args.scalar(address);
        }
        Ok(())
    }
}
