// Madison's CUDA engine. docs/madison.md describes the method, and ext/madison/src/native is the same on a CPU.
// After a change to this file or its headers, `rake madison:ptx` writes madison.ptx again.

#include "madison_score.cuh"
#include "madison_best.cuh"

// As in ext/madison/src/index.rs.
constexpr u32 TILE = 1 << 14;
constexpr float SCALE = 32000;
constexpr float UNIT = 15625;
constexpr u32 MAX_TERMS = 8000;
constexpr u32 LEVELS = 12;

// Rows scored to find a first floor, besides four for each hit wanted.
constexpr u32 SEEDS = 24;
// Skipped terms may account for this share of the needed score. More would let too many rows through.
constexpr float SHARE = 0.7f;
// A term in fewer than one row in this many is cheaper to look up than to allow for.
constexpr u32 RARITY = 32;
// The same when finding pairs, whose floor is usually high enough to allow for more.
constexpr u32 PAIRS_RARITY = 128;
// Postings that a thread loads before it uses the first.
constexpr int DEPTH = 4;
// Candidates are scored once there are this many, to raise the floor.
constexpr u32 EAGER = 32;

// Two sums share a word. Each is offset by this, so that neither ever borrows from the other.
constexpr int ZERO = 0x8000;
// Rows of a tile that can be listed as having reached the mark. If more do, every row is looked at.
constexpr u32 CROSSINGS = 1024;

enum Exclusion : u32 { NOTHING, ITSELF, UP_TO_ITSELF };

struct Index {
  const u32* starts;
  const u32* postings;
  const u32* posting_rows;
  const u32* tile_ends;
  const float* peaks;
  const u8* heads;
  u32 tabled;
  u32 tiles;

  __device__ u32 tile_end(u32 column, u32 tile) const {
    if (column < tabled) return tile_ends[column * tiles + tile];
    u32 low = starts[column], high = starts[column + 1];
    while (low < high) {
      u32 middle = low + (high - low) / 2;
      if (posting_rows[middle] / TILE <= tile) low = middle + 1; else high = middle;
    }
    return low;
  }
};

struct Pair {
  Hit hit;
  u64 query;
};

struct Job {
  Rows queries;
  Rows corpus;
  Index index;
  // With a k: for each query, k hits, of which the unused are 0. Without: a count in the first Pair's place, and
  // after it as many Pairs as `capacity` allows, in no order.
  void* out;
  // For each query, `capacity` hits of room, if k is too large for shared memory.
  Hit* spill;
  u64 capacity;
  Hit floor;
  double largest_norm;
  u32 k;
  Metric metric;
  Exclusion exclusion;
  u32 lanes;  // the fewest that share the scoring of a row
};

struct Candidate {
  u32 row;
  u32 tag;  // for a seed, the column it was found in; otherwise the most it can reach, a float
};

struct Shared {
  __align__(16) u32 sums[TILE / 2];
  Hit hits[SHARED_HITS];
  Entry query[STAGED];
  Candidate candidates[THREADS + EAGER];
  u16 crossed[CROSSINGS];
  u32 hit_count, candidate_count, crossed_count;
};

template <class T>
__device__ inline T running_total(T value) {
  for (u32 step = 1; step < 32; step *= 2) {
    T before = __shfl_up_sync(WARP, value, step);
    if (threadIdx.x % 32 >= step) value += before;
  }
  return value;
}

__device__ inline u32 count_lanes(bool holds) { return __popc(__ballot_sync(WARP, holds)); }

// One block's search for one query's hits. Every branch around a barrier depends only on values that all threads share.
struct Finder {
  const Job& job;
  Shared& shared;
  const u32 lane = threadIdx.x % 32;
  const Query query;
  Best best;
  Hit floor;   // what a hit must exceed
  float need;  // `floor` as a sum, rounded down, for the row of largest norm
  u32 candidates = 0;

  // Lane l of each warp knows what the query's first l + 1 terms can add to a sum: for any row, and for each 255th of
  // a row's norm in those columns. The first `common` terms are worth skipping.
  float most, per_head;
  u32 common;

  // Seeding goes through columns from the last, and through each one's rows from the first. It stopped here, and
  // left postings in the query's first `open` terms.
  u32 frontier_column = ~0u, frontier_row = 0, open;

