//! Ruby arguments as the values that `sgc_array` takes.

use magnus::value::ReprValue;
use magnus::{Fixnum, RArray, Range, Ruby, Symbol, TryConvert, Value};
use sgc_array::{Array, Index, Interval, Operand, Shape};
use sgc_cuda::{Error, Number};
use smallvec::SmallVec;

use super::wrapper::DeviceArray;
use crate::support::error::{Raise, Result, expected};
use crate::support::scalar::{self, plain_number};
use crate::support::{calls, typed};

/// Borrows from the value, which keeps the array alive only as long as the collector can see it.
#[inline]
pub fn array(value: &Value) -> Option<&Array> {
    typed::inside::<DeviceArray>(value).map(|array| &array.0)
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

/// What a Symbol names.
pub fn named<T>(name: Value, find: impl FnOnce(&str) -> Option<T>) -> Result<T> {
    let name = Symbol::try_convert(name)?.name()?;
    find(&name).ok_or_else(|| Error::Argument(format!("unknown operation :{name}")).into())
}

/// An array that outlives its Ruby object.
pub fn owned(value: Value) -> Result<Array> {
    array(&value).cloned().ok_or_else(|| expected("a DeviceArray", value))
}

pub fn number(value: Value) -> Result<Number> {
    let number = plain_number(value)?.map_or_else(|| scalar::complex_number(value), |number| Ok(Some(number)))?;
    number.ok_or_else(|| expected("a number", value))
}

/// An operand. It borrows from a value that is already an array, which the caller must keep where the collector sees it.
pub enum Held<'a> {
    Borrowed(&'a Array),
    Owned(Box<Array>),
    Number(Number),
}

impl<'a> Held<'a> {
    /// What is neither an array nor a plain number goes through the private `operand` of the array it is `near`.
    #[inline]
    pub fn new(value: &'a Value, near: Value) -> Result<Self> {
        if let Some(array) = array(value) {
            return Ok(Self::Borrowed(array));
        }
        if let Some(number) = plain_number(*value)? {
            return Ok(Self::Number(number));
        }
        let converted = calls::array_operand(near, *value)?;
        match array(&converted) {
            Some(array) => Ok(Self::Owned(Box::new(array.clone()))),
            None => number(converted).map(Self::Number),
        }
    }

    pub fn operand(&self) -> Operand<'_> {
        match self {
            Self::Borrowed(array) => Operand::Array(array),
            Self::Owned(array) => Operand::Array(array),
            Self::Number(number) => Operand::Number(*number),
        }
    }
}

/// The arguments of `[]` on the array `near`.
#[inline]
pub fn indices(values: &[Value], near: Value) -> Result<SmallVec<[Index; 4]>> {
    let mut indices = SmallVec::new();
    for &value in values {
        indices.push(match Fixnum::from_value(value) {
            Some(position) => Index::At(position.to_i64().into()),
            None => index(value, near)?,
        });
    }
    Ok(indices)
}

pub fn index(value: Value, near: Value) -> Result<Index> {
    let ruby = Ruby::get_with(value);
    match plain_number(value)? {
        Some(Number::Bool(whole)) => return Ok(if whole { Index::All } else { Index::Rest }),
        Some(Number::Float(_) | Number::Complex(_)) | None => {}
        Some(integer) => return Ok(Index::At(saturated(integer))),
    }
    if let Some(range) = Range::from_value(value) {
        let (first, last, excludes_last) = typed::range_parts(range);
        return interval(value, [first, last, ruby.integer_from_i64(1).as_value()], excludes_last);
    }
    if let Some(array) = array(&value) {
        return Ok(Index::Array(Box::new(array.clone())));
    }
    if Symbol::from_value(value).map(Symbol::name).transpose()?.is_some_and(|name| name == "new") {
        return Ok(Index::New);
    }
    if let Some(list) = RArray::from_value(value) {
        let position = |at| Some(Fixnum::from_value(list.entry(at as isize).ok()?)?.to_i64());
        if let Some(positions) = (0..list.len()).map(position).collect() {
            return Ok(Index::List(positions));
        }
    }
    let converted = calls::array_index(near, value)?;
    match array(&converted) {
        Some(array) => Ok(Index::Array(Box::new(array.clone()))),
        None => {
            let (first, last, step, excludes_last) = TryConvert::try_convert(converted)?;
            interval(value, [first, last, step], excludes_last)
        }
    }
}

fn saturated(integer: Number) -> i128 {
    if let Number::Integer(value) = integer { value } else { integer.real() as i128 }
}

fn interval(range: Value, [first, last, step]: [Value; 3], excludes_last: bool) -> Result<Index> {
    let integer = |value: Value| match plain_number(value)? {
        Some(number @ (Number::Integer(_) | Number::Huge(_))) => Ok(saturated(number)),
        _ => Err(Raise::from(Error::Type(format!("{} is not a range of Integers", range.inspect())))),
    };
    let end = |value: Value| (!value.is_nil()).then(|| integer(value)).transpose();
    Ok(Index::Interval(Interval { first: end(first)?, last: end(last)?, excludes_last, step: integer(step)? }))
}
