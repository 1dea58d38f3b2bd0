//! Integer arithmetic.

use super::instruction::rows;
use super::{Decoded, Decoder, invalid};
use crate::code::{LaneFn, Op, Reg};
use crate::math::Int;
use crate::typed::{Narrow, Wide};
use crate::types::Type::{self, *};

const INTEGERS: &str = "u16 u32 u64 s16 s32 s64";

/// The upper half of a product.
fn high(int: Int, bits: u32, a: u64, b: u64) -> u64 {
    (int.value(a).wrapping_mul(int.value(b)) >> bits) as u64
}

impl Decoder<'_, '_> {
    /// The type of each half, for `.s16x2` and `.u16x2`.
    fn packed_halves(&mut self) -> Option<Int> {
        self.pick(&[("s16x2", Int::of(S16)), ("u16x2", Int::of(U16))])
    }

    fn on_halves(&mut self, half: Box<dyn Fn(u64, u64) -> u64 + Send + Sync>) -> Decoded {
        self.compute(B32, &[B32; 2], Box::new(move |[a, b, ..]| half(a, b) & 0xffff | half(a >> 16, b >> 16) << 16))
    }

    pub fn add(&mut self) -> Decoded {
        let subtract = self.opcode.starts_with("sub");
        if self.opcode == "add" && self.packed_halves().is_some() {
            return self.on_halves(Box::new(u64::wrapping_add));
        }
        let ty = self.ty(INTEGERS)?;
        let int = Int::of(ty);
        if self.opcode.ends_with('c') || self.modifiers.contains(&"cc") {
            return self.with_carry(ty, 2, subtract, Box::new(|[a, ..]| a));
        }
        if ty == S32 && self.take("sat") {
            let sign = if subtract { -1 } else { 1 };
            let sum = move |[a, b, ..]: [u64; 4]| int.saturate(int.value(a) + sign * int.value(b)) as u64;
            return self.compute(ty, &[ty; 2], Box::new(sum));
        }
        let (narrow, wide) = if subtract { (Narrow::Subtract, Wide::Subtract) } else { (Narrow::Add, Wide::Add) };
        self.typed(ty, &[ty; 2], narrow, wide)
    }

    /// `term`, plus or minus the last of the sources, with the carry flag in, out or both.
    fn with_carry(&mut self, ty: Type, sources: usize, subtract: bool, term: Box<LaneFn>) -> Decoded {
        let (to, from) = self.shape(ty, &[ty; 3][..sources])?;
        let carry_in = self.opcode.ends_with('c');
        let from = [self.intermediate(from, term), from[sources - 1], Reg::CARRY, Reg::ZERO];
        let (mask, bits) = (Int::of(ty).mask, ty.bits());
        // As in the hardware, subtraction adds the complement, and its flag is set when nothing was borrowed.
        let sum = move |[a, b, flag, _]: [u64; 4]| {
            let carry = if carry_in { flag & 1 } else { subtract.into() };
            u128::from(a & mask) + u128::from((if subtract { !b } else { b }) & mask) + u128::from(carry)
        };
        let carry_out =
            self.take("cc").then(|| self.intermediate(from, Box::new(move |all| (sum(all) >> bits) as u64)));
        self.emit(Op::Lanes { run: Box::new(move |all| sum(all) as u64), to, from });
        if let Some(from) = carry_out {
            self.emit(Op::Move { to: Reg::CARRY, from });
        }
        Ok(())
    }

    pub fn multiply(&mut self) -> Decoded {
        let (half, ty) = (self.need_any("lo hi wide")?, self.ty(INTEGERS)?);
        let (int, bits) = (Int::of(ty), ty.bits());
        let count = if self.opcode == "mul" { 2 } else { 3 };
        if count == 3 && half != "wide" && (self.opcode == "madc" || self.modifiers.contains(&"cc")) {
            let upper = half == "hi";
            let product = move |[a, b, ..]: [u64; 4]| if upper { high(int, bits, a, b) } else { a.wrapping_mul(b) };
            return self.with_carry(ty, 3, false, Box::new(product));
        }
        let sources = &[ty; 3][..count];
        match half {
            "lo" => self.typed(ty, sources, Narrow::MultiplyAdd, Wide::MultiplyAdd),
            "hi" if ty == S32 && count == 3 && self.take("sat") => {
                let run =
                    move |[a, b, c, _]: [u64; 4]| int.saturate(int.value(high(int, 32, a, b)) + int.value(c)) as u64;
                self.compute(ty, sources, Box::new(run))
            }
            "hi" if ty == S32 => self.narrow(ty, sources, Narrow::HighSigned),
            "hi" if ty == U32 => self.narrow(ty, sources, Narrow::HighUnsigned),
            "hi" => self.compute(ty, sources, Box::new(move |[a, b, c, _]| high(int, bits, a, b).wrapping_add(c))),
            _ if bits == 64 => invalid("`.wide` is for 16 and 32 bits"),
            _ if bits == 32 => {
                let (to, [a, b, c, _]) = self.shape(B64, &[ty, ty, B64][..count])?;
                self.emit(Op::Widen { signed: ty.is_signed(), to, from: [a, b, c] });
                Ok(())
            }
            _ => {
                let run = rows(move |a, b, c| int.extend(a).wrapping_mul(int.extend(b)).wrapping_add(c));
                self.compute_rows(B32, &[ty, ty, B32][..count], run)
            }
        }
    }

