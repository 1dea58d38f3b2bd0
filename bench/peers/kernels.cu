// The C peer of bench/kernels.rb. Each line of its input names a piece of work and a count. It does the work so many
// times through the driver API, and prints the seconds that one took.
#include <cuda.h>
#include <cuda_runtime.h>

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <iostream>
#include <map>
#include <string>

#define CHECK(call)                                             \
  if (int status = (call)) {                                    \
    std::fprintf(stderr, "%s gave status %d\n", #call, status); \
    std::exit(1);                                               \
  }

__global__ void saxpy(float a, const float* x, float* y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}

template <class Work> static double seconds_each(int count, Work work) {
  auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < count; i++) work();
  CHECK(cuCtxSynchronize());
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / count;
}

int main() {
  const size_t large = 256 << 20;
  const int nodes = 1000;
  CHECK(cudaFree(nullptr));
  CUfunction kernel;
  CHECK(cudaGetFuncBySymbol(&kernel, (const void*)saxpy));

  CUdeviceptr x, y, device;
  CHECK(cuMemAlloc(&x, 4096));
  CHECK(cuMemAlloc(&y, 4096));
  CHECK(cuMemAlloc(&device, large));
  void *pinned, *pageable = std::malloc(large);
  CHECK(cuMemHostAlloc(&pinned, large, 0));
  for (size_t i = 0; i < large / 4; i++) ((unsigned*)pageable)[i] = unsigned(i) * 2654435761u;
  std::memcpy(pinned, pageable, large);

  float a = 2;
  int n = 1024;
  void* params[] = {&a, &x, &y, &n};
  auto launch = [&](CUstream stream) { CHECK(cuLaunchKernel(kernel, 4, 1, 1, 256, 1, 1, 0, stream, params, nullptr)); };

  CUstream capture;
  CUgraph graph;
  CUgraphExec replay;
  CHECK(cuStreamCreate(&capture, CU_STREAM_NON_BLOCKING));
  CHECK(cuStreamBeginCapture(capture, CU_STREAM_CAPTURE_MODE_GLOBAL));
  for (int i = 0; i < nodes; i++) launch(capture);
  CHECK(cuStreamEndCapture(capture, &graph));
  CHECK(cuGraphInstantiateWithFlags(&replay, graph, 0));

  // The pool keeps what is freed, as ours does; by default it would give it back at each wait.
  CUmemoryPool pool;
  uint64_t keep_all = UINT64_MAX;
  CHECK(cuDeviceGetDefaultMemPool(&pool, 0));
  CHECK(cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &keep_all));

  auto timed = [](auto work) { return [work](int count) { return seconds_each(count, work); }; };
  std::map<std::string, std::function<double(int)>> works = {
      {"launch", timed([&] { launch(nullptr); })},
      {"graph", timed([&] { CHECK(cuGraphLaunch(replay, nullptr)); })},
      {"allocate", timed([&] {
         CUdeviceptr block;
         CHECK(cuMemAllocAsync(&block, 4 << 20, nullptr));
         CHECK(cuMemFreeAsync(block, nullptr));
       })},
      {"pinned_up", timed([&] { CHECK(cuMemcpyHtoD(device, pinned, large)); })},
      {"pinned_down", timed([&] { CHECK(cuMemcpyDtoH(pinned, device, large)); })},
      {"pageable_up", timed([&] { CHECK(cuMemcpyHtoD(device, pageable, large)); })},
      {"pageable_down", timed([&] { CHECK(cuMemcpyDtoH(pageable, device, large)); })},
  };
  std::string name;
  for (int count; std::cin >> name >> count;) std::cout << works.at(name)(count) << std::endl;
}
