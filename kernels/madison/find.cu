// The best hits of sparse queries, or all above a floor. docs/madison-methods.md describes the method, and
// ext/madison/src/native/finder.rs is the same on a CPU.

// Postings that a thread loads before it uses the first.
constexpr int DEPTH = 4;
// Candidates are scored once there are this many, to raise the floor.
constexpr u32 EAGER = 32;

// Two sums share a word. Each is offset by this, so that neither ever borrows from the other.
constexpr int ZERO = 0x8000;
// Rows of a tile that can be listed as having reached the mark. If more do, every row is looked at.
constexpr u32 CROSSINGS = 1024;

// How eagerly terms are skipped and rows scored. No choice changes a result.
struct Tuning {
  u32 seeds;   // rows scored to find a first floor
  u32 rarity;  // a term in fewer than one row in this many is cheaper to look up than to allow for
  float share; // of the needed score, that skipped terms may account for
  u32 crowd;   // when more rows of a tile than this reach the mark, the likeliest are scored first
};

struct Candidate {
  u32 row;
  u32 tag;  // for a seed, the column it was found in; otherwise the most it can reach, a float
};

// What the terms that are left out of a tile's sums can add to one.
struct Skipped {
  float bound;  // for any row
  float slope;  // for each 255th of a row's norm in their columns
  const u8* heads;
};

struct Shared {
  Hit hits[SHARED_HITS];
  Entry query[STAGED];
  Candidate candidates[THREADS + EAGER];
  u16 crossed[CROSSINGS];
  u32 hit_count, candidate_count, crossed_count;
};

// A tile of sums. The host sizes it, so that several blocks fit a multiprocessor.
extern __shared__ __align__(16) u32 sums[];

// One block's search for one query's hits. Every branch around a barrier depends only on values that all threads share.
struct Finder {
  const Job& job;
  const Index& index;
  const Tuning& tuning;
  Shared& shared;
  const u32 lane = threadIdx.x % 32, words = 1 << (index.tile_bits - 1);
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

  __device__ Finder(const Job& job, const Index& index, const Tuning& tuning, Shared& shared)
      : job(job), index(index), tuning(tuning), shared(shared), query(job.queries, blockIdx.x, shared.query) {
    best = {job.spill ? job.spill + blockIdx.x * job.capacity : shared.hits, &shared.hit_count, job.k, 0, 0};
    if (threadIdx.x == 0) shared.hit_count = shared.candidate_count = shared.crossed_count = 0;
    raise_floor(job.floor);
    __syncthreads();
  }

  __device__ void raise_floor(Hit hit) {
    floor = hit;
    need = job.scoring.least_cosine(hit, query.row) * UNIT;
  }

  __device__ void plan() {
    float component = 0, peak = 0;
    bool is_common = false;
    if (lane < query.row.len) {
      Entry term = query.staged[lane];
      component = fabsf((float)(term.value * query.row.inverse_norm));
      peak = index.peaks[term.column];
      u32 rows = index.starts[term.column + 1] - index.starts[term.column];
      is_common = term.column < 1 << LEVELS && rows > job.corpus.count / tuning.rarity;
    }
    float norm = sqrtf(running_total(component * component)) * UNIT;
    // The added 1 outweighs all rounding here.
    most = fminf(norm, running_total(component * peak) * UNIT) + 1;
    per_head = norm * (1 / 255.0f);
    common = __clz(__brev(__ballot_sync(WARP, !is_common)));
  }

  // How many of the query's first terms cannot, even together, reach `limit`.
  __device__ u32 terms_below(float limit) const { return __clz(__brev(__ballot_sync(WARP, most >= limit))); }

  // Scores the listed candidates, and empties the list.
  __device__ void score_candidates(bool seeds) {
    u32 lanes = index.lanes;
    while (lanes < 32 && 2 * lanes * candidates <= THREADS) lanes *= 2;
    u32 shift = __ffs(lanes) - 1;
    if (threadIdx.x == 0) shared.candidate_count = 0;
    for (u32 first = 0; first < candidates; first += THREADS >> shift) {
      u32 place = first + (threadIdx.x >> shift);
      Candidate candidate = {};
      Row row = {};
      if (place < candidates) {
        candidate = shared.candidates[place];
        bool wanted = (seeds || __uint_as_float(candidate.tag) >= need) && !job.excludes(blockIdx.x, candidate.row);
        if (wanted) row = job.corpus.rows[candidate.row];
      }
      Overlap overlap = query.overlap(job.corpus.entries_of(row), row.len, lanes);
      // A row counts only where it is first met.
      bool fresh = seeds ? overlap.rarest == candidate.tag
                         : overlap.rarest < frontier_column + (candidate.row >= frontier_row ? 1ull : 0);
      Hit hit = 0;
      if (fresh && overlap.sum > 0 && (lane & (lanes - 1)) == 0) {
        hit = make_hit(job.scoring.score(overlap.sum, query.row, row), job.corpus.first + candidate.row);
      }
      keep(hit);
    }
    candidates = 0;
  }

