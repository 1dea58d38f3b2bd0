//! What every reader of images needs.

use crate::{Error, Result, status};

pub fn invalid(message: impl Into<String>) -> Error {
    Error::cuda(status::INVALID_IMAGE, message)
}

pub fn reserve(bytes: usize) -> Result<Vec<u8>> {
    let mut buffer = Vec::new();
    let refused = |_| Error::cuda(status::OUT_OF_MEMORY, format!("no memory for an image of {bytes} bytes"));
    buffer.try_reserve_exact(bytes).map_err(refused)?;
    Ok(buffer)
}

pub fn copied(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut copy = reserve(bytes.len() + 1)?;
    copy.extend_from_slice(bytes);
    Ok(copy)
}

/// A copy that ends in a NUL, where any scan for the end of PTX stops.
pub fn terminated(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut copy = copied(bytes)?;
    copy.push(0);
    Ok(copy)
}

/// The little-endian number of `N` bytes at `offset`.
pub fn number<const N: usize>(bytes: &[u8], offset: usize) -> Option<u64> {
    let mut wide = [0; 8];
    wide[..N].copy_from_slice(bytes.get(offset..)?.get(..N)?);
    Some(u64::from_le_bytes(wide))
}
