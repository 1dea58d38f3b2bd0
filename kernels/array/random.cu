// Random numbers from Philox4x32-10 (Salmon, Moraes, Dror and Shaw), keyed by the seed.
//
// An element depends on the seed, the number of the draw and its own position alone. Normal numbers
// use only correctly rounded arithmetic, not the math library, so every device and compiler gives the same bits.

DEVICE Quad<u32> philox(u64 block, u64 draw, u64 seed) {
  u32 a = u32(block), b = u32(block >> 32), c = u32(draw), d = u32(draw >> 32);
  u32 key_low = u32(seed), key_high = u32(seed >> 32);
  UNROLL for (int round = 0; round < 10; round++) {
    u64 first = u64(a) * 0xd2511f53u, second = u64(c) * 0xcd9e8d57u;
    a = u32(second >> 32) ^ b ^ key_low, b = u32(second);
    c = u32(first >> 32) ^ d ^ key_high, d = u32(first);
    key_low += 0x9e3779b9u, key_high += 0xbb67ae85u;
  }
  return {{a, b, c, d}};
}

typedef ValueOf<Element> Value;
typedef Choice<same<Value, f32>, u32, u64>::Type Word;

// The words for the four elements at `start`.
DEVICE void draw_words(Quad<u32>& words, u64 start, u64 draw, u64 seed) { words = philox(start / 4, draw, seed); }
DEVICE void draw_words(Quad<u64>& words, u64 start, u64 draw, u64 seed) {
  UNROLL for (int k = 0; k < 4; k += 2) {
    Quad<u32> halves = philox((start + k) / 2, draw, seed);
    words.at[k] = u64(halves.at[1]) << 32 | halves.at[0];
    words.at[k + 1] = u64(halves.at[3]) << 32 | halves.at[2];
  }
}

// In [0, 1).
DEVICE f32 unit(u32 word) { return f32(word >> 8) * 0x1p-24f; }
DEVICE f64 unit(u64 word) { return f64(word >> 11) * 0x1p-53; }

// The logarithm of a uniform number in (0, 1], taken apart into a power of two and a mantissa near 1.
DEVICE f32 log_of_unit(u32 word) {
  // A Chebyshev fit of (log(1 + x) - x) / x^2, highest power first.
  constexpr f32 FIT[] = {-0.0767364129f, 0.127226725f, -0.13127555f, 0.142048553f, -0.166266456f,
                         0.200012341f, -0.250007808f, 0.333333313f, -0.49999997f};
  i32 bits = __float_as_int(fmaf(f32(word), 0x1p-32f, 0x1p-33f)), scaled_exponent = (bits - 0x3f3504f3) & 0xff800000;
  f32 x = __int_as_float(bits - scaled_exponent) - 1, series = FIT[0];
  UNROLL for (int n = 1; n < 9; n++) series = fmaf(series, x, FIT[n]);
  return fmaf(f32(scaled_exponent), 0.693147181f * 0x1p-23f, fmaf(series * x, x, x));
}

DEVICE f64 log_of_unit(u64 word) {
  i64 bits = __double_as_longlong(fma(f64(word), 0x1p-64, 0x1p-65)), exponent = (bits - 0x3fe6a09e667f3bcdll) >> 52;
  f64 mantissa = from_bits<f64>(u64(bits) - (u64(exponent) << 52)), ratio = (mantissa - 1) / (mantissa + 1), series = 0;
  UNROLL for (int odd = 23; odd > 0; odd -= 2) series = fma(series, ratio * ratio, 2.0 / odd);
  return fma(f64(exponent), 0.6931471805599453, series * ratio);
}

// 1 / POWER! - square / (POWER + 2)! + ..., up to the factorial of LAST.
template <int POWER, int LAST, class T> DEVICE T taylor(T square, f64 coefficient = 1) {
  if constexpr (POWER + 2 > LAST) return T(coefficient);
  else return fma(taylor<POWER + 2, LAST>(square, -coefficient / ((POWER + 1) * (POWER + 2))), square, T(coefficient));
}

// A uniform point on the unit circle: high bits give an angle within 45 degrees of 0, and two low bits mirror it.
template <class T> DEVICE void on_circle(Word word, T& x, T& y) {
  constexpr int LAST = same<T, f32> ? 9 : 17;
  T angle = fma(unit(word), T(1.5707963267948966), T(-0.7853981633974483)), square = angle * angle;
  T sine = angle * taylor<1, LAST>(square), cosine = taylor<0, LAST>(square);
  if (word & 1) cosine = -cosine;
  x = word & 2 ? sine : cosine;
  y = word & 2 ? cosine : sine;
}

// In [low, high) for floats, and [low, high] for integers.
template <class T> DEVICE T uniform(Word word, T low, T high) {
  if constexpr (is_float<T>) {
    T share = unit(word), x = rounded<Element>(fma(share, high, fma(-share, low, low)));
    return x < high && x > low ? x : low;
  } else {
    u64 span = u64(high) - u64(low) + 1;
    return T(u64(low) + (span == 0 ? word : __umul64hi(word, span)));
  }
}

// `first` and `second` are the bits of the bounds, or of the mean and the standard deviation.
KERNEL array_random(Element* results, u64 size, u64 seed, u64 draw, u64 first, u64 second) {
  u64 start = quad_start();
  if (start >= size) return;
  Value a = value_of(from_bits<Element>(first)), b = value_of(from_bits<Element>(second));
  Quad<Word> words;
  draw_words(words, start, draw, seed);
  Quad<Element> quad;
#if NORMAL
  UNROLL for (int k = 0; k < 4; k += 2) {
    Value radius = b * sqrt(-2 * log_of_unit(words.at[k])), x, y;
    on_circle(words.at[k + 1], x, y);
    quad.at[k] = stored_as<Element>(fma(radius, x, a));
    quad.at[k + 1] = stored_as<Element>(fma(radius, y, a));
  }
#else
  UNROLL for (int k = 0; k < 4; k++) quad.at[k] = stored_as<Element>(uniform(words.at[k], a, b));
#endif
  write_quad(results + start, quad, quad_count(size - start));
}