  __device__ void keep(Hit hit) {
    if (job.k == 0) {
      if (hit > floor) job.add_pair(blockIdx.x, hit);
      __syncthreads();
      return;
    }
    if (hit > floor) best.add(hit);
    if (best.settle(hit > floor)) raise_floor(best.worst());
  }

  // Scores the first few rows of the rarest terms, which tells roughly how high a hit has to be.
  __device__ void seed() {
    u32 terms = min(query.row.len - min(terms_below(need), query.row.len), 32);
    u32 budget = tuning.seeds, column = 0, start = 0, rows = 0;
    if (lane < terms) {
      column = query.entries[query.row.len - 1 - lane].column;
      start = index.starts[column];
      rows = min(index.starts[column + 1] - start, budget + 1);
    }
    u32 through = running_total(rows), origin = start - (through - rows);
    // Pairs have their floor from the start, so seeds are of use only if they leave nothing to walk.
    if (job.k == 0 && __shfl_sync(WARP, through, 31) > budget) budget = 0;
    u32 covered = count_lanes(lane < terms && through <= budget);
    u32 total = min(__shfl_sync(WARP, through, 31), budget);
    open = query.row.len - covered;
    if (terms > 0) frontier_column = __shfl_sync(WARP, column, min(covered, terms - 1));
    frontier_row = covered < terms ? index.posting_rows[__shfl_sync(WARP, origin, covered) + budget] : ~0u;

    for (u32 first = 0; first < total; first += THREADS) {
      u32 number = first + threadIdx.x, term = 0;
      for (u32 step = 16; step > 0; step /= 2) term += __shfl_sync(WARP, through, term + step - 1) <= number ? step : 0;
      u32 place = __shfl_sync(WARP, origin, term) + number, tag = __shfl_sync(WARP, column, term);
      if (number < total) shared.candidates[threadIdx.x] = {index.posting_rows[place], tag};
      candidates = min(total - first, THREADS);
      __syncthreads();
      score_candidates(true);
    }
  }

  __device__ void clear_sums() {
    constexpr u32 zeros = ZERO * 0x10001u;
#pragma unroll 2
    for (u32 quad = threadIdx.x; quad < words / 4; quad += THREADS) ((uint4*)sums)[quad] = {zeros, zeros, zeros, zeros};
    if (threadIdx.x == 0) shared.crossed_count = 0;
    __syncthreads();
  }

  __device__ void list_crossing(u16 row) {
    u32 place = atomicAdd(&shared.crossed_count, 1);
    if (place < CROSSINGS) shared.crossed[place] = row;
  }

  // Adds a run of one term's postings to the sums, and lists the rows that rise to `mark`.
  __device__ void add_postings(u32 start, u32 end, int weight, int mark) {
    const u32* mine = index.postings + start + lane;
    int left = end - start - lane;
    u32 postings[DEPTH];
#pragma unroll
    for (int step = 0; step < DEPTH; step++) postings[step] = 32 * step < left ? __ldcg(mine + 32 * step) : 0;
#pragma unroll
    for (int step = 0; step < DEPTH; step++) {
      if (32 * step >= left) break;
      u32 posting = postings[step], shift = posting & words ? 16 : 0;
      int product = (weight * ((int)posting >> 16) + 0x18000) >> 16;
      u32 before = atomicAdd(&sums[posting & (words - 1)], (u32)product << shift);
      int gap = ZERO + mark - (before >> shift & 0xffff);
      if (gap > 0 && gap <= product) list_crossing(posting);
    }
  }

