// Finds the element at a row-major position in strided views. ext/sgc_array/src/walk.rs packs these structs.

constexpr int MAX_DIMS = 16;

template <int VIEWS> struct Axis {
  u64 extent;
  u64 magic, shift;  // divide by the extent with a multiplication
  i64 stride[VIEWS];
};

// Views of one shape, innermost axis first.
template <int VIEWS> struct Walk {
  u64 rank;
  Axis<VIEWS> axes[MAX_DIMS];
};

template <int VIEWS> struct Cursor {
  i64 offset[VIEWS];
  u64 column;

  DEVICE void seek(const Walk<VIEWS>& walk, u64 position) {
    UNROLL for (int v = 0; v < VIEWS; v++) offset[v] = 0;
    _Pragma("unroll 1") for (int d = 0; d < int(walk.rank); d++) {
      const Axis<VIEWS>& axis = walk.axes[d];
      u64 rest = (__umul64hi(position, axis.magic) + position) >> axis.shift;
      u64 index = position - rest * axis.extent;
      if (d == 0) column = index;
      UNROLL for (int v = 0; v < VIEWS; v++) offset[v] += i64(index) * axis.stride[v];
      position = rest;
    }
  }

  // Moves to the element `k` of the quad at `start`, from the one before it.
  DEVICE void step(const Walk<VIEWS>& walk, u64 start, int k) {
    if (k == 0 || ++column == walk.axes[0].extent) {
      seek(walk, start + k);
    } else {
      UNROLL for (int v = 0; v < VIEWS; v++) offset[v] += walk.axes[0].stride[v];
    }
  }
};

template <class T> struct View {
  T* first;
  Walk<1> walk;

  DEVICE T& operator[](u64 position) const {
    Cursor<1> cursor;
    cursor.seek(walk, position);
    return first[cursor.offset[0]];
  }

  DEVICE void write(u64 start, const Quad<T>& quad, int count) const {
    if (walk.rank == 1 && walk.axes[0].stride[0] == 1) return write_quad(first + start, quad, count);
    Cursor<1> cursor;
    UNROLL for (int k = 0; k < 4; k++) {
      if (k >= count) break;
      cursor.step(walk, start, k);
      first[cursor.offset[0]] = quad.at[k];
    }
  }
};
