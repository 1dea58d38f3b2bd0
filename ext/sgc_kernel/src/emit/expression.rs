//! Writes expressions.

use super::names::Names;
use crate::element::Element;
use crate::ir::{Constant, Expr, Form, Op, Part, Program, Special, Ty};

/// How tightly some C holds together, the loosest first. Operators that are easily misread are all `Loose`.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Binding {
    Loose,
    Conjunction,
    Comparison,
    Sum,
    Product,
    Prefix,
    Whole,
}

type Code = (String, Binding);

pub fn type_name(ty: Ty) -> String {
    match ty {
        Ty::Bool => "bool".into(),
        Ty::Pointer(element) => format!("{}*", element.cuda()),
        _ => ty.element().cuda().into(),
    }
}

/// A C literal of some text.
pub fn quoted(text: &str) -> String {
    let escaped = text.chars().map(|c| match c {
        '"' | '\\' | '?' => format!("\\{c}"),
        '\n' => "\\n".into(),
        _ if c.is_ascii_control() => format!("\\{:03o}", c as u8),
        _ => c.into(),
    });
    format!("\"{}\"", escaped.collect::<String>())
}

fn literal(constant: Constant, ty: Ty) -> Code {
    let text = match (constant, ty) {
        (Constant::Integer(value), Ty::Bool) => (value != 0).to_string(),
        (Constant::Integer(value), Ty::I32) if value == i32::MIN.into() => "(-2147483647 - 1)".into(),
        (Constant::Integer(value), Ty::I64) if value == i64::MIN.into() => "(-9223372036854775807LL - 1)".into(),
        (Constant::Integer(value), Ty::I32) => value.to_string(),
        (Constant::Integer(value), Ty::I64) => format!("{value}LL"),
        (Constant::Integer(value), _) => format!("{value}ULL"),
        (Constant::Float(value), Ty::F32) if value.is_finite() => format!("{:?}f", value as f32),
        (Constant::Float(value), Ty::F32) => format!("__uint_as_float({:#x}u)", (value as f32).to_bits()),
        (Constant::Float(value), _) if value.is_finite() => format!("{value:?}"),
        (Constant::Float(value), _) => format!("__longlong_as_double({}LL)", value.to_bits() as i64),
    };
    let binding = if text.starts_with('-') { Binding::Prefix } else { Binding::Whole };
    (text, binding)
}

pub struct Expressions<'a> {
    pub program: &'a Program,
    pub names: Names,
}

