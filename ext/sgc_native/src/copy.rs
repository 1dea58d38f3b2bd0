//! Copies, fills and prefetches among Strings, host buffers and device memory.

use std::sync::Arc;

use magnus::value::ReprValue;
use magnus::{Object, RString, Ruby, Symbol, Value, function};
use sgc_cuda::{DType, Error, Rectangle, Span, Stream};

use crate::array::{self, ArrayMemory};
use crate::device::RbDevice;
use crate::pointer::{Location, Pointer, Side};
use crate::stream;
use crate::support::error::{Result, expected};
use crate::support::scalar::{self, Mode};
use crate::support::{bytes, classes, current};

/// One end of a copy.
pub enum End {
    String(RString),
    Array(ArrayMemory),
    Pointer(Location),
}

impl End {
    pub fn of(ruby: &Ruby, value: Value) -> Result<Self> {
        if let Some(string) = RString::from_value(value) {
            return Ok(Self::String(string));
        }
        if let Some(memory) = array::memory_of(value)? {
            return Ok(Self::Array(memory));
        }
        let location = Pointer::coerce(ruby, value)?;
        location.map(Self::Pointer).ok_or_else(|| expected("a String, a buffer, a DeviceArray or a pointer", value))
    }

    /// As [`Self::of`], for an end that is written.
    fn target(ruby: &Ruby, value: Value) -> Result<Self> {
        let end = Self::of(ruby, value)?;
        if !matches!(&end, Self::Pointer(location) if location.element().is_none()) {
            value.check_frozen()?;
        }
        Ok(end)
    }

    /// The bytes that it holds, or that lie behind it, if that is known.
    fn len(&self) -> Result<Option<u64>> {
        Ok(match self {
            Self::String(string) => Some(string.len() as u64),
            Self::Array(memory) => Some(memory.bytes),
            Self::Pointer(location) => location.remaining()?,
        })
    }

    pub fn span(&self, offset: u64, len: u64, side: Side) -> Result<Span> {
        match self {
            Self::Pointer(location) => Ok(location.span(offset, len, side)?),
            Self::Array(memory) if side != Side::Host => {
                fit(offset, len, memory.bytes, "DeviceArray")?;
                Ok(Span::device(&memory.allocation, memory.offset + offset, len)?)
            }
            Self::Array(_) => {
                Err(Error::Type("expected host memory, got a DeviceArray; check the copy's direction".into()).into())
            }
            Self::String(_) => Err(Error::Type("expected device memory or a buffer, got a String".into()).into()),
        }
    }

    /// Runs `work` on a range of it. A String's bytes stay where they are meanwhile.
    #[allow(unsafe_code)]
    fn with_span(
        &self,
        ruby: &Ruby,
        range: (u64, u64),
        side: Side,
        written: bool,
        work: impl FnOnce(&Span) -> Result<()>,
    ) -> Result<()> {
        let (offset, len) = range;
        let within = |address: u64, total: usize| {
            fit(offset, len, total as u64, "String")?;
            // SAFETY: the range lies inside the String, whose bytes are held until `work` returns. A span of
            // unknown host memory counts as pageable, so no queued work refers to it after that.
            unsafe { Span::unknown_host(address + offset, len) }
        };
        match self {
            Self::String(string) if side != Side::Device && written => {
                bytes::with_string_mut(*string, |bytes| work(&within(bytes.as_mut_ptr() as u64, bytes.len())?))
            }
            Self::String(string) if side != Side::Device => {
                bytes::with_string(ruby, *string, |bytes| work(&within(bytes.as_ptr() as u64, bytes.len())?))
            }
            _ => work(&self.span(offset, len, side)?),
        }
    }
}

fn fit(offset: u64, len: u64, total: u64, what: &str) -> sgc_cuda::Result<()> {
    if offset.checked_add(len).is_some_and(|end| end <= total) {
        return Ok(());
    }
    Err(Error::Argument(format!("{len} bytes at offset {offset} do not fit in a {what} of {total} bytes")))
}

/// How a call is scheduled: on the stream that it names, and whether it waits when it is done.
struct Schedule {
    stream: Option<Stream>,
    asynchronous: bool,
}

impl Schedule {
    /// For the new methods, which are queued if they are given a stream or run inside a stream's block.
    fn of(ruby: &Ruby, stream: Value) -> Result<Self> {
        let stream = stream::checked(ruby, stream)?;
        Ok(Self { asynchronous: stream.is_some() || current::block_stream(ruby)?.is_some(), stream })
    }

