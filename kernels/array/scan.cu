// Running sums and products along the middle axis of a contiguous [lines / inner, length, inner].
//
//   Element, Result   the stored types
//   TOTAL             Sum or Product

typedef Wrapping<ValueOf<Result>> Number;
typedef TOTAL<Number> Total;

constexpr int ITEMS = 128 / sizeof(Number), TILE = THREADS * ITEMS, WORDS = sizeof(Total) / 4;

// What a tile tells later tiles. Each word has the state and a part of the total, so a reader
// that sees one state in all has a whole total, with no fence.
struct Status { u64 words[4]; };
enum State : u32 { PENDING, OF_TILE, THROUGH_TILE };

DEVICE void publish(volatile Status* status, State state, Total total) {
  Packed packed = pack(total);
  UNROLL for (int w = 0; w < WORDS; w++) status->words[w] = u64(state) << 32 | packed.at[w];
}

DEVICE State await(const volatile Status* status, Total& total) {
  for (;;) {
    Packed packed;
    u32 least = THROUGH_TILE, most = PENDING;
    UNROLL for (int w = 0; w < WORDS; w++) {
      u64 word = status->words[w];
      packed.at[w] = u32(word);
      least = min(least, u32(word >> 32));
      most = max(most, u32(word >> 32));
    }
    total = unpack<Total>(packed);
    if (least == most && least != PENDING) return State(least);
  }
}

// One warp adds up the `earlier` tiles of the line, 32 at a time, back to one that knows all before it.
DEVICE Total look_back(const Status* own, i64 earlier, int lane) {
  Total before = Total::empty();
  for (i64 distance = lane + 1;; distance += 32) {
    Total total = Total::empty();
    State state = distance <= earlier ? await(own - distance, total) : THROUGH_TILE;
    u32 complete = __ballot_sync(ALL_LANES, state == THROUGH_TILE);
    if (complete == 0 || lane < __ffs(complete)) before.merge(total);
    if (complete != 0) break;
  }
  ROLLED for (int distance = 16; distance > 0; distance /= 2) before.merge(from_lane(before, lane ^ distance));
  return before;
}

// Each line is cut into `tiles`, a block to a tile. A thread adds up ITEMS neighbours, which pass through shared
// memory. Every element is read once and written once: Merrill and Garland's decoupled look-back.
KERNEL array_scan_tiles(const Element* elements, Result* results, u64 length, u64 inner, Status* statuses, u32 tiles) {
  __shared__ Number staged[THREADS * (ITEMS + 1)];
  __shared__ Total of_warp[WARPS], before_tile;
  int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  // Neighbouring lines lie together in memory, so their tiles run together.
  u32 across = u32(inner), column = blockIdx.x % across, tile = blockIdx.x / across % tiles;
  u64 outer = blockIdx.x / across / tiles, step = inner * THREADS;
  u64 start = (outer * length + u64(tile) * TILE + threadIdx.x) * inner + column;
  Status* own = statuses + (outer * inner + column) * tiles + tile;
  int left = int(min(length - u64(tile) * TILE, u64(TILE))) - int(threadIdx.x);

  // A gap after each thread's run keeps the threads of a warp in different banks.
  constexpr int PITCH = THREADS + THREADS / ITEMS;
  Number *striped = staged + threadIdx.x + threadIdx.x / ITEMS, *run = staged + threadIdx.x * (ITEMS + 1);
  Element held[ITEMS];
  UNROLL for (int i = 0; i < ITEMS; i++) held[i] = i * THREADS < left ? elements[start + i * step] : Element();
  UNROLL for (int i = 0; i < ITEMS; i++) striped[i * PITCH] = Number(value_of(held[i]));
  __syncthreads();

  // What lies past the line's end spoils only totals that nothing reads.
  Total through = Total::empty();
  _Pragma("unroll 8") for (int i = 0; i < ITEMS; i++) through.add(run[i], 0);
  ROLLED for (int distance = 1; distance < 32; distance *= 2) {
    Total earlier = from_lane(through, lane - distance);
    if (lane >= distance) through.merge(earlier);
  }
  Total in_warp = from_lane(through, lane - 1);
  if (lane == 31) of_warp[warp] = through;
  __syncthreads();

  Total running = Total::empty();
  ROLLED for (int w = 0; w < (warp == 0 ? WARPS : warp); w++) running.merge(of_warp[w]);
  if (warp == 0) {
    Total before = Total::empty();
    if (tile > 0) {
      if (lane == 0) publish(own, OF_TILE, running);
      before = look_back(own, tile, lane);
    }
    running.merge(before);
    if (lane == 0) {
      if (tile + 1 < tiles) publish(own, THROUGH_TILE, running);
      before_tile = before;
    }
    running = Total::empty();
  }
  if (lane > 0) running.merge(in_warp);
  __syncthreads();

  running.merge(before_tile);
  _Pragma("unroll 8") for (int i = 0; i < ITEMS; i++) {
    running.add(run[i], 0);
    run[i] = running.result<Number>();
  }
  __syncthreads();
  _Pragma("unroll 8") for (int i = 0; i < ITEMS; i++) {
    if (i * THREADS < left) results[start + i * step] = stored_as<Result>(striped[i * PITCH]);
  }
}

// A thread to a line: for many lines, or short ones.
KERNEL array_scan_lines(const Element* elements, Result* results, u64 length, u64 inner, u64 lines) {
  constexpr int DEPTH = 8;  // loads in flight
  u64 line = u64(blockIdx.x) * THREADS + threadIdx.x;
  if (line >= lines) return;
  u64 at = line / inner * length * inner + line % inner;
  Total total = Total::empty();
  ROLLED for (i64 left = length; left > 0; left -= DEPTH) {
    Element held[DEPTH];
    UNROLL for (int d = 0; d < DEPTH; d++) held[d] = d < left ? elements[at + d * inner] : Element();
    UNROLL for (int d = 0; d < DEPTH; d++, at += inner) {
      total.add(Number(value_of(held[d])), 0);
      if (d < left) results[at] = total.result<Result>();
    }
    // A merge moves the errors that a pair of floats has collected into its first, however long the line.
    total.merge(Total::empty());
  }
}
