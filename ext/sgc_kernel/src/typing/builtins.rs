//! The methods with no receiver that are not written in Ruby: those for kernels, and those for the library alone.

use super::calls::Given;
use super::typer::{Flow, Stop, Typer};
use super::value::{Shape, Value};
use crate::element::Element;
use crate::ir::{Action, Exception, Expr, Form, Op, Space, Ty};

/// The most items that `map` and its like make in a kernel.
const MOST_ITEMS: i128 = 256;

/// The functions of CUDA's math library that the library calls.
const MATH: [&str; 35] = [
    "fabs",
    "floor",
    "ceil",
    "round",
    "trunc",
    "sqrt",
    "cbrt",
    "exp",
    "expm1",
    "log",
    "log2",
    "log10",
    "log1p",
    "sin",
    "cos",
    "tan",
    "asin",
    "acos",
    "atan",
    "sinh",
    "cosh",
    "tanh",
    "asinh",
    "acosh",
    "atanh",
    "erf",
    "erfc",
    "tgamma",
    "atan2",
    "hypot",
    "pow",
    "fmod",
    "fma",
    "lgamma",
    "nextafter",
];

fn exception_named(name: &str) -> Option<Exception> {
    Exception::ALL.into_iter().find(|exception| exception.class_name() == name)
}

impl<'a> Typer<'a> {
    pub fn builtin(&mut self, name: &str, arguments: &[Value], given: Given<'a>) -> Flow<Option<Value>> {
        if self.frame().is_library
            && let Some(value) = self.primitive(name, arguments, given)?
        {
            return Ok(Some(value));
        }
        if let (Some(element), [value]) = (Element::from_name(name), arguments) {
            return self.convert(value, element).map(Some);
        }
        Ok(Some(match (name, arguments) {
            ("shared", _) => self.declare(Space::Shared, arguments)?,
            ("local", _) => self.declare(Space::Local, arguments)?,
            ("puts" | "print" | "p", _) => self.print(name, arguments)?,
            ("raise" | "fail", _) => return self.raise(arguments),
            ("cast", [value, dtype]) => self.convert(value, self.dtype(Some(dtype))?)?,
            ("Complex", [real, imaginary]) if real.real().is_some() && imaginary.real().is_some() => {
                Value::compound(Shape::Complex, arguments.iter().cloned())
            }
            ("Complex", [number]) if number.rectangular().is_some() => {
                Value::compound(Shape::Complex, number.rectangular().into_iter().flatten())
            }
            _ => return self.thread_builtin(name, arguments),
        }))
    }

    /// A `raise` of the user's own is kept in an unchecked kernel too.
    fn raise<T>(&mut self, arguments: &[Value]) -> Flow<T> {
        let (exception, message) = match arguments {
            [Value::Module(class), message @ ..] => (exception_named(class), message),
            message => (Some(Exception::Runtime), message),
        };
        let pieces = match message {
            [Value::Compound(Shape::Text, pieces)] => &pieces[..],
            message => message,
        };
        let (mut texts, mut numbers) = (vec![String::new()], Vec::new());
        let mut is_plain = message.len() < 2;
        for piece in pieces {
            match (piece, piece.whole()) {
                (Value::Literal(text), _) => texts[numbers.len()].push_str(text),
                (_, Some(number)) => {
                    numbers.push(number.clone());
                    texts.push(String::new());
                }
                _ => is_plain = false,
            }
        }
        let Some(exception) = exception.filter(|_| is_plain && numbers.len() <= 2) else {
            let classes = Exception::ALL.map(Exception::class_name).join(", ");
            return self.refuse(&format!(
                "`raise` in a kernel takes a String with at most two Integers in it, after one of {classes}"
            ));
        };
        if pieces.is_empty() {
            texts[0] = exception.class_name().into();
        }
        let fault = self.fault(exception, &texts.iter().map(String::as_str).collect::<Vec<_>>(), numbers);
        self.emit(fault);
        Err(Stop::Jumped)
    }

