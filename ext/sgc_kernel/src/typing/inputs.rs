//! The values of a block's arguments, and of what it captures.

use super::typer::Typer;
use super::value::{Shape, Value};
use crate::element::Element;
use crate::input::{Input, NARROW_LIMIT, Pin};
use crate::ir::{Bounds, Expr, Form, Param, Part, Ty};

/// An element as its array gives it. `leaf` makes the form of each part.
pub fn element_value(element: Element, leaf: impl Fn(Part) -> Form) -> Value {
    let ty = Ty::of(element);
    if element.is_complex() {
        return Value::compound(Shape::Complex, [Part::Real, Part::Imaginary].map(|part| Expr::any(leaf(part), ty)));
    }
    let bounds = element.limits().map_or(Bounds::of(ty), |(least, most)| Bounds::new(least, most));
    Expr::new(leaf(Part::Whole), ty, bounds).into()
}

impl Typer<'_> {
    /// The most that a length, a size or a count of threads can be.
    pub fn most_extent(&self) -> i128 {
        if self.settings.widths.large { 1 << 60 } else { NARROW_LIMIT.into() }
    }

    /// Reads the tree of inputs that starts at the slot `next`, and moves that past it.
    pub fn input(&mut self, next: &mut usize, name: &str) -> Value {
        let slot = std::mem::replace(next, *next + 1);
        self.program.names[slot] = name.into();
        let form = |part| Form::Param(Param { slot, part });
        let float = |bits: u64| Expr::float(f64::from_bits(bits), Ty::Float);
        match &self.settings.inputs[slot] {
            Input::Nil => Value::Nil,
            Input::Bool => Expr::any(form(Part::Whole), Ty::Bool).into(),
            Input::Integer => {
                let bounds =
                    if self.settings.widths.wide { Bounds::of(Ty::I64) } else { Bounds::new(0, NARROW_LIMIT.into()) };
                self.pinned(Pin::Integer { slot }).unwrap_or(Expr::new(form(Part::Whole), bounds.ty(), bounds)).into()
            }
            Input::Unsigned => Expr::any(form(Part::Whole), Ty::U64).into(),
            Input::Float => Expr::any(form(Part::Whole), Ty::Float).into(),
            Input::Complex => Value::compound(
                Shape::Complex,
                [Part::Real, Part::Imaginary].map(|part| Expr::any(form(part), Ty::Float)),
            ),
            Input::KnownBool(value) => Value::bool(*value),
            Input::KnownInteger(value) => Value::integer(*value),
            Input::KnownFloat(bits) => float(*bits).into(),
            Input::KnownComplex(parts) => Value::compound(Shape::Complex, parts.map(float)),
            Input::Symbol(name) => Value::Symbol(name[..].into()),
            Input::Text(text) => Value::Literal(text[..].into()),
            Input::Array { element, rank, strided } => self.array_input(slot, *element, (*rank).into(), *strided),
            Input::Element(element) => element_value(*element, form),
            Input::List(count) => {
                Value::compound(Shape::Tuple, (0..*count).map(|at| self.input(next, &format!("{name}_{at}"))))
            }
            Input::Range { exclusive } => {
                let [first, last] = ["first", "last"].map(|end| self.input(next, &format!("{name}_{end}")));
                Value::compound(Shape::Range { exclusive: *exclusive }, [first, last, Value::integer(1)])
            }
            Input::Function(block) => {
                let captures = block.0.captures.iter().map(|capture| self.input(next, &capture.expression));
                Value::compound(Shape::Function(slot), captures)
            }
            Input::Other(what) => Value::Unusable(format!("`{name}` is {what}").into()),
        }
    }

    fn array_input(&self, slot: usize, element: Element, rank: usize, strided: bool) -> Value {
        let most = self.most_extent();
        let number = |part, least| {
            let bounds = Bounds::new(least, most);
            Expr::new(Form::Param(Param { slot, part }), bounds.ty(), bounds)
        };
        let length = |axis| {
            let part = if rank == 1 { Part::Size } else { Part::Length(axis) };
            self.pinned(Pin::Length { slot, axis }).unwrap_or_else(|| number(part, 0))
        };
        let lengths: Vec<_> = (0..rank).map(length).collect();
        let known_size = lengths.iter().try_fold(1, |size: i128, length| size.checked_mul(length.bounds.only()?));
        let size = known_size.map_or_else(|| number(Part::Size, 0), Expr::integer);
        let pointer = Expr::any(Form::Param(Param { slot, part: Part::Whole }), Ty::Pointer(element));
        let strides = (0..rank).filter(|_| strided).map(|axis| number(Part::Stride(axis), -most));
        Value::compound(
            Shape::Array { element, rank, strided },
            [pointer, size].into_iter().chain(lengths).chain(strides),
        )
    }
}
