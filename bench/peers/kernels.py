"""The CuPy peer of bench/kernels.rb.

It reads the name of a piece of work from each line of its input, does it once, and prints the seconds that one
operation took.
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
ARGS = (numpy.float32(2), cupy.ones(1024, "float32"), cupy.zeros(1024, "float32"), numpy.int32(1024))
HOST = numpy.random.default_rng(1).random(2**26, dtype="float32")
DEVICE = cupy.asarray(HOST)


def launches(count):
    for _ in range(count):
        SAXPY((4,), (256,), ARGS)


def repeat(work):
    return lambda count: [work() for _ in range(count)]


WORKS = {
    "launch": (20000, launches),
    "pageable_up": (2, repeat(lambda: DEVICE.set(HOST))),
    "pageable_down": (2, repeat(lambda: DEVICE.get(out=HOST))),
    "fresh_down": (1, repeat(DEVICE.get)),
}

for line in sys.stdin:
    count, work = WORKS[line.strip()]
    start = time.perf_counter()
    work(count)
    cupy.cuda.Device().synchronize()
    print((time.perf_counter() - start) / count, flush=True)
