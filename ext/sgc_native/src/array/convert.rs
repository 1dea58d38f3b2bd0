//! Ruby arguments as the values that `sgc_array` takes.

use magnus::value::ReprValue;
use magnus::{RArray, TryConvert, Value};
use sgc_array::{Array, Operand, Pick, Shape};
use sgc_cuda::Number;
use smallvec::SmallVec;

use super::DeviceArray;
use crate::support::calls;
use crate::support::error::{Result, expected};
use crate::support::scalar::{self, plain_number};

/// Borrows from the value, which keeps the array alive only as long as the collector can see it.
#[inline]
pub fn array(value: &Value) -> Option<&Array> {
    crate::support::typed::inside::<DeviceArray>(value).map(|array| &array.0)
}

pub fn each<T, C: FromIterator<T>>(list: RArray, mut convert: impl FnMut(Value) -> Result<T>) -> Result<C> {
    (0..list.len()).map(|index| convert(list.entry(index as isize)?)).collect()
}

pub fn shape(lengths: RArray) -> Result<Shape> {
    each(lengths, |length| scalar::size(length, "the length of an axis"))
}

pub fn axes(axes: RArray) -> Result<SmallVec<[usize; 8]>> {
    each(axes, |axis| Ok(usize::try_convert(axis)?))
}

/// An Integer, `[start, count, step]`, or nil for a new axis.
pub fn pick(pick: Value) -> Result<Pick> {
    if pick.is_nil() {
        return Ok(Pick::NewAxis);
    }
    if RArray::from_value(pick).is_none() {
        return Ok(Pick::At(u64::try_convert(pick)?));
    }
    let (start, count, step) = TryConvert::try_convert(pick)?;
    Ok(Pick::Run { start, count, step })
}

pub fn number(value: Value) -> Result<Number> {
    plain_number(value)?.ok_or_else(|| expected("a number", value))
}

/// An operand that does not depend on any Ruby object staying alive.
pub enum Held {
    Array(Array),
    Number(Number),
}

impl Held {
    /// What is neither an array nor a plain number goes through the private `operand` of the array it is `near`.
    #[inline]
    pub fn new(value: Value, near: Value) -> Result<Self> {
        if let Some(array) = array(&value) {
            return Ok(Self::Array(array.clone()));
        }
        if let Some(number) = plain_number(value)? {
            return Ok(Self::Number(number));
        }
        let converted = calls::array_operand(near, value)?;
        array(&converted).map_or_else(|| number(converted).map(Self::Number), |array| Ok(Self::Array(array.clone())))
    }

    pub fn operand(&self) -> Operand<'_> {
        match self {
            Self::Array(array) => Operand::Array(array),
            Self::Number(number) => Operand::Number(*number),
        }
    }
}
