"""How like the cart's items a candidate is, by name, category and id."""

import numpy as np

from cartfill.kernels.compiling import inner
from cartfill.kernels.features.context import Context
from cartfill.kernels.features.names import feature
from cartfill.model.arrays import ID_RANK


@inner
def compute(context: Context, items: np.ndarray, out: np.ndarray) -> None:
    tables, cart, spread = context.tables, context.cart, context.word_spread
    starts, words, weights = tables.word_starts, tables.word_ids, tables.word_weights
    categories, lift, statistics = tables.item_category, tables.category_lift, tables.item_facts
    each = 1 / max(len(cart), 1)
    # Few of the candidates' words are in the cart, so those are picked out once.
    size = 0
    for item in items:
        size += starts[item + 1] - starts[item]
    owners, entries, size = np.empty(size + 1, np.uint32), np.empty(size + 1, np.uint64), 0
    for source in cart:
        for entry in range(starts[source], starts[source + 1]):
            spread[words[entry]] = 1
    for at, item in enumerate(items):
        for entry in range(starts[item], starts[item + 1]):
            owners[size], entries[size] = at, entry
            size += spread[np.uint32(words[np.uint64(entry)])] > 0
    for source in cart:
        for entry in range(starts[source], starts[source + 1]):
            spread[words[entry]] = 0
    alike = np.zeros(len(items), np.float32)
    for source in cart:
        for entry in range(starts[source], starts[source + 1]):
            spread[words[entry]] = weights[entry]
        for at in range(size):
            alike[owners[at]] += weights[entries[at]] * spread[np.uint32(words[entries[at]])]
        for at in range(len(items)):
            out[feature("name_mean"), at] += alike[at] * each
            out[feature("name_max"), at] = max(out[feature("name_max"), at], alike[at])
            alike[at] = 0
        for entry in range(starts[source], starts[source + 1]):
            spread[words[entry]] = 0
        category = categories[source]
        for at in range(len(items) if category >= 0 else 0):
            other = categories[items[at]]
            out[feature("category_share"), at] += (category == other) * each
            if other >= 0 and max(category, other) < len(lift):
                out[feature("category_lift"), at] += lift[category, other] * each
    # Shops tend to number a product family in a row.
    for at, item in enumerate(items):
        distance = np.float32(context.constants.most_id_distance)
        for source in cart:
            distance = min(distance, abs(statistics[item, ID_RANK] - statistics[source, ID_RANK]))
        out[feature("id_distance"), at] = distance
