"""Weighted random walks, and the node pairs drawn from them."""

import numpy as np
import scipy.sparse as sp

from cartfill.kernels.random_walks import advance, count_partners, fill_alias, places_by_node
from cartfill.settings.training import WalkSettings
from cartfill_training.threads import in_parallel

_STEP_BUDGET = 40_000_000


class Walker:
    """Draws each next node in proportion to edge weight, in constant time."""

    def __init__(self, graph: sp.csr_array, threads: int | None = None) -> None:
        self._starts = graph.indptr.astype(np.int64)
        self._threads = threads
        self._table = np.empty((graph.nnz, 3), np.int32)
        nodes, weights = graph.indices.astype(np.int32), graph.data.astype(np.float64)
        in_parallel(
            lambda start, stop: fill_alias(self._starts, nodes, weights, self._table, start, stop),
            graph.shape[0],
            threads,
        )

    def walk(self, origins: np.ndarray, length: int, seed: int) -> np.ndarray:
        """One walk a row. The result depends on the seed alone, not on the threads.

        A walk stays on a node that has no edges.
        """
        walks = np.empty((len(origins), length), np.int32)
        walks[:, 0] = origins
        key = np.random.SeedSequence(seed).generate_state(1, np.uint64)[0]
        in_parallel(
            lambda start, stop: advance(self._starts, self._table, walks, key, start, stop),
            len(walks),
            self._threads,
        )
        return walks


def walk_pairs(graph: sp.csr_array, settings: WalkSettings, seed: int) -> sp.csr_array:
    """For each node, how often its most frequent partners stood within a window of it."""
    if settings.kind == "none":
        return graph
    size = graph.shape[0]
    origins = np.flatnonzero(np.diff(graph.indptr))
    affordable = _STEP_BUDGET // (max(len(origins), 1) * settings.length)
    per_node = settings.per_node or min(100, max(2, affordable))
    walker = Walker(graph.sign() if settings.kind == "uniform" else graph)
    walks = walker.walk(np.tile(origins, per_node), settings.length, seed)
    starts, places = places_by_node(walks.ravel(), size)

    keep = min(settings.pairs_per_node, size)
    partners, counts = np.zeros((size, keep), np.int32), np.zeros((size, keep), np.float32)
    in_parallel(
        lambda start, stop: count_partners(
            walks, starts, places, settings.window, partners, counts, start, stop
        ),
        size,
    )
    row_starts = np.arange(size + 1) * keep
    pairs = sp.csr_array((counts.ravel(), partners.ravel(), row_starts), shape=graph.shape)
    pairs.eliminate_zeros()
    pairs.sort_indices()
    return pairs
