//! Floating-point arithmetic.

use std::num::FpCategory;

use super::{Decoded, Decoder, invalid};
use crate::code::{LaneFn, Row, RowFn, each, lanes};
use crate::math::{Float, Format, Rounding};
use crate::typed::{Narrow, Wide, lanes_where, with_vectors};
use crate::types::Type::{self, *};

pub const FLOATS: &str = "f16 f16x2 bf16 bf16x2 f32 f64";
pub const ROUNDINGS: [(&str, Rounding); 4] =
    [("rn", Rounding::Nearest), ("rz", Rounding::Zero), ("rm", Rounding::Down), ("rp", Rounding::Up)];

#[inline]
pub fn f32_of(bits: u64) -> f32 {
    f32::from_bits(bits as u32)
}

/// Applies a function of one value to both halves of a packed type.
pub fn on_elements(ty: Type, run: Box<LaneFn>) -> Box<LaneFn> {
    if ty == ty.element() {
        return run;
    }
    Box::new(move |all| run(all) & 0xffff | run(all.map(|bits| bits >> 16)) << 16)
}

fn typed(opcode: &str) -> (Narrow, Wide) {
    match opcode {
        "add" => (Narrow::FloatAdd, Wide::FloatAdd),
        "sub" => (Narrow::FloatSubtract, Wide::FloatSubtract),
        "mul" => (Narrow::FloatMultiply, Wide::FloatMultiply),
        "div" => (Narrow::FloatDivide, Wide::FloatDivide),
        _ => (Narrow::FloatFused, Wide::FloatFused),
    }
}

/// Runs `quick`, and then `exact` on the lanes with tiny numbers, which may be flushed.
fn flushed(quick: Narrow, exact: Box<LaneFn>) -> Box<RowFn> {
    Box::new(move |from, out| {
        let is_tiny = |bits: u32| (bits & 0x7fff_ffff).wrapping_sub(1) < f32::MIN_POSITIVE.to_bits();
        let tiny = with_vectors(
            #[inline(always)]
            || {
                let narrow = |row: &Row| each(|lane| row[lane] as u32);
                let (a, b, c) = (narrow(from[0]), narrow(from[1]), narrow(from[2]));
                let results = quick.all(&a, &b, &c);
                *out = each(|lane| results[lane].into());
                lanes_where(|lane| is_tiny(a[lane]) | is_tiny(b[lane]) | is_tiny(c[lane]) | is_tiny(results[lane]))
            },
        );
        lanes(tiny).for_each(|lane| out[lane] = exact([from[0][lane], from[1][lane], from[2][lane], 0]));
    })
}

impl Decoder<'_, '_> {
    /// Takes `.ftz`. The first GPUs flushed every subnormal single.
    pub fn flushing(&mut self, ty: Type) -> Float {
        let flush = self.take("ftz") || (ty == F32 && self.linker.program.target < 20);
        Float { flush, ..Float::of(ty) }
    }

    pub fn float_arithmetic(&mut self) -> Decoded {
        let ty = self.ty(FLOATS)?;
        if self.modifiers.iter().any(|word| Type::named(word).is_some()) {
            return Err(super::Problem::Unsupported(None));
        }
        let rounding = self.pick(&ROUNDINGS).unwrap_or(Rounding::Nearest);
        let float = Float { rounding, saturate: self.take("sat"), relu: self.take("relu"), ..self.flushing(ty) };
        if ty == F64 && float.flush {
            return invalid("`.ftz` is not for doubles");
        }
        let sources = &[ty; 3][..if matches!(self.opcode, "mad" | "fma") { 3 } else { 2 }];
        let approximate = (self.opcode, ty) == ("div", F32) && self.take_any("approx full") == Some("approx");
        let exact: Box<LaneFn> = match self.opcode {
            "add" => Box::new(move |[a, b, ..]| float.add(a, b)),
            "sub" => Box::new(move |[a, b, ..]| float.sub(a, b)),
            "mul" => Box::new(move |[a, b, ..]| float.mul(a, b)),
            "div" if approximate => {
                // The reciprocal of a huge divisor underflows to zero.
                let run = move |[a, b, ..]: [u64; 4]| match f32_of(b).abs() > 2f32.powi(126) {
                    true => float.mul(a, b & float.format.sign()),
                    false => float.encode(float.value(a) / float.value(b), &[]),
                };
                return self.compute(ty, sources, Box::new(run));
            }
            "div" => Box::new(move |[a, b, ..]| float.div(a, b)),
            _ => Box::new(move |[a, b, c, _]| float.fma(a, b, c)),
        };
        let (narrow, wide) = typed(self.opcode);
        match ty {
            F32 | F64 if float.is_plain() => self.typed(ty, sources, narrow, wide),
            F32 if Float { flush: false, ..float }.is_plain() => self.compute_rows(ty, sources, flushed(narrow, exact)),
            _ => self.compute(ty, sources, on_elements(ty, exact)),
        }
    }

