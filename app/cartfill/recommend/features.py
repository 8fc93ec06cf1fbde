"""The ranker's features. A released name never changes its meaning; add a new one at the end."""

import numpy as np

from cartfill.compiled import compiled
from cartfill.recommend import tables as facts_of
from cartfill.recommend import tallies as tallied
from cartfill.recommend.tables import Tables
from cartfill.recommend.tallies import Scratch

FEATURES = (
    "edge_share_mean",
    "edge_share_max",
    "edge_supported_mean",
    "edge_recent_mean",
    "edge_reverse_mean",
    "edge_lift",
    "together_sum",
    "together_max",
    "linked_share",
    "walk_mean",
    "orders_broad",
    "orders_sharp",
    "orders_best",
    "orders_overlap",
    "orders_count",
    "orders_lift",
    "sales",
    "sales_60_days",
    "sales_14_days",
    "sales_3_days",
    "trend",
    "quick_trend",
    "days_silent",
    "days_on_sale",
    "log_price",
    "price_against_cart",
    "log_order_size",
    "order_size_against_cart",
    "quantity_against_cart",
    "cart_size",
    "cart_sales",
    "cart_rarest",
    "cart_order_size",
    "cart_step",
    "cart_step_affinity",
    "ease",
    "ease_max",
    "sdne_mean",
    "sdne_max",
    "name_mean",
    "name_max",
    "category_share",
    "category_lift",
    "id_distance",
)
FEATURE_COUNT = len(FEATURES)
(
    CART_STEP,
    CART_STEP_AFFINITY,
    EASE,
    EASE_MAX,
    SDNE_MEAN,
    SDNE_MAX,
    NAME_MEAN,
    NAME_MAX,
    CATEGORY_SHARE,
    CATEGORY_LIFT,
    ID_DISTANCE,
) = range(FEATURES.index("cart_step"), FEATURES.index("id_distance") + 1)

# The forest reads candidates in blocks of this many.
BLOCK = 32


