//! Expressions. They have no effects, but a variable or an element may change between two evaluations.

use std::sync::Arc;

use super::bounds::Bounds;
use super::op::{Constant, Op, Ty};

#[derive(Clone, Debug)]
pub struct Expr {
    pub form: Arc<Form>,
    pub ty: Ty,
    /// What is known at the place where it is evaluated.
    pub bounds: Bounds,
    pub depth: u32,
}

#[derive(Debug, PartialEq)]
pub enum Form {
    Constant(Constant),
    Variable(usize),
    Param(Param),
    Special(Special),
    /// The address of a shared or local array.
    Memory(usize),
    /// A pointer and an offset. Of a complex element, it is one part.
    Load([Expr; 2], Part),
    Apply(Op, Vec<Expr>),
}

/// What a launch passes of one input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Param {
    pub slot: usize,
    pub part: Part,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    /// A real number, or the address of an array's first element.
    Whole,
    Real,
    Imaginary,
    Size,
    Length(usize),
    Stride(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Special {
    ThreadIdx(usize),
    BlockIdx(usize),
    BlockDim(usize),
    GridDim(usize),
    Lane,
    DynamicSharedBytes,
}

/// Equal expressions are written alike, whatever is known of them.
impl PartialEq for Expr {
    fn eq(&self, other: &Self) -> bool {
        self.ty == other.ty && (Arc::ptr_eq(&self.form, &other.form) || self.form == other.form)
    }
}

impl Expr {
    pub fn new(form: Form, ty: Ty, bounds: Bounds) -> Self {
        let mut expr = Self { form: form.into(), ty, bounds, depth: 0 };
        expr.depth = expr.operands().iter().map(|operand| operand.depth + 1).max().unwrap_or(0);
        expr
    }

    /// One of which nothing is known but its type.
    pub fn any(form: Form, ty: Ty) -> Self {
        Self::new(form, ty, Bounds::of(ty))
    }

    pub fn typed_integer(value: i128, ty: Ty) -> Self {
        Self::new(Form::Constant(Constant::Integer(value)), ty, Bounds::exactly(value))
    }

    /// The value must fit in 64 bits.
    pub fn integer(value: i128) -> Self {
        Self::typed_integer(value, Bounds::exactly(value).ty())
    }

    pub fn bool(value: bool) -> Self {
        Self::typed_integer(value.into(), Ty::Bool)
    }

    pub fn float(value: f64, ty: Ty) -> Self {
        Self::any(Form::Constant(Constant::Float(if ty == Ty::F32 { (value as f32).into() } else { value })), ty)
    }

    /// The same, with more known of it.
    pub fn within(&self, bounds: Bounds) -> Self {
        Self { bounds: self.bounds.meet(bounds), ..self.clone() }
    }

    /// A literal, if only one value is possible.
    pub fn settled(self) -> Self {
        self.bounds.only().map_or_else(|| self.clone(), |value| Self::typed_integer(value, self.ty))
    }

    pub fn known_bool(&self) -> Option<bool> {
        self.bounds.only().map(|value| value != 0)
    }

    pub fn known_float(&self) -> Option<f64> {
        if let Form::Constant(Constant::Float(value)) = *self.form { Some(value) } else { None }
    }

    pub fn operands(&self) -> &[Self] {
        match &*self.form {
            Form::Load(place, _) => place,
            Form::Apply(_, operands) => operands,
            _ => &[],
        }
    }

    /// Whether it is a name or a literal, which costs nothing to repeat.
    pub fn is_atom(&self) -> bool {
        self.depth == 0
    }

    /// Whether it has one value all through a thread.
    pub fn is_unchanging(&self) -> bool {
        !matches!(*self.form, Form::Variable(_) | Form::Load(..)) && self.operands().iter().all(Self::is_unchanging)
    }

    /// Whether it is such an atom.
    pub fn is_stable(&self) -> bool {
        self.is_atom() && !matches!(*self.form, Form::Variable(_))
    }

    /// Shows `see` this expression, and all those inside it.
    pub fn walk(&self, see: &mut impl FnMut(&Self)) {
        see(self);
        self.operands().iter().for_each(|operand| operand.walk(see));
    }

    pub fn reads(&self, variable: usize) -> bool {
        *self.form == Form::Variable(variable) || self.operands().iter().any(|operand| operand.reads(variable))
    }

    /// The same, with `value` for each read of a variable.
    pub fn substituted(&self, variable: usize, value: &Self) -> Self {
        let inside = |operand: &Self| operand.substituted(variable, value);
        let form = match &*self.form {
            Form::Variable(read) if *read == variable => return value.within(self.bounds),
            Form::Load(place, part) => Form::Load(place.each_ref().map(inside), *part),
            Form::Apply(op, operands) => Form::Apply(*op, operands.iter().map(inside).collect()),
            _ => return self.clone(),
        };
        Self::new(form, self.ty, self.bounds)
    }
}
