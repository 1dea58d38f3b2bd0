// The interpreter's instructions, which ext/sgc_array/src/backend/cuda/encode.rs makes, and what they do to one value.
// sources.rs, beside it, writes these from the tables:
//
//   DTYPES(X)                  X(number, stored type)
//   TOTALS(X)                  X(number, total, type of its elements)
//   OPERATIONS(X), QUICK(X)    X(number, type, call); the quick ones take and give float32, a quad at a time
//
// A value is a float32, a float64, or an integer extended to 64 bits. A thread keeps a quad of them in one slot of 16
// bytes, or in two. Finding out what an instruction asks costs more than doing it, so each serves up to four of a
// thread's terms, which are its trips.

enum Action : u32 {
  ONCE,   // the next `number` instructions, for the row
  PASS,   // the same for each of the thread's terms
  MERGE,  // the team's totals
  QUICK_APPLY, QUICK_SUM, QUICK_MAX,
  // These have a view.
  QUICK_LOAD, QUICK_STORE, LOAD, STORE, POSITION,
  // These go lane by lane, and from RESULT on they have a total.
  APPLY, ENCODE, DECODE, LOCATE, RESULT, START, ADD, TAKE, PUT,
};

// An operand is a slot, or with SCALAR one of the launch's words. With EACH, slots for the other trips follow.
constexpr u32 SCALAR = 0x8000, WIDE = 0x4000, EACH = 0x2000, NUMBER = 0x1fff, NONE = 0x1fff;

struct Instruction {
  u64 head, operands;

  DEVICE u32 action() const { return u16(head); }
  DEVICE u32 variant() const { return u16(head >> 16); }  // the operation, total, dtype or size
  DEVICE u32 number() const { return u16(head >> 32); }   // the view or reduction
  DEVICE u32 target() const { return u16(head >> 48); }
  DEVICE u32 operand(int n) const { return u16(operands >> (16 * n)); }
};

DEVICE u64 apply(u32 operation, u64 a, u64 b, u64 c) {
  switch (operation) {
#define X(number, T, call) case number: { T x = from_bits<T>(a), y = from_bits<T>(b), z = from_bits<T>(c); return bits_of(call); }
    OPERATIONS(X)
#undef X
  }
  return 0;
}

// The bits in memory of a value of one of the four types, as an element of a dtype.
DEVICE u64 encode(u32 variant, u64 value) {
  switch (variant) {
#define X(number, Stored)                                                          \
  case 4 * number: return bits_of(stored_as<Stored>(from_bits<f32>(value)));       \
  case 4 * number + 1: return bits_of(stored_as<Stored>(from_bits<f64>(value)));   \
  case 4 * number + 2: return bits_of(stored_as<Stored>(i64(value)));              \
  case 4 * number + 3: return bits_of(stored_as<Stored>(value));
    DTYPES(X)
#undef X
  }
  return 0;
}

DEVICE u64 decode(u32 dtype, u64 bits) {
  switch (dtype) {
#define X(number, Stored) case number: return bits_of(value_of(from_bits<Stored>(bits)));
    DTYPES(X)
#undef X
  }
  return 0;
}

template <class Work> DEVICE void with_total(u32 kind, Packed& packed, Work work) {
  switch (kind) {
#define X(number, Total, T) case number: { Total<T> total = unpack<Total<T>>(packed); work(total, T()); packed = pack(total); break; }
    TOTALS(X)
#undef X
  }
}

__device__ __noinline__ Packed merge_totals(u32 kind, Packed packed, Packed other) {
  with_total(kind, packed, [&](auto& total, auto) { total.merge(unpack<decltype(total.empty())>(other)); });
  return packed;
}
