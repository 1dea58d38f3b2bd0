//! Statements, and the whole of a typed block.

use super::expr::{Expr, Form, Param, Part};
use super::op::Ty;
use crate::element::Element;

/// Every function and method in it has been inlined.
#[derive(Debug, Default)]
pub struct Program {
    pub(crate) body: Vec<Statement>,
    pub(crate) variables: Vec<Variable>,
    pub(crate) memories: Vec<Memory>,
    pub(crate) files: Vec<String>,
    /// Where the block starts.
    pub(crate) line: Line,
    /// What the Ruby calls each slot.
    pub names: Vec<String>,
    /// What a block of `map` gives: a number, or the two parts of a complex one.
    pub(crate) result: Vec<Expr>,
    /// What a launch passes, in order.
    pub params: Vec<(Param, Ty)>,
    /// Each place that can raise.
    pub sites: Vec<Site>,
    /// The slots of the arrays that it may change.
    pub written: Vec<usize>,
    /// Whether a seed follows the parameters.
    pub is_random: bool,
    /// Whether the words that say where to report a fault come last.
    pub may_fault: bool,
    pub has_loop: bool,
}

#[derive(Debug)]
pub struct Variable {
    pub name: String,
    pub ty: Ty,
    /// Whether the compiler made it, for one value.
    pub is_temporary: bool,
}

#[derive(Debug)]
pub struct Memory {
    pub name: Option<String>,
    pub element: Element,
    pub length: u64,
    pub space: Space,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Shared,
    /// Shared, with the size that the launch gives.
    Dynamic,
    Local,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exception {
    Index,
    ZeroDivision,
    Argument,
    Range,
    FloatDomain,
    Type,
    Runtime,
}

impl Exception {
    pub const ALL: [Self; 7] =
        [Self::Index, Self::ZeroDivision, Self::Argument, Self::Range, Self::FloatDomain, Self::Type, Self::Runtime];

    pub fn class_name(self) -> &'static str {
        [
            "IndexError",
            "ZeroDivisionError",
            "ArgumentError",
            "RangeError",
            "FloatDomainError",
            "TypeError",
            "RuntimeError",
        ][self as usize]
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Site {
    pub exception: Exception,
    /// A number that the fault reports goes between each two of these.
    pub message: Vec<String>,
    /// Whether each of those is unsigned.
    pub unsigned: Vec<bool>,
    pub file: String,
    pub line: u32,
    pub excerpt: String,
}

impl Site {
    /// What went wrong, with the numbers that the fault reported.
    pub fn describe(&self, numbers: [u64; 2]) -> String {
        let shown =
            |(number, &unsigned): (u64, &bool)| if unsigned { number.to_string() } else { (number as i64).to_string() };
        let mut numbers = numbers.into_iter().zip(&self.unsigned).map(shown);
        self.message.iter().map(|piece| piece.clone() + &numbers.next().unwrap_or_default()).collect()
    }
}

/// A line of one of the program's files.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Line {
    pub file: usize,
    pub number: u32,
}

#[derive(Debug)]
pub struct Statement {
    pub action: Action,
    pub line: Line,
}

#[derive(Debug)]
pub enum Action {
    Assign(usize, Expr),
    /// A pointer, an offset, and the value or its two parts.
    Store(Vec<Expr>),
    If(Expr, Vec<Statement>, Vec<Statement>),
    Loop(Vec<Statement>),
    /// Always to a label further on.
    Jump(usize),
    Label(usize),
    /// Stands for the assignments that a merge will need here. None is left in a finished program.
    Edge(usize),
    /// Reports a site with its numbers, and ends the thread.
    Fault(usize, Vec<Expr>),
    /// Ends the thread if another has faulted, since this loop may be waiting for that one.
    GiveUp,
    /// A function of CUDA C that has an effect, and the variable for its result.
    Call(&'static str, Vec<Expr>, Option<usize>),
    /// Puts the thread's next 64 random bits in a variable.
    Draw(usize),
    /// A value goes between each two texts.
    Print(Vec<String>, Vec<Expr>),
    /// Fills a local array with zeros.
    Clear(usize),
}

impl Statement {
    /// Those of this statement alone, and not of any inside it.
    pub fn expressions(&self) -> &[Expr] {
        match &self.action {
            Action::Assign(_, expr) | Action::If(expr, ..) => std::slice::from_ref(expr),
            Action::Store(list) | Action::Fault(_, list) | Action::Call(_, list, _) | Action::Print(_, list) => list,
            _ => &[],
        }
    }

    pub fn expressions_mut(&mut self) -> &mut [Expr] {
        match &mut self.action {
            Action::Assign(_, expr) | Action::If(expr, ..) => std::slice::from_mut(expr),
            Action::Store(list) | Action::Fault(_, list) | Action::Call(_, list, _) | Action::Print(_, list) => list,
            _ => &mut [],
        }
    }

    /// The variable that it sets.
    pub fn assigned(&self) -> Option<usize> {
        match self.action {
            Action::Assign(variable, _) | Action::Draw(variable) => Some(variable),
            Action::Call(_, _, result) => result,
            _ => None,
        }
    }

    /// Shows `see` each of these statements, and all those inside them.
    pub fn walk<'a>(statements: &'a [Self], see: &mut impl FnMut(&'a Self)) {
        for statement in statements {
            see(statement);
            match &statement.action {
                Action::If(_, a, b) => [a, b].into_iter().for_each(|arm| Self::walk(arm, see)),
                Action::Loop(body) => Self::walk(body, see),
                _ => {}
            }
        }
    }
}

impl Program {
    /// Finds what a launch must pass.
    pub(crate) fn list_needs(&mut self) {
        Statement::walk(&self.body, &mut |statement| {
            self.is_random |= matches!(statement.action, Action::Draw(_));
            self.may_fault |= matches!(statement.action, Action::Fault(..));
            self.has_loop |= matches!(statement.action, Action::Loop(_));
            for expr in statement.expressions() {
                expr.walk(&mut |inner| match *inner.form {
                    Form::Param(param) if !self.params.contains(&(param, inner.ty)) => {
                        self.params.push((param, inner.ty))
                    }
                    _ => {}
                });
            }
        });
        self.params.sort_by_key(|(param, _)| (param.slot, param.part));
        self.list_written();
    }

    /// Follows the pointer of each store and atomic back through the variables that held it.
    fn list_written(&mut self) {
        let (mut pointers, mut sources) = (Vec::new(), vec![Vec::new(); self.variables.len()]);
        Statement::walk(&self.body, &mut |statement| match &statement.action {
            Action::Assign(variable, value) => sources[*variable].push(value),
            Action::Store(operands) | Action::Call(_, operands, _) => pointers.extend(operands.first()),
            _ => {}
        });
        while let Some(pointer) = pointers.pop() {
            match (&*pointer.form, pointer.ty) {
                (Form::Param(param), Ty::Pointer(_)) if !self.written.contains(&param.slot) => {
                    self.written.push(param.slot)
                }
                (Form::Variable(variable), Ty::Pointer(_)) => pointers.append(&mut sources[*variable]),
                _ => {}
            }
        }
    }

    /// The name of a parameter, which need not be one that C allows.
    pub(crate) fn param_name(&self, Param { slot, part }: Param) -> String {
        let name = &self.names[slot];
        match part {
            Part::Whole => name.clone(),
            Part::Real => format!("{name}_real"),
            Part::Imaginary => format!("{name}_imag"),
            Part::Size => format!("{name}_size"),
            Part::Length(axis) => format!("{name}_length{axis}"),
            Part::Stride(axis) => format!("{name}_stride{axis}"),
        }
    }
}
