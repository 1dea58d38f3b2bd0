// Sorts each row of a contiguous array, stably.
//
//   WITH_INDICES   whether the places that the keys came from are made too
//   ITEMS          keys that a thread holds in array_sort_pass

constexpr int PASSES = sizeof(Key), DIGITS = 256, TILE = THREADS * ITEMS;

struct Rows {
  const Key* keys;
  Key* sorted;
  const u32* indices;  // null stands for 0, 1, 2, ...
  u32* sorted_indices;
  u64 length;
  u64 index_words;  // an index is one or two of u32
  Order order;
};

constexpr int SHORT_ROW = 2048;

// A bitonic network for rows of up to SHORT_ROW, each padded to `width`, a power of two.
// The results have only the first `kept` of each row. Indices, if any are given, are of one word.
KERNEL array_sort_short(const Rows rows, u64 count, u32 width, u32 kept) {
  __shared__ Key keys[SHORT_ROW];
  __shared__ u16 places[SHORT_ROW];
  u64 first_row = u64(blockIdx.x) * (SHORT_ROW / width);
  u32 slots = u32(min(count - first_row, u64(SHORT_ROW / width))) * width;
  for (u32 slot = threadIdx.x; slot < slots; slot += THREADS) {
    u32 place = slot % width;
    u64 row = (first_row + slot / width) * rows.length;
    keys[slot] = place < rows.length ? rows.order.rank(rows.keys[row + place]) : ALL_ONES;
    places[slot] = place;
  }
  __syncthreads();
  for (u32 run = 2; run <= width; run *= 2) {
    for (u32 gap = run / 2; gap > 0; gap /= 2) {
      for (u32 pair = threadIdx.x; pair < slots / 2; pair += THREADS) {
        u32 low = 2 * pair - (pair & (gap - 1)), high = gap == run / 2 ? low ^ (run - 1) : low + gap;
        Key a = keys[low], b = keys[high];
        u16 from_a = places[low], from_b = places[high];
        if (a > b || (a == b && from_a > from_b)) {
          keys[low] = b, places[low] = from_b;
          keys[high] = a, places[high] = from_a;
        }
      }
      __syncthreads();
    }
  }
  for (u32 slot = threadIdx.x; slot < slots; slot += THREADS) {
    if (slot % width >= kept) continue;
    u64 row = first_row + slot / width, from = row * rows.length + places[slot], to = row * kept + slot % width;
    if (rows.sorted) rows.sorted[to] = rows.keys[from];
    if (!WITH_INDICES) continue;
    if (rows.index_words == 1) rows.sorted_indices[to] = rows.indices ? rows.indices[from] : places[slot];
    else reinterpret_cast<u64*>(rows.sorted_indices)[to] = places[slot];
  }
}

// Counts every digit of every key into counts[row][pass][digit], with `parts` blocks to a row.
KERNEL array_sort_count(const Key* keys, u64* counts, u64 length, const Order order, u32 parts) {
  __shared__ u32 seen[PASSES][DIGITS];
  constexpr int DEPTH = 8;
  u64 row = blockIdx.x / parts;
  keys += row * length;
  UNROLL for (int pass = 0; pass < PASSES; pass++) seen[pass][threadIdx.x] = 0;
  __syncthreads();
  u64 step = u64(parts) * THREADS * DEPTH;
  for (u64 start = u64(blockIdx.x % parts) * THREADS * DEPTH + threadIdx.x; start < length; start += step) {
    Key held[DEPTH];
    UNROLL for (int d = 0; d < DEPTH; d++) held[d] = keys[min(start + d * THREADS, length - 1)];
    UNROLL for (int d = 0; d < DEPTH; d++) {
      if (start + d * THREADS >= length) break;
      UNROLL for (int pass = 0; pass < PASSES; pass++) atomicAdd(&seen[pass][order.digit(held[d], pass)], 1u);
    }
  }
  __syncthreads();
  UNROLL for (int pass = 0; pass < PASSES; pass++) {
    u32 count = seen[pass][threadIdx.x];
    if (count > 0) atomicAdd(counts + (row * PASSES + pass) * DIGITS + threadIdx.x, u64(count));
  }
}

// The sum of `value` over the block's earlier threads.
template <class T> DEVICE T sum_before(T value, T (&of_warp)[WARPS]) {
  int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  T through = value;
  UNROLL for (int distance = 1; distance < 32; distance *= 2) {
    T earlier = __shfl_up_sync(ALL_LANES, through, distance);
    if (lane >= distance) through += earlier;
  }
  if (lane == 31) of_warp[warp] = through;
  __syncthreads();
  UNROLL for (int w = 0; w < WARPS; w++) through += w < warp ? of_warp[w] : 0;
  return through - value;
}

DEVICE u32 lanes_with(u32 digit) {
  u32 lanes = ALL_LANES;
  UNROLL for (int bit = 0; bit < 8; bit++) {
    bool set = digit & (1 << bit);
    u32 voters = __ballot_sync(ALL_LANES, set);
    lanes &= set ? voters : ~voters;
  }
  return lanes;
}

