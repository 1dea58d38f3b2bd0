//! The kernels that a source declares, as far as that shows without preprocessing it.
//!
//! This is a guess. It supplies parameters' names and tells which kernels to ask the compiler about; no type rests on it.

use sgc_ptx::TextureUse;

use super::tokens::{Token, tokens};
use crate::image::{Contents, names};

use Token::{Literal, Mark, Scope, Word};

/// Words that take parentheses between `__global__` and a kernel's name.
const ATTRIBUTES: [&str; 6] =
    ["__launch_bounds__", "__attribute__", "__cluster_dims__", "__maxnreg__", "__block_size__", "decltype"];
/// Words that do not make a type on their own.
const QUALIFIERS: [&str; 11] = [
    "const",
    "volatile",
    "__restrict__",
    "__restrict",
    "__grid_constant__",
    "struct",
    "class",
    "enum",
    "union",
    "typename",
    "register",
];
const TYPE_WORDS: [&str; 7] = ["char", "short", "int", "long", "double", "signed", "unsigned"];
/// No kernel's parameter list is longer, which bounds the work on a source whose brackets never close.
const MAX_LIST_TOKENS: usize = 1 << 16;

#[derive(Debug, PartialEq, Eq)]
pub struct Declaration {
    /// With its namespaces.
    pub name: String,
    pub is_extern_c: bool,
    pub param_names: Vec<Option<String>>,
    /// For each parameter that is declared as a texture or a surface, whether it is a surface.
    pub param_surfaces: Vec<Option<bool>>,
}

impl Declaration {
    /// The name without namespaces, which is the symbol of an `extern "C"` kernel.
    pub fn bare_name(&self) -> &str {
        self.name.rsplit("::").next().unwrap_or_default()
    }
}

/// What an open brace has begun.
#[derive(Clone, Default)]
struct Block {
    /// The namespaces, each followed by `::`.
    prefix: String,
    is_extern_c: bool,
}

pub fn scan<'a>(texts: impl Iterator<Item = &'a [u8]>) -> Vec<Declaration> {
    const MAX_DEPTH: usize = 64;

    let mut found = Vec::new();
    for text in texts {
        let tokens: Vec<_> = tokens(text).filter(|token| !matches!(token, Token::Directive(_))).collect();
        let (mut blocks, mut depth) = (vec![Block::default()], 0_usize);
        for statement in tokens.split_inclusive(|token| matches!(token, Mark(b';' | b'{' | b'}'))) {
            let mut block = blocks[blocks.len() - 1].clone();
            block.is_extern_c |= statement.windows(2).any(|pair| pair == [Word("extern"), Literal(b"\"C\"")]);
            if let Some(at) = statement.iter().position(|token| *token == Word("__global__")) {
                found.extend(declaration(&statement[at + 1..], &block));
            }
            match statement.last() {
                Some(Mark(b'{')) => {
                    for token in statement.iter().skip_while(|token| **token != Word("namespace")).skip(1) {
                        if let Word(name) = token {
                            block.prefix.extend([name, "::"]);
                        }
                    }
                    depth += 1;
                    blocks.extend((depth < MAX_DEPTH).then_some(block));
                }
                Some(Mark(b'}')) => {
                    depth = depth.saturating_sub(1);
                    blocks.truncate(depth + 1);
                }
                _ => {}
            }
        }
    }
    found
}

/// Reads the name and parameters from what follows `__global__`.
fn declaration(tokens: &[Token], block: &Block) -> Option<Declaration> {
    let mut rest = &tokens[..tokens.len().min(MAX_LIST_TOKENS)];
    let (mut name, mut qualified) = (String::new(), false);
    loop {
        match rest.first()? {
            Word(word) => name = if qualified { format!("{name}::{word}") } else { (*word).to_owned() },
            Mark(b'(' | b'<') => {
                let (items, after) = list(rest)?;
                if rest[0] == Mark(b'(') && !ATTRIBUTES.contains(&name.as_str()) {
                    let params = items.into_iter().filter(|item| !matches!(item, [] | [Word("void")]));
                    let (param_names, param_surfaces) = params.map(|it| (param_name(it), is_surface(it))).unzip();
                    let (name, is_extern_c) = (format!("{}{name}", block.prefix), block.is_extern_c);
                    return Some(Declaration { name, is_extern_c, param_names, param_surfaces });
                }
                rest = after;
                continue;
            }
            _ => {}
        }
        qualified = rest[0] == Scope;
        rest = &rest[1..];
    }
}

