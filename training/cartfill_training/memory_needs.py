"""Whether a training fits this machine. The figures are rounded down from measured peaks."""

import numpy as np

from cartfill.errors import CartfillError
from cartfill.memory import most_megabytes
from cartfill_training.interactions import Interactions
from cartfill_training.retrieval.ease import MOST_ITEMS

_LIBRARIES_MB, _TORCH_MB = 200, 200
_BYTES_A_LINE, _BYTES_AN_EASE_PAIR, _BYTES_AN_EMBEDDED_ITEM = 50, 6, 10_000
# The ranker's carts may take about half of what the libraries and a server leave.
_TAKEN_MB, _CARTS_A_MEGABYTE, _FEWEST_CARTS = 600, 40, 4000


def check_memory(history: Interactions, is_embedded: bool) -> None:
    sold = int(np.count_nonzero(np.bincount(history.items)))
    size = _BYTES_A_LINE * len(history.items) + _BYTES_AN_EASE_PAIR * min(sold, MOST_ITEMS) ** 2
    needed = _LIBRARIES_MB + size / 1e6
    if is_embedded:
        needed += _TORCH_MB + _BYTES_AN_EMBEDDED_ITEM * len(history.item_ids) / 1e6
    if needed > (most := most_megabytes()):
        raise CartfillError(
            f"training on {len(history):,} orders of {len(history.item_ids):,} items needs at least"
            f" {needed:,.0f} MB of memory, and this machine allows {most:,.0f} MB"
        )


def most_ranker_carts() -> float:
    return max(_FEWEST_CARTS, _CARTS_A_MEGABYTE * (most_megabytes() - _TAKEN_MB))
