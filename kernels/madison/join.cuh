// The exact dot product of a sparse query with sparse rows.

// A query of up to this many entries is copied to shared memory.
constexpr u32 STAGED = 256;

struct Overlap {
  double sum;  // of the products of the stored values
  u32 rarest;  // the last column in common
};

// Each group of `lanes` lanes (a power of two) joins its own row to the query, and all of them get the result.
// The whole warp must call; a group with nothing to do passes a `len` of 0.
__device__ inline Overlap join(const Entry* query, u32 terms, const Entry* entries, u32 len, u32 lanes) {
  u32 lane = threadIdx.x % 32, leader = lane & -lanes, group = WARP >> (32 - lanes) << leader;
  Overlap overlap = {0, 0};
  u32 at = lane - leader;
  const Entry none = {~0u, 0};
  Entry next = at < len ? entries[at] : none;
  while (__any_sync(WARP, at < len)) {
    Entry entry = next;
    at += lanes;
    next = at < len ? entries[at] : none;

    u32 place = 0;
#pragma unroll 1
    for (u32 left = terms; left > 1; left -= left / 2) {
      if (query[place + left / 2].column <= entry.column) place += left / 2;
    }
    Entry term = query[place];
    bool shared = term.column == entry.column;
    if (shared) overlap.rarest = entry.column;

    // Products are exact in double precision, and are added in column order.
    for (u32 pending = __ballot_sync(WARP, shared) & group; __any_sync(WARP, pending); pending &= pending - 1) {
      u32 source = __ffs(pending) - 1;
      double product = (double)__shfl_sync(WARP, term.value, source) * __shfl_sync(WARP, entry.value, source);
      if (pending) overlap.sum += product;
    }
  }
  for (u32 step = 1; step < lanes; step *= 2) {
    overlap.rarest = max(overlap.rarest, __shfl_xor_sync(WARP, overlap.rarest, step));
  }
  return overlap;
}

// The query that a block works on.
struct Query {
  Row row;
  const Entry* entries;
  const Entry* staged;

  // The block must synchronize before the first `overlap`.
  __device__ Query(const Rows& queries, u32 number, Entry* stage)
      : row(queries.rows[number]), entries(queries.entries_of(row)), staged(stage) {
    for (u32 term = threadIdx.x; term < min(row.len, STAGED); term += THREADS) stage[term] = entries[term];
  }

  // See `join`. The query must not be empty. There are two calls so that each knows which memory it searches.
  __device__ Overlap overlap(const Entry* others, u32 len, u32 lanes) const {
    return row.len <= STAGED ? join(staged, row.len, others, len, lanes) : join(entries, row.len, others, len, lanes);
  }
};
