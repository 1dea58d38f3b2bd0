//! Nodes of one float dtype, in which formulas can be written with operators.

use std::ops::{Add, Div, Mul, Neg, Sub};
use std::sync::Arc;

use sgc_cuda::DType;

use super::node::Node;
use super::work::Work;
use crate::layout::{Shape, broadcast};
use crate::program::{Operation, Typing};

/// float32, float64, or the bools of a test. The shapes of those in one formula are known to broadcast.
#[derive(Clone)]
pub struct Real(pub Arc<Node>);

impl Real {
    pub fn apply(operation: Operation, operands: &[&Self]) -> Self {
        let joint = |shape: Shape, operand: &&Self| broadcast(&shape, &operand.0.shape).unwrap_or(shape);
        let (shape, dtype) = (operands.iter().fold(Shape::new(), joint), operands[operands.len() - 1].0.dtype);
        let dtype = if operation.typing() == Typing::Test { DType::Bool } else { dtype };
        let nodes = operands.iter().map(|operand| operand.0.clone()).collect();
        Self(Node::pending(Work::Apply(operation), dtype, shape, nodes))
    }

    pub fn unary(&self, operation: Operation) -> Self {
        Self::apply(operation, &[self])
    }

    pub fn binary(&self, operation: Operation, other: &Self) -> Self {
        Self::apply(operation, &[self, other])
    }

    /// A number of this one's dtype.
    pub fn constant(&self, value: f64) -> Self {
        let bits = if self.0.dtype == DType::Float32 { (value as f32).to_bits().into() } else { value.to_bits() };
        Self(Node::scalar(bits, self.0.dtype))
    }

    /// As [`Self::binary`], with a number.
    pub fn with(&self, operation: Operation, value: f64) -> Self {
        self.binary(operation, &self.constant(value))
    }

    pub fn choose(&self, if_true: &Self, if_false: &Self) -> Self {
        Self::apply(Operation::Select, &[self, if_true, if_false])
    }
}

macro_rules! operators {
    ($($name:ident $method:ident),*) => {$(
        impl<R: std::borrow::Borrow<Real>> $name<R> for &Real {
            type Output = Real;

            fn $method(self, other: R) -> Real {
                self.binary(Operation::$name, other.borrow())
            }
        }

        impl<R: std::borrow::Borrow<Real>> $name<R> for Real {
            type Output = Real;

            fn $method(self, other: R) -> Real {
                self.binary(Operation::$name, other.borrow())
            }
        }
    )*};
}

operators!(Add add, Sub sub, Mul mul, Div div);

impl Neg for &Real {
    type Output = Real;

    fn neg(self) -> Real {
        self.unary(Operation::Neg)
    }
}
