//! Tokens, with one of look-ahead.

use std::fmt;

use super::{MAX_NESTING, Number, ParseError, Parsed};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Token<'a> {
    Name(&'a str),
    /// A directive or modifier, without its dot.
    Dot(&'a str),
    Number(Number),
    Text(&'a str),
    Mark(u8),
    End,
}

impl fmt::Display for Token<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Token::Name(name) => write!(f, "`{name:.80}`"),
            Token::Dot(name) => write!(f, "`.{name:.80}`"),
            Token::Number(_) => f.write_str("a number"),
            Token::Text(_) => f.write_str("a string"),
            Token::Mark(mark) => write!(f, "`{}`", *mark as char),
            Token::End => f.write_str("the end of the text"),
        }
    }
}

/// A place in the text from which lexing can resume.
#[derive(Clone, Copy, Debug)]
pub struct Bookmark {
    offset: usize,
    line: u32,
}

#[derive(Clone)]
pub struct Lexer<'a> {
    text: &'a str,
    cursor: Bookmark,
    token_start: Bookmark,
    depth: usize,
    pub(super) token: Token<'a>,
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$'
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str) -> Parsed<Self> {
        Self::resume(text, Bookmark { offset: 0, line: 1 })
    }

    pub fn resume(text: &'a str, at: Bookmark) -> Parsed<Self> {
        let mut lexer = Lexer { text, cursor: at, token_start: at, depth: 0, token: Token::End };
        lexer.advance()?;
        Ok(lexer)
    }

    pub(super) fn bookmark(&self) -> Bookmark {
        self.token_start
    }

    pub fn line(&self) -> u32 {
        self.token_start.line
    }

    pub(super) fn error(&self, message: impl Into<String>) -> ParseError {
        ParseError { line: self.line(), message: message.into() }
    }

    pub(super) fn expected(&self, what: &str) -> ParseError {
        self.error(format!("expected {what}, found {}", self.token))
    }

    /// Moves on, and gives the token that was current.
    pub(super) fn advance(&mut self) -> Parsed<Token<'a>> {
        self.skip_blanks()?;
        self.token_start = self.cursor;
        let next = self.scan()?;
        Ok(std::mem::replace(&mut self.token, next))
    }

    pub(super) fn at(&self, mark: u8) -> bool {
        self.token == Token::Mark(mark)
    }

    pub(super) fn eat(&mut self, mark: u8) -> Parsed<bool> {
        Ok(self.at(mark) && self.advance().map(|_| true)?)
    }

    pub(super) fn expect(&mut self, mark: u8) -> Parsed<()> {
        if self.eat(mark)? { Ok(()) } else { Err(self.expected(&format!("`{}`", mark as char))) }
    }

    pub(super) fn name(&mut self) -> Parsed<&'a str> {
        let Token::Name(name) = self.token else { return Err(self.expected("a name")) };
        self.advance().map(|_| name)
    }

    /// A plain integer that fits 32 bits.
    pub(super) fn count(&mut self) -> Parsed<u32> {
        let Token::Number(Number::Int(value @ 0..=0xffff_ffff)) = self.token else {
            return Err(self.expected("a 32-bit integer"));
        };
        self.advance().map(|_| value as u32)
    }

    /// Runs a recursive rule, within the limit on nesting.
    pub(super) fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.deepen()?;
        let result = rule(self);
        self.depth -= 1;
        result
    }

    fn deepen(&mut self) -> Parsed<()> {
        self.depth += 1;
        if self.depth > MAX_NESTING {
            return Err(self.error(format!("nested more than {MAX_NESTING} deep")));
        }
        Ok(())
    }

    /// Skips from `{` to its `}`.
    pub(super) fn skip_braces(&mut self) -> Parsed<()> {
        let (outside, line) = (self.depth, self.line());
        self.expect(b'{')?;
        self.deepen()?;
        while self.depth > outside {
            match self.token {
                Token::Mark(b'{') => self.deepen()?,
                Token::Mark(b'}') => self.depth -= 1,
                Token::End => return Err(self.error(format!("the `{{` of line {line} is never closed"))),
                _ => {}
            }
            self.advance()?;
        }
        Ok(())
    }

    /// Skips past the next `;`.
    pub(super) fn skip_statement(&mut self) -> Parsed<()> {
        while !self.at(b';') && self.token != Token::End {
            self.advance()?;
        }
        self.expect(b';')
    }

    fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.cursor.offset..]
    }

    fn take_while(&mut self, accept: impl Fn(u8) -> bool) {
        self.cursor.offset += self.rest().iter().take_while(|&&byte| accept(byte)).count();
    }

    fn skip_blanks(&mut self) -> Parsed<()> {
        loop {
            match self.rest() {
                [b'\n', ..] => self.cursor = Bookmark { offset: self.cursor.offset + 1, line: self.cursor.line + 1 },
                [b' ' | b'\t' | b'\r' | 0x0c, ..] => self.cursor.offset += 1,
                // Besides comments: the preprocessor's line markers, and the first compilers' debugging data.
                [b'/', b'/', ..] | [b'#', ..] | [b'@', b'@', ..] => self.take_while(|byte| byte != b'\n'),
                [b'/', b'*', inside @ ..] => {
                    let Some(length) = inside.windows(2).position(|pair| pair == b"*/") else {
                        return Err(ParseError { line: self.cursor.line, message: "a comment is never closed".into() });
                    };
                    self.cursor.line += inside[..length].iter().filter(|&&byte| byte == b'\n').count() as u32;
                    self.cursor.offset += length + 4;
                }
                _ => return Ok(()),
            }
        }
    }

    fn scan(&mut self) -> Parsed<Token<'a>> {
        let start = self.cursor.offset;
        match *self.rest() {
            [] => Ok(Token::End),
            [b'0'..=b'9', ..] => self.scan_number(),
            [b'.', b'0'..=b'9', next, ..] if !matches!(next, b'd' | b'x') && !self.follows_name() => self.scan_number(),
            [b'.', next, ..] if is_name_byte(next) => {
                self.cursor.offset += 1;
                self.take_while(is_name_byte);
                while self.rest().starts_with(b"::") {
                    self.cursor.offset += 2;
                    self.take_while(is_name_byte);
                }
                Ok(Token::Dot(&self.text[start + 1..self.cursor.offset]))
            }
            [first, ref rest @ ..]
                if is_name_byte(first) || (first == b'%' && rest.first().is_some_and(|&next| is_name_byte(next))) =>
            {
                self.cursor.offset += 1;
                self.take_while(is_name_byte);
                Ok(Token::Name(&self.text[start..self.cursor.offset]))
            }
            [b'"', ..] => self.scan_text(),
            [mark, ..] if mark.is_ascii_punctuation() => {
                self.cursor.offset += 1;
                Ok(Token::Mark(mark))
            }
            _ => {
                let found = self.text[start..].chars().next().unwrap_or_default();
                Err(self.error(format!("unexpected character U+{:04X}", found as u32)))
            }
        }
    }

    fn follows_name(&self) -> bool {
        self.text.as_bytes()[..self.cursor.offset].last().is_some_and(|&byte| is_name_byte(byte))
    }

    fn scan_text(&mut self) -> Parsed<Token<'a>> {
        self.cursor.offset += 1;
        let start = self.cursor.offset;
        loop {
            match self.rest() {
                [b'"', ..] => break,
                [] | [b'\n', ..] => return Err(self.error("a string is never closed")),
                [b'\\', b'"' | b'\\', ..] => self.cursor.offset += 2,
                _ => self.cursor.offset += 1,
            }
        }
        self.cursor.offset += 1;
        Ok(Token::Text(&self.text[start..self.cursor.offset - 1]))
    }

    fn scan_number(&mut self) -> Parsed<Token<'a>> {
        let start = self.cursor.offset;
        let decimal = !matches!(self.rest(), [b'0', b'x' | b'X' | b'f' | b'F' | b'd' | b'D', ..]);
        self.take_while(|byte| byte.is_ascii_alphanumeric() || byte == b'.');
        if decimal && self.text[..self.cursor.offset].ends_with(['e', 'E']) && matches!(self.rest(), [b'+' | b'-', ..])
        {
            self.cursor.offset += 1;
            self.take_while(|byte| byte.is_ascii_digit());
        }
        let literal = &self.text[start..self.cursor.offset];
        Number::parse(literal).map(Token::Number).ok_or_else(|| self.error(format!("`{literal:.80}` is not a number")))
    }
}
