// The running totals of reductions and scans. Each starts `empty`, can `add` an element with its index, and can
// `merge` another total. A merge gives the same bits in either order, and no total is longer than 16 bytes.

template <class T> struct Sum {
  T value;
  static DEVICE Sum empty() { return {0}; }
  DEVICE void add(T x, u64) { value += x; }
  DEVICE void merge(Sum other) { value += other.value; }
  template <class Stored> DEVICE Stored result() const { return stored_as<Stored>(value); }
};

// Most cards run float64 at a small share of their speed. So a float32 sum is a pair of floats, in which `low`
// collects the exact rounding errors of `high` (Knuth's TwoSum). `scaled` answers if the pair overflows on the way.
template <> struct Sum<f32> {
  f32 high, low, scaled;
  static DEVICE Sum empty() { return {0, 0, 0}; }

  DEVICE void add_exactly(f32 x) {
    f32 sum = high + x, taken = sum - high;
    low += (high - (sum - taken)) + (x - taken);
    high = sum;
  }

  DEVICE void add(f32 x, u64) {
    add_exactly(x);
    scaled = fmaf(x, 0x1p-64f, scaled);
  }

  DEVICE void merge(Sum other) {
    low += other.low;
    add_exactly(other.high);
    f32 sum = high + low;
    low -= sum - high;
    high = sum;
    scaled += other.scaled;
  }

  template <class Stored> DEVICE Stored result() const {
    typedef typename Choice<same<Stored, f64>, f64, f32>::Type Real;
    return stored_as<Stored>(low - low == 0 ? Real(high) + Real(low) : Real(scaled) * Real(0x1p64f));
  }
};

template <class T> struct Product {
  T value;
  static DEVICE Product empty() { return {1}; }
  DEVICE void add(T x, u64) { value *= x; }
  DEVICE void merge(Product other) { value *= other.value; }
  template <class Stored> DEVICE Stored result() const { return stored_as<Stored>(value); }
};

// A pair of floats again, kept near 1, with an exponent of its own.
template <> struct Product<f32> {
  f32 high, low;
  i32 exponent;
  static DEVICE Product empty() { return {1, 0, 0}; }

  DEVICE void add(f32 x, u64) {
    int power = 0;
    f32 fraction = x - x == 0 ? frexpf(x, &power) : x;
    merge({fraction, 0, power});
  }

  DEVICE void merge(Product other) {
    f32 product = high * other.high, error = fmaf(high, other.high, -product) + (high * other.low + low * other.high);
    bool ordinary = product != 0 && product - product == 0, small = fabsf(product) < 0.5f;
    high = ordinary ? product + error : product;
    low = ordinary ? error - (high - product) : 0;
    if (small) high *= 2, low *= 2;
    exponent = max(-(1 << 29), min(exponent + other.exponent - small, 1 << 29));
  }

  template <class Stored> DEVICE Stored result() const {
    if constexpr (same<Stored, f64>) return ldexp(low == 0 ? f64(high) : f64(high) + f64(low), exponent);
    else return stored_as<Stored>(ldexpf(high, exponent));
  }
};

// NaN loses to every number.
template <bool GREATEST, class T> DEVICE T worst() {
  if constexpr (is_float<T>) return __uint_as_float(0x7fc00000);
  else return GREATEST ? lowest<T> : highest<T>;
}

template <bool GREATEST, class T> struct Extreme {
  T value;
  static DEVICE Extreme empty() { return {worst<GREATEST, T>()}; }
  DEVICE void add(T x, u64) { value = GREATEST ? max(value, x) : min(value, x); }
  DEVICE void merge(Extreme other) { add(other.value, 0); }
  template <class Stored> DEVICE Stored result() const { return stored_as<Stored>(value); }
};

// The lowest index wins a tie.
template <bool GREATEST, class T> struct IndexOfExtreme {
  u64 index;
  T value;
  static DEVICE IndexOfExtreme empty() { return {~0ull, worst<GREATEST, T>()}; }
  static DEVICE bool beats(T x, T y) { return (GREATEST ? x > y : x < y) || (y != y && x == x); }

  DEVICE void add(T x, u64 at) {
    bool wins = beats(x, value) | (!beats(value, x) & (at < index));
    value = wins ? x : value;
    index = wins ? at : index;
  }

  DEVICE void merge(IndexOfExtreme other) { add(other.value, other.index); }
  template <class Stored> DEVICE Stored result() const { return stored_as<Stored>(index); }
};

template <class T> using Least = Extreme<false, T>;
template <class T> using Greatest = Extreme<true, T>;
template <class T> using IndexOfLeast = IndexOfExtreme<false, T>;
template <class T> using IndexOfGreatest = IndexOfExtreme<true, T>;

// Any total, as it lies in memory or passes between threads.
typedef Quad<u32> Packed;

template <class Total> DEVICE Packed pack(Total total) {
  Packed packed = {};
  memcpy(&packed, &total, sizeof(Total));
  return packed;
}

template <class Total> DEVICE Total unpack(Packed packed) {
  Total total;
  memcpy(&total, &packed, sizeof(Total));
  return total;
}

template <class Total> DEVICE Total from_lane(Total total, int lane) {
  Packed packed = pack(total);
  UNROLL for (int word = 0; word < sizeof(Total) / 4; word++) {
    packed.at[word] = __shfl_sync(ALL_LANES, packed.at[word], lane);
  }
  return unpack<Total>(packed);
}
