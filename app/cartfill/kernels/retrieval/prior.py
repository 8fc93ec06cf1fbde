"""The prior of a shop with few orders: each item's share of what is added to a cart."""

import numpy as np

from cartfill.kernels.compiling import inner_no_refcounts
from cartfill.kernels.retrieval.scratch import TIED, WHOLE, Scratch, take_slot
from cartfill.model.arrays import Tables
from cartfill.model.constants import Constants


@inner_no_refcounts
def untied_share(tables: Tables, cart: np.ndarray, item: int) -> float:
    """The part that goes by an item's category and price, and by no tie to the cart's items."""
    kinds, lifts, total = tables.prior_kinds, tables.prior_lifts, 0.0
    for source in cart:
        lift = lifts[kinds[source, 0], kinds[item, 0]] * lifts[kinds[source, 1], kinds[item, 1]]
        total += tables.prior_rest[source] * lift
    return tables.prior_base[item] * (total / len(cart) if len(cart) else 1.0)


@inner_no_refcounts
def retrieve(tables: Tables, constants: Constants, scratch: Scratch, cart: np.ndarray) -> None:
    """It runs last, so that it scores the other sources' nominees too."""
    if not constants.prior_weight:
        return
    # Each of a cart's items brings its own ties, so they are not merely averaged.
    spread = np.sqrt(len(cart))
    for source in cart:
        for entry in range(tables.prior_starts[source], tables.prior_starts[source + 1]):
            slot = take_slot(scratch, tables.prior_items[entry])
            scratch.prior[slot, TIED] += tables.prior_shares[entry] / spread
    for item in tables.prior_leaders:
        take_slot(scratch, item)
    for at in range(1, scratch.last_slot[0] + 1):
        untied = untied_share(tables, cart, scratch.items[at])
        scratch.prior[at, WHOLE] = scratch.prior[at, TIED] + untied
