//! The tree that typing walks.

use std::sync::Arc;

use super::text::{Span, Text};

/// A kernel, a function or a method, with all the blocks inside it.
#[derive(Debug)]
pub struct Block {
    pub(crate) text: Arc<Text>,
    /// The name of each variable. The first is `self`.
    pub(crate) variables: Vec<String>,
    pub captures: Vec<Capture>,
    pub(crate) closure: Closure,
}

impl Block {
    /// The least and the most arguments that it takes.
    pub fn arity(&self) -> (usize, usize) {
        let most = self.closure.parameters.len();
        (most - self.closure.defaults.len(), most)
    }
}

/// A value from outside the block.
#[derive(Debug)]
pub struct Capture {
    /// The Ruby that reads it: a local, instance or global variable, or a constant.
    pub expression: String,
    pub is_constant: bool,
    pub(crate) variable: usize,
}

#[derive(Clone, Debug)]
pub struct Closure {
    pub parameters: Vec<Target>,
    /// Those of the last parameters.
    pub defaults: Vec<Node>,
    /// The variables that each call starts without.
    pub locals: Vec<usize>,
    pub body: Node,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Target {
    Variable(usize),
    /// An array, followed by its indices.
    Index(Vec<Node>, Span),
    List(Vec<Target>),
}

#[derive(Clone, Debug)]
pub struct Node {
    pub kind: Kind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Kind {
    Nil,
    Bool(bool),
    Integer(i128),
    Float(f64),
    Symbol(String),
    Literal(String),
    Interpolation(Vec<Node>),
    /// One of Ruby's own classes and modules.
    Module(&'static str),
    Variable(usize),
    Assign(Target, Box<Node>),
    Sequence(Vec<Node>),
    List(Vec<Node>),
    Splat(Box<Node>),
    Range {
        ends: Vec<Node>,
        exclusive: bool,
    },
    /// A condition, and its two arms.
    If(Box<[Node; 3]>),
    And(Box<[Node; 2]>),
    Or(Box<[Node; 2]>),
    Not(Box<Node>),
    While {
        condition: Box<Node>,
        body: Box<Node>,
        body_first: bool,
    },
    Break(Box<Node>),
    Next(Box<Node>),
    Return(Box<Node>),
    Yield(Vec<Node>),
    /// The operands are the receiver, if it has one, and the arguments.
    Call {
        name: String,
        name_span: Span,
        has_receiver: bool,
        operands: Vec<Node>,
        block: Option<Box<Closure>>,
    },
}

impl Node {
    pub fn new(kind: Kind, span: Span) -> Self {
        Self { kind, span }
    }

    /// A call of a method on the first operand.
    pub fn call(name: &str, operands: Vec<Self>, span: Span) -> Self {
        Self::new(Kind::Call { name: name.into(), name_span: span, has_receiver: true, operands, block: None }, span)
    }

    pub fn assign(variable: usize, value: Self, span: Span) -> Self {
        Self::new(Kind::Assign(Target::Variable(variable), value.into()), span)
    }
}
