//! What a kernel's parameters are, as far as its source or its image tells.

use crate::DType;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Param {
    /// The name in the source, where that is known.
    pub name: Option<String>,
    /// The type as a reader would write it: `const float*`, `Particle`, `.u64`, `4 bytes`.
    pub spelling: String,
    pub kind: ParamKind,
    /// Where the value lies in the block of parameters.
    pub offset: u32,
    pub size: u32,
    /// The type's alignment, where that is known.
    pub align: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParamKind {
    Scalar(DType),
    /// A pointer or reference.
    Pointer(Pointee),
    /// A built-in vector by value, such as `float4`: its element type and count.
    Vector(DType, u32),
    /// An integer whose sign is unknown: an enum, or PTX's `.u32` and kin. At 8 bytes it may be a pointer.
    Integer,
    /// A struct or union by value.
    Struct,
    /// Only the size is known.
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pointee {
    /// `void`, a struct or any other type that a dtype cannot stand for.
    Any,
    /// Plain `char`, whose sign C leaves open.
    Char,
    Scalar(DType),
    /// A built-in vector, such as `float4` or `__half2`: its element type and count.
    Vector(DType, u32),
    /// Another pointer.
    Pointer,
}

impl Param {
    /// Refines what the image says with the C++ type, as a demangler writes it. The image wins if they disagree.
    pub(crate) fn declare(&mut self, name: &str) {
        let (kind, size) = match classify(name) {
            Some(known) => known,
            // A type of the user's own. PTX tells a struct from an enum; of a cubin's, only large ones are sure.
            None if self.kind == ParamKind::Unknown && self.size > 8 => (ParamKind::Struct, self.size),
            None => (self.kind, self.size),
        };
        if size == self.size {
            self.kind = kind;
            self.spelling = spell(name);
        }
    }
}

/// A demangled type as programmers write it: `const float*` for `float const*`.
pub(crate) fn spell(name: &str) -> String {
    let base = name.trim_end_matches(['*', '&']);
    match base.strip_suffix(" const") {
        Some(plain) if !plain.ends_with('*') => format!("const {plain}{}", &name[base.len()..]),
        _ => name.to_owned(),
    }
}

/// The kind and size of a built-in type or a pointer.
fn classify(name: &str) -> Option<(ParamKind, u32)> {
    let name = unqualified(name);
    if let Some(target) = name.strip_suffix("&&").or_else(|| name.strip_suffix(['*', '&'])) {
        return Some((ParamKind::Pointer(pointee(unqualified(target))), 8));
    }
    // A pointer to a function or to an array.
    if name.ends_with([')', ']']) && (name.contains("(*)") || name.contains("(&)")) {
        return Some((ParamKind::Pointer(Pointee::Any), 8));
    }
    match scalar(name) {
        Some(dtype) => Some((ParamKind::Scalar(dtype), dtype.size() as u32)),
        None if name == "char" => Some((ParamKind::Integer, 1)),
        None => vector(name).map(|(dtype, count)| (ParamKind::Vector(dtype, count), dtype.size() as u32 * count)),
    }
}

fn pointee(name: &str) -> Pointee {
    match (scalar(name), vector(name)) {
        (Some(dtype), _) => Pointee::Scalar(dtype),
        (_, Some((dtype, count))) => Pointee::Vector(dtype, count),
        _ if name == "char" => Pointee::Char,
        _ if name.ends_with('*') => Pointee::Pointer,
        _ => Pointee::Any,
    }
}

fn unqualified(mut name: &str) -> &str {
    while let Some(rest) = [" const", " volatile", " restrict"].iter().find_map(|word| name.strip_suffix(word)) {
        name = rest;
    }
    name
}

fn scalar(name: &str) -> Option<DType> {
    Some(match name {
        "bool" => DType::Bool,
        "signed char" => DType::Int8,
        "short" => DType::Int16,
        "int" => DType::Int32,
        "long" | "long long" => DType::Int64,
        "unsigned char" | "char8_t" => DType::UInt8,
        "unsigned short" | "char16_t" => DType::UInt16,
        "unsigned int" | "char32_t" => DType::UInt32,
        "unsigned long" | "unsigned long long" => DType::UInt64,
        "__half" | "__half_raw" => DType::Float16,
        "float" => DType::Float32,
        "double" => DType::Float64,
        _ => return None,
    })
}

fn vector(name: &str) -> Option<(DType, u32)> {
    // CUDA 13 names the alignment of its widest vectors, as in `double4_32a`.
    let name = name.strip_suffix("_16a").or_else(|| name.strip_suffix("_32a")).unwrap_or(name);
    let element = name.strip_suffix(['1', '2', '3', '4'])?;
    let dtype = match element {
        "char" => DType::Int8,
        "uchar" => DType::UInt8,
        "ushort" => DType::UInt16,
        "uint" | "dim" => DType::UInt32,
        "longlong" => DType::Int64,
        "ulong" | "ulonglong" => DType::UInt64,
        "bool" => return None,
        _ => scalar(element)?,
    };
    Some((dtype, name[element.len()..].parse().ok()?))
}
