//! Opening gzip and zip files, once they are known not to unpack to far more than their size.

use std::fs::File;
use std::io::{self, Cursor, ErrorKind, Read, Seek, Write};
use std::time::Duration;

use flate2::read::MultiGzDecoder;
use madison::Control;

use crate::error::{Problem, ReadError};

/// An archive may unpack to this many bytes, or to this many times its size if that is more.
const LIMIT: (u64, u64) = (512 << 20, 100);

pub(super) enum Content {
    Text(Box<dyn Read>),
    Workbook(File),
}

pub(super) fn open(file: File, control: &Control) -> Result<Content, ReadError> {
    let mut input = Patient(file);
    let start = first_bytes(&mut input)?;
    if is_zip(&start) {
        return workbook(seekable(start, input, control)?, control);
    }
    if !start.starts_with(&[0x1f, 0x8b]) {
        return Ok(Content::Text(Box::new(Cursor::new(start).chain(input))));
    }
    let mut file = seekable(start, input, control)?;
    Allowance::of(&file)?.unpack(MultiGzDecoder::new(&file), control)?;
    file.rewind()?;
    let mut unpacked = MultiGzDecoder::new(file);
    let start = first_bytes(&mut unpacked)?;
    if is_zip(&start) {
        return workbook(copy(Cursor::new(start).chain(unpacked), control)?, control);
    }
    Ok(Content::Text(Box::new(Cursor::new(start).chain(unpacked))))
}

fn first_bytes(input: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut start = Vec::new();
    input.take(4).read_to_end(&mut start).map(|_| start)
}

fn is_zip(start: &[u8]) -> bool {
    start == b"PK\x03\x04"
}

/// The sizes that a zip file declares may be false, so its members are unpacked to be measured.
fn workbook(mut file: File, control: &Control) -> Result<Content, ReadError> {
    let damaged = |error: zip::result::ZipError| Problem::Damaged(error.to_string());
    let mut allowance = Allowance::of(&file)?;
    let mut archive = zip::ZipArchive::new(io::BufReader::new(&file)).map_err(damaged)?;
    for member in 0..archive.len() {
        allowance.unpack(archive.by_index(member).map_err(damaged)?, control)?;
    }
    file.rewind()?;
    Ok(Content::Workbook(file))
}

/// The file from its beginning, of which `start` has been read. What comes from a pipe is saved first.
fn seekable(start: Vec<u8>, mut input: Patient, control: &Control) -> Result<File, ReadError> {
    if input.0.metadata()?.is_file() && input.0.stream_position()? == start.len() as u64 {
        input.0.rewind()?;
        return Ok(input.0);
    }
    copy(Cursor::new(start).chain(input), control)
}

fn copy(mut input: impl Read, control: &Control) -> Result<File, ReadError> {
    let (mut file, mut chunk) = (tempfile::tempfile().map_err(Problem::Scratch)?, Vec::new());
    while input.by_ref().take(1 << 20).read_to_end(&mut chunk)? > 0 {
        control.check()?;
        file.write_all(&chunk).map_err(Problem::Scratch)?;
        chunk.clear();
    }
    file.rewind()?;
    Ok(file)
}

struct Allowance {
    limit: u64,
    used: u64,
}

impl Allowance {
    fn of(file: &File) -> io::Result<Self> {
        Ok(Self { limit: LIMIT.0.max(file.metadata()?.len().saturating_mul(LIMIT.1)), used: 0 })
    }

    fn unpack(&mut self, mut input: impl Read, control: &Control) -> Result<(), ReadError> {
        let mut chunk = vec![0; 256 << 10];
        while self.used <= self.limit {
            control.check()?;
            match input.read(&mut chunk).map_err(|error| Problem::Damaged(error.to_string()))? {
                0 => return Ok(()),
                length => self.used += length as u64,
            }
        }
        Err(Problem::UnpacksTooFar { mebibytes: LIMIT.0 >> 20, times: LIMIT.1 }.into())
    }
}

/// Waits for input even where the program that made the pipe has set it not to.
struct Patient(File);

impl Read for Patient {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            match self.0.read(buffer) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => std::thread::sleep(Duration::from_millis(1)),
                outcome => return outcome,
            }
        }
    }
}
