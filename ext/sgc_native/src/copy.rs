//! Copies, fills and prefetches among Strings, host buffers and device memory. [`sgc_cuda::transfer`] has the policy.

use magnus::value::Qtrue;
use magnus::{Integer, Object, RString, Ruby, Symbol, TryConvert, Value, function};
use sgc_cuda::memory::host_copy;
use sgc_cuda::transfer::{Schedule, Transfer, natural_length};
use sgc_cuda::{DType, Error, Fit, Rectangle, Span};

use crate::device::RbDevice;
use crate::end::{End, Part};
use crate::pointer::Side;
use crate::stream;
use crate::support::error::Result;
use crate::support::options::Options;
use crate::support::{bytes, classes, current, scalar};

/// For the new methods, which are queued if they are given a stream or run inside a stream's block.
fn schedule(ruby: &Ruby, options: Options) -> Result<Schedule> {
    let (named, enclosing) = (stream::checked(ruby, options.get("stream")?)?, current::block_stream(ruby)?);
    Ok(Schedule { queued: named.is_some() || enclosing.is_some(), named, enclosing })
}

fn run(ruby: &Ruby, schedule: &Schedule, transfer: &Transfer<'_>) -> Result<()> {
    schedule.run(transfer, || current::context(ruby))
}

/// Copies between two parts: whole, or as rows of this shape.
fn copy_parts(ruby: &Ruby, schedule: &Schedule, to: &Part<'_>, from: &Part<'_>, rows: Option<Rectangle>) -> Result<()> {
    from.read(|from| {
        let transfer = |to: &Span| match rows {
            Some(shape) => run(ruby, schedule, &Transfer::Rows { to, from, shape }),
            None => run(ruby, schedule, &Transfer::Copy { to, from }),
        };
        to.write(|| Ok(schedule.await_source(from)?), transfer)
    })
}

/// The original API's copies. `to_side:` and `from_side:` are :host or :device, if the call's name says.
fn copy(ruby: &Ruby, to: Value, from: Value, options: Options) -> Result<()> {
    let side = |name| -> Result<Side> {
        Ok(match options.get::<Option<Symbol>>(name)?.map(Symbol::name).transpose()?.as_deref() {
            Some("host") => Side::Host,
            Some("device") => Side::Device,
            _ => Side::Any,
        })
    };
    let (to, from) = (End::target(ruby, to)?, End::of(ruby, from)?);
    let len = scalar::size(options.get("bytes")?, "the number of bytes")?;
    let schedule = Schedule {
        named: stream::named(ruby, options.get("stream")?)?,
        enclosing: current::block_stream(ruby)?,
        queued: options.get("queued")?,
    };
    let to = Part { side: side("to_side")?, ..to.part(0, len) };
    copy_parts(ruby, &schedule, &to, &Part { side: side("from_side")?, ..from.part(0, len) }, None)
}

fn transfer(ruby: &Ruby, to: Value, from: Value, options: Options) -> Result<()> {
    let (to_offset, from_offset) = (options.size("to_offset")?, options.size("from_offset")?);
    let (to, from, schedule) = (End::target(ruby, to)?, End::of(ruby, from)?, schedule(ruby, options)?);
    let len = match options.optional_size("bytes")? {
        Some(len) => len,
        None => natural_length(to.extent(to_offset)?, from.extent(from_offset)?)?,
    };
    copy_parts(ruby, &schedule, &to.part(to_offset, len), &from.part(from_offset, len), None)
}

fn copy_2d(ruby: &Ruby, to: Value, from: Value, options: Options) -> Result<()> {
    let shape = Rectangle {
        width: options.size("width")?,
        height: options.size("height")?,
        to_pitch: options.size("to_pitch")?,
        from_pitch: options.size("from_pitch")?,
    };
    let (to_offset, from_offset) = (options.size("to_offset")?, options.size("from_offset")?);
    let (to_len, from_len) = (shape.extent(shape.to_pitch)?, shape.extent(shape.from_pitch)?);
    let (to, from, schedule) = (End::target(ruby, to)?, End::of(ruby, from)?, schedule(ruby, options)?);
    copy_parts(ruby, &schedule, &to.part(to_offset, to_len), &from.part(from_offset, from_len), Some(shape))
}

/// `bytes:` bytes from `offset:`, or all that follow it.
fn chosen_part(end: &End, options: Options) -> Result<Part<'_>> {
    let offset = options.size("offset")?;
    let len = match options.optional_size("bytes")? {
        Some(len) => len,
        None => end.extent(offset).and_then(|rest| Ok(natural_length(rest, rest)?))?,
    };
    Ok(end.part(offset, len))
}

fn memset(ruby: &Ruby, target: Value, value: Value, options: Options) -> Result<()> {
    let negative = Integer::from_value(value).is_some_and(|value| value < ruby.integer_from_i64(0));
    let dtype = match (options.size("element_size")?, negative) {
        (1, true) => DType::Int8,
        (1, false) => DType::UInt8,
        (2, true) => DType::Int16,
        (2, false) => DType::UInt16,
        (4, true) => DType::Int32,
        (4, false) => DType::UInt32,
        (other, _) => return Err(Error::Argument(format!("element_size is 1, 2 or 4, not {other}")).into()),
    };
    let (value, size) = (scalar::encode(value, dtype, Fit::Exact)? as u32, dtype.size() as u8);
    let (target, schedule) = (End::target(ruby, target)?, schedule(ruby, options)?);
    chosen_part(&target, options)?.write(|| Ok(()), |to| run(ruby, &schedule, &Transfer::Fill { to, value, size }))
}

/// `device:` is a `CUDevice`, true for the memory's own, or nil for the host.
fn prefetch(ruby: &Ruby, target: Value, options: Options) -> Result<()> {
    let span = chosen_part(&End::of(ruby, target)?, options)?.span()?;
    let context = span.context().cloned().map_or_else(|| current::context(ruby), Ok)?;
    let device = options.get("device")?;
    let device = match Qtrue::from_value(device) {
        Some(_) => Some(context.device()),
        None => Option::<&RbDevice>::try_convert(device)?.map(RbDevice::get).transpose()?,
    };
    Ok(stream::chosen(ruby, options.get("stream")?, &context)?.prefetch(&span, device)?)
}

/// A new String of the first bytes behind a pointer or in a buffer.
fn read(ruby: &Ruby, source: Value, len: u64) -> Result<RString> {
    let from = &End::of(ruby, source)?.part(0, len).span()?;
    let schedule = Schedule { named: None, enclosing: current::block_stream(ruby)?, queued: false };
    bytes::new_string(len, |to| {
        // As with `[]`, reading a buffer does not wait for work that the user has queued on it.
        if from.is_host() { Ok(host_copy::copy(to, from)?) } else { run(ruby, &schedule, &Transfer::Copy { to, from }) }
    })
}

pub fn init(ruby: &Ruby) -> std::result::Result<(), magnus::Error> {
    let native = classes::native(ruby)?;
    native.define_singleton_method("copy", function!(copy, 3))?;
    native.define_singleton_method("transfer", function!(transfer, 3))?;
    native.define_singleton_method("copy_2d", function!(copy_2d, 3))?;
    native.define_singleton_method("memset", function!(memset, 3))?;
    native.define_singleton_method("prefetch", function!(prefetch, 2))?;
    native.define_singleton_method("read", function!(read, 2))
}
