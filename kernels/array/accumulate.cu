// Combines [outer, count, inner] amounts into [outer, length, inner] totals, at `count` indices.
//
//   Element   a type of 32 or 64 bits

enum Rule : u32 { SUM, PRODUCT, LEAST, GREATEST };

constexpr int DEPTH = 4;  // loads in flight

typedef Choice<sizeof(Element) == 8, u64, u32>::Type Bits;

// NaN loses to every number.
DEVICE Element combined(Rule rule, Element total, Element amount) {
  if (rule == SUM) return Element(Wrapping<Element>(total) + Wrapping<Element>(amount));
  if (rule == PRODUCT) return Element(Wrapping<Element>(total) * Wrapping<Element>(amount));
  return total != total || (rule == LEAST ? amount < total : amount > total) ? amount : total;
}

// Adding a float64 atomically takes one instruction from compute capability 6.0 on.
template <class T> DEVICE void combine(Rule rule, T* total, T amount) {
  if constexpr (!same<T, f64> || __CUDA_ARCH__ >= 600) {
    if (rule == SUM) return void(atomicAdd(reinterpret_cast<Wrapping<T>*>(total), Wrapping<T>(amount)));
  }
  for (Bits found = Bits(bits_of(*static_cast<volatile T*>(total))), expected = ~found; found != expected;) {
    Bits wanted = Bits(bits_of(combined(rule, from_bits<T>(expected = found), amount)));
    if (wanted != expected) found = atomicCAS(reinterpret_cast<Bits*>(total), expected, wanted);
  }
}

// Divides by multiplying, as in space.cuh.
struct Divisor {
  u64 value, magic, shift;

  DEVICE u64 quotient(u64 n) const { return (__umul64hi(n, magic) + n) >> shift; }
};

struct Scatter {
  const void* indices;
  const Element* amounts;
  Element* totals;
  u64 size, length;  // of the amounts, and of the totals' middle axis
  Divisor count, inner;
  u32 index_bytes, amount_step, held;  // all the sums are first `held` in shared memory, or none
  Rule rule;
};

KERNEL array_accumulate(const Scatter job) {
  extern __shared__ Element block_totals[];
  ROLLED for (u32 at = threadIdx.x; at < job.held; at += THREADS) block_totals[at] = 0;
  __syncthreads();
  u64 step = u64(gridDim.x) * THREADS * DEPTH;
  ROLLED for (u64 start = u64(blockIdx.x) * THREADS * DEPTH + threadIdx.x; start < job.size; start += step) {
    Element amounts[DEPTH];
    i64 indices[DEPTH];
    u64 bases[DEPTH];
    UNROLL for (int d = 0; d < DEPTH; d++) {
      u64 at = min(start + d * THREADS, job.size - 1), line = job.inner.quotient(at), slab = job.count.quotient(line);
      u64 number = line - slab * job.count.value;
      amounts[d] = job.amounts[job.amount_step ? at : 0];
      indices[d] = job.index_bytes == 4 ? static_cast<const i32*>(job.indices)[number] : static_cast<const i64*>(job.indices)[number];
      bases[d] = at + (slab * job.length - line) * job.inner.value;
    }
    UNROLL for (int d = 0; d < DEPTH; d++) {
      u64 place = indices[d] < 0 ? indices[d] + job.length : indices[d], at = bases[d] + place * job.inner.value;
      if (start + d * THREADS >= job.size || place >= job.length) continue;
      if (job.held > 0) combine(SUM, block_totals + at, amounts[d]);
      else combine(job.rule, job.totals + at, amounts[d]);
    }
  }
  __syncthreads();
  ROLLED for (u32 at = threadIdx.x; at < job.held; at += THREADS) {
    if (block_totals[at] != 0) combine(SUM, job.totals + at, block_totals[at]);
  }
}
