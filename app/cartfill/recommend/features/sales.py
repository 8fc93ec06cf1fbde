"""How well a candidate sells, and whether that is changing."""

import numpy as np

from cartfill.compiled import inner
from cartfill.model.arrays import (
    DAYS_ON_SALE,
    DAYS_SILENT,
    SALES,
    SALES_3_DAYS,
    SALES_14_DAYS,
    SALES_60_DAYS,
)
from cartfill.recommend.features.context import Context, feature


@inner
def compute(context: Context, items: np.ndarray, out: np.ndarray) -> None:
    facts, most_days = context.tables.item_facts, context.constants.most_days_on_sale
    for at, item in enumerate(items):
        sales_60, sales_14 = facts[item, SALES_60_DAYS], facts[item, SALES_14_DAYS]
        out[feature("sales"), at] = facts[item, SALES] + 1e-7
        out[feature("sales_60_days"), at] = sales_60
        out[feature("sales_14_days"), at] = sales_14
        out[feature("sales_3_days"), at] = facts[item, SALES_3_DAYS]
        out[feature("trend"), at] = (sales_14 + 1e-5) / (sales_60 + 1e-5)
        out[feature("quick_trend"), at] = (facts[item, SALES_3_DAYS] + 1e-5) / (sales_14 + 1e-5)
        out[feature("days_silent"), at] = facts[item, DAYS_SILENT]
        out[feature("days_on_sale"), at] = min(facts[item, DAYS_ON_SALE], most_days)
