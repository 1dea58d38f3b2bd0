//! Reads literals, names and calls.

use ruby_prism as prism;

use super::reader::{Reader, name_of};
use super::refusal;
use super::text::Span;
use super::tree::{Closure, Kind, Node, Target};
use crate::error::Result;

/// Later passes recurse over the tree.
const DEEPEST: usize = 400;

/// A method with a block, one that follows it, and the method that does both with no Array in between.
const CHAINS: [(&str, &str, &str); 6] = [
    ("map", "sum", "sum"),
    ("map", "min", "_min_of"),
    ("map", "max", "_max_of"),
    ("select", "sum", "_sum_where"),
    ("select", "count", "count"),
    ("select", "size", "count"),
];

const MODULES: [&str; 17] = [
    "Math",
    "Integer",
    "Float",
    "Complex",
    "Numeric",
    "Array",
    "Range",
    "TypeError",
    "Random",
    "Kernel",
    "IndexError",
    "ZeroDivisionError",
    "ArgumentError",
    "RangeError",
    "FloatDomainError",
    "RuntimeError",
    "StandardError",
];

impl Reader<'_> {
    pub fn node(&mut self, node: &prism::Node) -> Result<Node> {
        let span = self.span(&node.location());
        self.deepen(span)?;
        let kind = self.kind(node, span)?;
        self.nesting -= 1;
        Ok(Node::new(kind, span))
    }

    pub fn deepen(&mut self, span: Span) -> Result<()> {
        self.nesting += 1;
        if self.nesting > DEEPEST {
            return self.refuse(span, &format!("this is nested more than {DEEPEST} deep; split it, using variables"));
        }
        Ok(())
    }

    pub fn optional(&mut self, node: Option<prism::Node>, span: Span) -> Result<Node> {
        node.map_or(Ok(Node::new(Kind::Nil, span)), |node| self.node(&node))
    }

    pub fn nodes(&mut self, nodes: &prism::NodeList) -> Result<Vec<Node>> {
        let mut read = |node: prism::Node| match node.as_splat_node() {
            Some(splat) => {
                let span = self.span(&node.location());
                Ok(Node::new(Kind::Splat(self.optional(splat.expression(), span)?.into()), span))
            }
            None => self.node(&node),
        };
        nodes.iter().map(&mut read).collect()
    }

    pub fn arguments(&mut self, arguments: Option<prism::ArgumentsNode>) -> Result<Vec<Node>> {
        arguments.map_or(Ok(Vec::new()), |arguments| self.nodes(&arguments.arguments()))
    }

    fn kind(&mut self, node: &prism::Node, span: Span) -> Result<Kind> {
        if let Some(call) = node.as_call_node() {
            return self.call(&call, span);
        }
        for read in [Self::literal, Self::name, Self::assignment, Self::control] {
            if let Some(kind) = read(self, node, span)? {
                return Ok(kind);
            }
        }
        self.refuse(span, refusal::advice(node))
    }

    fn literal(&mut self, node: &prism::Node, span: Span) -> Result<Option<Kind>> {
        Ok(Some(if let Some(integer) = node.as_integer_node() {
            let value = integer.value();
            let (negative, digits) = value.to_u32_digits();
            let shifted = |sum: i128, &digit| sum.checked_mul(1 << 32).map(|sum| sum + i128::from(digit));
            let Some(magnitude) = digits.iter().rev().try_fold(0, shifted) else {
                return self.refuse(span, "a kernel's Integers have 64 bits; write this one as a Float");
            };
            Kind::Integer(if negative { -magnitude } else { magnitude })
        } else if let Some(float) = node.as_float_node() {
            Kind::Float(float.value())
        } else if let Some(imaginary) = node.as_imaginary_node() {
            let operands = vec![Node::new(Kind::Integer(0), span), self.node(&imaginary.numeric())?];
            Kind::Call { name: "Complex".into(), name_span: span, has_receiver: false, operands, block: None }
        } else if let Some(symbol) = node.as_symbol_node() {
            Kind::Symbol(String::from_utf8_lossy(symbol.unescaped()).into())
        } else if let Some(string) = node.as_string_node() {
            Kind::Literal(String::from_utf8_lossy(string.unescaped()).into())
        } else if let Some(string) = node.as_interpolated_string_node() {
            Kind::Interpolation(self.nodes(&string.parts())?)
        } else if let Some(embedded) = node.as_embedded_statements_node() {
            self.statements(embedded.statements(), span)?.kind
        } else if let Some(array) = node.as_array_node() {
            Kind::List(self.nodes(&array.elements())?)
        } else if let Some(range) = node.as_range_node() {
            let ends = vec![self.optional(range.left(), span)?, self.optional(range.right(), span)?];
            Kind::Range { ends, exclusive: range.is_exclude_end() }
        } else {
            match node {
                prism::Node::NilNode { .. } => Kind::Nil,
                prism::Node::TrueNode { .. } => Kind::Bool(true),
                prism::Node::FalseNode { .. } => Kind::Bool(false),
                _ => return Ok(None),
            }
        }))
    }

    fn name(&mut self, node: &prism::Node, span: Span) -> Result<Option<Kind>> {
        if let Some(variable) = node.as_local_variable_read_node() {
            return Ok(Some(self.read(&name_of(&variable.name()), variable.depth())));
        }
        let written = self.text.slice(span).to_owned();
        Ok(Some(match node {
            prism::Node::SelfNode { .. } if self.is_library => Kind::Variable(0),
            prism::Node::ItLocalVariableReadNode { .. } => self.read("it", 0),
            prism::Node::InstanceVariableReadNode { .. } | prism::Node::GlobalVariableReadNode { .. } => {
                self.capture(&written, false)
            }
            prism::Node::ConstantReadNode { .. } | prism::Node::ConstantPathNode { .. } => {
                let path = written.strip_prefix("self.class::").unwrap_or(&written);
                if !path.chars().all(|c| c.is_alphanumeric() || "_:".contains(c)) {
                    return self
                        .refuse(span, "a kernel cannot look this constant up; put it in a variable before the kernel");
                }
                match MODULES.into_iter().find(|&module| module == written.trim_start_matches(':')) {
                    Some(module) => Kind::Module(module),
                    None => self.capture(&written, true),
                }
            }
            _ => return Ok(None),
        }))
    }

    fn call(&mut self, call: &prism::CallNode, span: Span) -> Result<Kind> {
        let name = name_of(&call.name());
        let name_span = call.message_loc().map_or(span, |location| self.span(&location));
        if call.is_variable_call() && self.visible.contains(&name) {
            return Ok(self.read(&name, u32::MAX));
        }
        if call.is_safe_navigation() {
            return self.refuse(name_span, "a kernel does not have `&.`; test with `if value.nil?`");
        }
        let mut operands = Vec::from_iter(call.receiver().map(|receiver| self.node(&receiver)).transpose()?);
        let has_receiver = !operands.is_empty();
        if !has_receiver && ["proc", "lambda"].contains(&&name[..]) {
            return self.refuse(name_span, refusal::NO_PROCS);
        }
        if name == "!" && has_receiver {
            return Ok(Kind::Not(operands.remove(0).into()));
        }
        if let (None, None, [receiver]) = (call.arguments(), call.block(), &mut operands[..])
            && let Kind::Call { name: first, block: Some(_), .. } = &mut receiver.kind
            && let Some((.., both)) = CHAINS.into_iter().find(|chain| (chain.0, chain.1) == (first, &name))
        {
            *first = both.into();
            return Ok(operands.remove(0).kind);
        }
        operands.extend(match call.arguments() {
            Some(arguments) if name == "step" && arguments.is_contains_keywords() => self.step_keywords(&arguments)?,
            arguments => self.arguments(arguments)?,
        });
        let block = call.block().map(|block| self.attached(&block)).transpose()?.map(Box::new);
        Ok(Kind::Call { name, name_span, has_receiver, operands, block })
    }

    /// `step(by:, to:)` as `step(to, by)`.
    fn step_keywords(&mut self, arguments: &prism::ArgumentsNode) -> Result<Vec<Node>> {
        let span = self.span(&arguments.location());
        let (mut to, mut by) = (Node::new(Kind::Nil, span), Node::new(Kind::Integer(1), span));
        for argument in &arguments.arguments() {
            let Some(keywords) = argument.as_keyword_hash_node() else {
                to = self.node(&argument)?;
                continue;
            };
            for pair in &keywords.elements() {
                let named = pair.as_assoc_node().and_then(|pair| Some((pair.key().as_symbol_node()?, pair.value())));
                match named {
                    Some((key, value)) if key.unescaped() == b"to" => to = self.node(&value)?,
                    Some((key, value)) if key.unescaped() == b"by" => by = self.node(&value)?,
                    _ => return self.refuse(span, "`step` takes the keywords `by:` and `to:`"),
                }
            }
        }
        Ok(vec![to, by])
    }

    /// A call's block. `&:name` and `&function` become blocks of one parameter.
    fn attached(&mut self, block: &prism::Node) -> Result<Closure> {
        let span = self.span(&block.location());
        if let Some(block) = block.as_block_node() {
            return self.closure(block.parameters(), block.body(), span);
        }
        let passed = self.optional(block.as_block_argument_node().and_then(|block| block.expression()), span)?;
        let is_operator = matches!(&passed.kind, Kind::Symbol(name) if name.chars().all(|c| "+-*/%&|^".contains(c)));
        let locals: Vec<_> = ["item", "other"][..=is_operator.into()].iter().map(|name| self.hidden(name)).collect();
        let items = locals.iter().map(|&variable| Node::new(Kind::Variable(variable), span));
        let body = match &passed.kind {
            Kind::Symbol(name) => Node::call(name, items.collect(), span),
            _ => Node::call("call", std::iter::once(passed).chain(items).collect(), span),
        };
        let parameters = locals.iter().copied().map(Target::Variable).collect();
        Ok(Closure { parameters, defaults: Vec::new(), locals, body, span })
    }

    pub fn closure(&mut self, list: Option<prism::Node>, body: Option<prism::Node>, span: Span) -> Result<Closure> {
        self.open_scope();
        let (mut parameters, mut defaults) = (Vec::new(), Vec::new());
        let mut implicit = Vec::new();
        if let Some(list) = &list {
            if let Some(numbered) = list.as_numbered_parameters_node() {
                implicit.extend((1..=numbered.maximum()).map(|number| format!("_{number}")));
            }
            implicit.extend(list.as_it_parameters_node().map(|_| "it".to_owned()));
        }
        parameters.extend(implicit.iter().filter_map(|name| self.local(name, 0)).map(Target::Variable));
        let declared =
            list.and_then(|list| list.as_parameters_node().or_else(|| list.as_block_parameters_node()?.parameters()));
        if let Some(declared) = declared {
            let mut others = declared.rest().into_iter().chain(&declared.keywords());
            if let Some(other) =
                others.next().or(declared.keyword_rest()).or(declared.block()).or(declared.posts().first())
            {
                let problem = "a kernel and its blocks take plain parameters, as in `|a, b, c = 1|`; name each one";
                return self.refuse(self.span(&other.location()), problem);
            }
            for required in &declared.requireds() {
                parameters.push(self.target(&required, &mut Vec::new())?);
            }
            for optional in declared.optionals().iter().filter_map(|node| node.as_optional_parameter_node()) {
                parameters.extend(self.local(&name_of(&optional.name()), 0).map(Target::Variable));
                defaults.push(self.node(&optional.value())?);
            }
        }
        let body = self.optional(body, span)?;
        Ok(Closure { parameters, defaults, locals: self.close_scope(), body, span })
    }
}
