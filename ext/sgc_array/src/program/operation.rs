//! The table of element-wise operations.

use sgc_cuda::DType;

/// Calls a macro with every operation: its variant, name, typing, number of operands and cost, and its forms.
///
/// `cuda` is a C expression in the operands `x`, `y` and `z`, whose type is `T`. It may call the helpers of
/// kernels/array/operations.cuh.
macro_rules! each_operation {
    ($then:ident) => {
        $then! {
            Add "add" Arithmetic 2 Cheap, cuda: "T(Wrapping<T>(x) + Wrapping<T>(y))";
            Sub "sub" Arithmetic 2 Cheap, cuda: "T(Wrapping<T>(x) - Wrapping<T>(y))";
            Mul "mul" Arithmetic 2 Cheap, cuda: "T(Wrapping<T>(x) * Wrapping<T>(y))";
            Div "div" Arithmetic 2 Costly, cuda: "op_div(x, y)";
            Modulo "modulo" Arithmetic 2 Costly, cuda: "op_modulo(x, y)";
            Pow "pow" Arithmetic 2 Costly, cuda: "op_pow(x, y)";
            Neg "neg" Arithmetic 1 Cheap, cuda: "T(-Wrapping<T>(x))";
            Abs "abs" Arithmetic 1 Cheap, cuda: "op_abs(x)";
            Sign "sign" Arithmetic 1 Cheap, cuda: "op_sign(x)";
            Square "square" Arithmetic 1 Cheap, cuda: "T(Wrapping<T>(x) * Wrapping<T>(x))";
            Floor "floor" Arithmetic 1 Cheap, cuda: "op_floor(x)";
            Ceil "ceil" Arithmetic 1 Cheap, cuda: "op_ceil(x)";
            Round "round" Arithmetic 1 Cheap, cuda: "op_round(x)";
            Rint "rint" Arithmetic 1 Cheap, cuda: "op_rint(x)";
            Trunc "trunc" Arithmetic 1 Cheap, cuda: "op_trunc(x)";
            Eq "eq" Test 2 Cheap, cuda: "x == y";
            Ne "ne" Test 2 Cheap, cuda: "x != y";
            Lt "lt" Test 2 Cheap, cuda: "x < y";
            Le "le" Test 2 Cheap, cuda: "x <= y";
            Gt "gt" Test 2 Cheap, cuda: "x > y";
            Ge "ge" Test 2 Cheap, cuda: "x >= y";
            IsNan "isnan" Test 1 Cheap, cuda: "x != x";
            IsInf "isinf" Test 1 Cheap, cuda: "x == x && x - x != T(0)";
            IsFinite "isfinite" Test 1 Cheap, cuda: "x - x == T(0)";
            Select "select" Choice 3 Cheap, cuda: "x ? y : z";
            Minimum "minimum" Ordering 2 Cheap, cuda: "y < x || x != x ? y : x";
            Maximum "maximum" Ordering 2 Cheap, cuda: "y > x || x != x ? y : x";
            Clip "clip" Ordering 3 Cheap, cuda: "x < y ? y : x > z ? z : x";
            And "and" Bitwise 2 Cheap, cuda: "T(x & y)";
            Or "or" Bitwise 2 Cheap, cuda: "T(x | y)";
            Xor "xor" Bitwise 2 Cheap, cuda: "T(x ^ y)";
            Not "not" Bitwise 1 Cheap, cuda: "op_not(x)";
            Shl "shl" Shift 2 Cheap, cuda: "op_shl(x, y)";
            Shr "shr" Shift 2 Cheap, cuda: "op_shr(x, y)";
            Reciprocal "reciprocal" Real 1 Costly, cuda: "T(1) / x";
            Sqrt "sqrt" Real 1 Costly, cuda: "sqrt(x)";
            Cbrt "cbrt" Real 1 Costly, cuda: "cbrt(x)";
            Exp "exp" Real 1 Costly, cuda: "exp(x)";
            Exp2 "exp2" Real 1 Costly, cuda: "exp2(x)";
            Exp10 "exp10" Real 1 Costly, cuda: "exp10(x)";
            Expm1 "expm1" Real 1 Costly, cuda: "expm1(x)";
            Log "log" Real 1 Costly, cuda: "log(x)";
            Log2 "log2" Real 1 Costly, cuda: "log2(x)";
            Log10 "log10" Real 1 Costly, cuda: "log10(x)";
            Log1p "log1p" Real 1 Costly, cuda: "log1p(x)";
            Sin "sin" Real 1 Costly, cuda: "sin(x)";
            Cos "cos" Real 1 Costly, cuda: "cos(x)";
            Tan "tan" Real 1 Costly, cuda: "tan(x)";
            Asin "asin" Real 1 Costly, cuda: "asin(x)";
            Acos "acos" Real 1 Costly, cuda: "acos(x)";
            Atan "atan" Real 1 Costly, cuda: "atan(x)";
            Sinh "sinh" Real 1 Costly, cuda: "sinh(x)";
            Cosh "cosh" Real 1 Costly, cuda: "cosh(x)";
            Tanh "tanh" Real 1 Costly, cuda: "tanh(x)";
            Asinh "asinh" Real 1 Costly, cuda: "asinh(x)";
            Acosh "acosh" Real 1 Costly, cuda: "acosh(x)";
            Atanh "atanh" Real 1 Costly, cuda: "atanh(x)";
            Erf "erf" Real 1 Costly, cuda: "erf(x)";
            Erfc "erfc" Real 1 Costly, cuda: "erfc(x)";
            Atan2 "atan2" Real 2 Costly, cuda: "atan2(x, y)";
            Hypot "hypot" Real 2 Costly, cuda: "op_hypot(x, y)";
            CopySign "copysign" Real 2 Cheap, cuda: "copysign(x, y)";
        }
    };
}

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
    ($($variant:ident $name:literal $typing:ident $arity:literal $cost:ident, cuda: $cuda:literal;)*) => {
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
