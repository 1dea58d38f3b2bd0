//! Operations on complex numbers, as formulas in their parts. The inverse functions follow Kahan's "Branch cuts for
//! complex elementary functions", so the sign of a zero picks the side of a cut.

use std::f64::consts::{LN_2, LN_10, LOG2_E, LOG10_E};
use std::sync::Arc;

use sgc_cuda::{Error, Result};

use super::node::Node;
use super::real::Real;
use super::work::Work;
use crate::program::Operation::{self, *};

/// Whole powers up to this are products, which keeps those of small integers exact.
const MOST_FACTORS: f64 = 100.0;

#[derive(Clone)]
struct Complex {
    re: Real,
    im: Real,
    /// Whether the imaginary part is a zero that was not given, and so should not meet an infinity.
    is_real: bool,
}

/// Each operand is complex, or has the dtype of the others' parts, but for the condition of a choice.
pub fn apply(operation: Operation, operands: &[Arc<Node>], shape: &[u64]) -> Result<Arc<Node>> {
    let (z, w) =
        (&Complex::of(&operands[usize::from(operation == Select)]), &Complex::of(&operands[operands.len() - 1]));
    let of_both = |join, test| Ok(z.re.binary(test, &w.re).binary(join, &z.im.binary(test, &w.im)).0);
    let result = match operation {
        Eq => return of_both(And, Eq),
        Ne => return of_both(Or, Ne),
        IsNan | IsInf => return Ok(z.re.unary(operation).binary(Or, &z.im.unary(operation)).0),
        IsFinite => return Ok(z.re.unary(operation).binary(And, &z.im.unary(operation)).0),
        Abs => return Ok(z.size().0),
        Select => Complex::choose(&Real(operands[0].clone()), z, w),
        Add | Sub if w.is_real => complex(z.re.binary(operation, &w.re), z.im.clone()),
        Add | Sub => complex(z.re.binary(operation, &w.re), z.im.binary(operation, &w.im)),
        Neg | Floor | Ceil | Round | Rint | Trunc => z.each(|part| part.unary(operation)),
        Mul => z.times(w),
        Div => z.over(w),
        Pow => z.power(w),
        Square => z.times(z),
        Reciprocal => z.number(1.0).over(z),
        Sign => {
            let size = z.size();
            Complex::choose(&size.with(Eq, 0.0), z, &z.each(|part| part / &size))
        }
        Sqrt => z.sqrt(),
        Exp => z.exp(),
        Exp2 => z.scaled(LN_2).exp(),
        Exp10 => z.scaled(LN_10).exp(),
        Expm1 => z.expm1(),
        Log => z.log(),
        Log2 => z.log().scaled(LOG2_E),
        Log10 => z.log().scaled(LOG10_E),
        Log1p => z.log1p(),
        Sinh => z.sinh(),
        Cosh => z.cosh(),
        Tanh => z.tanh(),
        Sin => z.turned().sinh().turned_back(),
        Cos => z.turned().cosh(),
        Tan => z.turned().tanh().turned_back(),
        Asin => z.asin(),
        Acos => z.acos(),
        Atanh => z.atanh(),
        Asinh => z.turned().asin().turned_back(),
        Acosh => z.acosh(),
        Atan => z.turned().atanh().turned_back(),
        _ => return Err(refusal(operation.name())),
    };
    Ok(Node::pair([result.re.0, result.im.0], shape))
}

pub fn refusal(operation: &str) -> Error {
    Error::Type(format!("`{operation}` needs real numbers, not complex ones; take `real`, `imag` or `abs` first"))
}

fn complex(re: Real, im: Real) -> Complex {
    Complex { re, im, is_real: false }
}

impl Complex {
    fn of(node: &Arc<Node>) -> Self {
        if !node.dtype.is_complex() {
            let re = Real(node.clone());
            return Self { im: re.constant(0.0), re, is_real: true };
        }
        let [re, im] = node.parts().map(Real);
        complex(re, im)
    }

    fn number(&self, value: f64) -> Self {
        Self::of(&self.re.constant(value).0)
    }

    fn each(&self, work: impl Fn(&Real) -> Real) -> Self {
        complex(work(&self.re), work(&self.im))
    }

    fn choose(condition: &Real, if_true: &Self, if_false: &Self) -> Self {
        complex(condition.choose(&if_true.re, &if_false.re), condition.choose(&if_true.im, &if_false.im))
    }

    fn scaled(&self, factor: f64) -> Self {
        self.each(|part| part.with(Mul, factor))
    }

    fn plus(&self, value: f64) -> Self {
        complex(self.re.with(Add, value), self.im.clone())
    }

    fn negated(&self) -> Self {
        self.each(|part| -part)
    }

    /// Times i.
    fn turned(&self) -> Self {
        complex(-&self.im, self.re.clone())
    }

    fn turned_back(&self) -> Self {
        complex(self.im.clone(), -&self.re)
    }

    fn size(&self) -> Real {
        self.re.binary(Hypot, &self.im)
    }

    fn is_zero(&self) -> Real {
        self.re.with(Eq, 0.0).binary(And, &self.im.with(Eq, 0.0))
    }

    fn times(&self, other: &Self) -> Self {
        match (self.is_real, other.is_real) {
            (_, true) => self.each(|part| part * &other.re),
            (true, _) => other.times(self),
            _ => complex(&self.re * &other.re - &self.im * &other.im, &self.re * &other.im + &self.im * &other.re),
        }
    }

