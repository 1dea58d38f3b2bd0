# The peer of bench/numo.rb: python3 numo.py numpy|cupy FILE
#
# FILE has rows of nine float64, of which the last is a label. For each program it prints the name, the seconds of the
# first call and of a warm one, and the root mean square of the result. With NumPy it then times single elements.
import importlib, statistics, sys, time, timeit
import numpy as np

sys.dont_write_bytecode = True
import numo_programs

xp = importlib.import_module(sys.argv[1])
table = np.fromfile(sys.argv[2]).reshape(-1, 9)
x, labels = xp.asarray(table[:, :8].copy()), xp.asarray(table[:, 8].astype(np.int32))

for name in ["kmeans", "gaussian_mixture", "ridge", "neural_network"]:
    times = []
    while len(times) < 4 or sum(times[1:]) < 0.5:
        start = time.perf_counter()
        result = np.array(getattr(numo_programs, name)(xp, x, labels).tolist())
        times.append(time.perf_counter() - start)
    print(name, times[0], statistics.median(times[1:]), (result**2).mean() ** 0.5)

if xp is np:
    for name, statement in {"read": "a[i, 3]", "write": "a[i, 3] = 1.5"}.items():
        times = timeit.repeat(statement, globals={"a": x, "i": 77}, number=200_000, repeat=7)
        print(name, times[0] / 200_000, statistics.median(times) / 200_000, 1)
