// The C peer of bench/kernels.rb. It reads the name of a piece of work from each line of its input, does it once
// through the driver API, and prints the seconds that one operation took.
#include <cuda.h>
#include <cuda_runtime.h>

#include <chrono>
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

static double seconds_each(int count, const std::function<void()>& work) {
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

  std::map<std::string, std::function<double()>> works = {
      {"launch", [&] { return seconds_each(20000, [&] { launch(nullptr); }); }},
      {"graph", [&] { return seconds_each(20, [&] { CHECK(cuGraphLaunch(replay, nullptr)); }) / nodes; }},
      {"allocate", [&] {
         return seconds_each(500, [&] {
           CUdeviceptr block;
           CHECK(cuMemAlloc(&block, 4 << 20));
           CHECK(cuMemFree(block));
         });
       }},
      {"pinned_up", [&] { return seconds_each(3, [&] { CHECK(cuMemcpyHtoD(device, pinned, large)); }); }},
      {"pinned_down", [&] { return seconds_each(3, [&] { CHECK(cuMemcpyDtoH(pinned, device, large)); }); }},
      {"pageable_up", [&] { return seconds_each(2, [&] { CHECK(cuMemcpyHtoD(device, pageable, large)); }); }},
      {"pageable_down", [&] { return seconds_each(2, [&] { CHECK(cuMemcpyDtoH(pageable, device, large)); }); }},
  };
  for (std::string name; std::getline(std::cin, name);) std::cout << works.at(name)() << std::endl;
}
