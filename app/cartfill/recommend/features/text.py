"""How like the cart's items a candidate is, by name, category and id."""

import numpy as np

from cartfill.compiled import inner
from cartfill.model.arrays import ID_RANK
from cartfill.recommend.features.context import Context, feature


@inner
def compute(context: Context, items: np.ndarray, out: np.ndarray) -> None:
    tables, cart, spread = context.tables, context.cart, context.word_spread
    starts, words, weights = tables.word_starts, tables.word_ids, tables.word_weights
    categories, lift, facts = tables.item_category, tables.category_lift, tables.item_facts
    each = 1 / max(len(cart), 1)
    for source in cart:
        for entry in range(starts[source], starts[source + 1]):
            spread[words[entry]] = weights[entry]
        category = categories[source]
        for at, item in enumerate(items):
            alike = np.float32(0)
            for entry in range(starts[item], starts[item + 1]):
                alike += weights[entry] * spread[words[entry]]
            out[feature("name_mean"), at] += alike * each
            out[feature("name_max"), at] = max(out[feature("name_max"), at], alike)
            if category >= 0 and categories[item] >= 0:
                out[feature("category_share"), at] += (category == categories[item]) * each
                if max(category, categories[item]) < len(lift):
                    out[feature("category_lift"), at] += lift[category, categories[item]] * each
        for entry in range(starts[source], starts[source + 1]):
            spread[words[entry]] = 0
    # Shops tend to number a product family in a row.
    for at, item in enumerate(items):
        distance = np.float32(context.constants.most_id_distance)
        for source in cart:
            distance = min(distance, abs(facts[item, ID_RANK] - facts[source, ID_RANK]))
        out[feature("id_distance"), at] = distance