type Tokens<'t, 'a> = &'t [Token<'a>];

/// Splits the bracketed list that `tokens` starts with at its commas, and gives what follows it too.
fn list<'t, 'a>(tokens: Tokens<'t, 'a>) -> Option<(Vec<Tokens<'t, 'a>>, Tokens<'t, 'a>)> {
    let (mut items, mut start, mut open) = (Vec::new(), 1, Vec::new());
    for (at, token) in tokens.iter().enumerate() {
        match token {
            Mark(mark @ (b'(' | b'[' | b'<')) => open.push(*mark),
            Mark(b'>') if open.last() == Some(&b'<') => drop(open.pop()),
            // Any `<` still open was a comparison.
            Mark(b')' | b']') => while open.pop() == Some(b'<') {},
            _ => {}
        }
        if open.is_empty() || (open.len() == 1 && *token == Mark(b',')) {
            items.push(&tokens[start..at]);
            start = at + 1;
        }
        if open.is_empty() {
            return Some((items, &tokens[start..]));
        }
    }
    None
}

fn is_surface(tokens: &[Token]) -> Option<bool> {
    match tokens.strip_prefix(&[Word("const")]).unwrap_or(tokens) {
        [Word("cudaTextureObject_t" | "CUtexObject"), Word(_)] => Some(false),
        [Word("cudaSurfaceObject_t" | "CUsurfObject"), Word(_)] => Some(true),
        _ => None,
    }
}

fn param_name(tokens: &[Token]) -> Option<String> {
    let tokens = tokens.split(|token| *token == Mark(b'=')).next()?;
    let in_parentheses = tokens.windows(4).find_map(|window| match window {
        [Mark(b'('), Mark(b'*' | b'&'), Word(name), Mark(b')')] => Some(*name),
        _ => None,
    });
    let is_type = |token: &Token| matches!(token, Word(word) if !QUALIFIERS.contains(word));
    let last = match tokens.split(|token| *token == Mark(b'[')).next()? {
        [.., Scope, _] | [.., Mark(b'.'), _] => None,
        [before @ .., last @ Word(name)] if is_type(last) && before.iter().any(is_type) => Some(*name),
        _ => None,
    };
    in_parentheses.or(last).filter(|name| !TYPE_WORDS.contains(name)).map(String::from)
}

/// Names each parameter on whose name the declarations that could be its kernel's agree, and tells textures likewise.
pub fn describe_params(contents: &mut Contents, declared: &[Declaration]) {
    for kernel in &mut contents.kernels {
        let Some(params) = &mut kernel.params else { continue };
        let name = names::without_arguments(&kernel.name);
        let is_meant = |it: &&Declaration| it.name == name || (it.is_extern_c && it.bare_name() == kernel.symbol);
        let candidates: Vec<_> =
            declared.iter().filter(is_meant).filter(|it| it.param_names.len() == params.len()).collect();
        for (index, param) in params.iter_mut().enumerate() {
            let mut names = candidates.iter().filter_map(|it| it.param_names[index].as_ref());
            param.name = names.next().filter(|first| names.all(|other| other == *first)).cloned();
            let mut kinds = candidates.iter().map(|it| it.param_surfaces[index]);
            if let Some(Some(surface)) =
                kinds.next().filter(|first| param.size == 8 && kinds.all(|other| other == *first))
            {
                param.texture.get_or_insert(TextureUse { surface, ..TextureUse::default() });
                param.spelling = if surface { "cudaSurfaceObject_t" } else { "cudaTextureObject_t" }.into();
            }
        }
    }
}
