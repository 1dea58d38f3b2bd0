// Close pairs of short rows, without sums. Such a pair must share one of the query's few rarest terms, and most rows in
// those terms' lists are ruled out by their signatures alone. By Cauchy-Schwarz, a squared cosine is at most the
// product of the two rows' shares of their squared norms in the columns that they can have in common.

// What the square of a component of 1 becomes.
constexpr float MASS = 1 << 20;
// Postings that a lane loads before it uses the first.
constexpr u32 PROBES = 4;
// A block takes two to this power of rows, whose signatures then stay in the cache.
constexpr u32 PART_BITS = 19;

// A bound on how much of a query's squared norm lies in the columns of any signature.
struct Sieve {
  uint4 planes[3];  // the binary digits of the mass at each bit of a signature, in units, rounded up
  u32 least;        // what a row's units, times its share, must reach

  // `masses` has the mass at each of the 128 bits.
  __device__ Sieve(const u32* masses, u32 needed) {
    u32 mine[4], most = 0;
    for (u32 word = 0; word < 4; word++) most = max(most, mine[word] = masses[word * 32 + threadIdx.x % 32]);
    for (u32 step = 1; step < 32; step *= 2) most = max(most, __shfl_xor_sync(WARP, most, step));
    u32 unit = most / 7 + 1;
    for (u32& mass : mine) mass = (mass + unit - 1) / unit;
    for (u32 digit = 0; digit < 3; digit++) {
      auto word = [&](u32 word) { return __ballot_sync(WARP, mine[word] >> digit & 1); };
      planes[digit] = {word(0), word(1), word(2), word(3)};
    }
    least = needed * 255 / unit;
  }

  __device__ bool passes(uint4 bits, u32 share) const {
    u32 units = 0;
    for (int digit = 2; digit >= 0; digit--) {
      const uint4& plane = planes[digit];
      units = 2 * units + __popc(bits.x & plane.x) + __popc(bits.y & plane.y) + __popc(bits.z & plane.z) +
              __popc(bits.w & plane.w);
    }
    return units * share >= least;
  }
};

// One warp for each query and part of the rows. A row counts under the rarest term that it shares, and so can share
// no later one.
extern "C" __global__ void __launch_bounds__(THREADS, 4) madison_probe(const Job job, const Index index) {
  __shared__ u32 shared[WARPS][128];
  u32 lane = threadIdx.x % 32, number = warp_number(), *masses = shared[threadIdx.x / 32];
  u32 self = job.queries.first + number, past = min((blockIdx.y + 1) << PART_BITS, job.corpus.count);
  u32 from = job.exclusion == UP_TO_ITSELF && self >= job.corpus.first ? self - job.corpus.first + 1 : 0;
  from = max(from, blockIdx.y << PART_BITS);
  if (number >= job.queries.count || from >= past || __any_sync(WARP, job.has_overflowed())) return;
  const Row query = job.queries.rows[number];
  const Entry* terms = job.queries.entries_of(query);
  auto mass_of = [&](u32 term) {
    float component = (float)(terms[term].value * query.inverse_norm);
    return (u32)(component * component * MASS) + 2;
  };

  for (u32 bit = lane; bit < 128; bit += 32) masses[bit] = 0;
  __syncwarp();
  u32 left = 0;
  for (u32 term = lane; term < query.len; term += 32) {
    left += mass_of(term);
    atomicAdd(&masses[terms[term].column % 128], mass_of(term));
  }
  left = __shfl_sync(WARP, running_total(left), 31);
  float cosine = job.scoring.least_cosine(job.floor, query);
  u32 needed = cosine * cosine * MASS, tile = from >> index.tile_bits, last_tile = (past - 1) >> index.tile_bits;

  for (u32 term = query.len; term-- > 0 && left >= needed;) {
    __syncwarp();
    const Sieve sieve(masses, needed);
    u32 column = terms[term].column, end = index.tile_end(column, last_tile), least_share = needed * 255 / max(left, 1);
    for (u32 first = tile ? index.tile_end(column, tile - 1) : index.starts[column]; first < end;
         first += 32 * PROBES) {
      u32 rows[PROBES], shares[PROBES], passed = 0;
      uint4 signatures[PROBES];
#pragma unroll
      for (u32 step = 0; step < PROBES; step++) {
        u32 place = min(first + 32 * step + lane, end - 1);
        rows[step] = __ldg(index.posting_rows + place);
        shares[step] = __ldg(index.shares + place);
      }
#pragma unroll
      for (u32 step = 0; step < PROBES; step++) {
        signatures[step] = shares[step] >= least_share ? __ldg(index.signatures + rows[step]) : uint4{};
      }
#pragma unroll
      for (u32 step = 0; step < PROBES; step++) {
        bool counts = first + 32 * step + lane < end && rows[step] >= from;
        passed |= (counts && sieve.passes(signatures[step], shares[step])) << step;
      }
      while (u32 waiting = __ballot_sync(WARP, passed)) {
        u32 owner = __ffs(waiting) - 1, step = __ffs(__shfl_sync(WARP, passed, owner)) - 1;
        if (lane == owner) passed &= passed - 1;
        u32 other = index.posting_rows[first + 32 * step + owner];
        Row row = job.corpus.rows[other];
        Overlap overlap = join(terms, query.len, job.corpus.entries_of(row), row.len, 32);
        if (lane > 0 || overlap.rarest != column || overlap.sum <= 0) continue;
        Hit hit = make_hit(job.scoring.score(overlap.sum, query, row), job.corpus.first + other);
        if (hit > job.floor) job.add_pair(number, hit);
      }
    }
    left -= mass_of(term);
    __syncwarp();
    if (lane == 0) masses[column % 128] -= mass_of(term);
  }
}
