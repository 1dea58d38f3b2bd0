//! Fat binaries: a 16-byte header, then entries that each hold PTX or a cubin for one architecture.

use std::borrow::Cow;
use std::io::Read;

use super::bytes::{invalid, number, reserve};
use super::contents::Contents;
use super::elf::Elf;
use super::text;
use crate::{Error, Result};

pub const MAGIC: [u8; 4] = 0xBA55_ED50_u32.to_le_bytes();

const HEADER_BYTES: u64 = 16;
const ENTRY_HEADER_BYTES: u64 = 64;
const PTX: u64 = 1;
const CUBIN: u64 = 2;
const LZ4: u64 = 0x2000;
const ZSTD: u64 = 0x8000;
/// The most that one fat binary may unpack to, so that a few hostile bytes cannot exhaust memory.
const MAX_UNPACKED_BYTES: u64 = 1 << 30;

pub struct FatBinary<'a> {
    bytes: &'a [u8],
    entries: Vec<Entry<'a>>,
}

struct Entry<'a> {
    /// All of it, with its header.
    bytes: &'a [u8],
    kind: u64,
    architecture: u64,
    flags: u64,
    payload: &'a [u8],
    /// Zero unless the payload is compressed.
    unpacked_bytes: u64,
}

fn damaged(cause: &str) -> Error {
    invalid(format!("the fat binary is cut short or damaged ({cause})"))
}

fn slice(bytes: &[u8], offset: u64, length: u64) -> Option<&[u8]> {
    bytes.get(usize::try_from(offset).ok()?..)?.get(..usize::try_from(length).ok()?)
}

/// The fat binaries that follow one another in `bytes`, with any zeros between them.
pub fn sequence(mut bytes: &[u8]) -> Result<Vec<FatBinary<'_>>> {
    let mut binaries = Vec::new();
    while let Some(start) = bytes.iter().position(|&byte| byte != 0) {
        let binary = FatBinary::parse(&bytes[start..])?;
        bytes = &bytes[start + binary.bytes.len()..];
        binaries.push(binary);
    }
    Ok(binaries)
}

impl<'a> FatBinary<'a> {
    /// Reads the fat binary that `bytes` starts with.
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        if !bytes.starts_with(&MAGIC) || number::<2>(bytes, 6) != Some(HEADER_BYTES) {
            return Err(damaged("its header is wrong"));
        }
        let body = number::<8>(bytes, 8).and_then(|length| slice(bytes, HEADER_BYTES, length));
        let mut rest = body.ok_or_else(|| damaged("it is shorter than its header says"))?;
        let bytes = &bytes[..HEADER_BYTES as usize + rest.len()];
        let mut entries = Vec::new();
        while !rest.is_empty() {
            let entry;
            (entry, rest) = Entry::parse(rest).ok_or_else(|| damaged("an entry lies outside it"))?;
            entries.push(entry);
        }
        if entries.iter().fold(0, |sum, entry| entry.unpacked_bytes.saturating_add(sum)) > MAX_UNPACKED_BYTES {
            return Err(damaged("it claims to unpack to more than 1 GiB"));
        }
        Ok(Self { bytes, entries })
    }

    /// Gives the bytes for the driver, and the contents of the first entry that tells them and is not empty.
    ///
    /// An entry that fails our checks is left out, since the driver would trust it. Only if none is left is it an error.
    pub fn prepare(&self) -> Result<(Vec<u8>, Option<Contents>)> {
        let mut best = self.entries.is_empty().then(Contents::default);
        let (mut sound, mut first_failure) = (vec![false; self.entries.len()], None);
        let mut order: Vec<_> = self.entries.iter().enumerate().collect();
        order.sort_by_key(|(_, entry)| (entry.kind != PTX, entry.architecture));
        for (index, entry) in order {
            let wanted = best.as_ref().is_none_or(|contents| contents.kernels.is_empty());
            match entry.check(wanted) {
                Ok(contents) => (sound[index], best) = (true, contents.filter(|_| wanted).or(best)),
                Err(failure) => first_failure = first_failure.or(Some(failure)),
            }
        }
        if let Some(failure) = first_failure.filter(|_| !sound.contains(&true)) {
            return Err(failure);
        }
        let mut image = reserve(self.bytes.len() + 1)?;
        image.extend_from_slice(&self.bytes[..HEADER_BYTES as usize]);
        for (entry, _) in self.entries.iter().zip(sound).filter(|(_, sound)| *sound) {
            image.extend_from_slice(entry.bytes);
        }
        let body = image.len() as u64 - HEADER_BYTES;
        image[8..16].copy_from_slice(&body.to_le_bytes());
        // Any scan for the end of PTX stops here.
        image.push(0);
        Ok((image, best))
    }

    /// The PTX for the oldest architecture.
    pub fn ptx(&self) -> Result<Option<Vec<u8>>> {
        let oldest = self.entries.iter().filter(|entry| entry.kind == PTX).min_by_key(|entry| entry.architecture);
        let Some(entry) = oldest else { return Ok(None) };
        Ok(entry.unpack()?.map(|code| text::until_nul(&code).to_vec()))
    }
}

