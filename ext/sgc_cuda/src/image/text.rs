//! Images that are PTX text.

use sgc_ptx::{Module, Type};

use super::bytes::invalid;
use super::contents::{Contents, Kernel};
use crate::signature::{Param, ParamKind, Pointee};
use crate::{DType, Result};

/// The byte order mark that some editors put first in UTF-8, and that NVIDIA's tools refuse.
pub const BOM: &[u8] = b"\xEF\xBB\xBF";

/// The PTX in `bytes`, without a BOM before it or NULs after it.
pub fn check(bytes: &[u8]) -> Result<&[u8]> {
    let bytes = bytes.strip_prefix(BOM).unwrap_or(bytes);
    let text = until_nul(bytes);
    if bytes.iter().all(|&byte| byte == 0 || byte.is_ascii_whitespace()) {
        return Err(invalid("the image is empty"));
    }
    if !after_comments(text).starts_with(b".version") {
        let is_source = text.windows(10).any(|word| word == b"__global__");
        let advice = if is_source { "; CUModule.compile takes CUDA C" } else { "" };
        return Err(invalid(format!(
            "the image is not PTX (which starts with .version), a cubin or a fat binary{advice}"
        )));
    }
    if bytes[text.len()..].iter().any(|&byte| byte != 0) {
        let line = 1 + text.iter().filter(|&&byte| byte == b'\n').count();
        return Err(invalid(format!("the PTX has a NUL byte on line {line}, which would cut it short")));
    }
    Ok(text)
}

pub fn until_nul(bytes: &[u8]) -> &[u8] {
    std::ffi::CStr::from_bytes_until_nul(bytes).map_or(bytes, |text| text.to_bytes())
}

fn after_comments(mut text: &[u8]) -> &[u8] {
    loop {
        text = text.trim_ascii_start();
        let (rest, end): (&[u8], &[u8]) = match text {
            [b'/', b'/', rest @ ..] | [b'#', rest @ ..] => (rest, b"\n"),
            [b'/', b'*', rest @ ..] => (rest, b"*/"),
            _ => return text,
        };
        text = rest.windows(end.len()).position(|window| window == end).map_or(&[], |at| &rest[at + end.len()..]);
    }
}

/// What the PTX holds, unless it cannot be parsed.
pub fn contents(text: &[u8]) -> Option<Contents> {
    let text = String::from_utf8_lossy(text);
    let (module, has_textures) =
        (Module::parse(&text).ok()?, ["tex.", "tld4.", "suld.", "sust."].iter().any(|it| text.contains(it)));
    let kernel = |declared: &sgc_ptx::Kernel| {
        let mut kernel = Kernel::new(&declared.name, declared.params.iter().map(param).collect());
        let uses = has_textures.then(|| module.texture_uses(&declared.name).ok()).flatten().unwrap_or_default();
        for (index, param) in kernel.params.iter_mut().flatten().enumerate() {
            param.texture = uses.get(&index).copied();
        }
        Kernel { cluster: declared.required_cluster, ..kernel }
    };
    Some(Contents::new(module.kernels().map(kernel).collect(), module.globals()))
}

fn param(declared: &sgc_ptx::Param) -> Option<Param> {
    let kind = match declared.ty {
        _ if declared.count.is_some() => ParamKind::Struct,
        _ if declared.pointer => ParamKind::Pointer(Pointee::Any),
        Type::F16 => ParamKind::Scalar(DType::Float16),
        Type::F32 => ParamKind::Scalar(DType::Float32),
        Type::F64 => ParamKind::Scalar(DType::Float64),
        // Compilers write `.u32` for `int` too, so the letter does not tell the sign.
        Type::U8 | Type::U16 | Type::U32 | Type::U64 | Type::S8 | Type::S16 | Type::S32 | Type::S64 => {
            ParamKind::Integer
        }
        _ => ParamKind::Unknown,
    };
    let count = declared.count.map_or(String::new(), |count| format!("[{count}]"));
    Some(Param {
        name: None,
        spelling: format!(".{}{count}", declared.ty.name()),
        kind,
        offset: declared.offset.try_into().ok()?,
        size: declared.size.try_into().ok()?,
        align: declared.align.try_into().ok(),
        texture: None,
    })
}
