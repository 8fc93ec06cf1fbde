"""A trained encoder as plain arrays. It needs no torch."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from scipy.special import expit

from cartfill.settings.training import SdneSettings
from cartfill_training.graph.matrices import peak_at_one, unit_length

_ROWS_AT_ONCE = 65_536


@dataclass(frozen=True)
class Encoder:
    arrays: Mapping[str, np.ndarray]
    """`weights_K` and `bias_K` for each layer K, `is_sigmoid`, and the `centre` of the codes."""

    @property
    def size(self) -> int:
        return len(self.arrays["weights_0"])

    def codes(self, rows: sp.csr_array) -> np.ndarray:
        starts = range(0, max(rows.shape[0], 1), _ROWS_AT_ONCE)
        return np.concatenate([self._codes(rows[at : at + _ROWS_AT_ONCE]) for at in starts])

    def directions(self, rows: sp.csr_array) -> np.ndarray:
        """Centred codes of length 1, whose inner product is a cosine."""
        return unit_length(self.codes(rows) - self.arrays["centre"])

    def _codes(self, rows: sp.csr_array) -> np.ndarray:
        return through_layers(rows, self.arrays, bool(self.arrays["is_sigmoid"]))


def through_layers(
    state: sp.csr_array | np.ndarray, layers: Mapping[str, np.ndarray], is_sigmoid: bool
) -> np.ndarray:
    activate, depth = expit if is_sigmoid else np.tanh, 0
    while f"weights_{depth}" in layers:
        state = activate(state @ layers[f"weights_{depth}"] + layers[f"bias_{depth}"])
        depth += 1
    return state


def with_own_ids(rows: sp.csr_array, settings: SdneSettings) -> sp.csr_array:
    if not settings.own_id:
        return rows
    return sp.csr_array(rows + sp.eye_array(rows.shape[0], dtype=np.float32))


def training_inputs(
    graph: sp.csr_array, walked: sp.csr_array, settings: SdneSettings
) -> tuple[sp.csr_array, sp.csr_array]:
    """The rows x and the symmetric pair weights s.

    s is scaled to the total of x, so that `alpha` means the same however many walks were taken.
    """
    rows = peak_at_one(walked if settings.rows == "walks" else graph)
    pairs = walked if settings.first_order == "walks" else graph
    pairs = sp.csr_array(pairs + pairs.T)
    if pairs.nnz:
        pairs.data *= rows.data.sum(dtype=np.float64) / pairs.data.sum(dtype=np.float64)
    return rows, pairs
