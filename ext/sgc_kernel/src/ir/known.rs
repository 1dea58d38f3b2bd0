//! Removes the checks that an earlier condition has already made.

use super::expr::{Expr, Form};
use super::op::{Op, Ty};
use super::program::{Action, Statement};

/// Older facts are forgotten, so that a long kernel does not take quadratic time.
const MOST_FACTS: usize = 64;

/// `facts` are the conditions that hold before the statements. They become those that hold after them.
pub fn drop_repeated_checks(statements: &mut Vec<Statement>, facts: &mut Vec<Expr>) {
    statements.retain_mut(|statement| {
        match &mut statement.action {
            Action::If(condition, yes, no) => {
                let opposite = condition.clone().negated();
                let leaves =
                    no.is_empty() && matches!(yes[..], [Statement { action: Action::Fault(..) | Action::Jump(_), .. }]);
                if leaves && parts(&opposite).iter().all(|part| facts.contains(part)) {
                    return false;
                }
                if leaves {
                    add(facts, &opposite);
                    return true;
                }
                for (arm, holds) in [(yes, &*condition), (no, &opposite)] {
                    let mut inside = facts.clone();
                    add(&mut inside, holds);
                    drop_repeated_checks(arm, &mut inside);
                }
            }
            Action::Loop(body) => {
                forget_assigned(facts, body);
                drop_repeated_checks(body, &mut facts.clone());
            }
            Action::Label(_) => facts.clear(),
            _ => {}
        }
        forget_assigned(facts, std::slice::from_ref(statement));
        true
    });
}

/// The conditions that all hold if this one does.
fn parts(condition: &Expr) -> Vec<Expr> {
    match &*condition.form {
        Form::Apply(Op::And, both) if condition.ty == Ty::Bool => both.iter().flat_map(parts).collect(),
        _ => vec![condition.clone()],
    }
}

fn add(facts: &mut Vec<Expr>, condition: &Expr) {
    for part in parts(condition) {
        let mut has_load = false;
        part.walk(&mut |inner| has_load |= matches!(*inner.form, Form::Load(..)));
        facts.extend((!has_load).then_some(part));
    }
    facts.drain(..facts.len().saturating_sub(MOST_FACTS));
}

fn forget_assigned(facts: &mut Vec<Expr>, statements: &[Statement]) {
    Statement::walk(statements, &mut |statement| {
        if let Some(variable) = statement.assigned() {
            facts.retain(|fact| !fact.reads(variable));
        }
    });
}
