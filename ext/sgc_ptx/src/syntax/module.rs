//! A module's header, variables and function signatures.

use foldhash::{HashMap, HashSet};

use super::lexer::{Bookmark, Lexer, Token};
use super::{Linkage, MAX_SOURCE_BYTES, ParseError, Parsed, Variable};
use crate::types::{Space, Type};

const MAX_PARAM_BYTES: usize = 32_764;

/// A parsed PTX module. Its instructions are checked by [`Program::load`](crate::Program::load).
#[derive(Debug, Default)]
pub struct Module {
    pub(crate) text: String,
    version: (u32, u32),
    target: u32,
    pub(crate) variables: Vec<Variable>,
    pub(crate) functions: Vec<Function>,
    /// Other names for functions: the alias, then the function.
    pub(crate) aliases: Vec<(String, String)>,
    pub(crate) files: HashMap<u32, String>,
}

/// A kernel's signature and launch bounds.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Kernel {
    /// The name in the PTX, so mangled unless it is `extern "C"`.
    pub name: String,
    /// The parameters, in order.
    pub params: Vec<Param>,
    /// The size of the packed parameters.
    pub param_bytes: usize,
    /// The most threads a block may have, from `.maxntid`.
    pub max_threads: Option<u32>,
    /// The only shape a block may have, from `.reqntid`.
    pub required_block: Option<[u32; 3]>,
    /// The only shape a cluster may have, from `.reqnctapercluster`.
    pub required_cluster: Option<[u32; 3]>,
}

/// One parameter of a kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Param {
    /// The name in the PTX.
    pub name: String,
    /// Its type, or that of its elements.
    pub ty: Type,
    /// The elements, if it is an array, as a struct is.
    pub count: Option<usize>,
    /// Its size in bytes.
    pub size: usize,
    /// Its alignment in bytes.
    pub align: usize,
    /// Where it lies in the packed parameters.
    pub offset: usize,
    /// Whether it is marked `.ptr`. Most compilers leave pointers unmarked.
    pub pointer: bool,
}

#[derive(Debug)]
pub(crate) struct Function {
    pub name: String,
    pub line: u32,
    pub linkage: Linkage,
    pub results: Vec<Variable>,
    pub params: Vec<Variable>,
    /// Where its `{` is, unless it is only declared.
    pub body: Option<Bookmark>,
    pub kernel: Option<Kernel>,
}

impl Module {
    /// Reads the declarations of any valid PTX, whether or not its instructions can run here.
    pub fn parse(text: &str) -> Result<Module, ParseError> {
        if text.len() > MAX_SOURCE_BYTES {
            let message = format!("the PTX is {} bytes long; the limit is {MAX_SOURCE_BYTES}", text.len());
            return Err(ParseError { line: 1, message });
        }
        let mut lexer = Lexer::new(text)?;
        let mut module = Module { version: lexer.version()?, ..Module::default() };
        if lexer.token != Token::Dot("target") {
            return Err(lexer.expected("`.target`"));
        }
        while lexer.token != Token::End {
            module.directive(&mut lexer)?;
        }
        let mut defined = HashSet::default();
        if let Some(twice) = module.functions.iter().find(|f| f.body.is_some() && !defined.insert(&f.name)) {
            return Err(ParseError { line: twice.line, message: format!("`{}` is defined twice", twice.name) });
        }
        module.text = text.to_owned();
        Ok(module)
    }

    /// The PTX ISA version, as major and minor.
    pub fn version(&self) -> (u32, u32) {
        self.version
    }

    /// The architecture's number: 80 for `sm_80`.
    pub fn target(&self) -> u32 {
        self.target
    }

    /// The kernels that it defines, in order.
    pub fn kernels(&self) -> impl Iterator<Item = &Kernel> {
        self.functions.iter().filter(|function| function.body.is_some()).filter_map(|function| function.kernel.as_ref())
    }

    /// Whether it has state that a second copy would duplicate.
    pub fn has_globals(&self) -> bool {
        self.globals().next().is_some()
    }

    /// The names of its global and constant variables and its textures, but for the compiler's literals and tables.
    pub fn globals(&self) -> impl Iterator<Item = &str> {
        const PREFIXES: [&str; 6] = ["$", "__unnamed_", "__cudart_", "__const", "__PRETTY_FUNCTION__", "_ZTV"];
        const BUILT_IN: [&str; 5] = ["threadIdx", "blockIdx", "blockDim", "gridDim", "warpSize"];
        self.variables.iter().filter_map(|variable| {
            let name = variable.name.as_str();
            let generated = PREFIXES.iter().any(|prefix| name.starts_with(prefix))
                || BUILT_IN.contains(&name)
                || (variable.size() == 1 && name.contains("_INTERNAL_"));
            (matches!(variable.space, Space::Global | Space::Const | Space::Texture) && !generated).then_some(name)
        })
    }

