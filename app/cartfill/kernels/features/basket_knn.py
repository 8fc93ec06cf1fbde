"""How often a candidate is in the past orders most like the cart."""

import numpy as np

from cartfill.kernels.compiling import inner
from cartfill.kernels.features.context import Context
from cartfill.kernels.features.names import feature
from cartfill.kernels.retrieval.scratch import summed
from cartfill.model.arrays import SALES_60_DAYS


@inner
def compute(context: Context, items: np.ndarray, out: np.ndarray) -> None:
    sums, statistics = context.sums, context.tables.item_facts
    for at, item in enumerate(items):
        slot = context.slots[item]
        broad = sums[slot, summed("knn_broad")]
        out[feature("orders_broad"), at] = broad
        out[feature("orders_sharp"), at] = sums[slot, summed("knn_sharp")]
        out[feature("orders_best"), at] = sums[slot, summed("knn_best")]
        out[feature("orders_overlap"), at] = sums[slot, summed("knn_overlap")]
        out[feature("orders_count"), at] = sums[slot, summed("knn_count")]
        out[feature("orders_lift"), at] = broad / (statistics[item, SALES_60_DAYS] + 1e-5)
