"""The baseline score: a fixed formula for the log odds that a candidate is wanted.

In a small shop it is mostly the prior. It serves alone there, and for an empty cart. The trees add
their corrections to it, so a released model depends on its form as well as on its weights.
"""

import numpy as np

from cartfill.kernels.compiling import compiled
from cartfill.kernels.features.names import feature
from cartfill.model.constants import Constants


@compiled
def baseline_logits(constants: Constants, features: np.ndarray) -> np.ndarray:
    logits = np.empty(features.shape[1], np.float32)
    for at in range(len(logits)):
        name, sales = features[feature("name_max"), at], features[feature("sales_60_days"), at]
        share = (
            features[feature("edge_supported_mean"), at]
            + constants.walk_weight * features[feature("walk_mean"), at]
            + constants.sales_60_weight * sales
            + constants.sales_14_weight * features[feature("sales_14_days"), at]
            + constants.named_sales_weight * name**2 * np.sqrt(sales)
        ) * np.sqrt(features[feature("orders_count"), at] + 1)
        alike = (
            constants.name_weight * name
            + constants.affinity_weight * features[feature("cart_step_affinity"), at]
            + constants.category_weight * features[feature("category_lift"), at]
            + constants.id_weight / (constants.id_offset + features[feature("id_distance"), at])
        )
        logit = np.log(share + 1e-9) + alike
        logits[at] = constants.baseline_scale * logit + constants.baseline_shift
        if constants.prior_weight:
            prior = constants.further_items * features[feature("prior_share"), at]
            counted = (1 - constants.prior_weight) * np.exp(logits[at])
            logits[at] = np.log(constants.prior_weight * prior + counted + 1e-12)
        if features[feature("shopper_orders"), at]:
            odds, again = np.exp(logits[at]), features[feature("rebuy_rate"), at]
            odds += constants.peer_weight * features[feature("peers_share"), at]
            if features[feature("own_orders"), at]:
                odds *= min(again / constants.usual_rebuy_rate, 1)
                odds += again * (0.25 + constants.habit_weight * features[feature("own_share"), at])
            logits[at] = np.log(odds + 1e-12)
    return logits
