//! Literals and constant expressions.

use super::Parsed;
use super::lexer::{Lexer, Token};
use crate::Type;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Int(u64),
    /// The exact bits of a single, as in `0f3F800000`.
    Single(u32),
    Double(f64),
}

impl Number {
    pub(super) fn parse(literal: &str) -> Option<Number> {
        let integer = |digits: &str, radix| {
            u64::from_str_radix(digits.strip_suffix('U').unwrap_or(digits), radix).ok().map(Number::Int)
        };
        match literal.split_at_checked(2) {
            Some(("0x" | "0X", digits)) => integer(digits, 16),
            Some(("0b" | "0B", digits)) => integer(digits, 2),
            Some(("0f" | "0F", digits)) if digits.len() == 8 => {
                u32::from_str_radix(digits, 16).ok().map(Number::Single)
            }
            Some(("0d" | "0D", digits)) if digits.len() == 16 => {
                u64::from_str_radix(digits, 16).ok().map(|bits| Number::Double(f64::from_bits(bits)))
            }
            _ if literal.contains(['.', 'e', 'E']) => literal.parse().ok().map(Number::Double),
            _ => integer(literal, if literal.starts_with('0') { 8 } else { 10 }),
        }
    }

    fn to_f64(self) -> f64 {
        match self {
            Number::Int(value) => value as i64 as f64,
            Number::Single(bits) => f32::from_bits(bits).into(),
            Number::Double(value) => value,
        }
    }

    /// The bits that stand for this number in an operand or variable of the given type.
    pub fn bits(self, ty: Type) -> u64 {
        match (self, ty) {
            (Number::Int(value), Type::Pred) => (value != 0).into(),
            (Number::Single(bits), Type::F32 | Type::B32 | Type::U32 | Type::S32) => bits.into(),
            (_, Type::F32) | (Number::Double(_), Type::B32) => (self.to_f64() as f32).to_bits().into(),
            (Number::Int(value), _) if ty != Type::F64 => value,
            (_, Type::F16) => half::f16::from_f64(self.to_f64()).to_bits().into(),
            (_, Type::Bf16) => half::bf16::from_f64(self.to_f64()).to_bits().into(),
            _ => self.to_f64().to_bits(),
        }
    }

    fn negated(self) -> Number {
        match self {
            Number::Int(value) => Number::Int(value.wrapping_neg()),
            Number::Single(bits) => Number::Single(bits ^ (1 << 31)),
            Number::Double(value) => Number::Double(-value),
        }
    }
}

/// C's binary operators with their precedence; longer spellings come first.
const OPERATORS: [(&str, u8); 18] = [
    ("||", 1),
    ("&&", 2),
    ("==", 6),
    ("!=", 6),
    ("<=", 7),
    (">=", 7),
    ("<<", 8),
    (">>", 8),
    ("|", 3),
    ("^", 4),
    ("&", 5),
    ("<", 7),
    (">", 7),
    ("+", 9),
    ("-", 9),
    ("*", 10),
    ("/", 10),
    ("%", 10),
];

fn apply(operator: &str, left: Number, right: Number) -> Option<Number> {
    let (Number::Int(a), Number::Int(b)) = (left, right) else {
        let (a, b) = (left.to_f64(), right.to_f64());
        return Some(Number::Double(match operator {
            "+" => a + b,
            "-" => a - b,
            "*" => a * b,
            "/" => a / b,
            _ => return None,
        }));
    };
    let (a, b) = (a as i64, b as i64);
    let value = match operator {
        "||" => (a != 0 || b != 0).into(),
        "&&" => (a != 0 && b != 0).into(),
        "==" => (a == b).into(),
        "!=" => (a != b).into(),
        "<=" => (a <= b).into(),
        ">=" => (a >= b).into(),
        "<" => (a < b).into(),
        ">" => (a > b).into(),
        "<<" => a.wrapping_shl(b as u32),
        ">>" => a.wrapping_shr(b as u32),
        "|" => a | b,
        "^" => a ^ b,
        "&" => a & b,
        "+" => a.wrapping_add(b),
        "-" => a.wrapping_sub(b),
        "*" => a.wrapping_mul(b),
        "/" => a.checked_div(b)?,
        _ => a.checked_rem(b)?,
    };
    Some(Number::Int(value as u64))
}

impl Lexer<'_> {
    pub(super) fn constant(&mut self) -> Parsed<Number> {
        let condition = self.binary(1)?;
        if !self.eat(b'?')? {
            return Ok(condition);
        }
        let if_true = self.nested(Self::constant)?;
        self.expect(b':')?;
        let if_false = self.nested(Self::constant)?;
        Ok(if condition == Number::Int(0) { if_false } else { if_true })
    }

    pub(super) fn integer(&mut self) -> Parsed<u64> {
        match self.constant()? {
            Number::Int(value) => Ok(value),
            _ => Err(self.error("expected an integer, found a floating-point number")),
        }
    }

    /// The `+4` or `-4` that may follow a name.
    pub(super) fn displacement(&mut self) -> Parsed<u64> {
        if self.at(b'+') || self.at(b'-') { self.integer() } else { Ok(0) }
    }

    fn operator(&self) -> Parsed<Option<(&'static str, u8)>> {
        let Token::Mark(first) = self.token else { return Ok(None) };
        if matches!(first, b',' | b';' | b']' | b'}') {
            return Ok(None);
        }
        let mut ahead = self.clone();
        ahead.advance()?;
        Ok(OPERATORS.into_iter().find(|(spelling, _)| match *spelling.as_bytes() {
            [a, b] => a == first && ahead.at(b),
            ref single => single == [first],
        }))
    }

    fn binary(&mut self, lowest: u8) -> Parsed<Number> {
        let mut left = self.unary()?;
        while let Some((operator, precedence)) = self.operator()?.filter(|found| found.1 >= lowest) {
            for _ in 0..operator.len() {
                self.advance()?;
            }
            let right = self.binary(precedence + 1)?;
            left = apply(operator, left, right).ok_or_else(|| self.error(format!("`{operator}` has no value here")))?;
        }
        Ok(left)
    }

    fn unary(&mut self) -> Parsed<Number> {
        let token = self.token;
        match token {
            Token::Number(number) => self.advance().map(|_| number),
            Token::Name("WARP_SZ") => self.advance().map(|_| Number::Int(32)),
            Token::Mark(b'(') => {
                self.advance()?;
                if matches!(self.token, Token::Dot("s64" | "u64")) {
                    self.advance()?;
                    self.expect(b')')?;
                    return self.nested(Self::unary);
                }
                let value = self.nested(Self::constant)?;
                self.expect(b')').map(|()| value)
            }
            Token::Mark(sign @ (b'+' | b'-' | b'~' | b'!')) => {
                self.advance()?;
                match (sign, self.nested(Self::unary)?) {
                    (b'+', value) => Ok(value),
                    (b'-', value) => Ok(value.negated()),
                    (b'~', Number::Int(value)) => Ok(Number::Int(!value)),
                    (_, Number::Int(value)) => Ok(Number::Int((value == 0).into())),
                    _ => Err(self.error(format!("{token} needs an integer"))),
                }
            }
            _ => Err(self.expected("a value")),
        }
    }
}
