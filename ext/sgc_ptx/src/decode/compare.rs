//! Comparison and selection.

use std::cmp::Ordering;

use super::instruction::rows;
use super::{Decoded, Decoder, invalid};
use crate::code::{Op, Reduction, Reg};
use crate::math::{Float, Format, Int};
use crate::typed::Test;
use crate::types::Type::{self, *};

const SELECTABLE: &str = "b16 b32 b64 u16 u32 u64 s16 s32 s64 f32 f64";
const COMPARABLE: &str = "b16 b32 b64 u16 u32 u64 s16 s32 s64 f16 f16x2 bf16 bf16x2 f32 f64";

/// The outcomes that make a comparison true: bits for less, equal, greater and unordered.
#[derive(Clone, Copy)]
pub struct Relation(u8);

impl Relation {
    #[rustfmt::skip]
    const NAMES: [(&str, u8); 18] = [
        ("lt", 1), ("eq", 2), ("le", 3), ("gt", 4), ("ne", 5), ("ge", 6), ("num", 7),
        ("nan", 8), ("ltu", 9), ("equ", 10), ("leu", 11), ("gtu", 12), ("neu", 13), ("geu", 14),
        ("lo", 1), ("ls", 3), ("hi", 4), ("hs", 6),
    ];

    pub fn holds(self, outcome: Option<Ordering>) -> bool {
        self.0 >> outcome.map_or(3, |ordering| ordering as i8 + 1) & 1 == 1
    }

    /// The step that compares two values of a type that is not packed.
    fn step(self, ty: Type, float: Float, to: Reg, a: Reg, b: Reg) -> Op {
        let less = if ty.is_signed() { Test::LessSigned } else { Test::LessUnsigned };
        // A relation that holds for unordered values is the negation of one that does not.
        let negated = if ty.is_float() { self.0 >= 8 } else { matches!(self.0, 3 | 5 | 6) };
        let (test, from) = match (ty, if negated { !self.0 & 7 } else { self.0 }) {
            _ if ty.bits() < 32 || float.flush => (None, [a, b]),
            (F32 | F64, 1) => (Some(Test::FloatLess), [a, b]),
            (F32 | F64, 2) => (Some(Test::FloatEqual), [a, b]),
            (F32 | F64, 3) => (Some(Test::FloatAtMost), [a, b]),
            (F32 | F64, 4) => (Some(Test::FloatLess), [b, a]),
            (F32 | F64, 6) => (Some(Test::FloatAtMost), [b, a]),
            (F32 | F64, _) => (None, [a, b]),
            (_, 1) => (Some(less), [a, b]),
            (_, 2) => (Some(Test::Equal), [a, b]),
            (_, 4) => (Some(less), [b, a]),
            _ => (None, [a, b]),
        };
        let int = Int::of(ty);
        let run = match test {
            Some(test) => return Op::Compare { test, wide: ty.bits() == 64, negated, to, from },
            None if ty.is_float() => {
                rows(move |a, b, _| self.holds(float.value(a).partial_cmp(&float.value(b))).into())
            }
            None => rows(move |a, b, _| self.holds(Some(int.key(a).cmp(&int.key(b)))).into()),
        };
        Op::Rows { run, to, from: [a, b, b] }
    }
}

impl Decoder<'_, '_> {
    pub fn relation(&mut self) -> Decoded<Relation> {
        self.pick(&Relation::NAMES).map_or_else(|| invalid("needs a comparison such as .lt"), |bits| Ok(Relation(bits)))
    }

    pub fn compare(&mut self) -> Decoded {
        let (relation, combine) = (self.relation()?, self.pick(&Reduction::NAMES[3..]));
        let result = if self.opcode == "set" { self.ty("u16 s16 u32 s32 f16 f16x2 bf16 bf16x2 f32")? } else { Pred };
        let ty = self.ty(COMPARABLE)?;
        let (float, packed) = (self.flushing(ty), ty != ty.element());
        self.arity(3 + usize::from(combine.is_some()))?;
        let (a, b) = (self.source(1, ty)?, self.source(2, ty)?);
        let c = if combine.is_some() { self.source(3, Pred)? } else { Reg::ZERO };
        let [to, second] = self.destination_pair(result)?;
        let plain = result == Pred && combine.is_none() && second == Reg::SINK;
        let low = if plain { to } else { self.temporary() };
        self.emit(relation.step(ty.element(), float, low, a, b));
        if plain {
            return Ok(());
        }

        // The second outcome is that of the upper halves, or else the opposite of the first.
        let other = move |[a, b, low, _]: [u64; 4]| match packed {
            true => relation.holds(float.value(a >> 16).partial_cmp(&float.value(b >> 16))).into(),
            false => !low,
        };
        let other = self.intermediate([a, b, low, low], Box::new(other));
        let combined =
            move |outcome: u64, c: u64| combine.unwrap_or(Reduction::Or).apply(Int::of(Pred), outcome, c) & 1;
        let truth = if result.is_float() { Format::of(result).one() } else { u64::MAX };
        let value = move |[low, high, c, _]: [u64; 4]| match packed && result != Pred {
            true => (combined(low, c) * (truth & 0xffff)) | (combined(high, c) * truth) << 16,
            false => combined(low, c) * truth,
        };
        let from = [low, other, c, c];
        let other = self.intermediate(from, Box::new(move |[_, other, c, _]| combined(other, c)));
        self.emit(Op::Lanes { run: Box::new(value), to, from });
        self.emit(Op::Move { to: second, from: other });
        Ok(())
    }

    pub fn select(&mut self) -> Decoded {
        let ty = self.ty(SELECTABLE)?;
        if self.opcode == "slct" {
            let by = self.ty("s32 f32")?;
            let float = self.flushing(by);
            let first = move |c| if by == S32 { c as i32 >= 0 } else { float.value(c) >= 0.0 };
            return self.compute(ty, &[ty, ty, by], Box::new(move |[a, b, c, _]| if first(c) { a } else { b }));
        }
        let (to, [a, b, c, _]) = self.shape(ty, &[ty, ty, Pred])?;
        for choice in [a, b].into_iter().filter(|choice| !choice.is_constant()) {
            self.reads[choice.index()].as_choice += 1;
        }
        self.emit(Op::Select { to, from: [a, b, c] });
        Ok(())
    }
}
