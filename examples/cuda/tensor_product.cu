// c = a * b in half precision on tensor cores, with sums in float. The matrices are row-major, and n and k are multiples
// of 8. Each block computes one tile of c, and copies the next tiles of a and b while it multiplies the present ones.
#include <cuda_fp16.h>
#include <cuda_pipeline.h>

constexpr int TILE_K = 64;
constexpr int THREADS = 32 * (TILE_M / 64) * (TILE_N / 64);  // Each warp computes 64 x 64.
constexpr int STAGE = (TILE_M + TILE_N) * TILE_K;

// Each row of a tile has its chunks of 8 elements in another order, so that a column of chunks is in different banks.
template <int COLUMNS>
__device__ half* chunk_of(half* tile, int row, int chunk) {
  return tile + row * COLUMNS + (chunk ^ (row % 8)) * 8;
}

// Starts to copy a tile. What lies outside the matrix becomes zero.
template <int ROWS, int COLUMNS>
__device__ void fetch(half* tile, const half* matrix, int rows, int columns, int first_row, int first_column) {
  constexpr int CHUNKS = COLUMNS / 8, STEP = THREADS / CHUNKS;
  int row = threadIdx.x / CHUNKS, chunk = threadIdx.x % CHUNKS, column = first_column + chunk * 8;
  const half* source = matrix + (size_t)(first_row + row) * columns + column;
#pragma unroll
  for (int i = 0; i < ROWS; i += STEP) {
    unsigned target = __cvta_generic_to_shared(chunk_of<COLUMNS>(tile, row + i, chunk));
    int bytes = first_row + row + i < rows && column < columns ? 16 : 0;
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(target), "l"(source + (size_t)i * columns), "r"(bytes));
  }
}

// A warp's share of 16 columns of a's tile, and of 16 rows of b's.
struct Fragments {
  unsigned a[4][4], b[4][4];

  __device__ void load(half* stage, int row, int column, int step) {
    int lane = threadIdx.x % 32;
#pragma unroll
    for (int i = 0; i < 4; i++) {
      unsigned left = __cvta_generic_to_shared(chunk_of<TILE_K>(stage, row + 16 * i + lane % 16, 2 * step + lane / 16));
      unsigned right = __cvta_generic_to_shared(
          chunk_of<TILE_N>(stage + TILE_M * TILE_K, 16 * step + lane % 16, column / 8 + 2 * i + lane / 16));
      asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                   : "=r"(a[i][0]), "=r"(a[i][1]), "=r"(a[i][2]), "=r"(a[i][3]) : "r"(left));
      asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                   : "=r"(b[i][0]), "=r"(b[i][1]), "=r"(b[i][2]), "=r"(b[i][3]) : "r"(right));
    }
  }

  __device__ void multiply(float (&sums)[4][8][4]) const {
#pragma unroll
    for (int i = 0; i < 4; i++) {
#pragma unroll
      for (int j = 0; j < 8; j++) {
        float* sum = sums[i][j];
        asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
                     "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                     : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
                     : "r"(a[i][0]), "r"(a[i][1]), "r"(a[i][2]), "r"(a[i][3]), "r"(b[j / 2][j % 2 * 2]),
                       "r"(b[j / 2][j % 2 * 2 + 1]));
      }
    }
  }
};

__global__ void __launch_bounds__(THREADS) product(const half* a, const half* b, half* c, int m, int n, int k) {
  extern __shared__ __align__(128) half stages[];
  int first_row = blockIdx.y * TILE_M, first_column = blockIdx.x * TILE_N;
  int warp = threadIdx.x / 32, row = warp / (TILE_N / 64) * 64, column = warp % (TILE_N / 64) * 64;
  auto start_copies = [&](int tile, int stage) {
    fetch<TILE_M, TILE_K>(stages + stage * STAGE, a, m, k, first_row, tile * TILE_K);
    fetch<TILE_K, TILE_N>(stages + stage * STAGE + TILE_M * TILE_K, b, k, n, tile * TILE_K, first_column);
    __pipeline_commit();
  };

  for (int tile = 0; tile < STAGES - 1; tile++) start_copies(tile, tile);
  __pipeline_wait_prior(STAGES - 2);
  __syncthreads();

  float sums[4][8][4] = {};
  Fragments fragments[2];
  fragments[0].load(stages, row, column, 0);
  for (int tile = 0, present = 0, spare = STAGES - 1; tile * TILE_K < k; tile++) {
#pragma unroll
    for (int step = 0; step < 4; step++) {
      if (step == 3) {
        __pipeline_wait_prior(STAGES - 2);
        __syncthreads();
        spare = present;
        present = present == STAGES - 1 ? 0 : present + 1;
      }
      fragments[(step + 1) % 2].load(stages + present * STAGE, row, column, (step + 1) % 4);
      if (step == 0) start_copies(tile + STAGES - 1, spare);
      fragments[step % 2].multiply(sums);
    }
  }
  __pipeline_wait_prior(0);

  int lane = threadIdx.x % 32;
#pragma unroll
  for (int i = 0; i < 8; i++) {
#pragma unroll
    for (int j = 0; j < 8; j++) {
      int y = first_row + row + 8 * i + lane / 4, x = first_column + column + 8 * j + lane % 4 * 2;
      const float* pair = sums[i / 2][j] + i % 2 * 2;
      if (y < m && x < n) *(half2*)(c + (size_t)y * n + x) = __floats2half2_rn(pair[0], pair[1]);
    }
  }
}
