// The order of elements, which are known by their bits. NaN comes last either way.
//
//   Key   the unsigned integer of an element's size

constexpr Key SIGN = Key(1) << (8 * sizeof(Key) - 1), ALL_ONES = Key(~0ull);

struct Order {
  u64 sign;      // SIGN, or 0 for unsigned integers
  u64 infinity;  // 0 for integers
  u64 flip;      // ALL_ONES for a descending order, and otherwise 0

  // An unsigned integer that sorts as the element does. All NaNs are equal, and so are the two zeros.
  DEVICE Key rank(Key bits) const {
    Key magnitude = bits & Key(~SIGN), of_number = bits & SIGN ? Key(SIGN - magnitude) : Key(SIGN + magnitude);
    Key of_float = magnitude > Key(infinity) ? ALL_ONES : Key(of_number ^ Key(flip));
    return Key(infinity) ? of_float : Key(bits ^ Key(sign ^ flip));
  }

  DEVICE u32 digit(Key bits, u32 pass) const { return u8(rank(bits) >> (8 * pass)); }
  DEVICE Key last() const { return infinity ? ALL_ONES : Key(~(sign ^ flip)); }
};
