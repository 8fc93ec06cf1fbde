"""Items that random walks reach from the cart's items."""

import numpy as np

from cartfill.kernels.compiling import inner_no_refcounts
from cartfill.kernels.retrieval.scratch import Scratch, nominate, summed
from cartfill.model.arrays import Tables
from cartfill.model.constants import Constants

_WEIGHT = 0.02


@inner_no_refcounts
def retrieve(tables: Tables, constants: Constants, scratch: Scratch, cart: np.ndarray) -> None:
    sums = scratch.sums
    items, shares = tables.walk_items, tables.walk_shares
    for source in cart:
        for entry in range(tables.walk_starts[source], tables.walk_starts[source + 1]):
            slot = nominate(scratch, items[entry], _WEIGHT * shares[entry] / len(cart))
            sums[slot, summed("walk_share")] += shares[entry]
