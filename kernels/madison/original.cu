// The two kernels of Madison's original API, for programs that launch them themselves.
// Matrix#prepare_kernel_lib defines DIMENSIONS (the slots in a row), BLOCK_SIZE and CLUSTER_SIZE.

// Scores row i of A against every row j of B. Launch exactly one thread for each row of A.
extern "C" __global__ void ParallelScore(const float* a_values, const float* b_values, const int* a_keys,
                                         const int* b_keys, float* scores, int b_rows) {
  size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
  for (int j = 0; j < b_rows; j++) {
    float sum = 0;
    for (size_t a = i * DIMENSIONS; a < (i + 1) * DIMENSIONS; a++) {
      int key = a_keys[a];
      float value = a_values[a];
      if (value == 0) continue;  // an unused slot
      for (size_t b = (size_t)j * DIMENSIONS; b < ((size_t)j + 1) * DIMENSIONS; b++) {
        if (b_keys[b] == key) sum += value * b_values[b];
      }
    }
    scores[i * b_rows + j] = sqrtf(sum);
  }
}

// Fills a matrix with a ramp from 0 towards 1. Launch one block for each row and one thread for each column.
extern "C" __global__ void MatPopulate(float* matrix, int rows) {
  if ((int)blockIdx.x >= rows || (int)threadIdx.x >= DIMENSIONS) return;
  size_t n = (size_t)blockIdx.x * DIMENSIONS + threadIdx.x;
  matrix[n] = (float)n / (float)((size_t)DIMENSIONS * rows);
}
