//! Moves, and conversions between types and between state spaces.

use smallvec::SmallVec;

use super::float::{ROUNDINGS, f32_of};
use super::instruction::rows;
use super::operand::window;
use super::scope::Symbol;
use super::{Decoded, Decoder, invalid};
use crate::Program;
use crate::address::{self, PARAM_WINDOW};
use crate::code::{LaneFn, Op, Reg};
use crate::math::{Exact, Float, Format, Int, Minifloat, Rounding};
use crate::syntax::Operand;
use crate::typed::Narrow;
use crate::types::Space;
use crate::types::Type::{self, *};

const NUMBERS: &str = "u8 u16 u32 u64 s8 s16 s32 s64 f16 f16x2 bf16 bf16x2 f32 f64";
const TO_INTEGER: [(&str, Rounding); 4] =
    [("rni", Rounding::Nearest), ("rzi", Rounding::Zero), ("rmi", Rounding::Down), ("rpi", Rounding::Up)];

/// Between floating-point formats. A NaN keeps its sign and payload only on the way to or from a double.
fn reformat(from: Float, to: Float, integral: Option<Rounding>, bits: u64) -> u64 {
    let value = from.value(bits);
    if value.is_nan() && !to.saturate && [from.format, to.format].contains(&Format::DOUBLE) {
        let bits = if from.flush { from.nan(&[]) } else { bits };
        let fraction = (bits << (64 - from.format.fraction_bits) | 1 << 63) >> (64 - to.format.fraction_bits);
        return if bits & from.format.sign() == 0 { 0 } else { to.format.sign() } | to.format.infinity() | fraction;
    }
    to.encode(integral.map_or(value, |rounding| rounding.to_integer(value)), &[])
}

impl Decoder<'_, '_> {
    pub fn mov(&mut self) -> Decoded {
        let vector = self.take_any("v2 v4").is_some();
        let ty = self.ty("pred b16 b32 b64 u16 u32 u64 s16 s32 s64 f16 f16x2 bf16 bf16x2 f32 f64")?;
        self.arity(2)?;
        let (to, from) = (self.elements(self.operand(0)?), self.elements(self.operand(1)?));
        let part = |count: usize| match ty.bits() / count as u32 {
            8 => B8,
            16 => B16,
            _ => B32,
        };
        match (to.len(), from.len()) {
            (1, 1) => {
                let (from, to) = (self.read(&from[0], ty)?, self.write(&to[0], ty)?);
                match self.ops.last_mut() {
                    Some(Op::Special { to: fetched, .. }) if *fetched == from => *fetched = to,
                    _ => self.emit(Op::Move { to, from }),
                }
            }
            (count, given) if vector && count == given => {
                let mut copies = SmallVec::<[Reg; 4]>::new();
                for element in &from {
                    let from = [self.read(element, ty)?; 4];
                    copies.push(self.intermediate(from, Box::new(|[a, ..]| a)));
                }
                for (element, from) in to.iter().zip(copies) {
                    let to = self.write(element, ty)?;
                    self.emit(Op::Move { to, from });
                }
            }
            (1, count @ (2 | 4)) => {
                let mut parts = [Reg::ZERO; 4];
                for (register, element) in parts.iter_mut().zip(&from) {
                    *register = self.read(element, part(count))?;
                }
                let (width, mask) = (part(count).bits(), Int::of(part(count)).mask);
                let run = move |parts: [u64; 4]| parts[..count].iter().rfold(0, |all, part| all << width | part & mask);
                let to = self.write(&to[0], ty)?;
                self.emit(Op::Lanes { run: Box::new(run), to, from: parts });
            }
            (count @ (2 | 4), 1) => {
                let from = [self.read(&from[0], ty)?; 3];
                for (index, element) in to.iter().enumerate() {
                    let (to, shift) = (self.write(element, part(count))?, index as u32 * part(count).bits());
                    self.emit(Op::Rows { run: rows(move |a, _, _| a.wrapping_shr(shift)), to, from });
                }
            }
            _ => return invalid("the vectors do not match"),
        }
        Ok(())
    }

