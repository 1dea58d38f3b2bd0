//! Loadable images (PTX, cubins and fat binaries): checking them, and reading what they hold.
//!
//! The driver takes an image as a bare pointer and trusts the sizes written inside it, so every image passes
//! through here first.

mod contents;
mod elf;
mod fatbin;
pub(crate) mod names;
mod text;

use std::borrow::Cow;

pub use contents::{Contents, Kernel};
pub use names::demangle;
pub(crate) use text::BOM;

use crate::{Error, Result, status};

enum Format {
    Cubin,
    FatBinary,
    /// A host library, program or object file that nvcc built.
    Host,
    Ptx,
}

impl Format {
    fn of(bytes: &[u8]) -> Result<Self> {
        if bytes.starts_with(&fatbin::MAGIC) {
            Ok(Self::FatBinary)
        } else if bytes.starts_with(&object::elf::ELFMAG) {
            Ok(if elf::Elf::parse(bytes)?.is_cubin() { Self::Cubin } else { Self::Host })
        } else {
            Ok(Self::Ptx)
        }
    }
}

fn invalid(message: impl Into<String>) -> Error {
    Error::cuda(status::INVALID_IMAGE, message)
}

/// Checks an image, and gives the bytes to hand to the driver and what they hold.
///
/// PTX that cannot be parsed passes with empty contents, since the driver has the last word on it.
pub fn prepare(bytes: &[u8]) -> Result<(Vec<u8>, Contents)> {
    match Format::of(bytes)? {
        Format::Ptx => {
            let ptx = text::check(bytes)?;
            Ok((terminated(ptx)?, text::contents(ptx).unwrap_or_default()))
        }
        Format::Cubin => Ok((copied(bytes)?, elf::Elf::parse(bytes)?.contents()?)),
        Format::FatBinary => match fatbin::sequence(bytes)?.as_slice() {
            [one] => Ok((terminated(one.bytes)?, one.contents()?.unwrap_or_default())),
            _ => prepare_only_image(bytes),
        },
        Format::Host => prepare_only_image(bytes),
    }
}

fn prepare_only_image(bytes: &[u8]) -> Result<(Vec<u8>, Contents)> {
    match split(bytes)?.as_slice() {
        [one] => prepare(one),
        many => Err(invalid(format!(
            "this file holds {} images, and a module is one; SGC::Cuda::CudaFunction.load_lib_file loads them all",
            many.len()
        ))),
    }
}

/// The loadable images in a library that nvcc built, or in a fat binary, cubin or PTX file. No host code is run.
pub fn split(bytes: &[u8]) -> Result<Vec<Vec<u8>>> {
    let binaries = match Format::of(bytes)? {
        Format::Ptx | Format::Cubin => return Ok(vec![prepare(bytes)?.0]),
        Format::FatBinary => bytes,
        Format::Host => elf::Elf::parse(bytes)?.fat_binaries()?,
    };
    let mut images = Vec::new();
    for binary in fatbin::sequence(binaries)? {
        // nvcc's link step adds a fat binary with nothing in it, which the driver refuses.
        if !binary.contents()?.is_some_and(|contents| contents.kernels.is_empty() && !contents.has_globals) {
            images.push(terminated(binary.bytes)?);
        }
    }
    if images.is_empty() { Err(invalid("this file holds no CUDA kernels")) } else { Ok(images) }
}

/// The PTX text in an image: from a fat binary, that of the oldest architecture.
pub fn ptx(bytes: &[u8]) -> Result<Cow<'_, str>> {
    let missing = |what: &str| {
        let advice =
            "the CPU device runs only PTX. Build it with nvcc -ptx, or add -gencode arch=compute_80,code=compute_80";
        Error::cuda(status::NO_BINARY_FOR_GPU, format!("{what} holds only machine code for GPUs, and {advice}"))
    };
    match Format::of(bytes)? {
        Format::Ptx => Ok(String::from_utf8_lossy(text::check(bytes)?)),
        Format::Cubin => Err(missing("a cubin")),
        Format::FatBinary | Format::Host => {
            let (image, _) = prepare(bytes)?;
            let found = fatbin::FatBinary::parse(&image)?.ptx()?.ok_or_else(|| missing("this fat binary"))?;
            Ok(Cow::Owned(String::from_utf8_lossy(&found).into_owned()))
        }
    }
}

/// What a compiler's output holds. PTX says more of the parameters than a cubin, so it is preferred.
pub(crate) fn describe(ptx: &[u8], cubin: &[u8]) -> Result<Contents> {
    match text::contents(text::until_nul(ptx)) {
        Some(contents) => Ok(contents),
        None if cubin.is_empty() => Ok(Contents::default()),
        None => elf::Elf::parse(cubin)?.contents(),
    }
}

/// Whether a prepared image may call `printf`. A fat binary may be compressed, and so is taken to.
pub(crate) fn may_print(image: &[u8]) -> bool {
    image.starts_with(&fatbin::MAGIC) || image.windows(7).any(|name| name == b"vprintf")
}

fn reserve(bytes: usize) -> Result<Vec<u8>> {
    let mut buffer = Vec::new();
    let refused = |_| Error::cuda(status::OUT_OF_MEMORY, format!("no memory for an image of {bytes} bytes"));
    buffer.try_reserve_exact(bytes).map_err(refused)?;
    Ok(buffer)
}

fn copied(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut copy = reserve(bytes.len() + 1)?;
    copy.extend_from_slice(bytes);
    Ok(copy)
}

/// A copy that ends in a NUL, where any scan for the end of PTX stops.
fn terminated(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut copy = copied(bytes)?;
    copy.push(0);
    Ok(copy)
}

/// The little-endian number of `N` bytes at `offset`.
fn number<const N: usize>(bytes: &[u8], offset: usize) -> Option<u64> {
    let mut wide = [0; 8];
    wide[..N].copy_from_slice(bytes.get(offset..)?.get(..N)?);
    Some(u64::from_le_bytes(wide))
}

#[cfg(test)]
mod tests;
