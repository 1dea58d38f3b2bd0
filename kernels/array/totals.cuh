// The running totals of reductions and scans. Each starts `empty`, is made `of` an element and its index,
// and can `merge` a later one.

// Floats add up in double precision, and integers in 64 bits that wrap.
typedef Choice<is_float<Value>, f64, u64>::Type Wide;

struct Sum {
  Wide value;
  static DEVICE Sum empty() { return {0}; }
  static DEVICE Sum of(Value x, u64) { return {Wide(x)}; }
  DEVICE void merge(Sum other) { value += other.value; }
  DEVICE Wide result() const { return value; }
};

struct Product {
  Wide value;
  static DEVICE Product empty() { return {1}; }
  static DEVICE Product of(Value x, u64) { return {Wide(x)}; }
  DEVICE void merge(Product other) { value *= other.value; }
  DEVICE Wide result() const { return value; }
};

// NaN loses to every number.
template <bool GREATEST, class T> DEVICE bool beats(T x, T y) { return (GREATEST ? x > y : x < y) || (y != y && x == x); }

template <bool GREATEST, class T> DEVICE T worst() {
  if constexpr (is_float<T>) return __uint_as_float(0x7fc00000);
  else return GREATEST ? lowest<T> : highest<T>;
}

template <bool GREATEST> struct alignas(8) Extreme {
  Value value;
  static DEVICE Extreme empty() { return {worst<GREATEST, Value>()}; }
  static DEVICE Extreme of(Value x, u64) { return {x}; }
  DEVICE void merge(Extreme other) { value = beats<GREATEST>(other.value, value) ? other.value : value; }
  DEVICE Value result() const { return value; }
};

// The lowest index wins a tie.
template <bool GREATEST> struct IndexOfExtreme {
  Value value;
  u64 index;
  static DEVICE IndexOfExtreme empty() { return {worst<GREATEST, Value>(), ~0ull}; }
  static DEVICE IndexOfExtreme of(Value x, u64 index) { return {x, index}; }
  DEVICE void merge(IndexOfExtreme other) {
    if (beats<GREATEST>(other.value, value) || (!beats<GREATEST>(value, other.value) && other.index < index)) *this = other;
  }
  DEVICE u64 result() const { return index; }
};

typedef TOTAL Total;

template <class T> DEVICE T from_lane(T value, int lane) {
  if constexpr (same<T, bool> || sizeof(T) < 4) return T(__shfl_sync(ALL_LANES, int(value), lane));
  else return __shfl_sync(ALL_LANES, value, lane);
}

template <class T> DEVICE T total_from_lane(T total, int lane) {
  total.value = from_lane(total.value, lane);
  if constexpr (sizeof(T) > 8) total.index = from_lane(total.index, lane);
  return total;
}

// Merges each run of `width` lanes, a power of two up to 32. Every lane gets its run's total.
DEVICE Total merge_lanes(Total total, int width) {
  for (int distance = width / 2; distance > 0; distance /= 2) {
    total.merge(total_from_lane(total, (threadIdx.x % 32) ^ distance));
  }
  return total;
}