  __device__ Finder(const Job& job, Shared& shared)
      : job(job), shared(shared), query(job.queries, blockIdx.x, shared.query) {
    best = {job.spill ? job.spill + blockIdx.x * job.capacity : shared.hits, &shared.hit_count, job.k, 0, 0};
    if (threadIdx.x == 0) shared.hit_count = shared.candidate_count = shared.crossed_count = 0;
    raise_floor(job.floor);
    __syncthreads();
  }

  __device__ void raise_floor(Hit hit) {
    double score = score_of(hit), cosine = score;
    if (job.metric != COSINE) cosine /= fmax(query.row.scale / query.row.inverse_norm, 1e-300) * job.largest_norm;
    // Near the ends of a double's range the quotient means little, and nothing is ruled out.
    bool sound = score >= 1e-290 && score < 1e290 && cosine > 1e-30;
    floor = hit;
    need = sound ? (float)fmin(cosine, 2.0) * (UNIT * 0.99999f) : 0;
  }

  __device__ void plan() {
    float component = 0, peak = 0;
    bool is_common = false;
    if (lane < query.row.len) {
      Entry term = query.staged[lane];
      component = fabsf((float)(term.value * query.row.inverse_norm));
      peak = job.index.peaks[term.column];
      u32 rows = job.index.starts[term.column + 1] - job.index.starts[term.column];
      is_common = term.column < 1 << LEVELS && rows > job.corpus.count / (job.k ? RARITY : PAIRS_RARITY);
    }
    float norm = sqrtf(running_total(component * component)) * UNIT;
    // The added 1 outweighs all rounding here.
    most = fminf(norm, running_total(component * peak) * UNIT) + 1;
    per_head = norm * (1 / 255.0f);
    common = __clz(__brev(__ballot_sync(WARP, !is_common)));
  }

  // How many of the query's first terms cannot, even together, reach `limit`.
  __device__ u32 terms_below(float limit) const { return __clz(__brev(__ballot_sync(WARP, most >= limit))); }

  __device__ bool excludes(u32 row) const {
    u32 other = job.corpus.first + row, self = job.queries.first + blockIdx.x;
    return job.exclusion == ITSELF ? other == self : job.exclusion == UP_TO_ITSELF && other <= self;
  }

  // Scores the listed candidates, and empties the list.
  __device__ void score_candidates(bool seeds) {
    u32 lanes = job.lanes;
    while (lanes < 32 && 2 * lanes * candidates <= THREADS) lanes *= 2;
    u32 shift = __ffs(lanes) - 1;
    if (threadIdx.x == 0) shared.candidate_count = 0;
    for (u32 first = 0; first < candidates; first += THREADS >> shift) {
      u32 place = first + (threadIdx.x >> shift);
      Candidate candidate = {};
      Row row = {};
      if (place < candidates) {
        candidate = shared.candidates[place];
        bool wanted = (seeds || __uint_as_float(candidate.tag) >= need) && !excludes(candidate.row);
        if (wanted) row = job.corpus.rows[candidate.row];
      }
      Overlap overlap = query.overlap(job.corpus.entries_of(row), row.len, lanes);
      // A row counts only where it is first met.
      bool fresh = seeds ? overlap.rarest == candidate.tag
                         : overlap.rarest < frontier_column + (candidate.row >= frontier_row ? 1ull : 0);
      Hit hit = 0;
      if (fresh && overlap.sum > 0 && (lane & (lanes - 1)) == 0) {
        hit = make_hit(score_from(overlap.sum, job.metric, query.row, row), job.corpus.first + candidate.row);
      }
      keep(hit);
    }
    candidates = 0;
  }

  __device__ void keep(Hit hit) {
    if (job.k == 0) {
      if (hit > floor) {
        u64 place = atomicAdd((u64*)job.out, 1);
        if (place < job.capacity) ((Pair*)job.out)[1 + place] = {hit, job.queries.first + blockIdx.x};
      }
      __syncthreads();
      return;
    }
    if (hit > floor) best.add(hit);
    if (best.settle(hit > floor)) raise_floor(best.worst());
  }

