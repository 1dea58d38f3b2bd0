// Multiplies dense queries by a slice of the corpus in float16, and notes the products that reach their query's mark.
// It is compiled once for each generation of tensor cores, and once for cards that have none.

#include "score.cuh"
#include "halves.cuh"

// A lane's part of a strip of queries by a strip of rows: [m][n][2h + c] is query 16m + 8h + g by row 8n + 2t + c.
typedef float Products[4][8][4];

#if __CUDA_ARCH__ >= 750

__device__ inline void multiply(float (&sum)[4], uint4 a, u32 low, u32 high) {
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, "
      "{%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
      : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(low), "r"(high));
#else
  auto eight = [&](u32 upper, u32 lower, u32 b) {
    asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
        : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
        : "r"(upper), "r"(lower), "r"(b));
  };
  eight(a.x, a.y, low);
  eight(a.z, a.w, high);
#endif
}

// One step of both strips, in registers.
struct Step {
  uint4 a[4], b[4];

  __device__ void load(const uint4* queries, const uint4* rows, u32 step) {
#pragma unroll
    for (u32 m = 0; m < 4; m++) {
      a[m] = __ldg(queries + step * 128 + m * 32 + threadIdx.x % 32);
      b[m] = __ldg(rows + step * 128 + m * 32 + threadIdx.x % 32);
    }
  }

  __device__ void add_to(Products& sums) const {
#pragma unroll
    for (u32 m = 0; m < 4; m++) {
#pragma unroll
      for (u32 n = 0; n < 4; n++) {
        multiply(sums[m][2 * n], a[m], b[n].x, b[n].z);
        multiply(sums[m][2 * n + 1], a[m], b[n].y, b[n].w);
      }
    }
  }
};

// The warps of a block share their strips through the first cache. Each step is loaded while another is multiplied.
__device__ inline void multiply_strips(Products& sums, const uint4* queries, const uint4* rows, u32 steps) {
  Step even, odd;
  even.load(queries, rows, 0);
#pragma unroll 1
  for (u32 step = 0; step < steps; step += 2) {
    odd.load(queries, rows, step + 1);
    even.add_to(sums);
    if (step + 2 < steps) even.load(queries, rows, step + 2);
    odd.add_to(sums);
  }
}

#else

// Four columns of two rows, eight apart.
struct Quarter {
  float values[2][4];

  __device__ Quarter() {}

  __device__ explicit Quarter(uint4 words) {
    auto widen = [&](u32 pair, u32 row, u32 column) {
      asm("{ .reg .b16 low, high; mov.b32 {low, high}, %2; cvt.f32.f16 %0, low; cvt.f32.f16 %1, high; }"
          : "=f"(values[row][column]), "=f"(values[row][column + 1])
          : "r"(pair));
    };
    widen(words.x, 0, 0), widen(words.y, 1, 0), widen(words.z, 0, 2), widen(words.w, 1, 2);
  }
};

__device__ inline void multiply_strips(Products& sums, const uint4* queries, const uint4* rows, u32 steps) {
  u32 g = threadIdx.x % 32 / 4, t = threadIdx.x % 4;
#pragma unroll 1
  for (u32 quarter = 0; quarter < 4 * steps; quarter++) {
    u32 at = quarter / 4 * 128 + quarter % 4;
    Quarter a[4];
#pragma unroll
    for (u32 m = 0; m < 4; m++) a[m] = Quarter(__ldg(queries + at + m * 32 + 4 * g));
#pragma unroll
    for (u32 pair = 0; pair < 8; pair++) {
      u32 n = pair / 2, c = pair % 2;
      const Quarter b(__ldg(rows + at + n * 32 + 4 * (2 * t + c)));
#pragma unroll
      for (u32 term = 0; term < 64; term++) {
        u32 m = term / 16, h = term / 8 % 2, lower = term / 4 % 2, column = term % 4;
        sums[m][2 * n + lower][2 * h + c] += a[m].values[h][column] * b.values[lower][column];
      }
    }
  }
}

#endif

// A block takes two strips of queries by four of the corpus, and each of its warps one by one.
extern "C" __global__ void __launch_bounds__(THREADS, 1) madison_filter(const Round round) {
  u32 warp = threadIdx.x / 32, query_strip = 2 * blockIdx.x + warp % 2, strip = 4 * blockIdx.y + warp / 2;
  if (query_strip >= round.query_strips || strip >= round.strips) return;
  Products sums = {};
  u64 size = round.steps * 128;
  multiply_strips(sums, round.queries + query_strip * size, round.corpus + (round.first_strip + strip) * size,
                  round.steps);

  u32 first = query_strip * STRIP + threadIdx.x % 32 / 4;
  float marks[8];
#pragma unroll
  for (u32 eighth = 0; eighth < 8; eighth++) marks[eighth] = __ldg(round.marks + first + 8 * eighth);
#pragma unroll
  for (u32 eighth = 0; eighth < 8; eighth++) {
    auto product = [&](u32 bit) { return sums[eighth / 2][bit / 2][eighth % 2 * 2 + bit % 2]; };
    float highest = product(0);
#pragma unroll
    for (u32 bit = 1; bit < 16; bit++) highest = fmaxf(highest, product(bit));
    if (highest < marks[eighth]) continue;
    u32 bits = 0;
#pragma unroll
    for (u32 bit = 0; bit < 16; bit++) bits |= (product(bit) >= marks[eighth]) << bit;
    ((u16*)(round.passed + (u64)(first + 8 * eighth) * round.pitch + strip))[threadIdx.x % 4] = bits;
  }
}
