//! PTX's fundamental types and state spaces.

/// A fundamental type, as in `.u32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Type {
    Pred,
    B8,
    B16,
    B32,
    B64,
    B128,
    U8,
    U16,
    U32,
    U64,
    S8,
    S16,
    S32,
    S64,
    F16,
    F16x2,
    Bf16,
    Bf16x2,
    F32,
    F64,
}

use Type::*;

/// Each type with its name and width, in the order of declaration.
const TYPES: [(Type, &str, u32); 20] = [
    (Pred, "pred", 1),
    (B8, "b8", 8),
    (B16, "b16", 16),
    (B32, "b32", 32),
    (B64, "b64", 64),
    (B128, "b128", 128),
    (U8, "u8", 8),
    (U16, "u16", 16),
    (U32, "u32", 32),
    (U64, "u64", 64),
    (S8, "s8", 8),
    (S16, "s16", 16),
    (S32, "s32", 32),
    (S64, "s64", 64),
    (F16, "f16", 16),
    (F16x2, "f16x2", 32),
    (Bf16, "bf16", 16),
    (Bf16x2, "bf16x2", 32),
    (F32, "f32", 32),
    (F64, "f64", 64),
];

impl Type {
    pub(crate) fn named(name: &str) -> Option<Type> {
        TYPES.iter().find(|entry| entry.1 == name).map(|entry| entry.0)
    }

    /// The name without its dot, such as `u32`.
    pub fn name(self) -> &'static str {
        TYPES[self as usize].1
    }

    /// The size of one value.
    pub fn bytes(self) -> usize {
        self.bits().div_ceil(8) as usize
    }

    pub(crate) fn bits(self) -> u32 {
        TYPES[self as usize].2
    }

    pub(crate) fn is_signed(self) -> bool {
        matches!(self, S8 | S16 | S32 | S64)
    }

    pub(crate) fn is_float(self) -> bool {
        matches!(self, F16 | F16x2 | Bf16 | Bf16x2 | F32 | F64)
    }

    /// The type of one half of a packed pair, or else the type itself.
    pub(crate) fn element(self) -> Type {
        match self {
            F16x2 => F16,
            Bf16x2 => Bf16,
            other => other,
        }
    }
}

/// Where a variable lives, or what an address points into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Space {
    Generic,
    Reg,
    Global,
    Const,
    Shared,
    Local,
    Param,
    Texture,
}

impl Space {
    pub fn named(name: &str) -> Option<Space> {
        Some(match name {
            "reg" => Space::Reg,
            "global" => Space::Global,
            "const" => Space::Const,
            "shared" | "shared::cta" | "shared::cluster" => Space::Shared,
            "local" => Space::Local,
            "param" | "param::entry" | "param::func" => Space::Param,
            "tex" => Space::Texture,
            _ => return None,
        })
    }
}
