// Element types and the conversions among them. Every array kernel starts with this file.
//
// An element has a stored type and a value type, in which it is computed. They differ for bool, stored
// as a byte, and for float16 and bfloat16, computed as a float that is rounded after each operation.

// Templates compare unsigned numbers with zero, and leave operands unused.
#pragma nv_diag_suppress 177, 186

#define DEVICE __device__ __forceinline__
#define KERNEL extern "C" __global__ __launch_bounds__(THREADS) void
#define UNROLL _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")

typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long long i64;
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef float f32;
typedef double f64;
struct f16 { u16 bits; };
struct bf16 { u16 bits; };
struct flag { u8 byte; };

constexpr int THREADS = 256;
constexpr int WARPS = THREADS / 32;
constexpr u32 ALL_LANES = 0xffffffff;

template <class A, class B> constexpr bool same = false;
template <class A> constexpr bool same<A, A> = true;
template <class T> constexpr bool is_float = same<T, f32> || same<T, f64>;
template <class T> constexpr bool is_signed = T(-1) < T(0);
template <class T> constexpr T highest = T(~0ull >> (64 - 8 * sizeof(T) + is_signed<T>));
template <class T> constexpr T lowest = is_signed<T> ? T(-1 - i64(highest<T>)) : T(0);

template <bool FIRST, class A, class B> struct Choice { typedef A Type; };
template <class A, class B> struct Choice<false, A, B> { typedef B Type; };

// The type in which arithmetic on T wraps around instead of being undefined.
template <class T>
using Wrapping = typename Choice<is_float<T>, T, typename Choice<sizeof(T) == 8, u64, u32>::Type>::Type;

template <class T> DEVICE T value_of(T stored) { return stored; }
DEVICE bool value_of(flag stored) { return stored.byte != 0; }
DEVICE f32 value_of(f16 stored) {
  f32 value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(stored.bits));
  return value;
}

DEVICE f32 value_of(bf16 stored) { return __uint_as_float(u32(stored.bits) << 16); }

DEVICE bf16 nearest_bf16(f32 x) {
  u32 bits = __float_as_uint(x);
  return {u16(x != x ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16)};
}

// The float32 on the way is rounded to odd, which keeps a trace of the bits that it has no room for.
DEVICE bf16 nearest_bf16(f64 x) {
  f32 truncated = __double2float_rz(x);
  return nearest_bf16(__uint_as_float(__float_as_uint(truncated) | u32(f64(truncated) != x)));
}

template <class Stored> using ValueOf = decltype(value_of(Stored()));

// Integers wrap. A float is truncated towards zero and saturates, and NaN becomes 0.
template <class Stored, class T> DEVICE Stored stored_as(T x) {
  if constexpr (same<Stored, flag>) {
    return flag{x != T(0)};
  } else if constexpr (same<Stored, f16>) {
    f16 half;
    if constexpr (same<T, f64>) asm("cvt.rn.f16.f64 %0, %1;" : "=h"(half.bits) : "d"(x));
    else asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half.bits) : "f"(f32(x)));
    return half;
  } else if constexpr (same<Stored, bf16>) {
    return nearest_bf16(typename Choice<same<T, f64>, f64, f32>::Type(x));
  } else if constexpr (is_float<T> && !is_float<Stored>) {
    if (x != x) return 0;
    return x <= T(lowest<Stored>) ? lowest<Stored> : x >= T(highest<Stored>) ? highest<Stored> : Stored(x);
  } else {
    return Stored(x);
  }
}

// The value that `x` would have after a trip through memory of the type Stored.
template <class Stored, class T> DEVICE ValueOf<Stored> rounded(T x) { return value_of(stored_as<Stored>(x)); }

template <class Stored> DEVICE Stored from_bits(u64 bits) {
  if constexpr (same<Stored, f32>) return __uint_as_float(u32(bits));
  else if constexpr (same<Stored, f64>) return __longlong_as_double(i64(bits));
  else if constexpr (same<Stored, f16> || same<Stored, bf16>) return Stored{u16(bits)};
  else if constexpr (same<Stored, flag>) return flag{u8(bits)};
  else return Stored(bits);
}

// The reverse. A signed integer is extended to 64 bits.
template <class T> DEVICE u64 bits_of(T x) {
  if constexpr (same<T, f32>) return __float_as_uint(x);
  else if constexpr (same<T, f64>) return __double_as_longlong(x);
  else if constexpr (same<T, f16> || same<T, bf16>) return x.bits;
  else if constexpr (same<T, flag>) return x.byte;
  else return u64(x);
}

// Four neighbouring elements, which move in one instruction when they are aligned.
template <class T> struct alignas(sizeof(T) == 8 ? 16 : 4 * sizeof(T)) Quad { T at[4]; };
