//! The images to link, in a file that a user gives.

use object::read::archive::ArchiveFile;

use super::bytes::invalid;
use super::{Contents, Format, elf, fatbin, prepare};
use crate::Result;

/// Each image of PTX, a cubin or a fat binary, or of an object file or static library that `nvcc -dc` built.
pub fn linkable(bytes: &[u8]) -> Result<Vec<(Vec<u8>, Contents)>> {
    let mut binaries = Vec::new();
    if bytes.starts_with(&object::archive::MAGIC) {
        let damaged = |cause| invalid(format!("the static library is cut short or damaged ({cause})"));
        for member in ArchiveFile::parse(bytes).map_err(damaged)?.members() {
            let data = member.and_then(|member| member.data(bytes)).map_err(damaged)?;
            binaries.extend(elf::Elf::parse(data)?.relocatable_binaries()?);
        }
    } else {
        match Format::of(bytes)? {
            Format::Ptx | Format::Cubin => return Ok(vec![prepare(bytes)?]),
            Format::FatBinary => binaries.push(bytes),
            Format::Host => binaries.extend(elf::Elf::parse(bytes)?.relocatable_binaries()?),
        }
    }
    let mut images = Vec::new();
    for sequence in binaries {
        for binary in fatbin::sequence(sequence)? {
            images.push(binary.prepare().map(|(image, contents)| (image, contents.unwrap_or_default()))?);
        }
    }
    if images.is_empty() {
        Err(invalid("it holds no device code that can be linked; build it with nvcc -dc"))
    } else {
        Ok(images)
    }
}
