//! The statements of a function's body.

use smallvec::SmallVec;

use super::lexer::{Lexer, Token};
use super::{Linkage, Number, Parsed, Variable};

/// A place in the CUDA source, as `.loc` gives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Position {
    pub file: u32,
    pub line: u32,
    pub column: u32,
}

#[derive(Debug)]
pub enum Statement<'a> {
    Open,
    Close,
    Label(&'a str),
    Declaration(Vec<Variable>),
    Location {
        at: Position,
        inlined_at: Option<Position>,
    },
    BranchTargets(&'a str, Vec<&'a str>),
    Instruction(Instruction<'a>),
    /// A hint or prototype that execution has no use for.
    Ignored,
}

#[derive(Debug)]
pub struct Instruction<'a> {
    pub guard: Option<Operand<'a>>,
    pub opcode: &'a str,
    pub modifiers: SmallVec<[&'a str; 6]>,
    pub operands: Vec<Operand<'a>>,
}

#[derive(Clone, Debug)]
pub enum Operand<'a> {
    /// A register, variable, label or function. `part` is the `x` of `%tid.x`, or the `b0` of `%r1.b0`.
    Name {
        name: &'a str,
        part: Option<&'a str>,
        offset: u64,
    },
    Number(Number),
    /// `!p` or, in a video instruction, `-a`.
    Negated(Box<Operand<'a>>),
    /// `d|p`
    Pair(Box<[Operand<'a>; 2]>),
    /// `{a, b}` or `(a, b)`
    List(Vec<Operand<'a>>),
    /// `[a+4]` or `[texture, {x}]`
    Address(Vec<Operand<'a>>),
    /// `array[4]` or `array[i]`
    Element(&'a str, Box<Operand<'a>>),
}

impl<'a> Lexer<'a> {
    pub fn statement(&mut self) -> Parsed<Statement<'a>> {
        if self.at_variable() {
            return self.variables(Linkage::Local).map(Statement::Declaration);
        }
        let unexpected = self.clone();
        match self.advance()? {
            Token::Mark(b'{') => Ok(Statement::Open),
            Token::Mark(b'}') => Ok(Statement::Close),
            Token::Mark(b';') => Ok(Statement::Ignored),
            Token::Dot("extern") => self.variables(Linkage::External).map(Statement::Declaration),
            Token::Dot("loc") => self.location(),
            Token::Dot("file") => self.file().map(|_| Statement::Ignored),
            Token::Dot("pragma") => self.skip_statement().map(|()| Statement::Ignored),
            Token::Mark(b'@') => {
                let guard = self.simple_operand()?;
                let opcode = self.name()?;
                self.instruction(Some(guard), opcode)
            }
            Token::Name(name) if self.eat(b':')? => self.labelled(name),
            Token::Name(opcode) => self.instruction(None, opcode),
            _ => Err(unexpected.expected("an instruction")),
        }
    }

    fn labelled(&mut self, label: &'a str) -> Parsed<Statement<'a>> {
        match self.token {
            Token::Dot("callprototype" | "calltargets") => self.skip_statement().map(|()| Statement::Ignored),
            Token::Dot("branchtargets") => {
                self.advance()?;
                let mut targets = vec![self.name()?];
                while self.eat(b',')? {
                    targets.push(self.name()?);
                }
                self.expect(b';').map(|()| Statement::BranchTargets(label, targets))
            }
            _ => Ok(Statement::Label(label)),
        }
    }

    fn position(&mut self) -> Parsed<Position> {
        Ok(Position { file: self.count()?, line: self.count()?, column: self.count()? })
    }

    fn location(&mut self) -> Parsed<Statement<'a>> {
        let (at, mut inlined_at) = (self.position()?, None);
        while self.eat(b',')? {
            if self.name()? == "inlined_at" {
                inlined_at = Some(self.position()?);
            } else {
                self.advance()?;
                self.displacement()?;
            }
        }
        Ok(Statement::Location { at, inlined_at })
    }

    fn instruction(&mut self, guard: Option<Operand<'a>>, opcode: &'a str) -> Parsed<Statement<'a>> {
        let mut modifiers = SmallVec::new();
        while let Token::Dot(modifier) = self.token {
            if modifiers.len() == 32 {
                return Err(self.error("too many modifiers"));
            }
            modifiers.push(modifier);
            self.advance()?;
        }
        let operands = self.operands(b';')?;
        Ok(Statement::Instruction(Instruction { guard, opcode, modifiers, operands }))
    }

    fn operands(&mut self, closer: u8) -> Parsed<Vec<Operand<'a>>> {
        let mut operands = Vec::new();
        while !self.eat(closer)? {
            if !operands.is_empty() && !self.eat(b',')? {
                return Err(self.expected(&format!("`,` or `{}`", closer as char)));
            }
            let mut operand = self.nested(Self::simple_operand)?;
            if self.eat(b'|')? {
                operand = Operand::Pair(Box::new([operand, self.nested(Self::simple_operand)?]));
            }
            operands.push(operand);
        }
        Ok(operands)
    }

    fn simple_operand(&mut self) -> Parsed<Operand<'a>> {
        let mut ahead = self.clone();
        let first = ahead.advance()?;
        let is_name = |token| matches!(token, Token::Name(name) if name != "WARP_SZ");
        match first {
            Token::Mark(b'{') => self.advance().and_then(|_| self.operands(b'}')).map(Operand::List),
            Token::Mark(b'[') => self.advance().and_then(|_| self.operands(b']')).map(Operand::Address),
            Token::Mark(b'(') if self.clone().constant().is_err() => {
                self.advance().and_then(|_| self.operands(b')')).map(Operand::List)
            }
            Token::Mark(b'!' | b'-') if is_name(ahead.token) => {
                self.advance()?;
                Ok(Operand::Negated(Box::new(self.named_operand()?)))
            }
            _ if is_name(first) => self.named_operand(),
            _ => self.constant().map(Operand::Number),
        }
    }

    fn named_operand(&mut self) -> Parsed<Operand<'a>> {
        let name = self.name()?;
        if self.eat(b'[')? {
            let index = self.nested(Self::simple_operand)?;
            return self.expect(b']').map(|()| Operand::Element(name, Box::new(index)));
        }
        let mut part = None;
        if let Token::Dot(word) = self.token {
            part = Some(word);
            self.advance()?;
        }
        Ok(Operand::Name { name, part, offset: self.displacement()? })
    }
}
