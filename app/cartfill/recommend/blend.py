"""The score for a shop with too few orders to learn a ranker from, and for an empty cart."""

import numpy as np

from cartfill.compiled import compiled
from cartfill.recommend.features import FEATURES

_SUPPORTED = FEATURES.index("edge_supported_mean")
_WALKS = FEATURES.index("walk_mean")
_ORDERS = FEATURES.index("orders_broad")
_SALES = FEATURES.index("sales_14_days")
_NAME = FEATURES.index("name_max")
_SDNE = FEATURES.index("sdne_mean")


@compiled
def blend_chances(features: np.ndarray) -> np.ndarray:
    chances = np.empty(features.shape[1], np.float32)
    for at in range(len(chances)):
        odds = features[_SUPPORTED, at] + 0.1 * features[_ORDERS, at] + 0.02 * features[_SALES, at]
        chances[at] = odds / (1 + odds)
    return chances
