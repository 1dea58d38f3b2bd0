//! A kernel as it is compiled for one combination of types, and the packing of its parameters.

use std::sync::Arc;

use sgc_array::Array;
use sgc_cuda::compile::Source;
use sgc_cuda::signature::{self, ParamKind};
use sgc_cuda::{Context, DType, Function, Module, Number, Result, profile};
use sgc_kernel::{Input, Param, Part, Pin, Program, Translation, Ty};

use super::faults::Faults;

pub struct Variant {
    pub context: u64,
    pub checked: bool,
    pub large: bool,
    pub inputs: Vec<Input>,
    pub pins: Vec<(Pin, i128)>,
    /// The first takes any Integers, and the last narrow ones.
    pub entries: Vec<Entry>,
}

pub struct Entry {
    pub function: Arc<Function>,
    /// Each with its offset.
    pub params: Vec<(Param, Ty, usize)>,
    /// Where the seed and the words for faults start.
    pub tail: usize,
    /// The slot and the name of each array that it may change.
    pub written: Vec<(usize, String)>,
    pub is_random: bool,
    /// Where it reports, and its number there.
    pub faults: Option<(Arc<Faults>, u64)>,
}

/// Compiles the kernels of a translation.
pub fn load(context: &Arc<Context>, name: &str, translation: &Translation) -> Result<Vec<Entry>> {
    let source = Source {
        text: translation.source.clone().into_bytes(),
        name: format!("{}.cu", translation.kernels[0].0),
        options: vec!["-lineinfo".into()],
        ..Source::default()
    };
    profile::note_program(&source);
    let module = Module::compile(context, source)?;
    let entry = |(function, program): &(String, Program)| {
        let mut end = 0usize;
        let placed = |&(param, ty): &(Param, Ty)| {
            let offset = end.next_multiple_of(size_of_param(ty));
            end = offset + size_of_param(ty);
            (param, ty, offset)
        };
        let params = program.params.iter().map(placed).collect();
        let faults = program.may_fault.then(|| Faults::of(context)).transpose()?;
        Ok(Entry {
            function: module.function(function)?,
            params,
            tail: end.next_multiple_of(8),
            written: program.written.iter().map(|&slot| (slot, program.names[slot].clone())).collect(),
            is_random: program.is_random,
            faults: faults.map(|faults| (faults.clone(), faults.enrol(name, &program.sites))),
        })
    };
    translation.kernels.iter().map(entry).collect()
}

#[inline]
pub fn size_of_param(ty: Ty) -> usize {
    match ty {
        Ty::Bool => 1,
        Ty::I32 | Ty::F32 => 4,
        _ => 8,
    }
}

/// A parameter that takes a number, as a kernel in CUDA C would declare it.
pub fn number_param(ty: Ty, offset: usize) -> signature::Param {
    let dtype = match ty {
        Ty::Bool => DType::Bool,
        Ty::I32 => DType::Int32,
        Ty::F32 => DType::Float32,
        Ty::F64 => DType::Float64,
        Ty::U64 => DType::UInt64,
        _ => DType::Int64,
    };
    let (kind, offset, size) = (ParamKind::Scalar(dtype), offset as u32, size_of_param(ty) as u32);
    signature::Param { name: None, spelling: dtype.name().into(), kind, offset, size, align: None, texture: None }
}

/// One part of a number.
#[inline]
pub fn part_of(number: Number, part: Part) -> Number {
    if let Number::Complex(parts) = number {
        Number::Float(parts[usize::from(part == Part::Imaginary)])
    } else {
        number
    }
}

#[inline]
pub fn number_bits(number: Number, part: Part, ty: Ty) -> u64 {
    match part_of(number, part) {
        Number::Float(float) if ty == Ty::F32 => (float as f32).to_bits().into(),
        Number::Float(float) => float.to_bits(),
        Number::Integer(integer) => integer as u64,
        other => matches!(other, Number::Bool(true)).into(),
    }
}

/// None for the array's address.
#[inline]
pub fn extent_bits(array: &Array, part: Part) -> Option<u64> {
    match part {
        Part::Size => Some(array.size()),
        Part::Length(axis) => Some(array.shape()[axis]),
        // The stride of an axis with one position may be anything, and need not fit.
        Part::Stride(axis) => Some(if array.shape()[axis] > 1 { array.layout().strides[axis] as u64 } else { 0 }),
        _ => None,
    }
}
