//! `map` with a block, as operations on whole arrays.

use std::sync::Arc;

use magnus::value::ReprValue;
use magnus::{IntoValue, RArray, Ruby, Value};
use sgc_array::{Array, Operand, Operation, Reduction};
use sgc_cuda::{Error, Number, Stream, host};
use sgc_kernel::{Constant, Formula, Op, Part, Request, Step, Ty};

use super::closure::{Bound, Closure};
use super::faults::raised;
use super::gather::{Datum, Gathered, dtype_of};
use super::source::{Mapping, refusal};
use super::variant::part_of;
use crate::array::{DeviceArray, stream_in};
use crate::support::error::Result;

fn operation(op: Op) -> Option<Operation> {
    Operation::from_name(match op {
        Op::Add => "add",
        Op::Sub => "sub",
        Op::Mul => "mul",
        Op::Div => "div",
        Op::Modulo => "modulo",
        Op::Neg => "neg",
        Op::And => "and",
        Op::Or => "or",
        Op::Xor => "xor",
        Op::Not => "not",
        Op::Shl => "shl",
        Op::Shr => "shr",
        Op::Eq => "eq",
        Op::Ne => "ne",
        Op::Lt => "lt",
        Op::Le => "le",
        Op::Gt => "gt",
        Op::Ge => "ge",
        Op::Min => "minimum",
        Op::Max => "maximum",
        Op::Select => "select",
        Op::Math("fabs") => "abs",
        Op::Math(function) => function,
        Op::Cast | Op::LeadingZeros | Op::CountOnes => return None,
    })
}

/// Whether arrays have an operation for each step.
fn is_possible(formula: &Formula) -> bool {
    formula.steps.iter().all(|(step, _)| match step {
        Step::Apply(op, _) => *op == Op::Cast || operation(*op).is_some(),
        Step::Param(param) => matches!(param.part, Part::Whole | Part::Real | Part::Imaginary),
        Step::Constant(_) => true,
    })
}

fn mapping_for(ruby: &Ruby, bound: &Bound, gathered: &Gathered) -> Result<Arc<Mapping>> {
    let checked = bound.checked;
    let fits = |known: &&Arc<Mapping>| known.checked == checked && gathered.matches(&known.inputs, &known.pins, None);
    if let Some(known) = bound.source.mappings.lock().iter().find(fits) {
        return Ok(known.clone());
    }
    let (inputs, pins) = (&gathered.inputs[..], &gathered.pins(None));
    let request = Request { name: &bound.name, block: &bound.source.block, inputs, checked, large: true, pins };
    let (program, pins, element) =
        host::blocking(|| sgc_kernel::translate_map(&request))?.map_err(|error| refusal(ruby, error))?;
    let formula = host::blocking(|| sgc_kernel::flatten(&program))?.filter(is_possible);
    let mapping = Arc::new(Mapping { inputs: inputs.to_vec(), checked, pins, formula, sites: program.sites, element });
    bound.source.mappings.lock().push(mapping.clone());
    Ok(mapping)
}

/// Gives the dtype of the result, and the result unless it needs a kernel. That may have fewer axes than the operands.
pub fn fuse(ruby: &Ruby, this: Value, operands: RArray) -> Result<(Value, Option<DeviceArray>)> {
    let (bound, mut gathered) = (Closure::of(&this)?, Gathered::default());
    let operands: smallvec::SmallVec<[Value; 32]> = operands.into_iter().collect();
    gathered.read(ruby, bound, &operands, true)?;
    let last =
        gathered.arrays.last().ok_or_else(|| Error::Type("at least one operand must be a DeviceArray".into()))?;
    let (stream, mapping) = (stream_in(ruby, last.array.context())?, mapping_for(ruby, bound, &gathered)?);
    let dtype = dtype_of(mapping.element);
    let name = ruby.to_symbol(dtype.name()).into_value_with(ruby).as_value();
    // A graph cannot wait to learn whether the block raises.
    let Some(formula) = mapping.formula.as_ref().filter(|formula| formula.faults.is_empty() || !stream.is_capture())
    else {
        return Ok((name, None));
    };
    let mut values = Vec::with_capacity(formula.steps.len());
    for (step, ty) in &formula.steps {
        values.push(work_out(&stream, &gathered, &values, step, *ty)?);
    }
    for &(step, site) in &formula.faults {
        let is_empty = gathered.arrays.iter().any(|given| given.array.size() == 0);
        if !is_empty && values[step].reduce_whole(&stream, Reduction::Max)?.bytes[0] != 0 {
            return Err(raised(&mapping.sites[site], [0; 2], "").into());
        }
    }
    let result = match formula.result[..] {
        [real, imaginary] => Array::complex(&stream, [real, imaginary].map(|part| Operand::Array(&values[part])))?,
        _ => values[formula.result[0]].clone(),
    };
    Ok((name, Some(DeviceArray(result.cast(&stream, dtype)?))))
}

fn work_out(stream: &Stream, gathered: &Gathered, earlier: &[Array], step: &Step, ty: Ty) -> sgc_cuda::Result<Array> {
    let dtype = dtype_of(ty.element());
    let number = match *step {
        Step::Constant(Constant::Integer(integer)) if ty == Ty::Bool => Number::Bool(integer != 0),
        Step::Constant(Constant::Integer(integer)) => Number::Integer(integer),
        Step::Constant(Constant::Float(float)) => Number::Float(float),
        Step::Param(param) => match gathered.data[param.slot] {
            Datum::Number(number) => part_of(number, param.part),
            Datum::Array(index) => {
                let array = &gathered.arrays[index].array;
                return match param.part {
                    Part::Whole if array.dtype() == dtype => Ok(array.clone()),
                    Part::Whole => array.cast(stream, dtype),
                    part => array.part(stream, part == Part::Imaginary),
                };
            }
            Datum::None => unreachable!("a parameter is a number or an array"),
        },
        Step::Apply(op, ref operands) => {
            let Some(operation) = operation(op) else { return earlier[operands[0]].cast(stream, dtype) };
            let operands: Vec<_> = operands.iter().map(|&operand| Operand::Array(&earlier[operand])).collect();
            return Array::apply(stream, operation, &operands);
        }
    };
    Array::full(stream, &[], number, dtype)
}
