"""The numba-cuda peer of bench/ruby_kernels.rb. It prints the seconds of each first call and warm one, as JSON."""

import json
import statistics
import time
import warnings

import numpy

# numba-cuda still names functions that NumPy has dropped.
for old, new in [("row_stack", "vstack"), ("trapz", "trapezoid"), ("in1d", "isin")]:
    vars(numpy).setdefault(old, getattr(numpy, new))

from numba import cuda, float32, int32

warnings.simplefilter("ignore")
TILE, BLOCK = 16, 256


@cuda.jit
def saxpy(a, x, y):
    i = cuda.grid(1)
    if i < y.size:
        y[i] += a * x[i]


@cuda.jit
def stencil(source, to):
    x, y = cuda.grid(2)
    height, width = source.shape
    if 1 <= x <= width - 2 and 1 <= y <= height - 2:
        to[y, x] = float32(0.25) * (source[y - 1, x] + source[y + 1, x] + source[y, x - 1] + source[y, x + 1])


@cuda.jit
def product(a, b, c):
    a_tile = cuda.shared.array((TILE, TILE), float32)
    b_tile = cuda.shared.array((TILE, TILE), float32)
    x, y = cuda.threadIdx.x, cuda.threadIdx.y
    column, row = cuda.grid(2)
    rows, inner = a.shape
    columns = b.shape[1]
    total = float32(0)
    for start in range(0, inner, TILE):
        a_tile[y, x] = a[row, start + x] if row < rows and start + x < inner else float32(0)
        b_tile[y, x] = b[start + y, column] if start + y < inner and column < columns else float32(0)
        cuda.syncthreads()
        for k in range(TILE):
            total += a_tile[y, k] * b_tile[k, x]
        cuda.syncthreads()
    if row < rows and column < columns:
        c[row, column] = total


@cuda.jit
def reduction(x, total):
    sums = cuda.shared.array(BLOCK, float32)
    t = cuda.threadIdx.x
    own = float32(0)
    for i in range(cuda.grid(1), x.size, cuda.gridsize(1)):
        own += x[i]
    sums[t] = own
    half = BLOCK // 2
    while half >= 1:
        cuda.syncthreads()
        if t < half:
            sums[t] += sums[t + half]
        half //= 2
    if t == 0:
        cuda.atomic.add(total, 0, sums[0])


@cuda.jit
def histogram(data, counts):
    bins = cuda.shared.array(256, int32)
    for at in range(cuda.threadIdx.x, 256, cuda.blockDim.x):
        bins[at] = 0
    cuda.syncthreads()
    for i in range(cuda.grid(1), data.size, cuda.gridsize(1)):
        cuda.atomic.add(bins, data[i], 1)
    cuda.syncthreads()
    for at in range(cuda.threadIdx.x, 256, cuda.blockDim.x):
        cuda.atomic.add(counts, at, bins[at])


@cuda.jit
def mandelbrot(reals, imaginaries, limit, steps):
    x, y = cuda.grid(2)
    if x >= reals.size or y >= imaginaries.size:
        return
    c_real, c_imag = reals[x], imaginaries[y]
    real = imag = c_real - c_real
    count = int32(0)
    while count < limit and real * real + imag * imag <= float32(4):
        real, imag = real * real - imag * imag + c_real, float32(2) * real * imag + c_imag
        count = int32(count + 1)
    steps[y, x] = count


RNG = numpy.random.default_rng(1)


def floats(*shape):
    return cuda.to_device(RNG.random(shape, dtype="float32"))


def zeros(shape, dtype):
    return cuda.to_device(numpy.zeros(shape, dtype))


def plane(dtype):
    axes = [cuda.to_device(numpy.linspace(low, high, 4096, dtype=dtype)) for low, high in [(-2.1, 0.7), (-1.2, 1.2)]]
    return mandelbrot[(128, 512), (32, 8)], *axes, numpy.int32(256), zeros((4096, 4096), "int32")


WORKS = {
    "saxpy": lambda: (saxpy[2**18, 256], numpy.float32(2), floats(2**26), floats(2**26)),
    "stencil": lambda: (stencil[(256, 1024), (32, 8)], floats(8192, 8192), zeros((8192, 8192), "float32")),
    "product": lambda: (product[(125, 125), (TILE, TILE)], *[floats(2000, 2000) for _ in range(3)]),
    "reduction": lambda: (reduction[4096, BLOCK], floats(2**26), zeros(1, "float32")),
    "histogram": lambda: (histogram[4096, 256], cuda.to_device(RNG.integers(0, 256, 2**27, "uint8")), zeros(256, "int32")),
    "mandelbrot": lambda: plane("float32"),
    "mandelbrot64": lambda: plane("float64"),
    "launch": lambda: (saxpy[4, 256], numpy.float32(2), floats(1024), floats(1024)),
}


def seconds_each(count, kernel, *arguments):
    cuda.synchronize()
    start = time.perf_counter()
    for _ in range(count):
        kernel(*arguments)
    cuda.synchronize()
    return (time.perf_counter() - start) / count


results = {}
for name, prepare in WORKS.items():
    work, count = prepare(), 2000 if name == "launch" else 50
    results[name] = [seconds_each(1, *work), statistics.median(seconds_each(count, *work) for _ in range(7))]
print(json.dumps(results))
