//! The operators of real numbers, with Ruby's meanings.

use super::typer::{Flow, Typer};
use super::value::{Shape, Value};
use crate::ir::{Bounds, Exception, Expr, Form, Op, Special, Ty};

pub fn operator(name: &str) -> Option<Op> {
    Some(match name {
        "+" => Op::Add,
        "-" => Op::Sub,
        "*" => Op::Mul,
        "/" => Op::Div,
        "%" => Op::Modulo,
        "&" => Op::And,
        "|" => Op::Or,
        "^" => Op::Xor,
        "<<" => Op::Shl,
        ">>" => Op::Shr,
        "<" => Op::Lt,
        "<=" => Op::Le,
        ">" => Op::Gt,
        ">=" => Op::Ge,
        _ => return None,
    })
}

/// An operation on integers, in the narrowest type that holds them and its result.
pub fn integer_op(op: Op, a: &Expr, b: &Expr) -> Expr {
    let (operands, result) = (a.bounds.join(b.bounds), a.bounds.apply(op, b.bounds));
    let ty = match operands.ty() {
        Ty::I32 if !result.fits(Ty::I32) => Ty::I64,
        // C leaves the remainder of the least int by -1 undefined.
        Ty::I32 if op == Op::Modulo && !a.bounds.apply(Op::Div, b.bounds).fits(Ty::I32) => Ty::I64,
        Ty::I32 if op == Op::Shr && b.bounds.most > 31 => Ty::I64,
        ty => ty,
    };
    Expr::apply(op, ty, vec![a.clone().cast(ty), b.clone().cast(ty)])
}

/// A comparison of real numbers. It may evaluate a signed integer twice, beside an unsigned one.
pub fn compare(op: Op, a: &Expr, b: &Expr) -> Expr {
    let are_integers = a.ty.is_integer() && b.ty.is_integer();
    let ty = if are_integers { a.bounds.join(b.bounds).ty() } else { a.ty.common_float(b.ty) };
    if let Some(verdict) = are_integers.then(|| a.bounds.apply(op, b.bounds).only()).flatten() {
        return Expr::bool(verdict == 1);
    }
    let plain = Expr::apply(op, Ty::Bool, vec![a.clone().cast(ty), b.clone().cast(ty)]);
    let (signed, holds_if_negative) = match ty {
        Ty::U64 if a.bounds.least < 0 => (a, matches!(op, Op::Lt | Op::Le | Op::Ne)),
        Ty::U64 if b.bounds.least < 0 => (b, matches!(op, Op::Gt | Op::Ge | Op::Ne)),
        _ => return plain,
    };
    let is_negative = compare(Op::Lt, signed, &Expr::integer(0));
    if holds_if_negative { is_negative.or(plain) } else { is_negative.negated().and(plain) }
}

/// An operation on constants, if 128 bits hold its result.
fn exact(op: Op, a: i128, b: i128) -> Option<Value> {
    let quotient = || a.checked_mul(b.signum())?.checked_div_euclid(b.checked_abs()?);
    Some(Value::integer(match op {
        Op::Add => a.checked_add(b)?,
        Op::Sub => a.checked_sub(b)?,
        Op::Mul => a.checked_mul(b)?,
        Op::Div => quotient()?,
        Op::Modulo => a.checked_sub(quotient()?.checked_mul(b)?)?,
        Op::And => a & b,
        Op::Or => a | b,
        Op::Xor => a ^ b,
        Op::Shl => a.checked_mul(2i128.checked_pow(b.try_into().ok()?)?)?,
        Op::Shr => a >> u32::try_from(b).ok()?.min(127),
        Op::Min => a.min(b),
        Op::Max => a.max(b),
        _ => return None,
    }))
}

