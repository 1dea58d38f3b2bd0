//! The methods with a receiver that are not written in Ruby.

use super::arithmetic::operator;
use super::arrays::Array;
use super::typer::{Flow, Typer};
use super::value::{Shape, Value};
use crate::ir::{Expr, Op, Ty};

impl Typer<'_> {
    /// Gives nothing if the library is to be asked. A real receiver becomes a Complex if its argument is one.
    pub fn method(&mut self, name: &str, operands: &mut [Value]) -> Flow<Option<Value>> {
        if let ([receiver, Value::Compound(Shape::Complex, _)], "+" | "-" | "*" | "/" | "**") = (&mut *operands, name)
            && let Some(parts) = receiver.rectangular()
        {
            *receiver = Value::compound(Shape::Complex, parts);
        }
        let (receiver, arguments) = (&operands[0], &operands[1..]);
        if let Some(array) = Array::of(receiver)
            && let Some(value) = self.array_method(name, &array, arguments)?
        {
            return Ok(Some(value));
        }
        if let (Some(op), [other], Some(_)) =
            (operator(name), arguments, receiver.scalar().or(receiver.real().as_ref().map(|real| &real.0)))
        {
            return self.operate(name, op, receiver, other).map(Some);
        }
        Ok(Some(match (name, receiver, arguments) {
            ("==", _, [other]) => self.equal(receiver, other)?.into(),
            ("!=", _, [other]) => self.equal(receiver, other)?.negated().into(),
            ("nil?", _, []) => receiver.presence().1.negated().into(),
            ("===", Value::Module(class), [value]) => is_a(value, class).into(),
            ("is_a?" | "kind_of?", value, [Value::Module(class)]) => is_a(value, class).into(),
            ("call" | "[]" | "===" | "yield", Value::Compound(Shape::Function(_), _), _) => {
                return self.call_function(receiver, arguments.to_vec());
            }
            ("to_s" | "inspect", _, []) => Value::compound(Shape::Text, [receiver.clone()]),
            (
                "+",
                Value::Literal(_) | Value::Compound(Shape::Text, _),
                [Value::Literal(_) | Value::Compound(Shape::Text, _)],
            ) => Value::compound(Shape::Text, operands.iter().cloned()),
            ("ord", Value::Literal(text), []) => {
                return Ok(text.chars().next().map(|c| Value::integer(u32::from(c).into())));
            }
            ("-@", _, []) if receiver.real().is_some() => return self.negate(receiver),
            ("to_f", _, []) => {
                return Ok(receiver
                    .real()
                    .map(|(number, _)| number.clone().cast(number.ty.common_float(Ty::Float)).into()));
            }
            ("[]", _, _) if receiver.rectangular().is_some() && self.has_flat_read => {
                return self.refuse(
                    "one index gives an element of an array, not a row; write `array[i, j]`, or `(x >> j) & 1` for a bit",
                );
            }
            ("**", _, [exponent]) if receiver.known_integer().is_some() => {
                let exponent = exponent.known_integer().and_then(|exponent| u32::try_from(exponent).ok());
                return Ok(receiver
                    .known_integer()
                    .zip(exponent)
                    .and_then(|(x, n)| x.checked_pow(n))
                    .map(Value::integer));
            }
            (_, Value::Compound(shape, parts), _) => return self.part(name, *shape, parts, arguments),
            _ => return Ok(None),
        }))
    }

    fn operate(&mut self, name: &str, op: Op, a: &Value, b: &Value) -> Flow<Value> {
        if let Some(value) = self.binary(op, a, b)? {
            return Ok(value);
        }
        let is_flag = |value: &Value| value.scalar().is_some_and(|expr| expr.ty == Ty::Bool);
        let advice = match b {
            _ if is_flag(a) || is_flag(b) => "write `flag ? 1 : 0` to make a number of true or false",
            Value::Compound(Shape::Array { .. } | Shape::Tuple, _) => "a thread works on one element, as in `x[i]`",
            Value::Compound(Shape::Axes, _) => "take one axis, as in `block_dim.x`",
            Value::Compound(Shape::Complex, _) => "use its `abs` or its `real`",
            _ if b.real().is_some() => "convert the Float with `to_i`",
            _ => "give it a number",
        };
        self.refuse(&format!("`{name}` does not work between {} and {}; {advice}", a.described(), b.described()))
    }

    fn array_method(&mut self, name: &str, array: &Array, arguments: &[Value]) -> Flow<Option<Value>> {
        Ok(Some(match (name, arguments) {
            ("[]", _) => self.load(array, arguments)?,
            ("[]=", [indices @ .., value]) => self.store(array, indices, value)?,
            ("size", []) => array.size.clone().into(),
            ("shape", []) => Value::compound(Shape::Tuple, array.lengths.iter().cloned()),
            ("dtype", []) => Value::Symbol(array.element.name().into()),
            _ => return Ok(None),
        }))
    }

    fn part(&mut self, name: &str, shape: Shape, parts: &[Value], arguments: &[Value]) -> Flow<Option<Value>> {
        let index = match (shape, name, arguments) {
            (Shape::Tuple | Shape::Axes, "[]", [index]) => return self.item(parts, index).map(Some),
            (Shape::Tuple, "size", []) => return Ok(Some(Value::integer(parts.len() as i128))),
            (Shape::Range { exclusive }, "exclude_end?", []) => return Ok(Some(Value::bool(exclusive))),
            (Shape::Axes, "x", []) | (Shape::Complex, "real", []) | (Shape::Range { .. }, "begin", []) => 0,
            (Shape::Axes, "y", []) | (Shape::Complex, "imag", []) | (Shape::Range { .. }, "end", []) => 1,
            (Shape::Axes, "z", []) | (Shape::Range { .. }, "stride", []) => 2,
            _ => return Ok(None),
        };
        Ok(Some(parts[index].clone()))
    }
}

fn is_a(value: &Value, class: &str) -> Expr {
    let (value, is_set) = value.presence();
    is_set.and(match (class, value.real()) {
        ("Integer", Some((_, is_integer))) => is_integer,
        ("Float", Some((_, is_integer))) => is_integer.negated(),
        ("Numeric", _) => Expr::bool(value.rectangular().is_some()),
        ("Array", _) => Expr::bool(value.parts(Shape::Tuple).is_some()),
        _ => Expr::bool(value.ancestors()[0] == class),
    })
}
