// The kernel of every vector_add.rb. The driver examples load vadd.ptx, which is this file after
//   nvcc -ptx -arch=compute_75 vadd.cu
extern "C" __global__ void vadd(const float* a, const float* b, float* c, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) c[i] = a[i] + b[i];
}
