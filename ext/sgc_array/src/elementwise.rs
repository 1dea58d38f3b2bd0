//! Element-wise operations. They check shapes and types now, and leave the work for later.

use std::sync::{Arc, OnceLock};

use sgc_cuda::{DType, Error, Number, Result, Stream};
use smallvec::SmallVec;

use crate::array::Array;
use crate::expression::{Custom, Expression, Kind, MAX_INPUTS, MAX_NODES, Node, Operands};
use crate::fusion::Fusion;
use crate::kernel::Family;
use crate::layout::{Layout, Shape, broadcast, checked_size};
use crate::operation::{Operation, Typing};
use crate::promotion::{element_bits, joined, promote};
use crate::storage::{Contents, Storage};

#[derive(Clone, Copy)]
pub enum Operand<'a> {
    Array(&'a Array),
    Number(Number),
}

impl Operand<'_> {
    fn array(&self) -> Option<&Array> {
        if let Self::Array(array) = self { Some(array) } else { None }
    }

    fn node(&self, stream: &Stream, dtype: DType) -> Result<Arc<Node>> {
        match self {
            Self::Array(array) => Ok(array.expression(stream)?.root.cast(dtype)),
            Self::Number(number) => Ok(Node::scalar(element_bits(*number, dtype)?, dtype)),
        }
    }
}

type Typed<'a> = SmallVec<[(Operand<'a>, DType); 3]>;

fn common_dtype(operands: &[Operand]) -> DType {
    let of_arrays = operands.iter().filter_map(Operand::array).map(Array::dtype).fold(DType::Bool, promote);
    let numbers = operands.iter().filter_map(|operand| if let Operand::Number(n) = operand { Some(n) } else { None });
    numbers.map(|number| joined(*number, of_arrays)).fold(of_arrays, promote)
}

/// The dtype in which `operation` takes each operand, and that of its result.
fn type_operands<'a>(operation: Operation, operands: &[Operand<'a>]) -> Result<(Typed<'a>, DType)> {
    let (typing, arity) = operation.signature();
    let name = operation.name();
    if operands.len() != arity {
        return Err(Error::Argument(format!("{name} takes {arity} operands, not {}", operands.len())));
    }
    let dtype = match (typing, common_dtype(&operands[usize::from(typing == Typing::Choice)..])) {
        (Typing::Bitwise | Typing::Shift, dtype) if dtype.is_float() => {
            return Err(Error::Type(format!("the bitwise operation `{name}` needs integers or bools, not {dtype}")));
        }
        (Typing::Arithmetic | Typing::Shift, DType::Bool) => DType::Int32,
        (Typing::Real, dtype) if !dtype.is_float() => DType::Float64,
        (_, dtype) => dtype,
    };
    let mut typed: Typed = operands.iter().map(|&operand| (operand, dtype)).collect();
    match typing {
        Typing::Choice => typed[0].1 = DType::Bool,
        Typing::Test => compare_exactly(&mut typed),
        _ => {}
    }
    Ok((typed, if typing == Typing::Test { DType::Bool } else { dtype }))
}

/// Keeps a comparison of integers right where their common type does not hold both.
fn compare_exactly(typed: &mut Typed) {
    let mut shared = None;
    for (operand, dtype) in typed.iter_mut().filter(|(_, dtype)| dtype.is_integer()) {
        match operand {
            Operand::Array(array) if array.dtype() == DType::UInt64 => *dtype = DType::UInt64,
            Operand::Array(array) if (array.dtype(), *dtype) == (DType::UInt32, DType::Int32) => {
                shared = Some(DType::Int64);
            }
            Operand::Number(number) if !number.fits(*dtype) => {
                *number = Number::Float(f64::INFINITY.copysign(number.real()));
                shared = Some(DType::Float32);
            }
            _ => {}
        }
    }
    typed.iter_mut().for_each(|(_, dtype)| *dtype = shared.unwrap_or(*dtype));
}

/// Joins operands under a new node, first evaluating the largest of them while one kernel could not take all.
fn combine(stream: &Stream, kind: Kind, dtype: DType, typed: &[(Operand, DType)]) -> Result<Expression> {
    let mut shape = Shape::new();
    for array in typed.iter().filter_map(|(operand, _)| operand.array()) {
        shape = broadcast(&shape, array.shape())?;
    }
    let mut nodes = Operands::new();
    for (operand, dtype) in typed {
        nodes.push(operand.node(stream, *dtype)?);
    }
    while nodes.iter().map(|node| node.nodes).sum::<u32>() >= MAX_NODES
        || nodes.iter().map(|node| node.inputs).sum::<u32>() > MAX_INPUTS
    {
        let largest = (0..nodes.len()).max_by_key(|&i| nodes[i].nodes).unwrap_or_default();
        let (operand, dtype) = &typed[largest];
        operand.array().map(Array::evaluate).transpose()?;
        nodes[largest] = operand.node(stream, *dtype)?;
    }
    Ok(Expression { root: Node::new(kind, dtype, nodes), shape })
}