    pub fn convert_address(&mut self) -> Decoded {
        let Some(space) = self.space() else { return invalid("needs a state space") };
        if self.opcode == "isspacep" {
            return self.is_in_space(space);
        }
        let (outward, ty) = (!self.take("to"), self.ty("u32 u64")?);
        self.arity(2)?;
        let operand = self.operand(1)?;
        let names_variable = match operand {
            Operand::Name { name, .. } => !matches!(self.symbol(name)?, Symbol::Register { .. }),
            _ => matches!(operand, Operand::Element(..)),
        };
        let from = if names_variable { self.address_value(&operand, outward)? } else { self.read(&operand, ty)? };
        let to = self.destination(0, ty)?;
        let (offset, narrow) = (window(space), space == Space::Shared);
        self.emit(match space {
            Space::Const if outward && !names_variable => {
                let slots = self.linker.program.const_slots.clone();
                Op::Lanes { run: Box::new(move |[a, ..]| Program::const_to_global(&slots, a)), to, from: [from; 4] }
            }
            _ if names_variable || offset == 0 => Op::Move { to, from },
            _ => {
                let mask = if narrow && outward { u32::MAX.into() } else { u64::MAX };
                let offset = if outward { offset } else { offset.wrapping_neg() };
                Op::Rows { run: rows(move |a, _, _| (a & mask).wrapping_add(offset)), to, from: [from; 3] }
            }
        });
        Ok(())
    }

    fn is_in_space(&mut self, space: Space) -> Decoded {
        let constants = self.linker.program.const_slots.clone();
        let test = move |generic: u64| match space {
            Space::Const => {
                constants[1..].iter().any(|&start| generic.wrapping_sub(start) < address::MAX_SLOT_BYTES as u64)
            }
            Space::Global => address::window_of(generic) <= PARAM_WINDOW,
            _ => address::window_of(generic) == window(space),
        };
        self.compute(Pred, &[B32], Box::new(move |[a, ..]| test(a).into()))
    }

    pub fn convert(&mut self) -> Decoded {
        if self.take("pack") {
            return self.convert_and_pack();
        }
        if self.take("tf32") {
            return self.convert_to_tensor();
        }
        if let Some(place) = self.modifiers.iter().position(|word| matches!(*word, "e4m3x2" | "e5m2x2")) {
            return self.convert_minifloats(place);
        }
        let (to, from) = (self.ty(NUMBERS)?, self.ty(NUMBERS)?);
        let (rounding, integral) = (self.pick(&ROUNDINGS), self.pick(&TO_INTEGER));
        let (flush, saturate) = (self.flushing(F32).flush, self.take("sat"));
        let source = Float { flush: flush && from == F32 && to != F16, ..Float::of(from) };
        let target = Float {
            rounding: rounding.unwrap_or(Rounding::Nearest),
            flush: flush && to == F32,
            saturate,
            relu: self.take("relu"),
            finite: self.take("satfinite"),
            ..Float::of(to)
        };
        let (narrow, wide) = (Int::of(from), Int::of(to));
        let run: Box<LaneFn> = match (to.is_float(), from.is_float()) {
            (false, false) if saturate => Box::new(move |[a, ..]| wide.saturate(narrow.value(a)) as u64),
            (false, false) => return self.convert_integer(to, from),
            (true, false) if (to, from) == (F32, S32) && target.is_plain() => {
                return self.narrow(to, &[from], Narrow::FromSigned);
            }
            (true, false) if (to, from) == (F32, U32) && target.is_plain() => {
                return self.narrow(to, &[from], Narrow::FromUnsigned);
            }
            (false, true) if (to, from, integral) == (S32, F32, Some(Rounding::Zero)) && self.is_narrow_result()? => {
                return self.narrow(to, &[from], Narrow::ToSigned);
            }
            (true, false) if to == F32 && from.bits() <= 32 && target.is_plain() => {
                return self.compute_rows(
                    to,
                    &[from],
                    rows(move |a, _, _| (narrow.extend(a) as i64 as f32).to_bits().into()),
                );
            }
            (true, false) => Box::new(move |[a, ..]| target.round(Exact::integer(narrow.value(a)))),
            (false, true) => {
                let Some(rounding) = integral else { return invalid("needs a rounding such as .rzi") };
                let not_a_number = if from == F64 || to.bits() == 64 { wide.extend(1 << (to.bits() - 1)) } else { 0 };
                Box::new(move |[a, ..]| match source.value(a) {
                    value if value.is_nan() => not_a_number,
                    value => wide.saturate(rounding.to_integer(value) as i128) as u64,
                })
            }
            (true, true) if to != to.element() => {
                let half = move |bits| reformat(source, target, None, bits);
                return self.compute(to, &[from; 2], Box::new(move |[a, b, ..]| half(a) << 16 | half(b)));
            }
            (true, true) if (to, from) == (F32, Bf16) && target.is_plain() => Box::new(|[a, ..]| a << 16),
            (true, true) if to == from && integral.is_none() && target.is_plain() => Box::new(|[a, ..]| a),
            (true, true) => Box::new(move |[a, ..]| reformat(source, target, integral, a)),
        };
        self.compute(to, &[from], run)
    }