  // Sums the terms from `first` to `open` over a tile. Returns whether they had any postings there.
  __device__ bool add_terms(u32 first, u32 tile, int mark) {
    constexpr u32 RUN = 32 * DEPTH;
    u32 run = threadIdx.x / 32, any = 0;
    for (; first < open; first += 32) {
      u32 start = 0, end = 0;
      int weight = 0;
      if (first + lane < open) {
        Entry term = query.entries[first + lane];
        start = tile == 0 ? index.starts[term.column] : index.tile_end(term.column, tile - 1);
        end = index.tile_end(term.column, tile);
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

  // A sum that at least k of the tile's reach, and not many more: the k-th highest of each thread's highest.
  __device__ int likely_mark() const {
    u32 pair = 0;
    for (u32 quad = threadIdx.x; quad < words / 4; quad += THREADS) {
      uint4 four = ((uint4*)sums)[quad];
      pair = __vmaxu2(__vmaxu2(pair, __vmaxu2(four.x, four.y)), __vmaxu2(four.z, four.w));
    }
    int highest = (int)max(pair & 0xffff, pair >> 16) - ZERO, mark = 0;
    for (int step = 1 << 13; step >= 16; step /= 2) {
      if (__syncthreads_count(highest >= mark + step) > min(job.k, THREADS * 7 / 8)) mark += step;
    }
    return mark;
  }

  // Lists anew the rows whose sums reach `mark`.
  __device__ void list_crossings(int mark) {
    __syncthreads();
    if (threadIdx.x == 0) shared.crossed_count = 0;
    __syncthreads();
    for (u32 word = threadIdx.x; word < words; word += THREADS) {
      u32 pair = sums[word];
      if ((int)(pair & 0xffff) >= ZERO + mark) list_crossing(word);
      if ((int)(pair >> 16) >= ZERO + mark) list_crossing(word + words);
    }
    __syncthreads();
  }

  // Takes the tile's sums that reach `mark`, and scores the rows that the skipped terms could lift high enough.
  __device__ void sift(u32 tile, int mark, const Skipped& skipped) {
    bool listed = shared.crossed_count <= CROSSINGS;
    u32 start = tile << index.tile_bits, first = 0;
    u32 count = listed ? shared.crossed_count : min(2 * words, job.corpus.count - start);
    do {
      bool passes = false;
      if (first + threadIdx.x < count) {
        u32 place = listed ? shared.crossed[first + threadIdx.x] : first + threadIdx.x;
        u32 row = start + place, shift = place & words ? 16 : 0, *word = &sums[place & (words - 1)];
        int sum = (int)(atomicOr(word, 0) >> shift & 0xffff) - ZERO;
        // Taking the sum makes a row that was listed twice count once.
        if (sum >= mark) sum = (int)(atomicAnd(word, 0xffff0000u >> shift) >> shift & 0xffff) - ZERO;
        if (sum >= mark) {
          float reach = sum + fminf(skipped.bound, skipped.slope * skipped.heads[row] + 1);
          if (job.scoring.metric != COSINE) reach *= job.corpus.rows[row].reach;
          passes = reach >= need;
          if (passes) add_candidate(row, reach);
        }
      }
      candidates += __syncthreads_count(passes);
      if (candidates >= EAGER) score_candidates(false);
    } while ((first += THREADS) < count);
  }

  __device__ void walk() {
    u32 self = job.queries.first + blockIdx.x;
    u32 tile = job.exclusion == UP_TO_ITSELF && self > job.corpus.first
                   ? (self - job.corpus.first) >> index.tile_bits : 0;
    for (bool clean = false; tile < index.tiles && open > terms_below(need); tile++) {
      if (!clean) clear_sums();
      u32 terms = min(terms_below(need * tuning.share), common), last = max(terms, 1) - 1;
      u32 level = terms ? 31 - __clz(query.staged[last].column | 1) : 0;
      Skipped skipped = {terms ? __shfl_sync(WARP, most, last) : 0, __shfl_sync(WARP, per_head, last),
                         index.heads + (u64)level * job.corpus.count};
      int mark = max((int)(need - skipped.bound), 1);
      // With no floor yet, every row that is touched would be listed.
      bool blind = job.k && mark == 1;
      clean = !add_terms(terms, tile, blind ? ZERO : mark);
      if (clean) continue;
      __syncthreads();

      // In a crowd, a first round takes the likeliest rows, which raise the floor above most of the others.
      bool crowded = blind || (job.k && shared.crossed_count > tuning.crowd);
#pragma unroll 1
      for (u32 round = crowded ? 0 : 1; round < 2; round++) {
        mark = max(max((int)(need - skipped.bound), 1), round == 0 ? likely_mark() : 0);
        if (crowded) list_crossings(mark);
        sift(tile, mark, skipped);
        if (round == 0) {
          score_candidates(false);
          best.sort();
          if (best.count == job.k) raise_floor(best.worst());
        }
      }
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
extern "C" __global__ void __launch_bounds__(THREADS, 4)
madison_find(const Job job, const Index index, const Tuning tuning) {
  __shared__ Shared shared;
  if (job.k == 0 && __syncthreads_or(threadIdx.x == 0 && job.has_overflowed())) return;
  Finder finder(job, index, tuning, shared);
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
