// Batched matrix products of any strides, for integers and wherever cuBLAS cannot run.

typedef Wrapping<ValueOf<Element>> Number;

// A block makes a TILE by TILE square of the product, and each thread a PATCH by PATCH share of it.
constexpr int TILE = 64, PATCH = 4, SIDE = TILE / PATCH, SLAB = 16;

// One factor, seen as [batch, outer, inner], where the product sums over `inner`.
struct Factor {
  const Element* first;
  i64 batch_stride, outer_stride, inner_stride;
  u64 outer;

  // Neighbouring threads read along whichever axis is contiguous.
  DEVICE void stage(Number (&slab)[SLAB][TILE + 1], u64 batch, u64 outer_start, u64 inner_start, u64 inner) const {
    UNROLL for (int n = threadIdx.x; n < SLAB * TILE; n += THREADS) {
      int o = inner_stride == 1 ? n / SLAB : n % TILE, i = inner_stride == 1 ? n % SLAB : n / TILE;
      i64 at = i64(batch) * batch_stride + i64(outer_start + o) * outer_stride + i64(inner_start + i) * inner_stride;
      slab[i][o] = outer_start + o < outer && inner_start + i < inner ? Number(value_of(first[at])) : 0;
    }
  }
};

template <class T> DEVICE T multiply_add(T x, T y, T sum) {
  if constexpr (is_float<T>) return fma(x, y, sum);
  else return x * y + sum;
}

KERNEL array_matmul(const Factor left, const Factor right, Element* product, u64 inner) {
  __shared__ Number left_slab[SLAB][TILE + 1], right_slab[SLAB][TILE + 1];
  u32 across = u32((right.outer + TILE - 1) / TILE), down = u32((left.outer + TILE - 1) / TILE);
  u64 batch = blockIdx.x / across / down;
  u64 top = u64(blockIdx.x / across % down) * TILE, edge = u64(blockIdx.x % across) * TILE;
  int x = threadIdx.x % SIDE, y = threadIdx.x / SIDE;

  Number sums[PATCH][PATCH] = {};
  for (u64 start = 0; start < inner; start += SLAB) {
    left.stage(left_slab, batch, top, start, inner);
    right.stage(right_slab, batch, edge, start, inner);
    __syncthreads();
    _Pragma("unroll 4") for (int i = 0; i < SLAB; i++) {
      UNROLL for (int r = 0; r < PATCH; r++) {
        UNROLL for (int c = 0; c < PATCH; c++) {
          sums[r][c] = multiply_add(left_slab[i][y + r * SIDE], right_slab[i][x + c * SIDE], sums[r][c]);
        }
      }
    }
    __syncthreads();
  }
  UNROLL for (int r = 0; r < PATCH; r++) {
    UNROLL for (int c = 0; c < PATCH; c++) {
      u64 row = top + y + r * SIDE, column = edge + x + c * SIDE;
      if (row < left.outer && column < right.outer) {
        product[(batch * left.outer + row) * right.outer + column] = stored_as<Element>(sums[r][c]);
      }
    }
  }
}
