//! Reads and writes the elements of arrays.

use super::arithmetic::{compare, integer_op};
use super::inputs::element_value;
use super::typer::{Flow, Typer};
use super::value::{Shape, Value};
use crate::element::Element;
use crate::ir::{Action, Bounds, Exception, Expr, Form, Op, Ty};

/// The parts of a DeviceArray, or of a shared or local array.
pub struct Array {
    pub element: Element,
    pub pointer: Expr,
    pub size: Expr,
    pub lengths: Vec<Expr>,
    /// None if it is contiguous.
    strides: Vec<Expr>,
}

impl Array {
    pub fn of(value: &Value) -> Option<Self> {
        let Value::Compound(Shape::Array { element, rank, .. }, parts) = value else { return None };
        let mut parts = parts.iter().filter_map(|part| Some(part.scalar()?.clone().settled()));
        let (pointer, size) = (parts.next()?, parts.next()?);
        Some(Self {
            element: *element,
            pointer,
            size,
            lengths: parts.by_ref().take(*rank).collect(),
            strides: parts.collect(),
        })
    }
}

impl Typer<'_> {
    /// An index as an integer. Like Ruby, it takes the whole part of a Float.
    fn index(&mut self, index: &Value) -> Flow<Expr> {
        match index {
            Value::Scalar(expr) if expr.ty.is_integer() => Ok(expr.clone()),
            Value::Compound(Shape::Axes, _) => {
                self.refuse("an index is one Integer; take one axis, as in `thread_idx.x`")
            }
            Value::Huge(_) => self.refuse("this index needs more than 64 bits; use a smaller one"),
            _ if index.real().is_some() => {
                let whole = self.send("to_i", vec![index.clone()], self.here.1)?;
                self.index(&whole)
            }
            _ => self.refuse(&format!(
                "an index in a kernel is an Integer, not {}; loop over the elements",
                index.described()
            )),
        }
    }

    /// Where an index falls among `length` elements, which is checked. `what` ends in the word before the length.
    fn position(&mut self, index: &Value, length: &Expr, what: &str) -> Flow<Expr> {
        let (index, zero) = (self.index(index)?, Expr::integer(0));
        let index = self.atom(&index);
        let mut position = index.clone();
        if index.bounds.least < 0 {
            let is_negative = compare(Op::Lt, &index, &zero);
            let from_end = integer_op(Op::Add, &index.within(Bounds::new(i128::MIN, -1)), length);
            let ty = index.bounds.join(from_end.bounds).ty();
            position = self.atom(&is_negative.select(from_end.cast(ty), index.clone().cast(ty)));
        }
        let is_inside = compare(Op::Ge, &position, &zero).and(compare(Op::Lt, &position, length));
        self.check(
            is_inside,
            Exception::Index,
            &["index ", &format!(" is outside {what} "), ""],
            vec![index, length.clone()],
        );
        Ok(position.within(Bounds::new(0, length.bounds.most - 1)).narrowed())
    }

    fn name_of(&self, array: &Array) -> String {
        let name = match *array.pointer.form {
            Form::Param(param) => Some(&self.program.names[param.slot]),
            Form::Memory(memory) => self.program.memories[memory].name.as_ref(),
            _ => None,
        };
        name.map_or("the array".into(), |name| format!("`{name}`"))
    }

    /// The offset of an element. One index counts through all elements, row by row.
    pub fn offset(&mut self, array: &Array, indices: &[Value]) -> Flow<Expr> {
        let (name, rank, mut positions) = (self.name_of(array), array.lengths.len(), Vec::new());
        if let [index] = indices {
            let mut rest = self.position(index, &array.size, &format!("{name}, whose size is"))?;
            if array.strides.is_empty() {
                return Ok(rest);
            }
            for length in array.lengths[1..].iter().rev() {
                positions.insert(0, integer_op(Op::Modulo, &rest, length));
                rest = self.atom(&integer_op(Op::Div, &rest, length));
            }
            positions.insert(0, rest);
        } else if indices.len() == rank {
            for (axis, (index, length)) in indices.iter().zip(&array.lengths).enumerate() {
                positions.push(self.position(index, length, &format!("axis {axis} of {name}, whose length is"))?);
            }
        } else {
            let given = indices.len();
            return self.refuse(&format!(
                "{name} is {rank}-D, and has {given} indices here; give one for each axis, or one in all"
            ));
        }
        let mut offset = Expr::integer(0);
        for (axis, position) in positions.iter().enumerate() {
            offset = match array.strides.get(axis) {
                Some(stride) => self.extent_op(Op::Add, &offset, &self.extent_op(Op::Mul, position, stride)),
                None => self.extent_op(Op::Add, &self.extent_op(Op::Mul, &offset, &array.lengths[axis]), position),
            };
        }
        Ok(offset)
    }

    pub fn load(&mut self, array: &Array, indices: &[Value]) -> Flow<Value> {
        self.has_flat_read |= indices.len() < array.lengths.len();
        let offset = self.offset(array, indices)?;
        let offset = if array.element.is_complex() { self.atom(&offset) } else { offset };
        Ok(element_value(array.element, |part| Form::Load([array.pointer.clone(), offset.clone()], part)))
    }

    pub fn store(&mut self, array: &Array, indices: &[Value], value: &Value) -> Flow<Value> {
        let offset = self.offset(array, indices)?;
        let value = value.map(&mut |leaf| self.atom(leaf));
        let parts = self.storable(array, &value)?;
        self.emit(Action::Store([vec![array.pointer.clone(), offset], parts].concat()));
        Ok(value)
    }

    /// A value as the parts of one of the array's elements. An Integer that it cannot hold raises.
    pub fn storable(&mut self, array: &Array, value: &Value) -> Flow<Vec<Expr>> {
        let (element, ty) = (array.element, Ty::of(array.element));
        let is_flag = value.scalar().is_some_and(|expr| expr.ty == Ty::Bool);
        if let (Some((least, most)), Some(_)) = (element.limits(), value.real()) {
            if let Value::Huge(_) = value {
                return self.refuse("this Integer needs more than 64 bits; store a smaller one");
            }
            let whole = self.index(value)?;
            let whole = self.atom(&whole);
            let fits =
                compare(Op::Ge, &whole, &Expr::integer(least)).and(compare(Op::Le, &whole, &Expr::integer(most)));
            let (name, dtype) = (self.name_of(array), element.name());
            let rest = format!(
                " does not fit in {name}, which holds {dtype}; use a wider dtype, or wrap it with `{dtype}(x)`"
            );
            // An unchecked kernel wraps the value, so nothing follows from its being stored.
            if self.settings.checked {
                self.check(fits, Exception::Range, &["", &rest], vec![whole.clone()]);
            }
            return Ok(vec![whole.cast(ty)]);
        }
        let parts = match value.rectangular() {
            Some(parts) if element.is_complex() => parts.iter().map(|part| Some(part.real()?.0)).collect(),
            _ if element == Element::Bool => value.scalar().filter(|_| is_flag).map(|flag| vec![flag.clone()]),
            _ => value.real().map(|(number, _)| vec![number]),
        };
        let Some(parts) = parts else {
            let advice = match value {
                _ if is_flag => "write `flag ? 1 : 0`",
                _ if element == Element::Bool => "write a comparison, such as `x != 0`",
                Value::Compound(Shape::Complex, _) => "store its `real`, `imag` or `abs`",
                Value::Compound(Shape::Axes, _) => "take one axis, as in `thread_idx.x`",
                _ => "store one number in each element",
            };
            return self.refuse(&format!(
                "{} holds {}, not {}; {advice}",
                self.name_of(array),
                element.name(),
                value.described()
            ));
        };
        Ok(parts.into_iter().map(|part| part.cast(ty)).collect())
    }

    /// An item of a Ruby Array. An index that is not a constant chooses among them all.
    pub fn item(&mut self, items: &[Value], index: &Value) -> Flow<Value> {
        let position = self.position(index, &Expr::integer(items.len() as i128), "this Array, whose size is")?;
        if items.is_empty() {
            return self.refuse("this Array is empty; give it items, or use `local(dtype, size)`");
        }
        let position = self.atom(&position);
        self.choose(items, 0, &position)
    }

    /// Halves `items`, the first of which has the index `first`, until one is left.
    fn choose(&mut self, items: &[Value], first: usize, position: &Expr) -> Flow<Value> {
        if let [only] = items {
            return Ok(only.clone());
        }
        let (low, high) = items.split_at(items.len() / 2);
        let is_low = compare(Op::Lt, position, &Expr::integer((first + low.len()) as i128));
        self.branch(
            is_low,
            [&|typer| typer.choose(low, first, position), &|typer| typer.choose(high, first + low.len(), position)],
        )
    }

    /// A number as an element of some dtype would hold it. Integers wrap, and floats are rounded.
    pub fn convert(&mut self, value: &Value, element: Element) -> Flow<Value> {
        let ty = Ty::of(element);
        if let (true, Some(parts)) = (element.is_complex(), value.rectangular()) {
            let parts = parts.iter().filter_map(Value::real).map(|(part, _)| part.cast(ty));
            return Ok(Value::compound(Shape::Complex, parts));
        }
        let Some(number) = value.scalar().cloned().or_else(|| Some(value.real()?.0)) else {
            return self.refuse(&format!(
                "{} cannot be converted to {}; convert a real number",
                value.described(),
                element.name()
            ));
        };
        Ok(Value::Scalar(match (element, element.limits()) {
            (Element::Bool, _) if number.ty != Ty::Bool => compare(Op::Ne, &number, &Expr::integer(0)),
            (Element::Float16, _) => Expr::apply(Op::Math("rb::round_float16"), ty, vec![number.cast(ty)]),
            (Element::BFloat16, _) => Expr::apply(Op::Math("rb::round_bfloat16"), ty, vec![number.cast(ty)]),
            (_, Some((least, most)))
                if element.size() < 8 && !(element == Element::Int32 && number.ty.is_integer()) =>
            {
                let whole = if number.ty.is_integer() { number } else { number.cast(Ty::I64) };
                if Bounds::new(least, most).contains(whole.bounds) {
                    return Ok(whole.into());
                }
                let (least, mask) = (Expr::integer(least), Expr::integer(most - least));
                let above_least = integer_op(Op::And, &integer_op(Op::Sub, &whole, &least), &mask).narrowed();
                integer_op(Op::Add, &above_least, &least).narrowed()
            }
            _ => number.cast(ty),
        }))
    }
}
