"""How well a candidate sells, and whether that is changing."""

import numpy as np

from cartfill.kernels.compiling import inner
from cartfill.kernels.features.context import Context
from cartfill.kernels.features.names import feature
from cartfill.model.arrays import (
    DAYS_ON_SALE,
    DAYS_SILENT,
    SALES,
    SALES_3_DAYS,
    SALES_14_DAYS,
    SALES_60_DAYS,
)


@inner
def compute(context: Context, items: np.ndarray, out: np.ndarray) -> None:
    statistics, most_days = context.tables.item_facts, context.constants.most_days_on_sale
    for at, item in enumerate(items):
        sales_60, sales_14 = statistics[item, SALES_60_DAYS], statistics[item, SALES_14_DAYS]
        out[feature("sales"), at] = statistics[item, SALES] + 1e-7
        out[feature("sales_60_days"), at] = sales_60
        out[feature("sales_14_days"), at] = sales_14
        out[feature("sales_3_days"), at] = statistics[item, SALES_3_DAYS]
        out[feature("trend"), at] = (sales_14 + 1e-5) / (sales_60 + 1e-5)
        out[feature("quick_trend"), at] = (statistics[item, SALES_3_DAYS] + 1e-5) / (
            sales_14 + 1e-5
        )
        out[feature("days_silent"), at] = statistics[item, DAYS_SILENT]
        out[feature("days_on_sale"), at] = min(statistics[item, DAYS_ON_SALE], most_days)
