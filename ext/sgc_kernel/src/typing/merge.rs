//! Where paths meet, gives each variable a type that holds what it is on all of them.

use super::typer::{Arrival, Flow, Owner, Stop, Typer};
use super::value::{Shape, Value};
use super::variables::Place;
use crate::ir::{Action, Expr, Form, Line, Statement, Ty};

/// How two values are joined.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Join {
    Exact,
    /// At the head of a loop, where bounds that grow are moved far out.
    Widening,
}

impl Typer<'_> {
    /// Leaves room here for the moves of a merge.
    pub fn arrive(&mut self, result: Value) -> Arrival {
        let edge = self.edges.len();
        self.edges.push(Vec::new());
        self.emit(Action::Edge(edge));
        Arrival { edge, line: self.line(), values: self.values.clone(), result }
    }

    /// Goes on from all the arrivals, with their first `count` values, and gives their result.
    pub fn merge(&mut self, arrivals: &[Arrival], count: usize) -> Flow<Value> {
        let (first, others) = arrivals.split_first().ok_or(Stop::Jumped)?;
        let place = Place { owner: Owner::Result(self.new_label()), name: "result".into(), is_temporary: true };
        let (mut result, mut values) = (first.result.clone(), first.values[..count].to_vec());
        for other in others {
            result = self.join(&place, &result, &other.result, Join::Exact);
            self.join_all(&mut values, &other.values, Join::Exact);
        }
        for arrival in arrivals {
            let mut moves = Vec::new();
            if !others.is_empty() {
                add_moves(&result, &arrival.result, arrival.line, &mut moves);
            }
            moves.extend(moves_between(&values, &arrival.values, arrival.line));
            self.edges[arrival.edge] = moves;
        }
        self.values = values;
        Ok(result)
    }

    /// Gives whether any of the `values` changed.
    pub fn join_all(&mut self, values: &mut [Value], others: &[Value], how: Join) -> bool {
        let mut has_changed = false;
        for (index, (value, other)) in values.iter_mut().zip(others).enumerate() {
            if !value.is_identical(other) {
                let joined = self.join(&self.place(index), value, other, how);
                has_changed |= !joined.is_identical(value);
                *value = joined;
            }
        }
        has_changed
    }

    pub fn join(&mut self, place: &Place, a: &Value, b: &Value, how: Join) -> Value {
        let ((a_value, a_is_set), (b_value, b_is_set)) = (a.presence(), b.presence());
        match (a, b) {
            (Value::Unusable(_), _) | (Value::Nil, Value::Nil) => return a.clone(),
            (_, Value::Unusable(_)) => return b.clone(),
            (Value::Nil | Value::Compound(Shape::Maybe, _), _) | (_, Value::Nil | Value::Compound(Shape::Maybe, _)) => {
                let a_value = if *a_value == Value::Nil { b_value } else { a_value };
                let b_value = if *b_value == Value::Nil { a_value } else { b_value };
                let is_set =
                    self.join_leaves(&place.part(Shape::Maybe, 1), &a_is_set, &b_is_set, Ty::Bool, Join::Exact);
                return Value::compound(Shape::Maybe, [self.join(place, a_value, b_value, how), is_set.into()]);
            }
            (Value::Scalar(x), Value::Scalar(y)) if x.ty == y.ty || (x.ty.is_integer() && y.ty.is_integer()) => {
                return self.join_leaves(place, x, y, x.ty, how).into();
            }
            (Value::Compound(shape, x), Value::Compound(other, y)) if shape == other && x.len() == y.len() => {
                return self.join_parts(place, *shape, x, y, how);
            }
            _ if a == b => return a.clone(),
            _ => {}
        }
        if let (Some((x, x_is_integer)), Some((y, y_is_integer))) = (a.real(), b.real()) {
            let float = self.join_leaves(place, &x, &y, x.ty.common_float(y.ty), how);
            let flag = self.join_leaves(&place.part(Shape::Either, 1), &x_is_integer, &y_is_integer, Ty::Bool, how);
            return Value::either(float, flag);
        }
        if let (Some(x), Some(y)) = (a.rectangular(), b.rectangular()) {
            return self.join_parts(place, Shape::Complex, &x, &y, how);
        }
        let subject = if place.is_temporary { "this".into() } else { format!("`{}`", place.name) };
        let (a, b) = (a.described(), b.described());
        Value::Unusable(
            format!("{subject} is {a} on one path and {b} on another; give it one kind of value on all").into(),
        )
    }

    fn join_parts(&mut self, place: &Place, shape: Shape, a: &[Value], b: &[Value], how: Join) -> Value {
        let pairs = a.iter().zip(b).enumerate();
        let parts: Vec<_> = pairs.map(|(at, (a, b))| self.join(&place.part(shape, at), a, b, how)).collect();
        match parts.iter().find(|part| matches!(part, Value::Unusable(_))) {
            Some(unusable) => unusable.clone(),
            None => Value::compound(shape, parts),
        }
    }

    /// If `ty` is that of an integer, the bounds decide its width.
    fn join_leaves(&mut self, place: &Place, a: &Expr, b: &Expr, ty: Ty, how: Join) -> Expr {
        let is_widened = how == Join::Widening && ty.is_integer();
        let bounds = if is_widened { a.bounds.widen(b.bounds) } else { a.bounds.join(b.bounds) };
        // A result is read after the moves, which may change a variable in it.
        if a == b && (a.is_stable() || matches!(place.owner, Owner::Variable { .. })) {
            return Expr { bounds: bounds.wrapped(a.ty), ..a.clone() };
        }
        let ty = if ty.is_integer() { bounds.ty() } else { ty };
        Expr::new(Form::Variable(self.home(place, ty)), ty, bounds.wrapped(ty))
    }
}

/// The assignments that turn the values `from` into those that they were joined `to`.
pub fn moves_between(to: &[Value], from: &[Value], line: Line) -> Vec<Statement> {
    let mut moves = Vec::new();
    to.iter().zip(from).for_each(|(to, from)| add_moves(to, from, line, &mut moves));
    moves
}

fn add_moves(to: &Value, from: &Value, line: Line, moves: &mut Vec<Statement>) {
    let Value::Compound(shape, parts) = to else {
        let from = from.scalar().cloned().or_else(|| Some(from.real()?.0));
        if let (Some(to), Some(from)) = (to.scalar(), from)
            && let (Form::Variable(home), true) = (&*to.form, *to != from)
        {
            moves.push(Statement { action: Action::Assign(*home, from.cast(to.ty)), line });
        }
        return;
    };
    let sources = match (shape, from) {
        (Shape::Maybe, _) => Some(vec![from.presence().0.clone(), from.presence().1.into()]),
        (Shape::Either, _) => from.real().map(|(number, is_integer)| vec![number.into(), is_integer.into()]),
        (Shape::Complex, _) => from.rectangular().map(Vec::from),
        _ => from.parts(*shape).map(Vec::from),
    };
    parts.iter().zip(sources.iter().flatten()).for_each(|(to, from)| add_moves(to, from, line, moves));
}
