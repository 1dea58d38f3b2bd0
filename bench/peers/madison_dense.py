"""Times a peer's top 10 by cosine of float32 rows of 384 against themselves, and prints [first, warm] in seconds.

The rows are normalised, and put where the peer wants them, beforehand.

usage: madison_dense.py PyTorch|faiss PATH THREADS
"""

import json
import sys

import numpy
from madison import timed

BAND = 8192


def pytorch(rows, _threads):
    import torch

    rows = torch.as_tensor(rows, device="cuda")

    def top():
        for band in rows.split(BAND):
            (band @ rows.T).topk(10, dim=1)
        torch.cuda.synchronize()

    return top


def flat_index(rows, threads):
    import faiss

    faiss.omp_set_num_threads(threads)
    index = faiss.IndexFlatIP(rows.shape[1])
    index.add(rows)
    return lambda: index.search(rows, 10)


if __name__ == "__main__":
    peer, path, threads = sys.argv[1:]
    rows = numpy.fromfile(path, dtype=numpy.float32).reshape(-1, 384)
    rows /= numpy.linalg.norm(rows, axis=1, keepdims=True)
    print(json.dumps(timed({"PyTorch": pytorch, "faiss": flat_index}[peer](rows, int(threads)))[0]))
