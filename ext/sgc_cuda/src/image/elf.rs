//! ELF files: cubins, and the host files in which nvcc embeds fat binaries.

use foldhash::HashMap;
use object::LittleEndian as LE;
use object::elf::{FileHeader64, SHT_SYMTAB, STT_FUNC, STT_SECTION};
use object::read::elf::{FileHeader, ProgramHeader, SectionHeader, SectionTable, Sym};

use super::bytes::{invalid, number};
use super::contents::{Contents, Kernel};
use crate::signature::{Param, ParamKind};
use crate::{Error, Result};

type Header = FileHeader64<LE>;

const MACHINE_CUDA: u16 = 190;
/// The bit of a symbol's `st_other` that marks a kernel.
const ENTRY: u8 = 0x10;
/// NVIDIA's section types for global, local and shared memory, which take no room in the file.
const UNSTORED: [u32; 4] = [0x7000_0007, 0x7000_0009, 0x7000_000a, 0x7000_0015];

pub struct Elf<'a> {
    bytes: &'a [u8],
    header: &'a Header,
    sections: SectionTable<'a, Header>,
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    invalid(format!("the ELF image is cut short or damaged ({cause})"))
}

impl<'a> Elf<'a> {
    /// Checks that every table, section and segment lies inside `bytes`.
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        let header = Header::parse(bytes).map_err(damaged)?;
        header.endian().map_err(damaged)?;
        let sections = header.sections(LE, bytes).map_err(damaged)?;
        if sections.is_empty() || (header.e_phoff(LE) == 0 && header.e_phnum(LE) != 0) {
            return Err(damaged("a table is missing"));
        }
        for section in sections.iter() {
            sections.section_name(LE, section).map_err(damaged)?;
            if !UNSTORED.contains(&section.sh_type(LE)) {
                section.data(LE, bytes).map_err(damaged)?;
            }
            if section.sh_link(LE) as usize >= sections.len() {
                return Err(damaged("a section links to none"));
            }
        }
        for segment in header.program_headers(LE, bytes).map_err(damaged)? {
            segment.data(LE, bytes).map_err(|()| damaged("a segment lies outside it"))?;
        }
        Ok(Self { bytes, header, sections })
    }

    pub fn is_cubin(&self) -> bool {
        self.header.e_machine(LE) == MACHINE_CUDA
    }

    /// The fat binaries of a host file, one after another.
    pub fn fat_binaries(&self) -> Result<&'a [u8]> {
        let missing = || {
            invalid("this file has no .nv_fatbin section: nvcc did not build it, or has yet to link its device code")
        };
        let (_, section) = self.sections.section_by_name(LE, b".nv_fatbin").ok_or_else(missing)?;
        section.data(LE, self.bytes).map_err(damaged)
    }

    /// The fat binaries that an object file keeps for the device's linker, if it has any.
    pub fn relocatable_binaries(&self) -> Result<Option<&'a [u8]>> {
        let section = self.sections.section_by_name(LE, b"__nv_relfatbin");
        section.map(|(_, section)| section.data(LE, self.bytes).map_err(damaged)).transpose()
    }

    /// The kernels and variables of a cubin.
    pub fn contents(&self) -> Result<Contents> {
        let name_of = |section| self.sections.section_name(LE, section).unwrap_or_default();
        let mut attributes: HashMap<&[u8], &[u8]> = (self.sections.iter())
            .filter_map(|section| {
                Some((name_of(section).strip_prefix(b".nv.info.")?, section.data(LE, self.bytes).ok()?))
            })
            .collect();
        let symbols = self.sections.symbols(LE, self.bytes, SHT_SYMTAB).map_err(damaged)?;
        let (mut kernels, mut globals) = (Vec::new(), Vec::new());
        for (index, symbol) in symbols.enumerate() {
            let name = symbols.symbol_name(LE, symbol).map_err(damaged)?;
            let Some(section) = symbols.symbol_section(LE, symbol, index).map_err(damaged)? else { continue };
            let section = name_of(self.sections.section(section).map_err(damaged)?);
            let Ok(text) = str::from_utf8(name) else { continue };
            if symbol.st_type() == STT_FUNC && symbol.st_other() & ENTRY != 0 {
                kernels.push(Kernel::new(text, attributes.remove(name).and_then(params)));
            } else if symbol.st_type() != STT_SECTION
                && matches!(section, b".nv.global" | b".nv.global.init" | b".nv.constant3")
            {
                globals.push(text);
            }
        }
        Ok(Contents::new(kernels, globals))
    }
}

/// Reads a kernel's parameters from its `.nv.info` section, a run of attributes.
///
/// NVIDIA does not document them, so the result counts only if it agrees with the total size given there.
fn params(mut info: &[u8]) -> Option<Vec<Param>> {
    const WITH_PAYLOAD: u8 = 4;
    const PARAM: u8 = 0x17;
    const LARGE_PARAM: u8 = 0x45;
    const TOTAL_SIZE: u8 = 0x19;

    let (mut found, mut total) = (Vec::new(), 0);
    while let [format, attribute, low, high, rest @ ..] = info {
        let value = u16::from_le_bytes([*low, *high]);
        let payload;
        (payload, info) = rest.split_at_checked(if *format == WITH_PAYLOAD { value.into() } else { 0 })?;
        let size = match *attribute {
            PARAM => number::<4>(payload, 8)? >> 18,
            LARGE_PARAM => number::<2>(payload, 8)?,
            TOTAL_SIZE => {
                total = u32::from(value);
                continue;
            }
            _ => continue,
        };
        found.push((number::<2>(payload, 4)?, number::<2>(payload, 6)? as u32, size as u32));
    }
    found.sort_unstable();
    let mut end = 0;
    let mut params = Vec::new();
    for (position, (ordinal, offset, size)) in (0..).zip(found) {
        if ordinal != position || offset < end {
            return None;
        }
        end = offset + size;
        let spelling = if size == 1 { "1 byte".into() } else { format!("{size} bytes") };
        params.push(Param { name: None, spelling, kind: ParamKind::Unknown, offset, size, align: None, texture: None });
    }
    (end == total).then_some(params)
}
