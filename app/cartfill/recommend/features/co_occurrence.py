"""How strongly the graph and its walks tie a candidate to the cart."""

import numpy as np

from cartfill.compiled import inner
from cartfill.model.arrays import DEGREE, SALES_60_DAYS
from cartfill.recommend.features.context import Context, feature
from cartfill.recommend.retrieval.scratch import summed


@inner
def compute(context: Context, items: np.ndarray, out: np.ndarray) -> None:
    sums, facts, each = context.sums, context.tables.item_facts, 1 / max(len(context.cart), 1)
    for at, item in enumerate(items):
        slot = context.slots[item]
        supported = sums[slot, summed("edge_supported")] * each
        weight = sums[slot, summed("edge_weight")] * each
        out[feature("edge_share_mean"), at] = sums[slot, summed("edge_share")] * each
        out[feature("edge_share_max"), at] = sums[slot, summed("edge_share_max")]
        out[feature("edge_supported_mean"), at] = supported
        out[feature("edge_recent_mean"), at] = sums[slot, summed("edge_recent")] * each
        out[feature("edge_reverse_mean"), at] = weight / facts[item, DEGREE]
        out[feature("edge_lift"), at] = supported / (facts[item, SALES_60_DAYS] + 1e-5)
        out[feature("together_sum"), at] = sums[slot, summed("together")]
        out[feature("together_max"), at] = sums[slot, summed("together_max")]
        out[feature("linked_share"), at] = sums[slot, summed("links")] * each
        out[feature("walk_mean"), at] = sums[slot, summed("walk_share")] * each