impl Typer<'_> {
    /// Gives nothing unless both operands are of kinds that have the operator.
    pub fn binary(&mut self, op: Op, a: &Value, b: &Value) -> Flow<Option<Value>> {
        if let Some(value) = a.known_integer().zip(b.known_integer()).and_then(|(a, b)| exact(op, a, b)) {
            return Ok(Some(value));
        }
        let (is_comparison, is_bitwise) = (op.opposite().is_some(), matches!(op, Op::And | Op::Or | Op::Xor));
        Ok(Some(match (a, b) {
            (Value::Scalar(x), _) if x.ty == Ty::Bool && is_bitwise => {
                Expr::apply(op, Ty::Bool, vec![x.clone(), self.truth(b.clone())?]).into()
            }
            (Value::Scalar(x), Value::Scalar(y)) if x.ty.is_integer() && y.ty.is_integer() => match op {
                _ if is_comparison => compare(op, x, y),
                Op::Shl | Op::Shr => self.shift(op, x, y),
                Op::Div | Op::Modulo => self.divide(op, x, y),
                _ => self.bounded_by_launch(op, x, y).unwrap_or_else(|| integer_op(op, x, y)),
            }
            .into(),
            (Value::Scalar(x), Value::Huge(modulus))
                if x.ty.is_integer() && op == Op::Modulo && *modulus == 1 << 64 =>
            {
                x.clone().cast(Ty::U64).into()
            }
            (Value::Huge(_), other) | (other, Value::Huge(_))
                if !is_comparison && (other.whole().is_some() || other.known_integer().is_some()) =>
            {
                return self.refuse("a kernel's Integers have 64 bits, and this one needs more; write it as a Float");
            }
            _ if is_bitwise || matches!(op, Op::Shl | Op::Shr) => return Ok(None),
            _ => match a.real().zip(b.real()) {
                Some(((x, _), (y, _))) if is_comparison => compare(op, &x, &y).into(),
                Some(((x, x_is_integer), (y, y_is_integer))) => self.float_op(op, x, y, x_is_integer.and(y_is_integer)),
                None => return Ok(None),
            },
        }))
    }

    fn float_op(&mut self, op: Op, a: Expr, b: Expr, are_integers: Expr) -> Value {
        let ty = a.ty.common_float(b.ty);
        let (a, b) = (a.cast(ty), b.cast(ty));
        if are_integers.known_bool() == Some(false) || !matches!(op, Op::Div | Op::Modulo) {
            return Value::either(Expr::apply(op, ty, vec![a, b]), are_integers);
        }
        let (b, are_integers) = (self.atom(&b), self.atom(&are_integers));
        let is_nonzero = compare(Op::Ne, &b, &Expr::integer(0));
        self.check(
            are_integers.clone().negated().or(is_nonzero),
            Exception::ZeroDivision,
            &["divided by 0"],
            Vec::new(),
        );
        let mut result = self.atom(&Expr::apply(op, ty, vec![a, b]));
        if op == Op::Div {
            result = are_integers.clone().select(Expr::apply(Op::Math("floor"), ty, vec![result.clone()]), result);
        }
        Value::either(result, are_integers)
    }

    fn divide(&mut self, op: Op, a: &Expr, b: &Expr) -> Expr {
        let zero = Expr::integer(0);
        let mut operands = [a.clone(), if b.bounds.contains(zero.bounds) { self.atom(b) } else { b.clone() }];
        self.check(compare(Op::Ne, &operands[1], &zero), Exception::ZeroDivision, &["divided by 0"], Vec::new());
        if a.bounds.join(b.bounds).is_unsigned() {
            for operand in &mut operands {
                *operand = self.atom(operand);
                let problem =
                    "a negative Integer cannot be divided with one of 64 unsigned bits; convert with `int64(x)`";
                self.check(compare(Op::Ge, operand, &zero), Exception::Range, &[problem], Vec::new());
            }
        }
        integer_op(op, &operands[0], &operands[1])
    }

    /// A count may be negative, which shifts the other way, or larger than the bits.
    fn shift(&mut self, op: Op, value: &Expr, count: &Expr) -> Expr {
        if Bounds::new(0, 63).contains(count.bounds) {
            return integer_op(op, value, count);
        }
        let (value, count) = (self.atom(value), self.atom(count));
        let (zero, most) = (Expr::integer(0), Expr::integer(63));
        let choose = |test: Expr, a: Expr, b: Expr| {
            let ty = a.bounds.join(b.bounds).ty();
            test.select(a.cast(ty), b.cast(ty))
        };
        let one_way = |op, count: Expr| {
            let clamped = integer_op(Op::Min, &integer_op(Op::Max, &count, &zero), &most).narrowed();
            let shifted = integer_op(op, &value, &clamped);
            let is_out = compare(Op::Gt, &count, &most);
            if op == Op::Shr && !value.bounds.is_unsigned() { shifted } else { choose(is_out, zero.clone(), shifted) }
        };
        let other = if op == Op::Shl { Op::Shr } else { Op::Shl };
        let backward = one_way(other, integer_op(Op::Sub, &zero, &count));
        choose(compare(Op::Lt, &count, &zero), backward, one_way(op, count))
    }

    /// `block_idx.x * block_dim.x` and its like are within the launch, which their factors' bounds do not show.
    fn bounded_by_launch(&self, op: Op, a: &Expr, b: &Expr) -> Option<Expr> {
        let (Op::Mul, Form::Special(x), Form::Special(y)) = (op, &*a.form, &*b.form) else { return None };
        let are_paired =
            |x, y| matches!((x, y), (Special::BlockIdx(a) | Special::GridDim(a), Special::BlockDim(b)) if a == b);
        (are_paired(*x, *y) || are_paired(*y, *x)).then(|| self.extent_op(Op::Mul, a, b))
    }

    /// An operation whose result is known to lie within an array, or within the launch.
    pub fn extent_op(&self, op: Op, a: &Expr, b: &Expr) -> Expr {
        let most = self.most_extent();
        let bounds = a.bounds.apply(op, b.bounds).meet(Bounds::new(-most, most));
        let ty = if bounds.join(a.bounds).join(b.bounds).fits(Ty::I32) { Ty::I32 } else { Ty::I64 };
        Expr::apply(op, ty, vec![a.clone().cast(ty), b.clone().cast(ty)]).within(bounds)
    }

    pub fn negate(&mut self, value: &Value) -> Flow<Option<Value>> {
        match value.real() {
            Some((x, is_integer)) if x.ty.is_float() && value.known_integer().is_none() => {
                Ok(Some(Value::either(Expr::apply(Op::Neg, x.ty, vec![x]), is_integer)))
            }
            _ => self.binary(Op::Sub, &Value::integer(0), value),
        }
    }

    /// `==`, of any two values.
    pub fn equal(&mut self, a: &Value, b: &Value) -> Flow<Expr> {
        if a.parts(Shape::Maybe).or(b.parts(Shape::Maybe)).is_some() {
            let ((a, a_is_set), (b, b_is_set)) = (a.presence(), b.presence());
            let are_nil = a_is_set.clone().negated().and(b_is_set.clone().negated());
            return Ok(are_nil.or(a_is_set.and(b_is_set).and(self.equal(a, b)?)));
        }
        if let Some(((x, _), (y, _))) = a.real().zip(b.real()) {
            return Ok(compare(Op::Eq, &x, &y));
        }
        let pairs: Vec<_> = match (a, b, a.rectangular().zip(b.rectangular())) {
            (.., Some((x, y))) => x.into_iter().zip(y).collect(),
            (Value::Scalar(x), Value::Scalar(y), _) if x.ty == y.ty => {
                return Ok(Expr::apply(Op::Eq, Ty::Bool, vec![x.clone(), y.clone()]));
            }
            (Value::Compound(Shape::Axes | Shape::Array { .. } | Shape::Text, _), ..)
            | (_, Value::Compound(Shape::Axes | Shape::Array { .. } | Shape::Text, _), _)
                if *a != Value::Nil && *b != Value::Nil =>
            {
                let (a, b) = (a.described(), b.described());
                return self.refuse(&format!(
                    "a kernel cannot compare {a} with {b}; compare numbers, such as `thread_idx.x` or `x[i]`"
                ));
            }
            (Value::Compound(shape, x), Value::Compound(other, y), _) if shape == other && x.len() == y.len() => {
                x.iter().cloned().zip(y.iter().cloned()).collect()
            }
            _ => return Ok(Expr::bool(a == b)),
        };
        pairs.iter().try_fold(Expr::bool(true), |all, (x, y)| Ok(all.and(self.equal(x, y)?)))
    }
}
