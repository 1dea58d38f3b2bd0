//! Runs Prism, and finds the block or the methods in its result.

use std::sync::Arc;

use ruby_prism as prism;

use super::reader::{Reader, name_of};
use super::text::{Span, Text};
use super::tree::Block;
use crate::error::Result;

/// Prism recurses over what it reads, so this also bounds the stack that it needs.
const LONGEST: usize = 256 << 10;

/// Where a block was written.
pub struct Origin {
    pub file: String,
    pub first_line: u32,
    /// The text before the block on its first line, the block, and the text after it on its last line.
    pub parts: [String; 3],
    /// What makes the block a whole program: the code before it and after it.
    pub wrapper: [String; 2],
    /// The outer local variables that no variable in the block is named after.
    pub scope: Vec<String>,
    /// All outer local variables.
    pub visible: Vec<String>,
}

pub fn parse_block(origin: Origin) -> Result<Block> {
    let Origin { file, first_line, parts, wrapper: [opening, closing], scope, visible } = origin;
    let text = Arc::new(Text::new(file, first_line, parts.concat()));
    let whole = Span { start: parts[0].len(), end: parts[0].len() + parts[1].len() };
    let mut reader = Reader::new(text, parts[0].len() as isize - opening.len() as isize, &visible, false);
    if parts[1].len() > LONGEST {
        return reader.refuse(whole, "a kernel's source has at most 256 KiB; put data in a DeviceArray");
    }
    let code = format!("{opening}{}{closing}", parts[1]);
    let scope = prism::Scope::default().locals(scope.into_iter().map(String::into_bytes).collect());
    let options = prism::Options::default().scope(scope).partial_script(true).build();
    let parsed = prism::parse_with_options(code.as_bytes(), &options);
    if let Some(error) = parsed.errors().next() {
        let span = reader.span(&error.location());
        let span = Span { start: span.start.clamp(whole.start, whole.end), end: span.end.min(whole.end) };
        return reader.refuse(span, &format!("this is not Ruby: {}", String::from_utf8_lossy(error.message())));
    }
    let top = parsed.node().as_program_node().map(|program| program.statements().body());
    let Some((parameters, body)) = top.filter(|top| top.len() == 1).and_then(|top| definition(&top.first()?)) else {
        return reader.refuse(whole, "this is not one block; write it as `|a, b| ...`, or as `->(a, b) { ... }`");
    };
    let closure = reader.closure(parameters, body, whole)?;
    reader.finish(closure)
}

/// The parameters and the body of a block, a lambda or a method.
fn definition<'a>(node: &prism::Node<'a>) -> Option<(Option<prism::Node<'a>>, Option<prism::Node<'a>>)> {
    if let Some(lambda) = node.as_lambda_node() {
        return Some((lambda.parameters(), lambda.body()));
    }
    if let Some(method) = node.as_def_node() {
        return Some((method.parameters().map(|list| list.as_node()), method.body()));
    }
    let block = node.as_call_node().filter(|call| call.receiver().is_none())?.block()?.as_block_node()?;
    Some((block.parameters(), block.body()))
}

/// Each method of each module in a file of the gem's own, with the module's name and its own.
pub fn parse_library(file: &str, code: &str) -> Result<Vec<(String, String, Block)>> {
    let (text, parsed) = (Arc::new(Text::new(file.into(), 1, code.into())), prism::parse(code.as_bytes()));
    let mut methods = Vec::new();
    let top = parsed.node().as_program_node().map(|program| program.statements().body());
    for module in top.iter().flatten().filter_map(|node| node.as_module_node()) {
        let body = module.body().and_then(|body| Some(body.as_statements_node()?.body()));
        for method in body.iter().flatten().filter_map(|node| node.as_def_node()) {
            let mut reader = Reader::new(text.clone(), 0, &[], true);
            let span = reader.span(&method.location());
            let closure = reader.closure(method.parameters().map(|list| list.as_node()), method.body(), span)?;
            methods.push((name_of(&module.name()), name_of(&method.name()), reader.finish(closure)?));
        }
    }
    Ok(methods)
}
