//! The state of typing one block, and the writing of its statements.

use foldhash::HashMap;

use super::value::Value;
use crate::error::Error;
use crate::input::{Input, Pin, Widths};
use crate::ir::{Action, Exception, Expr, Form, Line, Program, Site, Statement, Ty, Variable};
use crate::syntax::{Block, Closure, Span, Text};

#[derive(Clone, Copy)]
pub struct Settings<'a> {
    pub inputs: &'a [Input],
    pub checked: bool,
    pub widths: Widths,
    /// The numbers that are compiled in.
    pub pins: &'a [(Pin, i128)],
}

/// Why typing does not go on to what follows.
pub enum Stop {
    /// The code has gone elsewhere.
    Jumped,
    Error(Error),
}

pub type Flow<T> = Result<T, Stop>;

/// One inlined call.
#[derive(Clone, Copy)]
pub struct Frame<'a> {
    pub block: &'a Block,
    /// Where its variables start among the values.
    pub base: usize,
    pub path: usize,
    pub is_library: bool,
    /// The block that it yields to, and the scope of that.
    pub given: Option<(&'a Closure, Scope)>,
    pub on_return: usize,
}

/// The frame whose variables are seen, and the labels of its jumps.
#[derive(Clone, Copy, Default)]
pub struct Scope {
    pub frame: usize,
    pub on_break: usize,
    pub on_next: usize,
}

/// One way into a merge.
pub struct Arrival {
    pub edge: usize,
    pub line: Line,
    pub values: Vec<Value>,
    pub result: Value,
}

/// Whose home a value goes to.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Owner {
    /// A variable of the frame with this path.
    Variable { path: usize, variable: usize },
    /// The result of one merge.
    Result(usize),
}

pub struct Typer<'a> {
    pub settings: Settings<'a>,
    pub program: Program,
    /// The statements of the arm or the loop that is being written.
    pub out: Vec<Statement>,
    pub edges: Vec<Vec<Statement>>,
    /// The variables of all frames. A leaf among them is a stable atom, or a home that only this variable changes.
    pub values: Vec<Value>,
    pub frames: Vec<Frame<'a>>,
    pub scope: Scope,
    /// The jumps to labels that have not been reached yet.
    pub arrivals: Vec<(usize, Arrival)>,
    pub homes: HashMap<(Owner, String, Ty), usize>,
    /// Stands for the chain of calls that leads here. It is the same each time that a loop's body is typed.
    pub path: usize,
    paths: HashMap<(usize, usize, usize), usize>,
    /// What each loop changed when it was last typed, which spares an inner loop from starting afresh.
    pub seeds: HashMap<usize, Vec<(usize, Value)>>,
    /// The shared or local array that each path makes.
    pub memories: HashMap<usize, usize>,
    /// The user's construct that is being typed.
    pub here: (&'a Text, Span),
    pub work: usize,
    pub depth: usize,
    labels: usize,
    /// Whether the error is one that pins might mend.
    pub needs_pins: bool,
    /// Whether an array of several dimensions has been read with one index.
    pub has_flat_read: bool,
}

impl<'a> Typer<'a> {
    pub fn new(settings: Settings<'a>, root: &'a Block) -> Self {
        Self {
            settings,
            program: Program { names: vec![String::new(); settings.inputs.len()], ..Program::default() },
            out: Vec::new(),
            edges: Vec::new(),
            values: Vec::new(),
            frames: Vec::new(),
            scope: Scope::default(),
            arrivals: Vec::new(),
            homes: HashMap::default(),
            path: 0,
            paths: HashMap::default(),
            seeds: HashMap::default(),
            memories: HashMap::default(),
            here: (&root.text, root.closure.span),
            work: 0,
            depth: 0,
            labels: 0,
            needs_pins: false,
            has_flat_read: false,
        }
    }