@compiled
def describe(
    tables: Tables, scratch: Scratch, cart: np.ndarray, query: np.ndarray, items: np.ndarray
) -> np.ndarray:
    """A row for each feature and a column for each item, padded to whole blocks."""
    features = np.zeros((FEATURE_COUNT, (len(items) + BLOCK - 1) // BLOCK * BLOCK), np.float32)
    _write_tallies_and_facts(tables.item_facts, scratch.tallies, cart, items, features)
    targets, last = tables.target_vectors, len(query) - 1
    for column, item in enumerate(items):
        affinity = np.float32(0)
        for axis in range(last):
            affinity += query[axis] * targets[item, axis]
        features[CART_STEP_AFFINITY, column] = affinity
        features[CART_STEP, column] = affinity + targets[item, last]
        features[ID_DISTANCE, column] = 1000
        features[SDNE_MAX, column] = -1
    for source in cart:
        _add_likeness(tables, scratch.word_spread, source, 1 / len(cart), items, features)
    return features


@compiled
def _write_tallies_and_facts(
    facts: np.ndarray, sums: np.ndarray, cart: np.ndarray, items: np.ndarray, features: np.ndarray
) -> None:
    each = 1 / max(len(cart), 1)
    cart_price = cart_order_size = cart_quantity = cart_sales = 0.0
    cart_rarest = 1.0
    for source in cart:
        cart_price += facts[source, facts_of.LOG_PRICE] * each
        cart_order_size += facts[source, facts_of.LOG_ORDER_SIZE] * each
        cart_quantity += facts[source, facts_of.LOG_QUANTITY] * each
        cart_sales += np.log(facts[source, facts_of.SALES] + 1e-7) * each
        cart_rarest = min(cart_rarest, facts[source, facts_of.SALES])
    for column, item in enumerate(items):
        sales = facts[item, facts_of.SALES] + 1e-7
        sales_60, sales_14 = (
            facts[item, facts_of.SALES_60_DAYS],
            facts[item, facts_of.SALES_14_DAYS],
        )
        values = (
            np.float32(sums[item, tallied.SHARE_SUM] * each),
            np.float32(sums[item, tallied.SHARE_MAX]),
            np.float32(sums[item, tallied.SUPPORTED_SUM] * each),
            np.float32(sums[item, tallied.RECENT_SUM] * each),
            np.float32(sums[item, tallied.WEIGHT_SUM] * each / facts[item, facts_of.DEGREE]),
            np.float32(sums[item, tallied.SUPPORTED_SUM] * each / (sales_60 + 1e-5)),
            np.float32(sums[item, tallied.TOGETHER_SUM]),
            np.float32(sums[item, tallied.TOGETHER_MAX]),
            np.float32(sums[item, tallied.LINKS] * each),
            np.float32(sums[item, tallied.WALK_SUM] * each),
            np.float32(sums[item, tallied.ORDERS_BROAD]),
            np.float32(sums[item, tallied.ORDERS_SHARP]),
            np.float32(sums[item, tallied.ORDERS_BEST]),
            np.float32(sums[item, tallied.ORDERS_OVERLAP]),
            np.float32(sums[item, tallied.ORDERS_COUNT]),
            np.float32(sums[item, tallied.ORDERS_BROAD] / (sales_60 + 1e-5)),
            np.float32(sales),
            np.float32(sales_60),
            np.float32(sales_14),
            np.float32(facts[item, facts_of.SALES_3_DAYS]),
            np.float32((sales_14 + 1e-5) / (sales_60 + 1e-5)),
            np.float32((facts[item, facts_of.SALES_3_DAYS] + 1e-5) / (sales_14 + 1e-5)),
            np.float32(facts[item, facts_of.DAYS_SILENT]),
            np.float32(min(facts[item, facts_of.DAYS_ON_SALE], 120)),
            np.float32(facts[item, facts_of.LOG_PRICE]),
            np.float32(facts[item, facts_of.LOG_PRICE] - cart_price),
            np.float32(facts[item, facts_of.LOG_ORDER_SIZE]),
            np.float32(facts[item, facts_of.LOG_ORDER_SIZE] - cart_order_size),
            np.float32(facts[item, facts_of.LOG_QUANTITY] - cart_quantity),
            np.float32(len(cart)),
            np.float32(cart_sales),
            np.float32(cart_rarest),
            np.float32(cart_order_size),
        )
        for feature in range(len(values)):
            features[feature, column] = values[feature]


@compiled
def _add_likeness(
    tables: Tables,
    spread: np.ndarray,
    source: int,
    each: float,
    items: np.ndarray,
    features: np.ndarray,
) -> None:
    """The features that compare every candidate with one item of the cart."""
    starts, words, weights = tables.word_starts, tables.word_ids, tables.word_weights
    vectors, categories, facts = tables.sdne_vectors, tables.item_category, tables.item_facts
    slots, ease, lift = tables.ease_slot, tables.ease_weights, tables.category_lift
    for entry in range(starts[source], starts[source + 1]):
        spread[words[entry]] = weights[entry]
    slot, category = slots[source], categories[source]
    for column, item in enumerate(items):
        if slot >= 0 and slots[item] >= 0:
            weight = np.float32(ease[slot, slots[item]])
            features[EASE, column] += weight * each
            features[EASE_MAX, column] = max(features[EASE_MAX, column], weight)
        cosine = np.float32(0)
        for axis in range(vectors.shape[1]):
            cosine += vectors[source, axis] * vectors[item, axis]
        features[SDNE_MEAN, column] += cosine * each
        features[SDNE_MAX, column] = max(features[SDNE_MAX, column], cosine)
        alike = np.float32(0)
        for entry in range(starts[item], starts[item + 1]):
            alike += weights[entry] * spread[words[entry]]
        features[NAME_MEAN, column] += alike * each
        features[NAME_MAX, column] = max(features[NAME_MAX, column], alike)
        if category >= 0 and categories[item] >= 0:
            features[CATEGORY_SHARE, column] += (category == categories[item]) * each
            if max(category, categories[item]) < len(lift):
                features[CATEGORY_LIFT, column] += lift[category, categories[item]] * each
        # Shops tend to number a product family in a row.
        distance = abs(facts[item, facts_of.ID_RANK] - facts[source, facts_of.ID_RANK])
        features[ID_DISTANCE, column] = min(features[ID_DISTANCE, column], distance)
    for entry in range(starts[source], starts[source + 1]):
        spread[words[entry]] = 0
