//! What the scheduler and the back ends ask of an element-wise operation.

use sgc_cuda::DType;

use super::table::each_operation;

/// How an operation types its operands and its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Typing {
    /// The common type, with bool counting as int32.
    Arithmetic,
    /// The common type, with float64 for one that is not a float.
    Real,
    /// The common type, whatever it is.
    Ordering,
    /// The common type, and a bool result.
    Test,
    /// The common type, which must not be a float.
    Bitwise,
    /// As `Arithmetic`, without floats.
    Shift,
    /// A condition, and then two choices of the common type.
    Choice,
}

/// Whether the scheduler may repeat an operation to save a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cost {
    /// An instruction or two.
    Cheap,
    Costly,
}

macro_rules! define {
    ($($variant:ident $name:literal $typing:ident $arity:literal $cost:ident { cuda: $cuda:literal, $($host:tt)* })*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Operation { $($variant,)* }

        impl Operation {
            /// In the order of their numbers, `operation as usize`.
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub fn from_name(name: &str) -> Option<Self> {
                match name { $($name => Some(Self::$variant),)* _ => None }
            }

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            pub fn typing(self) -> Typing {
                match self { $(Self::$variant => Typing::$typing,)* }
            }

            pub fn arity(self) -> usize {
                match self { $(Self::$variant => $arity,)* }
            }

            pub fn cost(self) -> Cost {
                match self { $(Self::$variant => Cost::$cost,)* }
            }

            pub fn cuda(self) -> &'static str {
                match self { $(Self::$variant => $cuda,)* }
            }
        }
    };
}

each_operation!(define);

impl Operation {
    /// Whether a program can have this operation on operands of `dtype`.
    pub fn takes(self, dtype: DType) -> bool {
        match self.typing() {
            _ if dtype.is_complex() => false,
            Typing::Arithmetic => dtype != DType::Bool,
            Typing::Real => dtype.is_float(),
            Typing::Ordering | Typing::Test | Typing::Choice => true,
            Typing::Bitwise => !dtype.is_float(),
            Typing::Shift => dtype.is_integer(),
        }
    }

    /// The dtype of a step with these operands, if there can be one.
    pub fn result(self, operands: &[DType]) -> Option<DType> {
        let alike = if self.typing() == Typing::Choice { operands.strip_prefix(&[DType::Bool])? } else { operands };
        let dtype = *alike.first()?;
        let fits = operands.len() == self.arity() && self.takes(dtype) && alike.iter().all(|&other| other == dtype);
        fits.then_some(if self.typing() == Typing::Test { DType::Bool } else { dtype })
    }
}
