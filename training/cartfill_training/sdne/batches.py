"""Drawing SDNE's batches."""

from collections.abc import Iterator
from math import ceil

import numpy as np
import scipy.sparse as sp

from cartfill.settings.training import SdneSettings
from cartfill_training.graph.matrices import row_of_each_entry
from cartfill_training.sdne.encoder import with_own_ids
from cartfill_training.sdne.network import Batch

# New nodes arrive without an id that the encoder knows, so it must learn to do without.
_OWN_ID_DROPOUT = 0.5


class Batches:
    def __init__(
        self, rows: sp.csr_array, pairs: sp.csr_array, settings: SdneSettings, seed: int
    ) -> None:
        self.size, self._settings = rows.shape[0], settings
        self.rows = with_own_ids(rows, settings)
        self._pairs = pairs
        self._reach = np.concatenate([[0], np.cumsum(pairs.data, dtype=np.float64)])
        self._random = np.random.default_rng(seed)

    def __len__(self) -> int:
        return ceil(self.size / self._settings.batch_size)

    def __iter__(self) -> Iterator[Batch]:
        shuffled = np.array_split(self._random.permutation(self.size), len(self))
        # In order within a batch, the searches and row reads share their cache lines.
        for nodes in map(np.sort, shuffled):
            partners, weights = self._partners(nodes)
            inputs = self._inputs(np.concatenate([nodes, partners]))
            yield Batch(nodes, inputs, self.rows[nodes], weights, self._zeros())

    def _partners(self, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        start, stop = self._pairs.indptr[nodes], self._pairs.indptr[nodes + 1]
        weights = self._reach[stop] - self._reach[start]
        points = self._reach[start] + self._random.random(len(nodes)) * weights
        entries = np.clip(np.searchsorted(self._reach, points, side="right") - 1, start, stop - 1)
        partners, paired = nodes.copy(), stop > start
        partners[paired] = self._pairs.indices[entries[paired]]
        return partners, weights.astype(np.float32)

    def _inputs(self, nodes: np.ndarray) -> sp.csr_array:
        rows, dropout = self.rows[nodes], self._settings.input_dropout
        is_own = rows.indices == nodes[row_of_each_entry(rows)]
        kept = self._random.random(rows.nnz) >= np.where(is_own, _OWN_ID_DROPOUT, dropout)
        rows.data *= kept * np.where(is_own, 1, 1 / (1 - dropout))
        rows.eliminate_zeros()
        return rows

    def _zeros(self) -> np.ndarray | None:
        if not 0 < self._settings.negatives < self.size:
            return None
        return np.sort(self._random.choice(self.size, self._settings.negatives, replace=False))
