"""A candidate's standing in the past orders most like the cart."""

import numpy as np

from cartfill.compiled import inner
from cartfill.model.arrays import SALES_60_DAYS
from cartfill.recommend.features.context import Context, feature
from cartfill.recommend.retrieval.scratch import summed


@inner
def compute(context: Context, items: np.ndarray, out: np.ndarray) -> None:
    sums, facts = context.sums, context.tables.item_facts
    for at, item in enumerate(items):
        slot = context.slots[item]
        broad = sums[slot, summed("knn_broad")]
        out[feature("orders_broad"), at] = broad
        out[feature("orders_sharp"), at] = sums[slot, summed("knn_sharp")]
        out[feature("orders_best"), at] = sums[slot, summed("knn_best")]
        out[feature("orders_overlap"), at] = sums[slot, summed("knn_overlap")]
        out[feature("orders_count"), at] = sums[slot, summed("knn_count")]
        out[feature("orders_lift"), at] = broad / (facts[item, SALES_60_DAYS] + 1e-5)
