"""Times NumPy on the single operations of bench/host_arrays.rb, by the same method."""

import statistics
import time

import numpy as np

SIZE, SIDE, ROUNDS = 2**22, 1024, 15


def report(name, work, calls=10):
    rounds = []
    for _ in range(ROUNDS + 1):
        start = time.perf_counter()
        for _ in range(calls):
            work()
        rounds.append((time.perf_counter() - start) / calls)
    print(name, statistics.median(rounds[1:]), flush=True)


generator = np.random.default_rng(1)
for dtype in "float32", "float64":
    normal = lambda *shape: generator.standard_normal(shape, dtype=dtype)
    a, b, c = (normal(SIZE) for _ in range(3))
    square = a.reshape(2048, 2048)
    left, right = normal(SIDE, SIDE), normal(SIDE, SIDE)
    x, y = normal(100), normal(100)

    report(f"{dtype}/expression", lambda: a * b + np.sin(c) * 2)
    report(f"{dtype}/arithmetic", lambda: a * b + c)
    report(f"{dtype}/distance", lambda: ((a - b) ** 2).sum())
    report(f"{dtype}/sum", lambda: a.sum())
    report(f"{dtype}/max", lambda: a.max())
    report(f"{dtype}/columns", lambda: square.sum(0))
    report(f"{dtype}/rows", lambda: square.sum(1))
    report(f"{dtype}/sort", lambda: np.sort(a), calls=1)
    report(f"{dtype}/cumsum", lambda: a.cumsum())
    report(f"{dtype}/normal", lambda: normal(SIZE), calls=2)
    report(f"{dtype}/small", lambda: (x + y)[0], calls=20_000)
    report(f"{dtype}/dot", lambda: left @ right, calls=2)
    time.sleep(0.5)  # BLAS's threads spin for a while, and would slow what follows
