// The six kernels of examples/ruby_kernels, written by hand for bench/ruby_kernels.rb.

__global__ void saxpy(float a, const float* x, float* y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}

__global__ void stencil(const float* from, float* to, int height, int width) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= 1 && x <= width - 2 && y >= 1 && y <= height - 2) {
    int i = y * width + x;
    to[i] = 0.25f * (from[i - width] + from[i + width] + from[i - 1] + from[i + 1]);
  }
}

constexpr int TILE = 16;

__global__ void product(const float* a, const float* b, float* c, int rows, int inner, int columns) {
  __shared__ float a_tile[TILE][TILE], b_tile[TILE][TILE];
  int x = threadIdx.x, y = threadIdx.y;
  int column = blockIdx.x * TILE + x, row = blockIdx.y * TILE + y;
  float sum = 0;
  for (int start = 0; start < inner; start += TILE) {
    a_tile[y][x] = row < rows && start + x < inner ? a[row * inner + start + x] : 0;
    b_tile[y][x] = start + y < inner && column < columns ? b[(start + y) * columns + column] : 0;
    __syncthreads();
#pragma unroll
    for (int k = 0; k < TILE; k++) sum += a_tile[y][k] * b_tile[k][x];
    __syncthreads();
  }
  if (row < rows && column < columns) c[row * columns + column] = sum;
}

constexpr int BLOCK = 256;

__global__ void reduction(const float* x, float* total, int n) {
  __shared__ float sums[BLOCK];
  int t = threadIdx.x;
  float sum = 0;
  int stride = gridDim.x * BLOCK;
  for (int i = blockIdx.x * BLOCK + t; i < n; i += stride) sum += x[i];
  sums[t] = sum;
  for (int half = BLOCK / 2; half >= 1; half /= 2) {
    __syncthreads();
    if (t < half) sums[t] += sums[t + half];
  }
  if (t == 0) atomicAdd(total, sums[0]);
}

__global__ void histogram(const unsigned char* bytes, int* counts, int n) {
  __shared__ int bins[256];
  for (int bin = threadIdx.x; bin < 256; bin += blockDim.x) bins[bin] = 0;
  __syncthreads();
  int stride = gridDim.x * blockDim.x;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += stride) atomicAdd(&bins[bytes[i]], 1);
  __syncthreads();
  for (int bin = threadIdx.x; bin < 256; bin += blockDim.x) atomicAdd(&counts[bin], bins[bin]);
}

template <class Real>
__global__ void mandelbrot(const Real* reals, const Real* imaginaries, int limit, int* steps, int height, int width) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;
  Real c_real = reals[x], c_imag = imaginaries[y], real = 0, imag = 0;
  int count = 0;
  while (count < limit && real * real + imag * imag <= 4) {
    Real next = real * real - imag * imag + c_real;
    imag = 2 * real * imag + c_imag;
    real = next;
    count++;
  }
  steps[y * width + x] = count;
}
