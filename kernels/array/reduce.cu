// Reduces an expression to `outputs` results of `length` elements each.
//
// With gridDim.y above one, that many blocks share each result and leave partial totals for array_reduce_partials.

// Quads that a thread has in flight, which is what keeps memory busy.
constexpr int DEPTH = INPUT_COUNT <= 1 ? 4 : INPUT_COUNT <= 3 ? 2 : 1;

struct Results {
  Result* finished;
  Total* partial;
  u64 outputs;

  DEVICE void put(u64 output, Total total) const {
    if (gridDim.y == 1) finished[output] = stored_as<Result>(total.result());
    else partial[blockIdx.y * outputs + output] = total;
  }
};

// Merges each run of `width` threads, a power of two, into its first thread.
DEVICE Total merge_threads(Total total, int width) {
  __shared__ Total of_warp[WARPS];
  total = merge_lanes(total, min(width, 32));
  if (width <= 32) return total;
  if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = total;
  __syncthreads();
  if (threadIdx.x % width == 0) {
    for (int warp = 1; warp < width / 32; warp++) total.merge(of_warp[threadIdx.x / 32 + warp]);
  }
  return total;
}

#if ROWS

DEVICE void merge_quad(Total& total, const Quad<Value>& values, u64 index, int count) {
  UNROLL for (int k = 0; k < 4; k++) {
    if (k < count) total.merge(Total::of(values.at[k], index + k));
  }
}

// The source is [outputs, length], and `width` threads read along each row.
KERNEL array_reduce(const Source source, const Results results, u64 length, u32 width) {
  u64 output = u64(blockIdx.x) * (THREADS / width) + threadIdx.x / width;
  u32 member = threadIdx.x % width;
  Total total = Total::empty();
  if (output < results.outputs) {
    u64 row = output * length, step = u64(gridDim.y) * width * 4;
    u64 index = (u64(blockIdx.y) * width + member) * 4;
    if (source.is_aligned(row)) {
      _Pragma("unroll 1") for (; index + (DEPTH - 1) * step + 4 <= length; index += DEPTH * step) {
        Fetched fetched[DEPTH];
        UNROLL for (int d = 0; d < DEPTH; d++) fetched[d] = source.fetch_whole(row + index + d * step);
        UNROLL for (int d = 0; d < DEPTH; d++) merge_quad(total, source.compute(fetched[d]), index + d * step, 4);
      }
    }
    _Pragma("unroll 1") for (; index < length; index += step) {
      int count = quad_count(length - index);
      merge_quad(total, source.load(row + index, count), index, count);
    }
  }
  total = merge_threads(total, width);
  if (member == 0 && output < results.outputs) results.put(output, total);
}

#else

DEVICE void merge_quad(Total (&totals)[4], const Quad<Value>& values, u64 index) {
  UNROLL for (int k = 0; k < 4; k++) totals[k].merge(Total::of(values.at[k], index));
}

// The source is [length, outputs]. A block is `width` threads across, each with four columns.
KERNEL array_reduce(const Source source, const Results results, u64 length, u32 width) {
  __shared__ Total of_thread[4][THREADS];
  u64 outputs = results.outputs, column = (u64(blockIdx.x) * width + threadIdx.x % width) * 4;
  u32 height = THREADS / width;
  int count = column < outputs ? quad_count(outputs - column) : 0;
  Total totals[4] = {Total::empty(), Total::empty(), Total::empty(), Total::empty()};
  if (count > 0) {
    u64 index = u64(blockIdx.y) * height + threadIdx.x / width, step = u64(gridDim.y) * height;
    if (source.is_aligned(outputs)) {
      _Pragma("unroll 1") for (; index + (DEPTH - 1) * step < length; index += DEPTH * step) {
        Fetched fetched[DEPTH];
        UNROLL for (int d = 0; d < DEPTH; d++) fetched[d] = source.fetch_whole((index + d * step) * outputs + column);
        UNROLL for (int d = 0; d < DEPTH; d++) merge_quad(totals, source.compute(fetched[d]), index + d * step);
      }
    }
    _Pragma("unroll 1") for (; index < length; index += step) {
      merge_quad(totals, source.load(index * outputs + column, count), index);
    }
  }
  for (u32 half = THREADS / 2; half >= width; half /= 2) {
    if (threadIdx.x >= half && threadIdx.x < 2 * half) {
      UNROLL for (int k = 0; k < 4; k++) of_thread[k][threadIdx.x] = totals[k];
    }
    __syncthreads();
    if (threadIdx.x < half) {
      UNROLL for (int k = 0; k < 4; k++) totals[k].merge(of_thread[k][threadIdx.x + half]);
    }
  }
  UNROLL for (int k = 0; k < 4; k++) {
    if (threadIdx.x < width && k < count) results.put(column + k, totals[k]);
  }
}

#endif

KERNEL array_reduce_partials(const Results results, u32 parts, u32 width) {
  u64 output = u64(blockIdx.x) * (THREADS / width) + threadIdx.x / width;
  Total total = Total::empty();
  if (output < results.outputs) {
    for (u32 part = threadIdx.x % width; part < parts; part += width) {
      total.merge(results.partial[part * results.outputs + output]);
    }
  }
  total = merge_threads(total, width);
  if (threadIdx.x % width == 0 && output < results.outputs) results.put(output, total);
}
