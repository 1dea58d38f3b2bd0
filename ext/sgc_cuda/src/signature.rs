//! What a kernel's parameters are, as far as its source or its image tells.

pub use sgc_ptx::TextureUse;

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
    /// Set if it is known to be a texture or a surface.
    pub texture: Option<TextureUse>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParamKind {
    Scalar(DType),
    /// A pointer or reference.
    Pointer(Pointee),
    /// A built-in vector by value, such as `float4`: its element type and count. A complex number is one of two.
    Vector(DType, u32),
    /// `__nv_bfloat16`, for which an integer stands for the bits.
    BFloat16,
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
    /// A complex number, by the type of its parts.
    Complex(DType),
    /// `__nv_bfloat16` or a float of up to 8 bits, by the bits that it takes. Integer memory may hold those.
    OtherFloat(u8),
    /// Another pointer.
    Pointer,
}

impl Pointee {
    /// Whether it may point into memory of this type.
    #[inline]
    pub fn accepts(self, dtype: DType) -> bool {
        match self {
            Self::Any => true,
            Self::Scalar(DType::UInt8) => matches!(dtype, DType::UInt8 | DType::Bool),
            Self::Vector(part, 2) | Self::Complex(part) if dtype.is_complex() => part == dtype.part(),
            Self::Scalar(element) | Self::Vector(element, _) => element == dtype,
            Self::Complex(part) => part == dtype || !dtype.is_float(),
            Self::OtherFloat(16) if dtype == DType::BFloat16 => true,
            Self::OtherFloat(_) => !dtype.part().is_float(),
            Self::Char => dtype.size() == 1,
            Self::Pointer => matches!(dtype, DType::UInt64 | DType::Int64),
        }
    }

    /// The memory that it is meant for, as a message names it.
    pub fn wanted(self) -> &'static str {
        match self {
            Self::Vector(DType::Float32, 2) | Self::Complex(DType::Float32) => "complex64 or float32",
            Self::Vector(DType::Float64, 2) | Self::Complex(DType::Float64) => "complex128 or float64",
            Self::Scalar(element) | Self::Vector(element, _) | Self::Complex(element) => element.name(),
            Self::OtherFloat(16) => "bfloat16 or 16-bit integer",
            Self::OtherFloat(_) => "8-bit integer",
            Self::Char => "int8 or uint8",
            Self::Pointer | Self::Any => "uint64",
        }
    }

    /// The alignment that its address is sure to need.
    #[inline]
    pub fn alignment(self) -> u64 {
        match self {
            Self::Any | Self::Char | Self::OtherFloat(_) => 1,
            Self::Vector(element, count @ (2 | 4)) => (element.size() as u64 * u64::from(count)).min(16),
            Self::Scalar(element) | Self::Vector(element, _) | Self::Complex(element) => element.size() as u64,
            Self::Pointer => 8,
        }
    }
}

impl Param {
    /// Whether it may be aligned to more than 16 bytes. Machine code aligns such a value within the constant bank, in
    /// which each architecture starts the parameters at another place, so its offset need not be the PTX's.
    pub(crate) fn may_be_over_aligned(&self) -> bool {
        self.align.map_or(self.size.is_multiple_of(32), |align| align > 16)
    }

    /// Refines what the image says with the C++ type, as a demangler writes it. The image wins if they disagree.
    pub(crate) fn declare(&mut self, name: &str) {
        let (kind, size) = match classify(name) {
            Some(known) => known,
            // A Float must not be passed for it as the float of that size.
            None if self.kind == ParamKind::Unknown && is_other_float(unqualified(name)) => {
                (ParamKind::Integer, self.size)
            }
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
        None if matches!(name, "__nv_bfloat16" | "__nv_bfloat16_raw") => Some((ParamKind::BFloat16, 2)),
        None => {
            let (dtype, count) = vector(name).or_else(|| Some((scalar(complex_part(name)?)?, 2)))?;
            Some((ParamKind::Vector(dtype, count), dtype.size() as u32 * count))
        }
    }
}

fn pointee(name: &str) -> Pointee {
    match (scalar(name), vector(name)) {
        (Some(dtype), _) => Pointee::Scalar(dtype),
        (_, Some((dtype, count))) => Pointee::Vector(dtype, count),
        _ if name == "char" => Pointee::Char,
        _ if name.ends_with('*') => Pointee::Pointer,
        _ if is_other_float(name) => Pointee::OtherFloat(if name.contains("16") { 16 } else { 8 }),
        _ => match complex_part(name).map(pointee) {
            Some(Pointee::Scalar(part)) if part.is_float() => Pointee::Complex(part),
            Some(other @ Pointee::OtherFloat(_)) => other,
            _ => Pointee::Any,
        },
    }
}

/// bfloat16 and the floats of 8 bits or fewer, alone, in vectors or raw.
fn is_other_float(name: &str) -> bool {
    ["__nv_bfloat16", "__nv_fp8", "__nv_fp6", "__nv_fp4"].iter().any(|prefix| name.starts_with(prefix))
}

/// The `T` of `complex<T>` in any namespace, as libcu++, Thrust and PyTorch have it.
fn complex_part(name: &str) -> Option<&str> {
    let (template, argument) = name.strip_suffix('>')?.split_once('<')?;
    (template.rsplit("::").next() == Some("complex")).then(|| argument.trim())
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
