//! The video instructions, which work on the bytes and half-words of a register.
//!
//! Since Volta the assembler emulates the scalar ones, and departs from the ISA's pseudo-code at the edges. These
//! follow the GPU, and refuse the saturating shifts, whose results there follow no rule.

use super::compare::Relation;
use super::{Decoded, Decoder, Problem, invalid};
use crate::code::{Op, Reduction, Reg};
use crate::math::Int;
use crate::syntax::Operand;
use crate::types::Type::*;

/// A byte, half-word or word of a register.
#[derive(Clone, Copy)]
struct Part {
    shift: u32,
    int: Int,
}

impl Part {
    fn named(selector: Option<&str>, signed: bool) -> Decoded<Part> {
        let (width, index) = match selector.map(str::as_bytes) {
            None => (32, 0),
            Some(&[b'b', index @ b'0'..=b'3']) => (8, index - b'0'),
            Some(&[b'h', index @ b'0'..=b'1']) => (16, index - b'0'),
            _ => return invalid("a selector must be .b0 to .b3, .h0 or .h1"),
        };
        Ok(Part { shift: width * u32::from(index), int: Int::new(width, signed) })
    }

    fn of(self, bits: u64) -> i128 {
        self.int.value(bits >> self.shift)
    }

    fn merge(self, value: i128, into: u64) -> u64 {
        into & !(self.int.mask << self.shift) | (value as u64 & self.int.mask) << self.shift
    }
}

#[derive(Clone, Copy)]
enum Operation {
    Simple(fn(i128, i128) -> i128),
    Compare(Relation),
}

impl Operation {
    fn apply(self, a: i128, b: i128) -> i128 {
        match self {
            Operation::Simple(function) => function(a, b),
            Operation::Compare(relation) => relation.holds(Some(a.cmp(&b))).into(),
        }
    }
}

/// An instruction's registers, with the selector on each.
struct Operands<'a> {
    to: Reg,
    from: [Reg; 4],
    selectors: [Option<&'a str>; 4],
    negated: [bool; 4],
}

