//! Checks Ruby values against a kernel's signature, and packs them.
//!
//! Converting a value may run Ruby code, which may read arrays lazily. So the arrays, which the kernel may write, are
//! taken last, when no more Ruby code will run.

use magnus::value::ReprValue;
use magnus::{Float, Integer, RArray, RString, Ruby, TryConvert, Value};
use sgc_cuda::signature::{Param, ParamKind, Pointee};
use sgc_cuda::{Args, DType, Error, Fit, Function, Variable};

use crate::placeholder::Placeholder;
use crate::pointer::Pointer;
use crate::support::error::{Raise, Result, describe, expected};
use crate::support::{bytes, calls, scalar};
use crate::{array, texture};

/// `args` is a zeroed block of the kernel's length.
pub fn convert(ruby: &Ruby, function: &Function, values: &[Value], args: &mut Args) -> Result<()> {
    let mut packer = Packer { ruby, args, postponed: None };
    let Some(params) = function.params() else {
        values.iter().try_for_each(|&value| packer.guess(value))?;
        return packer.take_postponed();
    };
    if values.len() != params.len() {
        return Err(wrong_count(function, values.len(), params.len()));
    }
    let failed = |error, index: usize| in_parameter(error, &title(function, index, &params[index]));
    let recorded = |value| Placeholder::of(value).map(|found| found.map_or(value, |(_, recorded)| recorded));
    for (index, (param, &value)) in params.iter().zip(values).enumerate() {
        if let Some((placeholder, _)) = Placeholder::of(value)? {
            packer.args.vary(placeholder.variable(title(function, index, param), param.clone()));
        }
        packer.put(param, recorded(value)?).map_err(|error| failed(error, index))?;
    }
    packer.take_postponed()?;
    for (index, (param, &value)) in params.iter().zip(values).enumerate() {
        put_array(param, recorded(value)?, args).map_err(|error| failed(error, index))?;
    }
    Ok(())
}

/// The bytes of a graph's variable with a new value.
pub fn convert_variable(ruby: &Ruby, Variable { title, param, .. }: &Variable, value: Value) -> Result<Args> {
    let (param, mut args) = (Param { offset: 0, ..param.clone() }, Args::zeroed(param.size as usize));
    let mut packer = Packer { ruby, args: &mut args, postponed: None };
    let packed = packer.put(&param, value).and_then(|()| packer.take_postponed());
    packed.and_then(|()| put_array(&param, value, &mut args)).map_err(|error| in_parameter(error, title))?;
    Ok(args)
}

/// Fills in a pointer parameter that is given an array.
#[inline(always)]
fn put_array(param: &Param, value: Value, args: &mut Args) -> Result<()> {
    if let ParamKind::Pointer(pointee) = param.kind
        && let Some(address) = array_address(value, pointee, args)?
    {
        args.set(param.offset, &address.to_le_bytes());
    }
    Ok(())
}

#[cold]
fn wrong_count(function: &Function, given: usize, wanted: usize) -> Raise {
    let kernel = function.declaration();
    Error::Argument(format!("wrong number of arguments (given {given}, expected {wanted}) for kernel {kernel}")).into()
}

#[cold]
fn title(function: &Function, index: usize, param: &Param) -> String {
    let name = param.name.as_ref().map(|name| format!(" {name}")).unwrap_or_default();
    format!("kernel {}, parameter {} ({}{name})", function.name(), index + 1, param.spelling)
}

#[cold]
fn in_parameter(error: Raise, title: &str) -> Raise {
    error.reworded(|cause| format!("{title}: {cause}"))
}

/// Has `args` take hold of the memory behind a pointer that is already among its bytes.
pub fn hold(ruby: &Ruby, pointer: Value, args: &mut Args) -> Result<()> {
    pointer_address(ruby, pointer, Pointee::Any, args).map(drop)
}

