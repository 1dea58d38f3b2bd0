//! Random numbers from Philox4x32-10, with the very bits of kernels/array/random.cu, which explains the method.

use sgc_cuda::DType;

use super::element::{Brain, Element, Half, with_element};
use super::job::{Cut, Job, Memory, Stage};
use super::kernels::lanes::{LANES, each};
use super::math::{Real, polynomial};
use super::simd::widest;

const ITEM_ELEMENTS: usize = 1 << 13;

/// Its operands are the contiguous output, and a uint64 to add to the draw if it `moves_on`.
#[derive(Clone, Copy)]
pub struct Random {
    pub dtype: DType,
    pub size: usize,
    pub normal: bool,
    /// The bits of the bounds, or of the mean and the standard deviation.
    pub parameters: [u64; 2],
    pub seed: u64,
    pub draw: u64,
    pub moves_on: bool,
}

impl Job for Random {
    fn stage(&self, number: usize) -> Option<Stage> {
        let cut = Cut::new(self.size, ITEM_ELEMENTS);
        (number == 0).then_some(Stage { items: cut.count(), cost: cut.size * 2 })
    }

    unsafe fn run(&self, memory: Memory<'_>, _stage: usize, item: usize) {
        let run = Cut::new(self.size, ITEM_ELEMENTS).run(item);
        // SAFETY: the operand is there if the draw moves on.
        let further = if self.moves_on { unsafe { memory.at::<u64>(1).read() } } else { 0 };
        let random = &Self { draw: self.draw.wrapping_add(further), ..*self };
        with_element!(self.dtype, T => {
            // SAFETY: the run is within the output, and is this item's.
            let into = unsafe { std::slice::from_raw_parts_mut(memory.at::<T>(0).add(run.start), run.len()) };
            let parameters = self.parameters.map(u64::to_le_bytes).map(|bytes| {
                // SAFETY: an element has at most eight bytes, any of which will do.
                unsafe { bytes.as_ptr().cast::<T>().read_unaligned() }
            });
            T::fill(random, into, run.start, parameters);
        });
    }
}

trait Drawn: Element {
    /// Gives the elements from `first` on, which is a multiple of four.
    fn fill(random: &Random, into: &mut [Self], first: usize, parameters: [Self; 2]) {
        let [low, high] = parameters.map(Element::cast::<u64>);
        let span = high.wrapping_sub(low).wrapping_add(1);
        let scaled = |word: u64| if span == 0 { word } else { ((u128::from(word) * u128::from(span)) >> 64) as u64 };
        for (round, into) in into.chunks_mut(2 * LANES).enumerate() {
            let words = random.words(first / 2 + round * LANES);
            for (at, element) in into.iter_mut().enumerate() {
                *element = Self::from_u64(low.wrapping_add(scaled(words[at % 2][at / 2])));
            }
        }
    }
}

macro_rules! integers {
    ($($type:ty),*) => { $(impl Drawn for $type {})* };
}

integers!(super::element::Flag, i8, i16, i32, i64, u8, u16, u32, u64);

macro_rules! singles {
    ($($type:ty),*) => {$(
        impl Drawn for $type {
            fn fill(random: &Random, into: &mut [Self], first: usize, parameters: [Self; 2]) {
                widest(
                    #[inline(always)]
                    || random.singles(into, first, parameters.map(Element::cast)),
                );
            }
        }
    )*};
}

singles!(Half, Brain, f32);

impl Drawn for f64 {
    fn fill(random: &Random, into: &mut [Self], first: usize, parameters: [Self; 2]) {
        widest(
            #[inline(always)]
            || {
                for (round, into) in into.chunks_mut(2 * LANES).enumerate() {
                    let [x, y] = random.pairs::<f64, f64>(&random.words(first / 2 + round * LANES), parameters);
                    copy(
                        each(
                            #[inline(always)]
                            |at| [x[at], y[at]],
                        )
                        .as_flattened(),
                        into,
                    );
                }
            },
        );
    }
}

#[inline(always)]
fn copy<T: Copy>(from: &[T], into: &mut [T]) {
    if into.len() == from.len() { into.copy_from_slice(from) } else { into.copy_from_slice(&from[..into.len()]) }
}

impl Random {
    /// The two 64-bit words of each of `LANES` blocks.
    #[inline(never)]
    fn words(&self, first_block: usize) -> [[u64; LANES]; 2] {
        const LOW: u64 = 0xffff_ffff;
        widest(
            #[inline(always)]
            || {
                // Each is a 32-bit word, whose upper half is ignored.
                let mut a = each(
                    #[inline(always)]
                    |at| (first_block + at) as u64,
                );
                let mut b = each(
                    #[inline(always)]
                    |at| a[at] >> 32,
                );
                let (mut c, mut d) = ([self.draw; LANES], [self.draw >> 32; LANES]);
                let mut key = [self.seed, self.seed >> 32];
                for _ in 0..10 {
                    let of_a = each(
                        #[inline(always)]
                        |at| (a[at] & LOW) * 0xd251_1f53,
                    );
                    let of_c = each(
                        #[inline(always)]
                        |at| (c[at] & LOW) * 0xcd9e_8d57,
                    );
                    a = each(
                        #[inline(always)]
                        |at| of_c[at] >> 32 ^ b[at] ^ key[0],
                    );
                    c = each(
                        #[inline(always)]
                        |at| of_a[at] >> 32 ^ d[at] ^ key[1],
                    );
                    (b, d) = (of_c, of_a);
                    key = [key[0].wrapping_add(0x9e37_79b9), key[1].wrapping_add(0xbb67_ae85)];
                }
                [
                    each(
                        #[inline(always)]
                        |at| b[at] << 32 | a[at] & LOW,
                    ),
                    each(
                        #[inline(always)]
                        |at| d[at] << 32 | c[at] & LOW,
                    ),
                ]
            },
        )
    }

