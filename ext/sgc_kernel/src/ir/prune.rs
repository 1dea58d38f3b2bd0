//! Removes what has no effect on a program's results, which typing leaves much of.

use foldhash::HashSet;

use super::expr::{Expr, Form};
use super::known::drop_repeated_checks;
use super::program::{Action, Program, Statement};

/// `edges` holds the assignments for each [`Action::Edge`].
pub fn prune(program: &mut Program, mut edges: Vec<Vec<Statement>>) {
    rewrite(&mut program.body, &mut |list| {
        for statement in std::mem::take(list) {
            match statement.action {
                Action::Edge(edge) => list.append(&mut edges[edge]),
                _ => list.push(statement),
            }
        }
    });
    while remove_dead(program) {}
    bypass_copies(program);
    drop_repeated_checks(&mut program.body, &mut Vec::new());
    while remove_dead(program) {}
    inline_temporaries(program);
    rewrite(&mut program.body, &mut |list| list.iter_mut().for_each(tidy_branch));
    program.list_needs();
}

/// Leaves no first arm empty, and makes one `if` of two that are nested with no `else`.
fn tidy_branch(statement: &mut Statement) {
    let Action::If(condition, yes, no) = &mut statement.action else { return };
    if yes.is_empty() {
        *condition = condition.clone().negated();
        std::mem::swap(yes, no);
    }
    if let ([Statement { action: Action::If(inner, body, other), line }], []) = (&mut yes[..], &no[..])
        && other.is_empty()
        && *line == statement.line
    {
        *condition = condition.clone().and(inner.clone());
        *yes = std::mem::take(body);
    }
}

/// Has `change` rewrite each list of statements, the innermost first.
fn rewrite(list: &mut Vec<Statement>, change: &mut impl FnMut(&mut Vec<Statement>)) {
    for statement in list.iter_mut() {
        match &mut statement.action {
            Action::If(_, a, b) => [a, b].into_iter().for_each(|arm| rewrite(arm, change)),
            Action::Loop(body) => rewrite(body, change),
            _ => {}
        }
    }
    change(list);
}

fn each_read(exprs: &[Expr], mut see: impl FnMut(usize)) {
    for expr in exprs {
        expr.walk(&mut |inner| {
            if let Form::Variable(variable) = *inner.form {
                see(variable);
            }
        });
    }
}

/// Gives whether there was anything to remove.
fn remove_dead(program: &mut Program) -> bool {
    let mut sources = vec![Vec::new(); program.variables.len()];
    let (mut wanted, mut targets) = (Vec::new(), HashSet::default());
    each_read(&program.result, |variable| wanted.push(variable));
    Statement::walk(&program.body, &mut |statement| match statement.action {
        Action::Assign(to, _) => each_read(statement.expressions(), |variable| sources[to].push(variable)),
        Action::Jump(label) => _ = targets.insert(label),
        _ => each_read(statement.expressions(), |variable| wanted.push(variable)),
    });
    let mut is_live = vec![false; sources.len()];
    while let Some(variable) = wanted.pop() {
        is_live[variable] = true;
        wanted.append(&mut sources[variable]);
    }
    let mut has_changed = false;
    rewrite(&mut program.body, &mut |list| {
        let before = list.len();
        list.retain_mut(|statement| match &mut statement.action {
            Action::Assign(to, _) => is_live[*to],
            Action::Label(label) => targets.contains(label),
            Action::If(_, a, b) => !a.is_empty() || !b.is_empty(),
            Action::Call(_, _, result) => {
                *result = result.filter(|&variable| is_live[variable]);
                true
            }
            _ => true,
        });
        list.dedup_by(|next, jump| match (&jump.action, &next.action) {
            (Action::Jump(target), Action::Label(label)) if target == label => {
                std::mem::swap(jump, next);
                true
            }
            _ => false,
        });
        has_changed |= list.len() != before;
    });
    has_changed
}

/// Reads a variable itself in place of a temporary copy, if each is set once, and not in a loop.
fn bypass_copies(program: &mut Program) {
    let mut assignments = vec![0; program.variables.len()];
    Statement::walk(&program.body, &mut |statement| {
        statement.assigned().into_iter().for_each(|to| assignments[to] += 1)
    });
    let mut originals: Vec<Option<usize>> = vec![None; assignments.len()];
    let mut is_settled = vec![false; assignments.len()];
    for statement in &program.body {
        let Some(to) = statement.assigned().filter(|&to| assignments[to] == 1) else { continue };
        is_settled[to] = true;
        if let Action::Assign(_, value) = &statement.action
            && let Form::Variable(from) = *value.form
            && is_settled[from]
            && program.variables[to].is_temporary
        {
            originals[to] = originals[from].or(Some(from));
        }
    }
    rewrite(&mut program.body, &mut |list| {
        for expr in list.iter_mut().flat_map(Statement::expressions_mut) {
            let mut copies = Vec::new();
            each_read(std::slice::from_ref(expr), |read| {
                copies.extend(originals[read].map(|original| (read, original)))
            });
            for (copy, original) in copies {
                *expr = expr.substituted(copy, &Expr::any(Form::Variable(original), program.variables[copy].ty));
            }
        }
    });
}

/// Writes a temporary's value into the next statement, if nothing else reads it.
fn inline_temporaries(program: &mut Program) {
    const DEEPEST: u32 = 24;
    let mut reads = vec![0; program.variables.len()];
    each_read(&program.result, |variable| reads[variable] += 2);
    Statement::walk(&program.body, &mut |statement| {
        each_read(statement.expressions(), |variable| reads[variable] += 1)
    });
    rewrite(&mut program.body, &mut |list| {
        for mut statement in std::mem::take(list) {
            while let Some(Statement { action: Action::Assign(variable, value), line }) = list.last() {
                let mut is_read_here = false;
                each_read(statement.expressions(), |read| is_read_here |= read == *variable);
                let is_single = is_read_here && reads[*variable] == 1 && program.variables[*variable].is_temporary;
                let exprs = match &mut statement.action {
                    _ if !is_single || *line != statement.line => break,
                    Action::Assign(_, expr) | Action::If(expr, ..) => std::slice::from_mut(expr),
                    Action::Store(exprs) | Action::Call(_, exprs, _) => &mut exprs[..],
                    _ => break,
                };
                if exprs.iter().any(|expr| expr.depth + value.depth > DEEPEST) {
                    break;
                }
                exprs.iter_mut().for_each(|expr| *expr = expr.substituted(*variable, value));
                list.pop();
            }
            list.push(statement);
        }
    });
}
