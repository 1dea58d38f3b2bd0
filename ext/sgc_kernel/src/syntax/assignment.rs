//! Reads assignments of every form as plain ones.

use ruby_prism as prism;

use super::reader::{Reader, name_of};
use super::refusal;
use super::text::Span;
use super::tree::{Kind, Node, Target};
use crate::error::Result;

/// `old op= value`, where `store` makes the assignment of a new value.
fn updated(old: Node, operator: &str, value: Node, span: Span, store: impl FnOnce(Node) -> Node) -> Node {
    match operator {
        "&&" => Node::new(Kind::And([old, store(value)].into()), span),
        "||" => Node::new(Kind::Or([old, store(value)].into()), span),
        _ => store(Node::call(operator, vec![old, value], span)),
    }
}

impl Reader<'_> {
    pub fn assignment(&mut self, node: &prism::Node, span: Span) -> Result<Option<Kind>> {
        Ok(Some(if let Some(write) = node.as_local_variable_write_node() {
            let (value, name_span) = (self.node(&write.value())?, self.span(&write.name_loc()));
            let variable = self.write(&name_of(&write.name()), write.depth(), name_span, false)?;
            Node::assign(variable, value, span).kind
        } else if let Some(write) = node.as_local_variable_operator_write_node() {
            self.update(&write.name(), write.depth(), &name_of(&write.binary_operator()), &write.value(), span)?
        } else if let Some(write) = node.as_local_variable_and_write_node() {
            self.update(&write.name(), write.depth(), "&&", &write.value(), span)?
        } else if let Some(write) = node.as_local_variable_or_write_node() {
            self.update(&write.name(), write.depth(), "||", &write.value(), span)?
        } else if let Some(write) = node.as_index_operator_write_node() {
            let operator = name_of(&write.binary_operator());
            self.update_element(write.receiver(), write.arguments(), &operator, &write.value(), span)?
        } else if let Some(write) = node.as_index_and_write_node() {
            self.update_element(write.receiver(), write.arguments(), "&&", &write.value(), span)?
        } else if let Some(write) = node.as_index_or_write_node() {
            self.update_element(write.receiver(), write.arguments(), "||", &write.value(), span)?
        } else if let Some(write) = node.as_multi_write_node() {
            // The values are read first so that an outer variable among them counts as captured.
            let (value, mut steps) = (self.node(&write.value())?, Vec::new());
            let target = self.targets(&write.lefts(), write.rest(), &mut steps)?;
            steps.push(Node::new(Kind::Assign(target, value.into()), span));
            Kind::Sequence(steps)
        } else {
            return Ok(None);
        }))
    }

    fn update(
        &mut self,
        name: &prism::ConstantId,
        depth: u32,
        operator: &str,
        value: &prism::Node,
        span: Span,
    ) -> Result<Kind> {
        let name = name_of(name);
        let (old, value) = (Node::new(self.read(&name, depth), span), self.node(value)?);
        let variable = self.write(&name, depth, span, false)?;
        Ok(updated(old, operator, value, span, |new| Node::assign(variable, new, span)).kind)
    }

    fn update_element(
        &mut self,
        receiver: Option<prism::Node>,
        indices: Option<prism::ArgumentsNode>,
        operator: &str,
        value: &prism::Node,
        span: Span,
    ) -> Result<Kind> {
        let mut steps = Vec::new();
        let place = self.place(receiver, indices, span, &mut steps, true)?;
        let (old, value) = (Node::call("[]", place.clone(), span), self.node(value)?);
        steps.push(updated(old, operator, value, span, |new| Node::call("[]=", [place, vec![new]].concat(), span)));
        Ok(Kind::Sequence(steps))
    }

    /// An array and its indices, which `steps` evaluate once. Variables are left as they are if it `may_reread`.
    fn place(
        &mut self,
        receiver: Option<prism::Node>,
        indices: Option<prism::ArgumentsNode>,
        span: Span,
        steps: &mut Vec<Node>,
        may_reread: bool,
    ) -> Result<Vec<Node>> {
        let operands = [vec![self.optional(receiver, span)?], self.arguments(indices)?].concat();
        let may_reread =
            may_reread && operands.iter().all(|node| matches!(node.kind, Kind::Variable(_) | Kind::Integer(_)));
        let once = |node: Node| match node.kind {
            _ if may_reread => node,
            Kind::Splat(list) => Node::new(Kind::Splat(self.held("indices", *list, steps).into()), node.span),
            _ => self.held("index", node, steps),
        };
        Ok(operands.into_iter().map(once).collect())
    }

    fn targets(&mut self, lefts: &prism::NodeList, rest: Option<prism::Node>, steps: &mut Vec<Node>) -> Result<Target> {
        if let Some(rest) = rest.filter(|rest| rest.as_implicit_rest_node().is_none()) {
            return self.refuse(self.span(&rest.location()), refusal::advice(&rest));
        }
        lefts.iter().map(|left| self.target(&left, steps)).collect::<Result<_>>().map(Target::List)
    }

    pub fn target(&mut self, node: &prism::Node, steps: &mut Vec<Node>) -> Result<Target> {
        let span = self.span(&node.location());
        if let Some(variable) = node.as_local_variable_target_node() {
            self.write(&name_of(&variable.name()), variable.depth(), span, true).map(Target::Variable)
        } else if let Some(parameter) = node.as_required_parameter_node() {
            self.write(&name_of(&parameter.name()), 0, span, true).map(Target::Variable)
        } else if let Some(element) = node.as_index_target_node() {
            Ok(Target::Index(self.place(Some(element.receiver()), element.arguments(), span, steps, false)?, span))
        } else if let Some(list) = node.as_multi_target_node() {
            self.deepen(span)?;
            let target = self.targets(&list.lefts(), list.rest(), steps);
            self.nesting -= 1;
            target
        } else {
            self.refuse(span, refusal::advice(node))
        }
    }
}
