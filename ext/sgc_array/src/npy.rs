//! NumPy's `.npy` format: a magic string, a version, a Python dictionary that describes the array, and its bytes.

use std::borrow::Cow;

use sgc_cuda::{DType, Error, Result};

use crate::layout::{MAX_DIMS, Shape, checked_size};

const MAGIC: &[u8] = b"\x93NUMPY";
const ALIGNMENT: usize = 64;
/// NumPy leaves room for the first length to grow to this many digits.
const GROWTH_DIGITS: usize = 21;

#[derive(Debug)]
pub struct File<'a> {
    pub dtype: DType,
    pub shape: Shape,
    /// Whether the first axis is the one that varies fastest.
    pub fortran_order: bool,
    /// The elements, little-endian.
    pub data: Cow<'a, [u8]>,
}

fn invalid(reason: impl std::fmt::Display) -> Error {
    Error::Argument(format!("not a usable .npy file: {reason}"))
}

fn type_code(dtype: DType) -> String {
    let kind = if dtype == DType::Bool { 'b' } else { dtype.name().chars().next().unwrap_or_default() };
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

/// Reads the first array in `bytes`.
pub fn parse(bytes: &[u8]) -> Result<File<'_>> {
    let truncated = |needed: u64| invalid(format!("it is truncated, with {} of at least {needed} bytes", bytes.len()));
    let part = |start: usize, length: u64| {
        let end = start as u64 + length;
        usize::try_from(end).ok().and_then(|end| bytes.get(start..end)).ok_or_else(|| truncated(end))
    };
    if !bytes.starts_with(&MAGIC[..bytes.len().min(MAGIC.len())]) {
        let hint = if bytes.starts_with(b"PK") { "; unzip an .npz archive first" } else { "" };
        return Err(invalid(format!("it does not start with \\x93NUMPY{hint}")));
    }
    let length_size = match part(MAGIC.len(), 2)? {
        [1, 0] => 2,
        [2 | 3, 0] => 4,
        version => return Err(invalid(format!("version {}.{} is unknown", version[0], version[1]))),
    };
    let length = part(MAGIC.len() + 2, length_size)?.iter().rev().fold(0, |sum, &byte| sum << 8 | u64::from(byte));
    let start = MAGIC.len() + 2 + length_size as usize;
    let (descr, fortran_order, shape) = Text(part(start, length)?).dictionary()?;

    let code = descr.strip_prefix(['<', '>', '|', '=']).unwrap_or(&descr);
    let Some(dtype) = DType::ALL.into_iter().find(|&dtype| type_code(dtype) == code) else {
        return Err(invalid(format!("its dtype {descr:?} is not a bool, an integer or a float of up to 64 bits")));
    };
    let size = checked_size(&shape).map_err(invalid)?;
    let mut data = Cow::Borrowed(part(start + length as usize, size * dtype.size() as u64)?);
    if descr.starts_with('>') {
        let mut swapped = Vec::new();
        swapped.try_reserve_exact(data.len()).map_err(|_| invalid("there is no memory to swap its bytes"))?;
        swapped.extend(data.chunks_exact(dtype.size()).flat_map(|element| element.iter().rev()));
        data = Cow::Owned(swapped);
    }
    Ok(File { dtype, shape, fortran_order, data })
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
