"""How strongly the graph and its walks tie a candidate to the cart."""

import numpy as np

from cartfill.kernels.compiling import inner
from cartfill.kernels.features.context import Context
from cartfill.kernels.features.names import feature
from cartfill.kernels.retrieval.scratch import summed
from cartfill.model.arrays import DEGREE, SALES_60_DAYS


@inner
def compute(context: Context, items: np.ndarray, out: np.ndarray) -> None:
    sums, statistics, each = context.sums, context.tables.item_facts, 1 / max(len(context.cart), 1)
    for at, item in enumerate(items):
        slot = context.slots[item]
        supported = sums[slot, summed("edge_supported")] * each
        weight = sums[slot, summed("edge_weight")] * each
        out[feature("edge_share_mean"), at] = sums[slot, summed("edge_share")] * each
        out[feature("edge_share_max"), at] = sums[slot, summed("edge_share_max")]
        out[feature("edge_supported_mean"), at] = supported
        out[feature("edge_recent_mean"), at] = sums[slot, summed("edge_recent")] * each
        out[feature("edge_reverse_mean"), at] = weight / statistics[item, DEGREE]
        out[feature("edge_lift"), at] = supported / (statistics[item, SALES_60_DAYS] + 1e-5)
        out[feature("together_sum"), at] = sums[slot, summed("together")]
        out[feature("together_max"), at] = sums[slot, summed("together_max")]
        out[feature("linked_share"), at] = sums[slot, summed("links")] * each
        out[feature("walk_mean"), at] = sums[slot, summed("walk_share")] * each
