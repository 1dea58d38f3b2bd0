//! The commonest cases of `[]`, `[]=` and the operators, where Numo's rules are the engine's.

use magnus::value::ReprValue;
use magnus::{Fixnum, Module, RArray, RClass, Range, Ruby, Value, method};
use sgc_array::{Index, Operation, promote};
use sgc_cuda::{DType, Error, Number};
use sgc_roaming::{Roaming, Source, Subscript};
use smallvec::SmallVec;

use super::object::{Object, element, with_places, wrap, wrap_view};
use crate::array::convert;
use crate::support::error::{Raise, Result, expected};
use crate::support::{calls, classes, scalar, typed};

#[inline(always)]
fn receiver(this: &Value) -> Result<&Object> {
    typed::inside(this).ok_or_else(|| expected("a Numo array", *this))
}

/// The result, or `None` for a fault of the arguments. Ruby's way has a rule or a better message for those.
#[inline]
fn unless_refused<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(Raise::Core(Error::Argument(_) | Error::Type(_) | Error::Range(_) | Error::Index(_))) => Ok(None),
        result => result.map(Some),
    }
}

/// Where the element is, if the indices are Integers that name one.
#[inline(always)]
fn offset_of(array: &Roaming, indices: &[Value]) -> Option<u64> {
    let mut integers = [0; 8];
    let integers = integers.get_mut(..indices.len())?;
    for (integer, &index) in integers.iter_mut().zip(indices) {
        *integer = Fixnum::from_value(index)?.to_i64();
    }
    array.offset_at(integers)
}

fn subscripts(ruby: &Ruby, this: Value, indices: &[Value]) -> Result<SmallVec<[Subscript; 4]>> {
    let subscript = |&given: &Value| {
        if let Some(position) = Fixnum::from_value(given) {
            return Ok(Subscript::Plain(Index::At(position.to_i64().into())));
        }
        let is_bool = given.is_kind_of(ruby.class_true_class()) || given.is_kind_of(ruby.class_false_class());
        let index = if is_bool || Range::from_value(given).is_some() { given } else { calls::numo_index(this, given)? };
        match typed::inside::<Object>(&index) {
            Some(object) => Ok(Subscript::Array(Roaming::clone(&*object.array()?))),
            None => match convert::index(index, this)? {
                Index::Array(_) => Err(expected("an index", given)),
                index => Ok(Subscript::Plain(index)),
            },
        }
    };
    indices.iter().map(subscript).collect()
}

fn select_plainly(ruby: &Ruby, this: Value, indices: &[Value]) -> Result<Value> {
    let (array, subscripts) = (receiver(&this)?.array()?, subscripts(ruby, this, indices)?);
    let view = with_places(ruby, |places| array.select(places, &subscripts))?;
    if !view.shape().is_empty() {
        return Ok(wrap_view(ruby, view, this));
    }
    Ok(element(ruby, with_places(ruby, |places| view.item(places))?))
}

fn select(ruby: &Ruby, this: Value, indices: &[Value]) -> Result<Value> {
    let found = receiver(&this)?.array.borrow().as_ref().and_then(|array| array.peek(offset_of(array, indices)?));
    if let Some(found) = found {
        return Ok(element(ruby, found));
    }
    match unless_refused(select_plainly(ruby, this, indices))? {
        Some(selected) => Ok(selected),
        None => Ok(calls::numo_select(this, ruby.ary_new_from_values(indices))?),
    }
}

/// Lets `work` use a value that is an array or a number.
#[inline(always)]
fn with_source<T>(value: Value, work: impl FnOnce(Source) -> Result<T>) -> Result<T> {
    match typed::inside::<Object>(&value) {
        Some(object) => work(Source::Array(&*object.array()?)),
        None => work(Source::Number(convert::number(value)?)),
    }
}

/// Floats saturate in the engine's integers, where Numo's wrap.
fn can_store(array: &Roaming, source: Source) -> bool {
    match source {
        Source::Array(values) => !array.dtype().is_integer() || !values.dtype().is_float(),
        Source::Number(number) => !matches!(number, Number::Bool(_)) || array.dtype() == DType::Bool,
    }
}

fn assign_plainly(ruby: &Ruby, this: Value, indices: &[Value], value: Value) -> Result<()> {
    let (array, subscripts) = (receiver(&this)?.array()?, subscripts(ruby, this, indices)?);
    with_source(value, |source| {
        if this.is_frozen() || !can_store(&array, source) {
            return Err(expected("a value that can be stored as it is", value));
        }
        with_places(ruby, |places| array.assign(places, &subscripts, source))
    })
}

