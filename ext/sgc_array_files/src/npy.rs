//! NumPy's `.npy` format: a magic string, a version, a Python dictionary that describes the array, and its bytes.

use sgc_array::{Array, MAX_DIMS, Shape, checked_size};
use sgc_cuda::{DType, Error, Result, Stream, status};

const MAGIC: &[u8] = b"\x93NUMPY";
const ALIGNMENT: usize = 64;
/// NumPy leaves room for the first length to grow to this many digits.
const GROWTH_DIGITS: usize = 21;
/// A header for plain numbers needs a few hundred bytes.
const LONGEST_HEADER: u64 = 1 << 16;
const PIECE: u64 = 16 << 20;

fn invalid(reason: impl std::fmt::Display) -> Error {
    Error::Argument(format!("not a usable .npy file: {reason}"))
}

/// NumPy has no bfloat16. JAX and MLX save it as two raw bytes.
fn type_code(dtype: DType) -> String {
    let kind = if dtype == DType::BFloat16 { "V" } else { &dtype.name()[..1] };
    format!("{kind}{}", dtype.size())
}

/// The bytes that come before the row-major elements, as NumPy writes them.
pub fn header(dtype: DType, shape: &[u64]) -> Vec<u8> {
    let lengths: Vec<_> = shape.iter().map(u64::to_string).collect();
    let (order, comma) = (if dtype.size() == 1 { '|' } else { '<' }, if shape.len() == 1 { "," } else { "" });
    let (code, tuple) = (type_code(dtype), lengths.join(", "));
    let text = format!("{{'descr': '{order}{code}', 'fortran_order': False, 'shape': ({tuple}{comma}), }}");
    let before = MAGIC.len() + 4;
    let unpadded = before + text.len() + lengths.first().map_or(0, |first| GROWTH_DIGITS - first.len()) + 1;
    let length = (unpadded + 1).next_multiple_of(ALIGNMENT) - before;
    let padded = format!("{text:width$}\n", width = length - 1);
    [MAGIC, &[1, 0], &(length as u16).to_le_bytes(), padded.as_bytes()].concat()
}

/// Where an array comes from. It is read no further than that array's end.
pub trait Source {
    type Error: From<Error>;

    /// Appends the next `count` bytes, or fewer at the end.
    fn read(&mut self, count: u64, into: &mut Vec<u8>) -> Result<(), Self::Error>;
}

struct Reader<'a, S> {
    source: &'a mut S,
    taken: u64,
    /// What the source holds, if that is known.
    size: Option<u64>,
}

impl<S: Source> Reader<'_, S> {
    /// Memory is taken as the bytes arrive, and not on the header's word.
    fn take(&mut self, count: u64) -> Result<Vec<u8>, S::Error> {
        let (needed, mut bytes) = (self.taken + count, Vec::new());
        let truncated = |size: u64| invalid(format!("it is truncated, with {size} of at least {needed} bytes"));
        if let Some(size) = self.size.filter(|&size| size < needed) {
            return Err(truncated(size).into());
        }
        while self.taken < needed {
            let (piece, before) = (PIECE.min(needed - self.taken), bytes.len());
            let no_room = |_| Error::cuda(status::OUT_OF_MEMORY, format!("the host has no room for {count} bytes"));
            bytes.try_reserve(piece as usize).map_err(no_room)?;
            self.source.read(piece, &mut bytes)?;
            self.taken += (bytes.len() - before) as u64;
            if bytes.len() - before != piece as usize {
                return Err(truncated(self.taken).into());
            }
        }
        Ok(bytes)
    }

    /// The dictionary's entries.
    fn header(&mut self) -> Result<(String, bool, Shape), S::Error> {
        let mut magic = Vec::new();
        self.source.read(MAGIC.len() as u64, &mut magic)?;
        if !MAGIC.starts_with(&magic) {
            let hint = if magic.starts_with(b"PK") { "; an .npz archive is for load_npz" } else { "" };
            return Err(invalid(format!("it does not start with \\x93NUMPY{hint}")).into());
        }
        self.taken = magic.len() as u64;
        let length_size = match self.take(2)?[..] {
            [1, 0] => 2,
            [2 | 3, 0] => 4,
            ref version => return Err(invalid(format!("version {}.{} is unknown", version[0], version[1])).into()),
        };
        let length = self.take(length_size)?.iter().rev().fold(0, |sum, &byte| sum << 8 | u64::from(byte));
        if length > LONGEST_HEADER {
            return Err(invalid(format!("its header has {length} bytes, and may have {LONGEST_HEADER}")).into());
        }
        Ok(Text(&self.take(length)?).dictionary()?)
    }
}

