"""Exact scores, for the rows that the ANN search shortlists."""

import numpy as np

from cartfill.kernels.compiling import compiled
from cartfill.kernels.topk import top_k


@compiled
def best_by_vector(
    vectors: np.ndarray, query: np.ndarray, rows: np.ndarray, count: int
) -> np.ndarray:
    """The `count` best of `rows` by exact score, padded with -1."""
    scores = np.empty(len(rows), np.float32)
    for at, row in enumerate(rows):
        score = np.float32(0)
        for axis in range(len(query)):
            score += vectors[row, axis] * query[axis]
        scores[at] = score
    best, places = np.full(count, -1), top_k(scores, count)
    best[: len(places)] = rows[places]
    return best
