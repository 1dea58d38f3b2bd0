//! Logic, shifts and bit fields.

use super::instruction::rows;
use super::{Decoded, Decoder};
use crate::code::{Op, Reg};
use crate::math::Int;
use crate::typed::{Narrow, Wide};
use crate::types::Type::*;

/// The lowest `count` bits.
fn ones(count: u64) -> u64 {
    if count >= 64 { u64::MAX } else { (1 << count) - 1 }
}

impl Decoder<'_, '_> {
    pub fn logic(&mut self) -> Decoded {
        let ty = self.ty("pred b16 b32 b64")?;
        let mask = Int::of(ty).mask;
        match self.opcode {
            "and" => self.typed(ty, &[ty; 2], Narrow::And, Wide::And),
            "or" => self.typed(ty, &[ty; 2], Narrow::Or, Wide::Or),
            "xor" => self.typed(ty, &[ty; 2], Narrow::Xor, Wide::Xor),
            "not" => {
                let ((to, [a, ..]), ones) = (self.shape(ty, &[ty])?, self.linker.constant(u64::MAX));
                self.emit_typed(ty, (Narrow::Xor, Wide::Xor), to, [a, ones, Reg::ZERO]);
                Ok(())
            }
            _ => self.compute(ty, &[ty], Box::new(move |[a, ..]| (a & mask == 0).into())),
        }
    }

    pub fn lop3(&mut self) -> Decoded {
        let (combine, table) = (self.take_any("and or"), self.literal(4)?);
        self.ty("b32")?;
        self.arity(if combine.is_some() { 6 } else { 5 })?;
        let from = [self.source(1, B32)?, self.source(2, B32)?, self.source(3, B32)?, Reg::ZERO];
        let run = move |[a, b, c, _]: [u64; 4]| {
            let term = |row: u64| {
                [(4, a), (2, b), (1, c)].iter().fold(!0, |all, &(bit, x)| all & if row & bit != 0 { x } else { !x })
            };
            (0..8).filter(|row| table >> row & 1 == 1).fold(0, |any, row| any | term(row))
        };
        let [to, predicate] = self.destination_pair(B32)?;
        self.emit(Op::Lanes { run: Box::new(run), to, from });
        if let Some(both) = combine.map(|word| word == "and") {
            let from = [to, self.source(5, Pred)?, Reg::ZERO, Reg::ZERO];
            let run = move |[d, q, ..]: [u64; 4]| {
                if both { u64::from(d as u32 != 0) & q } else { u64::from(d as u32 != 0) | q }
            };
            self.emit(Op::Lanes { run: Box::new(run), to: predicate, from });
        }
        Ok(())
    }

    pub fn shift(&mut self) -> Decoded {
        let ty = self.ty(if self.opcode == "shl" { "b16 b32 b64" } else { "b16 b32 b64 u16 u32 u64 s16 s32 s64" })?;
        let int = Int::of(ty);
        let run = match self.opcode {
            "shl" => return self.typed(ty, &[ty, U32], Narrow::ShiftLeft, Wide::ShiftLeft),
            _ if matches!(ty, S32 | S64) => return self.typed(ty, &[ty, U32], Narrow::ShiftSigned, Wide::ShiftSigned),
            _ if ty.bits() >= 32 => return self.typed(ty, &[ty, U32], Narrow::ShiftUnsigned, Wide::ShiftUnsigned),
            _ if ty.is_signed() => rows(move |a, b, _| (int.extend(a) as i64 >> (b as u32).min(63)) as u64),
            _ => rows(move |a, b, _| (a & int.mask).unbounded_shr(b as u32)),
        };
        self.compute_rows(ty, &[ty, U32], run)
    }

    pub fn funnel_shift(&mut self) -> Decoded {
        let (left, clamp) = (self.need_any("l r")? == "l", self.need_any("clamp wrap")? == "clamp");
        let ty = self.ty("b32")?;
        let run = rows(move |a, b, c| {
            let (both, amount) = (b << 32 | a & 0xffff_ffff, if clamp { (c as u32).min(32) } else { c as u32 & 31 });
            both >> if left { 32 - amount } else { amount }
        });
        self.compute_rows(ty, &[ty; 3], run)
    }

