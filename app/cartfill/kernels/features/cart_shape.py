"""The cart's prices, quantities and size of order, and how a candidate's compare."""

import numpy as np

from cartfill.kernels.compiling import inner
from cartfill.kernels.features.context import Context
from cartfill.kernels.features.names import feature
from cartfill.model.arrays import LOG_ORDER_SIZE, LOG_PRICE, LOG_QUANTITY, SALES


@inner
def compute(context: Context, items: np.ndarray, out: np.ndarray) -> None:
    statistics, cart = context.tables.item_facts, context.cart
    price = order_size = quantity = sales = 0.0
    each, rarest = 1 / max(len(cart), 1), 1.0
    for source in cart:
        price += statistics[source, LOG_PRICE] * each
        order_size += statistics[source, LOG_ORDER_SIZE] * each
        quantity += statistics[source, LOG_QUANTITY] * each
        sales += np.log(statistics[source, SALES] + 1e-7) * each
        rarest = min(rarest, statistics[source, SALES])
    for at, item in enumerate(items):
        out[feature("log_price"), at] = statistics[item, LOG_PRICE]
        out[feature("price_against_cart"), at] = statistics[item, LOG_PRICE] - price
        out[feature("log_order_size"), at] = statistics[item, LOG_ORDER_SIZE]
        out[feature("order_size_against_cart"), at] = statistics[item, LOG_ORDER_SIZE] - order_size
        out[feature("quantity_against_cart"), at] = statistics[item, LOG_QUANTITY] - quantity
        out[feature("cart_size"), at] = len(cart)
        out[feature("cart_sales"), at] = sales
        out[feature("cart_rarest"), at] = rarest
        out[feature("cart_order_size"), at] = order_size
