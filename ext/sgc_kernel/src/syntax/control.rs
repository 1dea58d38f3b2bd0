//! Reads conditions, loops and jumps.

use ruby_prism as prism;

use super::reader::Reader;
use super::refusal;
use super::text::Span;
use super::tree::{Closure, Kind, Node};
use crate::error::Result;

impl Reader<'_> {
    pub fn statements(&mut self, statements: Option<prism::StatementsNode>, span: Span) -> Result<Node> {
        self.optional(statements.map(|statements| statements.as_node()), span)
    }

    fn otherwise(&mut self, clause: Option<prism::ElseNode>, span: Span) -> Result<Node> {
        self.statements(clause.and_then(|clause| clause.statements()), span)
    }

    pub fn control(&mut self, node: &prism::Node, span: Span) -> Result<Option<Kind>> {
        Ok(Some(if let Some(statements) = node.as_statements_node() {
            let mut steps = self.nodes(&statements.body())?;
            if steps.len() == 1 { steps.remove(0).kind } else { Kind::Sequence(steps) }
        } else if let Some(parentheses) = node.as_parentheses_node() {
            self.optional(parentheses.body(), span)?.kind
        } else if let Some(begin) = node.as_begin_node() {
            let rescue = begin.rescue_clause().map(|clause| clause.location());
            if let Some(clause) = rescue.or(begin.ensure_clause().map(|clause| clause.location())) {
                return self.refuse(self.span(&clause), refusal::NO_RESCUE);
            }
            self.statements(begin.statements(), span)?.kind
        } else if let Some(test) = node.as_if_node() {
            let (condition, arm) = (self.node(&test.predicate())?, self.statements(test.statements(), span)?);
            Kind::If([condition, arm, self.optional(test.subsequent(), span)?].into())
        } else if let Some(clause) = node.as_else_node() {
            self.otherwise(Some(clause), span)?.kind
        } else if let Some(test) = node.as_unless_node() {
            let (condition, arm) = (self.negated(&test.predicate())?, self.statements(test.statements(), span)?);
            Kind::If([condition, arm, self.otherwise(test.else_clause(), span)?].into())
        } else if let Some(both) = node.as_and_node() {
            Kind::And([self.node(&both.left())?, self.node(&both.right())?].into())
        } else if let Some(either) = node.as_or_node() {
            Kind::Or([self.node(&either.left())?, self.node(&either.right())?].into())
        } else if let Some(case) = node.as_case_node() {
            self.case(&case, span)?
        } else if let Some(repeat) = node.as_while_node() {
            let (condition, body) = (self.node(&repeat.predicate())?, self.statements(repeat.statements(), span)?);
            Kind::While { condition: condition.into(), body: body.into(), body_first: repeat.is_begin_modifier() }
        } else if let Some(repeat) = node.as_until_node() {
            let (condition, body) = (self.negated(&repeat.predicate())?, self.statements(repeat.statements(), span)?);
            Kind::While { condition: condition.into(), body: body.into(), body_first: repeat.is_begin_modifier() }
        } else if let Some(repeat) = node.as_for_node() {
            self.for_loop(&repeat, span)?
        } else if let Some(jump) = node.as_break_node() {
            Kind::Break(self.carried(jump.arguments(), span)?)
        } else if let Some(jump) = node.as_next_node() {
            Kind::Next(self.carried(jump.arguments(), span)?)
        } else if let Some(jump) = node.as_return_node() {
            Kind::Return(self.carried(jump.arguments(), span)?)
        } else if let Some(call) = node.as_yield_node().filter(|_| self.is_library) {
            Kind::Yield(self.arguments(call.arguments())?)
        } else {
            return Ok(None);
        }))
    }

    fn negated(&mut self, condition: &prism::Node) -> Result<Node> {
        let condition = self.node(condition)?;
        Ok(Node { span: condition.span, kind: Kind::Not(condition.into()) })
    }

    /// The value of a `break`, `next` or `return`.
    fn carried(&mut self, arguments: Option<prism::ArgumentsNode>, span: Span) -> Result<Box<Node>> {
        let mut values = self.arguments(arguments)?;
        Ok(Box::new(match &values[..] {
            [] => Node::new(Kind::Nil, span),
            [only] if !matches!(only.kind, Kind::Splat(_)) => values.remove(0),
            _ => Node::new(Kind::List(values), span),
        }))
    }

    /// A chain of `if`s over `pattern === subject`.
    fn case(&mut self, case: &prism::CaseNode, span: Span) -> Result<Kind> {
        let (mut steps, mut arms, nesting) = (Vec::new(), Vec::new(), self.nesting);
        let subject = case.predicate().map(|subject| self.node(&subject)).transpose()?;
        let subject = subject.map(|subject| self.held("subject", subject, &mut steps));
        for arm in case.conditions().iter().filter_map(|arm| arm.as_when_node()) {
            let mut test: Option<Node> = None;
            for pattern in self.nodes(&arm.conditions())? {
                let span = pattern.span;
                self.deepen(span)?;
                let matches = match (&subject, pattern.kind) {
                    (Some(subject), Kind::Splat(list)) => Node::call("include?", vec![*list, subject.clone()], span),
                    (Some(subject), kind) => Node::call("===", vec![Node::new(kind, span), subject.clone()], span),
                    (None, kind) => Node::new(kind, span),
                };
                test = Some(match test {
                    Some(earlier) => Node::new(Kind::Or([earlier, matches].into()), span),
                    None => matches,
                });
            }
            let body = self.statements(arm.statements(), span)?;
            arms.extend(test.map(|test| (test, body)));
        }
        let otherwise = self.otherwise(case.else_clause(), span)?;
        self.nesting = nesting;
        let chain =
            |rest, (test, body): (Node, Node)| Node { span: test.span, kind: Kind::If([test, body, rest].into()) };
        steps.push(arms.into_iter().rev().fold(otherwise, chain));
        Ok(Kind::Sequence(steps))
    }

    /// `each`, with a block that has no variables of its own.
    fn for_loop(&mut self, repeat: &prism::ForNode, span: Span) -> Result<Kind> {
        let (collection, mut steps) = (self.node(&repeat.collection())?, Vec::new());
        let parameters = vec![self.target(&repeat.index(), &mut steps)?];
        if !steps.is_empty() {
            return self.refuse(span, "a kernel's `for` counts in a variable; write `for i in`, and assign inside");
        }
        let body = self.statements(repeat.statements(), span)?;
        let block = Some(Closure { parameters, defaults: Vec::new(), locals: Vec::new(), body, span }.into());
        Ok(Kind::Call {
            name: "each".into(),
            name_span: collection.span,
            has_receiver: true,
            operands: vec![collection],
            block,
        })
    }
}
