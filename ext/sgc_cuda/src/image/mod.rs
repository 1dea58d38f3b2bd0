//! Loadable images (PTX, cubins and fat binaries): checking them, and reading what they hold.
//!
//! The driver takes an image as a bare pointer and trusts the sizes written inside it, so every image passes
//! through here first.

mod bytes;
mod contents;
mod elf;
mod fatbin;
mod linkable;
pub(crate) mod names;
mod text;

use std::borrow::Cow;

use bytes::{copied, invalid, terminated};
pub use contents::{Contents, Kernel};
pub use linkable::linkable;
pub use names::{demangle, demangle_all};
pub(crate) use text::BOM;

use crate::{Error, Result, status};

pub(crate) enum Format {
    Cubin,
    FatBinary,
    /// A host library, program or object file that nvcc built.
    Host,
    Ptx,
}

impl Format {
    pub(crate) fn of(bytes: &[u8]) -> Result<Self> {
        if bytes.starts_with(&fatbin::MAGIC) {
            Ok(Self::FatBinary)
        } else if bytes.starts_with(&object::elf::ELFMAG) {
            Ok(if elf::Elf::parse(bytes)?.is_cubin() { Self::Cubin } else { Self::Host })
        } else {
            Ok(Self::Ptx)
        }
    }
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
        Format::Cubin => Ok((copied(bytes)?, describe(&[], bytes)?)),
        Format::FatBinary => match fatbin::sequence(bytes)?.as_slice() {
            [one] => one.prepare().map(|(image, contents)| (image, contents.unwrap_or_default())),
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
        let (image, contents) = binary.prepare()?;
        // nvcc's link step adds a fat binary with nothing in it, which the driver refuses.
        if !contents.is_some_and(|contents| contents.kernels.is_empty() && !contents.has_globals) {
            images.push(image);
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

/// What a compiler's output holds. PTX says more of the parameters, but only a cubin says where they lie.
pub(crate) fn describe(ptx: &[u8], cubin: &[u8]) -> Result<Contents> {
    let declared = (!ptx.is_empty()).then(|| text::contents(text::until_nul(ptx))).flatten();
    if cubin.is_empty() {
        return Ok(declared.unwrap_or_default());
    }
    let compiled = elf::Elf::parse(cubin).and_then(|elf| elf.contents());
    let mut contents = declared.map_or_else(|| compiled.clone(), Ok)?;
    compiled.iter().for_each(|compiled| contents.lay_out_as(compiled));
    Ok(contents)
}

/// The variables that a kernel of this PTX can reach, by their names in the source. None if that cannot be told.
pub(crate) fn globals_of(ptx: &[u8], symbol: &str) -> Option<Vec<String>> {
    let module = sgc_ptx::Module::parse(&String::from_utf8_lossy(text::until_nul(ptx))).ok()?;
    let reached = Contents::new(Vec::new(), module.globals_reached_by(symbol).ok()?);
    Some(reached.globals.into_iter().map(|(name, _)| name).collect())
}

/// Whether a prepared image may call `printf`. A fat binary may be compressed, and so is taken to.
pub(crate) fn may_print(image: &[u8]) -> bool {
    image.starts_with(&fatbin::MAGIC) || image.windows(7).any(|name| name == b"vprintf")
}

#[cfg(test)]
mod tests;
