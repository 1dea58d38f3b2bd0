//! `puts` and its like, which write numbers as Ruby does.

use super::arithmetic::integer_op;
use super::typer::{Flow, Typer};
use super::value::{Shape, Value};
use crate::ir::{Action, Expr, Op};

/// CUDA's `printf` takes 32 arguments.
const MOST_VALUES: usize = 32;

/// How `rb::text` writes a number. `helpers.cuh` has the same list.
#[derive(Clone, Copy)]
enum Style {
    Plain,
    AsInteger,
    Empty,
    AsNil,
    /// Added to one of the others.
    Signed,
}

impl From<Style> for Expr {
    fn from(style: Style) -> Self {
        Self::integer(style as i128)
    }
}

/// A number and its style go between each two texts.
struct Output {
    texts: Vec<String>,
    operands: Vec<Expr>,
}

impl Output {
    fn text(&mut self, text: &str) {
        self.texts.last_mut().into_iter().for_each(|last| last.push_str(text));
    }

    fn number(&mut self, number: Expr, style: Expr) {
        self.operands.extend([number, style]);
        self.texts.push(String::new());
    }
}

impl Typer<'_> {
    /// `name` is `puts`, `print` or `p`.
    pub fn print(&mut self, name: &str, arguments: &[Value]) -> Flow<Value> {
        let mut output = Output { texts: vec![String::new()], operands: Vec::new() };
        let mut rest: Vec<_> = arguments.iter().rev().collect();
        if name == "puts" && rest.is_empty() {
            output.text("\n");
        }
        while let Some(value) = rest.pop() {
            if let (Some(items), "puts") = (value.parts(Shape::Tuple), name) {
                rest.extend(items.iter().rev());
                continue;
            }
            let before = output.texts.last().map_or(0, String::len);
            let count = output.texts.len();
            self.write(&mut output, value, name == "p")?;
            let last =
                output.texts.last().map_or("", |last| if count == output.texts.len() { &last[before..] } else { last });
            if name != "print" && !last.ends_with('\n') {
                output.text("\n");
            }
        }
        if output.texts.len() > MOST_VALUES + 1 {
            return self.refuse(&format!("one `{name}` in a kernel shows at most {MOST_VALUES} numbers; use several"));
        }
        self.emit(Action::Print(output.texts, output.operands));
        Ok(if let ("p", [only]) = (name, arguments) { only.clone() } else { Value::Nil })
    }

    fn write(&mut self, output: &mut Output, value: &Value, inspects: bool) -> Flow<()> {
        let style = |is_integer: Expr, number: &Expr| match number.ty.is_float() {
            true => is_integer.select(Style::AsInteger.into(), Style::Plain.into()),
            false => Style::Plain.into(),
        };
        let (inner, is_set) = value.presence();
        let number = inner.real().or_else(|| Some((inner.scalar()?.clone(), Expr::bool(false))));
        match (self.usable(value.clone())?, number) {
            (Value::Huge(integer), _) => output.text(&integer.to_string()),
            (_, Some((number, is_integer))) => {
                let absent = if inspects { Style::AsNil } else { Style::Empty };
                let style = is_set.select(style(is_integer, &number), absent.into());
                output.number(number, style);
            }
            (Value::Nil, _) => output.text(if inspects { "nil" } else { "" }),
            (Value::Literal(text), _) if inspects => output.text(&format!("{text:?}")),
            (Value::Symbol(name), _) if inspects => output.text(&format!(":{name}")),
            (Value::Literal(text) | Value::Symbol(text), _) => output.text(&text),
            (Value::Compound(Shape::Text, pieces), _) => {
                output.text(if inspects { "\"" } else { "" });
                pieces.iter().try_for_each(|piece| self.write(output, piece, false))?;
                output.text(if inspects { "\"" } else { "" });
            }
            (Value::Compound(Shape::Tuple | Shape::Axes, items), _) => {
                output.text("[");
                for (at, item) in items.iter().enumerate() {
                    output.text(if at > 0 { ", " } else { "" });
                    self.write(output, item, true)?;
                }
                output.text("]");
            }
            (Value::Compound(Shape::Complex, parts), _) => {
                output.text(if inspects { "(" } else { "" });
                self.write(output, &parts[0], false)?;
                if let Some((number, is_integer)) = parts[1].real() {
                    let signed = integer_op(Op::Add, &style(is_integer, &number), &Style::Signed.into());
                    output.number(number, signed);
                }
                output.text(if inspects { "i)" } else { "i" });
            }
            (other, _) => {
                return self.refuse(&format!("a kernel cannot print {}; print numbers from it", other.described()));
            }
        }
        Ok(())
    }
}
