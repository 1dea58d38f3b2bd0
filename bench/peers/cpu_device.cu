// The kernels of bench/cpu_device.rb, but for the tiled product, which is among the tests' fixtures.
extern "C" __global__ void saxpy(float a, const float* x, float* y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i] + y[i];
}

extern "C" __global__ void reduce(const float* in, float* total, int n) {
  __shared__ float partial[256];
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  partial[t] = i < n ? in[i] : 0;
  __syncthreads();
  for (int half = blockDim.x / 2; half > 0; half /= 2) {
    if (t < half) partial[t] += partial[t + half];
    __syncthreads();
  }
  if (t == 0) atomicAdd(total, partial[0]);
}

extern "C" __global__ void mandelbrot(int* counts, int size, int most) {
  int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
  if (column >= size || row >= size) return;
  float a = 3.0f * column / size - 2.0f, b = 3.0f * row / size - 1.5f, x = 0, y = 0;
  int count = 0;
  for (; count < most && x * x + y * y <= 4; count++) {
    float next = x * x - y * y + a;
    y = 2 * x * y + b;
    x = next;
  }
  counts[row * size + column] = count;
}
