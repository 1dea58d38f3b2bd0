// The exact half of a dense search: what comes before and after each round of filter.cu.

#include "score.cuh"
#include "halves.cuh"

// The whole warp calls, and gets the sum. Its order is that of `dot` in ext/madison/src/dense.rs.
__device__ inline double dot(const float* a, const float* b, u32 len) {
  double sum = 0;
#pragma unroll 4
  for (u32 place = threadIdx.x % 32; place < len; place += 32) sum += (double)a[place] * __ldg(b + place);
  for (u32 step = 16; step > 0; step /= 2) sum += __shfl_xor_sync(WARP, sum, step);
  return sum;
}

// One warp for each place of whole strips. Those past the rows are filled with zeros. Under a dot product, a corpus's
// rows are shrunk `by_reach`.
extern "C" __global__ void __launch_bounds__(THREADS)
madison_halve(const Rows rows, const u32* order, u32 steps, u32 by_reach, u32* out) {
  u32 place = warp_number();
  Row row = {};
  if (place < rows.count) row = rows.rows[order ? order[place] : place];
  const float* values = rows.values_of(row);
  float factor = (float)row.inverse_norm * HALF_UNIT * (by_reach ? row.reach : 1);
  out += (u64)(place / STRIP) * steps * 512 + place % STRIP / 16 * 128 + place % 8 * 16 + place / 8 % 2;
  for (u32 pair = threadIdx.x % 32; pair < 8 * steps; pair += 32) {
    auto component = [&](u32 column) { return column < row.len ? values[column] * factor : 0; };
    u32 halves;
    asm("{ .reg .b16 low, high; cvt.rn.f16.f32 low, %1; cvt.rn.f16.f32 high, %2; mov.b32 %0, {low, high}; }"
        : "=r"(halves)
        : "f"(component(2 * pair)), "f"(component(2 * pair + 1)));
    out[pair / 8 * 512 + pair % 4 * 4 + pair / 4 % 2 * 2] = halves;
  }
}

// The whole warp puts a hit in its place among k, best first, and the worst drops off the end.
__device__ inline void insert(Hit* best, u32 k, Hit hit) {
  for (int first = (k - 1) / 32 * 32; first >= 0; first -= 32) {
    u32 place = first + threadIdx.x % 32;
    bool moves = place < k && best[place] < hit;
    Hit before = moves && place > 0 ? best[place - 1] : hit;
    __syncwarp();
    if (moves) best[place] = min(before, hit);
    __syncwarp();
    if (!__shfl_sync(WARP, moves, 0)) break;
  }
}

// One warp for each query of whole strips. It scores the rows that have passed, and sets the mark for the next round.
// A round of no strips sets the first marks.
extern "C" __global__ void __launch_bounds__(THREADS) madison_refine(const Job job, const Round round) {
  u32 lane = threadIdx.x % 32, number = warp_number();
  const float never = __int_as_float(0x7f800000);
  if (number >= job.queries.count || __any_sync(WARP, job.has_overflowed())) {
    if (lane == 0) round.marks[number] = never;
    return;
  }
  const Row query = job.queries.rows[number];
  const float* values = job.queries.values_of(query);
  Hit* best = (Hit*)job.out + (u64)number * job.k;
  if (round.strips == 0) {
    for (u32 place = lane; place < job.k; place += 32) best[place] = 0;
    __syncwarp();
  }
  Hit floor = job.k ? max(job.floor, best[job.k - 1]) : job.floor;

  u64* passed = round.passed + (u64)number * round.pitch;
  for (u32 first = 0; first < round.strips; first += 32) {
    u64 bits = first + lane < round.strips ? passed[first + lane] : 0;
    if (bits) passed[first + lane] = 0;
    while (u32 waiting = __ballot_sync(WARP, bits != 0)) {
      u32 owner = __ffs(waiting) - 1, bit = __shfl_sync(WARP, __ffsll(bits) - 1, owner);
      if (lane == owner) bits &= bits - 1;
      u32 place = (round.first_strip + first + owner) * STRIP + bit % 16 / 2 * 8 + bit / 16 * 2 + bit % 2;
      if (place >= round.count) continue;
      u32 other = round.order[place];
      if (job.excludes(number, other)) continue;
      const float* others = (const float*)job.corpus.cells + (u64)other * query.len;
      Row row = job.corpus.rows[other];
      double sum = dot(values, others, query.len);
      Hit hit = sum > 0 ? make_hit(job.scoring.score(sum, query, row), job.corpus.first + other) : 0;
      if (hit <= floor) continue;
      if (job.k) {
        insert(best, job.k, hit);
        floor = max(floor, best[job.k - 1]);
      } else if (lane == 0) {
        job.add_pair(number, hit);
      }
    }
  }
  float mark = (job.scoring.least_cosine(floor, query) - round.error) * (HALF_UNIT * HALF_UNIT);
  // A row of zeros matches nothing, and would otherwise score everything to find that out.
  if (lane == 0) round.marks[number] = query.fields ? mark : never;
}

// Every score, row-major. Block (x, y) takes query x, and each of its warps every so many of the corpus's rows.
extern "C" __global__ void __launch_bounds__(THREADS)
madison_scores(const Rows queries, const Rows corpus, float* out, const Scoring scoring, u32) {
  const Row query = queries.rows[blockIdx.x];
  for (u32 number = blockIdx.y * WARPS + threadIdx.x / 32; number < corpus.count; number += gridDim.y * WARPS) {
    Row row = corpus.rows[number];
    double score = scoring.score(dot(queries.values_of(query), corpus.values_of(row), query.len), query, row);
    if (threadIdx.x % 32 == 0) {
      out[(u64)blockIdx.x * corpus.count + number] = scoring.metric == SQRT_DOT ? sqrt(score) : score;
    }
  }
}