impl Expressions<'_> {
    pub fn text(&self, expr: &Expr) -> String {
        self.code(expr).0
    }

    pub fn list(&self, exprs: &[Expr]) -> String {
        exprs.iter().map(|expr| self.text(expr)).collect::<Vec<_>>().join(", ")
    }

    pub fn variable(&self, variable: usize) -> &str {
        self.names.variables[variable].as_deref().unwrap_or_default()
    }

    pub fn element(&self, pointer: &Expr, offset: &Expr) -> String {
        format!("{}[{}]", self.above(pointer, Binding::Prefix), self.text(offset))
    }

    /// In parentheses, unless it binds more tightly than `outer`.
    fn above(&self, expr: &Expr, outer: Binding) -> String {
        let (text, binding) = self.code(expr);
        if binding > outer { text } else { format!("({text})") }
    }

    fn call(&self, function: &str, operands: &[Expr]) -> Code {
        (format!("{function}({})", self.list(operands)), Binding::Whole)
    }

    fn infix(&self, a: &Expr, sign: &str, b: &Expr, binding: Binding) -> Code {
        let inner = if binding == Binding::Loose { Binding::Product } else { binding };
        let chains = matches!(binding, Binding::Sum | Binding::Product | Binding::Conjunction);
        let (left, left_binding) = self.code(a);
        let left = if left_binding > inner || (chains && left_binding == binding) { left } else { format!("({left})") };
        (format!("{left} {sign} {}", self.above(b, inner)), binding)
    }

    fn code(&self, expr: &Expr) -> Code {
        let axis = |name: &str, axis: usize| (format!("(int){name}.{}", ["x", "y", "z"][axis]), Binding::Prefix);
        let whole = |text: &str| (text.to_owned(), Binding::Whole);
        match &*expr.form {
            Form::Constant(constant) => literal(*constant, expr.ty),
            Form::Variable(variable) => whole(self.variable(*variable)),
            Form::Memory(memory) => whole(&self.names.memories[*memory]),
            Form::Param(param) => {
                let index = self.program.params.iter().position(|&known| known == (*param, expr.ty));
                whole(&self.names.params[index.expect("every parameter has been listed")])
            }
            Form::Special(Special::ThreadIdx(at)) => axis("threadIdx", *at),
            Form::Special(Special::BlockIdx(at)) => axis("blockIdx", *at),
            Form::Special(Special::BlockDim(at)) => axis("blockDim", *at),
            Form::Special(Special::GridDim(at)) => axis("gridDim", *at),
            Form::Special(Special::Lane) => whole("rb::lane()"),
            Form::Special(Special::DynamicSharedBytes) => whole("rb::shared_bytes()"),
            Form::Load([pointer, offset], part) => {
                let element = self.element(pointer, offset);
                match (part, pointer.ty) {
                    (Part::Real, _) => whole(&format!("{element}.x")),
                    (Part::Imaginary, _) => whole(&format!("{element}.y")),
                    (_, Ty::Pointer(held)) if held == expr.ty.element() && held != Element::Bool => whole(&element),
                    _ => (format!("({}){element}", type_name(expr.ty)), Binding::Prefix),
                }
            }
            Form::Apply(op, operands) => self.operation(*op, expr.ty, operands),
        }
    }

    fn operation(&self, op: Op, ty: Ty, operands: &[Expr]) -> Code {
        let (a, b) = (&operands[0], &operands[operands.len() - 1]);
        let single = |function: &str| format!("{function}{}", if ty == Ty::F32 { "f" } else { "" });
        let prefix = |sign: &str| (format!("{sign}{}", self.above(a, Binding::Prefix)), Binding::Prefix);
        let may_wrap = || ty == Ty::I64 && !a.bounds.apply(op, b.bounds).fits(ty);
        match op {
            Op::Add if may_wrap() => self.call("rb::add", operands),
            Op::Sub if may_wrap() => self.call("rb::sub", operands),
            Op::Mul if may_wrap() => self.call("rb::mul", operands),
            Op::Add => self.infix(a, "+", b, Binding::Sum),
            Op::Sub => self.infix(a, "-", b, Binding::Sum),
            // It is never fused with an addition, so that float64 rounds as Ruby's Floats do.
            Op::Mul if matches!(ty, Ty::Float | Ty::F64) => self.call("__dmul_rn", operands),
            Op::Mul => self.infix(a, "*", b, Binding::Product),
            Op::Div | Op::Modulo => self.division(op == Op::Div, ty, operands),
            Op::Neg => prefix("-"),
            Op::Not => prefix("!"),
            Op::And if ty == Ty::Bool => self.infix(a, "&&", b, Binding::Conjunction),
            Op::Or if ty == Ty::Bool => (
                format!("{} || {}", self.above(a, Binding::Conjunction), self.above(b, Binding::Conjunction)),
                Binding::Loose,
            ),
            Op::Xor if ty == Ty::Bool => self.infix(a, "!=", b, Binding::Comparison),
            Op::And => self.infix(a, "&", b, Binding::Loose),
            Op::Or => self.infix(a, "|", b, Binding::Loose),
            Op::Xor => self.infix(a, "^", b, Binding::Loose),
            Op::Shl => self.infix(a, "<<", b, Binding::Loose),
            Op::Shr => self.infix(a, ">>", b, Binding::Loose),
            Op::Eq => self.infix(a, "==", b, Binding::Comparison),
            Op::Ne => self.infix(a, "!=", b, Binding::Comparison),
            Op::Lt => self.infix(a, "<", b, Binding::Comparison),
            Op::Le => self.infix(a, "<=", b, Binding::Comparison),
            Op::Gt => self.infix(a, ">", b, Binding::Comparison),
            Op::Ge => self.infix(a, ">=", b, Binding::Comparison),
            Op::Min => self.call(&single(if ty.is_float() { "fmin" } else { "min" }), operands),
            Op::Max => self.call(&single(if ty.is_float() { "fmax" } else { "max" }), operands),
            Op::Select => {
                let [test, yes, no] = [a, &operands[1], b].map(|operand| self.above(operand, Binding::Loose));
                (format!("{test} ? {yes} : {no}"), Binding::Loose)
            }
            Op::Cast if a.ty.is_float() && ty.is_integer() => {
                let to = [(Ty::I32, "int"), (Ty::I64, "ll")].into_iter().find(|to| to.0 == ty).map_or("ull", |to| to.1);
                self.call(&format!("__{}2{to}_rz", type_name(a.ty)), operands)
            }
            Op::Cast if type_name(a.ty) == type_name(ty) => self.code(a),
            Op::Cast => (format!("({}){}", type_name(ty), self.above(a, Binding::Product)), Binding::Prefix),
            Op::Math(helper) if helper.starts_with("rb::") => self.call(helper, operands),
            Op::Math(function) => self.call(&single(function), operands),
            Op::LeadingZeros => self.call("__clzll", operands),
            Op::CountOnes => self.call("__popcll", operands),
        }
    }

    fn division(&self, is_quotient: bool, ty: Ty, operands: &[Expr]) -> Code {
        let (a, b) = (&operands[0], &operands[1]);
        let power_of_two = b.bounds.only().filter(|divisor| *divisor > 0 && divisor.count_ones() == 1);
        let either = |quotient, rest| if is_quotient { quotient } else { rest };
        match power_of_two {
            _ if ty.is_float() && !is_quotient => self.call("rb::float_modulo", operands),
            _ if ty.is_float() || ty == Ty::U64 => self.infix(a, either("/", "%"), b, Binding::Product),
            Some(divisor) if is_quotient => self.infix(a, ">>", &Expr::integer(divisor.ilog2().into()), Binding::Loose),
            Some(divisor) => self.infix(a, "&", &Expr::typed_integer(divisor - 1, ty), Binding::Loose),
            None if a.bounds.least >= 0 && b.bounds.least >= 0 => {
                self.call(either("rb::quotient", "rb::rest"), operands)
            }
            None => self.call(either("rb::div", "rb::modulo"), operands),
        }
    }
}