    pub fn float_extreme(&mut self) -> Decoded {
        let ty = self.ty(FLOATS)?;
        let (float, larger, keep_nan) = (self.flushing(ty), self.opcode == "max", self.take("NaN"));
        let (xorsign, absolute, three) = (self.take("xorsign"), self.take("abs"), self.operands.len() == 4);
        if ty == F32 && !(float.flush || keep_nan || xorsign || absolute || three) {
            return self.narrow(ty, &[ty; 2], if larger { Narrow::FloatMax } else { Narrow::FloatMin });
        }
        let sign = float.format.sign();
        let run = move |all: [u64; 4]| {
            let [a, b, c, _] = all.map(|bits| if absolute { bits & !sign } else { bits });
            let mut result = float.extreme(a, b, larger, keep_nan);
            if three {
                result = float.extreme(result, c, larger, keep_nan);
            }
            if xorsign && !float.is_nan(result) { result | (all[0] ^ all[1]) & sign } else { result }
        };
        self.compute(ty, &[ty; 3][..2 + usize::from(three)], on_elements(ty, Box::new(run)))
    }

    pub fn float_sign(&mut self) -> Decoded {
        let ty = self.ty(FLOATS)?;
        let (float, negate) = (self.flushing(ty), self.opcode == "neg");
        if ty == F32 && !float.flush {
            return self.narrow(ty, &[ty], if negate { Narrow::FloatNegate } else { Narrow::FloatAbsolute });
        }
        let run = move |[a, ..]: [u64; 4]| match float.operand(a) {
            _ if float.is_nan(a) => float.nan(&[a]),
            bits if negate => bits ^ float.format.sign(),
            bits => bits & !float.format.sign(),
        };
        self.compute(ty, &[ty], on_elements(ty, Box::new(run)))
    }

    /// The `.approx` forms are computed in double precision, which is well within the ISA's bounds.
    pub fn float_function(&mut self) -> Decoded {
        let ty = self.ty(FLOATS)?;
        let (rounding, approximate) = (self.pick(&ROUNDINGS), self.take("approx"));
        let float = Float { rounding: rounding.unwrap_or(Rounding::Nearest), ..self.flushing(ty) };
        let function: fn(f64) -> f64 = match self.opcode {
            "rcp" if !approximate => {
                return self.compute(ty, &[ty], Box::new(move |[a, ..]| float.div(float.format.one(), a)));
            }
            "sqrt" if rounding.is_some_and(|rounding| rounding != Rounding::Nearest) => {
                return self.compute(ty, &[ty], Box::new(move |[a, ..]| float.sqrt(a)));
            }
            "sqrt" if ty == F32 && !float.flush => return self.narrow(ty, &[ty], Narrow::FloatRoot),
            "rcp" => f64::recip,
            "sqrt" => f64::sqrt,
            "rsqrt" => |x| x.sqrt().recip(),
            "sin" => f64::sin,
            "cos" => f64::cos,
            "lg2" => f64::log2,
            "ex2" => f64::exp2,
            _ => f64::tanh,
        };
        let run: Box<LaneFn> = if float.format == Format::DOUBLE && float.flush {
            // These look at the upper word alone, and give only an upper word.
            const UPPER: u64 = 0xffff_ffff << 32;
            Box::new(move |[a, ..]| match function(float.value(a & UPPER)) {
                result if result.is_nan() => UPPER >> 1 & UPPER,
                result => float.encode(result, &[]) & UPPER,
            })
        } else {
            Box::new(move |[a, ..]| float.encode(function(float.value(a)), &[a]))
        };
        self.compute(ty, &[ty], on_elements(ty, run))
    }

    pub fn copysign(&mut self) -> Decoded {
        let ty = self.ty("f32 f64")?;
        let sign = Format::of(ty).sign();
        self.compute(ty, &[ty; 2], Box::new(move |[a, b, ..]| a & sign | b & !sign))
    }

    pub fn testp(&mut self) -> Decoded {
        use FpCategory::*;
        let accepted: &[FpCategory] = match self.need_any("finite infinite number notanumber normal subnormal")? {
            "finite" => &[Zero, Subnormal, Normal],
            "infinite" => &[Infinite],
            "number" => &[Zero, Subnormal, Normal, Infinite],
            "notanumber" => &[Nan],
            "normal" => &[Zero, Normal],
            _ => &[Subnormal],
        };
        let ty = self.ty("f32 f64")?;
        let classify = move |a| if ty == F32 { f32_of(a).classify() } else { f64::from_bits(a).classify() };
        self.compute(Pred, &[ty], Box::new(move |[a, ..]| accepted.contains(&classify(a)).into()))
    }
}
