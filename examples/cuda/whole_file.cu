// A program as it would be written for nvcc alone: standard headers, CUB, kernels, and a main that launches them.
#include <algorithm>
#include <cstdio>
#include <vector>

#include <cub/cub.cuh>

constexpr int BLOCK = 64, EACH = 4;

// Sorts each run of BLOCK * EACH keys.
template <class T>
__global__ void sort_runs(T* keys) {
  using Sort = cub::BlockRadixSort<T, BLOCK, EACH>;
  __shared__ typename Sort::TempStorage room;
  T own[EACH];
  T* run = keys + blockIdx.x * BLOCK * EACH;
  cub::LoadDirectBlocked(threadIdx.x, run, own);
  Sort(room).Sort(own);
  cub::StoreDirectBlocked(threadIdx.x, run, own);
}

int main() {
  std::vector<int> keys(2 * BLOCK * EACH);
  std::generate(keys.begin(), keys.end(), [state = 1]() mutable { return state = state * 75 % 65537; });
  int* on_device;
  cudaMalloc(&on_device, keys.size() * sizeof(int));
  cudaMemcpy(on_device, keys.data(), keys.size() * sizeof(int), cudaMemcpyHostToDevice);
  sort_runs<<<2, BLOCK>>>(on_device);
  cudaMemcpy(keys.data(), on_device, keys.size() * sizeof(int), cudaMemcpyDeviceToHost);
  std::printf("%d to %d\n", keys.front(), keys[BLOCK * EACH - 1]);
}
