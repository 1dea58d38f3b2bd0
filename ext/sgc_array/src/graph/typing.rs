//! Checks the shapes and dtypes of an element-wise operation, and makes its nodes.

use std::sync::Arc;

use sgc_cuda::{DType, Error, Number, Result};
use smallvec::SmallVec;

use super::complex;
use super::node::{Node, Nodes};
use super::work::Work;
use crate::layout::{Shape, broadcast};
use crate::program::{Operation, Typing};
use crate::promotion::{element_bits, joined, lost_imaginary_parts, promote};

/// An operand.
#[derive(Clone)]
pub enum Term {
    Node(Arc<Node>),
    Number(Number),
}

impl From<Arc<Node>> for Term {
    fn from(node: Arc<Node>) -> Self {
        Self::Node(node)
    }
}

impl From<i128> for Term {
    fn from(value: i128) -> Self {
        Self::Number(Number::Integer(value))
    }
}

impl Term {
    pub fn dtype(&self) -> Option<DType> {
        if let Self::Node(node) = self { Some(node.dtype) } else { None }
    }

    fn is_complex(&self) -> bool {
        matches!(self, Self::Number(Number::Complex(_))) || self.dtype().is_some_and(DType::is_complex)
    }

    pub fn shape(&self) -> &[u64] {
        if let Self::Node(node) = self { &node.shape } else { &[] }
    }

    pub fn into_node(self, dtype: DType) -> Result<Arc<Node>> {
        match self {
            Self::Node(node) => Ok(node.cast(dtype)),
            Self::Number(number) if dtype.is_complex() => {
                let [real, imaginary] = number.parts().map(|part| Self::Number(part).into_node(dtype.part()));
                Ok(Node::pair([real?, imaginary?], &[]))
            }
            Self::Number(Number::Complex(_)) => Err(lost_imaginary_parts(dtype)),
            Self::Number(number) => Ok(Node::scalar(element_bits(number, dtype)?, dtype)),
        }
    }

    /// The shape to which all these broadcast.
    pub fn joint_shape(terms: &[Self]) -> Result<Shape> {
        let mut shape = Shape::from_slice(terms.first().map_or(&[], Self::shape));
        for other in terms.iter().skip(1).map(Self::shape) {
            if !other.is_empty() && other != &shape[..] {
                shape = broadcast(&shape, other)?;
            }
        }
        Ok(shape)
    }
}

pub fn common_dtype(terms: &[Term]) -> DType {
    let of_nodes = terms.iter().filter_map(Term::dtype).fold(DType::Bool, promote);
    let numbers = terms.iter().filter_map(|term| if let Term::Number(number) = term { Some(number) } else { None });
    numbers.map(|number| joined(*number, of_nodes)).fold(of_nodes, promote)
}

/// As [`apply`], if the operands need no cast and no broadcast.
#[inline]
pub fn apply_to_alike(operation: Operation, nodes: Nodes) -> Result<Arc<Node>, Nodes> {
    let is_alike = |pair: &[Arc<Node>]| pair[0].dtype == pair[1].dtype && pair[0].shape[..] == pair[1].shape[..];
    match (nodes.first(), operation.typing()) {
        (None, _) | (_, Typing::Choice) => Err(nodes),
        (Some(first), typing)
            if nodes.len() == operation.arity() && operation.takes(first.dtype) && nodes.windows(2).all(is_alike) =>
        {
            let (dtype, shape) =
                (if typing == Typing::Test { DType::Bool } else { first.dtype }, Shape::from_slice(&first.shape));
            Ok(Node::pending(Work::Apply(operation), dtype, shape, nodes))
        }
        _ => Err(nodes),
    }
}

pub fn apply(operation: Operation, terms: impl IntoIterator<Item = Term>) -> Result<Arc<Node>> {
    let mut terms: SmallVec<[Term; 3]> = terms.into_iter().collect();
    let (typing, arity) = (operation.typing(), operation.arity());
    if terms.len() != arity {
        return Err(Error::Argument(format!("{} takes {arity} operands, not {}", operation.name(), terms.len())));
    }
    let conditions = usize::from(typing == Typing::Choice);
    let mut dtype = match (typing, common_dtype(&terms[conditions..])) {
        (_, dtype) if dtype.is_complex() => return apply_to_complex(operation, terms, dtype),
        (Typing::Bitwise | Typing::Shift, dtype) if dtype.is_float() => {
            let name = operation.name();
            return Err(Error::Type(format!("the bitwise operation `{name}` needs integers or bools, not {dtype}")));
        }
        (Typing::Arithmetic | Typing::Shift, DType::Bool) => DType::Int32,
        (Typing::Real, dtype) if !dtype.is_float() => DType::Float64,
        (_, dtype) => dtype,
    };
    let shape = Term::joint_shape(&terms)?;
    if typing == Typing::Test && dtype.is_integer() {
        if dtype == DType::Int64 && terms.iter().any(|term| term.dtype() == Some(DType::UInt64)) {
            return compare_across_signs(operation, &terms);
        }
        dtype = exact_dtype(&mut terms, dtype);
    }
    let mut operands = Nodes::new();
    for (place, term) in terms.into_iter().enumerate() {
        operands.push(term.into_node(if place < conditions { DType::Bool } else { dtype })?);
    }
    Ok(Node::pending(Work::Apply(operation), if typing == Typing::Test { DType::Bool } else { dtype }, shape, operands))
}

/// An operand that is real stays so.
fn apply_to_complex(operation: Operation, terms: SmallVec<[Term; 3]>, dtype: DType) -> Result<Arc<Node>> {
    let (shape, mut operands) = (Term::joint_shape(&terms)?, Nodes::new());
    for term in terms {
        let is_condition = operation.typing() == Typing::Choice && operands.is_empty();
        let own = if term.is_complex() { dtype } else { dtype.part() };
        operands.push(term.into_node(if is_condition { DType::Bool } else { own })?);
    }
    complex::apply(operation, &operands, &shape)
}

/// Keeps a comparison of integers right where their common type does not hold both.
fn exact_dtype(terms: &mut [Term], common: DType) -> DType {
    for term in terms {
        match term {
            Term::Node(node) if (node.dtype, common) == (DType::UInt32, DType::Int32) => return DType::Int64,
            Term::Number(number) if !number.fits(common) => {
                *number = Number::Float(f64::INFINITY.copysign(number.real()));
                return DType::Float32;
            }
            _ => {}
        }
    }
    common
}

/// No dtype holds both a uint64 and a signed integer. Where the latter is negative, it is compared as 0 with 1.
fn compare_across_signs(operation: Operation, terms: &[Term]) -> Result<Arc<Node>> {
    let is_signed = |term: &&Term| term.dtype() != Some(DType::UInt64);
    let signed = terms.iter().find(is_signed).cloned().unwrap_or(0.into());
    let negative = apply(Operation::Lt, [signed, 0.into()])?;
    let unsigned = |term: &Term| {
        let (instead, value) = (i128::from(!is_signed(&term)), term.clone().into_node(DType::UInt64)?);
        apply(Operation::Select, [negative.clone().into(), instead.into(), value.into()]).map(Term::Node)
    };
    apply(operation, terms.iter().map(unsigned).collect::<Result<SmallVec<[_; 2]>>>()?)
}
