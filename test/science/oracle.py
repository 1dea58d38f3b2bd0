"""Answers the tests' questions with NumPy and SciPy.

A question is a line of JSON with an expression and the names of its arrays, and then those arrays as .npy files. The
answer is a line with the number of results, or an error, and then the results. Each file follows its length.
"""

import io
import json
import struct
import sys

import numpy as np
import scipy.linalg as linalg
import scipy.ndimage as ndimage
import scipy.special as special

import bert

np.seterr(all="ignore")
questions, answers = sys.stdin.buffer, sys.stdout.buffer


def scattered(ufunc, totals, indices, values, axis):
    totals = totals.copy()
    ufunc.at(totals, (slice(None),) * axis + (indices,), values)
    return totals


def put_along(array, indices, values, axis):
    array = array.copy()
    np.put_along_axis(array, indices, values, axis)
    return array


def receive():
    (length,) = struct.unpack("<Q", questions.read(8))
    return np.load(io.BytesIO(questions.read(length)))


for line in questions:
    expression, names = json.loads(line)
    arrays = {name: receive() for name in names}
    try:
        results = eval(f"({expression})", {**globals(), **arrays})
        results = results if isinstance(results, (tuple, list)) else [results]
        answers.write(f"{len(results)}\n".encode())
    except Exception as error:
        answers.write(f"{error!r}\n".encode())
        results = []
    for result in results:
        file = io.BytesIO()
        np.save(file, np.asarray(result))
        answers.write(struct.pack("<Q", file.tell()) + file.getvalue())
    answers.flush()
