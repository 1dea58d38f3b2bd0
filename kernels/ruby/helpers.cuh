// What the CUDA C of a Ruby kernel calls. Each section starts with "//:" and the names that make a kernel need it.
// All of it goes inside `namespace rb`, after the types `int64` and `uint64`.

//: add sub mul
// These wrap, where an overflow of C's own operators would be undefined.
__device__ inline int64 add(int64 a, int64 b) { return (uint64)a + (uint64)b; }
__device__ inline int64 sub(int64 a, int64 b) { return (uint64)a - (uint64)b; }
__device__ inline int64 mul(int64 a, int64 b) { return (uint64)a * (uint64)b; }

//: quotient rest
// Neither operand is negative.
__device__ inline int quotient(int a, int b) { return (unsigned)a / (unsigned)b; }
__device__ inline int rest(int a, int b) { return (unsigned)a % (unsigned)b; }
__device__ inline int64 quotient(int64 a, int64 b) { return (uint64)a / (uint64)b; }
__device__ inline int64 rest(int64 a, int64 b) { return (uint64)a % (uint64)b; }

//: div modulo
// The quotient rounds down, and the remainder has the divisor's sign.
template <class T> __device__ inline T div(T a, T b) { return a / b - (a % b != 0 && (a < 0) != (b < 0)); }
template <class T> __device__ inline T modulo(T a, T b) { return a % b + (a % b != 0 && (a < 0) != (b < 0) ? b : 0); }

//: float_modulo
template <class T> __device__ inline T float_modulo(T a, T b) {
  T rest = fmod(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

//: float16 round_float16
struct float16 {
  unsigned short bits;
  float16() = default;
  __device__ float16(float value) { asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value)); }
  __device__ operator float() const {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
  }
};
__device__ inline float round_float16(float value) { return float16(value); }

//: bfloat16 round_bfloat16
struct bfloat16 {
  unsigned short bits;
  bfloat16() = default;
  __device__ bfloat16(float value) {
    unsigned wide = __float_as_uint(value);
    bits = value != value ? 0x7fff : (wide + 0x7fff + (wide >> 16 & 1)) >> 16;
  }
  __device__ operator float() const { return __uint_as_float((unsigned)bits << 16); }
};
__device__ inline float round_bfloat16(float value) { return bfloat16(value); }

//: lane
__device__ inline int lane() {
  int index;
  asm("mov.u32 %0, %%laneid;" : "=r"(index));
  return index;
}

//: shared_bytes
__device__ inline int shared_bytes() {
  int bytes;
  asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(bytes));
  return bytes;
}

//: ballot shuffle shuffle_down shuffle_up shuffle_xor
__device__ inline unsigned ballot(bool vote) { return __ballot_sync(~0u, vote); }
template <class T> __device__ inline T shuffle(T value, int lane) { return __shfl_sync(~0u, value, lane); }
template <class T> __device__ inline T shuffle_down(T value, int lanes) { return __shfl_down_sync(~0u, value, lanes); }
template <class T> __device__ inline T shuffle_up(T value, int lanes) { return __shfl_up_sync(~0u, value, lanes); }
template <class T> __device__ inline T shuffle_xor(T value, int mask) { return __shfl_xor_sync(~0u, value, mask); }

//: atomic_add atomic_sub atomic_and atomic_or atomic_xor atomic_exchange atomic_cas atomic_min atomic_max
// CUDA has some atomics only for unsigned words. `Word` is the one that has an element's size.
template <int Bytes> struct Words { typedef unsigned Word; };
template <> struct Words<8> { typedef uint64 Word; };
template <class T> using Word = typename Words<sizeof(T)>::Word;
template <class To, class From> __device__ inline To bits_as(From from) {
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}
template <class T, class V> __device__ inline T atomic_add(T* at, V value) { return atomicAdd(at, (T)value); }
template <class V> __device__ inline int64 atomic_add(int64* at, V value) { return atomicAdd((uint64*)at, (uint64)value); }
template <class T, class V> __device__ inline T atomic_sub(T* at, V value) { return atomic_add(at, -value); }
template <class T, class V> __device__ inline T atomic_and(T* at, V value) { return atomicAnd((Word<T>*)at, (Word<T>)value); }
template <class T, class V> __device__ inline T atomic_or(T* at, V value) { return atomicOr((Word<T>*)at, (Word<T>)value); }
template <class T, class V> __device__ inline T atomic_xor(T* at, V value) { return atomicXor((Word<T>*)at, (Word<T>)value); }
template <class T, class V> __device__ inline T atomic_exchange(T* at, V value) {
  return bits_as<T>(atomicExch((Word<T>*)at, bits_as<Word<T>>((T)value)));
}
template <class T, class V> __device__ inline T atomic_cas(T* at, V expected, V value) {
  return bits_as<T>(atomicCAS((Word<T>*)at, bits_as<Word<T>>((T)expected), bits_as<Word<T>>((T)value)));
}

//: atomic_min atomic_max
// Floats have neither, so the value is swapped in for as long as it is the better one.
template <bool Least, class T> __device__ inline T improve(T* at, T value) {
  T old = *(volatile T*)at;
  while (Least ? value < old : value > old) {
    T seen = atomic_cas(at, old, value);
    if (bits_as<Word<T>>(seen) == bits_as<Word<T>>(old)) break;
    old = seen;
  }
  return old;
}
template <class T, class V> __device__ inline T atomic_min(T* at, V value) { return atomicMin(at, (T)value); }
template <class T, class V> __device__ inline T atomic_max(T* at, V value) { return atomicMax(at, (T)value); }
template <class V> __device__ inline float atomic_min(float* at, V value) { return improve<true>(at, value); }
template <class V> __device__ inline float atomic_max(float* at, V value) { return improve<false>(at, value); }
template <class V> __device__ inline V atomic_min(double* at, V value) { return improve<true>(at, value); }
template <class V> __device__ inline V atomic_max(double* at, V value) { return improve<false>(at, value); }

