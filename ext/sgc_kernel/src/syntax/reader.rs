//! The state of reading one block: its scopes, its variables and what it captures.

use std::sync::Arc;

use ruby_prism::{ConstantId, Location};

use super::text::{Span, Text};
use super::tree::{Block, Capture, Closure, Kind, Node};
use crate::error::Result;

pub struct Reader<'a> {
    pub text: Arc<Text>,
    /// What turns an offset in the parsed code into one in the text.
    shift: isize,
    /// The local variables where the block was written.
    pub visible: &'a [String],
    pub is_library: bool,
    pub nesting: usize,
    variables: Vec<String>,
    /// The variables of each open scope, the innermost last.
    scopes: Vec<Vec<usize>>,
    captures: Vec<Capture>,
    /// Outer variables that the block assigns before it reads them, and so has its own of.
    shadows: Vec<Shadow>,
}

struct Shadow {
    variable: usize,
    /// Where it is assigned, until it has been read.
    unread: Option<Span>,
}

pub fn name_of(name: &ConstantId) -> String {
    String::from_utf8_lossy(name.as_slice()).into()
}

impl<'a> Reader<'a> {
    pub fn new(text: Arc<Text>, shift: isize, visible: &'a [String], is_library: bool) -> Self {
        let (variables, scopes, captures, shadows) = (vec!["self".into()], Vec::new(), Vec::new(), Vec::new());
        Self { text, shift, visible, is_library, nesting: 0, variables, scopes, captures, shadows }
    }

    pub fn finish(self, closure: Closure) -> Result<Block> {
        match self.shadows.iter().find_map(|shadow| Some((shadow.variable, shadow.unread?))) {
            Some((variable, span)) => self.refuse_outer(&self.variables[variable], span),
            None => Ok(Block { text: self.text, variables: self.variables, captures: self.captures, closure }),
        }
    }

    pub fn span(&self, location: &Location) -> Span {
        let shifted = |offset: u32| (offset as usize).saturating_add_signed(self.shift);
        Span { start: shifted(location.start()), end: shifted(location.end()) }
    }

    pub fn refuse<T>(&self, span: Span, problem: &str) -> Result<T> {
        Err(self.text.error(span, problem))
    }

    pub fn refuse_outer<T>(&self, name: &str, span: Span) -> Result<T> {
        let problem = format!(
            "a kernel cannot change `{name}`, which belongs to the program outside it; give a variable of its own \
             another name, or put a result in a DeviceArray, with `atomic_add` if many threads add to it"
        );
        self.refuse(span, &problem)
    }

    pub fn open_scope(&mut self) {
        self.scopes.push(Vec::new());
    }

    pub fn close_scope(&mut self) -> Vec<usize> {
        self.scopes.pop().unwrap_or_default()
    }

    /// A variable that Ruby code cannot name.
    pub fn hidden(&mut self, name: &str) -> usize {
        self.variables.push(name.into());
        self.variables.len() - 1
    }

    /// The variable so many scopes out, unless that is outside the block.
    pub fn local(&mut self, name: &str, depth: u32) -> Option<usize> {
        let scope = self.scopes.len().checked_sub(depth as usize + 1)?;
        if let Some(&known) = self.scopes[scope].iter().find(|&&variable| self.variables[variable] == name) {
            return Some(known);
        }
        let variable = self.hidden(name);
        self.scopes[scope].push(variable);
        Some(variable)
    }

    pub fn read(&mut self, name: &str, depth: u32) -> Kind {
        if let Some(variable) = self.local(name, depth) {
            return Kind::Variable(variable);
        }
        match self.shadows.iter_mut().find(|shadow| self.variables[shadow.variable] == name) {
            Some(shadow) => {
                shadow.unread = None;
                Kind::Variable(shadow.variable)
            }
            None => self.capture(name, false),
        }
    }

    /// The variable that an assignment changes. Unless it `may_go_unread`, assigning an outer one in vain is an error.
    pub fn write(&mut self, name: &str, depth: u32, span: Span, may_go_unread: bool) -> Result<usize> {
        if let Some(variable) = self.local(name, depth) {
            return Ok(variable);
        }
        if self.captures.iter().any(|capture| capture.expression == name) {
            return self.refuse_outer(name, span);
        }
        if let Some(shadow) = self.shadows.iter().find(|shadow| self.variables[shadow.variable] == name) {
            return Ok(shadow.variable);
        }
        let variable = self.hidden(name);
        self.shadows.push(Shadow { variable, unread: (!may_go_unread).then_some(span) });
        Ok(variable)
    }

    pub fn capture(&mut self, expression: &str, is_constant: bool) -> Kind {
        if let Some(capture) = self.captures.iter().find(|capture| capture.expression == expression) {
            return Kind::Variable(capture.variable);
        }
        let variable = self.hidden(expression);
        self.captures.push(Capture { expression: expression.into(), is_constant, variable });
        Kind::Variable(variable)
    }

    /// Adds an assignment of `value` to a hidden variable to `steps`, and gives a read of that.
    pub fn held(&mut self, name: &str, value: Node, steps: &mut Vec<Node>) -> Node {
        let (variable, span) = (self.hidden(name), value.span);
        steps.push(Node::assign(variable, value, span));
        Node::new(Kind::Variable(variable), span)
    }
}