impl<'a> Decoder<'a, '_> {
    fn video_operands(&mut self) -> Decoded<Operands<'a>> {
        self.arity(self.operands.len().clamp(3, 4))?;
        let (mut selectors, mut negated) = ([None; 4], [false; 4]);
        for (index, operand) in self.operands.iter_mut().enumerate() {
            if let Operand::Negated(inner) = operand {
                (*operand, negated[index]) = ((**inner).clone(), true);
            }
            if let Operand::Name { part, .. } = operand {
                selectors[index] = part.take();
            }
        }
        let (to, from) = self.shape(B32, &[B32; 3][..self.operands.len() - 1])?;
        Ok(Operands { to, from, selectors, negated })
    }

    /// Whether the result and the two sources are signed.
    fn video_signs(&mut self) -> Decoded<[bool; 3]> {
        let result = !self.opcode.starts_with("vset") && self.ty("u32 s32")? == S32;
        Ok([result, self.ty("u32 s32")? == S32, self.ty("u32 s32")? == S32])
    }

    fn video_operation(&mut self) -> Decoded<Operation> {
        Ok(Operation::Simple(match self.opcode.trim_end_matches(['2', '4']) {
            "vset" => return self.relation().map(Operation::Compare),
            "vadd" => |a, b| a + b,
            "vsub" => |a, b| a - b,
            "vabsdiff" => |a, b| (a - b).abs(),
            "vavrg" => |a, b| (a + b + i128::from(a + b >= 0)) >> 1,
            "vmin" => i128::min,
            "vmax" => i128::max,
            shift => match (shift, self.need_any("clamp wrap")?) {
                ("vshl", "clamp") => |a, b| a << b.clamp(0, 32),
                ("vshl", _) => |a, b| a << (b & 31),
                (_, "clamp") => |a, b| a >> b.clamp(0, 32),
                _ => |a, b| a >> (b & 31),
            },
        }))
    }

    pub fn video_scalar(&mut self) -> Decoded {
        let (signs, operation) = (self.video_signs()?, self.video_operation()?);
        let (saturate, secondary) = (self.take("sat"), self.pick(&Reduction::NAMES[..3]));
        let Operands { to, from, selectors, .. } = self.video_operands()?;
        let [result, left, right] = [0, 1, 2].map(|index| Part::named(selectors[index], signs[index]));
        let (result, left, right) = (result?, left?, right?);
        let merges = selectors[0].is_some();
        if saturate && (self.opcode == "vshl" || (self.opcode == "vshr" && merges)) {
            return Err(Problem::Unsupported(None));
        }
        let word = Int::new(32, if self.opcode == "vset" { signs[1] } else { signs[0] });
        let whole = Int::new(64, word.sign != 0);
        let run = move |[a, b, c, _]: [u64; 4]| {
            let value = match operation.apply(left.of(a), right.of(b)) {
                value if !saturate => value,
                value if merges => result.int.saturate((value as u64).into()),
                value if word.sign == 0 => value.max(0),
                value => word.saturate(value),
            };
            match secondary {
                Some(reduction) => reduction.apply(whole, value as u64, word.extend(c)),
                None if (result.shift, result.int.mask) == (16, 0xffff) => result.merge(value >> 16, c),
                None => result.merge(value, c),
            }
        };
        self.emit(Op::Lanes { run: Box::new(run), to, from });
        Ok(())
    }

    pub fn video_mad(&mut self) -> Decoded {
        let (signs, plus_one, saturate) = (self.video_signs()?, self.take("po"), self.take("sat"));
        let scale = self.pick(&[("shr7", 7), ("shr15", 15)]).unwrap_or(0);
        let Operands { to, from, selectors, negated } = self.video_operands()?;
        let (left, right) = (Part::named(selectors[1], signs[1])?, Part::named(selectors[2], signs[2])?);
        let (negate_product, negate_addend) = (negated[1] != negated[2], negated[3]);
        let signed = signs[1] || signs[2] || negate_product || negate_addend;
        let (word, whole) = (Int::new(32, signed), Int::new(64, signed));
        let run = move |[a, b, c, _]: [u64; 4]| {
            let [a, b, c] = [left.of(a) as i32, right.of(b) as i32, c as i32].map(i64::from);
            let sum = if negate_product { -a * b } else { a * b } + if negate_addend { -c } else { c };
            let value = i128::from((whole.value((sum + i64::from(plus_one)) as u64) >> scale) as i64);
            (if saturate { word.saturate(value) } else { value }) as u64
        };
        self.emit(Op::Lanes { run: Box::new(run), to, from });
        Ok(())
    }

    /// The forms with `count` results in one register.
    pub fn video_packed(&mut self, count: u32) -> Decoded {
        let (signs, operation) = (self.video_signs()?, self.video_operation()?);
        let (saturate, accumulate, width) = (self.take("sat"), self.take("add"), 32 / count);
        let Operands { to, from, selectors, .. } = self.video_operands()?;
        // The parts that a selector such as `.b3210` names, lowest first, among those of both sources.
        let parts = |operand: usize, first: u32| -> Decoded<Vec<Part>> {
            let part = |index| Part { shift: index * width, int: Int::new(width, signs[operand]) };
            let Some(selector) = selectors[operand] else { return Ok((first..first + count).map(part).collect()) };
            let limit = if operand == 0 { count } else { 2 * count };
            let parts: Option<Vec<_>> = selector.chars().skip(1).map(|digit| digit.to_digit(limit).map(part)).collect();
            match parts.filter(|parts| operand == 0 || parts.len() == count as usize) {
                Some(parts) => Ok(parts.into_iter().rev().collect()),
                None => invalid(format!("`.{selector:.80}` is not a selector here")),
            }
        };
        let (results, left, right) = (parts(0, 0)?, parts(1, 0)?, parts(2, count)?);
        let run = move |[a, b, c, _]: [u64; 4]| {
            let both = b << 32 | a & 0xffff_ffff;
            results.iter().fold(c, |total, result| {
                let index = (result.shift / width) as usize;
                let value = operation.apply(left[index].of(both), right[index].of(both));
                let value = if saturate { result.int.saturate(value) } else { value };
                if accumulate { total.wrapping_add(value as u64) } else { result.merge(value, total) }
            })
        };
        self.emit(Op::Lanes { run: Box::new(run), to, from });
        Ok(())
    }
}
