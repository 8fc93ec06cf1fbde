"""What every group of features is given.

Each is called with a `Context`, the candidates, and a zeroed matrix to fill. The matrix has a row
for each feature and a column for each candidate.
"""

from typing import NamedTuple

import numpy as np

from cartfill.kernels.history import History
from cartfill.model.arrays import Tables
from cartfill.model.constants import Constants


class Context(NamedTuple):
    tables: Tables
    constants: Constants
    slots: np.ndarray
    """Each item's row of `sums` and of `habits`."""
    sums: np.ndarray
    """What the candidate sources added up."""
    word_spread: np.ndarray
    """Zeros over the vocabulary, to work in and to leave as found."""
    cart: np.ndarray
    cart_vector: np.ndarray
    cart_vectors: np.ndarray
    """What each item adds to a cart's vector."""
    history: History
    habitual: np.ndarray
    """The items that have a row of `habits` filled in."""
    habits: np.ndarray
    rebuy_rates: np.ndarray
    category_shares: np.ndarray
    """Zeros, like `word_spread`."""

    prior: np.ndarray
