//! Declarations of registers, parameters and variables, and their initialisers.

use super::lexer::{Lexer, Token};
use super::{Number, Parsed};
use crate::types::{Space, Type};

const MAX_VARIABLE_BYTES: usize = 1 << 40;

/// What other modules see of a function or variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    Local,
    Visible,
    /// It gives way to another definition.
    Weak,
    /// It is only declared here.
    External,
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub name: String,
    pub line: u32,
    pub space: Space,
    pub ty: Type,
    /// The elements in a `.v2` or `.v4`; otherwise 1.
    pub vector: usize,
    /// The elements of an array, with its dimensions multiplied out.
    pub count: Option<usize>,
    /// The `N` of `%r<N>`.
    pub range: Option<u32>,
    pub align: usize,
    pub linkage: Linkage,
    pub pointer: bool,
    pub values: Vec<Initial>,
    pub addresses: Vec<InitialAddress>,
}

/// One element of an initialiser.
#[derive(Clone, Debug)]
pub struct Initial {
    pub index: usize,
    pub bits: u64,
}

/// An element that holds the address of a variable or function, or the part of it under `mask`.
#[derive(Clone, Debug)]
pub struct InitialAddress {
    pub index: usize,
    pub symbol: String,
    pub offset: u64,
    pub generic: bool,
    pub mask: u64,
}

impl Variable {
    pub fn size(&self) -> usize {
        self.ty.bytes() * self.vector * self.count.unwrap_or(1)
    }
}

