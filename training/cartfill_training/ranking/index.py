"""The FAISS index over the items' target vectors."""

import faiss
import numpy as np

# Up to here a flat search is exact and takes a fraction of a millisecond.
_LARGEST_FLAT = 16_000


def build_index(
    vectors: np.ndarray, prices: np.ndarray
) -> tuple[faiss.Index, dict[str, np.ndarray]]:
    """An id is an item's rank by price, which turns a price window into a range of ids."""
    rows = np.argsort(prices, kind="stable")
    size, dimension = vectors.shape
    index = faiss.IndexFlatIP(dimension)
    if size > _LARGEST_FLAT:
        lists = int(np.sqrt(size))
        index = faiss.IndexIVFFlat(index, dimension, lists, faiss.METRIC_INNER_PRODUCT)
        index.cp.max_points_per_centroid = 64
        index.train(vectors)
    if vectors.any():
        index.add(vectors[rows])
    return index, {"index_rows": rows, "index_prices": prices[rows]}