    /// Whether the destination has no room for the sign to be extended into.
    fn is_narrow_result(&mut self) -> Decoded<bool> {
        Ok(self.destination(0, B8)?.is_narrow())
    }

    fn convert_integer(&mut self, target: Type, source: Type) -> Decoded {
        let (to, [from, ..]) = self.shape(target, &[source])?;
        let (narrow, wide, one) = (Int::of(source), Int::of(target), self.linker.constant(1));
        self.emit(match (target.bits(), source.bits()) {
            (64, 32) => Op::Widen { signed: source.is_signed(), to, from: [from, one, Reg::ZERO] },
            (32, 32 | 64) if to.is_narrow() => Op::Move { to, from },
            _ => Op::Rows { run: rows(move |a, _, _| wide.extend(narrow.extend(a))), to, from: [from; 3] },
        });
        Ok(())
    }

    /// To or from a pair of 8-bit floats, whose type is the modifier at `place`.
    fn convert_minifloats(&mut self, place: usize) -> Decoded {
        let is_source = self.modifiers[..place].iter().any(|word| Type::named(word).is_some());
        let mini = if self.modifiers.remove(place) == "e4m3x2" { Minifloat::E4M3 } else { Minifloat::E5M2 };
        self.need_any("rn")?;
        let (relu, ty) = (self.take("relu"), self.ty(if is_source { "f16x2 bf16x2" } else { "f32 f16x2 bf16x2" })?);
        if is_source {
            let widen = move |bits| Float { relu, ..Float::of(ty) }.encode(mini.value(bits), &[]);
            return self.compute(ty, &[B16], Box::new(move |[a, ..]| widen(a >> 8) << 16 | widen(a)));
        }
        self.need_any("satfinite")?;
        let narrow = move |bits| match mini.encode(Float::of(ty).value(bits)) {
            0x80.. if relu => 0,
            bits => bits,
        };
        match ty {
            F32 => self.compute(B16, &[F32; 2], Box::new(move |[a, b, ..]| narrow(a) << 8 | narrow(b))),
            _ => self.compute(B16, &[ty], Box::new(move |[a, ..]| narrow(a >> 16) << 8 | narrow(a))),
        }
    }

    fn convert_to_tensor(&mut self) -> Decoded {
        let rounding = if self.take("rna") { Some(Rounding::NearestAway) } else { self.pick(&ROUNDINGS) };
        let Some(rounding) = rounding else { return invalid("needs a rounding such as .rna") };
        let (relu, finite) = (self.take("relu"), self.take("satfinite"));
        let target = Float { format: Format::TENSOR, rounding, relu, finite, ..Float::of(F32) };
        let ty = self.ty("f32")?;
        let run = move |[a, ..]: [u64; 4]| match f32_of(a) {
            // `.rna` works on the bits, and so keeps a NaN's payload.
            value if value.is_nan() && rounding == Rounding::NearestAway => ((a >> 13) - u64::from(finite)) << 13,
            value => target.encode(value.into(), &[]) << 13,
        };
        self.compute(B32, &[ty], Box::new(run))
    }

    fn convert_and_pack(&mut self) -> Decoded {
        self.need_any("sat")?;
        let name = self.need_any("u16 s16 u8 s8 u4 s4 u2 s2")?;
        let bits = name[1..].parse().unwrap_or(16);
        let int = Int::new(bits, name.starts_with('s'));
        self.ty("s32")?;
        let sources: &[Type] = if self.take("b32") { &[S32, S32, B32] } else { &[S32, S32] };
        let narrow = move |value: u64| int.saturate((value as i32).into()) as u64 & int.mask;
        self.compute(B32, sources, Box::new(move |[a, b, c, _]| (c << bits | narrow(a)) << bits | narrow(b)))
    }
}
