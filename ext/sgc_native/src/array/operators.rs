//! The methods that a loop calls at every turn, which go straight to Rust.

use magnus::typed_data::Obj;
use magnus::value::ReprValue;
use magnus::{Fixnum, Module, RArray, RClass, Ruby, Value, method};
use sgc_array::{Array, Operand, Operation, Selected};
use sgc_cuda::Error;
use smallvec::SmallVec;

use super::convert::{self, Held};
use super::wrapper::{DeviceArray, Made, element, stream_in};
use crate::support::calls;
use crate::support::error::{Result, expected};

#[inline(always)]
fn receiver(this: &Value) -> Result<&Array> {
    convert::array(this).ok_or_else(|| expected("a DeviceArray", *this))
}

fn unary(ruby: &Ruby, operation: Operation, this: Value) -> Made {
    let array = receiver(&this)?;
    let made = Array::apply(&stream_in(ruby, array.context())?, operation, &[Operand::Array(array)]);
    std::hint::black_box(this);
    Ok(DeviceArray(made?))
}

fn binary(ruby: &Ruby, operation: Operation, this: Value, other: Value) -> Made {
    let (array, held) = (receiver(&this)?, Held::new(&other, this)?);
    let made = Array::apply(&stream_in(ruby, array.context())?, operation, &[Operand::Array(array), held.operand()]);
    std::hint::black_box([this, other]);
    Ok(DeviceArray(made?))
}

/// A view of a frozen array is frozen.
fn wrap(ruby: &Ruby, selected: Selected, of: Value) -> Value {
    match selected {
        Selected::Element(found) => element(ruby, found),
        Selected::Array(array) => ruby.obj_wrap(DeviceArray(array)).as_value(),
        Selected::View(view) => {
            let view = ruby.obj_wrap(DeviceArray(view)).as_value();
            if of.is_frozen() {
                view.freeze();
            }
            view
        }
    }
}

fn select(ruby: &Ruby, this: Value, indices: &[Value]) -> Result<Value> {
    let array = receiver(&this)?;
    let (stream, mut integers) = (stream_in(ruby, array.context())?, SmallVec::<[i64; 4]>::new());
    if indices.iter().all(|&index| Fixnum::from_value(index).map(|index| integers.push(index.to_i64())).is_some())
        && let Some(found) = array.element(&stream, &integers)
    {
        let found = found?;
        std::hint::black_box(this);
        return Ok(element(ruby, found));
    }
    Ok(wrap(ruby, array.select(&stream, &convert::indices(indices, this)?)?, this))
}

/// What is to be stored: a Ruby Array is read in the target's dtype, and a frozen target refuses.
fn assignable(this: Value, values: Value) -> Result<Value> {
    if this.is_frozen() || RArray::from_value(values).is_some() {
        Ok(calls::array_assignable(this, values)?)
    } else {
        Ok(values)
    }
}

fn assign(ruby: &Ruby, this: Value, arguments: &[Value]) -> Result<Value> {
    let (&given, indices) = arguments.split_last().ok_or_else(|| Error::Argument("give the values to store".into()))?;
    let (array, values) = (receiver(&this)?, assignable(this, given)?);
    let (indices, held) = (convert::indices(indices, this)?, Held::new(&values, this)?);
    array.assign(&stream_in(ruby, array.context())?, &indices, held.operand())?;
    std::hint::black_box([this, values]);
    Ok(given)
}

fn store(ruby: &Ruby, this: Value, values: Value) -> Result<Value> {
    let (array, values) = (receiver(&this)?, assignable(this, values)?);
    array.store(&stream_in(ruby, array.context())?, Held::new(&values, this)?.operand())?;
    std::hint::black_box(values);
    Ok(this)
}

fn dot(ruby: &Ruby, this: Value, other: Value, tf32: bool) -> Result<Value> {
    let (array, held) = (receiver(&this)?, Held::new(&other, this)?);
    let stream = stream_in(ruby, array.context())?;
    let product = match held.operand() {
        Operand::Array(other) if !array.shape().is_empty() && !other.shape().is_empty() => {
            array.dot(&stream, other, tf32)?
        }
        scale => Selected::Array(Array::apply(&stream, Operation::Mul, &[Operand::Array(array), scale])?),
    };
    std::hint::black_box(other);
    Ok(wrap(ruby, product, this))
}

fn evaluate(ruby: &Ruby, this: Value) -> Result<Value> {
    let array = receiver(&this)?;
    array.evaluate(&stream_in(ruby, array.context())?)?;
    Ok(this)
}

fn item(ruby: &Ruby, this: Obj<DeviceArray>) -> Result<Value> {
    Ok(element(ruby, this.0.item(&this.stream(ruby)?)?))
}

pub fn init(class: RClass) -> std::result::Result<(), magnus::Error> {
    macro_rules! binary {
        ($($name:literal $operation:ident),*) => {$({
            fn call(ruby: &Ruby, this: Value, other: Value) -> Made {
                binary(ruby, Operation::$operation, this, other)
            }
            class.define_method($name, method!(call, 1))?;
        })*};
    }
    binary!("+" Add, "-" Sub, "*" Mul, "/" Div, "%" Modulo, "**" Pow, "&" And, "|" Or, "^" Xor, "<<" Shl, ">>" Shr);
    binary!("<" Lt, "<=" Le, ">" Gt, ">=" Ge);
    class.define_method("-@", method!(|ruby: &Ruby, this: Value| unary(ruby, Operation::Neg, this), 0))?;
    class.define_method("~", method!(|ruby: &Ruby, this: Value| unary(ruby, Operation::Not, this), 0))?;
    class.define_method("[]", method!(select, -1))?;
    class.define_method("[]=", method!(assign, -1))?;
    class.define_method("store", method!(store, 1))?;
    class.define_private_method("multiply", method!(dot, 2))?;
    class.define_method("evaluate", method!(evaluate, 0))?;
    class.define_method("item", method!(item, 0))
}