// A status is a count under a tag. Tags rise from pass to pass, so statuses are cleared only once.
constexpr int TAG_SHIFT = 56;
constexpr u64 COUNT_MASK = (1ull << TAG_SHIFT) - 1;

// Moves each key to its place by one digit, in one trip through memory: Adinets and Merrill's Onesweep.
// A block has one tile, and its thread d keeps the books for the digit d.
extern "C" __global__ __launch_bounds__(THREADS, 3) void
array_sort_pass(const Rows rows, const u64* counts, volatile u64* statuses, u32 tiles, u32 pass) {
  __shared__ u32 of_warp[WARPS][DIGITS], tile_sums[WARPS];
  __shared__ u64 shift_of[DIGITS], row_sums[WARPS];
  __shared__ union { Key keys[TILE]; u32 indices[WITH_INDICES ? TILE : 1]; } staged;
  u32 lane = threadIdx.x % 32, warp = threadIdx.x / 32, tile = blockIdx.x % tiles;
  u64 row = blockIdx.x / tiles, tile_start = u64(tile) * TILE, start = row * rows.length + tile_start;
  u32 size = u32(min(rows.length - tile_start, u64(TILE))), first = warp * 32 * ITEMS + lane;

  Key keys[ITEMS];
  const Key* own_keys = rows.keys + start + first;
  UNROLL for (int i = 0; i < ITEMS; i++) keys[i] = first + i * 32 < size ? own_keys[i * 32] : rows.order.last();
  UNROLL for (int w = 0; w < WARPS; w++) of_warp[w][threadIdx.x] = 0;
  __syncthreads();
  UNROLL for (int i = 0; i < ITEMS; i++) atomicAdd(&of_warp[warp][rows.order.digit(keys[i], pass)], 1u);
  __syncthreads();

  // Later tiles get this tile's counts before it ranks its keys, so that they seldom wait.
  u32 count = 0;
  UNROLL for (int w = 0; w < WARPS; w++) count += of_warp[w][threadIdx.x];
  volatile u64* status = statuses + u64(blockIdx.x) * DIGITS + threadIdx.x;
  u64 of_tile = u64(2 * pass + 1) << TAG_SHIFT, through_tile = u64(2 * pass + 2) << TAG_SHIFT, before = 0;
  if (tile == 0) before = sum_before(counts[(row * PASSES + pass) * DIGITS + threadIdx.x], row_sums);
  *status = tile == 0 ? through_tile | (before + count) : of_tile | count;

  u32 digit_start = sum_before(count, tile_sums), next = digit_start;
  UNROLL for (int w = 0; w < WARPS; w++) {
    u32 in_warp = of_warp[w][threadIdx.x];
    of_warp[w][threadIdx.x] = next;
    next += in_warp;
  }
  __syncthreads();

  u32 places[ITEMS];
  UNROLL for (int i = 0; i < ITEMS; i++) {
    u32 digit = rows.order.digit(keys[i], pass), peers = lanes_with(digit);
    u32 leader = 31 - __clz(peers), rank = __popc(peers & ((1u << lane) - 1)), place = 0;
    if (lane == leader) place = atomicAdd(&of_warp[warp][digit], rank + 1);
    places[i] = __shfl_sync(ALL_LANES, place, leader) + rank;
    staged.keys[places[i]] = keys[i];
  }

  if (tile > 0) {
    for (volatile u64* earlier = status - DIGITS;; earlier -= DIGITS) {
      u64 word;
      do word = *earlier; while (word < of_tile);
      before += word & COUNT_MASK;
      if (word >= through_tile) break;
    }
    *status = through_tile | (before + count);
  }
  shift_of[threadIdx.x] = row * rows.length + before - digit_start;
  __syncthreads();

  u32 digits[ITEMS];
  UNROLL for (int i = 0; i < ITEMS; i++) {
    u32 place = i * THREADS + threadIdx.x;
    Key key = staged.keys[place];
    digits[i] = rows.order.digit(key, pass);
    if (place < size) rows.sorted[shift_of[digits[i]] + place] = key;
  }
  u32 words = u32(rows.index_words);
  ROLLED for (u32 word = 0; WITH_INDICES && word < words; word++) {
    // Keeps the compiler from holding every address in registers from one word to the next.
    u32 thread = threadIdx.x;
    asm volatile("" : "+r"(first), "+r"(thread));
    __syncthreads();
    UNROLL for (int i = 0; i < ITEMS; i++) {
      u32 from = first + i * 32, counted = word == 0 ? u32(tile_start) + from : u32(tile_start >> 32);
      if (from < size) staged.indices[places[i]] = rows.indices ? rows.indices[(start + from) * words + word] : counted;
    }
    __syncthreads();
    UNROLL for (int i = 0; i < ITEMS; i++) {
      u32 place = i * THREADS + thread;
      if (place < size) rows.sorted_indices[(shift_of[digits[i]] + place) * words + word] = staged.indices[place];
    }
  }
}
