//! Builds operations, working out at once what can be known of them.

use super::bounds::Bounds;
use super::expr::{Expr, Form};
use super::op::{Op, Ty};

impl Expr {
    /// An operation whose result has the type `ty`. The operands have the types that [`Op`] asks for.
    pub fn apply(op: Op, ty: Ty, operands: Vec<Self>) -> Self {
        if let Some(simpler) = simplified(op, ty, &operands).or_else(|| of_known_floats(op, ty, &operands)) {
            return simpler;
        }
        let is_exact = |operand: &Self| operand.ty.is_integer() || operand.ty == Ty::Bool;
        let bounds = match (op, &operands[..]) {
            _ if !operands.iter().all(is_exact) => Bounds::of(ty),
            (Op::Cast, [value]) => value.bounds,
            (Op::Neg, [value]) => Bounds::exactly(0).apply(Op::Sub, value.bounds),
            (Op::Not, [value]) => Bounds::exactly(1).apply(Op::Sub, value.bounds),
            (Op::LeadingZeros | Op::CountOnes, [_]) => Bounds::new(0, 64),
            (Op::Select, [_, a, b]) => a.bounds.join(b.bounds),
            (_, [a, b]) => a.bounds.apply(op, b.bounds),
            _ => Bounds::of(ty),
        };
        Self::new(Form::Apply(op, operands), ty, bounds.wrapped(ty)).settled()
    }

    pub fn cast(self, ty: Ty) -> Self {
        Self::apply(Op::Cast, ty, vec![self])
    }

    /// An integer in the narrowest type that holds it.
    pub fn narrowed(self) -> Self {
        let ty = if self.ty.is_integer() { self.bounds.ty() } else { self.ty };
        self.cast(ty)
    }

    pub fn negated(self) -> Self {
        Self::apply(Op::Not, Ty::Bool, vec![self])
    }

    pub fn and(self, other: Self) -> Self {
        Self::apply(Op::And, Ty::Bool, vec![self, other])
    }

    pub fn or(self, other: Self) -> Self {
        Self::apply(Op::Or, Ty::Bool, vec![self, other])
    }

    pub fn select(self, a: Self, b: Self) -> Self {
        Self::apply(Op::Select, a.ty, vec![self, a, b])
    }

    /// The integer under any casts that cannot change it.
    pub fn uncast(&self) -> &Self {
        match (&*self.form, self.operands()) {
            (Form::Apply(Op::Cast, _), [inner])
                if inner.ty.is_integer() && self.ty.is_integer() && inner.bounds.fits(self.ty) =>
            {
                inner.uncast()
            }
            _ => self,
        }
    }
}

fn simplified(op: Op, ty: Ty, operands: &[Expr]) -> Option<Expr> {
    let known = |operand: &Expr| operand.bounds.only();
    match (op, operands) {
        (Op::Cast, [value]) => simplified_cast(value, ty),
        (Op::Not, [value]) => match (&*value.form, value.operands()) {
            (Form::Apply(Op::Not, _), [inner]) => Some(inner.clone()),
            (Form::Apply(op, _), [a, b]) if !a.ty.is_float() => {
                Some(Expr::apply(op.opposite()?, ty, vec![a.clone(), b.clone()]))
            }
            _ => None,
        },
        (Op::And | Op::Or, [a, b]) if ty == Ty::Bool => {
            let (constant, other) = a.known_bool().map(|a| (a, b)).or(b.known_bool().map(|b| (b, a)))?;
            Some(if constant == (op == Op::And) { other.clone() } else { Expr::bool(constant) })
        }
        (Op::Select, [test, a, b]) => match (test.known_bool(), a.known_bool(), b.known_bool()) {
            (Some(holds), ..) => Some(if holds { a } else { b }.clone()),
            (_, Some(true), _) if ty == Ty::Bool => Some(test.clone().or(b.clone())),
            (_, _, Some(false)) if ty == Ty::Bool => Some(test.clone().and(a.clone())),
            _ => None,
        },
        (Op::Add | Op::Sub | Op::Shl | Op::Shr, [a, b]) if known(b) == Some(0) => Some(a.clone()),
        (Op::Mul | Op::Div, [a, b]) if known(b) == Some(1) => Some(a.clone()),
        (Op::Add, [a, b]) if known(a) == Some(0) => Some(b.clone()),
        (Op::Mul, [a, b]) if known(a) == Some(1) => Some(b.clone()),
        // The imaginary part of a square. One product can then be fused with the next addition.
        (Op::Add, [a, b]) if ty == Ty::F32 => match (&*a.form, &*b.form) {
            (Form::Apply(Op::Mul, x), Form::Apply(Op::Mul, y))
                if x[0] == y[1] && x[1] == y[0] && x[0] != x[1] && x[0].is_atom() =>
            {
                Some(Expr::apply(Op::Mul, ty, vec![Expr::apply(Op::Add, ty, vec![x[0].clone(); 2]), x[1].clone()]))
            }
            _ => None,
        },
        _ => None,
    }
}