//: Random
// SplitMix64. Each thread starts at a place of its own in the sequence, which the seed and its position decide.
struct Random {
  uint64 state;
  __device__ static uint64 mix(uint64 bits) {
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
  }
  __device__ Random(uint64 seed) {
    uint64 x = (uint64)blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    state = mix(mix(seed + (y << 32 | (blockIdx.z * blockDim.z + threadIdx.z))) + x);
  }
  __device__ uint64 next() { return mix(state += 0x9e3779b97f4a7c15); }
};

//: report
// The record is in host memory. Its first word is the number of the kernel that failed, or 0, and is written last.
// One thread at a time looks at it, and the others have nothing to add.
__device__ unsigned locks[64];
__device__ inline void report(volatile uint64* record, uint64 kernel, int site, uint64 a, uint64 b) {
  unsigned* lock = &locks[(uint64)record / 64 % 64];
  if (*(volatile unsigned*)lock == 0 && atomicExch(lock, 1) == 0) {
    if (record[0] == 0) {
      record[1] = site, record[2] = a, record[3] = b;
      record[4] = threadIdx.x | (uint64)blockIdx.x << 32;
      record[5] = threadIdx.y | (uint64)blockIdx.y << 32;
      record[6] = threadIdx.z | (uint64)blockIdx.z << 32;
      __threadfence_system();
      record[0] = kernel;
      __threadfence_system();
    }
    atomicExch(lock, 0);
  }
  // A thread that has ended counts as having reached every barrier.
  asm volatile("exit;");
}

//: give_up
// A loop may be waiting for a thread that has failed.
__device__ inline void give_up(volatile uint64* record, uint64 kernel, unsigned& turns) {
  if (++turns % 16384 == 0 && record[0] == kernel) asm volatile("exit;");
}

//: Text
// A number as Ruby writes it. `typing/print.rs` has the same list of styles.
struct Text {
  enum { Plain, AsInteger, Empty, AsNil, Signed };
  char chars[32];
  int length = 0;

  __device__ Text(bool value, int style) { if (start(false, style)) add(value ? "true" : "false"); }
  __device__ Text(int value, int style) : Text((int64)value, style) {}
  __device__ Text(int64 value, int style) { if (start(value < 0, style)) add_digits(value < 0 ? -(uint64)value : value); }
  __device__ Text(uint64 value, int style) { if (start(false, style)) add_digits(value); }
  __device__ __noinline__ Text(double value, int style) {
    bool is_integer = style % Signed == AsInteger;
    if (!start(value < 0 || (value == 0 && !is_integer && signbit(value)), style)) return;
    value = fabs(value);
    if (is_integer) add_digits(value);
    else if (value != value) add("NaN");
    else if (isinf(value)) add("Infinity");
    else if (value == 0) add("0.0");
    else add_float(value);
  }

  __device__ void add(char c) { chars[length++] = c, chars[length] = 0; }
  __device__ void add(const char* text) { while (*text) add(*text++); }
  __device__ bool start(bool is_negative, int style) {
    chars[0] = 0;
    if (style == AsNil) add("nil");
    if (style == AsNil || style == Empty) return false;
    if (is_negative || style >= Signed) add(is_negative ? '-' : '+');
    return true;
  }
  __device__ __noinline__ void add_digits(uint64 value) {
    uint64 unit = 1;
    while (value / unit >= 10) unit *= 10;
    for (; unit > 0; unit /= 10) add((char)('0' + value / unit % 10));
  }

  // The fewest digits that read back as the value. It is scaled to 17 whole digits as a sum of two floats.
  __device__ void add_float(double value) {
    int64 bits = __double_as_longlong(value);
    double high = value, low = 0, below = value - __longlong_as_double(bits - 1);
    double above = bits % (1LL << 52) == 0 && bits > 1LL << 52 ? 2 * below : below;
    int point = 17;
    for (; high < 1e16 || (high == 1e16 && low < 0); point--) {
      double product = __dmul_rn(high, 10), error = fma(low, 10., fma(high, 10., -product));
      high = product + error, low = error - (high - product);
    }
    for (; high > 1e17 || (high == 1e17 && low >= 0); point++) {
      double quotient = high / 10, error = (fma(quotient, -10., high) + low) / 10;
      high = quotient + error, low = error - (high - quotient);
    }
    double slack = bits % 2 == 0 ? 0.5000000001 : 0.4999999999;
    below = below / value * high * slack, above = above / value * high * slack;
    int64 whole = (int64)high + (int64)floor(low), unit = 10000000000000000;
    for (low -= floor(low);; unit /= 10) {
      double down = whole % unit + low, up = unit - whole % unit - low;
      if (down > below && up > above && unit > 1) continue;
      bool is_nearer_up = up < down || (up == down && whole / unit % 2 == 1);
      whole = whole / unit + (up <= above && (down > below || is_nearer_up));
      break;
    }
    if (whole * unit == 100000000000000000) whole = 1, point++;
    Text digits(whole, Plain);
    int exponent = (point > 15 && point >= digits.length) || point < -3 ? point - 1 : 0;
    point -= exponent;
    for (int at = min(point - 1, 0); at < max(digits.length, point + 1); at++) {
      if (at == point) add('.');
      add(at >= 0 && at < digits.length ? digits.chars[at] : '0');
    }
    if (exponent == 0) return;
    add(exponent < 0 ? "e-" : "e+");
    if (abs(exponent) < 10) add('0');
    add_digits(abs(exponent));
  }
};
