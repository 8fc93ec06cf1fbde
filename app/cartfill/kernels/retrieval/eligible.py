"""The eligible items, as the kernels see them."""

from typing import NamedTuple

import numpy as np


class EligibleArrays(NamedTuple):
    """What retrieval reads of each row of the catalog index."""

    prices: np.ndarray
    is_eligible: np.ndarray
    proxies: np.ndarray
    """The trained item that stands in for a row: itself, the nearest by name, or -1."""
    factors: np.ndarray
    """The factor on a row's score: its cold-start discount, times any boost."""
    by_sales: np.ndarray
    """All rows, best sellers first."""
    favoured: np.ndarray
    """Rows to consider for every cart: cold-start items with a proxy, and boosted ones."""
