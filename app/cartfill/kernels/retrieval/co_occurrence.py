"""Items that were bought with the cart's items: their neighbours in the graph."""

import numpy as np

from cartfill.kernels.compiling import inner_no_refcounts
from cartfill.kernels.retrieval.scratch import Scratch, nominate, summed
from cartfill.model.arrays import (
    DEGREE,
    EDGE_ORDERS,
    EDGE_RECENT,
    EDGE_WEIGHT,
    RECENT_DEGREE,
    Tables,
)
from cartfill.model.constants import Constants


@inner_no_refcounts
def retrieve(tables: Tables, constants: Constants, scratch: Scratch, cart: np.ndarray) -> None:
    sums = scratch.sums
    items, values, statistics = tables.edge_items, tables.edge_values, tables.item_facts
    doubt, prior = np.float32(constants.pair_doubt), np.float32(constants.pair_prior)
    each = np.float32(1 / max(len(cart), 1))
    for source in cart:
        per_weight = np.float32(1) / statistics[source, DEGREE]
        per_recent = np.float32(1) / statistics[source, RECENT_DEGREE]
        for edge in range(tables.edge_starts[source], tables.edge_starts[source + 1]):
            item, orders = items[edge], values[edge, EDGE_ORDERS]
            share = values[edge, EDGE_WEIGHT] * per_weight
            supported = share * (orders - doubt) / (orders + prior)
            slot = nominate(scratch, item, supported * each)
            sums[slot, summed("edge_share")] += share
            sums[slot, summed("edge_share_max")] = max(sums[slot, summed("edge_share_max")], share)
            sums[slot, summed("edge_supported")] += supported
            sums[slot, summed("edge_recent")] += values[edge, EDGE_RECENT] * per_recent
            sums[slot, summed("edge_weight")] += values[edge, EDGE_WEIGHT]
            sums[slot, summed("together")] += orders
            sums[slot, summed("together_max")] = max(sums[slot, summed("together_max")], orders)
            sums[slot, summed("links")] += 1
