//! Arrays to and from the formats of `sgc_array_files`. Ruby opens the files.

use std::fs::File;
use std::path::PathBuf;

use magnus::{Object, RArray, RModule, RString, Ruby, TryConvert, Value, function};
use sgc_array::Array;
use sgc_array_files::{npy, npz, picture, safetensors};
use sgc_cuda::{Error, status};

use super::convert;
use super::wrapper::{DeviceArray, Made, live_stream};
use crate::support::error::{Raise, Result};
use crate::support::{bytes, calls, current};

struct Io(Value);

impl npy::Source for Io {
    type Error = Raise;

    fn read(&mut self, count: u64, into: &mut Vec<u8>) -> Result<()> {
        if let Some(string) = calls::read(self.0, count)? {
            bytes::with_string(string, |bytes| into.extend_from_slice(bytes));
        }
        Ok(())
    }
}

fn opened(file: std::io::Result<File>) -> Result<File> {
    Ok(file.map_err(|error| Error::cuda(status::OPERATING_SYSTEM, format!("the file could not be opened: {error}")))?)
}

/// Pairs of a name and an array.
fn named_arrays(pairs: RArray) -> Result<Vec<(String, Array)>> {
    convert::each(pairs, |pair| {
        let (name, array): (String, Value) = TryConvert::try_convert(pair)?;
        Ok((name, convert::owned(array)?))
    })
}

fn read_npy(ruby: &Ruby, io: Value, size: Option<u64>) -> Made {
    npy::load(&live_stream(ruby, None)?, &mut Io(io), size).map(DeviceArray)
}

fn npy_header(ruby: &Ruby, array: &DeviceArray) -> RString {
    ruby.str_from_slice(&npy::header(array.0.dtype(), array.0.shape()))
}

fn read_npz(ruby: &Ruby, path: PathBuf) -> Result<RArray> {
    let arrays = npz::load(&live_stream(ruby, None)?, opened(File::open(path))?)?;
    Ok(ruby.ary_from_iter(arrays.into_iter().map(|(name, array)| (name, DeviceArray(array)))))
}

fn write_npz(ruby: &Ruby, path: PathBuf, pairs: RArray, compress: bool) -> Result<()> {
    let mut writer = npz::Writer::new(opened(File::create(path))?, compress);
    for (name, array) in named_arrays(pairs)? {
        let array = DeviceArray(array);
        bytes::with_string(DeviceArray::to_binary(ruby, &array)?, |data| writer.add(&name, &array.0, data))?;
    }
    Ok(writer.finish()?)
}

fn safetensors_header_length(start: RString, size: u64) -> Result<u64> {
    Ok(bytes::with_string(start, |start| safetensors::header_length(start, size))?)
}

/// The name, the dtype, the shape and the bytes of each.
fn safetensors_entries(ruby: &Ruby, json: RString, size: u64) -> Result<RArray> {
    let room = current::context(ruby)?.total_memory();
    let entries = bytes::with_string(json, |json| safetensors::entries(json, size, room))?.into_iter();
    Ok(ruby.ary_from_iter(
        entries.map(|entry| (entry.name, ruby.to_symbol(entry.dtype.name()), entry.shape.to_vec(), entry.bytes)),
    ))
}

fn safetensors_header(ruby: &Ruby, pairs: RArray, notes: Vec<(String, String)>) -> Result<(RString, Vec<usize>)> {
    let (header, order) = safetensors::header(&named_arrays(pairs)?, notes)?;
    Ok((ruby.str_from_slice(&header), order))
}

fn png(ruby: &Ruby, pixels: RString, (height, width, channels): (u32, u32, u32)) -> Result<RString> {
    Ok(ruby.str_from_slice(&bytes::with_string(pixels, |pixels| picture::png(pixels, [height, width, channels]))?))
}

pub fn init(functions: RModule) -> std::result::Result<(), magnus::Error> {
    functions.define_singleton_method("read_npy", function!(read_npy, 2))?;
    functions.define_singleton_method("npy_header", function!(npy_header, 1))?;
    functions.define_singleton_method("read_npz", function!(read_npz, 1))?;
    functions.define_singleton_method("write_npz", function!(write_npz, 3))?;
    functions.define_singleton_method("safetensors_header_length", function!(safetensors_header_length, 2))?;
    functions.define_singleton_method("safetensors_entries", function!(safetensors_entries, 2))?;
    functions.define_singleton_method("safetensors_header", function!(safetensors_header, 2))?;
    functions.define_singleton_method("png", function!(png, 2))
}
