//! Types, constants and operations.

use crate::element::Element;

/// Among the floats, a later type wins where two meet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ty {
    Bool,
    I32,
    I64,
    U64,
    /// A float64 that has no precision of its own, and takes that of the other operand.
    Float,
    F32,
    F64,
    Pointer(Element),
}

impl Ty {
    pub fn is_integer(self) -> bool {
        matches!(self, Self::I32 | Self::I64 | Self::U64)
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::Float | Self::F32 | Self::F64)
    }

    /// The float type in which two numbers are combined.
    pub fn common_float(self, other: Self) -> Self {
        [Self::F64, Self::F32].into_iter().find(|&ty| self == ty || other == ty).unwrap_or(Self::Float)
    }

    /// The type of an element's value, or of each of its parts.
    pub fn of(element: Element) -> Self {
        use Element::*;
        match element {
            Bool => Self::Bool,
            Int8 | Int16 | Int32 | UInt8 | UInt16 => Self::I32,
            Int64 | UInt32 => Self::I64,
            UInt64 => Self::U64,
            Float16 | BFloat16 | Float32 | Complex64 => Self::F32,
            Float64 | Complex128 => Self::F64,
        }
    }

    /// The element that holds it exactly. A pointer is an address.
    pub fn element(self) -> Element {
        match self {
            Self::Bool => Element::Bool,
            Self::I32 => Element::Int32,
            Self::I64 => Element::Int64,
            Self::U64 | Self::Pointer(_) => Element::UInt64,
            Self::F32 => Element::Float32,
            Self::Float | Self::F64 => Element::Float64,
        }
    }
}

/// A bool is the Integer 0 or 1.
#[derive(Clone, Copy, Debug)]
pub enum Constant {
    Integer(i128),
    Float(f64),
}

impl PartialEq for Constant {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Integer(a), Self::Integer(b)) => a == b,
            (Self::Float(a), Self::Float(b)) => a.to_bits() == b.to_bits(),
            _ => false,
        }
    }
}

/// The operands of one operation have one type, but for a `Select`'s condition. Integers wrap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    Add,
    Sub,
    Mul,
    /// Of integers, it rounds down.
    Div,
    /// It has the divisor's sign.
    Modulo,
    Neg,
    /// Of bools, the second operand is evaluated only if it matters.
    And,
    Or,
    Xor,
    Not,
    /// The count is less than the type's bits, and not negative.
    Shl,
    Shr,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    /// A number is chosen over NaN.
    Min,
    Max,
    Select,
    /// A float is truncated, and saturates.
    Cast,
    /// A function of CUDA's math library, by the name of its float64 form.
    Math(&'static str),
    /// Of the 64 bits.
    LeadingZeros,
    CountOnes,
}

impl Op {
    /// The comparison of integers that holds whenever this one does not.
    pub fn opposite(self) -> Option<Self> {
        Some(match self {
            Self::Eq => Self::Ne,
            Self::Ne => Self::Eq,
            Self::Lt => Self::Ge,
            Self::Ge => Self::Lt,
            Self::Gt => Self::Le,
            Self::Le => Self::Gt,
            _ => return None,
        })
    }

    /// The same comparison, with its operands swapped.
    pub fn mirrored(self) -> Self {
        match self {
            Self::Lt => Self::Gt,
            Self::Gt => Self::Lt,
            Self::Le => Self::Ge,
            Self::Ge => Self::Le,
            other => other,
        }
    }
}
