"""What the prior of a shop with few orders says of a candidate. 0 in a large shop."""

import numpy as np

from cartfill.kernels.compiling import inner_no_refcounts
from cartfill.kernels.features.context import Context
from cartfill.kernels.features.names import feature
from cartfill.kernels.retrieval.prior import untied_share
from cartfill.kernels.retrieval.scratch import TIED


@inner_no_refcounts
def compute(context: Context, items: np.ndarray, out: np.ndarray) -> None:
    for at in range(len(items) if context.constants.prior_weight else 0):
        tied = context.prior[context.slots[items[at]], TIED]
        out[feature("prior_share"), at] = tied + untied_share(
            context.tables, context.cart, items[at]
        )
