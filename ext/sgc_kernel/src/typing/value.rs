//! What a Ruby value is while a block is typed: a tree, whose leaves are expressions.

use std::rc::Rc;

use crate::element::Element;
use crate::ir::{Bounds, Expr, Ty};

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Nil,
    Scalar(Expr),
    /// A constant that 64 bits do not hold, as in `2**64 - 1`.
    Huge(i128),
    Compound(Shape, Rc<[Value]>),
    Symbol(Rc<str>),
    Literal(Rc<str>),
    Module(&'static str),
    /// It is an error to use it, for this reason.
    Unusable(Rc<str>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    /// A Ruby Array.
    Tuple,
    /// `x`, `y` and `z`.
    Axes,
    Complex,
    /// The first, the last and the step.
    Range {
        exclusive: bool,
    },
    /// A float, and whether it stands for an Integer.
    Either,
    /// A value, and whether it is there. If not, this is nil.
    Maybe,
    /// The pieces of an interpolated String.
    Text,
    /// The pointer, the size, the lengths and, if it is strided, the strides.
    Array {
        element: Element,
        rank: usize,
        strided: bool,
    },
    /// What the function in this slot captures.
    Function(usize),
}

impl Shape {
    /// What a part adds to the name of its home. A value keeps its home when it becomes an `Either` or a `Maybe`.
    pub fn suffix(self, part: usize) -> String {
        match (self, part) {
            (Self::Either | Self::Maybe | Self::Array { .. }, 0) => String::new(),
            (Self::Either, _) => "_is_integer".into(),
            (Self::Maybe, _) => "_is_set".into(),
            (Self::Complex, _) => ["_real", "_imag"][part].into(),
            (Self::Axes, _) => ["_x", "_y", "_z"][part].into(),
            (Self::Range { .. }, _) => ["_first", "_last", "_step"][part].into(),
            _ => format!("_{part}"),
        }
    }
}

impl From<Expr> for Value {
    fn from(expr: Expr) -> Self {
        Self::Scalar(expr)
    }
}

impl Value {
    pub fn compound(shape: Shape, parts: impl IntoIterator<Item = impl Into<Self>>) -> Self {
        Self::Compound(shape, parts.into_iter().map(Into::into).collect())
    }

    pub fn integer(value: i128) -> Self {
        let bounds = Bounds::exactly(value);
        if bounds.fits(bounds.ty()) { Expr::integer(value).into() } else { Self::Huge(value) }
    }

    pub fn bool(value: bool) -> Self {
        Expr::bool(value).into()
    }

    /// A float, which stands for an Integer where `is_integer` holds.
    pub fn either(float: Expr, is_integer: Expr) -> Self {
        match is_integer.known_bool() {
            Some(false) => float.into(),
            _ => Self::compound(Shape::Either, [float, is_integer]),
        }
    }

    pub fn scalar(&self) -> Option<&Expr> {
        if let Self::Scalar(expr) = self { Some(expr) } else { None }
    }

    pub fn parts(&self, wanted: Shape) -> Option<&[Self]> {
        match self {
            Self::Compound(shape, parts) if *shape == wanted => Some(parts),
            _ => None,
        }
    }

    /// What a multiple assignment takes out of it.
    pub fn items(&self) -> Option<&[Self]> {
        self.parts(Shape::Tuple).or(self.parts(Shape::Axes))
    }

    pub fn whole(&self) -> Option<&Expr> {
        self.scalar().filter(|expr| expr.ty.is_integer())
    }

    pub fn known_integer(&self) -> Option<i128> {
        if let Self::Huge(value) = self { Some(*value) } else { self.whole()?.bounds.only() }
    }

    /// A real number, and whether it is an Integer.
    pub fn real(&self) -> Option<(Expr, Expr)> {
        match self {
            Self::Scalar(expr) if expr.ty.is_integer() || expr.ty.is_float() => {
                Some((expr.clone(), Expr::bool(expr.ty.is_integer())))
            }
            Self::Huge(value) => Some((Expr::float(*value as f64, Ty::Float), Expr::bool(true))),
            Self::Compound(Shape::Either, parts) => Some((parts[0].scalar()?.clone(), parts[1].scalar()?.clone())),
            _ => None,
        }
    }

    /// The two parts of any number.
    pub fn rectangular(&self) -> Option<[Self; 2]> {
        match self.parts(Shape::Complex) {
            Some(parts) => Some([parts[0].clone(), parts[1].clone()]),
            None => self.real().map(|_| [self.clone(), Self::integer(0)]),
        }
    }

    /// What it is unless it is nil, and whether it is not.
    pub fn presence(&self) -> (&Self, Expr) {
        match self.parts(Shape::Maybe) {
            Some([value, Self::Scalar(is_set)]) => (value, is_set.clone().settled()),
            _ => (self, Expr::bool(*self != Self::Nil)),
        }
    }

    /// The same, with `change` applied to each leaf.
    pub fn map(&self, change: &mut impl FnMut(&Expr) -> Expr) -> Self {
        match self {
            Self::Scalar(expr) => change(expr).into(),
            Self::Compound(shape, parts) => Self::Compound(*shape, parts.iter().map(|part| part.map(change)).collect()),
            _ => self.clone(),
        }
    }

    pub fn any_leaf(&self, test: &mut impl FnMut(&Expr) -> bool) -> bool {
        match self {
            Self::Scalar(expr) => test(expr),
            Self::Compound(_, parts) => parts.iter().any(|part| part.any_leaf(test)),
            _ => false,
        }
    }

    /// Whether they are equal, and the same is known of both.
    pub fn is_identical(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Scalar(a), Self::Scalar(b)) => a == b && a.bounds == b.bounds,
            (Self::Compound(shape, a), Self::Compound(other_shape, b)) => {
                let are_alike = || a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| a.is_identical(b));
                shape == other_shape && (Rc::ptr_eq(a, b) || are_alike())
            }
            _ => self == other,
        }
    }

    /// The modules of the library that hold its methods, the nearest first.
    pub fn ancestors(&self) -> &'static [&'static str] {
        match self {
            Self::Huge(_) => &["Integer", "Real", "Object"],
            Self::Scalar(expr) if expr.ty.is_integer() => &["Integer", "Real", "Object"],
            _ if self.real().is_some() => &["Float", "Real", "Object"],
            Self::Compound(Shape::Complex, _) => &["Complex", "Object"],
            Self::Compound(Shape::Range { .. }, _) => &["Range", "Enumerable", "Object"],
            Self::Compound(Shape::Tuple, _) => &["Tuple", "Array", "Enumerable", "Object"],
            Self::Compound(Shape::Array { .. }, _) => &["DeviceArray", "Array", "Enumerable", "Object"],
            Self::Compound(Shape::Axes, _) => &["Axes", "Object"],
            Self::Module("Math") => &["Math"],
            Self::Module("Complex") => &["ComplexClass"],
            Self::Module("Array") => &["ArrayClass"],
            Self::Module("Integer") => &["IntegerClass"],
            Self::Module("Kernel" | "Random") => &["Kernel"],
            _ => &["Object"],
        }
    }

    /// What a message calls it.
    pub fn described(&self) -> String {
        match self {
            Self::Nil => "nil".into(),
            Self::Scalar(expr) if expr.ty.is_float() => "a Float".into(),
            Self::Scalar(expr) if expr.ty == Ty::Bool => "true or false".into(),
            Self::Scalar(_) | Self::Huge(_) => "an Integer".into(),
            Self::Symbol(name) => format!(":{name}"),
            Self::Literal(_) | Self::Compound(Shape::Text, _) => "a String".into(),
            Self::Module(name) => (*name).into(),
            Self::Unusable(_) => "a value of no one type".into(),
            Self::Compound(Shape::Tuple, parts) => format!("an Array of {}", parts.len()),
            Self::Compound(Shape::Axes, _) => "a position with `x`, `y` and `z`".into(),
            Self::Compound(Shape::Complex, _) => "a Complex".into(),
            Self::Compound(Shape::Range { .. }, _) => "a Range".into(),
            Self::Compound(Shape::Either, _) => "a number that may be a Float".into(),
            Self::Compound(Shape::Maybe, parts) => format!("{} or nil", parts[0].described()),
            Self::Compound(Shape::Array { element, rank, strided }, _) => {
                format!("a {}{rank}-D array of {}", if *strided { "strided " } else { "" }, element.name())
            }
            Self::Compound(Shape::Function(_), _) => "a function".into(),
        }
    }
}