    /// Runs work that touches these spans. `on_host` does it when no device has any part in them.
    fn run(
        &self,
        ruby: &Ruby,
        spans: &[&Span],
        on_stream: impl FnOnce(&Stream) -> sgc_cuda::Result<()>,
        on_host: impl FnOnce() -> sgc_cuda::Result<()>,
    ) -> Result<()> {
        let context =
            spans.iter().find_map(|span| span.context()).or_else(|| spans.iter().find_map(|span| span.locked_by()));
        let stream = match (&self.stream, context.map(Arc::clone)) {
            (Some(stream), _) => stream.clone(),
            (None, Some(context)) => current::stream(ruby, &context)?,
            (None, None) if spans.iter().all(|span| span.is_host() || span.is_empty()) => return Ok(on_host()?),
            (None, None) => current::stream(ruby, &current::context(ruby)?)?,
        };
        on_stream(&stream)?;
        // Work that stays on the device is ordered with whatever could see its result.
        let visible = spans.iter().any(|span| span.is_host() || span.is_managed());
        if visible && !self.asynchronous && !stream.is_capture() {
            stream.synchronize()?;
        }
        Ok(())
    }

    fn copy(&self, ruby: &Ruby, to: &Span, from: &Span) -> Result<()> {
        let on_host = || if to.is_empty() { Ok(()) } else { to.copy_on_host(from) };
        self.run(ruby, &[to, from], |stream| stream.copy(to, from), on_host)
    }
}

fn side(name: Symbol) -> Result<Side> {
    Ok(match &*name.name()? {
        "host" => Side::Host,
        "device" => Side::Device,
        _ => Side::Any,
    })
}

/// The original API's copies.
#[allow(clippy::too_many_arguments)]
fn copy(
    ruby: &Ruby,
    to: Value,
    from: Value,
    len: Value,
    to_side: Symbol,
    from_side: Symbol,
    stream: Value,
    asynchronous: bool,
) -> Result<()> {
    let (to, from, len) = (End::target(ruby, to)?, End::of(ruby, from)?, scalar::size(len, "the number of bytes")?);
    let (to_side, from_side) = (side(to_side)?, side(from_side)?);
    let schedule = Schedule { stream: stream::named(ruby, stream)?, asynchronous };
    from.with_span(ruby, (0, len), from_side, false, |from| {
        to.with_span(ruby, (0, len), to_side, true, |to| schedule.copy(ruby, to, from))
    })
}

/// Gives the number of bytes copied.
fn transfer(
    ruby: &Ruby,
    to: Value,
    from: Value,
    len: Value,
    to_offset: Value,
    from_offset: Value,
    stream: Value,
) -> Result<u64> {
    let (to_offset, from_offset) = (scalar::size(to_offset, "to_offset")?, scalar::size(from_offset, "from_offset")?);
    let (to, from, schedule) = (End::target(ruby, to)?, End::of(ruby, from)?, Schedule::of(ruby, stream)?);
    let len = if len.is_nil() {
        natural_length((&to, to_offset), (&from, from_offset))?
    } else {
        scalar::size(len, "bytes")?
    };
    from.with_span(ruby, (from_offset, len), Side::Any, false, |from| {
        to.with_span(ruby, (to_offset, len), Side::Any, true, |to| schedule.copy(ruby, to, from))
    })?;
    Ok(len)
}

/// All of the source. A pointer is a position more than a container, so from one, as much as the target takes.
fn natural_length(to: (&End, u64), from: (&End, u64)) -> Result<u64> {
    let rest = |(end, offset): (&End, u64)| {
        Ok::<_, crate::support::error::Raise>(end.len()?.map(|len| len.saturating_sub(offset)))
    };
    let is_position = |end: &End| matches!(end, End::Pointer(location) if location.element().is_none());
    let len = match (rest(from)?, rest(to)?) {
        (Some(source), Some(target)) if is_position(from.0) && !is_position(to.0) => Some(source.min(target)),
        (source, target) => source.or(target),
    };
    len.ok_or_else(|| Error::Argument("neither side has a known size; give bytes:".into()).into())
}