    /// What the library is built from. `kernels/ruby/README.md` lists them.
    fn primitive(&mut self, name: &str, arguments: &[Value], given: Given<'a>) -> Flow<Option<Value>> {
        Ok(Some(match (name, arguments) {
            ("block_given?", []) => Value::bool(self.frame().given.is_some()),
            ("known?", [value]) => Value::bool(value.known_integer().is_some()),
            ("whole?", [value]) => Value::bool(value.whole().is_some() || value.known_integer().is_some()),
            ("single?", [value]) => Value::bool(value.real().is_some_and(|(number, _)| number.ty == Ty::F32)),
            ("refuse", [Value::Literal(problem)]) => return self.refuse(problem),
            ("check", [ok, Value::Module(class), Value::Literal(message)]) => {
                let ok = self.truth(ok.clone())?;
                self.check(ok, exception_named(class).unwrap_or(Exception::Runtime), &[message], Vec::new());
                Value::Nil
            }
            ("sequence", [first, last, step, exclusive]) => {
                let exclusive = self.truth(exclusive.clone())?.known_bool() == Some(true);
                Value::compound(Shape::Range { exclusive }, [first, last, step].map(Value::clone))
            }
            ("tabulate", [count]) => self.tabulate(count, given)?,
            ("math", [Value::Symbol(function), operands @ ..]) => self.math(function, operands)?,
            ("least", [a, b]) => return self.binary(Op::Min, a, b),
            ("greatest", [a, b]) => return self.binary(Op::Max, a, b),
            ("leading_zeros" | "count_ones", [Value::Scalar(bits)]) => {
                let op = if name == "count_ones" { Op::CountOnes } else { Op::LeadingZeros };
                Expr::apply(op, Ty::I32, vec![bits.clone().cast(Ty::U64)]).into()
            }
            ("random_bits", []) => {
                let bits = self.new_variable("bits".into(), Ty::U64, true);
                self.emit(Action::Draw(bits));
                Expr::any(Form::Variable(bits), Ty::U64).into()
            }
            _ => return Ok(None),
        }))
    }

    /// An Array of what the block gives for each index, which is a constant in it.
    fn tabulate(&mut self, count: &Value, given: Given<'a>) -> Flow<Value> {
        let problem = "a kernel cannot make an Array whose size changes as it runs; use `sum`, `each` or `count` with a \
                       block, or fill a `local(dtype, size)`";
        let (count, mut items) = (self.fixed(count, problem)?, Vec::new());
        let Some((closure, scope)) = given.filter(|_| count <= MOST_ITEMS) else {
            return self.refuse(&format!(
                "an Array in a kernel has at most {MOST_ITEMS} items; use `each`, and a `local(dtype, size)`"
            ));
        };
        for index in 0..count {
            let run = |typer: &mut Self| typer.run_block(closure, scope, vec![Value::integer(index)]);
            let item = self.along(closure.span, index as usize + 1, run)?;
            items.push(item.map(&mut |leaf| self.frozen(leaf)));
        }
        self.tuple(items)
    }

    fn math(&mut self, function: &str, operands: &[Value]) -> Flow<Value> {
        let mut numbers = Vec::new();
        for operand in operands {
            let Some(number) = operand.real() else {
                return self.refuse(&format!(
                    "this takes real numbers, not {}; give it an Integer or a Float",
                    operand.described()
                ));
            };
            numbers.push(number);
        }
        let ty = numbers.iter().fold(Ty::Float, |ty, (number, _)| ty.common_float(number.ty));
        let function = MATH.into_iter().find(|&known| known == function).expect("the library calls what is listed");
        let is_integer = if function == "fabs" { numbers[0].1.clone() } else { Expr::bool(false) };
        let operands = numbers.into_iter().map(|(number, _)| number.cast(ty)).collect();
        Ok(Value::either(Expr::apply(Op::Math(function), ty, operands), is_integer))
    }
}
