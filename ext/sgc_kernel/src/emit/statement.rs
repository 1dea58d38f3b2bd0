//! Writes statements, each under the Ruby line that it comes from.

use foldhash::HashSet;

use super::expression::{Expressions, quoted};
use crate::element::Element;
use crate::ir::{Action, Expr, Line, Statement, Ty};

/// The labels that C has words for at some place.
#[derive(Clone, Copy, Default)]
struct Exits {
    on_break: Option<usize>,
    on_continue: Option<usize>,
    on_return: Option<usize>,
}

pub struct Writer<'a> {
    pub exprs: Expressions<'a>,
    pub text: String,
    /// The line that the compiler takes the next one for.
    next_line: Option<Line>,
    depth: usize,
    gotos: HashSet<usize>,
    pub gives_up: bool,
}

fn label_of(statement: Option<&Statement>) -> Option<usize> {
    if let Action::Label(label) = statement?.action { Some(label) } else { None }
}

impl<'a> Writer<'a> {
    pub fn new(exprs: Expressions<'a>) -> Self {
        Self { exprs, text: String::new(), next_line: None, depth: 1, gotos: HashSet::default(), gives_up: false }
    }

    pub fn body(&mut self, body: &[Statement]) {
        self.list(body, Exits { on_return: label_of(body.last()), ..Exits::default() });
    }

    fn plain(&mut self, code: &str) {
        self.text += &format!("{}{code}\n", "  ".repeat(self.depth));
        self.next_line.iter_mut().for_each(|line| line.number = line.number.saturating_add(1));
    }

    pub fn put(&mut self, line: Line, code: &str) {
        let number = line.number.clamp(1, i32::MAX as u32);
        match self.next_line.replace(line) {
            Some(expected) if expected == line => {}
            Some(expected) if expected.file == line.file => self.text += &format!("#line {number}\n"),
            _ => self.text += &format!("#line {number} {}\n", quoted(&self.exprs.program.files[line.file])),
        }
        self.plain(code);
    }

    fn nested(&mut self, statements: &[Statement], exits: Exits) {
        self.depth += 1;
        self.list(statements, exits);
        self.depth -= 1;
    }

    fn list(&mut self, statements: &[Statement], exits: Exits) {
        for (at, statement) in statements.iter().enumerate() {
            match &statement.action {
                Action::If(condition, yes, no) => self.branch(statement.line, condition, [yes, no], exits),
                Action::Loop(body) => {
                    let exits = Exits {
                        on_break: label_of(statements.get(at + 1)),
                        on_continue: label_of(body.last()),
                        ..exits
                    };
                    self.repeat(statement.line, body, exits);
                }
                Action::Label(label) if self.gotos.contains(label) => self.plain(&format!("after_{label}:;")),
                action => {
                    if let Some(code) = self.simple(action, exits) {
                        self.put(statement.line, &code);
                    }
                }
            }
        }
    }

    fn branch(&mut self, line: Line, condition: &Expr, [yes, no]: [&[Statement]; 2], exits: Exits) {
        let test = format!("if ({})", self.exprs.text(condition));
        if let ([only], []) = (yes, no)
            && let Some(code) = (only.line == line).then(|| self.simple(&only.action, exits)).flatten()
        {
            return self.put(line, &format!("{test} {code}"));
        }
        self.put(line, &format!("{test} {{"));
        self.nested(yes, exits);
        if !no.is_empty() {
            self.plain("} else {");
            self.nested(no, exits);
        }
        self.plain("}");
    }

    fn repeat(&mut self, line: Line, mut body: &[Statement], exits: Exits) {
        let mut goes_on = Expr::bool(true);
        while let Some(Action::If(stops, yes, no)) = body.first().map(|first| &first.action) {
            match (&yes[..], &no[..]) {
                ([Statement { action: Action::Jump(label), .. }], []) if Some(*label) == exits.on_break => {}
                _ => break,
            }
            (goes_on, body) = (goes_on.and(stops.clone().negated()), &body[1..]);
        }
        self.put(line, &format!("while ({}) {{", self.exprs.text(&goes_on)));
        self.nested(body, exits);
        self.plain("}");
    }

    /// The C of an action that takes one line.
    fn simple(&mut self, action: &Action, exits: Exits) -> Option<String> {
        let exprs = &self.exprs;
        Some(match action {
            Action::Assign(variable, value) => format!("{} = {};", exprs.variable(*variable), exprs.text(value)),
            Action::Store(operands) => {
                let value = match operands[0].ty {
                    Ty::Pointer(element @ (Element::Complex64 | Element::Complex128)) => {
                        format!("make_{}({})", element.cuda(), exprs.list(&operands[2..]))
                    }
                    _ => exprs.text(&operands[2]),
                };
                format!("{} = {value};", exprs.element(&operands[0], &operands[1]))
            }
            Action::Jump(label) if Some(*label) == exits.on_break => "break;".into(),
            Action::Jump(label) if Some(*label) == exits.on_continue => "continue;".into(),
            Action::Jump(label) if Some(*label) == exits.on_return => "return;".into(),
            Action::Jump(label) => {
                self.gotos.insert(*label);
                format!("goto after_{label};")
            }
            Action::Fault(site, numbers) => {
                let zero = Expr::integer(0);
                format!("FAIL({site}, {});", exprs.list(&[0, 1].map(|at| numbers.get(at).unwrap_or(&zero).clone())))
            }
            Action::GiveUp if exprs.program.may_fault => {
                self.gives_up = true;
                "rb::give_up(fault_record, fault_kernel, turns);".into()
            }
            Action::Call(function, arguments, result) => {
                let arguments = match &arguments[..] {
                    [pointer, offset, values @ ..] if matches!(pointer.ty, Ty::Pointer(_)) => {
                        format!("&{}, {}", exprs.element(pointer, offset), exprs.list(values))
                    }
                    arguments => exprs.list(arguments),
                };
                let target = result.map_or(String::new(), |variable| format!("{} = ", exprs.variable(variable)));
                format!("{target}{function}({arguments});")
            }
            Action::Draw(variable) => format!("{} = random.next();", exprs.variable(*variable)),
            Action::Print(texts, operands) => {
                let format =
                    texts.iter().map(|text| text.replace('%', "%%").replace('\0', "")).collect::<Vec<_>>().join("%s");
                let shown: String =
                    operands.chunks(2).map(|pair| format!(", rb::Text({}).chars", exprs.list(pair))).collect();
                format!("printf({}{shown});", quoted(&format))
            }
            Action::Clear(memory) => {
                let (name, memory) = (&exprs.names.memories[*memory], &exprs.program.memories[*memory]);
                let zero = if memory.element.is_complex() { "{}" } else { "0" };
                format!("for (int At = 0; At < {}; At++) {name}[At] = {zero};", memory.length)
            }
            _ => return None,
        })
    }
}
