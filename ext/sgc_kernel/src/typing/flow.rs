//! Conditions, loops and jumps.

use super::merge::{Join, moves_between};
use super::typer::{Flow, Scope, Stop, Typer, reached};
use super::value::Value;
use crate::ir::{Action, Expr, Statement, Ty};
use crate::syntax::{Kind, Node};

/// A deeper choice between two values is written as statements.
const DEEPEST_CHOICE: u32 = 12;

type Arm<'r, 'a> = &'r dyn Fn(&mut Typer<'a>) -> Flow<Value>;

impl<'a> Typer<'a> {
    pub fn jump(&mut self, label: usize, result: Value) -> Flow<Value> {
        let arrival = self.arrive(result);
        self.arrivals.push((label, arrival));
        self.emit(Action::Jump(label));
        Err(Stop::Jumped)
    }

    /// Runs `work` with a label that follows it.
    pub fn landing(&mut self, work: impl FnOnce(&mut Self, usize) -> Flow<Value>) -> Flow<Value> {
        let (label, count, earlier) = (self.new_label(), self.values.len(), self.arrivals.len());
        let fell = reached(work(self, label))?;
        let (mine, others): (Vec<_>, _) = self.arrivals.drain(earlier..).partition(|(target, _)| *target == label);
        self.arrivals.extend(others);
        if mine.is_empty() {
            return fell.ok_or(Stop::Jumped);
        }
        let mut arrivals: Vec<_> = mine.into_iter().map(|(_, arrival)| arrival).collect();
        arrivals.extend(fell.map(|result| self.arrive(result)));
        self.emit(Action::Label(label));
        self.merge(&arrivals, count)
    }

    pub fn branch(&mut self, condition: Expr, arms: [Arm<'_, 'a>; 2]) -> Flow<Value> {
        if let Some(holds) = condition.known_bool() {
            return arms[usize::from(!holds)](self);
        }
        let (before, mut arrivals, mut lists) = (self.values.clone(), Vec::new(), [Vec::new(), Vec::new()]);
        for (at, arm) in arms.into_iter().enumerate() {
            self.values.clone_from(&before);
            self.refine(&condition, at == 0);
            let (arrival, list) = self.aside(|typer| arm(typer).map(|result| typer.arrive(result)));
            arrivals.extend(reached(arrival)?);
            lists[at] = list;
        }
        if let ([a, b], [1, 1]) = (&arrivals[..], lists.each_ref().map(Vec::len)) {
            let choice = chosen(&condition, &a.result, &b.result).filter(|choice| choice.depth <= DEEPEST_CHOICE);
            if let Some(choice) = choice.filter(|_| a.values == before && b.values == before) {
                self.values = before;
                return Ok(choice.into());
            }
        }
        let [yes, no] = lists;
        self.emit(Action::If(condition, yes, no));
        self.merge(&arrivals, before.len())
    }

    pub fn condition(&mut self, node: &'a Node) -> Flow<Expr> {
        let value = match &node.kind {
            Kind::And(pair) | Kind::Or(pair) => {
                let (first, is_and) = (self.condition(&pair[0])?, matches!(node.kind, Kind::And(_)));
                let second: Arm = &|typer| typer.condition(&pair[1]).map(Value::from);
                let decided: Arm = &|_| Ok(Value::bool(!is_and));
                self.branch(first, if is_and { [second, decided] } else { [decided, second] })?
            }
            _ => self.eval(node)?,
        };
        self.at(node.span, |typer| typer.truth(value))
    }

    /// `if` with no `else`. Each side of an `&&` is a branch of its own, so that the arm knows both.
    pub fn when(&mut self, condition: &'a Node, arm: Arm<'_, 'a>) -> Flow<Value> {
        if let Kind::And(pair) = &condition.kind {
            return self.when(&pair[0], &|typer| typer.when(&pair[1], arm));
        }
        let condition = self.condition(condition)?;
        self.branch(condition, [arm, &|_| Ok(Value::Nil)])
    }

