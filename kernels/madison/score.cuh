// Rows, hits and scores. The layouts and the arithmetic mirror rows.rs, hit.rs and scoring.rs in ext/madison, so that
// both engines give the same bits. After a change to a file of this folder, `rake madison:ptx` writes madison.ptx.

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;

constexpr u32 THREADS = 256;
constexpr u32 WARP = 0xffffffff;
constexpr u32 WARPS = THREADS / 32;

enum Metric : u32 { COSINE, DOT, SQRT_DOT };
enum Exclusion : u32 { NOTHING, ITSELF, UP_TO_ITSELF };

struct __align__(8) Entry {
  u32 column;
  float value;
};

struct __align__(16) Row {
  u64 start;
  u32 len;
  float reach;
  double inverse_norm;
  int exponent;
  u32 fields;

  __device__ double scale() const { return __hiloint2double((exponent + 1023) << 20, 0); }
};

// Consecutive rows of a matrix, numbered from 0 here and from `first` in the whole.
struct Rows {
  const Row* rows;
  const void* cells;
  u64 first_cell;
  u32 first;
  u32 count;

  __device__ const Entry* entries_of(const Row& row) const { return (const Entry*)cells + (row.start - first_cell); }
  __device__ const float* values_of(const Row& row) const { return (const float*)cells + (row.start - first_cell); }
};

// A positive score's exponent and 24 significant bits, above the complement of its row: the greater is the better.
typedef u64 Hit;

__device__ inline Hit make_hit(double score, u32 row) {
  u64 bits = __double_as_longlong(score);
  return (bits + 0xfffffff + (bits >> 29 & 1)) >> 29 << 30 | (0x3fffffff - row);
}

__device__ inline double score_of(Hit hit) { return __longlong_as_double(hit >> 30 << 29); }

struct Scoring {
  double largest_norm;
  const double* weights;  // of the fields, if rows are records of several
  Metric metric;

  __device__ double weight_of(u32 fields) const {
    double sum = 0;
    for (; fields; fields &= fields - 1) sum += weights[__ffs(fields) - 1];
    return sum;
  }

  __device__ double stretch(u32 a, u32 b) const {
    if (a == b) return fmin(weight_of(a), 1.0);
    return sqrt(weight_of(a) * weight_of(b)) / fmax(weight_of(a & b), 1.0);
  }

  __device__ double score(double sum, const Row& query, const Row& row) const {
    if (sum == 0) return 0;
    if (metric != COSINE) return sum * (query.scale() * row.scale());
    double cosine = sum * (query.inverse_norm * row.inverse_norm);
    return weights ? fmin(cosine * stretch(query.fields, row.fields), 1.0) : cosine;
  }

  // The cosine below which no row can exceed `floor`, rounded down.
  __device__ float least_cosine(Hit floor, const Row& query) const {
    double score = score_of(floor), cosine = score;
    if (metric != COSINE) cosine /= fmax(query.scale() / query.inverse_norm, 1e-300) * largest_norm;
    if (weights) cosine /= query.reach;
    // Near the ends of a double's range the quotient means little, and nothing is ruled out.
    bool sound = score >= 1e-290 && score < 1e290 && cosine > 1e-30;
    return sound ? (float)fmin(cosine, 2.0) * 0.99999f : 0;
  }
};

struct Pair {
  Hit hit;
  u64 query;
};

// What one launch looks for.
struct Job {
  Rows queries;
  Rows corpus;
  Scoring scoring;
  // With a k: for each query, k hits, of which the unused are 0. Without: a count in the first Pair's place, and
  // after it as many Pairs as `capacity` allows, in no order.
  void* out;
  // For each query, `capacity` hits of room, if k is too large for shared memory.
  Hit* spill;
  u64 capacity;
  Hit floor;
  u32 k;
  Exclusion exclusion;

  __device__ bool excludes(u32 query, u32 row) const {
    u32 other = corpus.first + row, self = queries.first + query;
    return exclusion == ITSELF ? other == self : exclusion == UP_TO_ITSELF && other <= self;
  }

  __device__ void add_pair(u32 query, Hit hit) const {
    u64 place = atomicAdd((u64*)out, 1);
    if (place < capacity) ((Pair*)out)[1 + place] = {hit, queries.first + query};
  }

  // Once pairs have overflowed, the host will try again with fewer queries.
  __device__ bool has_overflowed() const { return k == 0 && *(volatile u64*)out > capacity; }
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

__device__ inline u32 warp_number() { return blockIdx.x * WARPS + threadIdx.x / 32; }
