# The peers of bench/science.rb: python3 science.py gpu|host
#
# It reads the path of an .npz file and an expression, each on a line. It answers with the seconds of the first call and
# of a warm one, and the root mean square of the first result.
import statistics, sys, time
import numpy as np

if sys.argv[1] == "gpu":
    import cupy as xp, torch
    wait = torch.cuda.synchronize
else:
    xp, torch, wait = np, None, lambda: None

for path in sys.stdin:
    expression = sys.stdin.readline()
    upload = (lambda array: torch.from_numpy(array).cuda()) if expression.startswith("torch") else xp.asarray
    names = {name: upload(array) for name, array in np.load(path.strip()).items()}
    work = eval("lambda: " + expression, {"xp": xp, "torch": torch, **names})

    def once():
        start = time.perf_counter()
        results = work()
        wait()
        return time.perf_counter() - start, results

    wait()
    first, results = once()
    warm = []
    while len(warm) < 3 or sum(warm) < 0.3:
        warm.append(once()[0])
    result = xp.asarray(results[0] if isinstance(results, tuple) else results)
    size = float((abs(result).astype(float) ** 2).mean()) ** 0.5
    # The threads of NumPy's BLAS spin for a while, which would slow the other side.
    time.sleep(0.3 if xp is np else 0)
    print(first, statistics.median(warm), size, flush=True)
