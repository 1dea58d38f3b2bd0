//! Turns the program of a `map` into element-wise steps, which fuse with other operations on arrays.
//!
//! Both arms of each condition are worked out, and a `select` chooses. Loops with constant counts are unrolled.

use foldhash::HashMap;

use crate::ir::{Action, Constant, Expr, Form, Op, Param, Program, Statement, Ty};

/// A longer formula is better off as a kernel of its own.
const MOST_STEPS: usize = 400;
const MOST_STATEMENTS: usize = 20_000;

pub enum Step {
    Constant(Constant),
    Param(Param),
    /// Its operands are earlier steps.
    Apply(Op, Vec<usize>),
}

#[derive(Default)]
pub struct Formula {
    pub steps: Vec<(Step, Ty)>,
    /// A number, or the two parts of a complex one.
    pub result: Vec<usize>,
    /// Each step that is true where one of the program's sites raises, with that site.
    pub faults: Vec<(usize, usize)>,
}

/// The elements that come this way, and their variables. An expression here is a constant, a parameter, or a
/// `Variable` that stands for one of the definitions.
#[derive(Clone)]
struct Path {
    condition: Expr,
    variables: HashMap<usize, Expr>,
}

#[derive(Default)]
struct Flattener {
    definitions: Vec<Expr>,
    jumps: Vec<(usize, Path)>,
    faults: Vec<(Expr, usize)>,
    statements: usize,
}

impl Formula {
    /// None if the program reads an array, has an effect, or loops as its data says.
    pub(crate) fn of(program: &Program) -> Option<Self> {
        let mut flattener = Flattener::default();
        let start = Path { condition: Expr::bool(true), variables: HashMap::default() };
        let end = flattener.run(&program.body, Some(start))??;
        let result: Vec<_> = program.result.iter().map(|expr| flattener.value(expr, &end)).collect::<Option<_>>()?;
        let (mut formula, mut placed) = (Self::default(), HashMap::default());
        for expr in &result {
            let step = formula.place(expr, &flattener.definitions, &mut placed);
            formula.result.push(step);
        }
        for (condition, site) in &flattener.faults {
            let step = formula.place(condition, &flattener.definitions, &mut placed);
            formula.faults.push((step, *site));
        }
        Some(formula)
    }

    /// Adds the steps that an expression needs, and gives its own.
    fn place(&mut self, expr: &Expr, definitions: &[Expr], placed: &mut HashMap<usize, usize>) -> usize {
        let step = match &*expr.form {
            Form::Variable(definition) => {
                if !placed.contains_key(definition) {
                    let step = self.place(&definitions[*definition], definitions, placed);
                    placed.insert(*definition, step);
                }
                return placed[definition];
            }
            Form::Constant(constant) => Step::Constant(*constant),
            Form::Param(param) => Step::Param(*param),
            Form::Apply(op, operands) => {
                Step::Apply(*op, operands.iter().map(|one| self.place(one, definitions, placed)).collect())
            }
            _ => unreachable!("a program with any other form has no formula"),
        };
        self.steps.push((step, expr.ty));
        self.steps.len() - 1
    }
}

impl Flattener {
    fn define(&mut self, expr: Expr) -> Expr {
        if expr.is_atom() {
            return expr;
        }
        let index = self.definitions.iter().position(|known| *known == expr).unwrap_or_else(|| {
            self.definitions.push(expr.clone());
            self.definitions.len() - 1
        });
        Expr::new(Form::Variable(index), expr.ty, expr.bounds)
    }

    fn value(&mut self, expr: &Expr, path: &Path) -> Option<Expr> {
        match &*expr.form {
            Form::Constant(_) => Some(expr.clone()),
            // What a condition said of it does not hold for the elements that take the other arm.
            Form::Param(param) => Some(Expr::any(Form::Param(*param), expr.ty)),
            Form::Variable(variable) => {
                Some(path.variables.get(variable).cloned().unwrap_or(Expr::integer(0).cast(expr.ty)))
            }
            Form::Apply(op, operands) => {
                let operands = operands.iter().map(|operand| self.value(operand, path)).collect::<Option<_>>()?;
                Some(self.define(Expr::apply(*op, expr.ty, operands)))
            }
            _ => None,
        }
    }

    /// Gives the path that leaves the end of the statements, if any does.
    fn run(&mut self, statements: &[Statement], mut path: Option<Path>) -> Option<Option<Path>> {
        for statement in statements {
            self.statements += 1;
            if self.statements > MOST_STATEMENTS || self.definitions.len() > MOST_STEPS {
                return None;
            }
            if let Action::Label(label) = statement.action {
                for (_, jumped) in self.jumps.extract_if(.., |(target, _)| *target == label).collect::<Vec<_>>() {
                    path = self.join(None, Some(jumped), path);
                }
            } else if let Some(reached) = path {
                path = self.step(&statement.action, reached)?;
            }
        }
        Some(path)
    }

    fn step(&mut self, action: &Action, mut path: Path) -> Option<Option<Path>> {
        match action {
            Action::Assign(variable, expr) => _ = path.variables.insert(*variable, self.value(expr, &path)?),
            Action::Jump(label) => {
                self.jumps.push((*label, path));
                return Some(None);
            }
            // What follows a fault is never seen, so its elements may as well go on.
            Action::Fault(site, numbers) if numbers.is_empty() => self.faults.push((path.condition.clone(), *site)),
            Action::If(test, yes, no) => return self.branch(test, [yes, no], path),
            Action::Loop(body) => {
                let mut path = Some(path);
                while path.is_some() {
                    path = self.run(body, path).filter(|_| !body.is_empty())?;
                }
                return Some(None);
            }
            _ => return None,
        }
        Some(Some(path))
    }

    fn branch(&mut self, test: &Expr, [yes, no]: [&[Statement]; 2], path: Path) -> Option<Option<Path>> {
        let test = self.value(test, &path)?;
        if let Some(holds) = test.known_bool() {
            return self.run(if holds { yes } else { no }, Some(path));
        }
        let (jumps, mut ends) = (self.jumps.len(), [None, None]);
        for (end, (arm, test)) in ends.iter_mut().zip([(yes, test.clone()), (no, test.clone().negated())]) {
            let condition = self.define(path.condition.clone().and(test));
            *end = self.run(arm, Some(Path { condition, variables: path.variables.clone() }))?;
        }
        let [yes, no] = ends;
        let joined = self.join(Some(test), yes, no);
        Some(if self.jumps.len() == jumps {
            joined.map(|joined| Path { condition: path.condition, ..joined })
        } else {
            joined
        })
    }

    /// `test` holds on the first path and not on the second.
    fn join(&mut self, test: Option<Expr>, first: Option<Path>, second: Option<Path>) -> Option<Path> {
        let (first, mut joined) = match (first, second) {
            (Some(first), Some(second)) => (first, second),
            (first, second) => return first.or(second),
        };
        let test = test.unwrap_or(first.condition.clone());
        let mut variables: Vec<_> = first.variables.into_iter().collect();
        variables.sort_by_key(|&(variable, _)| variable);
        for (variable, value) in variables {
            let other = joined.variables.remove(&variable).filter(|other| *other != value);
            let value = other.map_or(value.clone(), |other| self.define(test.clone().select(value, other)));
            joined.variables.insert(variable, value);
        }
        joined.condition = self.define(first.condition.or(joined.condition));
        Some(joined)
    }
}