impl<'a> Entry<'a> {
    /// Gives the entry that `bytes` starts with, and what follows it.
    fn parse(bytes: &'a [u8]) -> Option<(Self, &'a [u8])> {
        let header = slice(bytes, 0, number::<4>(bytes, 4).filter(|&length| length >= ENTRY_HEADER_BYTES)?)?;
        let padded = slice(bytes, header.len() as u64, number::<8>(header, 8)?)?;
        let (bytes, rest) = bytes.split_at(header.len() + padded.len());
        // The header points to the source's name, and to a record that points to ptxas's options.
        slice(bytes, number::<4>(header, 32)?, number::<4>(header, 36)?)?;
        if let record @ 1.. = number::<4>(header, 20)? as usize {
            slice(bytes, number::<4>(bytes, record)?, number::<4>(bytes, record + 4)?)?;
        }
        let (flags, packed_bytes) = (number::<8>(header, 40)?, number::<4>(header, 16)?);
        let packed = slice(padded, 0, packed_bytes)?;
        let entry = Self {
            bytes,
            kind: number::<2>(header, 0)?,
            architecture: number::<4>(header, 28)?,
            flags,
            payload: if flags & (LZ4 | ZSTD) == 0 { padded } else { packed },
            unpacked_bytes: number::<8>(header, 56)?,
        };
        Some((entry, rest))
    }

    /// Checks it, and gives its contents if it is a cubin, or PTX whose contents are wanted.
    fn check(&self, wanted: bool) -> Result<Option<Contents>> {
        match self.unpack()? {
            Some(code) if self.kind == CUBIN => Elf::parse(&code)?.contents().map(Some),
            Some(code) if wanted => Ok(text::contents(text::until_nul(&code))),
            _ => Ok(None),
        }
    }

    /// The code, unless it is of a kind or packed in a way that only the driver knows.
    fn unpack(&self) -> Result<Option<Cow<'a, [u8]>>> {
        if !matches!(self.kind, PTX | CUBIN) {
            return Ok(None);
        }
        if self.flags & (LZ4 | ZSTD) == 0 {
            return Ok((self.unpacked_bytes == 0).then_some(Cow::Borrowed(self.payload)));
        }
        let length = self.unpacked_bytes as usize;
        let code =
            if self.flags & LZ4 != 0 { unpack_lz4(self.payload, length)? } else { unpack_zstd(self.payload, length) };
        match code {
            Some(code) if code.len() == length => Ok(Some(Cow::Owned(code))),
            _ => Err(damaged("an entry does not decompress")),
        }
    }
}

fn unpack_lz4(packed: &[u8], length: usize) -> Result<Option<Vec<u8>>> {
    const BEST_RATIO: usize = 256;
    if length / BEST_RATIO > packed.len() {
        return Ok(None);
    }
    let mut code = reserve(length)?;
    code.resize(length, 0);
    Ok((lz4_flex::block::decompress_into(packed, &mut code).ok() == Some(length)).then_some(code))
}

fn unpack_zstd(packed: &[u8], length: usize) -> Option<Vec<u8>> {
    let mut code = Vec::new();
    ruzstd::decoding::StreamingDecoder::new(packed).ok()?.take(length as u64 + 1).read_to_end(&mut code).ok()?;
    Some(code)
}