/// Reads one array from a source that may be known to hold `size` bytes. One in Fortran order is a transposed view.
pub fn load<S: Source>(stream: &Stream, source: &mut S, size: Option<u64>) -> Result<Array, S::Error> {
    let mut reader = Reader { source, taken: 0, size };
    let (descr, fortran_order, mut shape) = reader.header()?;
    let code = descr.strip_prefix(['<', '>', '|', '=']).unwrap_or(&descr);
    let Some(dtype) = DType::ALL.into_iter().find(|&dtype| type_code(dtype) == code) else {
        let kinds = "a bool, an integer, or a real or complex float with parts of up to 64 bits";
        return Err(invalid(format!("its dtype {descr:?} is not {kinds}")).into());
    };
    let (bytes, room) = (checked_size(&shape).map_err(invalid)? * dtype.size() as u64, stream.context().total_memory());
    if bytes > room && size.is_none_or(|size| size >= bytes) {
        return Err(invalid(format!("its shape {shape:?} takes {bytes} bytes, and the device has {room}")).into());
    }
    let (mut data, mut axes) = (reader.take(bytes)?, Vec::from_iter(0..shape.len()));
    if descr.starts_with('>') {
        data.chunks_exact_mut(dtype.part().size()).for_each(<[u8]>::reverse);
    }
    if fortran_order {
        axes.reverse();
        shape.reverse();
    }
    Ok(Array::upload(stream, &data, &shape, dtype, false)?.permute(&axes)?)
}

/// What is left to read of the dictionary.
struct Text<'a>(&'a [u8]);

impl Text<'_> {
    fn dictionary(mut self) -> Result<(String, bool, Shape)> {
        let (mut descr, mut fortran_order, mut shape) = (None, None, None);
        self.expect("{")?;
        while !self.accept("}") {
            let key = self.string()?;
            self.expect(":")?;
            match key.as_str() {
                "descr" if self.accept("[") => return Err(invalid("it holds records, and not plain numbers")),
                "descr" => descr = Some(self.string()?),
                "fortran_order" if self.accept("True") => fortran_order = Some(true),
                "fortran_order" => fortran_order = Some(self.expect("False").map(|()| false)?),
                "shape" => shape = Some(self.tuple()?),
                _ => return Err(invalid(format!("its header has the unknown key {key:?}"))),
            }
            self.separator("}")?;
        }
        if !self.0.trim_ascii().is_empty() {
            return Err(self.unexpected("nothing more"));
        }
        let entries = descr.zip(fortran_order).zip(shape).map(|((descr, order), shape)| (descr, order, shape));
        entries.ok_or_else(|| invalid("its header lacks one of descr, fortran_order and shape"))
    }

    fn tuple(&mut self) -> Result<Shape> {
        let mut shape = Shape::new();
        self.expect("(")?;
        while !self.accept(")") {
            let (digits, rest) = self.0.split_at(self.0.iter().take_while(|byte| byte.is_ascii_digit()).count());
            shape.push(String::from_utf8_lossy(digits).parse().map_err(|_| self.unexpected("a length"))?);
            if shape.len() > MAX_DIMS {
                return Err(invalid(format!("it has more than {MAX_DIMS} dimensions")));
            }
            // Python 2 wrote long integers with a suffix.
            self.0 = rest.strip_prefix(b"L").unwrap_or(rest);
            self.separator(")")?;
        }
        Ok(shape)
    }

    fn string(&mut self) -> Result<String> {
        const LONGEST: usize = 64;
        self.0 = self.0.trim_ascii_start();
        let [quote @ (b'\'' | b'"'), rest @ ..] = self.0 else { return Err(self.unexpected("a string")) };
        let end =
            rest.iter().take(LONGEST).position(|byte| byte == quote).ok_or_else(|| self.unexpected("a string"))?;
        self.0 = &rest[end + 1..];
        Ok(String::from_utf8_lossy(&rest[..end]).into_owned())
    }

    fn separator(&mut self, closer: &str) -> Result<()> {
        if self.accept(",") || self.0.starts_with(closer.as_bytes()) { Ok(()) } else { Err(self.unexpected("a comma")) }
    }

    fn accept(&mut self, token: &str) -> bool {
        self.0 = self.0.trim_ascii_start();
        self.0.strip_prefix(token.as_bytes()).map(|rest| self.0 = rest).is_some()
    }

    fn expect(&mut self, token: &str) -> Result<()> {
        if self.accept(token) { Ok(()) } else { Err(self.unexpected(token)) }
    }

    fn unexpected(&self, wanted: &str) -> Error {
        let found = String::from_utf8_lossy(&self.0[..self.0.len().min(24)]);
        invalid(format!("its header has {:?} where {wanted} should be", found.trim_end()))
    }
}