    pub fn multiply24(&mut self) -> Decoded {
        let shift = if self.need_any("lo hi")? == "hi" { 16 } else { 0 };
        let (ty, saturate) = (self.ty("u32 s32")?, self.take("sat"));
        let (int, narrow) = (Int::of(ty), Int::new(24, ty.is_signed()));
        let run = move |[a, b, c, _]: [u64; 4]| {
            let sum = int.value(((narrow.value(a) * narrow.value(b)) >> shift) as u64) + int.value(c);
            (if saturate { int.saturate(sum) } else { sum }) as u64
        };
        self.compute(ty, &[ty; 3][..if self.opcode == "mul24" { 2 } else { 3 }], Box::new(run))
    }

    pub fn divide(&mut self) -> Decoded {
        let (ty, remainder) = (self.ty(INTEGERS)?, self.opcode == "rem");
        let int = Int::of(ty);
        let run = move |[a, b, ..]: [u64; 4]| match (int.extend(a), int.extend(b), int.sign != 0, remainder) {
            (_, 0, ..) => u64::MAX,
            (a, b, false, false) => a / b,
            (a, b, false, true) => a % b,
            (a, b, true, false) => (a as i64).wrapping_div(b as i64) as u64,
            (a, b, true, true) => (a as i64).wrapping_rem(b as i64) as u64,
        };
        self.compute(ty, &[ty; 2], Box::new(run))
    }

    pub fn extreme(&mut self) -> Decoded {
        let (larger, relu) = (self.opcode == "max", self.take("relu"));
        let choose = move |int: Int, a, b| {
            let chosen = if (int.key(a) > int.key(b)) == larger { a } else { b };
            if relu && chosen & int.sign != 0 { 0 } else { chosen }
        };
        if let Some(int) = self.packed_halves() {
            return self.on_halves(Box::new(move |a, b| choose(int, a, b)));
        }
        let ty = self.ty(INTEGERS)?;
        let int = Int::of(ty);
        let kind = match (ty, larger, relu) {
            (S32, true, false) => Narrow::MaxSigned,
            (S32, false, false) => Narrow::MinSigned,
            (U32, true, false) => Narrow::MaxUnsigned,
            (U32, false, false) => Narrow::MinUnsigned,
            _ => return self.compute_rows(ty, &[ty; 2], rows(move |a, b, _| choose(int, a, b))),
        };
        self.narrow(ty, &[ty; 2], kind)
    }

    pub fn difference(&mut self) -> Decoded {
        let ty = self.ty(if self.opcode == "sad" { INTEGERS } else { "s16 s32 s64" })?;
        let int = Int::of(ty);
        if self.opcode == "neg" {
            let (to, [a, ..]) = self.shape(ty, &[ty])?;
            self.emit_typed(ty, (Narrow::Subtract, Wide::Subtract), to, [Reg::ZERO, a, Reg::ZERO]);
            return Ok(());
        }
        let run = move |[a, b, c, _]: [u64; 4]| int.key(a).abs_diff(int.key(b)).wrapping_add(c);
        self.compute(ty, &[ty; 3][..if self.opcode == "sad" { 3 } else { 1 }], Box::new(run))
    }

    pub fn dot_product(&mut self) -> Decoded {
        let (count, skipped) = match self.opcode {
            "dp4a" => (4, 0),
            _ => (2, if self.need_any("lo hi")? == "hi" { 16 } else { 0 }),
        };
        let width = 32 / count;
        let (left, right) = (Int::new(width, self.ty("u32 s32")? == S32), Int::new(8, self.ty("u32 s32")? == S32));
        let run = move |[a, b, c, _]: [u64; 4]| {
            let product = |i| left.extend(a >> (i * width)).wrapping_mul(right.extend(b >> (skipped + i * 8)));
            (0..count).map(product).fold(c, u64::wrapping_add)
        };
        self.compute(B32, &[B32; 3], Box::new(run))
    }
}
