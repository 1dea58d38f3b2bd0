//! Walks the tree.

use super::typer::{Flow, Typer};
use super::value::{Shape, Value};
use crate::ir::{Action, Expr, Form, Statement, Ty};
use crate::syntax::{Kind, Node, Span};

/// The most nodes that are typed for one block, which takes about a second.
const MOST_WORK: usize = 2_000_000;
/// Bounds the stack, across inlined calls.
const DEEPEST: usize = 2000;
/// A deeper expression is cut in two, so that later passes and the C++ compiler do not recurse far.
const DEEPEST_EXPRESSION: u32 = 16;

impl<'a> Typer<'a> {
    /// Runs `work` with messages and lines pointing at `span`, unless that is in the library.
    pub fn at<T>(&mut self, span: Span, work: impl FnOnce(&mut Self) -> T) -> T {
        let (outer, frame) = (self.here, self.frame());
        if !frame.is_library {
            self.here = (&frame.block.text, span);
        }
        let result = work(self);
        self.here = outer;
        result
    }

    pub fn eval(&mut self, node: &'a Node) -> Flow<Value> {
        self.work += 1 + self.values.len() / 64;
        if self.work > MOST_WORK || self.depth > DEEPEST {
            return self.refuse("this is too much code once its functions are inlined; use loops, or several kernels");
        }
        self.depth += 1;
        let value = self.at(node.span, |typer| match typer.eval_kind(node)? {
            Value::Scalar(expr) if expr.depth > DEEPEST_EXPRESSION => Ok(typer.frozen(&expr).into()),
            value => Ok(value),
        });
        self.depth -= 1;
        value
    }

    fn eval_kind(&mut self, node: &'a Node) -> Flow<Value> {
        Ok(match &node.kind {
            Kind::Nil => Value::Nil,
            Kind::Bool(value) => Value::bool(*value),
            Kind::Integer(value) => Value::integer(*value),
            Kind::Float(value) => Expr::float(*value, Ty::Float).into(),
            Kind::Symbol(name) => Value::Symbol(name[..].into()),
            Kind::Literal(text) => Value::Literal(text[..].into()),
            Kind::Module(name) => Value::Module(name),
            Kind::Interpolation(pieces) => Value::compound(Shape::Text, self.operands(pieces)?),
            Kind::List(items) => {
                let items = self.operands(items)?;
                self.tuple(items)?
            }
            Kind::Variable(variable) => match &self.values[self.frame().base + variable] {
                Value::Scalar(expr) => expr.clone().settled().into(),
                value => value.clone(),
            },
            Kind::Assign(target, value) => {
                let value = self.eval(value)?;
                self.assign_to(target, &value)?
            }
            Kind::Sequence(steps) => steps.iter().try_fold(Value::Nil, |_, step| self.eval(step))?,
            Kind::Splat(_) => return self.refuse("a kernel has `*` only among arguments, and in an Array"),
            Kind::Range { ends, exclusive } => {
                let mut parts = Vec::new();
                for end in self.operands(ends)? {
                    parts.push(self.present(end)?);
                }
                parts.push(Value::integer(1));
                Value::compound(Shape::Range { exclusive: *exclusive }, parts)
            }
            Kind::If(parts) if matches!(parts[2].kind, Kind::Nil) => {
                self.when(&parts[0], &|typer| typer.eval(&parts[1]))?
            }
            Kind::If(parts) => {
                let condition = self.condition(&parts[0])?;
                self.branch(condition, [&|typer| typer.eval(&parts[1]), &|typer| typer.eval(&parts[2])])?
            }
            Kind::And(pair) => self.short_circuit(pair, true)?,
            Kind::Or(pair) => self.short_circuit(pair, false)?,
            Kind::Not(inner) => self.condition(inner)?.negated().into(),
            Kind::While { condition, body, body_first } => self.repeat_while(condition, body, *body_first)?,
            Kind::Break(value) => return self.leave(self.scope.on_break, value),
            Kind::Next(value) => return self.leave(self.scope.on_next, value),
            Kind::Return(value) => return self.leave(self.frame().on_return, value),
            Kind::Yield(arguments) => {
                let arguments = self.operands(arguments)?;
                let Some((closure, scope)) = self.frame().given else {
                    return self.refuse("this needs a block in a kernel, as in `{ |i| ... }`");
                };
                self.along(node.span, 0, |typer| typer.run_block(closure, scope, arguments))?
            }
            Kind::Call { name, name_span, has_receiver, operands, block } => {
                let operands = self.operands(operands)?;
                self.call(name, [node.span, *name_span], *has_receiver, operands, block.as_deref())?
            }
        })
    }

    fn leave(&mut self, label: usize, value: &'a Node) -> Flow<Value> {
        let value = self.eval(value)?;
        self.jump(label, value)
    }

    /// A Ruby Array. Its parts are counted because a loop could nest it without end.
    pub fn tuple(&self, items: Vec<Value>) -> Flow<Value> {
        const MOST_PARTS: usize = 4096;
        fn count(value: &Value) -> usize {
            if let Value::Compound(_, parts) = value { 1 + parts.iter().map(count).sum::<usize>() } else { 1 }
        }
        let tuple = Value::compound(Shape::Tuple, items);
        if count(&tuple) > MOST_PARTS {
            return self.refuse("this Array is too large for a kernel; use `local(dtype, size)`, or a DeviceArray");
        }
        Ok(tuple)
    }

    /// Evaluates nodes in order. Each value is that of its own moment, even if a later node changes what it reads.
    pub fn operands(&mut self, nodes: &'a [Node]) -> Flow<Vec<Value>> {
        let mut values = Vec::new();
        for node in nodes {
            let Kind::Splat(list) = &node.kind else {
                values.push((self.eval(node)?, self.out.len()));
                continue;
            };
            let list = self.eval(list)?;
            let list = if list.items().is_some() { list } else { self.send("to_a", vec![list], node.span)? };
            values.extend(list.items().unwrap_or_default().iter().map(|item| (item.clone(), self.out.len())));
        }
        for (value, moment) in values.iter_mut().rev() {
            if *moment < self.out.len() && value.any_leaf(&mut |leaf| self.is_changed(leaf, &self.out[*moment..])) {
                let (frozen, assignments) = self.aside(|typer| value.map(&mut |leaf| typer.frozen(leaf)));
                self.out.splice(*moment..*moment, assignments);
                *value = frozen;
            }
        }
        Ok(values.into_iter().map(|(value, _)| value).collect())
    }

    fn is_changed(&self, expr: &Expr, statements: &[Statement]) -> bool {
        let (mut has_load, mut is_changed) = (false, false);
        expr.walk(&mut |inner| has_load |= matches!(*inner.form, Form::Load(..)));
        Statement::walk(statements, &mut |statement| {
            is_changed |= match statement.action {
                Action::Assign(variable, _) => expr.reads(variable),
                Action::Edge(edge) => self.is_changed(expr, &self.edges[edge]),
                Action::Store(_) | Action::Call(..) | Action::Clear(_) => has_load,
                _ => false,
            }
        });
        is_changed
    }
}
