//! The table of element-wise operations. docs/extending-arrays.md shows how to add a row.

/// Calls a macro with every operation: its variant, name, typing, number of operands and cost, and its forms.
///
/// `cuda` is a C expression in the operands `x`, `y` and `z`, whose type is `T`. It may call the helpers of
/// kernels/array/operations.cuh.
///
/// The other forms are the host's, and are written in the terms of backend/host/kernels/forms.rs. They come in this
/// order, and each dtype that the typing allows needs one:
///
/// | Form | Serves |
/// |---|---|
/// | `bits` | Integers of either sign, as the unsigned `T` of their size |
/// | `integer` | Each integer as its own `T` |
/// | `float` | `f32` and `f64` as `T` |
/// | `single`, `double` | One of those |
/// | `other` | The dtypes that are left: a function from a dtype to its kernel |
macro_rules! each_operation {
    ($then:ident) => {
        $then! {
            Add "add" Arithmetic 2 Cheap {
                cuda: "T(Wrapping<T>(x) + Wrapping<T>(y))",
                bits: vector!(|x: T, y: T| x.wrapping_add(y)),
                float: vector!(|x: T, y: T| x + y),
            }
            Sub "sub" Arithmetic 2 Cheap {
                cuda: "T(Wrapping<T>(x) - Wrapping<T>(y))",
                bits: vector!(|x: T, y: T| x.wrapping_sub(y)),
                float: vector!(|x: T, y: T| x - y),
            }
            Mul "mul" Arithmetic 2 Cheap {
                cuda: "T(Wrapping<T>(x) * Wrapping<T>(y))",
                bits: vector!(|x: T, y: T| x.wrapping_mul(y)),
                float: vector!(|x: T, y: T| x * y),
            }
            Div "div" Arithmetic 2 Costly {
                cuda: "op_div(x, y)",
                float: vector!(|x: T, y: T| x / y),
                other: integers::quotients,
            }
            Modulo "modulo" Arithmetic 2 Costly {
                cuda: "op_modulo(x, y)",
                float: scalar!(|x: T, y: T| {
                    let rest = x % y;
                    if rest == 0.0 { rest.copysign(y) } else if (rest < 0.0) != (y < 0.0) { rest + y } else { rest }
                }),
                other: integers::remainders,
            }
            Pow "pow" Arithmetic 2 Costly {
                cuda: "op_pow(x, y)",
                integer: scalar!(|x: T, y: T| {
                    let is_unit = x == 1 || (x < 0 && x == !0);
                    if y >= 0 || is_unit { integers::power(x as u64, y as u64) as T } else { 0 }
                }),
                float: floats::power::<T>(),
            }
            Neg "neg" Arithmetic 1 Cheap {
                cuda: "T(-Wrapping<T>(x))",
                bits: vector!(|x: T| x.wrapping_neg()),
                float: vector!(|x: T| -x),
            }
            Abs "abs" Arithmetic 1 Cheap {
                cuda: "op_abs(x)",
                integer: vector!(|x: T| if x < 0 { x.wrapping_neg() } else { x }),
                float: vector!(|x: T| x.abs()),
            }
            Sign "sign" Arithmetic 1 Cheap {
                cuda: "op_sign(x)",
                integer: vector!(|x: T| T::from(x > 0).wrapping_sub(T::from(x < 0))),
                float: vector!(|x: T| if x > 0.0 { 1.0 } else if x < 0.0 { -1.0 } else { x + 0.0 }),
            }
            Square "square" Arithmetic 1 Cheap {
                cuda: "T(Wrapping<T>(x) * Wrapping<T>(x))",
                bits: vector!(|x: T| x.wrapping_mul(x)),
                float: vector!(|x: T| x * x),
            }
            Floor "floor" Arithmetic 1 Cheap {
                cuda: "op_floor(x)",
                bits: vector!(|x: T| x),
                float: vector!(|x: T| x.floor()),
            }
            Ceil "ceil" Arithmetic 1 Cheap {
                cuda: "op_ceil(x)",
                bits: vector!(|x: T| x),
                float: vector!(|x: T| x.ceil()),
            }
            Round "round" Arithmetic 1 Cheap {
                cuda: "op_round(x)",
                bits: vector!(|x: T| x),
                float: vector!(|x: T| x.round()),
            }
            Rint "rint" Arithmetic 1 Cheap {
                cuda: "op_rint(x)",
                bits: vector!(|x: T| x),
                float: vector!(|x: T| x.round_ties_even()),
            }
            Trunc "trunc" Arithmetic 1 Cheap {
                cuda: "op_trunc(x)",
                bits: vector!(|x: T| x),
                float: vector!(|x: T| x.trunc()),
            }
            Eq "eq" Test 2 Cheap {
                cuda: "x == y",
                bits: vector!(|x: T, y: T| x == y),
                float: vector!(|x: T, y: T| x == y),
            }
            Ne "ne" Test 2 Cheap {
                cuda: "x != y",
                bits: vector!(|x: T, y: T| x != y),
                float: vector!(|x: T, y: T| x != y),
            }
            Lt "lt" Test 2 Cheap {
                cuda: "x < y",
                integer: vector!(|x: T, y: T| x < y),
                float: vector!(|x: T, y: T| x < y),
            }
            Le "le" Test 2 Cheap {
                cuda: "x <= y",
                integer: vector!(|x: T, y: T| x <= y),
                float: vector!(|x: T, y: T| x <= y),
            }
            Gt "gt" Test 2 Cheap {
                cuda: "x > y",
                integer: vector!(|x: T, y: T| x > y),
                float: vector!(|x: T, y: T| x > y),
            }
            Ge "ge" Test 2 Cheap {
                cuda: "x >= y",
                integer: vector!(|x: T, y: T| x >= y),
                float: vector!(|x: T, y: T| x >= y),
            }
            IsNan "isnan" Test 1 Cheap {
                cuda: "x != x",
                bits: vector!(|_x: T| false),
                float: vector!(|x: T| x.is_nan()),
            }
            IsInf "isinf" Test 1 Cheap {
                cuda: "x == x && x - x != T(0)",
                bits: vector!(|_x: T| false),
                float: vector!(|x: T| x.abs() == T::INFINITY),
            }
            IsFinite "isfinite" Test 1 Cheap {
                cuda: "x - x == T(0)",
                bits: vector!(|_x: T| true),
                float: vector!(|x: T| x.abs() < T::INFINITY),
            }
            Select "select" Choice 3 Cheap {
                cuda: "x ? y : z",
                other: moves::select,
            }
            Minimum "minimum" Ordering 2 Cheap {
                cuda: "y < x || x != x ? y : x",
                integer: vector!(|x: T, y: T| if y < x { y } else { x }),
                float: vector!(|x: T, y: T| if (y < x) | x.is_nan() { y } else { x }),
            }
            Maximum "maximum" Ordering 2 Cheap {
                cuda: "y > x || x != x ? y : x",
                integer: vector!(|x: T, y: T| if y > x { y } else { x }),
                float: vector!(|x: T, y: T| if (y > x) | x.is_nan() { y } else { x }),
            }
            Clip "clip" Ordering 3 Cheap {
                cuda: "x < y ? y : x > z ? z : x",
                integer: vector!(|x: T, y: T, z: T| if x < y { y } else if x > z { z } else { x }),
                float: vector!(|x: T, y: T, z: T| if x < y { y } else if x > z { z } else { x }),
            }
            And "and" Bitwise 2 Cheap {
                cuda: "T(x & y)",
                bits: vector!(|x: T, y: T| x & y),
            }
            Or "or" Bitwise 2 Cheap {
                cuda: "T(x | y)",
                bits: vector!(|x: T, y: T| x | y),
            }
            Xor "xor" Bitwise 2 Cheap {
                cuda: "T(x ^ y)",
                bits: vector!(|x: T, y: T| x ^ y),
            }
            Not "not" Bitwise 1 Cheap {
                cuda: "op_not(x)",
                bits: vector!(|x: T| !x),
            }
            Shl "shl" Shift 2 Cheap {
                cuda: "op_shl(x, y)",
                bits: vector!(|x: T, y: T| if y < T::BITS as T { x.wrapping_shl(y as u32) } else { 0 }),
            }
            Shr "shr" Shift 2 Cheap {
                cuda: "op_shr(x, y)",
                integer: vector!(|x: T, y: T| {
                    if (y >= 0) & (y < T::BITS as T) { x.wrapping_shr(y as u32) } else { T::from(x < 0).wrapping_neg() }
                }),
            }
            Reciprocal "reciprocal" Real 1 Costly {
                cuda: "T(1) / x",
                float: vector!(|x: T| 1.0 / x),
            }
            Sqrt "sqrt" Real 1 Costly {
                cuda: "sqrt(x)",
                float: vector!(|x: T| x.sqrt()),
            }
            Cbrt "cbrt" Real 1 Costly {
                cuda: "cbrt(x)",
                single: formula!(
                    |x: f32| math::exp(math::log(wide(x.abs())) * (1.0 / 3.0)).copysign(wide(x)),
                    if x.abs().is_positive_normal(), else f64::cbrt
                ),
                double: scalar!(|x: f64| x.cbrt()),
            }
            Exp "exp" Real 1 Costly {
                cuda: "exp(x)",
                float: formula!(|x: T| math::exp(x), if true, else f64::exp),
            }
            Exp2 "exp2" Real 1 Costly {
                cuda: "exp2(x)",
                single: formula!(|x: f32| math::exp(wide(x) * LN_2), if true, else f64::exp2),
                double: scalar!(|x: f64| x.exp2()),
            }
            Exp10 "exp10" Real 1 Costly {
                cuda: "exp10(x)",
                single: formula!(|x: f32| math::exp(wide(x) * LN_10), if true, else |x| f64::powf(10.0, x)),
                double: scalar!(|x: f64| 10f64.powf(x)),
            }
            Expm1 "expm1" Real 1 Costly {
                cuda: "expm1(x)",
                float: formula!(|x: T| math::expm1(x), if x.abs() < 80.0, else f64::exp_m1),
            }
            Log "log" Real 1 Costly {
                cuda: "log(x)",
                float: formula!(|x: T| math::log(x), if x.is_positive_normal(), else f64::ln),
            }
            Log2 "log2" Real 1 Costly {
                cuda: "log2(x)",
                single: formula!(|x: f32| math::log(wide(x)) * LOG2_E, if x.is_positive_normal(), else f64::log2),
                double: scalar!(|x: f64| x.log2()),
            }
            Log10 "log10" Real 1 Costly {
                cuda: "log10(x)",
                single: formula!(|x: f32| math::log(wide(x)) * LOG10_E, if x.is_positive_normal(), else f64::log10),
                double: scalar!(|x: f64| x.log10()),
            }
            Log1p "log1p" Real 1 Costly {
                cuda: "log1p(x)",
                float: formula!(|x: T| math::log1p(x), if (x + 1.0).is_positive_normal(), else f64::ln_1p),
            }
            Sin "sin" Real 1 Costly {
                cuda: "sin(x)",
                float: formula!(|x: T| math::sin(x), if is_small_angle(x), else f64::sin),
            }
            Cos "cos" Real 1 Costly {
                cuda: "cos(x)",
                float: formula!(|x: T| math::cos(x), if is_small_angle(x), else f64::cos),
            }
            Tan "tan" Real 1 Costly {
                cuda: "tan(x)",
                single: formula!(|x: f32| math::sin(wide(x)) / math::cos(wide(x)), if is_small_angle(x), else f64::tan),
                double: scalar!(|x: f64| x.tan()),
            }
            Asin "asin" Real 1 Costly {
                cuda: "asin(x)",
                single: formula!(|x: f32| math::atan(wide(x) / (1.0 - wide(x) * wide(x)).sqrt()), if true, else f64::asin),
                double: scalar!(|x: f64| x.asin()),
            }
            Acos "acos" Real 1 Costly {
                cuda: "acos(x)",
                single: formula!(
                    |x: f32| 2.0 * math::atan(((1.0 - wide(x)) / (1.0 + wide(x))).sqrt()),
                    if true, else f64::acos
                ),
                double: scalar!(|x: f64| x.acos()),
            }
            Atan "atan" Real 1 Costly {
                cuda: "atan(x)",
                float: formula!(|x: T| math::atan(x), if true, else f64::atan),
            }
            Sinh "sinh" Real 1 Costly {
                cuda: "sinh(x)",
                single: formula!(
                    |x: f32| {
                        let grown = math::expm1(wide(x.abs()));
                        (0.5 * (grown + grown / (grown + 1.0))).copysign(wide(x))
                    },
                    if x.abs() < 80.0, else f64::sinh
                ),
                double: scalar!(|x: f64| x.sinh()),
            }
            Cosh "cosh" Real 1 Costly {
                cuda: "cosh(x)",
                single: formula!(
                    |x: f32| {
                        let grown = math::exp(wide(x.abs()));
                        0.5 * (grown + 1.0 / grown)
                    },
                    if true, else f64::cosh
                ),
                double: scalar!(|x: f64| x.cosh()),
            }
            Tanh "tanh" Real 1 Costly {
                cuda: "tanh(x)",
                float: formula!(|x: T| math::tanh(x), if true, else f64::tanh),
            }
            Asinh "asinh" Real 1 Costly {
                cuda: "asinh(x)",
                single: formula!(
                    |x: f32| {
                        let square = wide(x) * wide(x);
                        math::log1p(wide(x.abs()) + square / (1.0 + (1.0 + square).sqrt())).copysign(wide(x))
                    },
                    if x.abs() < f32::INFINITY, else c::asinh
                ),
                double: scalar!(|x: f64| c::asinh(x)),
            }
            Acosh "acosh" Real 1 Costly {
                cuda: "acosh(x)",
                single: formula!(
                    |x: f32| math::log(wide(x) + (wide(x) * wide(x) - 1.0).sqrt()),
                    if (1.0..f32::INFINITY).contains(&x), else c::acosh
                ),
                double: scalar!(|x: f64| c::acosh(x)),
            }
            Atanh "atanh" Real 1 Costly {
                cuda: "atanh(x)",
                single: formula!(
                    |x: f32| 0.5 * math::log1p(2.0 * wide(x) / (1.0 - wide(x))),
                    if x.abs() < 1.0, else c::atanh
                ),
                double: scalar!(|x: f64| c::atanh(x)),
            }
            Erf "erf" Real 1 Costly {
                cuda: "erf(x)",
                float: formula!(|x: T| math::erf(x), if true, else c::erf),
            }
            Erfc "erfc" Real 1 Costly {
                cuda: "erfc(x)",
                float: scalar!(|x: T| c::erfc(x.cast()).cast::<T>()),
            }
            Atan2 "atan2" Real 2 Costly {
                cuda: "atan2(x, y)",
                single: formula!(
                    |y: f32, x| {
                        let angle = math::atan(wide(y) / wide(x));
                        if x < 0.0 { angle + PI.copysign(wide(y)) } else { angle }
                    },
                    if x.abs().is_positive_normal(), else f64::atan2
                ),
                double: scalar!(|y: f64, x: f64| y.atan2(x)),
            }
            Hypot "hypot" Real 2 Costly {
                cuda: "op_hypot(x, y)",
                single: formula!(
                    |x: f32, y| (wide(x) * wide(x) + wide(y) * wide(y)).sqrt(),
                    if !(x.is_nan() | y.is_nan()), else f64::hypot
                ),
                double: scalar!(|x: f64, y: f64| x.hypot(y)),
            }
            CopySign "copysign" Real 2 Cheap {
                cuda: "copysign(x, y)",
                float: vector!(|x: T, y: T| x.copysign(y)),
            }
        }
    };
}

pub(crate) use each_operation;
