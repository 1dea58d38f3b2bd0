//! Ruby numbers to and from the bytes of each dtype.

use magnus::value::{Qfalse, Qtrue, ReprValue};
use magnus::{Fixnum, Float, Integer, IntoValue, Object, RArray, RComplex, RString, Ruby, Symbol, Value, function};
use sgc_cuda::{DType, Error, Fit, Number, Widened, host, status};

use super::error::{Raise, Result, describe, expected};
use super::{bytes, calls, classes};

/// Elements converted between two chances for interrupts.
const RUN: usize = 1 << 20;

/// The value as a number, if it is a Float or an Integer that Ruby keeps in a word.
#[inline(always)]
pub fn small_number(value: Value) -> Option<Number> {
    match Fixnum::from_value(value) {
        Some(fixnum) => Some(Number::Integer(fixnum.to_i64().into())),
        None => Float::from_value(value).map(|float| Number::Float(float.to_f64())),
    }
}

/// The value as a number, if it is any Integer, a Float, true or false.
#[inline(always)]
pub fn plain_number(value: Value) -> Result<Option<Number>> {
    small_number(value).map_or_else(|| rare_number(value), |number| Ok(Some(number)))
}

fn rare_number(value: Value) -> Result<Option<Number>> {
    if let Some(integer) = Integer::from_value(value) {
        let huge = |_| calls::huge_integer(integer).map(Number::Huge);
        return Ok(Some(integer.to_i128().map(Number::Integer).or_else(huge)?));
    }
    let is_bool = Qtrue::from_value(value).is_some() || Qfalse::from_value(value).is_some();
    Ok(is_bool.then(|| Number::Bool(value.to_bool())))
}

/// The value as a number, if it is a Complex.
pub fn complex_number(value: Value) -> Result<Option<Number>> {
    Ok(RComplex::from_value(value).map(|_| calls::complex_parts(value)).transpose()?.map(Number::Complex))
}

/// The bits of any real number or bool as an element, little-endian in the low bytes.
#[inline(always)]
pub fn encode(value: Value, dtype: DType, fit: Fit) -> Result<u64> {
    any_number(value, dtype)?.encode(dtype, fit).map_err(|error| naming(error, value))
}

#[inline(always)]
fn any_number(value: Value, dtype: DType) -> Result<Number> {
    plain_number(value)?.map_or_else(|| other_number(value, dtype), Ok)
}

#[cold]
fn other_number(value: Value, dtype: DType) -> Result<Number> {
    if let Some(number) = dtype.is_complex().then(|| complex_number(value)).transpose()?.flatten() {
        return Ok(number);
    }
    let wanted = if dtype == DType::Bool { "true or false" } else { "a number" };
    calls::real_number(value)?.map(Number::Float).ok_or_else(|| expected(&format!("{wanted} for {dtype}"), value))
}

#[cold]
fn naming(error: Error, value: Value) -> Raise {
    match error {
        Error::Type(wanted) => Error::Type(format!("{wanted}, got {}", describe(value))).into(),
        other => other.into(),
    }
}

/// `bytes` starts with one element.
#[inline]
pub fn decode(ruby: &Ruby, dtype: DType, bytes: &[u8]) -> Value {
    match dtype.read(bytes) {
        Widened::Bool(value) => value.into_value_with(ruby),
        Widened::Signed(value) => value.into_value_with(ruby),
        Widened::Unsigned(value) => value.into_value_with(ruby),
        Widened::Float(value) => value.into_value_with(ruby),
        Widened::Complex([real, imaginary]) => {
            RComplex::new(ruby.float_from_f64(real), ruby.float_from_f64(imaginary)).as_value()
        }
    }
}

/// Appends the elements of a flat Array.
pub fn pack(values: RArray, dtype: DType, fit: Fit, into: &mut Vec<u8>) -> Result<()> {
    let (count, size) = (values.len(), dtype.size());
    into.try_reserve(count * size).map_err(|_| Error::cuda(status::OUT_OF_MEMORY, "out of host memory"))?;
    for index in 0..count {
        if index % RUN == RUN - 1 {
            host::checkpoint()?;
        }
        // Read afresh each time, as Ruby code may have changed the Array; a missing element is nil, and refused.
        let value = values.entry(index as isize)?;
        let bytes = any_number(value, dtype)
            .and_then(|number| number.bytes(dtype, fit).map_err(|error| naming(error, value)))
            .map_err(|error| error.reworded(|cause| format!("element {index}: {cause}")))?;
        into.extend_from_slice(&bytes[..size]);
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
    let named = magnus::RClass::from_value(value).map_or(Ok(value), calls::numo_dtype)?;
    let symbol = Symbol::from_value(named).ok_or_else(|| expected(&format!("a dtype ({})", choices()), value))?;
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
    pack(values, dtype(name)?, Fit::Exact, &mut packed)?;
    Ok(ruby.str_from_slice(&packed))
}

fn unpack_string(ruby: &Ruby, packed: RString, name: Value) -> Result<RArray> {
    let dtype = dtype(name)?;
    bytes::with_string(packed, |bytes| unpack(ruby, dtype, bytes))
}

pub fn init(ruby: &Ruby) -> std::result::Result<(), magnus::Error> {
    let native = classes::native(ruby)?;
    native.define_singleton_method("pack", function!(pack_exact, 2))?;
    native.define_singleton_method("unpack", function!(unpack_string, 2))?;
    native.define_singleton_method("dtype_size", function!(|name| dtype(name).map(DType::size), 1))
}
