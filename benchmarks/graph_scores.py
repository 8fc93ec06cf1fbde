"""The SDNE paper's scores for vectors whose inner product is the similarity."""

import numpy as np
import scipy.sparse as sp


def mean_average_precision(
    vectors: np.ndarray, wanted: sp.csr_array, known: sp.csr_array | None = None
) -> float:
    """How well each node ranks its `wanted` edges, among the pairs that are not `known`."""
    precisions, products = [], vectors @ vectors.T
    for node in np.flatnonzero(np.diff(wanted.indptr)):
        scores = products[node]
        scores[node] = -np.inf
        if known is not None:
            scores[known.indices[known.indptr[node] : known.indptr[node + 1]]] = -np.inf
        hits = np.sort(scores[wanted.indices[wanted.indptr[node] : wanted.indptr[node + 1]]])[::-1]
        ranks = (scores >= hits[:, None]).sum(axis=1)
        precisions.append(np.mean(np.minimum(np.arange(1, len(hits) + 1) / ranks, 1)))
    return float(np.mean(precisions))


def hide_edges(graph: sp.csr_array, share: float, seed: int) -> tuple[sp.csr_array, sp.csr_array]:
    """The edges left, and the edges hidden."""
    upper = sp.triu(graph, format="csr")
    hidden = upper.copy()
    hidden.data *= np.random.default_rng(seed).random(upper.nnz) < share
    hidden = sp.csr_array(hidden + hidden.T)
    return sp.csr_array(graph - hidden), hidden
