// Random numbers from Philox4x32-10 (Salmon, Moraes, Dror and Shaw), keyed by the seed.
//
// An element depends on the seed, the number of the draw and its own position alone. Normal numbers
// use only correctly rounded arithmetic, not the math library, so every device and compiler gives the same bits.

constexpr int ROUNDS = 10;

// The keys of each round, which the host derives from the seed, and the number of the draw.
struct Draw {
  u32 keys[ROUNDS][2];
  u64 number;
};

// Written in C, this product takes a second instruction.
DEVICE void multiply(u32 x, u32 y, u32& low, u32& high) {
  asm("{ .reg .b64 product; mul.wide.u32 product, %2, %3; mov.b64 {%0, %1}, product; }"
      : "=r"(low), "=r"(high) : "r"(x), "r"(y));
}

DEVICE Quad<u32> philox(u64 block, const Draw& draw) {
  u32 a = u32(block), b = u32(block >> 32), c = u32(draw.number), d = u32(draw.number >> 32);
  UNROLL for (int round = 0; round < ROUNDS; round++) {
    u32 a_low, a_high, c_low, c_high;
    multiply(a, 0xd2511f53u, a_low, a_high);
    multiply(c, 0xcd9e8d57u, c_low, c_high);
    a = c_high ^ b ^ draw.keys[round][0], b = c_low;
    c = a_high ^ d ^ draw.keys[round][1], d = a_low;
  }
  return {{a, b, c, d}};
}

typedef ValueOf<Element> Value;
typedef Choice<same<Value, f32>, u32, u64>::Type Word;

// The words for the four elements of a quad.
DEVICE void draw_words(Quad<u32>& words, u64 quad, const Draw& draw) { words = philox(quad, draw); }
DEVICE void draw_words(Quad<u64>& words, u64 quad, const Draw& draw) {
  UNROLL for (int k = 0; k < 4; k += 2) {
    Quad<u32> halves = philox(2 * quad + k / 2, draw);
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

DEVICE Quad<Element> draw_quad(u64 number, const Draw& draw, Value a, Value b) {
  Quad<Word> words;
  draw_words(words, number, draw);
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
  return quad;
}

// `first` and `second` are the bits of the bounds, or of the mean and the standard deviation.
// Arithmetic is the limit here, not memory, so a thread makes many quads to spread the cost of starting.
KERNEL array_random(Quad<Element>* results, u64 size, Draw draw, u64 first, u64 second, const u64* further) {
  if (further) draw.number += *further;
  Value a = value_of(from_bits<Element>(first)), b = value_of(from_bits<Element>(second));
  ROLLED for (u64 quad = u64(blockIdx.x) * THREADS + threadIdx.x; 4 * quad < size; quad += u64(gridDim.x) * THREADS) {
    Quad<Element> drawn = draw_quad(quad, draw, a, b);
    if (4 * quad + 4 <= size) {
      results[quad] = drawn;
    } else {
      UNROLL for (int k = 0; k < 3; k++) {
        if (k < size % 4) results[quad].at[k] = drawn.at[k];
      }
    }
  }
}