/// The address that a kernel is given for a value, if it is an array. `args` takes hold of its memory.
#[inline(always)]
fn array_address(value: Value, pointee: Pointee, args: &mut Args) -> Result<Option<u64>> {
    let Some(memory) = array::memory_of(value)? else { return Ok(None) };
    if !pointee.accepts(memory.dtype) {
        return Err(mismatch(pointee, memory.dtype, "DeviceArray", "cast it, or pass its ptr"));
    }
    let address = memory.allocation.address() + memory.offset;
    args.keep_view(memory.allocation, memory.offset, memory.bytes);
    aligned(address, pointee).map(Some)
}

/// The same for any other value.
fn pointer_address(ruby: &Ruby, value: Value, pointee: Pointee, args: &mut Args) -> Result<u64> {
    if value.is_nil() {
        return Ok(0);
    }
    let location = Pointer::coerce(ruby, value)?.ok_or_else(|| not_a_pointer(value))?;
    let address = location.for_kernel(args)?;
    // No buffer class is unsigned, and the one of bytes holds anything.
    let fits = |dtype| dtype == DType::Int8 || pointee.accepts(dtype) || pointee.accepts(unsigned(dtype));
    match location.element().filter(|&dtype| !fits(dtype)) {
        Some(dtype) => Err(mismatch(pointee, dtype, "buffer", "pass its device_ptr")),
        None => aligned(address, pointee),
    }
}

#[inline]
fn aligned(address: u64, pointee: Pointee) -> Result<u64> {
    let align = pointee.alignment();
    if address & (align - 1) == 0 { Ok(address) } else { Err(misaligned(address, align)) }
}

#[cold]
fn misaligned(address: u64, align: u64) -> Raise {
    Error::Argument(format!("the address {address:#x} is not aligned to the {align} bytes that this type needs")).into()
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
    let wanted = pointee.wanted();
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
    /// The arrays that go anywhere but in a pointer parameter, as pairs of an offset and an array. It is Ruby's, so
    /// that the GC sees them.
    postponed: Option<RArray>,
}

