//! Assigns variables, and keeps track of what conditions say about them.

use super::typer::{Flow, Owner, Typer};
use super::value::{Shape, Value};
use crate::ir::{Action, Bounds, Exception, Expr, Form, Op, Ty};
use crate::syntax::Target;

/// A home, but for its type.
#[derive(Clone)]
pub struct Place {
    pub owner: Owner,
    pub name: String,
    pub is_temporary: bool,
}

impl Place {
    pub fn part(&self, shape: Shape, part: usize) -> Self {
        Self { name: format!("{}{}", self.name, shape.suffix(part)), ..*self }
    }
}

impl<'a> Typer<'a> {
    /// The place of one of the values.
    pub fn place(&self, index: usize) -> Place {
        let frame = self.frames[self.frames.partition_point(|frame| frame.base <= index) - 1];
        let variable = index - frame.base;
        let owner = Owner::Variable { path: frame.path, variable };
        Place { owner, name: frame.block.variables[variable].clone(), is_temporary: frame.is_library }
    }

    pub fn home(&mut self, place: &Place, ty: Ty) -> usize {
        let key = (place.owner, place.name.clone(), ty);
        if let Some(&known) = self.homes.get(&key) {
            return known;
        }
        let home = self.new_variable(place.name.clone(), ty, place.is_temporary);
        self.homes.insert(key, home);
        home
    }

    pub fn assign(&mut self, variable: usize, value: &Value) -> Value {
        let (index, mut moves) = (self.frame().base + variable, Vec::new());
        let stored = self.housed(&self.place(index), value, &mut moves);
        // In `z = Complex(z.imag, z.real)`, the second move would read what the first has changed.
        for later in 1..moves.len() {
            if moves[..later].iter().any(|&(home, _)| moves[later].1.reads(home)) {
                moves[later].1 = self.frozen(&moves[later].1);
            }
        }
        for (home, expr) in moves {
            self.emit(Action::Assign(home, expr));
        }
        self.values[index] = stored.clone();
        stored
    }

    /// The value as it will be after the `moves` that this adds.
    fn housed(&mut self, place: &Place, value: &Value, moves: &mut Vec<(usize, Expr)>) -> Value {
        match value {
            Value::Scalar(expr) if !expr.is_stable() => {
                let expr = expr.clone().narrowed();
                if let Form::Memory(_) | Form::Constant(_) = *expr.form {
                    return expr.into();
                }
                let read = Expr::new(Form::Variable(self.home(place, expr.ty)), expr.ty, expr.bounds);
                if read != expr {
                    moves.push((self.home(place, expr.ty), expr));
                }
                read.into()
            }
            Value::Scalar(expr) => {
                if let Form::Memory(memory) = *expr.form {
                    self.program.memories[memory].name.get_or_insert_with(|| place.name.clone());
                }
                value.clone()
            }
            Value::Compound(shape, parts) => {
                let housed =
                    parts.iter().enumerate().map(|(at, part)| self.housed(&place.part(*shape, at), part, moves));
                Value::Compound(*shape, housed.collect())
            }
            _ => value.clone(),
        }
    }

    pub fn assign_to(&mut self, target: &'a Target, value: &Value) -> Flow<Value> {
        match target {
            Target::Variable(variable) => Ok(self.assign(*variable, value)),
            Target::Index(place, span) => {
                let mut operands = self.operands(place)?;
                operands.push(value.clone());
                self.at(*span, |typer| typer.send("[]=", operands, *span))
            }
            Target::List(targets) => {
                let value = self
                    .usable(value.clone())?
                    .map(&mut |leaf| if leaf.is_unchanging() { leaf.clone() } else { self.frozen(leaf) });
                let value = if value.presence().0.items().is_some() { self.present(value)? } else { value };
                if let Value::Compound(Shape::Array { .. }, _) = value {
                    return self
                        .refuse("a kernel cannot spread a DeviceArray over variables; write `a, b = x[0], x[1]`");
                }
                let items = value.items().unwrap_or(std::slice::from_ref(&value));
                for (at, target) in targets.iter().enumerate() {
                    self.assign_to(target, items.get(at).unwrap_or(&Value::Nil))?;
                }
                Ok(value)
            }
        }
    }

    /// Notes that a condition, which has just been evaluated, `holds` or does not.
    pub fn refine(&mut self, condition: &Expr, holds: bool) {
        match (&*condition.form, condition.operands()) {
            (Form::Apply(Op::Not, _), [inner]) => self.refine(inner, !holds),
            (Form::Apply(op @ (Op::And | Op::Or), _), both) if (*op == Op::And) == holds => {
                both.iter().for_each(|part| self.refine(part, holds));
            }
            (Form::Apply(op, _), [a, b]) if a.ty.is_integer() => {
                if let Some(opposite) = op.opposite() {
                    let op = if holds { *op } else { opposite };
                    self.learn(a.uncast(), a.bounds.given(op, b.bounds));
                    self.learn(b.uncast(), b.bounds.given(op.mirrored(), a.bounds));
                }
            }
            _ => self.learn(condition, Bounds::exactly(holds.into())),
        }
    }

    fn learn(&mut self, atom: &Expr, bounds: Bounds) {
        if !atom.is_atom() || bounds.contains(atom.bounds) {
            return;
        }
        for value in &mut self.values {
            if value.any_leaf(&mut |leaf| leaf == atom) {
                *value = value.map(&mut |leaf| if leaf == atom { leaf.within(bounds) } else { leaf.clone() });
            }
        }
    }

    /// Raises unless `ok` holds. An unchecked kernel takes it on trust.
    pub fn check(&mut self, ok: Expr, exception: Exception, message: &[&str], numbers: Vec<Expr>) {
        if ok.known_bool() == Some(true) {
            return;
        }
        if self.settings.checked {
            let fault = self.fault(exception, message, numbers);
            let fault = self.statement(fault);
            self.emit(Action::If(ok.clone().negated(), vec![fault], Vec::new()));
        }
        self.refine(&ok, true);
    }

    pub fn usable(&self, value: Value) -> Flow<Value> {
        if let Value::Unusable(reason) = value.presence().0 { self.refuse(reason) } else { Ok(value) }
    }

    /// What a value is when it is not nil, which is checked if it may be.
    pub fn present(&mut self, value: Value) -> Flow<Value> {
        let Value::Compound(Shape::Maybe, _) = value else { return self.usable(value) };
        let (inner, is_set) = value.presence();
        self.check(
            is_set,
            Exception::Type,
            &["a value here is nil; give it one on every path before this"],
            Vec::new(),
        );
        self.usable(inner.clone())
    }

    /// Whether a value counts as true.
    pub fn truth(&self, value: Value) -> Flow<Expr> {
        let value = self.usable(value)?;
        Ok(match value.presence() {
            (Value::Scalar(flag), is_set) if flag.ty == Ty::Bool => is_set.and(flag.clone().settled()),
            (_, is_set) => is_set,
        })
    }
}