    pub fn frame(&self) -> Frame<'a> {
        self.frames[self.scope.frame]
    }

    pub fn refuse<T>(&self, problem: &str) -> Flow<T> {
        Err(Stop::Error(self.here.0.error(self.here.1, problem)))
    }

    pub fn new_label(&mut self) -> usize {
        self.labels += 1;
        self.labels
    }

    /// Runs `work` one step further along the path. `turn` tells apart the turns of an unrolled loop.
    pub fn along<T>(&mut self, span: Span, turn: usize, work: impl FnOnce(&mut Self) -> T) -> T {
        let (outer, fresh) = (self.path, self.paths.len() + 1);
        self.path = *self.paths.entry((outer, span.start << 32 | span.end, turn)).or_insert(fresh);
        let result = work(self);
        self.path = outer;
        result
    }

    pub fn line(&mut self) -> Line {
        let (text, span) = self.here;
        Line { file: index_in(&mut self.program.files, &text.file), number: text.line(span) }
    }

    pub fn statement(&mut self, action: Action) -> Statement {
        Statement { action, line: self.line() }
    }

    pub fn emit(&mut self, action: Action) {
        let statement = self.statement(action);
        self.out.push(statement);
    }

    /// Gives the statements that `work` writes, and leaves them out of the current list.
    pub fn aside<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> (T, Vec<Statement>) {
        let outer = std::mem::take(&mut self.out);
        let result = work(self);
        (result, std::mem::replace(&mut self.out, outer))
    }

    pub fn new_variable(&mut self, name: String, ty: Ty, is_temporary: bool) -> usize {
        self.program.variables.push(Variable { name, ty, is_temporary });
        self.program.variables.len() - 1
    }

    /// A new temporary, and the assignment that gives it the value of `expr`.
    pub fn temporary(&mut self, expr: &Expr) -> (Expr, Statement) {
        let variable = self.new_variable("t".into(), expr.ty, true);
        let read = Expr::new(Form::Variable(variable), expr.ty, expr.bounds);
        (read, self.statement(Action::Assign(variable, expr.clone())))
    }

    /// The value that `expr` has now, whatever changes later.
    pub fn frozen(&mut self, expr: &Expr) -> Expr {
        if expr.is_stable() {
            return expr.clone();
        }
        let (read, assignment) = self.temporary(expr);
        self.out.push(assignment);
        read
    }

    /// The same, in a form that costs nothing to repeat.
    pub fn atom(&mut self, expr: &Expr) -> Expr {
        if expr.is_atom() { expr.clone() } else { self.frozen(expr) }
    }

    /// Calls a function of CUDA C that has an effect and a result.
    pub fn effect(&mut self, function: &'static str, arguments: Vec<Expr>, ty: Ty) -> Expr {
        let result = self.new_variable("t".into(), ty, true);
        self.emit(Action::Call(function, arguments, Some(result)));
        Expr::any(Form::Variable(result), ty)
    }

    /// The action that raises here. One of the `numbers` goes between each two pieces of the message.
    pub fn fault(&mut self, exception: Exception, message: &[&str], numbers: Vec<Expr>) -> Action {
        let (text, span) = self.here;
        let site = Site {
            exception,
            message: message.iter().map(|&piece| piece.into()).collect(),
            unsigned: numbers.iter().map(|number| number.ty == Ty::U64).collect(),
            file: text.file.clone(),
            line: text.line(span),
            excerpt: text.excerpt(span),
        };
        Action::Fault(index_in(&mut self.program.sites, &site), numbers)
    }

    pub fn pinned(&self, pin: Pin) -> Option<Expr> {
        self.settings.pins.iter().find(|(known, _)| *known == pin).map(|&(_, value)| Expr::integer(value))
    }
}

/// Adds the item if the list lacks it.
fn index_in<T: Clone + PartialEq>(list: &mut Vec<T>, item: &T) -> usize {
    list.iter().rposition(|known| known == item).unwrap_or_else(|| {
        list.push(item.clone());
        list.len() - 1
    })
}

/// What came of some code, or nothing if it jumped away.
pub fn reached<T>(flow: Flow<T>) -> Flow<Option<T>> {
    match flow {
        Err(Stop::Jumped) => Ok(None),
        other => other.map(Some),
    }
}
