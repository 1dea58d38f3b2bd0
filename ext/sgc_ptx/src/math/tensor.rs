//! Matrix products as tensor cores compute them. The ISA leaves the rounding of their sums open, and this is Hopper's.

use super::{Float, Format, Int, Rounding};
use crate::Type;

/// The terms of a sum are cut off this many bits below the largest exponent among them.
const KEPT_BITS: i32 = 25;

/// What a matrix holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    Integer(Int),
    Float(Type),
    /// A single whose lowest 13 bits are ignored.
    Tf32,
}

/// A number with the exponent that its bits state, which for a subnormal is the least of its format.
#[derive(Clone, Copy)]
struct Term {
    value: f64,
    exponent: i32,
}

impl Element {
    pub fn bits(self) -> usize {
        match self {
            Self::Integer(int) => int.mask.count_ones() as usize,
            Self::Float(ty) => ty.bits() as usize,
            Self::Tf32 => 32,
        }
    }

    fn term(self, bits: u64) -> Term {
        let (value, least) = match self {
            Self::Integer(int) => (int.value(bits) as f64, 0),
            Self::Float(ty) => (Float::of(ty).value(bits), Format::of(ty).min_exponent()),
            Self::Tf32 => (f32::from_bits(bits as u32 & !0x1fff).into(), Format::SINGLE.min_exponent()),
        };
        Term { value, exponent: (((value.to_bits() >> 52) as i32 & 0x7ff) - 1023).max(least) }
    }
}

/// The bits of a matrix's elements. Those of a right factor go by columns, and all others by rows.
pub struct Matrix {
    pub element: Element,
    pub bits: Vec<u64>,
}

/// `a * b + c`, where `depth` is the length of `a`'s rows.
pub fn multiply(a: &Matrix, b: &Matrix, c: &Matrix, depth: usize, result: Element, saturate: bool) -> Vec<u64> {
    let columns = b.bits.len() / depth;
    // How many products are summed at once. `wmma` takes two instructions for its 16 columns of TF32.
    let together = if (a.element, columns) == (Element::Tf32, 16) { 4 } else { 256 / a.element.bits() };
    let lines = |index: usize| (index / columns * depth, index % columns * depth);
    let terms = |matrix: &Matrix| matrix.bits.iter().map(|&bits| matrix.element.term(bits)).collect::<Vec<_>>();
    let (left, right) = (terms(a), terms(b));
    let element = |(index, &start): (usize, &u64)| {
        let (row, column) = lines(index);
        match result {
            Element::Float(Type::F64) => {
                let fused = |sum, k| Float::of(Type::F64).fma(a.bits[row + k], b.bits[column + k], sum);
                (0..depth).fold(start, fused)
            }
            Element::Float(ty) => {
                let rounding = if ty == Type::F16 { Rounding::Nearest } else { Rounding::Zero };
                let target = Float { rounding, ..Float::of(ty) };
                let (mut sum, mut bits) = (c.element.term(start), 0);
                for (x, y) in left[row..][..depth].chunks(together).zip(right[column..][..depth].chunks(together)) {
                    bits = round(aligned_sum(x, y, sum), target);
                    sum = result.term(bits);
                }
                bits
            }
            _ => {
                let products = (0..depth).map(|k| (left[row + k].value * right[column + k].value) as i64);
                let sum = i64::from(start as i32) + products.sum::<i64>();
                (if saturate { sum.clamp(i32::MIN.into(), i32::MAX.into()) } else { sum }) as u64
            }
        }
    };
    c.bits.iter().enumerate().map(element).collect()
}

/// Sums are cut towards zero, yet overflow to infinity.
fn round(sum: f64, target: Float) -> u64 {
    target.encode(if sum.abs() >= 2_f64.powi(128) { sum * f64::INFINITY } else { sum }, &[])
}

fn aligned_sum(left: &[Term], right: &[Term], start: Term) -> f64 {
    let products =
        left.iter().zip(right).map(|(x, y)| Term { value: x.value * y.value, exponent: x.exponent + y.exponent });
    let terms = products.chain([start]);
    let Some(largest) = terms.clone().filter(|term| term.value != 0.0).map(|term| term.exponent).max() else {
        return 0.0;
    };
    if terms.clone().any(|term| !term.value.is_finite()) {
        return terms.map(|term| term.value).sum();
    }
    let scale = 2_f64.powi(KEPT_BITS - largest);
    terms.map(|term| (term.value * scale) as i64).sum::<i64>() as f64 / scale
}
