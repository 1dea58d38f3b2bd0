//! Loaded PTX, and the texture references that it declares.

use std::collections::BTreeMap;
use std::sync::Arc;

use sgc_ptx::{LoadError, Memory, Program, Resources, Type};

use super::attributes::TEXTURE_ALIGNMENT;
use super::errors::invalid;
use super::texture::texel_type;
use crate::driver::{JitOption, Loading, Texture};
use crate::{Error, Result, image, status};

const UNSUPPORTED_PTX_VERSION: u32 = 222;
const NEWEST_PTX_MAJOR: u32 = 9;
const READ_AS_INTEGER: u32 = 1;

pub struct Module {
    pub program: Arc<Program>,
    /// The handles given out so far, by kernel and by the program's handle for a texture reference.
    pub functions: BTreeMap<usize, usize>,
    pub texrefs: BTreeMap<u64, usize>,
    /// What is bound to each texture reference, by the program's handle for it.
    pub textures: BTreeMap<u64, sgc_ptx::Texture>,
    pub max_registers: u32,
}

fn bad_ptx(problem: impl std::fmt::Display) -> Error {
    Error::cuda(status::INVALID_PTX, image::demangle_all(&format!("invalid PTX: {problem}")))
}

/// The part of loading that needs no device.
pub fn parse(loading: &Loading) -> Result<Vec<sgc_ptx::Module>> {
    let named = |name: &str, error: Error| {
        if loading.links { error.reworded(|cause| format!("{name}: {cause}")) } else { error }
    };
    loading.images.iter().map(|(name, image)| parse_one(image).map_err(|error| named(name, error))).collect()
}

fn parse_one(image: &[u8]) -> Result<sgc_ptx::Module> {
    let parsed = sgc_ptx::Module::parse(&image::ptx(image)?).map_err(bad_ptx)?;
    match parsed.version() {
        (major, minor) if major > NEWEST_PTX_MAJOR => Err(Error::cuda(
            UNSUPPORTED_PTX_VERSION,
            format!("PTX {major}.{minor} is newer than the CPU device, which runs up to {NEWEST_PTX_MAJOR}.x"),
        )),
        _ => Ok(parsed),
    }
}

pub fn look_up<T>(what: &str, symbol: &str, found: Option<T>) -> Result<T> {
    match symbol {
        "" => Err(invalid(format!("the name of a {what} cannot be empty"))),
        _ => found.ok_or_else(|| Error::cuda(status::NOT_FOUND, format!("the module has no {what} named {symbol:?}"))),
    }
}

impl Module {
    pub fn load(parsed: &[sgc_ptx::Module], options: &[(JitOption, u32)], memory: &mut Memory) -> Result<Self> {
        let program = Program::link(parsed, memory).map_err(|error| match error {
            LoadError::Invalid(error) => bad_ptx(error),
            LoadError::OutOfMemory(error) => Error::cuda(status::OUT_OF_MEMORY, format!("out of memory: {error}")),
        })?;
        Ok(Self {
            program: Arc::new(program),
            functions: BTreeMap::new(),
            texrefs: BTreeMap::new(),
            textures: BTreeMap::new(),
            max_registers: options
                .iter()
                .find(|&&(option, most)| option == JitOption::MaxRegisters && most > 0)
                .map_or(u32::MAX, |it| it.1),
        })
    }

    /// Gives the offset that aligning the address added.
    pub fn bind_texture(&mut self, handle: u64, texture: &Texture) -> Result<u64> {
        let (format, channels) = match texture.format {
            Some((format, channels @ (1 | 2 | 4))) => (texel_type(format)?, channels as u8),
            Some((_, channels)) => return Err(invalid(format!("a texture has 1, 2 or 4 channels, not {channels}"))),
            None => (Type::F32, 1),
        };
        let Some((address, bytes)) = texture.memory else {
            self.textures.remove(&handle);
            return Ok(0);
        };
        let offset = address % u64::from(TEXTURE_ALIGNMENT);
        let (address, bytes) = (address - offset, bytes.saturating_add(offset) as usize);
        let read_as_integer = texture.flags & READ_AS_INTEGER != 0;
        self.textures.insert(handle, sgc_ptx::Texture::reference(address, bytes, format, channels, read_as_integer));
        Ok(offset)
    }

    /// What a GPU's compiler would say of each kernel, as far as that has a meaning here.
    pub fn summary(&self) -> String {
        let line = |(index, kernel): (usize, &sgc_ptx::Kernel)| {
            let Resources { shared_bytes, local_bytes, registers, .. } = self.program.resources(index);
            let (name, registers) = (&kernel.name, registers.min(self.max_registers));
            format!("'{name}': {registers} registers, {shared_bytes} bytes smem, {local_bytes} bytes stack frame")
        };
        self.program.kernels().iter().enumerate().map(line).collect::<Vec<_>>().join("\n")
    }
}
