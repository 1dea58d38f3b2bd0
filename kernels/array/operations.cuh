// The element-wise operations, on value types. The operands of one operation have the same type.

#define UNARY(name) template <class T> DEVICE auto op_##name(T x)
#define BINARY(name) template <class T> DEVICE auto op_##name(T x, T y)

BINARY(add) { return T(Wrapping<T>(x) + Wrapping<T>(y)); }
BINARY(sub) { return T(Wrapping<T>(x) - Wrapping<T>(y)); }
BINARY(mul) { return T(Wrapping<T>(x) * Wrapping<T>(y)); }
UNARY(neg) { return T(-Wrapping<T>(x)); }
UNARY(square) { return op_mul(x, x); }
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

BINARY(minimum) { return y < x || x != x ? y : x; }
BINARY(maximum) { return y > x || x != x ? y : x; }
template <class T> DEVICE T op_clip(T x, T low, T high) { return x < low ? low : x > high ? high : x; }
template <class T> DEVICE T op_select(bool condition, T x, T y) { return condition ? x : y; }

BINARY(and) { return T(x & y); }
BINARY(or) { return T(x | y); }
BINARY(xor) { return T(x ^ y); }
UNARY(not) {
  if constexpr (same<T, bool>) return !x;
  else return T(~x);
}

// A count that is negative or at least the width shifts every bit out.
BINARY(shl) { return u64(y) < 8 * sizeof(T) ? T(Wrapping<T>(x) << y) : T(0); }
BINARY(shr) { return u64(y) < 8 * sizeof(T) ? T(x >> y) : x < T(0) ? T(-1) : T(0); }

// No type holds both int64 and uint64, so these two are compared as they are.
#define COMPARISON(name, test)                                               \
  BINARY(name) { return x test y; }                                          \
  DEVICE bool op_##name(i64 x, u64 y) { return x < 0 ? 0 test 1 : u64(x) test y; } \
  DEVICE bool op_##name(u64 x, i64 y) { return y < 0 ? 1 test 0 : x test u64(y); }
COMPARISON(eq, ==) COMPARISON(ne, !=) COMPARISON(lt, <) COMPARISON(le, <=) COMPARISON(gt, >) COMPARISON(ge, >=)

UNARY(isnan) { return x != x; }
UNARY(isfinite) { return x - x == T(0); }
UNARY(isinf) { return x == x && !op_isfinite(x); }

#define ROUNDING(name) UNARY(name) { if constexpr (is_float<T>) return name(x); else return x; }
ROUNDING(floor) ROUNDING(ceil) ROUNDING(round) ROUNDING(rint) ROUNDING(trunc)

#define MATH(name) UNARY(name) { return name(x); }
MATH(sqrt) MATH(cbrt) MATH(exp) MATH(exp2) MATH(exp10) MATH(expm1) MATH(log) MATH(log2) MATH(log10) MATH(log1p)
MATH(sin) MATH(cos) MATH(tan) MATH(asin) MATH(acos) MATH(atan)
MATH(sinh) MATH(cosh) MATH(tanh) MATH(asinh) MATH(acosh) MATH(atanh) MATH(erf) MATH(erfc)
UNARY(reciprocal) { return T(1) / x; }
BINARY(atan2) { return atan2(x, y); }
BINARY(copysign) { return copysign(x, y); }

// Where one side is negligible, the library's last bit could take the other past the greatest float.
BINARY(hypot) { return fabs(y) < fabs(x) * T(1e-9) ? fabs(x) : fabs(x) < fabs(y) * T(1e-9) ? fabs(y) : hypot(x, y); }