fn assign(ruby: &Ruby, this: Value, arguments: &[Value]) -> Result<Value> {
    let (&value, indices) = arguments.split_last().ok_or_else(|| Error::Argument("give the values to store".into()))?;
    let poke = |array: &Roaming| Some(array.poke(offset_of(array, indices)?, scalar::small_number(value)?));
    if !this.is_frozen() && receiver(&this)?.array.borrow().as_deref().and_then(poke) == Some(true) {
        return Ok(value);
    }
    if RArray::from_value(value).is_some() || unless_refused(assign_plainly(ruby, this, indices, value))?.is_none() {
        calls::numo_assign(this, ruby.ary_new_from_values(indices), value)?;
    }
    Ok(value)
}

fn mixes_signs(one: DType, other: DType) -> bool {
    one.is_integer() && other.is_integer() && one.is_signed_integer() != other.is_signed_integer()
}

/// The engine's operation and second operand, if those give what Numo's operator does.
#[inline]
fn as_engine(operation: Operation, own: DType, other: Source) -> Option<(Operation, Option<Source>)> {
    let dtype = match other {
        Source::Array(other) if mixes_signs(own, other.dtype()) => return None,
        Source::Array(other) => promote(own, other.dtype()),
        Source::Number(Number::Integer(2)) if operation == Operation::Pow => return Some((Operation::Square, None)),
        Source::Number(Number::Integer(_)) => own,
        Source::Number(Number::Float(_) | Number::Complex(_)) => DType::Float64,
        Source::Number(_) => return None,
    };
    let is_logical = matches!(operation, Operation::And | Operation::Or | Operation::Xor);
    let differs = match operation {
        Operation::Div => !dtype.part().is_float(),
        _ => is_logical && dtype == DType::Bool && matches!(other, Source::Number(_)),
    };
    (!differs).then_some((operation, Some(other)))
}

#[inline]
fn binary(ruby: &Ruby, operation: Operation, name: &str, this: Value, other: Value) -> Result<Value> {
    let is_inplace = |value: &Value| typed::inside::<Object>(value).is_some_and(|object| object.is_inplace.get());
    if !is_inplace(&this) && !is_inplace(&other) {
        let array = receiver(&this)?.array()?;
        let made = with_source(other, |source| {
            let apply = |(operation, other)| with_places(ruby, |places| array.apply(places, operation, other));
            as_engine(operation, array.dtype(), source).map(apply).transpose()
        });
        if let Some(made) = unless_refused(made)?.flatten() {
            return wrap(ruby, made);
        }
    }
    Ok(calls::numo_operate(this, name, other)?)
}

/// It gives nil for what the engine refuses, or would give another dtype.
fn dot_plainly(ruby: &Ruby, this: &Object, other: &Object, tf32: bool) -> Result<Option<Value>> {
    let product = this.array().and_then(|own| {
        let other = other.array()?;
        let dot = || with_places(ruby, |places| own.dot(places, &other, tf32));
        (!mixes_signs(own.dtype(), other.dtype())).then(dot).transpose()
    });
    let wrapped =
        |product: std::result::Result<_, _>| product.map_or_else(|one| Ok(element(ruby, one)), |all| wrap(ruby, all));
    unless_refused(product)?.flatten().map(wrapped).transpose()
}

fn reversed_axes(ruby: &Ruby, this: Value) -> Result<Value> {
    Ok(wrap_view(ruby, receiver(&this)?.array()?.transpose(), this))
}

pub fn init(ruby: &Ruby, class: RClass) -> std::result::Result<(), magnus::Error> {
    macro_rules! group {
        ($module:literal: $($name:literal $operation:ident),*) => {
            let module = classes::native(ruby)?.define_module($module)?;
            $({
                fn call(ruby: &Ruby, this: Value, other: Value) -> Result<Value> {
                    binary(ruby, Operation::$operation, $name, this, other)
                }
                module.define_method($name, method!(call, 1))?;
            })*
        };
    }
    group!("RoamingEquality": "eq" Eq, "ne" Ne);
    group!("RoamingArithmetic": "+" Add, "-" Sub, "*" Mul, "/" Div, "**" Pow);
    group!("RoamingOrder": "<" Lt, "<=" Le, ">" Gt, ">=" Ge);
    group!("RoamingLogic": "&" And, "|" Or, "^" Xor);

    fn assign_list(ruby: &Ruby, this: Value, arguments: &[Value]) -> Result<()> {
        let (&value, indices) = arguments.split_last().ok_or_else(|| Error::Argument("give the values".into()))?;
        assign_plainly(ruby, this, indices, value)
    }
    class.define_method("[]", method!(select, -1))?;
    class.define_method("[]=", method!(assign, -1))?;
    class.define_private_method("dot_plainly", method!(dot_plainly, 2))?;
    class.define_private_method("reversed_axes", method!(reversed_axes, 0))?;
    class.define_private_method("select_plainly", method!(select_plainly, -1))?;
    class.define_private_method("assign_plainly", method!(assign_list, -1))
}