  // Scores the first few rows of the rarest terms, which tells roughly how high a hit has to be.
  __device__ void seed() {
    u32 terms = min(query.row.len - min(terms_below(need), query.row.len), 32);
    u32 budget = SEEDS + 4 * min(job.k, 1 << 20), column = 0, start = 0, rows = 0;
    if (lane < terms) {
      column = query.entries[query.row.len - 1 - lane].column;
      start = job.index.starts[column];
      rows = min(job.index.starts[column + 1] - start, budget + 1);
    }
    u32 through = running_total(rows), origin = start - (through - rows);
    // Pairs have their floor from the start, so seeds are of use only if they leave nothing to walk.
    if (job.k == 0 && __shfl_sync(WARP, through, 31) > budget) budget = 0;
    u32 covered = count_lanes(lane < terms && through <= budget);
    u32 total = min(__shfl_sync(WARP, through, 31), budget);
    open = query.row.len - covered;
    if (terms > 0) frontier_column = __shfl_sync(WARP, column, min(covered, terms - 1));
    frontier_row = covered < terms ? job.index.posting_rows[__shfl_sync(WARP, origin, covered) + budget] : ~0u;

    for (u32 first = 0; first < total; first += THREADS) {
      u32 number = first + threadIdx.x, term = 0;
      for (u32 step = 16; step > 0; step /= 2) term += __shfl_sync(WARP, through, term + step - 1) <= number ? step : 0;
      u32 place = __shfl_sync(WARP, origin, term) + number, tag = __shfl_sync(WARP, column, term);
      if (number < total) shared.candidates[threadIdx.x] = {job.index.posting_rows[place], tag};
      candidates = min(total - first, THREADS);
      __syncthreads();
      score_candidates(true);
    }
  }

  __device__ void clear_sums() {
    constexpr u32 zeros = ZERO * 0x10001u;
#pragma unroll
    for (u32 step = 0; step < TILE / 8; step += THREADS) {
      ((uint4*)shared.sums)[step + threadIdx.x] = {zeros, zeros, zeros, zeros};
    }
    if (threadIdx.x == 0) shared.crossed_count = 0;
    __syncthreads();
  }

  // Adds a run of one term's postings to the sums, and lists the rows that rise to `mark`.
  __device__ void add_postings(u32 start, u32 end, int weight, int mark) {
    const u32* mine = job.index.postings + start + lane;
    int left = end - start - lane;
    u32 postings[DEPTH];
#pragma unroll
    for (int step = 0; step < DEPTH; step++) postings[step] = 32 * step < left ? __ldcg(mine + 32 * step) : 0;
#pragma unroll
    for (int step = 0; step < DEPTH; step++) {
      if (32 * step >= left) break;
      u32 posting = postings[step], shift = posting / (TILE / 32) & 16;
      int product = (weight * ((int)posting >> 16) + 0x18000) >> 16;
      u32 before = atomicAdd(&shared.sums[posting % (TILE / 2)], (u32)product << shift);
      int gap = ZERO + mark - (before >> shift & 0xffff);
      if (gap > 0 && gap <= product) {
        u32 place = atomicAdd(&shared.crossed_count, 1);
        if (place < CROSSINGS) shared.crossed[place] = posting;
      }
    }
  }

  // Sums the terms from `first` to `open` over a tile. Returns whether they had any postings there.
  __device__ bool add_terms(u32 first, u32 tile, int mark) {
    constexpr u32 RUN = 32 * DEPTH, WARPS = THREADS / 32;
    u32 run = threadIdx.x / 32, any = 0;
    for (; first < open; first += 32) {
      u32 start = 0, end = 0;
      int weight = 0;
      if (first + lane < open) {
        Entry term = query.entries[first + lane];
        start = tile == 0 ? job.index.starts[term.column] : job.index.tile_end(term.column, tile - 1);
        end = job.index.tile_end(term.column, tile);
        weight = __float2int_rn((float)(term.value * query.row.inverse_norm) * SCALE);
      }
      // The terms' postings are cut into runs, which are dealt to the warps in turn.
      u32 runs = (end - start + RUN - 1) / RUN, through = running_total(runs);
      u32 origin = start - (through - runs) * RUN, total = __shfl_sync(WARP, through, 31);
#pragma unroll 1
      for (; run < total; run += WARPS) {
        u32 term = count_lanes(through <= run);
        add_postings(__shfl_sync(WARP, origin, term) + run * RUN, __shfl_sync(WARP, end, term),
                     __shfl_sync(WARP, weight, term), mark);
      }
      run -= total;
      any |= total;
    }
    return any;
  }

  __device__ void add_candidate(u32 row, float reach) {
    shared.candidates[atomicAdd(&shared.candidate_count, 1)] = {row, __float_as_uint(reach)};
  }

