//! Runs that are made without a draft: one operation on whole arrays and numbers, and a copy between like places.
//!
//! On small arrays, scheduling takes longer than the work does, and these are the commonest things to schedule. Each
//! program is the very one that `build` would make.

use std::sync::{Arc, OnceLock};

use sgc_cuda::{Allocation, DType};
use smallvec::SmallVec;

use crate::graph::{Node, Work};
use crate::layout::{Layout, Shape, Strides};
use crate::program::{Access, Interned, Kind, Level, Operation, Program, Run, Step, Store};

/// For each operation, dtype of its last operand, and choice of which of three operands are numbers.
static PROGRAMS: [[[OnceLock<Arc<Interned>>; 8]; DType::ALL.len()]; Operation::ALL.len()] =
    [const { [const { [const { OnceLock::new() }; 8] }; DType::ALL.len()] }; Operation::ALL.len()];

/// The run for all of a node, or for the element at one position. Its output has no memory yet.
#[inline]
pub fn run(root: &Node, operands: &[Arc<Node>], position: Option<u64>) -> Option<Run> {
    let (Work::Apply(operation), Some(last)) = (&root.work, operands.last()) else { return None };
    let axes = usize::from(position.is_none() && root.size > 1);
    let access = |memory, offset| Access { memory, offset, strides: Strides::from_buf_and_len([1; 4], axes) };
    let (mut inputs, mut scalars, mut numbers) = (SmallVec::new(), SmallVec::new(), 0);
    for (place, operand) in operands.iter().enumerate() {
        if let Work::Scalar(bits) = operand.work {
            scalars.push(bits);
            numbers |= 1 << place;
        } else if operand.size == root.size && !operands[..place].iter().any(|other| Arc::ptr_eq(other, operand)) {
            inputs.push(access(Some(operand.memory()?), position.unwrap_or(0)));
        } else {
            return None;
        }
    }
    let cell = PROGRAMS[*operation as usize][last.dtype as usize].get(numbers)?;
    let program = known(cell, || program(*operation, root.dtype, operands));
    let (shape, outputs) = (Shape::from_buf_and_len([root.size; 4], axes), SmallVec::from_buf([access(None, 0)]));
    Some(Run { program, shape, column_axes: 0, inputs, outputs, scalars })
}

/// The run that copies the elements of a layout, which is not empty, to the same places in other memory.
pub fn copy(from: &Arc<Allocation>, to: &Arc<Allocation>, layout: &Layout, dtype: DType) -> Run {
    static COPIES: [OnceLock<Arc<Interned>>; DType::ALL.len()] = [const { OnceLock::new() }; DType::ALL.len()];

    let program = known(&COPIES[dtype as usize], || {
        let load = Step { kind: Kind::Load { input: 0 }, operands: SmallVec::new(), dtype, level: Level::Element };
        Program { steps: vec![load], stores: vec![Store { value: 0, level: Level::Element, at: None }] }
    });
    let (shape, strides): (Shape, Strides) = layout.joined().into_iter().unzip();
    let [from, to] = [from, to].map(|memory| Access {
        memory: Some(memory.clone()),
        offset: layout.offset,
        strides: Strides::from_slice(&strides),
    });
    let (inputs, outputs) = ([from].into_iter().collect(), SmallVec::from_buf([to]));
    Run { program, shape, column_axes: 0, inputs, outputs, scalars: SmallVec::new() }
}

/// Interning takes a lock, which must not be waited for inside the cell's own: `fork` could come between.
#[inline]
fn known(cell: &OnceLock<Arc<Interned>>, make: impl FnOnce() -> Program) -> Arc<Interned> {
    cell.get().cloned().unwrap_or_else(|| {
        let program = Interned::of(&make());
        cell.get_or_init(|| program).clone()
    })
}

#[cold]
fn program(operation: Operation, dtype: DType, operands: &[Arc<Node>]) -> Program {
    let (mut steps, mut inputs) = (Vec::new(), 0);
    for (place, operand) in (0..).zip(operands) {
        let (kind, level) = match operand.work {
            Work::Scalar(_) => (Kind::Scalar { scalar: place - inputs }, Level::Uniform),
            _ => (Kind::Load { input: inputs }, Level::Element),
        };
        inputs += u8::from(level == Level::Element);
        steps.push(Step { kind, operands: SmallVec::new(), dtype: operand.dtype, level });
    }
    let (value, level) = (operands.len() as u8, if inputs > 0 { Level::Element } else { Level::Uniform });
    steps.push(Step { kind: Kind::Apply(operation), operands: (0..value).collect(), dtype, level });
    Program { steps, stores: vec![Store { value, level: Level::Element, at: None }] }
}
