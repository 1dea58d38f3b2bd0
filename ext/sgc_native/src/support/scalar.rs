//! Ruby numbers to and from the bytes of each dtype.

use half::f16;
use magnus::value::{Qfalse, Qtrue, ReprValue};
use magnus::{Fixnum, Float, Integer, IntoValue, Object, RArray, RString, Ruby, Symbol, Value, function};
use sgc_cuda::{DType, Error, host, status};

use super::error::{Result, describe, expected};
use super::{bytes, classes};

/// What becomes of a number that an integer type cannot hold as it is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// A Float is a `TypeError`.
    Exact,
    /// A Float loses its fraction.
    Truncate,
    /// As `Truncate`, and the high bits are dropped instead of raising `RangeError`.
    Wrap,
}

/// Elements converted between two chances for interrupts.
const RUN: usize = 1 << 20;

/// The value's bits, little-endian in the low bytes.
#[inline(always)]
pub fn encode(value: Value, dtype: DType, mode: Mode) -> Result<u64> {
    if let Some(integer) = Fixnum::from_value(value).map(Fixnum::to_i64) {
        return match dtype {
            DType::Int32 if i32::try_from(integer).is_ok() => Ok(integer as u64),
            DType::Int64 => Ok(integer as u64),
            DType::Float32 => Ok((integer as f32).to_bits().into()),
            _ => from_integer(integer.into(), value, dtype, mode),
        };
    }
    match Float::from_value(value) {
        Some(float) if dtype.is_float() => Ok(float_bits(float.to_f64(), dtype)),
        _ => encode_rare(value, dtype, mode),
    }
}

#[cold]
fn encode_rare(value: Value, dtype: DType, mode: Mode) -> Result<u64> {
    let (yes, no) = (Qtrue::from_value(value).is_some(), Qfalse::from_value(value).is_some());
    if dtype == DType::Bool && (yes || no) {
        return Ok(yes.into());
    }
    let integer = Integer::from_value(value);
    if let Some(small) = integer.and_then(|integer| integer.to_i128().ok()) {
        return from_integer(small, value, dtype, mode);
    }
    let real = value.is_kind_of(Ruby::get_with(value).class_numeric()) && value.funcall::<_, _, bool>("real?", ())?;
    if !real || (mode == Mode::Exact && integer.is_none() && !dtype.is_float()) {
        let wanted = match dtype {
            DType::Bool => "true or false",
            _ if real => "an Integer",
            _ => "a number",
        };
        return Err(expected(&format!("{wanted} for {dtype}"), value));
    }
    if let Some(integer) = integer {
        // Beyond 127 bits, which only the widest types hold.
        let bits = integer.funcall::<_, _, u64>("bit_length", ())?;
        if bits > if dtype == DType::Float64 { 1023 } else { 127 } || !dtype.is_float() {
            return Err(too_large(value, dtype));
        }
    }
    let number: f64 = value.funcall("to_f", ())?;
    match dtype {
        _ if dtype.is_float() => Ok(float_bits(number, dtype)),
        DType::Bool => Ok((number != 0.0).into()),
        _ if number.is_finite() => from_integer(number as i128, value, dtype, mode),
        _ => Err(too_large(value, dtype)),
    }
}

fn from_integer(integer: i128, value: Value, dtype: DType, mode: Mode) -> Result<u64> {
    match (dtype, dtype.integer_range()) {
        (_, Some((least, most))) if mode == Mode::Wrap || (least..=most).contains(&integer) => Ok(integer as u64),
        (DType::Float64, _) => Ok((integer as f64).to_bits()),
        (DType::Float32, _) => Ok((integer as f32).to_bits().into()),
        (DType::Float16, _) if integer.unsigned_abs() < 65520 => Ok(float_bits(integer as f64, dtype)),
        (DType::Bool, _) if mode != Mode::Exact || matches!(integer, 0 | 1) => Ok((integer != 0).into()),
        _ => Err(too_large(value, dtype)),
    }
}

#[inline]
fn float_bits(number: f64, dtype: DType) -> u64 {
    match dtype {
        DType::Float16 => f16::from_f64_const(number).to_bits().into(),
        DType::Float32 => (number as f32).to_bits().into(),
        _ => number.to_bits(),
    }
}

#[cold]
fn too_large(value: Value, dtype: DType) -> super::error::Raise {
    let range = dtype.integer_range().map(|(least, most)| format!(", which holds {least} to {most}"));
    Error::Range(format!("{} does not fit in {dtype}{}", describe(value), range.unwrap_or_default())).into()
}

