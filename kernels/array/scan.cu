// Running sums and products.

// What a tile tells later tiles. Each word has the state and half of the total, so a reader
// that sees one state in both has a whole total, with no fence.
struct alignas(16) Status { u64 low, high; };
enum State : u32 { PENDING, OF_TILE, THROUGH_TILE };

DEVICE u64 bits_of(f64 value) { return __double_as_longlong(value); }
DEVICE u64 bits_of(u64 value) { return value; }

DEVICE void publish(volatile Status* status, State state, Total total) {
  u64 bits = bits_of(total.value), tag = u64(state) << 32;
  status->low = tag | u32(bits);
  status->high = tag | bits >> 32;
}

DEVICE State await(const volatile Status* status, Total& total) {
  u64 low, high;
  do {
    low = status->low;
    high = status->high;
  } while (low >> 32 == PENDING || low >> 32 != high >> 32);
  total.value = from_bits<Wide>(high << 32 | u32(low));
  return State(low >> 32);
}

// One warp adds up the `earlier` tiles of the row, 32 at a time, back to one that knows all before it.
DEVICE Total look_back(const Status* own, i64 earlier, int lane) {
  Total before = Total::empty();
  for (i64 distance = lane + 1;; distance += 32) {
    Total total = Total::empty();
    State state = distance <= earlier ? await(own - distance, total) : THROUGH_TILE;
    u32 complete = __ballot_sync(ALL_LANES, state == THROUGH_TILE);
    if (complete != 0 && lane >= __ffs(complete)) total = Total::empty();
    before.merge(merge_lanes(total, 32));
    if (complete != 0) return before;
  }
}

// The source is rows of `length`, each cut into `tiles` of THREADS * QUADS * 4 elements, a block to a tile.
// Every element is read once and written once: Merrill and Garland's decoupled look-back.
KERNEL array_scan_rows(const Source source, Result* results, Status* statuses, u64 length, u32 tiles) {
  __shared__ Total of_warp[WARPS], before_tile;
  int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  u32 tile = blockIdx.x % tiles;
  u64 row = blockIdx.x / tiles * length, warp_start = (u64(tile) * WARPS + warp) * QUADS * 128;
  u64 start = row + warp_start + lane * 4;
  int remaining = int(min(max(i64(length - warp_start), 0ll), i64(QUADS * 128))) - lane * 4;

  Quad<Value> values[QUADS];
  if (warp_start + QUADS * 128 <= length && source.is_aligned(row)) {
    UNROLL for (int q = 0; q < QUADS; q++) values[q] = source.compute(source.fetch_whole(start + q * 128));
  } else {
    UNROLL for (int q = 0; q < QUADS; q++) {
      int count = min(remaining - q * 128, 4);
      if (count > 0) values[q] = source.load(start + q * 128, count);
      UNROLL for (int k = 0; k < 4; k++) {
        if (k >= count) values[q].at[k] = Value(Total::empty().value);
      }
    }
  }

  Total own = Total::empty();
  UNROLL for (int q = 0; q < QUADS; q++) {
    UNROLL for (int k = 0; k < 4; k++) own.merge(Total::of(values[q].at[k], 0));
  }
  own = merge_lanes(own, 32);
  if (lane == 0) of_warp[warp] = own;
  __syncthreads();

  if (warp == 0) {
    Total total = merge_lanes(of_warp[lane % WARPS], WARPS), before = Total::empty();
    if (tile > 0) {
      if (lane == 0) publish(statuses + blockIdx.x, OF_TILE, total);
      before = look_back(statuses + blockIdx.x, tile, lane);
    }
    total.merge(before);
    if (lane == 0) {
      if (tile + 1 < tiles) publish(statuses + blockIdx.x, THROUGH_TILE, total);
      before_tile = before;
    }
  }
  __syncthreads();

  Total carry = before_tile;
  for (int w = 0; w < warp; w++) carry.merge(of_warp[w]);
  UNROLL for (int q = 0; q < QUADS; q++) {
    Total running[4];
    UNROLL for (int k = 0; k < 4; k++) {
      // Keeps the compiler from holding every widened value in registers since the first sum.
      if constexpr (same<Value, f32>) asm volatile("" : "+f"(reinterpret_cast<f32&>(values[q].at[k])));
      running[k] = Total::of(values[q].at[k], 0);
      if (k > 0) running[k].merge(running[k - 1]);
    }
    Total through = running[3];
    UNROLL for (int distance = 1; distance < 32; distance *= 2) {
      Total earlier = total_from_lane(through, lane - distance);
      if (lane >= distance) through.merge(earlier);
    }
    through.merge(carry);
    Total before = total_from_lane(through, lane - 1);
    if (lane == 0) before = carry;
    carry = total_from_lane(through, 31);

    Quad<Result> quad;
    UNROLL for (int k = 0; k < 4; k++) {
      running[k].merge(before);
      quad.at[k] = stored_as<Result>(running[k].result());
    }
    write_quad(results + start + q * 128, quad, min(remaining - q * 128, 4));
  }
}

// The source is [lines / inner, length, inner], a thread to a line: for many lines, or short ones.
KERNEL array_scan_lines(const Source source, Result* results, u64 length, u64 inner, u64 lines) {
  constexpr int DEPTH = DENSE ? 16 : 2;  // loads in flight
  u64 line = u64(blockIdx.x) * THREADS + threadIdx.x;
  if (line >= lines) return;
  u64 at = line / inner * length * inner + line % inner;
  Total total = Total::empty();
  _Pragma("unroll 1") for (u64 left = length; left > 0; left -= min(left, u64(DEPTH))) {
    Value values[DEPTH];
    UNROLL for (int d = 0; d < DEPTH; d++) values[d] = source.load(at + min(u64(d), left - 1) * inner, 1).at[0];
    UNROLL for (int d = 0; d < DEPTH; d++) {
      if (d >= left) break;
      total.merge(Total::of(values[d], 0));
      results[at] = stored_as<Result>(total.result());
      at += inner;
    }
  }
}
