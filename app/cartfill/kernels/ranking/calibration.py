"""From a ranker's log odds to those that the order will really hold the item.

The trees only put a list in order. How much more the order will hold at all is added here.
"""

import numpy as np

from cartfill.kernels.compiling import compiled
from cartfill.kernels.features.names import feature


@compiled
def cart_terms(features: np.ndarray) -> np.ndarray:
    """What `chance_weights` multiplies, after the log odds themselves."""
    terms = np.ones(4, np.float32)
    if features.shape[1]:
        terms[1] = np.log(max(features[feature("cart_size"), 0], 1))
        terms[2] = features[feature("cart_order_size"), 0]
        terms[3] = features[feature("shopper_order_size"), 0]
    return terms
