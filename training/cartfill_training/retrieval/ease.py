"""EASE (Steck, WWW 2019) over the best sellers: each item regressed on all the others."""

import numpy as np
import scipy.sparse as sp
from scipy.linalg import lapack

from cartfill_training.interactions import Interactions

MOST_ITEMS = 6000
_HALF_LIFE = 120
_RIDGE = 40
_NEWEST_ORDERS = 1_000_000
_ROWS_AT_ONCE = 500


def ease_tables(history: Interactions) -> dict[str, np.ndarray]:
    if not len(history):
        return {
            "ease_slot": np.full(len(history.item_ids), -1, np.int32),
            "ease_weights": np.zeros((1, 1), np.int16),
        }
    history = history.newest(_NEWEST_ORDERS)
    baskets, recency = history.matrix(), history.recency(_HALF_LIFE)
    head = np.sort(
        np.argsort(-(sales := baskets.T @ recency), kind="stable")[
            : min(MOST_ITEMS, np.count_nonzero(sales))
        ]
    )
    weights = recency / np.sqrt(np.maximum(history.sizes - 1, 1))
    baskets = sp.csr_array(sp.diags_array(np.sqrt(weights, dtype=np.float32)) @ baskets[:, head])
    turned = baskets.T.tocsr()
    gram = np.empty((len(head), len(head)), np.float32)
    for start in range(0, len(head), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        gram[rows] = (turned[rows] @ baskets).toarray()
    gram[np.diag_indices_from(gram)] += _RIDGE + gram.diagonal().max() * 1e-3

    factor, _ = lapack.spotrf(gram.T, overwrite_a=True)
    inverse, _ = lapack.spotri(factor, overwrite_c=True)
    for start in range(0, len(head), _ROWS_AT_ONCE):  # All at once, it would be copied whole.
        rows = slice(start, start + _ROWS_AT_ONCE)
        inverse[rows, : rows.stop] += inverse[: rows.stop, rows].T
    inverse *= -(2**16) / inverse.diagonal()
    np.fill_diagonal(inverse, 0)
    slots = np.full(len(history.item_ids), -1, np.int32)
    slots[head] = np.arange(len(head))
    stored = inverse.clip(-32767, 32767, out=inverse).astype(np.int16, order="C")
    return {"ease_slot": slots, "ease_weights": stored}
