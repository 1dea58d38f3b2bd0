// What the table of operations needs beyond the math library. The operands of one operation have the same type.

#define UNARY(name) template <class T> DEVICE auto op_##name(T x)
#define BINARY(name) template <class T> DEVICE auto op_##name(T x, T y)

BINARY(mul) { return T(Wrapping<T>(x) * Wrapping<T>(y)); }
UNARY(neg) { return T(-Wrapping<T>(x)); }
UNARY(sign) { return x > T(0) ? T(1) : x < T(0) ? T(-1) : x == x ? T(0) : x; }

UNARY(abs) {
  if constexpr (is_float<T>) return fabs(x);
  else return x < T(0) ? op_neg(x) : x;
}

// Integer quotients round down, and a remainder has the divisor's sign. Both are 0 for a divisor of 0.
BINARY(div) {
  if constexpr (is_float<T>) {
    return x / y;
  } else {
    if (y == 0) return T(0);
    if (is_signed<T> && y == T(-1)) return op_neg(x);
    return T(x / y - (x % y != 0 && (x < T(0)) != (y < T(0))));
  }
}

BINARY(modulo) {
  T rest;
  if constexpr (is_float<T>) {
    rest = fmod(x, y);
    if (rest == 0) return copysign(T(0), y);
  } else {
    if (y == 0 || (is_signed<T> && y == T(-1))) return T(0);
    rest = x % y;
  }
  return rest != 0 && (rest < T(0)) != (y < T(0)) ? T(rest + y) : rest;
}

template <class T> __device__ __noinline__ T any_power(T x, T y) {
  if constexpr (is_float<T>) {
    return pow(x, y);
  } else {
    if (y < T(0)) return x == T(1) || x == T(-1) ? (y & 1 ? x : T(1)) : T(0);
    T power = 1;
    for (u64 bits = y; bits != 0; bits >>= 1, x = op_mul(x, x)) {
      if (bits & 1) power = op_mul(power, x);
    }
    return power;
  }
}

// The exponent is an argument of the kernel, so a square is recognised here and not by the compiler.
BINARY(pow) { return y == T(2) ? op_mul(x, x) : any_power(x, y); }

UNARY(not) {
  if constexpr (same<T, bool>) return !x;
  else return T(~x);
}

// A count that is negative or at least the width shifts every bit out.
BINARY(shl) { return u64(y) < 8 * sizeof(T) ? T(Wrapping<T>(x) << y) : T(0); }
BINARY(shr) { return u64(y) < 8 * sizeof(T) ? T(x >> y) : x < T(0) ? T(-1) : T(0); }

#define ROUNDING(name) UNARY(name) { if constexpr (is_float<T>) return name(x); else return x; }
ROUNDING(floor) ROUNDING(ceil) ROUNDING(round) ROUNDING(rint) ROUNDING(trunc)

// Where one side is negligible, the library's last bit could take the other past the greatest float.
BINARY(hypot) { return fabs(y) < fabs(x) * T(1e-9) ? fabs(x) : fabs(x) < fabs(y) * T(1e-9) ? fabs(y) : hypot(x, y); }

template <bool COSINE> __device__ __noinline__ f32 far_wave(f32 x) { return COSINE ? cosf(x) : sinf(x); }

// The library's sine brings its long reduction of huge angles into every use, which makes compiling slow.
// Here x is a multiple of pi / 2, taken away in three exact parts, and a rest that a polynomial serves.
template <bool COSINE> DEVICE f32 wave(f32 x) {
  if (!(fabsf(x) < 0x1p16f)) return far_wave<COSINE>(x);
  f32 shifted = fmaf(x, 0.636619772f, 0x1.8p23f), turns = shifted - 0x1.8p23f;
  f32 rest = fmaf(turns, 1.71512451e-15f, fmaf(turns, 4.37113883e-8f, fmaf(turns, -1.57079637f, x)));
  f32 square = rest * rest;
  f32 odd = fmaf(fmaf(-1.9515295891e-4f, square, 8.3321608736e-3f), square, -1.6666654611e-1f);
  f32 even = fmaf(fmaf(2.443315711809948e-5f, square, -1.388731625493765e-3f), square, 4.166664568298827e-2f);
  u32 quadrant = __float_as_uint(shifted) + COSINE;
  f32 value = quadrant & 1 ? fmaf(fmaf(even, square, -0.5f), square, 1) : fmaf(odd, square * rest, rest);
  return !COSINE && x == 0 ? x : quadrant & 2 ? -value : value;
}

DEVICE f32 op_sin(f32 x) { return wave<false>(x); }
DEVICE f32 op_cos(f32 x) { return wave<true>(x); }
DEVICE f64 op_sin(f64 x) { return sin(x); }
DEVICE f64 op_cos(f64 x) { return cos(x); }

constexpr i64 NOWHERE = lowest<i64>;

// The offset of an index along an axis, from the end if it is negative.
DEVICE i64 locate(i64 index, i64 length, i64 stride, i64 base = 0) {
  u64 place = index < 0 ? u64(index) + length : index;
  return place < u64(length) && base != NOWHERE ? base + i64(place) * stride : NOWHERE;
}