fn simplified_cast(value: &Expr, ty: Ty) -> Option<Expr> {
    match (&*value.form, value.bounds.only()) {
        _ if value.ty == ty => Some(value.clone()),
        // By way of f64, a large integer would be rounded twice.
        (_, Some(integer)) if ty == Ty::F32 => Some(Expr::float((integer as f32).into(), ty)),
        (_, Some(integer)) if ty.is_float() => Some(Expr::float(integer as f64, ty)),
        // The launch rounds a Float argument, so that float32 code has no float64 instruction.
        (Form::Param(param), _) if value.ty == Ty::Float && ty.is_float() => Some(Expr::any(Form::Param(*param), ty)),
        (Form::Apply(Op::Select, arms), _) if ty.is_float() && arms[1..].iter().all(Expr::is_stable) => {
            Some(arms[0].clone().select(arms[1].clone().cast(ty), arms[2].clone().cast(ty)))
        }
        (Form::Apply(Op::Neg, inner), _) if value.ty == Ty::Float && ty.is_float() => {
            Some(Expr::apply(Op::Neg, ty, vec![inner[0].clone().cast(ty)]))
        }
        (Form::Apply(Op::Cast, inner), _) if value.ty == Ty::Float && ty.is_float() && inner[0].ty.is_integer() => {
            Some(inner[0].clone().cast(ty))
        }
        _ if value.uncast() != value => Some(value.uncast().within(value.bounds).cast(ty)),
        _ => None,
    }
}

fn of_known_floats(op: Op, ty: Ty, operands: &[Expr]) -> Option<Expr> {
    let (x, y) = (operands.first()?.known_float()?, operands.last()?.known_float()?);
    let value = match op {
        Op::Cast if ty.is_integer() => {
            let limits = Bounds::of(ty);
            return Some(Expr::typed_integer((x as i128).clamp(limits.least, limits.most), ty));
        }
        Op::Eq => return Some(Expr::bool(x == y)),
        Op::Ne => return Some(Expr::bool(x != y)),
        Op::Lt => return Some(Expr::bool(x < y)),
        Op::Le => return Some(Expr::bool(x <= y)),
        Op::Gt => return Some(Expr::bool(x > y)),
        Op::Ge => return Some(Expr::bool(x >= y)),
        Op::Cast => x,
        Op::Neg => -x,
        Op::Add => x + y,
        Op::Sub => x - y,
        Op::Mul => x * y,
        Op::Div => x / y,
        Op::Min => x.min(y),
        Op::Max => x.max(y),
        Op::Math("fabs") => x.abs(),
        Op::Math("floor") => x.floor(),
        Op::Math("ceil") => x.ceil(),
        Op::Math("round") => x.round(),
        Op::Math("sqrt") => x.sqrt(),
        Op::Math("exp") => x.exp(),
        Op::Math("log") => x.ln(),
        Op::Math("log2") => x.log2(),
        Op::Math("sin") => x.sin(),
        Op::Math("cos") => x.cos(),
        Op::Math("pow") => x.powf(y),
        _ => return None,
    };
    Some(Expr::float(value, ty))
}
