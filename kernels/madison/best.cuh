// The best k hits that a block has seen.

// Hits that fit in shared memory. A larger k is given room in global memory.
constexpr u32 SHARED_HITS = 512;

// Each thread counts the hits above its own: one by one, but for the first `sorted`, which are in order. No two hits
// are equal.
__device__ inline void sort_few(Hit* hits, u32 sorted, u32 count) {
  Hit mine = 0;
  u32 rank = min(threadIdx.x, sorted);
  if (threadIdx.x < count) {
    mine = hits[threadIdx.x];
    for (u32 low = threadIdx.x < sorted ? rank : 0; low < rank;) {
      u32 middle = (low + rank) / 2;
      if (hits[middle] > mine) low = middle + 1; else rank = middle;
    }
#pragma unroll 8
    for (u32 other = sorted; other < count; other++) rank += hits[other] > mine;
  }
  __syncthreads();
  if (threadIdx.x < count) hits[rank] = mine;
}

// A bitonic sort whose comparisons all point one way, so that the places past `count` need not exist.
__device__ inline void sort_many(Hit* hits, u32 count) {
  for (u32 half = 1; half < count; half *= 2) {
    for (u32 gap = half; gap > 0; gap /= 2) {
      for (u32 pair = threadIdx.x;; pair += THREADS) {
        u32 low = pair + (pair & -gap), high = gap == half ? low ^ (2 * gap - 1) : low + gap;
        if (low >= count) break;
        if (high >= count) continue;
        Hit a = hits[low], b = hits[high];
        if (a < b) hits[low] = b, hits[high] = a;
      }
      __syncthreads();
    }
  }
}

// Every thread of the block holds the same copy, and calls `settle` and `sort` with the others.
struct Best {
  Hit* hits;    // room for k + k / 4 + THREADS
  u32* filled;  // shared; runs ahead of `count` until `settle`
  u32 k;
  u32 count;
  u32 sorted;   // what `count` was after the last sort

  // At most one for each thread between calls of `settle`.
  __device__ void add(Hit hit) { hits[atomicAdd(filled, 1)] = hit; }

  // Returns whether `worst` has just been brought up to date.
  __device__ bool settle(bool added) {
    count += __syncthreads_count(added);
    if (count < (sorted < k ? k : k + k / 4 + 1)) return false;
    sort();
    return true;
  }

  __device__ Hit worst() const { return hits[k - 1]; }

  // Leaves at most k hits, best first.
  __device__ void sort() {
    if (count == sorted) return;
    if (count <= THREADS) sort_few(hits, sorted, count); else sort_many(hits, count);
    sorted = count = min(count, k);
    if (threadIdx.x == 0) *filled = count;
    __syncthreads();
  }
};
