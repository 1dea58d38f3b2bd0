// Builds the inverted index on the device. The places of the rows' entries are sorted by column, eight bits a pass, and
// then turned into postings. The sort is stable, so each column's postings are in row order.

// Places that one warp counts and moves.
constexpr u32 CHUNK = 1024;
// Stands in a place that holds no entry, or one of a row that is left out. It sorts last.
constexpr u32 UNUSED = ~0u;

struct Build {
  Rows rows;
  Index index;
  const u32* omitted;  // a bit for each row of the whole matrix, or null
  u32* counts;         // for each digit and chunk, and then each digit's total
  u32 columns;
  u32 places;

  __device__ const Entry& entry(u32 place) const { return ((const Entry*)rows.cells)[place]; }
  __device__ u32 column(u32 place) const { return place == UNUSED ? columns : entry(place).column; }
  __device__ u32 chunks() const { return (places + CHUNK - 1) / CHUNK; }
};

// One thread for each row. `order` must be all UNUSED, and the peaks zero.
extern "C" __global__ void __launch_bounds__(THREADS) madison_describe_rows(const Build build, u32* order) {
  u32 number = blockIdx.x * THREADS + threadIdx.x, whole = build.rows.first + number;
  if (number >= build.rows.count) return;
  Row row = build.rows.rows[number];
  if (build.omitted && build.omitted[whole / 32] >> whole % 32 & 1) row.len = 0;
  u32 start = row.start - build.rows.first_cell, level = 0;
  u64 low = 0, high = 0;
  float squares = 0;
  auto end_level = [&] {
    build.index.heads[(u64)level++ * build.rows.count + number] = min((u32)(sqrtf(squares) * 255 + 1.1f), 255);
  };
  for (u32 place = start; place < start + row.len; place++) {
    Entry entry = build.entry(place);
    order[place] = place;
    while (level < LEVELS && entry.column >= 2u << level) end_level();
    float component = fabsf((float)(entry.value * row.inverse_norm));
    squares += component * component;
    // Positive floats order as their bits do.
    int* peak = (int*)build.index.peaks + entry.column;
    if (__ldcg(peak) < __float_as_int(component)) atomicMax(peak, __float_as_int(component));
    (entry.column & 64 ? high : low) |= 1ull << entry.column % 64;
  }
  while (level < LEVELS) end_level();
  build.index.signatures[number] = {(u32)low, (u32)(low >> 32), (u32)high, (u32)(high >> 32)};
}

// One warp for each chunk.
extern "C" __global__ void __launch_bounds__(THREADS)
madison_count_digits(const Build build, const u32* order, u32 shift) {
  __shared__ u32 shared[WARPS][256];
  u32 lane = threadIdx.x % 32, chunk = warp_number(), *counts = shared[threadIdx.x / 32];
  if (chunk >= build.chunks()) return;
  for (u32 digit = lane; digit < 256; digit += 32) counts[digit] = 0;
  __syncwarp();
  u32 end = min((chunk + 1) * CHUNK, build.places);
  for (u32 at = chunk * CHUNK + lane; at < end; at += 32) atomicAdd(&counts[build.column(order[at]) >> shift & 255], 1);
  __syncwarp();
  for (u32 digit = lane; digit < 256; digit += 32) build.counts[digit * build.chunks() + chunk] = counts[digit];
}

// One warp for each digit. Each count becomes the sum of those before it.
extern "C" __global__ void __launch_bounds__(THREADS) madison_sum_digits(const Build build) {
  u32 lane = threadIdx.x % 32, digit = warp_number(), chunks = build.chunks(), total = 0;
  u32* counts = build.counts + digit * chunks;
  for (u32 first = 0; first < chunks; first += 32) {
    u32 count = first + lane < chunks ? counts[first + lane] : 0, through = running_total(count);
    if (first + lane < chunks) counts[first + lane] = total + through - count;
    total += __shfl_sync(WARP, through, 31);
  }
  if (lane == 0) build.counts[256 * chunks + digit] = total;
}

// One warp for each chunk.
extern "C" __global__ void __launch_bounds__(THREADS)
madison_move_by_digit(const Build build, const u32* order, u32 shift, u32* moved) {
  __shared__ u32 shared[WARPS][256];
  u32 lane = threadIdx.x % 32, chunk = warp_number(), chunks = build.chunks(), *next = shared[threadIdx.x / 32];
  if (chunk >= chunks) return;
  for (u32 digit = lane, before = 0; digit < 256; digit += 32) {
    u32 total = build.counts[256 * chunks + digit], through = running_total(total);
    next[digit] = before + through - total + build.counts[digit * chunks + chunk];
    before += __shfl_sync(WARP, through, 31);
  }
  __syncwarp();
  u32 end = min((chunk + 1) * CHUNK, build.places);
  for (u32 first = chunk * CHUNK; first < end; first += 32) {
    bool exists = first + lane < end;
    u32 place = exists ? order[first + lane] : UNUSED, digit = build.column(place) >> shift & 255;
    u32 alike = __ballot_sync(WARP, exists);
    for (u32 bit = 1; bit < 256; bit *= 2) alike &= __ballot_sync(WARP, digit & bit) ^ (digit & bit ? 0 : ~0u);
    u32 rank = __popc(alike & ((1u << lane) - 1)), target = next[digit] + rank;
    if (exists) moved[target] = place;
    __syncwarp();
    if (exists && rank == 0) next[digit] = target + __popc(alike);
    __syncwarp();
  }
}

// One thread for each column, and one more.
extern "C" __global__ void __launch_bounds__(THREADS) madison_find_starts(const Build build, const u32* order) {
  u32 column = blockIdx.x * THREADS + threadIdx.x, low = 0, high = build.places;
  if (column > build.columns) return;
  while (low < high) {
    u32 middle = low + (high - low) / 2;
    if (build.column(order[middle]) < column) low = middle + 1; else high = middle;
  }
  build.index.starts[column] = low;
}

// One thread for each place. `order` may be either of the arrays that it writes.
extern "C" __global__ void __launch_bounds__(THREADS) madison_write_postings(const Build build, const u32* order) {
  u32 at = blockIdx.x * THREADS + threadIdx.x, place = at < build.places ? order[at] : UNUSED, row = 0;
  if (place == UNUSED) return;
  for (u32 left = build.rows.count; left > 1; left -= left / 2) {
    if (build.rows.rows[row + left / 2].start - build.rows.first_cell <= place) row += left / 2;
  }
  if (build.index.shares) {
    float inverse_norm = build.rows.rows[row].inverse_norm;
    u32 start = build.rows.rows[row].start - build.rows.first_cell;
    float squares = 0;
    for (u32 earlier = start; earlier <= place && place - start < 256; earlier++) {
      float component = build.entry(earlier).value * inverse_norm;
      squares += component * component;
    }
    u32 share = squares * 255 + 1.1f;
    build.index.shares[at] = place - start < 256 ? min(share, 255) : 255;
  }
  int quantized = __float2int_rn((float)(build.entry(place).value * build.rows.rows[row].inverse_norm) * SCALE);
  build.index.postings[at] = (u32)quantized << 16 | (row & ((1 << build.index.tile_bits) - 1));
  build.index.posting_rows[at] = row;
}

// One thread for each tile of each tabled column.
extern "C" __global__ void __launch_bounds__(THREADS) madison_find_tile_ends(const Build build) {
  const Index& index = build.index;
  u32 at = blockIdx.x * THREADS + threadIdx.x;
  if (at / index.tiles >= index.tabled) return;
  index.tile_ends[at] = index.seek(at / index.tiles, (at % index.tiles + 1) << index.tile_bits);
}
