"""A fixed formula for the log odds that a candidate is wanted.

It serves alone for a shop with too few orders to learn from, and for an empty cart. The ranker's
trees add their corrections to it, so a released model depends on it: a new formula needs a new name.
"""

import numpy as np

from cartfill.compiled import compiled
from cartfill.recommend.features import FEATURES

_SUPPORTED = FEATURES.index("edge_supported_mean")
_WALKS = FEATURES.index("walk_mean")
_SIMILAR_ORDERS = FEATURES.index("orders_count")
_SALES_60 = FEATURES.index("sales_60_days")
_SALES_14 = FEATURES.index("sales_14_days")
_NAME = FEATURES.index("name_max")
_AFFINITY = FEATURES.index("cart_step_affinity")
_CATEGORY = FEATURES.index("category_lift")
_ID_DISTANCE = FEATURES.index("id_distance")


@compiled
def blend_logits(features: np.ndarray) -> np.ndarray:
    """The weights are rounded from one fit to six thinned logs, of two shops."""
    logits = np.empty(features.shape[1], np.float32)
    for at in range(len(logits)):
        name, sales = features[_NAME, at], features[_SALES_60, at]
        paired = features[_SUPPORTED, at] + 0.01 * features[_WALKS, at]
        selling = 0.4 * sales + 0.8 * features[_SALES_14, at] + 0.1 * name**2 * np.sqrt(sales)
        share = (paired + selling) * np.sqrt(features[_SIMILAR_ORDERS, at] + 1)
        alike = 1.5 * name + 0.12 * features[_AFFINITY, at] + 0.8 * features[_CATEGORY, at]
        alike += 6 / (3 + features[_ID_DISTANCE, at])
        logits[at] = 0.8 * (np.log(share + 1e-9) + alike) - 1.5
    return logits
