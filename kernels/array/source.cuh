// A fused expression, read four elements at a time. ext/sgc_array/src/fusion.rs writes what comes before:
//
//   Element      the stored type of the result
//   DENSE        whether every input is contiguous, in the order of the walk
//   INPUTS(X)    X(number, stored type) for each input; INPUT_COUNT of them
//   evaluate     the expression, of the scalars' bits and one value of each input

typedef ValueOf<Element> Value;

// An input with no memory, whose elements are their own offsets.
struct position { i64 offset; };
DEVICE i64 value_of(position stored) { return stored.offset; }

template <class T> DEVICE T read(const T* first, i64 offset) { return first[offset]; }
DEVICE position read(const position*, i64 offset) { return {offset}; }

template <class T> DEVICE Quad<T> read_quad(const T* first, u64 start) {
  return *reinterpret_cast<const Quad<T>*>(first + start);
}
DEVICE Quad<position> read_quad(const position*, u64 start) {
  return {{{i64(start)}, {i64(start + 1)}, {i64(start + 2)}, {i64(start + 3)}}};
}

struct Fetched {
#define X(n, T) Quad<T> x##n;
  INPUTS(X)
#undef X
};

struct Source {
#define X(n, T) const T* input##n;
  INPUTS(X)
#undef X
  u64 scalars[SCALAR_COUNT + 1];
#if DENSE
  u64 aligned;
#else
  Walk<INPUT_COUNT> walk;
#endif

  // Whether the quads at `start`, and at multiples of four from it, can be fetched whole.
  DEVICE bool is_aligned(u64 start) const {
#if DENSE
    return aligned && start % 4 == 0;
#else
    return false;
#endif
  }

  DEVICE Fetched fetch_whole(u64 start) const {
    Fetched fetched;
#define X(n, T) fetched.x##n = read_quad(input##n, start);
    INPUTS(X)
#undef X
    return fetched;
  }

  // Reads `count` elements, one to four. The last is repeated, so that no made-up value is computed on.
  DEVICE Fetched fetch(u64 start, int count) const {
    if (count == 4 && is_aligned(start)) return fetch_whole(start);
    Fetched fetched;
#if DENSE
    UNROLL for (int k = 0; k < 4; k++) {
#define X(n, T) fetched.x##n.at[k] = read(input##n, start + min(k, count - 1));
      INPUTS(X)
#undef X
    }
#else
    Cursor<INPUT_COUNT> cursor;
    UNROLL for (int k = 0; k < 4; k++) {
      if (k == 0 || k < count) cursor.step(walk, start, k);
#define X(n, T) fetched.x##n.at[k] = read(input##n, cursor.offset[n]);
      INPUTS(X)
#undef X
    }
#endif
    return fetched;
  }

  DEVICE Quad<Value> compute(const Fetched& fetched) const {
    Quad<Value> values;
#define X(n, T) , value_of(fetched.x##n.at[k])
    UNROLL for (int k = 0; k < 4; k++) values.at[k] = evaluate(scalars INPUTS(X));
#undef X
    return values;
  }

  DEVICE Quad<Value> load(u64 start, int count) const { return compute(fetch(start, count)); }
};