impl Packer<'_> {
    /// Leaves out an array that is for a pointer parameter.
    #[inline(always)]
    fn put(&mut self, param: &Param, value: Value) -> Result<()> {
        let bits = match param.kind {
            _ if param.texture.is_some() => self.texture(param, value)?,
            ParamKind::Scalar(DType::UInt64) if texture::of(value)?.is_some() => self.texture(param, value)?,
            ParamKind::Scalar(dtype) => scalar::encode(value, dtype, Fit::Exact)?,
            ParamKind::Pointer(_) if array::is_array(value) => return Ok(()),
            ParamKind::Pointer(pointee) => pointer_address(self.ruby, value, pointee, self.args)?,
            _ => return self.put_rare(param, value),
        };
        self.args.set_bits(param, bits);
        Ok(())
    }

    /// An Integer is the handle of an object that another library made.
    #[cold]
    fn texture(&mut self, param: &Param, value: Value) -> Result<u64> {
        match (texture::of(value)?, param.texture) {
            (Some(texture), used) => Ok(texture.for_kernel(used, self.args)?),
            _ if Integer::from_value(value).is_some() => scalar::encode(value, DType::UInt64, Fit::Exact),
            (None, Some(used)) if used.surface => Err(expected("a CUSurface, as from CUSurface.new(array)", value)),
            _ => Err(expected("a CUTexture, as from CUTexture.new(array)", value)),
        }
    }

    /// The address for an untyped pointer at this offset. That of an array is filled in later.
    fn address(&mut self, offset: u32, value: Value) -> Result<u64> {
        if let Some(texture) = texture::of(value)? {
            return Ok(texture.for_kernel(None, self.args)?);
        }
        if !array::is_array(value) {
            return pointer_address(self.ruby, value, Pointee::Any, self.args);
        }
        self.postponed.get_or_insert_with(|| self.ruby.ary_new()).push((offset, value))?;
        Ok(0)
    }

    #[inline(always)]
    fn take_postponed(&mut self) -> Result<()> {
        let Some(postponed) = self.postponed else { return Ok(()) };
        for pair in postponed {
            let (offset, array): (u32, Value) = TryConvert::try_convert(pair)?;
            let address = array_address(array, Pointee::Any, self.args)?.unwrap_or(0);
            self.args.set(offset, &address.to_le_bytes());
        }
        Ok(())
    }

    #[inline(never)]
    fn put_rare(&mut self, param: &Param, value: Value) -> Result<()> {
        let packed = match (param.kind, RString::from_value(value), RArray::from_value(value)) {
            (ParamKind::Integer, ..) => None,
            (_, Some(string), _) => Some(bytes::with_string(string, <[u8]>::to_vec)),
            (ParamKind::Vector(dtype, count), _, Some(values)) => {
                if values.len() != count as usize {
                    return Err(Error::Argument(format!("expected {count} numbers, got {}", values.len())).into());
                }
                let mut packed = Vec::new();
                scalar::pack(values, dtype, Fit::Exact, &mut packed)?;
                Some(packed)
            }
            (ParamKind::Vector(part @ (DType::Float32 | DType::Float64), 2), ..) => {
                match scalar::complex_number(value)? {
                    Some(number) => Some(number.bytes(part.as_complex(), Fit::Exact)?[..2 * part.size()].to_vec()),
                    None => self.structure(param, value)?,
                }
            }
            _ => self.structure(param, value)?,
        };
        match (packed, param.kind) {
            (Some(packed), _) if packed.len() == param.size as usize => {
                self.args.set(param.offset, &packed);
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
            (None, ParamKind::Integer | ParamKind::BFloat16 | ParamKind::Unknown) => {
                let bits = self.untyped(param, value)?;
                self.args.set_bits(param, bits);
                Ok(())
            }
            (None, ParamKind::Vector(DType::Float32 | DType::Float64, 2)) => {
                Err(expected("a Complex or an Array of 2 numbers", value))
            }
            (None, ParamKind::Vector(_, count)) => Err(expected(&format!("an Array of {count} numbers"), value)),
            (None, _) => Err(expected(&format!("a CUStruct or a packed String of {} bytes", param.size), value)),
        }
    }

    /// The bytes of a `CUStruct`, with its pointers filled in and held. None for any other value.
    fn structure(&mut self, param: &Param, value: Value) -> Result<Option<Vec<u8>>> {
        let Some((packed, align, pointers)) = calls::struct_layout(value)? else { return Ok(None) };
        let mut packed = bytes::with_string(packed, <[u8]>::to_vec);
        if let Some(wanted) = param.align.filter(|&wanted| wanted != align && packed.len() == param.size as usize) {
            let given = describe(value);
            return Err(Error::Type(format!(
                "expected a struct aligned to {wanted} bytes, got {given} aligned to {align}; check its fields' types"
            ))
            .into());
        }
        for field in pointers {
            let (offset, pointer): (u32, Value) = TryConvert::try_convert(field)?;
            let place = packed.get_mut(offset as usize..).and_then(|rest| rest.first_chunk_mut());
            let place = place.ok_or_else(|| Error::Argument("a pointer lies outside its struct".into()))?;
            *place = self.address(param.offset.saturating_add(offset), pointer)?.to_le_bytes();
        }
        Ok(Some(packed))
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
            (_, Some(_)) if param.kind == ParamKind::BFloat16 => DType::BFloat16,
            (_, Some(_)) => float.filter(|_| param.kind == ParamKind::Unknown).unwrap_or(signed),
            _ if param.size == 8 => return self.address(param.offset, value),
            _ if param.size == 1 => DType::Bool,
            _ => signed,
        };
        scalar::encode(value, dtype, Fit::Exact)
    }

    /// With no signature at all, values are passed as the original API passed them.
    #[cold]
    fn guess(&mut self, value: Value) -> Result<()> {
        if let Some(string) = RString::from_value(value) {
            bytes::with_string(string, |bytes| {
                self.args.bytes(bytes, 1 << bytes.len().trailing_zeros().min(3));
            });
        } else if Integer::from_value(value).is_some() {
            self.args.scalar(scalar::encode(value, DType::Int32, Fit::Exact)? as u32);
        } else if Float::from_value(value).is_some() {
            self.args.scalar(scalar::encode(value, DType::Float32, Fit::Exact)? as u32);
        } else {
            let address = self.address(self.args.len().next_multiple_of(8) as u32, value)?;
            self.args.scalar(address);
        }
        Ok(())
    }
}