    /// `a && b` or `a || b`, for its value.
    pub fn short_circuit(&mut self, [first, second]: &'a [Node; 2], is_and: bool) -> Flow<Value> {
        let first = self.eval(first)?;
        let is_flag = first.scalar().is_some_and(|expr| expr.ty == Ty::Bool);
        let first = if is_flag { first } else { first.map(&mut |leaf| self.atom(leaf)) };
        let second: Arm = &|typer| typer.eval(second);
        let decided: Arm = &|_| match first.presence() {
            _ if is_flag => Ok(Value::bool(!is_and)),
            (value, _) if !is_and => Ok(value.clone()),
            (Value::Scalar(flag), _) if flag.ty == Ty::Bool => Ok(first.clone()),
            _ => Ok(Value::Nil),
        };
        let condition = self.truth(first.clone())?;
        self.branch(condition, if is_and { [second, decided] } else { [decided, second] })
    }

    fn leave_unless(&mut self, condition: &'a Node, label: usize) -> Flow<Value> {
        if let Kind::And(pair) = &condition.kind {
            self.leave_unless(&pair[0], label)?;
            return self.leave_unless(&pair[1], label);
        }
        let condition = self.condition(condition)?.negated();
        self.branch(condition, [&|typer| typer.jump(label, Value::Nil), &|_| Ok(Value::Nil)])
    }

    pub fn repeat_while(&mut self, condition: &'a Node, body: &'a Node, body_first: bool) -> Flow<Value> {
        let outer = self.scope;
        let may_wait = !self.frame().is_library || matches!(condition.kind, Kind::Bool(true));
        let result = self.landing(|typer, on_break| {
            let turn = |typer: &mut Self| {
                typer.scope = Scope { on_break, ..outer };
                if !body_first {
                    typer.leave_unless(condition, on_break)?;
                }
                typer.landing(|typer, on_next| {
                    typer.scope.on_next = on_next;
                    typer.eval(body).map(|_| Value::Nil)
                })?;
                if body_first { typer.leave_unless(condition, on_break) } else { Ok(Value::Nil) }
            };
            typer.along(body.span, usize::MAX, |typer| typer.repeat(may_wait, &turn))
        });
        self.scope = outer;
        result
    }

    /// Types a loop's `turn` again and again, until the variables at its head stop changing.
    fn repeat(&mut self, may_wait: bool, turn: Arm<'_, 'a>) -> Flow<Value> {
        let (entry, earlier, line) = (self.values.clone(), self.arrivals.len(), self.line());
        let mut head = entry.clone();
        for (index, seed) in self.seeds.remove(&self.path).unwrap_or_default() {
            head[index] = self.join(&self.place(index), &seed, &entry[index], Join::Exact);
        }
        let mut body = loop {
            self.arrivals.truncate(earlier);
            self.values.clone_from(&head);
            let (end, mut body) = self.aside(turn);
            if reached(end)?.is_none() {
                break body;
            }
            let end = std::mem::take(&mut self.values);
            if !self.join_all(&mut head, &end, Join::Widening) {
                body.extend(moves_between(&head, &end, line));
                break body;
            }
        };
        let changed = head.iter().cloned().enumerate().filter(|(index, value)| !value.is_identical(&entry[*index]));
        self.seeds.insert(self.path, changed.collect());
        let mut meets_others = false;
        Statement::walk(&body, &mut |statement| meets_others |= matches!(statement.action, Action::Call(..)));
        if may_wait && meets_others && self.settings.checked {
            body.push(self.statement(Action::GiveUp));
        }
        self.out.extend(moves_between(&head, &entry, line));
        self.emit(Action::Loop(body));
        self.values = head;
        Err(Stop::Jumped)
    }
}

/// One expression for either value, if they are of one kind.
fn chosen(condition: &Expr, a: &Value, b: &Value) -> Option<Expr> {
    let (a, b) = (a.scalar()?.clone(), b.scalar()?.clone());
    let ty = match a.ty {
        _ if a.ty.is_integer() && b.ty.is_integer() => a.bounds.join(b.bounds).ty(),
        _ if a.ty.is_float() && b.ty.is_float() => a.ty.common_float(b.ty),
        Ty::Bool if b.ty == Ty::Bool => Ty::Bool,
        _ => return None,
    };
    Some(condition.clone().select(a.cast(ty), b.cast(ty)))
}