/// Whether a result has more elements than the device has bytes, so that eager evaluation would have failed.
fn outgrows_device(stream: &Stream, size: u64) -> Result<bool> {
    #[derive(Default)]
    struct Capacity(OnceLock<u64>);

    if size < 1 << 28 {
        return Ok(false);
    }
    let capacity = stream.context().local::<Capacity>();
    let bytes = match capacity.0.get() {
        Some(&bytes) => bytes,
        None => stream.context().memory_info()?.1,
    };
    Ok(size > *capacity.0.get_or_init(|| bytes))
}

impl Array {
    fn defer(stream: &Stream, expression: Expression) -> Result<Self> {
        if expression.root.exposed || stream.is_capture() || outgrows_device(stream, expression.size())? {
            return Ok(Self::adopt(stream, expression.evaluate(stream)?));
        }
        let (layout, dtype) = (Layout::contiguous(&expression.shape), expression.root.dtype);
        Ok(Self { storage: Storage::new(stream.context(), dtype, Contents::Pending(expression), false, false), layout })
    }

    /// 0, 1, 2, ... in row-major order, as int64.
    pub fn positions(stream: &Stream, shape: &[u64]) -> Result<Self> {
        checked_size(shape)?;
        let root = Node::new(Kind::Position(Box::new(Layout::contiguous(shape))), DType::Int64, Operands::new());
        Self::defer(stream, Expression { root, shape: shape.into() })
    }

    pub fn apply(stream: &Stream, operation: Operation, operands: &[Operand]) -> Result<Self> {
        let (typed, dtype) = type_operands(operation, operands)?;
        Self::defer(stream, combine(stream, Kind::Apply(operation), dtype, &typed)?)
    }

    /// Applies CUDA C to named operands. The result has their common dtype unless one is given.
    pub fn custom(
        stream: &Stream,
        code: String,
        names: Vec<String>,
        operands: &[Operand],
        dtype: Option<DType>,
    ) -> Result<Self> {
        let is_name = |name: &str| {
            name.starts_with(|c: char| !c.is_ascii_digit())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        };
        if let Some(name) = names.iter().find(|name| !is_name(name)) {
            return Err(Error::Argument(format!("{name:?} cannot name an operand in CUDA C")));
        }
        if names.len() != operands.len() || !(1..=MAX_INPUTS as usize).contains(&names.len()) {
            return Err(Error::Argument(format!("name 1 to {MAX_INPUTS} operands, not {}", operands.len())));
        }
        let common = common_dtype(operands);
        let typed: Typed = operands.iter().map(|&o| (o, o.array().map_or(common, Array::dtype))).collect();
        let dtype = dtype.unwrap_or(common);
        let kind = || Kind::Custom(Box::new(Custom { code: code.clone(), names: names.clone() }));
        let expression = combine(stream, kind(), dtype, &typed)?;

        // Compiled alone now, so that a mistake in the code raises here and not where it is first fused.
        let stand_ins = typed.iter().map(|&(_, dtype)| Node::scalar(0, dtype)).collect();
        let alone = Expression { root: Node::new(kind(), dtype, stand_ins), shape: Shape::new() };
        Fusion::new(&alone, None).kernels(stream, Family::Map, &[])?;
        Self::defer(stream, expression)
    }

    /// A contiguous copy in `dtype`.
    pub fn cast(&self, stream: &Stream, dtype: DType) -> Result<Self> {
        if dtype == self.dtype() {
            return Self::defer(stream, self.expression(stream)?);
        }
        Self::defer(stream, combine(stream, Kind::Cast, dtype, &[(Operand::Array(self), self.dtype())])?)
    }

    /// An expression for `value`, cast and broadcast to take the place of elements of `dtype` and `shape`.
    pub(crate) fn assigned(stream: &Stream, value: Operand, dtype: DType, shape: &[u64]) -> Result<Expression> {
        let given = value.array().map_or(&[][..], Array::shape);
        if !broadcast(given, shape).is_ok_and(|joint| joint[..] == *shape) {
            return Err(Error::Argument(format!("cannot store values of shape {given:?} in the shape {shape:?}")));
        }
        Ok(Expression { root: value.node(stream, dtype)?, shape: shape.into() })
    }

    /// Overwrites the elements. `value` is read as it was before, even if it overlaps them.
    pub fn store(&self, stream: &Stream, value: Operand) -> Result<()> {
        let mut expression = Self::assigned(stream, value, self.dtype(), self.shape())?;
        // Elsewhere, making the target writable moves the expression to a copy. A graph must copy on each replay.
        if stream.is_capture() && value.array().is_some_and(|array| Arc::ptr_eq(&array.storage, &self.storage)) {
            expression = Expression::of(expression.evaluate(stream)?);
        }
        expression.write(stream, &self.writable_view(stream)?)
    }
}
