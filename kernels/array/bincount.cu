// Adds one, or a weight, to the bin that each key names. Keys of `limit` and above are left out.

// Up to this many bins are first added up in shared memory.
constexpr int BLOCK_BINS = 4096, DEPTH = 4;

template <class T> DEVICE void add_to(T* bin, T amount) { atomicAdd(bin, amount); }

#if __CUDA_ARCH__ < 600
DEVICE void add_to(f64* bin, f64 amount) {
  u64 expected, found = 0;
  do {
    expected = found;
    found = atomicCAS(reinterpret_cast<u64*>(bin), expected, bits_of(from_bits<f64>(expected) + amount));
  } while (found != expected);
}
#endif

struct Keys {
  const void* first;
  u64 bytes, size, limit;

  template <class T> DEVICE void read_as(u64 (&held)[DEPTH], u64 start) const {
    UNROLL for (int d = 0; d < DEPTH; d++) held[d] = static_cast<const T*>(first)[min(start + d * THREADS, size - 1)];
  }

  DEVICE void read(u64 (&held)[DEPTH], u64 start) const {
    if (bytes == 4) read_as<u32>(held, start);
    else if (bytes == 8) read_as<u64>(held, start);
    else if (bytes == 2) read_as<u16>(held, start);
    else read_as<u8>(held, start);
  }
};

template <class BlockBin, class Weight, class Bin>
DEVICE void count(const Keys& keys, const Weight* weights, Bin* bins) {
  __shared__ BlockBin block_bins[BLOCK_BINS];
  u32 held = keys.limit <= BLOCK_BINS ? u32(keys.limit) : 0;
  ROLLED for (u32 bin = threadIdx.x; bin < held; bin += THREADS) block_bins[bin] = 0;
  __syncthreads();
  u64 step = u64(gridDim.x) * THREADS * DEPTH;
  ROLLED for (u64 start = u64(blockIdx.x) * THREADS * DEPTH + threadIdx.x; start < keys.size; start += step) {
    BlockBin amounts[DEPTH];
    UNROLL for (int d = 0; d < DEPTH; d++) {
      amounts[d] = is_float<Bin> ? BlockBin(weights[min(start + d * THREADS, keys.size - 1)]) : 1;
    }
    u64 named[DEPTH];
    keys.read(named, start);
    UNROLL for (int d = 0; d < DEPTH; d++) {
      if (start + d * THREADS >= keys.size || named[d] >= keys.limit) continue;
      if (held > 0) add_to(block_bins + named[d], amounts[d]);
      else add_to(bins + named[d], Bin(amounts[d]));
    }
  }
  __syncthreads();
  ROLLED for (u32 bin = threadIdx.x; bin < held; bin += THREADS) {
    if (block_bins[bin] != 0) add_to(bins + bin, Bin(block_bins[bin]));
  }
}

KERNEL array_bincount(const Keys keys, const u32* unused, u64* bins) { count<u32>(keys, unused, bins); }
KERNEL array_bincount_f32(const Keys keys, const f32* weights, f64* bins) { count<f64>(keys, weights, bins); }
KERNEL array_bincount_f64(const Keys keys, const f64* weights, f64* bins) { count<f64>(keys, weights, bins); }