    fn directive(&mut self, lexer: &mut Lexer) -> Parsed<()> {
        let mut linkage = Linkage::Local;
        while let Token::Dot(word @ ("visible" | "extern" | "weak" | "common")) = lexer.token {
            linkage = match word {
                "visible" => Linkage::Visible,
                "extern" => Linkage::External,
                _ => Linkage::Weak,
            };
            lexer.advance()?;
        }
        if lexer.at_variable() {
            self.variables.extend(lexer.variables(linkage)?);
            return Ok(());
        }
        let before = lexer.clone();
        match lexer.advance()? {
            Token::Dot("target") => self.target = lexer.target()?,
            Token::Dot("address_size") => {
                if !matches!(lexer.count()?, 32 | 64) {
                    return Err(before.error("the address size must be 32 or 64"));
                }
            }
            Token::Dot("file") => self.files.extend([lexer.file()?]),
            Token::Dot("section") => lexer.advance().and_then(|_| lexer.skip_braces())?,
            Token::Dot("pragma") => lexer.skip_statement()?,
            Token::Dot("alias") => {
                let alias = lexer.name()?.to_owned();
                lexer.expect(b',')?;
                self.aliases.push((alias, lexer.name()?.to_owned()));
            }
            Token::Dot(kind @ ("entry" | "func")) => self.functions.push(lexer.function(kind == "entry", linkage)?),
            Token::Mark(b';') => {}
            _ => return Err(before.expected("a directive")),
        }
        Ok(())
    }
}

impl Lexer<'_> {
    fn version(&mut self) -> Parsed<(u32, u32)> {
        if self.token != Token::Dot("version") {
            return Err(self.expected("`.version`"));
        }
        self.advance()?;
        let Token::Number(super::Number::Double(version)) = self.token else {
            return Err(self.expected("a version such as 8.0"));
        };
        let tenths = (version * 10.0).round() as u32;
        self.advance().map(|_| (tenths / 10, tenths % 10))
    }

    fn target(&mut self) -> Parsed<u32> {
        let missing = self.expected("an architecture such as sm_80");
        let mut target = None;
        loop {
            let name = self.name()?;
            if let Some(number) = name.strip_prefix("sm_").or(name.strip_prefix("compute_")) {
                target = number.trim_end_matches(['a', 'f']).parse().ok();
            }
            if !self.eat(b',')? {
                return target.ok_or(missing);
            }
        }
    }

    pub(super) fn file(&mut self) -> Parsed<(u32, String)> {
        let number = self.count()?;
        let mut path = None;
        while let Token::Text(text) = self.token {
            path = Some(unescape(text));
            self.advance()?;
        }
        let path = path.ok_or_else(|| self.expected("a file name"))?;
        while self.eat(b',')? {
            self.integer()?;
        }
        Ok((number, path))
    }

    fn function(&mut self, entry: bool, linkage: Linkage) -> Parsed<Function> {
        if self.token == Token::Dot("attribute") {
            self.advance().and_then(|_| self.skip_parentheses())?;
        }
        let results = self.parameters()?;
        let line = self.line();
        let name = self.name()?.to_owned();
        let params = self.parameters()?;
        let mut kernel = Kernel { name: name.clone(), ..Kernel::default() };
        while let Token::Dot(directive) = self.token {
            if matches!(directive, "visible" | "extern" | "weak" | "entry" | "func" | "global" | "const" | "shared") {
                break;
            }
            self.advance()?;
            match directive {
                "pragma" => self.skip_statement()?,
                "maxntid" => kernel.max_threads = Some(self.dimensions()?.into_iter().fold(1, u32::saturating_mul)),
                "reqntid" => kernel.required_block = Some(self.dimensions()?),
                "reqnctapercluster" => kernel.required_cluster = Some(self.dimensions()?),
                _ => drop(self.dimensions()?),
            }
        }
        let body = self.at(b'{').then(|| self.bookmark());
        if body.is_some() {
            self.skip_braces()?;
        }
        let kernel = if entry { Some(lay_out(kernel, &params)?) } else { None };
        Ok(Function { name, line, linkage, results, params, body, kernel })
    }

    /// Up to three numbers; those left out are 1.
    fn dimensions(&mut self) -> Parsed<[u32; 3]> {
        let mut dimensions = [1; 3];
        for dimension in &mut dimensions {
            if matches!(self.token, Token::Number(_)) {
                *dimension = self.count()?;
                self.eat(b',')?;
            }
        }
        Ok(dimensions)
    }
}

fn lay_out(mut kernel: Kernel, params: &[Variable]) -> Parsed<Kernel> {
    for param in params {
        let (offset, size) = (kernel.param_bytes.next_multiple_of(param.align), param.size());
        kernel.param_bytes = offset + size;
        if kernel.param_bytes > MAX_PARAM_BYTES {
            let message = format!("the parameters of `{}` take more than {MAX_PARAM_BYTES} bytes", kernel.name);
            return Err(ParseError { line: param.line, message });
        }
        let &Variable { ty, count, align, pointer, .. } = param;
        kernel.params.push(Param { name: param.name.clone(), ty, count, size, align, offset, pointer });
    }
    Ok(kernel)
}

/// Undoes a string's escapes; compilers write each byte outside ASCII as three octal digits.
fn unescape(text: &str) -> String {
    let (mut rest, mut bytes) = (text.as_bytes(), Vec::new());
    loop {
        let (byte, tail) = match rest {
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', tail @ ..] => {
                (((a & 7) << 6) | ((b & 7) << 3) | (c & 7), tail)
            }
            [b'\\', byte, tail @ ..] | [byte, tail @ ..] => (*byte, tail),
            [] => return String::from_utf8_lossy(&bytes).into_owned(),
        };
        bytes.push(byte);
        rest = tail;
    }
}
