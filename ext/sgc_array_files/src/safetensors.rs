//! The header of a safetensors file: its length, and JSON that says where each array's bytes are.

use std::cmp::Reverse;

use safetensors::tensor::{Dtype, Metadata, TensorInfo};
use sgc_array::{Array, Shape, checked_size};
use sgc_cuda::{DType, Error, Result};

/// The format's own limit.
const LONGEST_HEADER: u64 = 100_000_000;

const DTYPES: [(DType, Dtype); 14] = [
    (DType::Bool, Dtype::BOOL),
    (DType::Int8, Dtype::I8),
    (DType::Int16, Dtype::I16),
    (DType::Int32, Dtype::I32),
    (DType::Int64, Dtype::I64),
    (DType::UInt8, Dtype::U8),
    (DType::UInt16, Dtype::U16),
    (DType::UInt32, Dtype::U32),
    (DType::UInt64, Dtype::U64),
    (DType::Float16, Dtype::F16),
    (DType::BFloat16, Dtype::BF16),
    (DType::Float32, Dtype::F32),
    (DType::Float64, Dtype::F64),
    (DType::Complex64, Dtype::C64),
];

pub struct Entry {
    pub name: String,
    pub dtype: DType,
    pub shape: Shape,
    pub bytes: u64,
}

fn invalid(reason: impl std::fmt::Display) -> Error {
    Error::Argument(format!("not a usable safetensors file: {reason}"))
}

/// The length of the JSON, from the first eight bytes of a file of this size.
pub fn header_length(start: &[u8], size: u64) -> Result<u64> {
    let start: [u8; 8] =
        start.try_into().map_err(|_| invalid(format!("it is truncated, with {size} of at least 8 bytes")))?;
    let length = u64::from_le_bytes(start);
    let hint = match &start {
        b"version " => "; it is a Git LFS pointer, so run `git lfs pull`",
        [b'P', b'K', ..] => "; it is a zip archive, as .npz files and PyTorch's checkpoints are",
        _ => "",
    };
    if length > LONGEST_HEADER.min(size.saturating_sub(8)) {
        return Err(invalid(format!("it has {size} bytes, and says that its header has {length}{hint}")));
    }
    Ok(length)
}

/// The arrays, in the order in which they fill the `size` bytes after the JSON. They must fit in `room`.
pub fn entries(json: &[u8], size: u64, room: u64) -> Result<Vec<Entry>> {
    let metadata: Metadata =
        serde_json::from_slice(json).map_err(|error| invalid(format!("its header is damaged ({error})")))?;
    let needed = metadata.data_len() as u64;
    if needed != size {
        let fault = if size < needed { "it is truncated" } else { "it is too long" };
        return Err(invalid(format!("{fault}, with {size} bytes of data where its header lists {needed}")));
    }
    if needed > room {
        return Err(invalid(format!("its arrays take {needed} bytes, and the device has {room}")));
    }
    let entry = |name: String| {
        let info = metadata.info(&name).ok_or_else(|| invalid("its header is damaged"))?;
        let unknown = || invalid(format!("{name:?} has the dtype {}, which arrays lack", info.dtype));
        let dtype = DTYPES.iter().find(|pair| pair.1 == info.dtype).ok_or_else(unknown)?.0;
        let shape: Shape = info.shape.iter().map(|&length| length as u64).collect();
        let bytes = checked_size(&shape).map_err(invalid)? * dtype.size() as u64;
        Ok(Entry { name, dtype, shape, bytes })
    };
    metadata.offset_keys().into_iter().map(entry).collect()
}

/// The bytes before the data, and the order in which the arrays must follow. The widest go first, so all are aligned.
pub fn header(arrays: &[(String, Array)], notes: Vec<(String, String)>) -> Result<(Vec<u8>, Vec<usize>)> {
    let mut order = Vec::from_iter(0..arrays.len());
    order.sort_by_key(|&place| Reverse(arrays[place].1.dtype().size()));
    let (mut end, mut infos) = (0, Vec::new());
    for (name, array) in order.iter().map(|&place| &arrays[place]) {
        if name == "__metadata__" {
            return Err(Error::Argument("safetensors keeps the name \"__metadata__\" for itself".into()));
        }
        let unknown = || Error::Type(format!("safetensors has no {}; cast {name:?}, or use save_npz", array.dtype()));
        let dtype = DTYPES.iter().find(|pair| pair.0 == array.dtype()).ok_or_else(unknown)?.1;
        let (start, shape) = (end, array.shape().iter().map(|&length| length as usize).collect());
        end += array.byte_size() as usize;
        infos.push((name.clone(), TensorInfo { dtype, shape, data_offsets: (start, end) }));
    }
    let metadata = Metadata::new((!notes.is_empty()).then(|| notes.into_iter().collect()), infos).map_err(invalid)?;
    let mut json = serde_json::to_vec(&metadata).map_err(invalid)?;
    json.resize(json.len().next_multiple_of(8), b' ');
    Ok(([&(json.len() as u64).to_le_bytes()[..], &json].concat(), order))
}