fn copy_2d(ruby: &Ruby, to: Value, from: Value, numbers: [Value; 6], stream: Value) -> Result<()> {
    let names = ["width", "height", "to_pitch", "from_pitch", "to_offset", "from_offset"];
    let mut sizes = [0; 6];
    for ((size, value), name) in sizes.iter_mut().zip(numbers).zip(names) {
        *size = scalar::size(value, name)?;
    }
    let [width, height, to_pitch, from_pitch, to_offset, from_offset] = sizes;
    let shape = Rectangle { width, height, to_pitch, from_pitch };
    let (to_range, from_range) = ((to_offset, shape.extent(to_pitch)?), (from_offset, shape.extent(from_pitch)?));
    let (to, from, schedule) = (End::target(ruby, to)?, End::of(ruby, from)?, Schedule::of(ruby, stream)?);
    from.with_span(ruby, from_range, Side::Any, false, |from| {
        to.with_span(ruby, to_range, Side::Any, true, |to| {
            schedule.run(
                ruby,
                &[to, from],
                |stream| stream.copy_2d(to, from, shape),
                || to.copy_rows_on_host(from, shape),
            )
        })
    })
}

/// `len` bytes from `offset`, or all that follow it.
fn range(end: &End, offset: Value, len: Value) -> Result<(u64, u64)> {
    let offset = scalar::size(offset, "offset")?;
    let len = if len.is_nil() { natural_length((end, offset), (end, offset))? } else { scalar::size(len, "bytes")? };
    Ok((offset, len))
}

fn memset(
    ruby: &Ruby,
    target: Value,
    value: Value,
    size: Value,
    offset: Value,
    len: Value,
    stream: Value,
) -> Result<()> {
    let negative = magnus::Integer::from_value(value).is_some_and(|value| value < ruby.integer_from_i64(0));
    let dtype = match (scalar::size(size, "element_size")?, negative) {
        (1, true) => DType::Int8,
        (1, false) => DType::UInt8,
        (2, true) => DType::Int16,
        (2, false) => DType::UInt16,
        (4, true) => DType::Int32,
        (4, false) => DType::UInt32,
        (other, _) => return Err(Error::Argument(format!("element_size is 1, 2 or 4, not {other}")).into()),
    };
    let (value, size) = (scalar::encode(value, dtype, Mode::Exact)? as u32, dtype.size() as u8);
    let (target, schedule) = (End::target(ruby, target)?, Schedule::of(ruby, stream)?);
    target.with_span(ruby, range(&target, offset, len)?, Side::Any, true, |span| {
        schedule.run(ruby, &[span], |stream| stream.memset(span, value, size), || span.fill_on_host(value, size))
    })
}

/// `device` is a `CUDevice`, true for the memory's own, or nil for the host.
fn prefetch(ruby: &Ruby, target: Value, device: Value, offset: Value, len: Value, stream: Value) -> Result<()> {
    let target = End::of(ruby, target)?;
    let (offset, len) = range(&target, offset, len)?;
    let span = target.span(offset, len, Side::Any)?;
    let context = span.context().cloned().map_or_else(|| current::context(ruby), Ok)?;
    let device = match magnus::value::Qtrue::from_value(device) {
        Some(_) => Some(context.device()),
        None => <Option<&RbDevice> as magnus::TryConvert>::try_convert(device)?.map(RbDevice::get).transpose()?,
    };
    Ok(stream::chosen(ruby, stream, &context)?.prefetch(&span, device)?)
}

/// A new String of the bytes behind a pointer or in a buffer.
fn read(ruby: &Ruby, source: Value, offset: Value, len: Value) -> Result<RString> {
    let source = End::of(ruby, source)?;
    let (offset, len) = range(&source, offset, len)?;
    let span = source.span(offset, len, Side::Any)?;
    let string = bytes::new_string(ruby, len, |_| Ok(()))?;
    let schedule = Schedule { stream: None, asynchronous: false };
    End::String(string).with_span(ruby, (0, len), Side::Any, true, |to| {
        // As with `[]`, reading a buffer does not wait for work that the user has queued on it.
        if span.is_host() { Ok(to.copy_on_host(&span)?) } else { schedule.copy(ruby, to, &span) }
    })?;
    Ok(string)
}

pub fn init(ruby: &Ruby) -> std::result::Result<(), magnus::Error> {
    let native = classes::native(ruby)?;
    native.define_singleton_method("copy", function!(copy, 7))?;
    native.define_singleton_method("transfer", function!(transfer, 6))?;
    native.define_singleton_method("copy_2d", function!(copy_2d, 4))?;
    native.define_singleton_method("memset", function!(memset, 6))?;
    native.define_singleton_method("prefetch", function!(prefetch, 5))?;
    native.define_singleton_method("read", function!(read, 3))
}
