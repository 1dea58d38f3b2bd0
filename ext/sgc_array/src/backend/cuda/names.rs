//! What dtypes, operations and totals are called in kernels/array.

use sgc_cuda::DType;

use crate::program::{Operation, Reduction, Typing};

/// The size of every block, as in kernels/array/types.cuh.
pub const THREADS: u64 = 256;

pub fn stored(dtype: DType) -> &'static str {
    dtype.stored_name()
}

/// The unsigned integer of an element's size.
pub fn unsigned(dtype: DType) -> &'static str {
    ["u8", "u16", "u32", "u64"][dtype.size().ilog2() as usize]
}

/// The type in which elements are added and multiplied, where the sign of an integer changes no bit.
pub fn signless(dtype: DType) -> &'static str {
    if dtype.is_integer() { unsigned(dtype) } else { stored(dtype) }
}

/// A template of kernels/array/totals.cuh.
pub fn total(reduction: Reduction) -> &'static str {
    match reduction {
        Reduction::Sum => "Sum",
        Reduction::Product => "Product",
        Reduction::Min => "Least",
        Reduction::Max => "Greatest",
        Reduction::ArgMin => "IndexOfLeast",
        Reduction::ArgMax => "IndexOfGreatest",
    }
}

/// Defines `apply_<name>` from the operation's form in the table.
pub fn definition(operation: Operation) -> String {
    let first = if operation.typing() == Typing::Choice { "bool x" } else { "T x" };
    let parameters = [first, "T y", "T z"][..operation.arity()].join(", ");
    // These two have a form of their own for float32, which kernels/array/operations.cuh explains.
    let prefix = if matches!(operation.cuda(), "sin(x)" | "cos(x)") { "op_" } else { "" };
    let (name, form) = (operation.name(), operation.cuda());
    format!("template <class T> DEVICE auto apply_{name}({parameters}) {{ return {prefix}{form}; }}\n")
}

/// The type in which the interpreter holds a value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Single,
    Double,
    Signed,
    Unsigned,
    Bool,
}

impl Class {
    pub const ALL: [Self; 5] = [Self::Single, Self::Double, Self::Signed, Self::Unsigned, Self::Bool];

    pub fn of(dtype: DType) -> Self {
        match dtype {
            DType::Bool => Self::Bool,
            DType::Float64 => Self::Double,
            DType::UInt64 => Self::Unsigned,
            _ if dtype.is_float() => Self::Single,
            _ => Self::Signed,
        }
    }

    /// The dtype whose elements are these values as they are.
    pub fn dtype(self) -> DType {
        [DType::Float32, DType::Float64, DType::Int64, DType::UInt64, DType::Bool][self as usize]
    }

    pub fn name(self) -> &'static str {
        ["f32", "f64", "i64", "u64", "bool"][self as usize]
    }

    /// The class in which it is converted or reduced.
    pub fn numeric(self) -> Self {
        if self == Self::Bool { Self::Signed } else { self }
    }

    pub fn operation_number(self, operation: Operation) -> u16 {
        operation as u16 * Self::ALL.len() as u16 + self as u16
    }

    /// The class of the total that reduces these values, and that total's number.
    pub fn total(self, reduction: Reduction) -> (Self, u16) {
        let wraps = matches!(reduction, Reduction::Sum | Reduction::Product) && self.numeric() == Self::Signed;
        let class = if wraps { Self::Unsigned } else { self.numeric() };
        (class, reduction as u16 * 4 + class as u16)
    }
}

/// The interpreter does these to four float32 at a time.
pub fn is_quick(operation: Operation) -> bool {
    use Operation::*;
    matches!(operation, Add | Sub | Mul | Div | Neg | Square | Minimum | Maximum | Exp | Sqrt)
}

/// Whether the smaller interpreter has this. The driver compiles that one much sooner than the whole.
pub fn is_common(operation: Operation, class: Class) -> bool {
    use Operation::*;
    match operation {
        Reciprocal | Sqrt | Exp | Log | CopySign => true,
        Sin | Cos | Tanh | Erf | Pow => class == Class::Single,
        Modulo => class == Class::Signed,
        _ => operation.typing() != Typing::Real,
    }
}
