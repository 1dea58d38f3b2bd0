//! NumPy's `.npz` format: a zip archive with a `.npy` file for each array.

use std::fmt::Display;
use std::fs::File;
use std::io::{BufReader, BufWriter, Read, Write};

use sgc_array::Array;
use sgc_cuda::{Error, Result, Stream, host, status};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use crate::npy::{self, Source};

/// Deflating shrinks nothing by more than this.
const BEST_RATIO: u64 = 1032;
const PIECE: usize = 1 << 20;

fn invalid(reason: impl Display) -> Error {
    Error::Argument(format!("not a usable .npz file: {reason}"))
}

fn unwritten(reason: impl Display) -> Error {
    Error::cuda(status::OPERATING_SYSTEM, format!("the .npz file could not be written: {reason}"))
}

struct Entry<R>(R);

impl<R: Read + Send> Entry<R> {
    /// The checksum is compared only once the end has been read.
    fn finish(&mut self) -> Result<()> {
        let mut rest = Vec::new();
        self.read(1, &mut rest)?;
        if rest.is_empty() { Ok(()) } else { Err(invalid("it has more bytes than its shape takes")) }
    }
}

impl<R: Read + Send> Source for Entry<R> {
    type Error = Error;

    fn read(&mut self, count: u64, into: &mut Vec<u8>) -> Result<()> {
        host::blocking(|| (&mut self.0).take(count).read_to_end(into))?.map(drop).map_err(invalid)
    }
}

/// Each array with its name, in the archive's order.
pub fn load(stream: &Stream, file: File) -> Result<Vec<(String, Array)>> {
    let bytes = file.metadata().map_err(invalid)?.len();
    let mut archive = host::blocking(|| ZipArchive::new(BufReader::new(file)))?.map_err(invalid)?;
    let mut arrays = Vec::new();
    for number in 0..archive.len() {
        let entry = archive.by_index(number).map_err(invalid)?;
        if entry.is_dir() {
            continue;
        }
        let name = String::from_utf8_lossy(entry.name_raw()).into_owned();
        let ratio = if entry.compression() == CompressionMethod::Stored { 1 } else { BEST_RATIO };
        let (size, mut entry) = (entry.size().min(entry.compressed_size().min(bytes) * ratio), Entry(entry));
        let array = npy::load(stream, &mut entry, Some(size)).and_then(|array| entry.finish().map(|()| array));
        let array = array.map_err(|error| error.reworded(|cause| format!("the entry {name:?}: {cause}")))?;
        arrays.push((name.strip_suffix(".npy").unwrap_or(&name).into(), array));
    }
    Ok(arrays)
}

pub struct Writer {
    archive: ZipWriter<BufWriter<File>>,
    options: SimpleFileOptions,
}

impl Writer {
    pub fn new(file: File, compress: bool) -> Self {
        let method = if compress { CompressionMethod::Deflated } else { CompressionMethod::Stored };
        let options = SimpleFileOptions::default().compression_method(method).large_file(true);
        Self { archive: ZipWriter::new(BufWriter::new(file)), options }
    }

    /// `data` is the array's elements in row-major order.
    pub fn add(&mut self, name: &str, array: &Array, data: &[u8]) -> Result<()> {
        if name.len() > 4096 {
            return Err(Error::Argument(format!("a name has {} bytes, and may have 4096", name.len())));
        }
        self.archive.start_file(format!("{name}.npy"), self.options).map_err(unwritten)?;
        let header = npy::header(array.dtype(), array.shape());
        let mut pieces = [&header[..]].into_iter().chain(data.chunks(PIECE));
        pieces.try_for_each(|piece| host::blocking(|| self.archive.write_all(piece))?.map_err(unwritten))
    }

    pub fn finish(self) -> Result<()> {
        self.archive.finish().map_err(unwritten)?.flush().map_err(unwritten)
    }
}
