//! Element-wise operations written in CUDA C.

use std::sync::Arc;

use sgc_cuda::{DType, Error, Result, Stream};

use super::handle::{Array, Operand};
use crate::graph::{Node, Nodes, Term, Work, common_dtype, complex_refusal};
use crate::program::Custom;
use crate::schedule::Scheduler;

const MAX_OPERANDS: usize = 20;

impl Array {
    /// Applies CUDA C to named operands. The result has their common dtype unless one is given.
    pub fn custom(stream: &Stream, custom: Custom, operands: &[Operand], dtype: Option<DType>) -> Result<Self> {
        check(&custom, operands.len())?;
        let terms = operands.iter().map(|operand| operand.term(stream)).collect::<Result<Vec<_>>>()?;
        let (common, shape) = (common_dtype(&terms), Term::joint_shape(&terms)?);
        let dtypes: Vec<DType> = terms.iter().map(|term| term.dtype().unwrap_or(common)).collect();
        let nodes =
            terms.into_iter().zip(&dtypes).map(|(term, &dtype)| term.into_node(dtype)).collect::<Result<Nodes>>()?;
        let dtype = dtype.unwrap_or(common);
        if common.is_complex() || dtype.is_complex() {
            return Err(complex_refusal("map"));
        }
        // A mistake in the code should raise here, and not where it is first fused.
        Scheduler::new(stream).backend()?.check_custom(stream, &custom, &dtypes, dtype)?;
        let node = Node::pending(Work::Custom(Arc::new(custom)), dtype, shape, nodes);
        Self::of(stream, node, operands.iter().any(Operand::is_exposed))
    }
}

fn check(Custom { code, names }: &Custom, operands: usize) -> Result<()> {
    let is_name = |name: &str| name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(is_in_word);
    if let Some(name) = names.iter().find(|name| !is_name(name)) {
        return Err(Error::Argument(format!("{name:?} cannot name an operand in CUDA C")));
    }
    if names.len() != operands || !(1..=MAX_OPERANDS).contains(&operands) {
        return Err(Error::Argument(format!("name 1 to {MAX_OPERANDS} operands, not {operands}")));
    }
    let code = without_comments(code);
    let returns = code.split(|c| !is_in_word(c)).any(|word| word == "return");
    if !returns && has_several_statements(&code) {
        return Err(Error::Argument(
            "this map has several statements and no `return`; write `return` before the value that it should give"
                .into(),
        ));
    }
    Ok(())
}

fn is_in_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// The code, with a space for each comment and a 0 for each quoted literal.
fn without_comments(mut code: &str) -> String {
    let mut plain = String::new();
    while let Some(c) = code.chars().next() {
        let after = |start: usize, end: &str| code[start..].find(end).map_or("", |at| &code[start + at + end.len()..]);
        let opens_literal = c == '"' || (c == '\'' && !plain.ends_with(|last: char| last.is_ascii_hexdigit()));
        let (kept, rest) = match c {
            '/' if code.starts_with("//") => (' ', after(2, "\n")),
            '/' if code.starts_with("/*") => (' ', after(2, "*/")),
            _ if opens_literal => {
                let mut escaped = false;
                let closes = |next| {
                    let was_escaped = escaped;
                    escaped = next == '\\' && !was_escaped;
                    next == c && !was_escaped
                };
                ('0', code[1..].find(closes).map_or("", |at| &code[at + 2..]))
            }
            _ => (c, &code[c.len_utf8()..]),
        };
        plain.push(kept);
        code = rest;
    }
    plain
}

/// Whether anything follows a semicolon that is outside all brackets.
fn has_several_statements(code: &str) -> bool {
    let mut depth = 0;
    code.trim_end_matches(|c: char| c == ';' || c.is_whitespace()).chars().any(|c| {
        depth += i32::from("([{".contains(c)) - i32::from(")]}".contains(c));
        c == ';' && depth <= 0
    })
}
