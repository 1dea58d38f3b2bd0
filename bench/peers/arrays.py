"""Times CuPy or PyTorch on the work of bench/arrays.rb, by the same method: arrays.py cupy|torch"""

import statistics
import sys
import time

SIZE, SIDE, ROUNDS = 2**26, 4096, 7


def report(name, work, synchronize, calls=20):
    rounds = []
    for _ in range(ROUNDS + 1):
        synchronize()
        start = time.perf_counter()
        for _ in range(calls):
            work()
        synchronize()
        rounds.append((time.perf_counter() - start) / calls)
    print(name, statistics.median(rounds[1:]), flush=True)


if sys.argv[1] == "cupy":
    import cupy as xp

    synchronize = xp.cuda.Device().synchronize
    generator = xp.random.default_rng(1)
    # CuPy has two generators; the faster counts.
    normals = [lambda n: generator.standard_normal(n, dtype="float32"), lambda n: xp.random.randn(n, dtype="float32")]
else:
    import torch as xp

    xp.backends.cuda.matmul.allow_tf32 = False
    synchronize = xp.cuda.synchronize
    normals = [lambda n: xp.randn(n, device="cuda")]

a, b, c = (normals[0](SIZE) for _ in range(3))
square = a.reshape(8192, 8192)
left, right = (normals[0](SIDE * SIDE).reshape(SIDE, SIDE) for _ in range(2))
x, y = normals[0](1024), normals[0](1024)

report("expression", lambda: a * b + xp.sin(c) * 2, synchronize)
if sys.argv[1] == "cupy":
    fused = xp.fuse(kernel_name="fused")(lambda a, b, c: a * b + xp.sin(c) * 2)
    report("fused", lambda: fused(a, b, c), synchronize)
report("distance", lambda: ((a - b) ** 2).sum().item(), synchronize)
report("sum", lambda: a.sum().item(), synchronize)
report("columns", lambda: square.sum(0), synchronize)
report("rows", lambda: square.sum(1), synchronize)
report("cumsum", lambda: a.cumsum(0), synchronize)
for normal in normals:
    report("normal", lambda: normal(SIZE), synchronize)
report("sort", lambda: xp.sort(a), synchronize, calls=5)
report("dot", lambda: left @ right, synchronize, calls=5)
report("small", lambda: x + y, synchronize, calls=5000)
