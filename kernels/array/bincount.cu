// Adds one, or a weight, to the bin that each element of the source names. Other values are left out.

#if WEIGHTED
typedef f64 Bin, BlockBin;
#else
typedef u64 Bin;
typedef u32 BlockBin;
#endif

// Up to this many bins are first added up in shared memory.
constexpr int BLOCK_BINS = 4096;

template <class T> DEVICE void add_to(T* bin, T amount) { atomicAdd(bin, amount); }

#if __CUDA_ARCH__ < 600
DEVICE void add_to(f64* bin, f64 amount) {
  u64 expected, found = 0;
  do {
    expected = found;
    found = atomicCAS(reinterpret_cast<u64*>(bin), expected, __double_as_longlong(from_bits<f64>(expected) + amount));
  } while (found != expected);
}
#endif

KERNEL array_bincount(const Source source, const f64* weights, u64 size, Bin* bins, u64 bin_count) {
  __shared__ BlockBin block_bins[BLOCK_BINS];
  u32 held = bin_count <= BLOCK_BINS ? u32(bin_count) : 0;
  for (u32 bin = threadIdx.x; bin < held; bin += THREADS) block_bins[bin] = 0;
  __syncthreads();
  for (u64 start = quad_start(); start < size; start += u64(gridDim.x) * THREADS * 4) {
    int count = quad_count(size - start);
    Quad<Value> values = source.load(start, count);
    UNROLL for (int k = 0; k < 4; k++) {
      u64 bin = values.at[k];
      if (k >= count || bin >= bin_count) continue;
      BlockBin amount = WEIGHTED ? BlockBin(weights[start + k]) : 1;
      if (held > 0) add_to(block_bins + bin, amount);
      else add_to(bins + bin, Bin(amount));
    }
  }
  __syncthreads();
  for (u32 bin = threadIdx.x; bin < held; bin += THREADS) {
    if (block_bins[bin] != 0) add_to(bins + bin, Bin(block_bins[bin]));
  }
}