  // Goes through the tiles, scoring the rows that the skipped terms could lift to the needed score.
  __device__ void walk() {
    u32 self = job.queries.first + blockIdx.x;
    u32 tile = job.exclusion == UP_TO_ITSELF && self > job.corpus.first ? (self - job.corpus.first) / TILE : 0;
    for (bool clean = false; tile < job.index.tiles && open > terms_below(need); tile++) {
      if (!clean) clear_sums();
      u32 skipped = min(terms_below(need * SHARE), common), last = max(skipped, 1) - 1;
      float bound = skipped ? __shfl_sync(WARP, most, last) : 0, slope = __shfl_sync(WARP, per_head, last);
      int mark = max((int)(need - bound), 1);
      clean = !add_terms(skipped, tile, mark);
      if (clean) continue;
      __syncthreads();

      u32 level = skipped ? 31 - __clz(query.staged[last].column | 1) : 0;
      const u8* heads = job.index.heads + (u64)level * job.corpus.count;
      bool listed = shared.crossed_count <= CROSSINGS;
      u32 count = listed ? shared.crossed_count : min(TILE, job.corpus.count - tile * TILE), first = 0;
      do {
        bool passes = false;
        if (first + threadIdx.x < count) {
          u32 place = listed ? shared.crossed[first + threadIdx.x] : first + threadIdx.x;
          u32 row = tile * TILE + place, shift = place / (TILE / 32) & 16;
          // Taking the sum makes a row that was listed twice count once.
          int sum = (atomicAnd(&shared.sums[place % (TILE / 2)], 0xffff0000u >> shift) >> shift & 0xffff) - ZERO;
          if (sum >= mark) {
            float reach = sum + fminf(bound, slope * heads[row] + 1);
            if (job.metric != COSINE) reach *= job.corpus.rows[row].reach;
            passes = reach >= need;
            if (passes) add_candidate(row, reach);
          }
        }
        candidates += __syncthreads_count(passes);
        if (candidates >= EAGER) score_candidates(false);
      } while ((first += THREADS) < count);
    }
    score_candidates(false);
  }

  // For a query whose sums could overflow.
  __device__ void score_all() {
    for (u32 first = 0; first < job.corpus.count; first += THREADS) {
      shared.candidates[threadIdx.x] = {first + threadIdx.x, __float_as_uint(4 * UNIT)};
      candidates = min(job.corpus.count - first, THREADS);
      __syncthreads();
      score_candidates(false);
    }
  }
};

// One block for each query.
extern "C" __global__ void __launch_bounds__(THREADS, 4) madison_find(const Job job) {
  __shared__ Shared shared;
  // Once pairs have overflowed, the host will try again with fewer queries.
  if (job.k == 0 && __syncthreads_or(threadIdx.x == 0 && atomicAdd((u64*)job.out, 0) > job.capacity)) return;
  Finder finder(job, shared);
  if (finder.query.row.len > MAX_TERMS) {
    finder.score_all();
  } else {
    finder.plan();
    finder.seed();
    finder.walk();
  }
  Best& best = finder.best;
  best.sort();
  Hit* out = (Hit*)job.out + (u64)blockIdx.x * job.k;
  for (u32 place = threadIdx.x; place < job.k; place += THREADS) out[place] = place < best.count ? best.hits[place] : 0;
}

// Every score, row-major. Block (x, y) takes query x, and every gridDim.y-th batch of the corpus's rows.
extern "C" __global__ void __launch_bounds__(THREADS)
madison_scores(const Rows queries, const Rows corpus, float* out, Metric metric, u32 lanes) {
  __shared__ Entry stage[STAGED];
  const Query query(queries, blockIdx.x, stage);
  __syncthreads();
  u32 batch = THREADS / lanes;
  for (u32 first = blockIdx.y * batch; first < corpus.count; first += gridDim.y * batch) {
    u32 number = first + threadIdx.x / lanes;
    Row row = {};
    if (number < corpus.count && query.row.len > 0) row = corpus.rows[number];
    double score = score_from(query.overlap(corpus.entries_of(row), row.len, lanes).sum, metric, query.row, row);
    if (number < corpus.count && threadIdx.x % lanes == 0) {
      out[(u64)blockIdx.x * corpus.count + number] = metric == SQRT_DOT ? sqrt(score) : score;
    }
  }
}