    /// Smith's method, which divides by the larger part, and so overflows only if the result does.
    fn over(&self, other: &Self) -> Self {
        if other.is_real {
            return self.each(|part| part / &other.re);
        }
        let is_wide = other.re.unary(Abs).binary(Ge, &other.im.unary(Abs));
        let ordered = |z: &Self| (is_wide.choose(&z.re, &z.im), is_wide.choose(&z.im, &z.re));
        let ((larger, smaller), (first, second)) = (ordered(other), ordered(self));
        let ratio = smaller.with(Eq, 0.0).choose(&smaller, &(&smaller / &larger));
        let divisor = larger + smaller * &ratio;
        let imaginary = (&second - &first * &ratio) / &divisor;
        complex((first + second * ratio) / divisor, is_wide.choose(&imaginary, &-&imaginary))
    }

    fn power(&self, exponent: &Self) -> Self {
        let known = match (&exponent.re.0.work, exponent.re.0.dtype.size()) {
            (Work::Scalar(bits), 4) => Some(f32::from_bits(*bits as u32).into()),
            (Work::Scalar(bits), _) => Some(f64::from_bits(*bits)),
            _ => None,
        };
        match known.filter(|_| exponent.is_real) {
            Some(0.5) => self.sqrt(),
            Some(0.0) => self.number(1.0),
            Some(whole) if whole.fract() == 0.0 && whole.abs() <= MOST_FACTORS => {
                let product = self.whole_power(whole.abs() as u32);
                if whole < 0.0 { self.number(1.0).over(&product) } else { product }
            }
            _ => {
                let power = Self::choose(&exponent.is_zero(), &self.number(1.0), &self.log().times(exponent).exp());
                Self::choose(&self.is_zero().binary(And, &exponent.re.with(Gt, 0.0)), &self.number(0.0), &power)
            }
        }
    }

    fn whole_power(&self, exponent: u32) -> Self {
        if exponent == 1 {
            return self.clone();
        }
        let root = self.whole_power(exponent / 2);
        if exponent.is_multiple_of(2) { root.times(&root) } else { root.times(&root).times(self) }
    }

    fn sqrt(&self) -> Self {
        let larger = (self.size().with(Mul, 0.5) + self.re.unary(Abs).with(Mul, 0.5)).unary(Sqrt);
        let smaller = larger.with(Eq, 0.0).choose(&larger, &(self.im.unary(Abs) / larger.with(Mul, 2.0)));
        let is_left = self.re.with(Lt, 0.0);
        complex(is_left.choose(&smaller, &larger), is_left.choose(&larger, &smaller).binary(CopySign, &self.im))
    }

    fn exp(&self) -> Self {
        let size = self.re.unary(Exp);
        complex(&size * self.im.unary(Cos), self.im.with(Eq, 0.0).choose(&self.im, &(size * self.im.unary(Sin))))
    }

    fn expm1(&self) -> Self {
        let versine = self.im.with(Mul, 0.5).unary(Sin).unary(Square).with(Mul, 2.0);
        complex(self.re.unary(Expm1) * self.im.unary(Cos) - versine, self.exp().im)
    }

    fn log(&self) -> Self {
        complex(self.size().unary(Log), self.im.binary(Atan2, &self.re))
    }

    fn log1p(&self) -> Self {
        let (far, growth) = (self.plus(1.0).log(), &self.re * self.re.with(Add, 2.0) + self.im.unary(Square));
        complex(growth.unary(Abs).with(Lt, 0.5).choose(&growth.unary(Log1p).with(Mul, 0.5), &far.re), far.im)
    }

    fn sinh(&self) -> Self {
        complex(self.re.unary(Sinh) * self.im.unary(Cos), self.re.unary(Cosh) * self.im.unary(Sin))
    }

    fn cosh(&self) -> Self {
        complex(self.re.unary(Cosh) * self.im.unary(Cos), self.re.unary(Sinh) * self.im.unary(Sin))
    }

    /// Beyond 20 the result is 1 to the last bit, and the squares could overflow.
    fn tanh(&self) -> Self {
        let near = Real::apply(Clip, &[&self.re, &self.re.constant(-20.0), &self.re.constant(20.0)]);
        let (tangent, sine) = (self.im.unary(Tan), near.unary(Sinh));
        let secant = tangent.unary(Square).with(Add, 1.0);
        let divisor = (&secant * sine.unary(Square)).with(Add, 1.0);
        complex(secant * near.unary(Cosh) * sine / &divisor, tangent / divisor)
    }

    fn asin(&self) -> Self {
        let (below, above) = (self.negated().plus(1.0).sqrt(), self.plus(1.0).sqrt());
        let imaginary = (&below.re * &above.im - &below.im * &above.re).unary(Asinh);
        complex(self.re.binary(Atan2, &(below.re * above.re - below.im * above.im)), imaginary)
    }

    fn acos(&self) -> Self {
        let (below, above) = (self.negated().plus(1.0).sqrt(), self.plus(1.0).sqrt());
        let real = below.re.binary(Atan2, &above.re).with(Mul, 2.0);
        complex(real, (above.re * below.im - above.im * below.re).unary(Asinh))
    }

    fn acosh(&self) -> Self {
        let (below, above) = (self.plus(-1.0).sqrt(), self.plus(1.0).sqrt());
        let imaginary = below.im.binary(Atan2, &above.re).with(Mul, 2.0);
        complex((below.re * above.re + below.im * above.im).unary(Asinh), imaginary)
    }

    fn atanh(&self) -> Self {
        let (above, below) = (self.log1p(), self.negated().log1p());
        complex(above.re - below.re, above.im - below.im).scaled(0.5)
    }
}
