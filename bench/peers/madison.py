"""Times Madison's peers, and prints {corpus: {work: [first, warm]}} as JSON, in seconds.

A peer that cannot run is left out.

usage: madison.py THREADS PATH:TOKENS...
"""

import json
import pathlib
import statistics
import sys
import time

TOKENS = {"words": {"token_pattern": "[a-z0-9]+"}, "trigrams": {"analyzer": "char_wb", "ngram_range": (3, 3)}}
KS = (10, 100)
BAND = 4096


def timed(work, warm_runs=3):
    """The seconds of the first call and the median of the later ones, and the result."""
    times = []
    for _ in range(1 + warm_runs):
        began = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - began)
    return [times[0], statistics.median(times[1:] or times)], result


def pytorch(matrix, _threads):
    """Sparse x dense in bands, then top-k. Both operands begin on the GPU, and the results stay there."""
    import cupyx.scipy.sparse
    import torch

    if not torch.cuda.is_available():
        return {}
    rows = cupyx.scipy.sparse.csr_matrix(matrix)
    parts = (torch.as_tensor(part, device="cuda") for part in (rows.indptr, rows.indices, rows.data))
    corpus = torch.sparse_csr_tensor(*parts, size=matrix.shape)

    def top(k):
        for i in range(0, matrix.shape[0], BAND):
            band = torch.as_tensor(rows[i : i + BAND].toarray(order="F").T, device="cuda")
            (corpus @ band).T.contiguous().topk(k, dim=1)
        torch.cuda.synchronize()

    return {f"pytorch {k}": timed(lambda: top(k))[0] for k in KS}


def dot_topn(matrix, threads):
    """The transpose, which is its inverted index, is made beforehand. It keeps nothing else, and takes seconds, so one
    call stands for both figures."""
    from sparse_dot_topn import sp_matmul_topn

    index = matrix.T.tocsr()
    top = lambda k: sp_matmul_topn(matrix, index, top_n=k, sort=True, n_threads=threads)
    return {f"sparse_dot_topn {k}": timed(lambda: top(k), warm_runs=0)[0] for k in KS}


def measure(path, tokens, threads):
    import numpy
    from sklearn.feature_extraction.text import TfidfVectorizer

    texts = path.read_text(encoding="utf-8").splitlines()
    seconds, matrix = timed(lambda: TfidfVectorizer(dtype=numpy.float32, **TOKENS[tokens]).fit_transform(texts))
    matrix.sort_indices()
    times = {"TfidfVectorizer": seconds}
    for peer in (pytorch, dot_topn):
        try:
            times.update(peer(matrix, threads))
        except (ImportError, RuntimeError) as error:
            print(f"{peer.__name__} is left out: {error}", file=sys.stderr)
    return times


if __name__ == "__main__":
    corpora = [(pathlib.Path(path), tokens) for path, tokens in (arg.rsplit(":", 1) for arg in sys.argv[2:])]
    try:
        print(json.dumps({path.stem: measure(path, tokens, int(sys.argv[1])) for path, tokens in corpora}))
    except ImportError as error:
        sys.exit(f"{error}: every peer needs scikit-learn")
