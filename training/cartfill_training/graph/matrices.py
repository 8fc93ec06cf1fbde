"""Small operations on sparse matrices, row by row."""

import numpy as np
import scipy.sparse as sp


def row_of_each_entry(matrix: sp.csr_array) -> np.ndarray:
    return np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))


def with_values(matrix: sp.csr_array, values: np.ndarray) -> sp.csr_array:
    parts = (values.astype(np.float32), matrix.indices.copy(), matrix.indptr.copy())
    return sp.csr_array(parts, shape=matrix.shape)


def divide_rows(matrix: sp.csr_array, divisors: np.ndarray) -> sp.csr_array:
    return with_values(matrix, matrix.data / np.repeat(divisors, np.diff(matrix.indptr)))


def peak_at_one(matrix: sp.csr_array) -> sp.csr_array:
    return divide_rows(matrix, matrix.max(axis=1).toarray().ravel())


def sum_to_one(matrix: sp.csr_array) -> sp.csr_array:
    return divide_rows(matrix, matrix.sum(axis=1))


def strongest(matrix: sp.csr_array, count: int) -> sp.csr_array:
    """Keep the `count` largest entries of each row."""
    kept = np.ones(matrix.nnz, bool)
    for row in np.flatnonzero(np.diff(matrix.indptr) > count):
        start, stop = matrix.indptr[row : row + 2]
        kept[start + np.argpartition(-matrix.data[start:stop], count)[count:]] = False
    pruned = with_values(matrix, matrix.data * kept)
    pruned.eliminate_zeros()
    return pruned


def unit_length(vectors: np.ndarray) -> np.ndarray:
    """Rows scaled to length 1. A zero row stays zero."""
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return (vectors / np.maximum(lengths, 1e-12)).astype(np.float32)