/// `bytes` starts with one element.
#[inline]
pub fn decode(ruby: &Ruby, dtype: DType, bytes: &[u8]) -> Value {
    fn read<T: bytemuck::Pod>(bytes: &[u8]) -> T {
        bytemuck::pod_read_unaligned(&bytes[..size_of::<T>()])
    }
    match dtype {
        DType::Bool => (bytes[0] != 0).into_value_with(ruby),
        DType::Int8 => read::<i8>(bytes).into_value_with(ruby),
        DType::Int16 => read::<i16>(bytes).into_value_with(ruby),
        DType::Int32 => read::<i32>(bytes).into_value_with(ruby),
        DType::Int64 => read::<i64>(bytes).into_value_with(ruby),
        DType::UInt8 => bytes[0].into_value_with(ruby),
        DType::UInt16 => read::<u16>(bytes).into_value_with(ruby),
        DType::UInt32 => read::<u32>(bytes).into_value_with(ruby),
        DType::UInt64 => read::<u64>(bytes).into_value_with(ruby),
        DType::Float16 => read::<f16>(bytes).to_f64().into_value_with(ruby),
        DType::Float32 => f64::from(read::<f32>(bytes)).into_value_with(ruby),
        DType::Float64 => read::<f64>(bytes).into_value_with(ruby),
    }
}

/// Appends the elements of a flat Array.
pub fn pack(values: RArray, dtype: DType, mode: Mode, into: &mut Vec<u8>) -> Result<()> {
    let (count, size) = (values.len(), dtype.size());
    into.try_reserve(count * size).map_err(|_| Error::cuda(status::OUT_OF_MEMORY, "out of host memory"))?;
    for index in 0..count {
        if index % RUN == RUN - 1 {
            host::checkpoint()?;
        }
        // Read afresh each time, as Ruby code may have changed the Array; a missing element is nil, and refused.
        let bits = encode(values.entry(index as isize)?, dtype, mode)
            .map_err(|error| error.reworded(|cause| format!("element {index}: {cause}")))?;
        into.extend_from_slice(&bits.to_le_bytes()[..size]);
    }
    Ok(())
}

pub fn unpack(ruby: &Ruby, dtype: DType, bytes: &[u8]) -> Result<RArray> {
    const BATCH: usize = 256;
    let values = ruby.ary_new();
    // On the stack, where the GC sees them.
    let mut batch = [ruby.qnil().as_value(); BATCH];
    for (index, chunk) in bytes.chunks(BATCH * dtype.size()).enumerate() {
        if index % (RUN / BATCH) == RUN / BATCH - 1 {
            host::checkpoint()?;
        }
        for (slot, element) in batch.iter_mut().zip(chunk.chunks_exact(dtype.size())) {
            *slot = decode(ruby, dtype, element);
        }
        values.cat(&batch[..chunk.len() / dtype.size()])?;
    }
    Ok(values)
}

pub fn dtype(value: Value) -> Result<DType> {
    let choices = || DType::ALL.map(|dtype| format!(":{dtype}")).join(", ");
    let symbol = Symbol::from_value(value).ok_or_else(|| expected(&format!("a dtype ({})", choices()), value))?;
    let name = symbol.name()?;
    DType::from_name(&name)
        .ok_or_else(|| Error::Argument(format!("unknown dtype :{name}; use one of {}", choices())).into())
}

/// A count or a size in bytes.
#[inline]
pub fn size(value: Value, what: &str) -> Result<u64> {
    match Fixnum::from_value(value).and_then(|fixnum| u64::try_from(fixnum.to_i64()).ok()) {
        Some(size) => Ok(size),
        None => rare_size(value, what),
    }
}

#[cold]
fn rare_size(value: Value, what: &str) -> Result<u64> {
    let integer = Integer::from_value(value).ok_or_else(|| expected(&format!("an Integer for {what}"), value))?;
    if integer < Ruby::get_with(value).integer_from_i64(0) {
        return Err(Error::Argument(format!("{what} cannot be negative, and is {}", describe(value))).into());
    }
    integer.to_u64().map_err(|_| Error::Range(format!("{what} is too large: {}", describe(value))).into())
}

/// As [`size`], for what the driver takes in 32 bits.
#[inline]
pub fn size32(value: Value, what: &str) -> Result<u32> {
    let size = size(value, what)?;
    u32::try_from(size).map_err(|_| Error::Range(format!("{what} is too large: {size}")).into())
}

/// A flag word or an enum's number. One that the driver could not take is an invalid value, as CUDA would say.
pub fn number(value: Value, what: &str) -> Result<u32> {
    let integer = Integer::from_value(value).ok_or_else(|| expected(&format!("an Integer for {what}"), value))?;
    integer
        .to_u32()
        .map_err(|_| Error::cuda(status::INVALID_VALUE, format!("{what} cannot be {}", describe(value))).into())
}

fn pack_exact(ruby: &Ruby, values: RArray, name: Value) -> Result<RString> {
    let mut packed = Vec::new();
    pack(values, dtype(name)?, Mode::Exact, &mut packed)?;
    Ok(ruby.str_from_slice(&packed))
}

fn unpack_string(ruby: &Ruby, packed: RString, name: Value) -> Result<RArray> {
    let dtype = dtype(name)?;
    bytes::with_string(ruby, packed, |bytes| unpack(ruby, dtype, bytes))
}

pub fn init(ruby: &Ruby) -> std::result::Result<(), magnus::Error> {
    let native = classes::native(ruby)?;
    native.define_singleton_method("pack", function!(pack_exact, 2))?;
    native.define_singleton_method("unpack", function!(unpack_string, 2))?;
    native.define_singleton_method("dtype_size", function!(|name| dtype(name).map(DType::size), 1))
}
