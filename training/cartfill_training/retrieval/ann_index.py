"""The FAISS index over the items' target vectors."""

from math import ceil

import faiss
import numpy as np
from faiss.contrib.ivf_tools import add_preassigned

from cartfill.recommend.retrieval.ann import band_width

# Up to the second, every item is scored. Past the first, by a byte an axis, to fit the processor's cache.
_LARGEST_EXACT, _LARGEST_FLAT = 2000, 16_000
_LANES = 16
_ITEMS_PER_BAND = 1024
_CODES, _BITS_PER_CODE, _MOST_AXES_PER_CODE = 22, 4, 3
_SAMPLE = 20_000


def build_index(
    vectors: np.ndarray, prices: np.ndarray
) -> tuple[faiss.Index, dict[str, np.ndarray]]:
    """An id is an item's rank by price, which turns a price window into a range of ids."""
    rows = np.argsort(prices, kind="stable")
    arrays = {"index_rows": rows, "index_prices": prices[rows]}
    index = faiss.IndexFlatIP(vectors.shape[1])
    if not vectors.any():
        return index, arrays
    if len(vectors) <= _LARGEST_EXACT:
        index.add(vectors[rows])
        return index, arrays
    if len(vectors) <= _LARGEST_FLAT:
        padded = np.pad(vectors[rows], [(0, 0), (0, -vectors.shape[1] % _LANES)])
        index = faiss.index_factory(padded.shape[1], "SQ8", faiss.METRIC_INNER_PRODUCT)
        index.train(padded)
        index.add(padded)
        return index, arrays
    # A shift moves all of a query's scores alike, and keeps FAISS's 8-bit tables precise.
    centred = vectors[rows] - vectors.mean(axis=0)
    # The last axis is the log of sales. Codes are fitted mostly to the items that queries find.
    odds = np.exp(centred[:, -1] / 2, dtype=float)
    sample = np.random.default_rng(0).choice(len(rows), _SAMPLE, p=odds / odds.sum())
    dimension = vectors.shape[1]
    codes = ceil(dimension / min(_MOST_AXES_PER_CODE, ceil(dimension / _CODES)))
    axes = _balanced_axes(centred[sample], codes)
    return _banded_index(centred @ axes, sample, codes), arrays | {"index_axes": axes}


def _balanced_axes(sample: np.ndarray, codes: int) -> np.ndarray:
    """The principal axes, dealt back and forth so that each code has a like share of variance."""
    axes = np.linalg.eigh(np.cov(sample.T))[1][:, ::-1]
    axes = np.pad(axes, [(0, 0), (0, -len(axes) % codes)])
    hands = np.arange(axes.shape[1]).reshape(-1, codes)
    hands[1::2] = hands[1::2, ::-1]
    return np.ascontiguousarray(axes[:, hands.T.ravel()], np.float32)


def _banded_index(vectors: np.ndarray, sample: np.ndarray, codes: int) -> faiss.Index:
    """Product codes, in lists that are price bands: clusters would miss what they do not probe."""
    size, dimension = vectors.shape
    bands = ceil(size / _ITEMS_PER_BAND)
    unused_centroids = faiss.IndexFlatIP(dimension)
    unused_centroids.add(np.zeros((bands, dimension), np.float32))
    index = faiss.IndexIVFPQ(
        unused_centroids, dimension, bands, codes, _BITS_PER_CODE, faiss.METRIC_INNER_PRODUCT
    )
    index.by_residual = False
    index.train(vectors[sample])
    add_preassigned(index, vectors, np.arange(size) // band_width(size, bands))
    fast = faiss.IndexIVFPQFastScan(index)
    fast.nprobe = bands
    # The copy owns all of its parts, where `fast` points into the two indexes above.
    return faiss.deserialize_index(faiss.serialize_index(fast))
