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