    #[inline(always)]
    fn singles<T: Element>(&self, into: &mut [T], first: usize, parameters: [f32; 2]) {
        for (round, into) in into.chunks_mut(4 * LANES).enumerate() {
            let words = self.words(first / 4 + round * LANES);
            let mut results = [[[T::default(); LANES]; 2]; 2];
            for (words, results) in words.iter().zip(&mut results) {
                let halves = [
                    each(
                        #[inline(always)]
                        |at| words[at] as u32,
                    ),
                    each(
                        #[inline(always)]
                        |at| (words[at] >> 32) as u32,
                    ),
                ];
                *results = self.pairs::<f32, T>(&halves, parameters);
            }
            let [[a, b], [c, d]] = results;
            copy(
                each(
                    #[inline(always)]
                    |at| [a[at], b[at], c[at], d[at]],
                )
                .as_flattened(),
                into,
            );
        }
    }

    /// Two elements for each two words.
    #[inline(always)]
    fn pairs<V: Drawing, T: Element>(&self, words: &[[V::Word; LANES]; 2], [a, b]: [V; 2]) -> [[T; LANES]; 2] {
        let mut results = [[T::default(); LANES]; 2];
        if self.normal {
            for at in 0..LANES {
                let radius = b * (V::of(-2.0) * V::log_of_unit(words[0][at])).root();
                let (x, y) = on_circle::<V>(words[1][at]);
                (results[0][at], results[1][at]) = (radius.fma(x, a).cast(), radius.fma(y, a).cast());
            }
        } else {
            for (result, &word) in results.as_flattened_mut().iter_mut().zip(words.as_flattened()) {
                let share = V::unit(word);
                let x: V = share.fma(b, (-share).fma(a, a)).cast::<T>().cast();
                *result = (if (x < b) & (x > a) { x } else { a }).cast();
            }
        }
        results
    }
}

/// A float in which numbers are drawn.
trait Drawing: Real + Element {
    type Word: Element;
    const SINE: &[Self];
    const COSINE: &[Self];

    fn root(self) -> Self;
    fn unit(word: Self::Word) -> Self;
    fn log_of_unit(word: Self::Word) -> Self;
}

/// The terms of Taylor's series of the sine or the cosine, from the highest down to the power `first`.
macro_rules! taylor {
    ($first:literal, $terms:literal) => {{
        let (mut terms, mut coefficient, mut at) = ([0.0; $terms], 1f64, 0);
        while at < $terms {
            terms[$terms - 1 - at] = coefficient as Self;
            coefficient = -coefficient / (($first + 2 * at + 1) * ($first + 2 * at + 2)) as f64;
            at += 1;
        }
        terms
    }};
}

impl Drawing for f32 {
    type Word = u32;
    const SINE: &[Self] = &taylor!(1, 5);
    const COSINE: &[Self] = &taylor!(0, 5);

    #[inline(always)]
    fn root(self) -> Self {
        self.sqrt()
    }

    #[inline(always)]
    fn unit(word: u32) -> Self {
        (word >> 8) as f32 / (1 << 24) as f32
    }

    #[inline(always)]
    #[allow(clippy::excessive_precision, reason = "the digits are those of the CUDA source")]
    fn log_of_unit(word: u32) -> Self {
        const FIT: [f32; 9] = [
            -0.0767364129,
            0.127226725,
            -0.13127555,
            0.142048553,
            -0.166266456,
            0.200012341,
            -0.250007808,
            0.333333313,
            -0.49999997,
        ];
        const STEP: f32 = 1.0 / (1u64 << 32) as f32;
        let bits = (word as f32).mul_add(STEP, STEP / 2.0).to_bits() as i32;
        let scaled_exponent = (bits - 0x3f35_04f3) & !0x7f_ffff;
        let x = f32::from_bits((bits - scaled_exponent) as u32) - 1.0;
        (scaled_exponent as f32)
            .mul_add(std::f32::consts::LN_2 / (1 << 23) as f32, (polynomial(x, &FIT) * x).mul_add(x, x))
    }
}

impl Drawing for f64 {
    type Word = u64;
    const SINE: &[Self] = &taylor!(1, 9);
    const COSINE: &[Self] = &taylor!(0, 9);

    #[inline(always)]
    fn root(self) -> Self {
        self.sqrt()
    }

    #[inline(always)]
    fn unit(word: u64) -> Self {
        (word >> 11) as f64 / (1u64 << 53) as f64
    }

    #[inline(always)]
    fn log_of_unit(word: u64) -> Self {
        const STEP: f64 = 1.0 / (1u128 << 64) as f64;
        let (mantissa, exponent) = super::math::Bits::split((word as f64).mul_add(STEP, STEP / 2.0));
        let ratio = (mantissa - 1.0) / (mantissa + 1.0);
        let mut series = 0f64;
        for term in (0..12).rev() {
            series = series.mul_add(ratio * ratio, 2.0 / f64::from(2 * term + 1));
        }
        exponent.mul_add(std::f64::consts::LN_2, series * ratio)
    }
}

#[inline(always)]
fn on_circle<V: Drawing>(word: V::Word) -> (V, V) {
    let angle = V::unit(word).fma(V::of(std::f64::consts::FRAC_PI_2), V::of(-std::f64::consts::FRAC_PI_4));
    let (sine, cosine) = (angle * polynomial(angle * angle, V::SINE), polynomial(angle * angle, V::COSINE));
    let cosine = if word.cast::<u64>() & 1 != 0 { -cosine } else { cosine };
    if word.cast::<u64>() & 2 != 0 { (sine, cosine) } else { (cosine, sine) }
}