impl Lexer<'_> {
    /// Whether a declaration starts here.
    pub(super) fn at_variable(&self) -> bool {
        matches!(self.token, Token::Dot(word) if Space::named(word).is_some() || word == "align")
    }

    /// A declaration of one or more names, up to and including its `;`.
    pub(super) fn variables(&mut self, linkage: Linkage) -> Parsed<Vec<Variable>> {
        let kind = Variable { linkage, ..self.qualifiers()? };
        let mut variables = vec![self.declarator(kind.clone())?];
        while self.eat(b',')? {
            variables.push(self.declarator(kind.clone())?);
        }
        self.expect(b';').map(|()| variables)
    }

    /// A list of parameters in parentheses, or nothing.
    pub(super) fn parameters(&mut self) -> Parsed<Vec<Variable>> {
        let mut parameters = Vec::new();
        if self.eat(b'(')? {
            while !self.eat(b')')? {
                if !parameters.is_empty() {
                    self.expect(b',')?;
                }
                let kind = self.qualifiers()?;
                if !matches!(kind.space, Space::Param | Space::Reg) {
                    return Err(self.error("a parameter must be in .param or .reg"));
                }
                parameters.push(self.declarator(kind)?);
            }
        }
        Ok(parameters)
    }

    fn qualifiers(&mut self) -> Parsed<Variable> {
        let (mut space, mut ty, mut vector, mut align, mut pointer) = (None, None, 1, 1, false);
        while let Token::Dot(word) = self.token {
            let unknown = self.error(format!("`.{word:.80}` does not belong in a declaration"));
            self.advance()?;
            match word {
                "align" => {
                    let bytes = self.count()? as usize;
                    if !bytes.is_power_of_two() {
                        return Err(self.error("an alignment must be a power of two"));
                    }
                    // After `.ptr` it describes what is pointed to.
                    align = if pointer { align } else { bytes };
                }
                "ptr" => pointer = true,
                "v2" => vector = 2,
                "v4" => vector = 4,
                "v8" => vector = 8,
                "attribute" => self.skip_parentheses()?,
                "texref" | "samplerref" | "surfref" => {
                    ty = Some(Type::U64);
                    space = space.map(|space| if space == Space::Global { Space::Texture } else { space });
                }
                _ => match Space::named(word) {
                    Some(named) => {
                        space = space.or(Some(named));
                        if named == Space::Const && self.eat(b'[')? {
                            self.count()?;
                            self.expect(b']')?;
                        }
                    }
                    None => ty = Some(Type::named(word).ok_or(unknown)?),
                },
            }
        }
        let space = space.ok_or_else(|| self.expected("a state space"))?;
        let ty = ty.ok_or_else(|| self.expected("a type"))?;
        Ok(Variable {
            name: String::new(),
            line: self.line(),
            space,
            ty,
            vector,
            count: None,
            range: None,
            align: align.max(ty.bytes() * vector),
            linkage: Linkage::Local,
            pointer,
            values: Vec::new(),
            addresses: Vec::new(),
        })
    }

    pub(super) fn skip_parentheses(&mut self) -> Parsed<()> {
        self.expect(b'(')?;
        while !self.eat(b')')? {
            match self.token {
                Token::Mark(b'(') => self.nested(Self::skip_parentheses)?,
                Token::End => return Err(self.expected("`)`")),
                _ => drop(self.advance()?),
            }
        }
        Ok(())
    }

    fn declarator(&mut self, mut variable: Variable) -> Parsed<Variable> {
        variable.name = self.name()?.to_owned();
        if self.eat(b'<')? {
            variable.range = Some(self.count()?);
            self.expect(b'>')?;
        }
        // The scalars in the whole variable, in one row of it, and so on down to one vector.
        let mut strides = vec![variable.vector];
        let mut open = false;
        let mut dimensions = Vec::new();
        while self.eat(b'[')? {
            open |= self.at(b']');
            dimensions.push(if self.at(b']') { 1 } else { self.integer()? as usize });
            self.expect(b']')?;
        }
        for &dimension in dimensions.iter().rev() {
            strides.push(strides[strides.len() - 1].saturating_mul(dimension).min(MAX_VARIABLE_BYTES));
        }
        strides.reverse();
        let mut scalars = if open { 0 } else { strides[0] };
        if self.eat(b'=')? {
            let filled = self.initialiser(&mut variable, &strides[1..], 0)?;
            if !open && filled > scalars {
                return Err(self.error(format!("`{}` has too many initial values", variable.name)));
            }
            scalars = scalars.max(filled.next_multiple_of(variable.vector));
        }
        if scalars.saturating_mul(variable.ty.bytes()) >= MAX_VARIABLE_BYTES {
            return Err(self.error(format!("`{}` is too large", variable.name)));
        }
        variable.count = (!dimensions.is_empty()).then_some(scalars / variable.vector);
        Ok(variable)
    }

    /// Reads a value or a braced list into the elements from `index`, and gives the index after them.
    fn initialiser(&mut self, variable: &mut Variable, strides: &[usize], mut index: usize) -> Parsed<usize> {
        if variable.space == Space::Texture {
            return self.skip_braces().map(|()| 0);
        }
        if !self.eat(b'{')? {
            return self.initial_value(variable, index).map(|()| index + 1);
        }
        while !self.eat(b'}')? {
            let (stride, inner) = strides.split_first().unwrap_or((&1, &[]));
            let row_end = if self.at(b'{') { index + stride } else { index };
            index = self.nested(|lexer| lexer.initialiser(variable, inner, index))?.max(row_end);
            if index >= MAX_VARIABLE_BYTES {
                return Err(self.error(format!("`{}` is too large", variable.name)));
            }
            if !self.at(b'}') {
                self.expect(b',')?;
            }
        }
        Ok(index)
    }

    fn initial_value(&mut self, variable: &mut Variable, index: usize) -> Parsed<()> {
        let at_symbol = |lexer: &Self| matches!(lexer.token, Token::Name(name) if name != "WARP_SZ");
        if at_symbol(self) {
            variable.addresses.push(self.initial_address(index, u64::MAX)?);
            return Ok(());
        }
        let mut number = self.constant()?;
        if let (Number::Int(mask @ 1..), true) = (number, self.at(b'(')) {
            self.advance()?;
            if at_symbol(self) {
                variable.addresses.push(self.initial_address(index, mask)?);
                return self.expect(b')');
            }
            number = Number::Int((self.integer()? & mask) >> mask.trailing_zeros());
            self.expect(b')')?;
        }
        variable.values.push(Initial { index, bits: number.bits(variable.ty) });
        Ok(())
    }

    fn initial_address(&mut self, index: usize, mask: u64) -> Parsed<InitialAddress> {
        let mut symbol = self.name()?;
        let generic = symbol == "generic" && self.eat(b'(')?;
        if generic {
            symbol = self.name()?;
            self.expect(b')')?;
        }
        Ok(InitialAddress { index, symbol: symbol.to_owned(), offset: self.displacement()?, generic, mask })
    }
}
