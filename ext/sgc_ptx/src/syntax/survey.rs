//! What a kernel refers to, told from its text without decoding it.

use foldhash::{HashMap, HashSet};

use super::lexer::{Lexer, Token};
use super::module::{Function, Module};
use super::{Instruction, Operand, Parsed, Statement};

/// How a kernel uses a parameter as a texture or a surface. What its instructions disagree on is unknown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TextureUse {
    /// Whether it is a surface.
    pub surface: bool,
    /// How many coordinates it takes.
    pub axes: Option<u8>,
    /// Whether it is read by index, as `tex1Dfetch` does.
    pub indexed: Option<bool>,
    /// Whether it is read as floats.
    pub floats: Option<bool>,
}

impl TextureUse {
    fn of(Instruction { opcode, modifiers, .. }: &Instruction) -> Option<Self> {
        let axes = Some(["1d", "2d", "3d"].iter().position(|axes| modifiers.contains(axes))? as u8 + 1);
        match (*opcode, &modifiers[..]) {
            ("suld" | "sust", _) => Some(Self { surface: true, axes, ..Self::default() }),
            ("tex" | "tld4", [.., result, coordinate]) => Some(Self {
                surface: false,
                axes,
                indexed: Some(*coordinate == "s32" && axes == Some(1)),
                floats: Some(result.starts_with('f')),
            }),
            _ => None,
        }
    }

    fn agreed(self, other: Self) -> Self {
        Self {
            surface: self.surface,
            axes: self.axes.filter(|_| self.axes == other.axes),
            indexed: self.indexed.filter(|_| self.indexed == other.indexed),
            floats: self.floats.filter(|_| self.floats == other.floats),
        }
    }
}

impl Module {
    fn definition(&self, name: &str) -> Option<&Function> {
        self.functions.iter().find(|function| function.name == name && function.body.is_some())
    }

    /// Every name in a function's body.
    fn names_in(&self, function: &Function) -> Parsed<Vec<&str>> {
        let Some(body) = function.body else { return Ok(Vec::new()) };
        let (mut lexer, mut names, mut depth) = (Lexer::resume(&self.text, body)?, Vec::new(), 0);
        loop {
            match lexer.advance()? {
                Token::Name(name) if !name.starts_with('%') => names.push(name),
                Token::Mark(b'{') => depth += 1,
                Token::Mark(b'}') if depth > 1 => depth -= 1,
                Token::Mark(b'}') | Token::End => return Ok(names),
                _ => {}
            }
        }
    }

    /// Those of [`Self::globals`] that a kernel names, itself or through the functions and variables that it names.
    pub fn globals_reached_by<'a>(&'a self, kernel: &'a str) -> Parsed<Vec<&'a str>> {
        let (mut reached, mut pending) = (HashSet::default(), vec![kernel]);
        while let Some(name) = pending.pop() {
            if !reached.insert(name) {
                continue;
            }
            if let Some(function) = self.definition(name) {
                pending.extend(self.names_in(function)?);
            }
            for variable in self.variables.iter().filter(|variable| variable.name == name) {
                pending.extend(variable.addresses.iter().map(|address| address.symbol.as_str()));
            }
            pending.extend(self.aliases.iter().filter(|(alias, _)| alias == name).map(|(_, real)| real.as_str()));
        }
        Ok(self.globals().filter(|name| reached.contains(name)).collect())
    }

    /// The parameters, by their place, that a kernel itself hands to texture and surface instructions.
    pub fn texture_uses(&self, kernel: &str) -> Parsed<HashMap<usize, TextureUse>> {
        let mut uses = HashMap::<usize, TextureUse>::default();
        let Some((params, Some(body))) = self.definition(kernel).map(|it| (&it.params, it.body)) else {
            return Ok(uses);
        };
        // The parameter that each register holds, unless it is written more than once.
        let mut holds = HashMap::<&str, Option<usize>>::default();
        let (mut lexer, mut depth, mut found) = (Lexer::resume(&self.text, body)?, 0, Vec::new());
        loop {
            let instruction = match lexer.statement()? {
                Statement::Instruction(instruction) => instruction,
                Statement::Close if depth == 1 => break,
                other => {
                    depth += i32::from(matches!(other, Statement::Open)) - i32::from(matches!(other, Statement::Close));
                    continue;
                }
            };
            let in_brackets = instruction.operands.iter().find_map(|operand| match operand {
                Operand::Address(inside) => name_of(inside.first()?),
                _ => None,
            });
            found.extend(in_brackets.zip(TextureUse::of(&instruction)));
            if let Some(register) = instruction.operands.first().and_then(name_of) {
                let is_loaded = |name: &str| instruction.opcode == "ld" && in_brackets == Some(name);
                let param = params.iter().position(|param| param.count.is_none() && is_loaded(&param.name));
                holds.entry(register).and_modify(|held| *held = None).or_insert(param);
            }
        }
        for (register, used) in found {
            if let Some(&Some(param)) = holds.get(register) {
                uses.entry(param).and_modify(|known| *known = known.agreed(used)).or_insert(used);
            }
        }
        Ok(uses)
    }
}

fn name_of<'a>(operand: &Operand<'a>) -> Option<&'a str> {
    if let Operand::Name { name, .. } = operand { Some(name) } else { None }
}