    pub fn count_bits(&mut self) -> Decoded {
        let ty = self.ty(if self.opcode == "bfind" { "u32 u64 s32 s64" } else { "b32 b64" })?;
        let (int, spare) = (Int::of(ty), 64 - ty.bits());
        match self.opcode {
            "popc" => self.compute(U32, &[ty], Box::new(move |[a, ..]| (a & int.mask).count_ones().into())),
            "clz" => self.compute(U32, &[ty], Box::new(move |[a, ..]| ((a & int.mask).leading_zeros() - spare).into())),
            "brev" => self.compute(ty, &[ty], Box::new(move |[a, ..]| a.reverse_bits() >> spare)),
            _ => {
                let as_shift = self.take("shiftamt");
                let run = move |[a, ..]: [u64; 4]| match ((if a & int.sign != 0 { !a } else { a }) & int.mask)
                    .checked_ilog2()
                {
                    None => u64::MAX,
                    Some(position) if as_shift => (63 - spare - position).into(),
                    Some(position) => position.into(),
                };
                self.compute(U32, &[ty], Box::new(run))
            }
        }
    }

    pub fn bit_field(&mut self) -> Decoded {
        if self.opcode == "bfi" {
            let ty = self.ty("b32 b64")?;
            let run = |[field, base, start, length]: [u64; 4]| {
                let place = |bits: u64| bits.unbounded_shl(start as u32 & 0xff);
                base & !place(ones(length & 0xff)) | place(field & ones(length & 0xff))
            };
            return self.compute(ty, &[ty, ty, U32, U32], Box::new(run));
        }
        let ty = self.ty("u32 u64 s32 s64")?;
        let int = Int::of(ty);
        let run = move |[a, start, length, _]: [u64; 4]| match length as u32 & 0xff {
            0 => 0,
            length => Int::new(length, int.sign != 0).extend((int.value(a) >> (start & 0xff).min(127)) as u64),
        };
        self.compute(ty, &[ty, U32, U32], Box::new(run))
    }

    pub fn bit_mask(&mut self) -> Decoded {
        let clamp = self.need_any("clamp wrap")? == "clamp";
        let limit = move |count: u64| if clamp { (count as u32).min(32) } else { count as u32 & 31 };
        if self.opcode == "bmsk" {
            let ty = self.ty("b32")?;
            return self.compute(
                ty,
                &[ty; 2],
                Box::new(move |[start, count, ..]| ones(limit(count).into()) << limit(start)),
            );
        }
        let ty = self.ty("u32 s32")?;
        let run = move |[a, count, ..]: [u64; 4]| match limit(count) {
            0 => 0,
            count => Int::new(count, ty.is_signed()).extend(a),
        };
        self.compute(ty, &[ty, U32], Box::new(run))
    }

    pub fn find_nth(&mut self) -> Decoded {
        let ty = self.ty("b32")?;
        let run = |[mask, base, offset, _]: [u64; 4]| {
            let (base, offset) = (u64::from(base as u32), offset as i32);
            let is_set = |position: &u64| *position < 32 && mask >> position & 1 == 1;
            let skipped = (offset.unsigned_abs() as usize).saturating_sub(1);
            let found = match offset {
                0 => Some(base).filter(is_set),
                1.. => (base..32).filter(is_set).nth(skipped),
                _ => (0..=base.min(31)).rev().filter(is_set).nth(skipped).filter(|_| base < 32),
            };
            found.unwrap_or(u64::MAX)
        };
        self.compute(ty, &[ty; 3], Box::new(run))
    }

    pub fn permute(&mut self) -> Decoded {
        // Each mode is four selectors of the general form.
        let mode = self.pick(&[
            ("f4e", [0x3210, 0x4321, 0x5432, 0x6543]),
            ("b4e", [0x5670, 0x6701, 0x7012, 0x0123]),
            ("rc8", [0x0000, 0x1111, 0x2222, 0x3333]),
            ("ecl", [0x3210, 0x3211, 0x3222, 0x3333]),
            ("ecr", [0x0000, 0x1110, 0x2210, 0x3210]),
            ("rc16", [0x1010, 0x3232, 0x1010, 0x3232]),
        ]);
        let ty = self.ty("b32")?;
        let run = move |[a, b, c, _]: [u64; 4]| {
            let (bytes, selectors) =
                ((b << 32 | a & 0xffff_ffff).to_le_bytes(), mode.map_or(c, |mode| mode[c as usize & 3]));
            let select = |index: usize| {
                let selector = (selectors >> (4 * index)) as usize;
                if selector & 8 == 0 { bytes[selector & 7] } else { (bytes[selector & 7] as i8 >> 7) as u8 }
            };
            u32::from_le_bytes(std::array::from_fn(select)).into()
        };
        self.compute(ty, &[ty; 3], Box::new(run))
    }
}
