"""The CuPy peer of bench/kernels.rb.

Each line of its input names a piece of work and a count. It does the work so many times, and prints the seconds that
one took.
"""

import sys
import time

import cupy
import numpy

SAXPY = cupy.RawKernel(
    """extern "C" __global__ void saxpy(float a, const float* x, float* y, int n) {
      int i = blockIdx.x * blockDim.x + threadIdx.x;
      if (i < n) y[i] += a * x[i];
    }""",
    "saxpy",
)
SAXPY.compile()
ARGS = (numpy.float32(2), cupy.ones(1024, "float32"), cupy.zeros(1024, "float32"), numpy.int32(1024))
HOST = numpy.random.default_rng(1).random(2**26, dtype="float32")
DEVICE = cupy.asarray(HOST)


def launches(count):
    for _ in range(count):
        SAXPY((4,), (256,), ARGS)


def repeat(work):
    return lambda count: [work() for _ in range(count)]


WORKS = {
    "launch": launches,
    "pageable_up": repeat(lambda: DEVICE.set(HOST)),
    "pageable_down": repeat(lambda: DEVICE.get(out=HOST)),
    "fresh_down": repeat(DEVICE.get),
}

for line in sys.stdin:
    name, count = line.split()
    work, count = WORKS[name], int(count)
    start = time.perf_counter()
    work(count)
    cupy.cuda.Device().synchronize()
    print((time.perf_counter() - start) / count, flush=True)
