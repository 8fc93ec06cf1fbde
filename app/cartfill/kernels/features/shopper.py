"""What a known shopper's own orders say of a candidate. All of these are 0 for a guest."""

import numpy as np

from cartfill.kernels.compiling import inner
from cartfill.kernels.features.context import Context
from cartfill.kernels.features.names import feature
from cartfill.kernels.retrieval.habits import HALF_LIFE, habit

_NEVER = 1000


@inner
def compute(context: Context, items: np.ndarray, out: np.ndarray) -> None:
    history, slots, sums, cart = context.history, context.slots, context.habits, context.cart
    count = len(history.ages)
    if not count:
        return
    orders, size, familiar, distinct = 1e-9, 0.0, 0.0, 0
    for order in range(count):
        weight = 0.5 ** (history.ages[order] / HALF_LIFE) + 1e-9
        orders += weight
        size += weight * np.log(max(history.starts[order + 1] - history.starts[order], 1))
    for item in cart:
        familiar += (sums[slots[item], habit("orders")] > 0) / len(cart)
    for item in context.habitual:
        distinct += sums[slots[item], habit("orders")] > 0
    for at, item in enumerate(items):
        slot = slots[item]
        times, last = sums[slot, habit("orders")], sums[slot, habit("last_age")]
        interval = (sums[slot, habit("first_age")] - last) / max(times - 1, 1)
        out[feature("own_orders"), at] = times
        out[feature("own_7_days"), at] = sums[slot, habit("week")]
        out[feature("own_30_days"), at] = sums[slot, habit("month")]
        out[feature("own_120_days"), at] = sums[slot, habit("season")]
        out[feature("own_share"), at] = sums[slot, habit("season")] / (orders + 1)
        out[feature("own_like_cart"), at] = sums[slot, habit("like_cart")]
        out[feature("own_days_since"), at] = last if times else _NEVER
        out[feature("own_orders_since"), at] = (
            sums[slot, habit("orders_since")] if times else _NEVER
        )
        out[feature("own_overdue"), at] = (last + 1) / (interval + 1) if times > 1 else -1
        out[feature("peers_share"), at] = sums[slot, habit("peers")]
        out[feature("rebuy_rate"), at] = (
            context.rebuy_rates[item] if len(context.rebuy_rates) else 0.05
        )
        out[feature("cart_familiar"), at] = familiar
        out[feature("shopper_orders"), at] = orders
        out[feature("shopper_order_size"), at] = size / orders + 1
        out[feature("shopper_days_since"), at] = history.ages[0]
        out[feature("shopper_variety"), at] = distinct / len(history.items)
        out[feature("history_is_fresh"), at] = history.is_fresh


@inner
def compute_taste(context: Context, items: np.ndarray, out: np.ndarray) -> None:
    """How like their purchases it is: by category, by name and in the embedding."""
    if not len(context.habitual):
        return
    tables, sums, spread = context.tables, context.habits, context.word_spread
    starts, words, weights = tables.word_starts, tables.word_ids, tables.word_weights
    categories, shares, vectors = (
        tables.item_category,
        context.category_shares,
        tables.target_vectors,
    )
    taste, total = np.zeros(vectors.shape[1] - 1, np.float32), np.float32(1e-9)
    for item in context.habitual:
        weight = sums[context.slots[item], habit("season")]
        if weight:
            total += weight
            shares[categories[item] + 1] += weight
            for entry in range(starts[item], starts[item + 1]):
                spread[words[entry]] += weight * weights[entry]
            for axis in range(len(taste)):
                taste[axis] += weight * context.cart_vectors[item, axis]
    for at, item in enumerate(items):
        named = affinity = np.float32(0)
        for entry in range(starts[item], starts[item + 1]):
            named += weights[entry] * spread[words[entry]]
        for axis in range(len(taste)):
            affinity += taste[axis] * vectors[item, axis]
        out[feature("own_category"), at] = shares[categories[item] + 1] / total
        out[feature("own_name"), at] = named / total
        out[feature("own_affinity"), at] = affinity / total
    for item in context.habitual:
        shares[categories[item] + 1] = 0
        for entry in range(starts[item], starts[item + 1]):
            spread[words[entry]] = 0
